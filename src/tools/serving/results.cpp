// The tools that read recipes and workspaces.
#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "serving/secrets.hpp"
#include "tools/serving/config/config.hpp"
#include "tools/serving/entries.hpp"
#include "tools/serving/stored.hpp"

namespace pinyon::tools {
namespace {

using namespace benchmarks;

constexpr std::string_view k_prefix = "benchmark_";
constexpr std::size_t k_most_files = 40;

Json list_images(const Json& arguments, const Work&) {
  std::vector<serving::Recipe> recipes = serving::all_recipes();
  Json answer{{"images", Json::object()}, {"details", Json::object()}};
  if (const auto name = optional_argument<std::string>(arguments, "framework")) {
    const auto recipe = find_recipe(recipes, *name);
    recipes.assign(recipe ? 1 : 0, recipe.value_or(serving::Recipe()));
    if (!recipe) answer["images"][*name] = answer["details"][*name] = Json::object();
  }
  for (const serving::Recipe& recipe : recipes) {
    for (const auto& [architecture, image] : recipe.images()) {
      answer["images"][recipe.name()][architecture] = image;
      answer["details"][recipe.name()][architecture] = {
          {"image", image}, {"runner_type", serving::runner_type_of(architecture).value_or("unknown")}};
    }
  }
  return answer;
}

/// Without what is unset. Magpie stores secrets in its own.
void add_config(Json& answer, const fs::path& workspace, bool whole) {
  try {
    Json config = without_secrets(Yaml::load(workspace / "config.yaml").to_json(), {});
    Json kept = Json::object();
    for (const char* key : {"framework", "model", "precision", "run_mode", "envs"}) {
      if (config.contains(key)) kept[key] = config[key];
    }
    if (whole) kept.merge_patch(config);
    answer["config"] = std::move(kept);
  } catch (const Error&) {
    // The field is optional.
  }
}

struct Run {
  std::string timestamp;
  std::int64_t repeat = 1;  ///< Among those of the same second.
  std::string framework;
  fs::path folder;
};

/// From benchmark_FRAMEWORK_DATE_TIME[_N].
Run run_at(const fs::path& folder) {
  const std::string name = folder.filename().string().substr(k_prefix.size());
  const auto parts = split(name, '_');
  Run run{.framework = name, .folder = folder};
  for (std::size_t i = 1; i + 1 < parts.size(); ++i) {
    if (parts[i].size() != 8 || !parse_integer(parts[i]) || parts[i + 1].size() != 6) continue;
    run.framework = name.substr(0, static_cast<std::size_t>(parts[i].data() - name.data()) - 1);
    run.timestamp = fmt::format("{}_{}", parts[i], parts[i + 1]);
    if (i + 2 < parts.size()) run.repeat = parse_integer(parts[i + 2]).value_or(1);
  }
  return run;
}

Json tracelens_files(const fs::path& workspace) {
  Json files = Json::object();
  for (const auto& [key, name] : {std::pair("rank0_csvs", "tracelens_rank0_csvs"),
                                  {"collective_csvs", "tracelens_collective_csvs"},
                                  {"stages", "tracelens"}}) {
    if (fs::is_directory(workspace / name)) files[key] = files_in(workspace / name, workspace / name);
  }
  return files;
}

Json listed_run(const Run& run) {
  Json entry{{"workspace", run.folder.string()},
             {"name", run.folder.filename().string()},
             {"framework", run.framework},
             {"timestamp", run.timestamp},
             {"success", nullptr}};
  add_config(entry, run.folder, false);
  if (running_process(run.folder)) entry["status"] = "running";
  try {
    if (const Json stored = read_stored(run.folder / k_report); !stored.is_null()) {
      Json report = brief_report(stored);
      for (const char* field : {"success", "model", "execution_time", "throughput", "latency", "errors"})
        entry[field] = member(report, field);
      for (Json& latency : entry["latency"]) {
        for (const char* extra : {"p90_ms", "p95_ms", "min_ms", "max_ms", "count"}) {
          if (latency.is_object()) latency.erase(extra);
        }
      }
      const Json& top = list_in(report, "top_bottlenecks");
      entry["top_bottlenecks"] = Json::array();
      for (std::size_t i = 0; i < std::min<std::size_t>(top.size(), 5); ++i)
        entry["top_bottlenecks"].push_back(top[i]);
    }
  } catch (const Error& error) {
    entry["report_error"] = error.what();
  }
  entry["has_torch_trace"] = !files_in(run.folder / "torch_trace", run.folder).empty();
  entry["has_tracelens"] = !tracelens_files(run.folder).empty();
  return entry;
}

Json list_results(const Json& arguments, const Work& work) {
  const fs::path output = normal_path(arguments.at("output_dir").get<std::string>());
  std::vector<Run> runs;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(output, ignored)) {
    if (entry.is_directory(ignored) && entry.path().filename().string().starts_with(k_prefix))
      runs.push_back(run_at(entry));
  }
  std::ranges::sort(runs, std::greater(),
                    [](const Run& run) { return std::tie(run.timestamp, run.repeat, run.folder); });
  Json list = Json::array();
  for (const Run& run : runs) {
    work.check();
    if (list.size() < arguments.at("limit").get<std::size_t>()) list.push_back(listed_run(run));
  }
  return {{"output_dir", output.string()},
          {"total_found", runs.size()},
          {"showing", list.size()},
          {"runs", list}};
}

Json get_result(const Json& arguments, const Work& work) {
  const fs::path workspace = workspace_at(arguments.at("workspace_dir"));
  const Seconds patience(arguments.at("wait_seconds").get<double>());
  if (const auto process = running_process(workspace); process && !process->wait(patience, work))
    return running_answer(workspace);

  Json answer{{"workspace", workspace.string()}, {"status", "done"}};
  add_config(answer, workspace, true);
  if (const Json report = read_stored(workspace / k_report); report.is_null()) {
    answer["error"] =
        fmt::format("there is no {} in {}; if a run was killed, see its logs", k_report, workspace.string());
  } else {
    answer.update(brief_report(report));
    if (arguments.at("include_kernel_summary") == false) answer.erase("kernel_summary");
  }
  if (arguments.at("include_raw_result") == true && fs::exists(workspace / k_flat_result))
    answer["raw_inferencex_result"] = read_stored(workspace / k_flat_result);
  if (fs::exists(workspace / "summary.txt"))
    answer["summary_text"] = shorten(read_text_file(workspace / "summary.txt"), 4000);
  if (const Json files = tracelens_files(workspace);
      arguments.at("include_tracelens_files") == true && !files.empty())
    answer["tracelens_files"] = files;
  std::vector<std::string> traces = files_in(workspace / "torch_trace", workspace / "torch_trace");
  traces.resize(std::min(traces.size(), k_most_files));
  if (!traces.empty()) answer["torch_trace_files"] = traces;
  return answer;
}

}  // namespace

Tool list_benchmark_images_tool() {
  return {
      .name = "list_benchmark_images",
      .description = "List the container image that benchmark uses for each framework and GPU architecture.",
      .params = {{.name = "framework", .description = "Default: all."}},
      .run = list_images};
}

Tool list_benchmark_results_tool() {
  return {.name = "list_benchmark_results",
          .description = "List earlier benchmarks, newest first, with their throughput and latency.",
          .params = {{.name = "output_dir",
                      .type = Type::path,
                      .description = "The folder of workspaces.",
                      .fallback = "./results"},
                     {.name = "limit",
                      .type = Type::integer,
                      .description = "The most runs to list.",
                      .fallback = 20,
                      .minimum = 0}},
          .run = list_results};
}

Tool get_benchmark_result_tool() {
  return {.name = "get_benchmark_result",
          .description =
              "Give one benchmark's result from its workspace, or its progress if it is still running.",
          .params = {{.name = "workspace_dir",
                      .type = Type::path,
                      .description = "The run's workspace.",
                      .required = true},
                     {.name = "include_kernel_summary",
                      .type = Type::boolean,
                      .description = "The ten longest kernels.",
                      .fallback = true},
                     {.name = "include_raw_result",
                      .type = Type::boolean,
                      .description = "The flat result file too.",
                      .fallback = false},
                     {.name = "include_tracelens_files",
                      .type = Type::boolean,
                      .description = "The names of TraceLens's files.",
                      .fallback = true},
                     {.name = "wait_seconds",
                      .type = Type::number,
                      .description = "How long to wait for a run to end.",
                      .fallback = 0,
                      .minimum = 0}},
          .run = get_result};
}

}  // namespace pinyon::tools
