#include "report/reading/units.hpp"

#include <algorithm>

#include "base/statistics.hpp"

namespace pinyon::report {
namespace {

/// About 24 MB of raw values.
constexpr std::size_t k_raw_budget = 1000000;

}  // namespace

Unit& add_unit(Report& report, std::string_view name, Domain domain) {
  return report.units.emplace_back(Unit{.name = report.pool->keep(name), .domain = domain});
}

void add_raw(Report& report, Unit& unit, std::string_view key, std::optional<double> number) {
  Raw& raw = unit.raw.emplace_back(Raw{report.pool->key({.name = key})});
  if (number) raw.value = *number;
}

void add_raw_text(Report& report, Unit& unit, std::string_view key, std::string_view text) {
  unit.raw.push_back({report.pool->key({.name = key}), &report.pool->keep(text)});
}

void add_raw_flag(Report& report, Unit& unit, std::string_view key, bool flag) {
  unit.raw.push_back({report.pool->key({.name = key}), flag});
}

Spread spread_of(std::vector<double> times_us) {
  Spread spread{.count = static_cast<std::int64_t>(times_us.size())};
  if (spread.count > 1)
    spread.deviation_us = std::sqrt(sum_of_squares(times_us) / static_cast<double>(spread.count - 1));
  spread.median_us = median(std::move(times_us));
  return spread;
}

Breakdown& breakdown_of(Report& report, std::string_view name) {
  const auto found = std::ranges::find(report.breakdowns, name, &Breakdown::name);
  return found != report.breakdowns.end() ? *found
                                          : report.breakdowns.emplace_back(Breakdown{std::string(name)});
}

void Tally::add(std::string_view name, std::optional<double> duration_us, std::int64_t calls) {
  if (!duration_us || name.empty()) return;
  std::vector<Unit>& units = breakdown_of(m_report, m_breakdown).units;
  auto found = m_indices.find(name);
  if (found == m_indices.end()) {
    units.push_back({.name = m_report.pool->keep(name), .calls = 0, .duration_us = 0});
    found = m_indices.emplace(units.back().name, units.size() - 1).first;
  }
  Unit& unit = units[found->second];
  unit.calls += calls;
  unit.duration_us = unit.duration_us.value_or(0) + *duration_us;
}

std::size_t Launches::add(std::string_view name) {
  const std::size_t index = m_launches.size();
  Unit& unit = add_unit(m_reading.report, name, Domain::gpu_kernel);
  Pending& launch = m_launches.emplace_back();
  launch.is_first = m_names.insert(unit.name.data()).second;
  launch.keeps_raw = launch.is_first || m_raw_values < k_raw_budget || m_reading.raw_of == index;
  if (index > 0) {
    // Launches are alike, and a guess at their size saves both growing and slack.
    launch.samples.reserve(m_launches[index - 1].samples.size());
    if (launch.keeps_raw) unit.raw.reserve((*this)[index - 1].raw.size());
  }
  return index;
}

void Launches::record(std::size_t launch, const Column& column, double value) {
  if (!std::isfinite(value)) return record_text(launch, column, std::nullopt);
  Pending& pending = m_launches[launch];
  if (column.slot >= 0)
    pending.samples.push_back({column.slot, value * column.key->to_base.value_or(k_unknown)});
  if (!pending.keeps_raw) return;
  (*this)[launch].raw.push_back({column.key, value});
  ++m_raw_values;
}

void Launches::accumulate(std::size_t launch, const Column& column, double value) {
  std::vector<Sample>& samples = m_launches[launch].samples;
  std::vector<Raw>& raw = (*this)[launch].raw;
  double* raw_value =
      !raw.empty() && raw.back().key == column.key ? std::get_if<double>(&raw.back().value) : nullptr;
  const bool has_sample = !samples.empty() && samples.back().slot == column.slot;
  if (keeps_raw(launch) ? raw_value == nullptr : !has_sample) return record(launch, column, value);
  if (raw_value != nullptr) *raw_value += value;
  if (has_sample) samples.back().value += value * column.key->to_base.value_or(k_unknown);
}

void Launches::record_text(std::size_t launch, const Column& column, std::optional<std::string_view> text) {
  if (!keeps_raw(launch)) return;
  Raw& raw = (*this)[launch].raw.emplace_back(Raw{column.key});
  if (text) raw.value = &m_reading.report.pool->keep(*text);
  ++m_raw_values;
}

}  // namespace pinyon::report
