// A profile in Magpie's terms: a list of kernels, and a summary under its names.
#pragma once

#include "profile/capture.hpp"

namespace pinyon::profile {

struct KernelTimes {
  std::string name;
  std::int64_t calls = 0;
  double total_ns = 0;
  /// Absent where the report holds only a mean.
  std::optional<double> min_ns;
  std::optional<double> max_ns;
};

/// The largest total first, without the runtime's kernels and those that have no time.
std::vector<KernelTimes> kernel_times(const Reports& reports);

struct Measure {
  std::string name;
  double value = 0;
  std::string unit;
  std::optional<double> peak;
  std::optional<double> pct_of_peak;
};

/// `output` is the folder in which the backend made the report.
std::vector<Measure> summarise(const Backend& backend, const report::Report& report, const fs::path& output,
                               const Options& options);

/// Magpie's name for a vendor's metric.
std::string_view summary_name(std::string_view name);

/// The measure that a weight of this name means. Metrix's weights have the names from before their renaming.
const Measure* find_measure(const std::vector<Measure>& summary, std::string_view name);

}  // namespace pinyon::profile
