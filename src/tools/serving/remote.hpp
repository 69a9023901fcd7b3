// Benchmarks on a Ray cluster.
#pragma once

#include "tools/serving/config/config.hpp"

namespace pinyon::tools {

/// Brings the workspace back to `output`, and returns the report.
Json run_benchmark_on_ray(const benchmarks::Config& config, const fs::path& output, const Work& work);

}  // namespace pinyon::tools
