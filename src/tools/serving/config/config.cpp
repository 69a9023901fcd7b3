#include "tools/serving/config/config.hpp"

#include "tools/serving/config/reading.hpp"

namespace pinyon::tools::benchmarks {
namespace {

using config::Reading;
using serving::Words;

/// Every key, with its default.
constexpr const char* k_defaults = R"(
framework:
model: ""
precision: fp8
run_mode: docker
timeout_seconds: 3600
envs: {TP: 1, CONC: 32, ISL: 1024, OSL: 512, RANDOM_RANGE_RATIO: 0.5}
docker_image:
gpu_arch:
runner_type:
benchmark_script:
inferencex_path:
hf_cache_path:
recipe_file:
load: {url, endpoint, dataset, request_rate, warmup_requests, seed, sweep, api_key_env, extra_body,
       limits_ms: {ttft, tpot, itl, e2el}, good_pct: 95, stall_timeout_seconds: 300}
profiler:
  torch_profiler: {enabled}
  system_profiler: {enabled: false, profile_args: []}
  gpu_monitor: {enabled: true, interval_sec: 2.0, device_id}
  tracelens: {enabled: false, analysis_mode: inference, analysis_stages: all, export_format: csv,
              perf_report_enabled: true, multi_rank_report_enabled: true, auto_patch_runtime, restore_patches,
              gpu_arch_config, tracelens_repo_path, cli_timeout_seconds: 1800, num_steps}
gap_analysis: {enabled: false}
gpu_selection: {auto: true, min_free_memory_gb: 8.0, count, candidates}
server_lifecycle: {enabled: false, cleanup: false, force_reuse: false, pid_dir: ~/.cache/magpie/server,
                   server_ready_timeout_s: 2700}
ray_config:
)";

/// A null leaves what is below it.
void lay_over(Json& below, const Json& above) {
  for (auto entry = above.begin(); above.is_object() && entry != above.end(); ++entry) {
    if (entry->is_object() && below[entry.key()].is_object()) {
      lay_over(below[entry.key()], *entry);
    } else if (!entry->is_null()) {
      below[entry.key()] = *entry;
    }
  }
}

/// To pass over these keys would measure something else than was asked for.
void refuse_other_loads(const Yaml& given) {
  for (const char* key : {"agentx", "disaggregation"}) {
    const Yaml value = given[key];
    const Yaml state = value.is_map() && value["enabled"] ? value["enabled"] : value;
    if (!state || state.to_json() == false || state.to_json() == "disable") continue;
    throw value.error(fmt::format(
        "pinyon cannot run '{}'; without this key it measures one server under its usual load", key));
  }
}

void warn_of_unknown_keys(Reading& in, const Yaml& given, const Yaml& known) {
  Words keys;
  for (const char* key : {"run_kind", "inferencex_ref", "targeted_trace"}) {  // of some versions of Magpie
    if (!given[key]) continue;
    keys.emplace_back(key);
    in.warn(given[key].located(fmt::format("'{}' has no effect in pinyon", key)));
  }
  for (const Yaml& entry : known.entries()) {
    keys.push_back(entry.key());
    if (entry.is_map() && entry.key() != "envs" && entry.key() != "gap_analysis")
      warn_of_unknown_keys(in, given[entry.key()], entry);
  }
  for (std::string& message : given.unknown_keys(keys)) in.warn(std::move(message));
}

}  // namespace

Config read_config(const Yaml& file, const Json& overrides) {
  const Yaml given = file["benchmark"] ? file["benchmark"] : file;
  Reading in{{{Yaml::parse(to_text(overrides), "the arguments"), given, default_config()}}};
  refuse_other_loads(given);
  warn_of_unknown_keys(in, given, in.root.sources[2]);
  for (const std::size_t source : {2, 1, 0}) {
    Json values = in.root.sources[source].to_json();
    values["envs"] = Json::object();  // read_envs merges these
    lay_over(in.config.resolved, values);
  }
  in.settings.secrets = serving::Secrets::of_environment();
  for (const auto read :
       {config::read_envs, config::read_server, config::read_extra_arguments, config::read_script,
        config::read_load, config::read_api_key, config::read_gpus, config::read_profilers})
    read(in);
  auto& envs = in.config.resolved["envs"].get_ref<Json::object_t&>();
  for (const auto& [name, value] : in.resolved_envs) envs.emplace_back(name, value);
  return std::move(in.config);
}

Json without_secrets(Json value, const serving::Secrets& secrets) {
  if (value.is_string()) return secrets.hide(value.get<std::string>());
  for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item) {
    const bool is_secret = value.is_object() && item->is_primitive() && names_a_secret(item.key());
    *item = is_secret ? Json(serving::k_hidden) : without_secrets(std::move(*item), secrets);
  }
  return value;
}

Yaml default_config() {
  return Yaml::parse(k_defaults, "the defaults");
}

}  // namespace pinyon::tools::benchmarks
