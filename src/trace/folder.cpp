#include "trace/folder.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/walk.hpp"

namespace pinyon::trace {
namespace {

/// A file that is named like a trace counts even if it is damaged, so that its loss is reported.
bool seems_a_trace(const fs::path& path) {
  const fs::path name = unpacked_name(path.filename());
  if (name.string().ends_with(".trace.json")) return true;
  try {
    ByteSource source = ByteSource::open(path);
    source.decode_text();
    const std::string_view start = source.peek(1 << 20);
    if (looks_like_trace(start)) return true;
    if (trim(start).find_first_of("{[") == 0) return false;
  } catch (const Error&) {
    // Reading it again will say why.
  }
  return name.extension() == ".json";
}

void drop_unless_all(std::vector<fs::path>& files, bool (*matches)(const std::string& name)) {
  const auto by_name = [&](const fs::path& path) { return matches(path.filename().string()); };
  if (!std::ranges::all_of(files, by_name)) std::erase_if(files, by_name);
}

bool has_gpu_work(const Trace& trace) {
  return std::ranges::any_of(trace.labels, is_gpu_work, &Label::role);
}

}  // namespace

std::vector<fs::path> find_traces(const fs::path& folder, const Work& work) {
  std::vector<fs::path> files = files_below(folder, is_hidden, work);
  std::erase_if(files, [&](const fs::path& path) {
    work.check();
    return !seems_a_trace(path);
  });
  std::set<fs::path> seen;
  std::erase_if(files, [&](const fs::path& path) { return !seen.insert(unpacked_name(path)).second; });
  drop_unless_all(files, [](const std::string& name) { return contains(name, "_clamped_"); });
  drop_unless_all(files, [](const std::string& name) { return name.starts_with("merged-"); });
  return files;
}

std::optional<std::int64_t> rank_in_path(const fs::path& path) {
  static const RE2 pattern(R"((?i)^(?:.*[^a-z])?(?:rank[-_]?|TP-)(\d{1,9})(?:\D|$))");
  std::int64_t rank = 0;
  return RE2::PartialMatch(path.string(), pattern, &rank) ? std::optional(rank) : std::nullopt;
}

std::vector<Warning> for_each_trace(const std::vector<fs::path>& files, const ReadOptions& options,
                                    const Work& work,
                                    const std::function<void(const fs::path&, const Trace&)>& visit) {
  std::vector<Warning> warnings;
  const auto read = [&](const fs::path& file) -> std::optional<Trace> {
    work.step("reading " + file.string());
    try {
      ByteSource source = ByteSource::open(file);
      return read_trace(source, options, work);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input) throw;
      warnings.push_back({k_unreadable_files, 1, error.what()});
      return std::nullopt;
    }
  };

  std::vector<fs::path> host_only;
  bool saw_gpu = false;
  for (const fs::path& file : files) {
    const std::optional<Trace> trace = read(file);
    if (!trace) continue;
    if (has_gpu_work(*trace) || files.size() == 1) {
      saw_gpu = true;
      visit(file, *trace);
    } else {
      host_only.push_back(file);
    }
  }
  for (const fs::path& file : host_only) {
    if (saw_gpu) {
      warnings.push_back(
          {"host_only_files", 1, file.string() + ": has no GPU work, so it is not counted as a rank"});
    } else if (const std::optional<Trace> trace = read(file)) {
      visit(file, *trace);
    }
  }
  return warnings;
}

}  // namespace pinyon::trace
