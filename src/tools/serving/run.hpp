// A benchmark from its config to its workspace.
#pragma once

#include "tools/serving/config/config.hpp"

namespace pinyon::tools::benchmarks {

/// Makes `output`/benchmark_FRAMEWORK_TIMESTAMP.
fs::path make_workspace(const Config& config, const fs::path& output);

/// Returns the stored report, whatever went wrong.
Json run_in(const fs::path& workspace, const Config& config, const Work& work);

/// The same in a pinyon of its own, which goes on after this one has ended.
void start_in_background(const fs::path& workspace, const Config& config);

}  // namespace pinyon::tools::benchmarks
