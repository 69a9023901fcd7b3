#include "tools/serving/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/names.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "report/serving/results.hpp"

namespace pinyon::tools::benchmarks {
namespace {

constexpr std::size_t k_kernels_shown = 5;

struct Metric {
  const char* name;
  const char* group;  ///< A latency's name; null for a rate.
  const char* field;
};
constexpr Metric k_metrics[] = {{"output_throughput", nullptr, "output_throughput"},
                                {"request_throughput", nullptr, "request_throughput"},
                                {"ttft_mean_ms", "ttft", "mean_ms"},
                                {"tpot_mean_ms", "tpot", "mean_ms"},
                                {"itl_mean_ms", "itl", "mean_ms"},
                                {"e2el_mean_ms", "e2el", "mean_ms"},
                                {"ttft_p99_ms", "ttft", "p99_ms"},
                                {"e2el_p99_ms", "e2el", "p99_ms"}};

struct Estimate {
  double value = 0;
  std::optional<double> error;
  double samples = 0;
};

/// Magpie writes 0 for what is missing.
std::optional<double> value_of(const Json& report, const Metric& metric) {
  const Json& owner = metric.group == nullptr ? member(report, "throughput")
                                              : member(member(report, "latency"), metric.group);
  const auto value = number_in(owner, metric.field);
  return value > 0 ? value : std::nullopt;
}

/// For a report without batches: as if its requests were independent, with a rate as steady as they are.
std::optional<double> error_from_spread(const Json& report, const Metric& metric, double value,
                                        double requests) {
  const Json& latency = member(member(report, "latency"), metric.group == nullptr ? "e2el" : metric.group);
  const auto centre = number_in(latency, "mean_ms");
  const auto deviation = number_in(latency, "std_ms");
  if (!(centre > 0 && deviation > 0 && requests > 1) || metric.field == std::string_view("p99_ms"))
    return std::nullopt;
  return value * *deviation / *centre / std::sqrt(requests - 1);
}

std::optional<Estimate> estimate_of(const Side& side, const Metric& metric) {
  std::vector<double> values;
  for (const Json& report : side.reports) {
    if (const auto value = value_of(report, metric)) values.push_back(*value);
  }
  if (values.size() < side.reports.size()) return std::nullopt;
  if (values.size() > 1)
    return Estimate{mean(values), standard_error(values), static_cast<double>(values.size())};
  const Json& report = side.reports.front();
  if (member(report, "client").is_object()) {
    const Json& noise = member(report, "noise");
    return Estimate{values[0], number_in(noise, metric.name), number_in(noise, "batches").value_or(0)};
  }
  const double requests = number_in(member(report, "throughput"), "completed_requests").value_or(0);
  return Estimate{values[0], error_from_spread(report, metric, values[0], requests), requests};
}

/// Half of Welch's 95% interval for the difference.
std::optional<double> margin_of(const Estimate& a, const Estimate& b) {
  if (!a.error || !b.error || a.samples < 2 || b.samples < 2) return std::nullopt;
  WelchNoise noise;
  noise.add(*a.error, a.samples);
  noise.add(*b.error, b.samples);
  return noise.margin();
}

Json change_of(const Side& before, const Side& after, const Metric& metric) {
  const auto a = estimate_of(before, metric);
  const auto b = estimate_of(after, metric);
  if (!a || !b) return nullptr;
  auto margin = margin_of(*a, *b);
  if (margin && (before.reports.size() == 1 || after.reports.size() == 1)) {
    margin =
        std::max(*margin, report::least_real_change(metric.group == nullptr ? "" : metric.group, a->value));
  }
  const double change = b->value - a->value;
  return {{"a", rounded(a->value)},
          {"b", rounded(b->value)},
          {"delta_pct", rounded(100 * change / a->value, 4)},
          {"noise_pct", margin ? Json(rounded(100 * *margin / a->value, 3)) : Json()},
          {"exceeds_noise", margin ? Json(std::abs(change) > *margin) : Json()},
          {"better", (change > 0) == (metric.group == nullptr) && change != 0}};
}

}  // namespace

Json figure_changes(const Side& before, const Side& after) {
  Json changes = Json::object();
  for (const Metric& metric : k_metrics) {
    if (Json change = change_of(before, after, metric); !change.is_null())
      changes[metric.name] = std::move(change);
  }
  return changes;
}

std::vector<KernelChange> kernel_changes(const Side& before, const Side& after) {
  std::map<std::string, KernelChange> by_name;
  for (const std::size_t place : {0, 1}) {
    const std::vector<Json>& reports = (place == 0 ? before : after).reports;
    for (const Json& report : reports) {
      if (list_in(report, "kernel_summary").empty()) return {};
      for (const Json& row : list_in(report, "kernel_summary")) {
        const std::string name = demangle(text_in(row, "name"));
        KernelChange& change = by_name.try_emplace(name, KernelChange{name}).first->second;
        change.time_ms[place] += number_in(row, "time_ms").value_or(0) / static_cast<double>(reports.size());
        change.calls[place] += number_in(row, "calls").value_or(0) / static_cast<double>(reports.size());
      }
    }
  }
  std::vector<KernelChange> changes;
  for (auto& [name, change] : by_name) changes.push_back(std::move(change));
  std::ranges::stable_sort(changes, std::greater(),
                           [](const KernelChange& change) { return std::abs(change.delta_ms()); });
  return changes;
}

Json kernels_json(const std::vector<KernelChange>& changes) {
  if (changes.empty()) return nullptr;
  Json rows = Json::array();
  std::array<double, 2> total{};
  for (const KernelChange& change : changes) {
    for (const std::size_t place : {0, 1}) total[place] += change.time_ms[place];
    if (rows.size() == k_kernels_shown || change.delta_ms() == 0) continue;
    rows.push_back({{"name", short_name(change.name)},
                    {"time_ms_a", rounded(change.time_ms[0])},
                    {"time_ms_b", rounded(change.time_ms[1])},
                    {"delta_ms", rounded(change.delta_ms())},
                    {"calls_a", std::llround(change.calls[0])},
                    {"calls_b", std::llround(change.calls[1])}});
  }
  return {{"total_ms_a", rounded(total[0])}, {"total_ms_b", rounded(total[1])}, {"changed", rows}};
}

std::string verdict_of(const Json& metrics, const Side& before, const Side& after) {
  std::vector<std::string> parts;
  for (const auto& [key, title] :
       {std::pair("output_throughput", "throughput"), {"ttft_mean_ms", "TTFT"}, {"tpot_mean_ms", "TPOT"}}) {
    const Json& change = member(metrics, key);
    if (change.is_null()) continue;
    const Json& beyond = change.at("exceeds_noise");
    parts.push_back(fmt::format("{} {:+.1f}% ({})", title, change.at("delta_pct").get<double>(),
                                beyond.is_null()              ? "noise unknown"
                                : beyond == false             ? "within the noise"
                                : change.at("better") == true ? "better"
                                                              : "worse"));
  }
  return fmt::format("{} against {}: {}.", after.label, before.label,
                     parts.empty() ? "no figure is in both" : join(parts, ", "));
}

void warn_of_differences(Json& warnings, const Json& baseline, const Json& report, const std::string& label) {
  std::vector<std::string> differences;
  const auto check = [&](const Json& a, const Json& b, const char* key) {
    if (a.is_object() && b.is_object() && member(a, key) != member(b, key))
      differences.push_back(
          fmt::format("{} {} against {}", key, to_text(member(b, key)), to_text(member(a, key))));
  };
  check(baseline, report, "model");
  for (const char* key :
       {"endpoint", "concurrency", "request_rate", "input_len", "output_len", "range_ratio"})
    check(member(baseline, "load"), member(report, "load"), key);
  if (!differences.empty())
    warnings.push_back(fmt::format("{} had another load: {}.", label, join(differences, ", ")));
  if (member(report, "success") == false)
    warnings.push_back(label + " failed, so its figures are of a part of the load.");
  if (member(member(report, "client"), "limited") == true)
    warnings.push_back("In " + label + " the client was the limit.");
}

}  // namespace pinyon::tools::benchmarks
