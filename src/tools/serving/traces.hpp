// What the profiling pass left: pinyon's analysis of the traces, gap analysis and TraceLens.
#pragma once

#include "tools/serving/config/config.hpp"

namespace pinyon::tools::benchmarks {

/// Fills the report's fields about traces. What goes wrong joins its warnings.
void add_trace_analyses(Json& report, const Config& config, const fs::path& workspace, const Work& work);

bool has_tracelens(const TraceLensSettings& settings);

/// Runs TraceLens_NAME. Returns what went wrong, if anything.
std::optional<std::string> run_tracelens(const std::string& name, const std::vector<std::string>& arguments,
                                         const TraceLensSettings& settings, const fs::path& folder,
                                         const Work& work);

}  // namespace pinyon::tools::benchmarks
