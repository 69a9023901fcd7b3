// What model servers' benchmark clients write.
#pragma once

#include <string_view>

namespace pinyon::report {

/// Its rows are latencies that overlap, so they have no total.
inline constexpr std::string_view k_serving_format = "serving-benchmark";

/// The least change in a figure that single runs can show, since they cannot tell how much a server differs
/// from one start to the next. `latency` is the name of one whose `value` is in milliseconds, or empty.
double least_real_change(std::string_view latency, double value);

}  // namespace pinyon::report
