#include "trace/sources/index.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/text.hpp"
#include "base/walk.hpp"
#include "trace/parallel.hpp"
#include "trace/sources/symbols.hpp"

namespace pinyon::trace {
namespace {

constexpr std::size_t k_largest_source = 8 << 20;
constexpr std::size_t k_context = 2000;

bool is_test(const fs::path& path) {
  static const RE2 pattern(R"((^|/)(\w+_)?tests?/|(^|/)test_[^/]*$|_test\.\w+$)");
  return RE2::PartialMatch(path.string(), pattern);
}

std::vector<RepoFile> list_sources(const std::vector<fs::path>& repos, const Work& work) {
  const std::set<fs::path> extensions{".py",  ".cu", ".cuh", ".hip", ".cpp", ".cc",
                                      ".cxx", ".h",  ".hpp", ".inl", ".cl"};
  const auto skip = [&](const fs::directory_entry& entry, int) {
    const fs::path name = entry.path().filename();
    std::error_code ignored;
    // Build folders hold copies, which would make every definition ambiguous.
    return is_hidden(entry) || name == "build" || name == "site-packages" || entry.is_symlink(ignored);
  };
  std::vector<RepoFile> files;
  for (std::size_t repo = 0; repo < repos.size(); ++repo) {
    if (std::error_code ignored; !fs::is_directory(repos[repo], ignored))
      throw bad_input("{}: cannot search this repository: there is no such folder", repos[repo].string());
    for (const fs::path& file : files_below(repos[repo], skip, work)) {
      if (extensions.contains(file.extension()))
        files.push_back({repo, file.lexically_relative(repos[repo])});
    }
  }
  return files;
}

std::optional<Definition> python_definition(std::string_view before) {
  if (!before.ends_with("def ")) return std::nullopt;
  static const RE2 decorated(R"((?m)^\s*@[\w.]*jit\b)");
  const std::size_t earlier = before.substr(0, before.size() - 4).rfind("def ");
  const std::string decorators(before.substr(earlier == std::string_view::npos ? 0 : earlier));
  return RE2::PartialMatch(decorators, decorated) ? std::optional(Definition::triton_kernel) : std::nullopt;
}

/// A definition has a body; a declaration or a call has none.
std::optional<Definition> native_definition(std::string_view before, std::string_view after) {
  const std::string_view line = trim(before.substr(before.rfind('\n') + 1));
  if (contains(line, "//") || line.starts_with('*') || line.starts_with("/*")) return std::nullopt;
  const std::string_view statement = trim(before.substr(before.find_last_of(";{}") + 1));
  after = trim(after);
  if (statement.ends_with("struct") || statement.ends_with("class")) {
    return after.find_first_of("{:") == 0 ? std::optional(Definition::native_other) : std::nullopt;
  }
  if (!after.starts_with('(') || !contains(statement, "void")) return std::nullopt;
  std::size_t at = 0;
  for (int depth = 0; at < after.size() && (at == 0 || depth > 0); ++at)
    depth += after[at] == '(' ? 1 : after[at] == ')' ? -1 : 0;
  if (after.substr(at).find_first_not_of(" \t\r\n\\") != after.substr(at).find('{') || at == after.size())
    return std::nullopt;
  return contains(statement, "__global__") || contains(statement, "__kernel") ? Definition::native_kernel
                                                                              : Definition::native_other;
}

/// The outermost named namespaces, by where their bodies end: each with where its body starts.
std::map<std::size_t, std::pair<std::size_t, std::string>> namespaces_in(std::string_view text) {
  static const RE2 opening(R"(\bnamespace\s+(\w+)[\w:\s]*\{)");
  std::map<std::size_t, std::pair<std::size_t, std::string>> bodies;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string name; RE2::FindAndConsume(&rest, opening, &name);) {
    std::size_t size = 0;
    for (int depth = 1; size < rest.size() && depth > 0; ++size)
      depth += rest[size] == '{' ? 1 : rest[size] == '}' ? -1 : 0;
    const std::size_t start = text.size() - rest.size();
    bodies[start + size] = {start, name};
    rest.remove_prefix(size);
  }
  return bodies;
}

struct Hit {
  std::string identifier;
  std::optional<Definition> definition;
  std::string scope;

  auto operator<=>(const Hit&) const = default;
};

std::set<Hit> scan(std::string_view text, bool python, const std::unordered_set<std::string_view>& wanted) {
  std::set<Hit> hits;
  std::optional<decltype(namespaces_in(text))> bodies;
  const auto scope_at = [&](std::size_t at) {
    if (!bodies) bodies = namespaces_in(text);
    const auto body = bodies->upper_bound(at);
    return body != bodies->end() && body->second.first <= at ? body->second.second : "";
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view word = identifier_at(text, at);
    if (!word.empty() && wanted.contains(word)) {
      const std::string_view before = text.substr(at - std::min(at, k_context), std::min(at, k_context));
      const std::optional<Definition> definition =
          python ? python_definition(before)
                 : native_definition(before, text.substr(at + word.size(), 4 * k_context));
      hits.insert({std::string(word), definition, definition && !python ? scope_at(at) : ""});
    }
    at += word.size() + 1;
  }
  return hits;
}

}  // namespace

std::string topic_of(const RepoFile& file) {
  static const RE2 padding(R"(^_+|^test_|_test$|_kernels?$)");
  std::string stem = file.path.stem().string();
  RE2::GlobalReplace(&stem, padding, "");
  return stem;
}

std::string source_text(const fs::path& file) {
  try {
    return read_text_file(file, k_largest_source);
  } catch (const Error&) {
    return "";
  }
}

SourceIndex index_sources(const std::vector<fs::path>& repos,
                          const std::set<std::string, std::less<>>& identifiers, const Work& work) {
  const std::vector<RepoFile> files = list_sources(repos, work);
  work.step(fmt::format("searching {} source files", files.size()));
  const std::unordered_set<std::string_view> wanted(identifiers.begin(), identifiers.end());
  std::vector<std::set<Hit>> hits(files.size());
  run_in_parallel(files.size(), useful_threads(), [&](std::size_t i) {
    work.check();
    hits[i] =
        scan(source_text(repos[files[i].repo] / files[i].path), files[i].path.extension() == ".py", wanted);
  });

  SourceIndex index;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const bool test = is_test(files[i].path);
    if (test && contains(files[i].path.stem().string(), "test"))
      index.tests_by_topic[topic_of(files[i])].push_back(files[i]);
    for (const Hit& hit : hits[i]) {
      if (test) {
        index.mentions[hit.identifier].push_back(files[i]);
      } else if (hit.definition) {
        index.definitions[{hit.identifier, *hit.definition}].push_back({files[i], hit.scope});
      }
    }
  }
  return index;
}

}  // namespace pinyon::trace
