#include "hardware/gpu/amd_answers.hpp"

#include <cmath>

#include "base/text.hpp"
#include "hardware/gpu/smi.hpp"

namespace pinyon::hardware::amd {

const Json& at(const Json& root, std::string_view path) {
  static const Json nothing;
  const Json* node = &root;
  for (const std::string_view step : split(path, '/')) {
    if (!node->is_object()) return nothing;
    auto member = node->begin();
    while (member != node->end() && to_lower(member.key()) != to_lower(step)) ++member;
    if (member == node->end()) return nothing;
    node = &*member;
  }
  return *node;
}

std::optional<double> number_at(const Json& root, Paths paths, double scale) {
  for (const std::string_view path : paths) {
    const Json& node = at(root, path);
    const Json& value = node.is_object() ? at(node, "value") : node;
    if (value.is_number()) return value.get<double>() * scale;
    if (const auto number = value.is_string() ? leading_number(value.get<std::string>()) : std::nullopt)
      return *number * scale;
  }
  return std::nullopt;
}

std::string text_at(const Json& root, Paths paths) {
  for (const std::string_view path : paths) {
    const Json& value = at(root, path);
    if (value.is_string() && value != "N/A") return std::string(trim(value.get<std::string>()));
  }
  return "";
}

std::optional<int> whole(std::optional<double> value) {
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::string clock_name(GpuClock clock) {
  return clock == GpuClock::core ? "sclk" : "mclk";
}

std::string whole_watts(double watts) {
  return std::to_string(std::lround(watts));
}

}  // namespace pinyon::hardware::amd
