// How two sides of a comparison differ, and whether that exceeds the noise.
#pragma once

#include <array>

#include "base/json.hpp"

namespace pinyon::tools::benchmarks {

/// The runs that share a label.
struct Side {
  std::string label;
  std::vector<Json> reports;
};

/// By figure; one that a side lacks is left out.
Json figure_changes(const Side& before, const Side& after);

struct KernelChange {
  std::string name;
  std::array<double, 2> time_ms{};
  std::array<double, 2> calls{};

  double delta_ms() const { return time_ms[1] - time_ms[0]; }
};

/// Largest change first. Empty unless every run was profiled.
std::vector<KernelChange> kernel_changes(const Side& before, const Side& after);

Json kernels_json(const std::vector<KernelChange>& changes);

std::string verdict_of(const Json& metrics, const Side& before, const Side& after);

void warn_of_differences(Json& warnings, const Json& baseline, const Json& report, const std::string& label);

}  // namespace pinyon::tools::benchmarks
