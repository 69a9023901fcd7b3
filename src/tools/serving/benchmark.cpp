// `pinyon benchmark`, and the tools that start and stop a run.
#include <csignal>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "tools/serving/arguments.hpp"
#include "tools/serving/compare.hpp"
#include "tools/serving/entries.hpp"
#include "tools/serving/remote.hpp"
#include "tools/serving/run.hpp"
#include "tools/serving/stored.hpp"

namespace pinyon::tools {
namespace {

using namespace benchmarks;

constexpr int k_interrupted_exit_code = 128 + SIGINT;

Config config_for(const Json& arguments, Caller caller) {
  std::vector<std::string> ignored;
  Json overrides = config_from(arguments, caller, ignored);
  const auto path = optional_argument<std::string>(arguments, "benchmark_config");
  const Yaml file = path ? Yaml::load(*path) : Yaml();
  // A config is often another machine's, so these may come from outside it where it leaves them open.
  const auto is_open = [&](const char* key) {
    const Yaml value = (file["benchmark"] ? file["benchmark"] : file)[key];
    return !overrides.contains(key) && (!value || value.to_json() == "");
  };
  for (const char* key : {"docker_image", "inferencex_path"}) {
    if (is_open(key) && std::erase(ignored, key) > 0) overrides[key] = arguments.at(key);
  }
  if (const auto framework = optional_argument<std::string>(arguments, "config");
      framework && fs::exists(*framework) && is_open("inferencex_path")) {
    overrides["inferencex_path"] = Yaml::load(*framework)["benchmark"]["inferencex_path"].to_json();
  }
  Config config = read_config(file, overrides);
  if (!ignored.empty())
    config.warnings.push_back("Beside a config these do not count, as in Magpie: " + join(ignored, ", ") +
                              ".");
  return config;
}

Json run_server(const Json& arguments, const Work& work) {
  try {
    const Config config = config_for(arguments, Caller::command);
    const fs::path output = arguments.at("output_dir").get<std::string>();
    if (config.on_ray) return run_benchmark_on_ray(config, output, work);
    const auto named = optional_argument<std::string>(arguments, "workspace");
    if (named && fs::exists(fs::path(*named) / "config.yaml"))
      throw bad_input("{} holds a run already; name a new folder", *named);
    return run_in(named ? normal_path(*named) : make_workspace(config, output), config, work);
  } catch (const Error& error) {
    // Magpie exits with 1 for a bad config too.
    throw error.kind() == ErrorKind::bad_input ? Error(ErrorKind::failed, error.what()) : error;
  }
}

bool compares(const Json& arguments) {
  return !arguments.at("compare").is_null();
}

bool analyzes_traces(const Json& arguments) {
  return optional_argument<std::string>(arguments, "trace_dir").has_value();
}

Json run_command(const Json& arguments, const Work& work) {
  if (analyzes_traces(arguments)) return run_gap_command(arguments, work);
  if (!compares(arguments)) return run_server(arguments, work);
  return compare_runs(
      {.workspaces = arguments.at("compare"),
       .labels = optional_argument<serving::Words>(arguments, "labels").value_or(serving::Words()),
       .output = fs::path(arguments.at("output_dir").get<std::string>()) / "comparisons"},
      work);
}

std::string render(const Json& answer, const Json& arguments, const Style& style) {
  if (analyzes_traces(arguments)) return render_gap_analysis(answer, style);
  return compares(arguments) ? render_comparison(answer, style) : render_report(answer, style);
}

int exit_code(const Json& answer, const Json& arguments) {
  if (analyzes_traces(arguments)) return answer.contains("csv_file") ? 0 : 1;
  if (answer.value("interrupted", false)) return k_interrupted_exit_code;
  return answer.value("success", false) ? 0 : 1;
}

Param output_param() {
  return {.name = "output_dir",
          .type = Type::path,
          .description = "Where the results go.",
          .fallback = "./results",
          .flags = "-o,--output-dir"};
}

Json finished_answer(const Json& report) {
  Json answer = brief_report(report);
  answer["status"] = "done";
  answer["summary_text"] = render_report(report, {});
  if (const Json errors = report.value("errors", Json::array()); !errors.empty())
    answer["error"] = errors.front();
  return answer;
}

Json answer_after(const fs::path& workspace, Seconds patience, const Work& work) {
  if (const auto process = running_process(workspace); process && !process->wait(patience, work))
    return running_answer(workspace);
  const Json report = read_stored(workspace / k_report);
  if (report.is_null())
    throw failure("{}: the run has ended and left no report; see its logs", workspace.string());
  return finished_answer(report);
}

void interrupt(const fs::path& workspace) {
  if (const auto process = running_process(workspace)) kill(process->pid, SIGINT);
}

Json run_tool(const Json& arguments, const Work& work) {
  const Config config = config_for(arguments, Caller::tool);
  const fs::path output = arguments.at("output_dir").get<std::string>();
  if (config.on_ray) return finished_answer(run_benchmark_on_ray(config, output, work));
  const fs::path workspace = make_workspace(config, output);
  const auto patience = optional_argument<double>(arguments, "wait_seconds");
  if (!patience) return finished_answer(run_in(workspace, config, work));
  start_in_background(workspace, config);
  try {
    return answer_after(workspace, Seconds(*patience), work);
  } catch (const Error&) {
    interrupt(workspace);  // nobody has its handle
    throw;
  }
}

}  // namespace

Command benchmark_command() {
  Params params = server_params(Caller::command);
  params.insert(
      params.end(),
      {{.name = "benchmark_config",
        .type = Type::path,
        .description = "A config in Magpie's layout. Of Magpie's flags only --run-mode and -o then count, "
                       "and --docker-image and --inferencex-path if it gives none.",
        .flags = "-b,--benchmark-config"},
       output_param(),
       {.name = "workspace", .type = Type::path, .description = "Use this very folder for the run."},
       {.name = "compare",
        .type = Type::path_list,
        .description = "Run nothing: compare these workspaces with the first."},
       {.name = "labels",
        .type = Type::string_list,
        .description = "Their names. Runs that share one are repeats."}});
  for (Param& param : gap_command_params()) params.push_back(std::move(param));
  return {
      .name = "benchmark",
      .description = "Measure a model server's throughput and latency, profile it, and compare runs.",
      .example = "pinyon benchmark --url http://127.0.0.1:8000 --sweep 1,4,16,64 --goodput ttft:500 tpot:30",
      .params = std::move(params),
      .run = run_command,
      .render = render,
      .exit_code = exit_code};
}

Tool benchmark_tool() {
  Params params = server_params(Caller::tool);
  params.push_back(output_param());
  params.push_back(
      {.name = "wait_seconds",
       .type = Type::number,
       .description = "If the run takes longer, return its workspace_dir to poll with get_benchmark_result. "
                      "Default: wait for the end.",
       .minimum = 0});
  return {
      .name = "benchmark",
      .description =
          "Benchmark a model server: start one from a framework and a model, or load the one at a url. Gives "
          "throughput, TTFT, TPOT, ITL, failures and goodput, then kernels from a separate profiling pass. "
          "It "
          "takes minutes: set wait_seconds to get a handle.",
      .params = std::move(params),
      .effect = Effect::runs_code,
      .run = run_tool,
      .failure_fields = [](const Json& arguments) {
        return Json{{"framework", arguments.value("framework", Json())},
                    {"model", arguments.value("model", Json())}};
      }};
}

Tool cancel_benchmark_tool() {
  return {.name = "cancel_benchmark",
          .description = "Stop a benchmark that returned a handle, and give what it had measured.",
          .params =
              {{.name = "workspace_dir", .type = Type::path, .description = "The handle.", .required = true}},
          .effect = Effect::writes_files,
          .run = [](const Json& arguments, const Work& work) {
            const fs::path workspace = workspace_at(arguments.at("workspace_dir"));
            interrupt(workspace);
            return answer_after(workspace, Seconds(10), work);
          }};
}

}  // namespace pinyon::tools
