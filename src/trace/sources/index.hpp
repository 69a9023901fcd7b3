#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/work.hpp"

namespace pinyon::trace {

/// A file of one of the repositories.
struct RepoFile {
  std::size_t repo = 0;
  fs::path path;  ///< Within it.

  bool operator==(const RepoFile&) const = default;
};

enum class Definition { triton_kernel, native_kernel, native_other };

struct DefinitionSite {
  RepoFile file;
  std::string scope;  ///< The outermost namespace that the file opens around it, if any.
};

/// Where some identifiers are defined, and which tests name them.
struct SourceIndex {
  std::map<std::pair<std::string, Definition>, std::vector<DefinitionSite>> definitions;
  std::map<std::string, std::vector<RepoFile>> mentions;  ///< In tests.
  std::map<std::string, std::vector<RepoFile>> tests_by_topic;
};

/// "softmax" of softmax_kernel.cu and of test_softmax.py.
std::string topic_of(const RepoFile& file);

/// Empty if the file is not readable, or too large to be written by hand.
std::string source_text(const fs::path& file);

/// Reads every C++, CUDA, HIP and Python file once. Lists are in order of path.
SourceIndex index_sources(const std::vector<fs::path>& repos,
                          const std::set<std::string, std::less<>>& identifiers, const Work& work);

}  // namespace pinyon::trace
