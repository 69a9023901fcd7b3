// What amd-smi and rocm-smi share. Both answer in JSON whose layout has changed between releases.
#pragma once

#include "base/json.hpp"
#include "hardware/gpu/gpus.hpp"

namespace pinyon::hardware::amd {

using Words = std::vector<std::string>;
using Paths = std::initializer_list<std::string_view>;

/// The value at a path such as "power/socket_power", in any case; else null.
const Json& at(const Json& root, std::string_view path);

/// From the first path that has one. It may be bare, in a text, or in {"value": ..., "unit": ...}.
std::optional<double> number_at(const Json& root, Paths paths, double scale = 1);

std::string text_at(const Json& root, Paths paths);

std::optional<int> whole(std::optional<double> value);

std::string clock_name(GpuClock clock);

std::string whole_watts(double watts);

}  // namespace pinyon::hardware::amd
