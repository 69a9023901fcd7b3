// The profilers and trace analyses that a config asks for.
#include <algorithm>

#include "tools/serving/config/reading.hpp"
#include "tools/serving/traces.hpp"

namespace pinyon::tools::benchmarks::config {
namespace {

void read_tracelens(Reading& in, const Section& given) {
  TraceLensSettings& lens = in.config.tracelens;
  lens = {.enabled = given["enabled"].boolean(),
          .inference_mode = given["analysis_mode"].choice({"inference", "pytorch"}) == "inference",
          .excel = given["export_format"].choice({"csv", "excel"}) == "excel",
          .perf_report = given["perf_report_enabled"].boolean(),
          .multi_rank_report = given["multi_rank_report_enabled"].boolean(),
          .stages = words_in(given["analysis_stages"]),
          .gpu_arch_file = path_in(given["gpu_arch_config"]),
          .repository = path_in(given["tracelens_repo_path"]),
          .timeout_seconds = positive(given["cli_timeout_seconds"])};
  if (!lens.enabled || !lens.inference_mode || !has_tracelens(lens)) return;
  // The steps around the middle of the load, where prefill and decode have settled.
  const serving::LoadSettings& load = in.settings.load;
  const auto concurrency =
      static_cast<std::int64_t>(load.concurrencies.back().value_or(serving::k_usual_concurrency));
  const std::int64_t steps = given["num_steps"]
                                 ? whole(given["num_steps"], 1)
                                 : std::clamp<std::int64_t>(16 * load.output_len / concurrency, 256, 1024);
  const double middle = 3 * static_cast<double>(load.output_len) * (load.range_ratio + 1);
  in.settings.profiling.window = {
      static_cast<std::int64_t>(std::max(0.0, middle - static_cast<double>(steps) / 2)), steps};
}

}  // namespace

void read_profilers(Reading& in) {
  const Section given = in.root.at("profiler");
  serving::Profiling& profiling = in.settings.profiling;
  const Yaml torch = given.at("torch_profiler")["enabled"];
  const bool is_up = !in.settings.url.empty();
  const bool can = is_up || in.settings.script || in.settings.recipe->has_torch_profiler();
  profiling.torch = can && (torch ? torch.boolean() : !is_up);
  // Left in, it would make a script profile while it measures.
  if (in.settings.envs.erase("PROFILE") > 0 && in.env("PROFILE") && in.env("PROFILE").text() == "1")
    profiling.torch = can;
  if (const Yaml body = in.env("PROFILE_EXTRA_BODY")) {
    profiling.start_body = body.text();
    if (!Json::parse(body.text(), nullptr, false).is_object())
      throw body.error("PROFILE_EXTRA_BODY must be a JSON object");
  }
  if (torch && torch.boolean() && !can)
    in.warn(in.settings.framework + " has no torch profiler; try the system profiler.");
  in.config.resolved["profiler"]["torch_profiler"]["enabled"] = profiling.torch;

  profiling.system = given.at("system_profiler")["enabled"].boolean();
  for (const Yaml& word : given.at("system_profiler")["profile_args"].items())
    profiling.system_arguments.push_back(word.text());
  if (profiling.system && in.settings.script)
    in.warn("The system profiler needs a recipe, not a script, so it did not run.");
  const Section monitor = given.at("gpu_monitor");
  if (monitor["enabled"].boolean()) profiling.monitor_seconds = positive(monitor["interval_sec"]);
  if (monitor["device_id"]) profiling.monitor_device = whole(monitor["device_id"], 0);
  read_tracelens(in, given.at("tracelens"));

  const Section gap = in.root.at("gap_analysis");
  GapSettings gap_settings;
  gap_settings.read(gap.sources[1]);
  gap_settings.read(gap.sources[0]);
  if (!gap["enabled"].boolean()) return;
  gap_settings.window.check();
  in.config.gap_analysis = std::move(gap_settings);
}

}  // namespace pinyon::tools::benchmarks::config
