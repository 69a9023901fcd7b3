#include "tools/kernels/suite_files.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/walk.hpp"

namespace pinyon::tools::kernels {
namespace {

constexpr std::size_t k_largest_source_bytes = 16 << 20;

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Every file below a folder but hidden ones, with 2 before 10.
std::vector<fs::path> files_in_order(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw bad_input("{}: there is no such folder", folder.string());
  std::vector<fs::path> files = files_below(normal_path(folder), [](const fs::directory_entry& entry, int) {
    return is_hidden(entry) || entry.path().filename().string().starts_with("__");
  });
  std::ranges::sort(
      files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

std::string text_of(const fs::path& file) {
  return fs::file_size(file) <= k_largest_source_bytes ? read_text_file(file) : "";
}

/// A problem that has a folder to itself.
bool stands_for_folder(const fs::path& file) {
  const std::string name = file.filename().string();
  if (is_one_of(name, {"task.yml", "definition.json", "func_forward.py"})) return true;
  if (name == "reference.py") return contains(text_of(file), "get_inputs");
  return file.stem() == "reference" && fs::exists(file.parent_path() / "problem.yaml") &&
         is_one_of(file.extension().string(), {".c", ".cc", ".cpp", ".cu", ".hip"});
}

bool is_problem_file(const fs::path& file) {
  if (file.extension() == ".py") return contains(text_of(file), "def get_inputs");
  if (file.extension() != ".json") return false;
  const std::string text = text_of(file);
  return contains(text, "\"reference\"") && contains(text, "\"axes\"");
}

std::vector<SuiteProblem> find_problems(const fs::path& folder) {
  const fs::path root = normal_path(folder);
  const std::vector<fs::path> files = files_in_order(folder);
  std::vector<fs::path> own_folders;
  for (const fs::path& file : files) {
    if (stands_for_folder(file)) own_folders.push_back(file.parent_path());
  }
  std::vector<SuiteProblem> problems;
  for (const fs::path& file : files) {
    const auto holds_it = [&](const fs::path& own) { return is_within(file, own); };
    if (stands_for_folder(file)) {
      const fs::path own = file.parent_path();
      problems.push_back({own == root ? own.filename() : own.lexically_relative(root), file});
    } else if (std::ranges::none_of(own_folders, holds_it) && is_problem_file(file)) {
      problems.push_back({file.lexically_relative(root).replace_extension(), file});
    }
  }
  return problems;
}

std::vector<std::string> names_in(const std::string& definition) {
  static const RE2 pattern(R"re("name"\s*:\s*"([^"]+)")re");
  std::vector<std::string> names;
  re2::StringPiece rest(definition);
  for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) names.push_back(name);
  return names;
}

bool may_be_candidate(const fs::path& file) {
  if (file.extension() == ".json") return contains(text_of(file), "\"entry_point\"");
  return is_one_of(file.extension().string(), {".py", ".c", ".cc", ".cpp", ".cu", ".hip"}) &&
         !is_one_of(file.stem().string(),
                    {"reference", "task", "utils", "eval", "func_forward", "func_backward"});
}

/// How well a candidate's place fits a problem: 0 for not at all.
class Matcher {
 public:
  Matcher(const fs::path& file, const fs::path& root)
      : m_place(file.lexically_relative(root).replace_extension()) {
    // As KernelBench names the samples of a run.
    RE2::PartialMatch(file.stem().string(), R"(^level_?(\d+)_problem_?0*(\d+))", &m_level, &m_number);
    if (file.extension() == ".json")
      RE2::PartialMatch(text_of(file), R"re("definition"\s*:\s*"([^"]+)")re", &m_definition);
  }

  int fit(const SuiteProblem& problem) const {
    const std::string name = fs::path(problem.id).filename();
    if (is_within(m_place, problem.id)) return 3;
    if (std::ranges::count(problem.names, m_definition) > 0) return 2;
    if (!m_number.empty() && name.starts_with(m_number + "_")) {
      std::string level;
      return !RE2::PartialMatch(problem.file.string(), R"(.*/level_?(\d+)/)", &level) || level == m_level ? 2
                                                                                                          : 0;
    }
    return std::ranges::count(m_place, fs::path(name)) > 0 ? 1 : 0;
  }

 private:
  fs::path m_place;
  std::string m_level;
  std::string m_number;
  std::string m_definition;
};

/// The one that fits best, unless two fit as well.
SuiteProblem* problem_of(const Matcher& matcher, std::vector<SuiteProblem>& problems) {
  SuiteProblem* best = nullptr;
  int best_fit = 0;
  for (SuiteProblem& problem : problems) {
    const int fit = matcher.fit(problem);
    if (fit >= best_fit) best = fit > best_fit ? &problem : nullptr;
    best_fit = std::max(best_fit, fit);
  }
  return best;
}

}  // namespace

SuiteFiles find_suite(const fs::path& problems, const std::vector<fs::path>& candidates) {
  SuiteFiles suite{find_problems(problems)};
  if (suite.problems.empty()) {
    throw bad_input(
        "{} holds no problem: no Python file with get_inputs(), task.yml, definition or func_forward.py",
        problems.string());
  }
  for (SuiteProblem& problem : suite.problems) {
    if (candidates.empty()) problem.candidates.push_back(problem.file);
    if (problem.file.extension() == ".json") problem.names = names_in(text_of(problem.file));
  }
  for (const fs::path& folder : candidates) {
    for (const fs::path& file : files_in_order(folder)) {
      if (!may_be_candidate(file)) continue;
      if (SuiteProblem* problem = problem_of(Matcher(file, normal_path(folder)), suite.problems)) {
        problem->candidates.push_back(file);
      } else {
        suite.unmatched.push_back(file);
      }
    }
  }
  return suite;
}

}  // namespace pinyon::tools::kernels
