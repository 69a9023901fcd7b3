#include "report/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "base/text.hpp"

namespace pinyon::report {
namespace {

/// Counters come from several runs of a kernel, so a share near its bounds can lie a little beyond them.
constexpr double k_slack_pct = 5;

bool is_impossible(const Term& term, double value) {
  if (value >= -k_slack_pct && value <= 100 + k_slack_pct) return false;
  return term.name.ends_with("_pct_peak") || term.name.ends_with("_hit_rate") ||
         term.name.ends_with("_occupancy") || term.name.ends_with("_busy_pct") ||
         &term == &term::k_active_lanes_pct;
}

}  // namespace

void warn_of_missing_times(Report& report) {
  const bool has_times =
      std::ranges::any_of(report.units, [](const Unit& unit) { return unit.duration_us.has_value(); });
  const auto untimed = std::ranges::count_if(report.units, [&](const Unit& unit) {
    return !unit.duration_us && (has_times || unit.domain == Domain::gpu_kernel ||
                                 unit.domain == Domain::gpu_pass || unit.domain == Domain::benchmark);
  });
  if (untimed == 0) return;
  report.warn("no_duration",
              fmt::format("The report gives no usable time for these {}; totals leave them out.",
                          report.units[0].domain == Domain::gpu_kernel ? "launches" : "entries"),
              untimed);
}

void drop_impossible_shares(Report& report) {
  // By kernel and term: the time of the launches in which it is impossible, less that of the others.
  std::map<std::string_view, std::map<const Term*, double>> excess_us;
  for (const Unit& unit : report.units) {
    for (const auto& [term, value] : unit.metrics) {
      if (!is_impossible(*term, value)) continue;
      excess_us[unit.name][term] = 0;
      report.warn("impossible_shares", fmt::format("{} comes to {:.0f}% in '{}', which cannot be, and is "
                                                   "left out; its counters may be of runs that differed.",
                                                   term->name, value, shorten(unit.name, 60)));
    }
  }
  if (excess_us.empty()) return;
  for (const Unit& unit : report.units) {
    for (auto& [term, excess] : excess_us[unit.name]) {
      if (const auto value = unit.metrics.get(*term))
        excess += (is_impossible(*term, *value) ? 1 : -1) * unit.duration_us.value_or(1);
    }
  }
  for (Unit& unit : report.units) {
    const std::map<const Term*, double>& suspects = excess_us[unit.name];
    if (suspects.empty()) continue;
    unit.metrics.erase_if([&](const Metrics::Entry& entry) {
      // The lesser part of a kernel's time must not speak for all of it.
      const auto suspect = suspects.find(entry.term);
      return suspect != suspects.end() && (suspect->second > 0 || is_impossible(*entry.term, entry.value));
    });
  }
}

}  // namespace pinyon::report
