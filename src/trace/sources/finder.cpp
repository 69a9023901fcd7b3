#include "trace/sources/finder.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "trace/sources/symbols.hpp"

namespace pinyon::trace {
namespace {

/// Takes the first name that has any definition.
KernelSource resolve(const Symbols& symbols, const SourceIndex& index) {
  std::vector<std::pair<std::string, Definition>> tries{{symbols.payload, Definition::native_other},
                                                        {symbols.function, Definition::native_kernel}};
  if (symbols.is_plain) {
    tries.emplace_back(symbols.function, Definition::triton_kernel);
    for (const std::string& stem : symbols.stems) tries.emplace_back(stem, Definition::triton_kernel);
  }
  KernelSource source;
  std::string name;
  for (const auto& key : tries) {
    const auto found = index.definitions.find(key);
    // A plain name that is both a native and a Triton kernel could be either.
    if (found == index.definitions.end() || (!name.empty() && key.first != name)) continue;
    for (const DefinitionSite& site : found->second) {
      // Projects copy each other's kernels, names and all, but into namespaces of their own.
      if (!symbols.is_plain && !site.scope.empty() && site.scope != symbols.scope) continue;
      name = key.first;
      source.is_triton = key.second == Definition::triton_kernel;
      if (std::ranges::count(source.candidates, site.file) == 0) source.candidates.push_back(site.file);
    }
  }
  if (source.candidates.size() != 1) return {.candidates = source.candidates};
  source.definition = {std::exchange(source.candidates, {}).front(), name};
  source.is_launcher = !symbols.payload.empty() && name != symbols.payload;
  return source;
}

/// A test that names the kernel, or else one that is named after its file.
std::optional<RepoFile> test_of(const Symbol& definition, const SourceIndex& index) {
  const std::string topic = topic_of(definition.file);
  const auto in_its_repo = [&](const auto& tests, const std::string& key) {
    std::vector<RepoFile> files;
    if (const auto found = tests.find(key); found != tests.end()) files = found->second;
    std::erase_if(files, [&](const RepoFile& test) { return test.repo != definition.file.repo; });
    return files;
  };
  const std::vector<RepoFile> naming = in_its_repo(index.mentions, definition.name);
  const std::vector<RepoFile> on_topic = in_its_repo(index.tests_by_topic, topic);
  if (const auto both = std::ranges::find_first_of(naming, on_topic); both != naming.end()) return *both;
  if (!naming.empty()) return naming.front();
  return on_topic.empty() ? std::nullopt : std::optional(on_topic.front());
}

/// The groups of the pattern's only match; empty if it has none, or several.
std::optional<std::pair<std::string, std::string>> only_match(const std::string& text, const RE2& pattern) {
  re2::StringPiece rest(text);
  std::pair<std::string, std::string> groups;
  if (!RE2::FindAndConsume(&rest, pattern, &groups.first, &groups.second) || RE2::PartialMatch(rest, pattern))
    return std::nullopt;
  return groups;
}

/// What a test says of the kernels that it tests.
KernelSource read_test(const fs::path& repo, const RepoFile& test) {
  static const RE2 reference(
      R"(\n(def) (_?(?:ref|reference|torch|naive|baseline)_\w+|run_torch\w*|[a-su-z_]\w*_(?:ref|reference|torch))\()");
  static const RE2 triton_import(R"(\nfrom (\w[\w.]*\.triton\.[\w.]+) import \(?\s*(\w+))");
  KernelSource source;
  if (test.path.extension() != ".py") return source;
  const std::string text = "\n" + source_text(repo / test.path);
  source.test_uses_pytest =
      contains(text, "def test") && (contains(text, "pytest") || !contains(text, "argparse"));
  if (const auto match = only_match(text, reference)) source.baseline = {test, match->second};
  if (auto match = only_match(text, triton_import)) {
    std::ranges::replace(match->first, '.', '/');
    const RepoFile file{test.repo, match->first + ".py"};
    if (std::error_code ignored; fs::is_regular_file(repo / file.path, ignored))
      source.triton_twin = {file, match->second};
  }
  return source;
}

}  // namespace

std::vector<KernelSource> find_sources(const std::vector<std::string>& kernels,
                                       const std::vector<fs::path>& repos, const Work& work) {
  std::vector<Symbols> symbols;
  std::set<std::string, std::less<>> identifiers;
  for (const std::string& kernel : kernels) {
    const Symbols& each = symbols.emplace_back(symbols_of(kernel));
    identifiers.insert({each.function, each.payload});
    identifiers.insert(each.stems.begin(), each.stems.end());
  }
  const SourceIndex index = index_sources(repos, identifiers, work);

  std::vector<KernelSource> sources;
  std::map<std::pair<std::size_t, fs::path>, KernelSource> by_test;
  for (const Symbols& each : symbols) {
    KernelSource& source = sources.emplace_back(resolve(each, index));
    if (!source.definition) continue;
    if (source.is_triton) source.triton_twin = source.definition;
    source.test = test_of(*source.definition, index);
    if (!source.test) continue;
    const auto [entry, is_new] = by_test.try_emplace({source.test->repo, source.test->path});
    if (is_new) entry->second = read_test(repos[source.test->repo], *source.test);
    source.test_uses_pytest = entry->second.test_uses_pytest;
    source.baseline = entry->second.baseline;
    if (!source.triton_twin) source.triton_twin = entry->second.triton_twin;
  }
  return sources;
}

}  // namespace pinyon::trace
