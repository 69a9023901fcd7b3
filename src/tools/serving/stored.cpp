#include "tools/serving/stored.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/walk.hpp"

namespace pinyon::tools::benchmarks {

Json read_stored(const fs::path& file) {
  if (std::error_code ignored; !fs::exists(file, ignored)) return nullptr;
  Json value = parse_json(mend_non_finite(read_text_file(file)), file.string());
  if (!value.is_object())
    throw bad_input("{}: not a benchmark's result, which is a JSON object", file.string());
  return value;
}

fs::path workspace_at(const std::string& path) {
  std::error_code error;
  const fs::path found = fs::canonical(path, error);
  if (error) throw bad_input("{}: no such workspace; list_benchmark_results names them", path);
  return fs::is_directory(found) ? found : found.parent_path();
}

void mark_running(const fs::path& workspace, const ProcessIdentity& process) {
  write_file(workspace / k_running, to_text({{"pid", process.pid}, {"birth", process.birth}}) + "\n");
}

std::optional<ProcessIdentity> running_process(const fs::path& workspace) {
  try {
    const Json mark = read_stored(workspace / k_running);
    const ProcessIdentity process{static_cast<int>(number_in(mark, "pid").value_or(0)),
                                  std::string(text_in(mark, "birth"))};
    if (process.is_running()) return process;
  } catch (const Error&) {
    // The run ended, and removed it, just now.
  }
  return std::nullopt;
}

Json running_answer(const fs::path& workspace) {
  std::error_code ignored;
  const std::string steps =
      fs::exists(workspace / k_steps_log, ignored) ? read_file(workspace / k_steps_log) : "";
  const auto lines = split_lines(steps);
  return {{"status", "running"},
          {"workspace_dir", workspace.string()},
          {"progress", lines.empty() ? "starting" : shorten(printable(lines.back()), 200)},
          {"hint", "Poll get_benchmark_result with this workspace_dir; cancel_benchmark stops it."}};
}

Json brief_report(Json report) {
  constexpr std::size_t k_kernels = 10;
  report.erase("histograms");
  report.erase("timeline");
  if (member(report, "gpu_monitor").is_object()) report["gpu_monitor"].erase("samples");
  const auto cut_kernels = [&](Json& owner, const char* list) {
    if (!member(owner, list).is_array()) return;
    Json& rows = owner[list];
    if (const std::size_t count = rows.size(); count > k_kernels) {
      rows.erase(rows.begin() + k_kernels, rows.end());
      owner[fmt::format("{}_omitted", list)] = count - k_kernels;
    }
    for (Json& row : owner[list]) {
      Json& name = row.contains("name") ? row["name"] : row;
      if (name.is_string()) name = short_name(name.get<std::string>());
    }
  };
  cut_kernels(report, "kernel_summary");
  cut_kernels(report, "top_bottlenecks");
  if (report.contains("gap_analysis")) cut_kernels(report["gap_analysis"], "top_kernels");
  if (list_in(member(report, "sweep"), "points").empty()) return report;
  for (Json& point : report["sweep"]["points"]) {
    Json curve{{"concurrency", member(point, "concurrency")},
               {"output_throughput", member(member(point, "throughput"), "output_throughput")}};
    for (const char* latency : {"ttft", "tpot", "e2el"}) {
      for (const char* statistic : {"median_ms", "p99_ms"})
        curve[fmt::format("{}_{}", latency, statistic)] =
            member(member(member(point, "latency"), latency), statistic);
    }
    curve["failed"] = member(member(point, "requests"), "failed");
    curve["meets_limits"] = member(point, "meets_limits");
    point = std::move(curve);
  }
  return report;
}

std::vector<std::string> files_in(const fs::path& folder, const fs::path& base) {
  std::vector<std::string> names;
  for (const fs::path& file : files_below(folder)) names.push_back(file.lexically_relative(base));
  std::ranges::sort(names);
  return names;
}

}  // namespace pinyon::tools::benchmarks
