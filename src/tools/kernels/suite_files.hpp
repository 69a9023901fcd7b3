// Finds a suite's problems, and the candidates that belong to each.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace pinyon::tools::kernels {

struct SuiteProblem {
  std::string id;  ///< Its path in the suite, without a suffix.
  fs::path file;
  std::vector<fs::path> candidates;
  std::vector<std::string> names;  ///< By which a solution may refer to it, if it is a definition.
};

struct SuiteFiles {
  std::vector<SuiteProblem> problems;  ///< In the order of their numbers.
  std::vector<fs::path> unmatched;     ///< Candidates of no problem.
};

/// With no folder of candidates, each problem is its own.
SuiteFiles find_suite(const fs::path& problems, const std::vector<fs::path>& candidates);

}  // namespace pinyon::tools::kernels
