// What a benchmark is asked to do.
#pragma once

#include "serving/figures.hpp"
#include "serving/recipes.hpp"
#include "serving/secrets.hpp"

namespace pinyon::serving {

/// In the workspace.
inline constexpr const char* k_faults_log = "benchmark_stderr.log";

/// Stands in for the cap of a load that has none.
inline constexpr std::size_t k_usual_concurrency = 32;

enum class Endpoint { completions, chat };

/// One line of a JSONL file of prompts.
struct Sample {
  std::string json;  ///< Of its text, its token ids or its messages.
  enum { text, token_ids, messages } kind = text;
  std::optional<std::int64_t> output_tokens;
};

struct LoadSettings {
  std::optional<Endpoint> endpoint;  ///< Empty: completions, if the server has them.
  /// One load for each. An empty one has no cap, and needs a rate.
  std::vector<std::optional<std::size_t>> concurrencies;
  bool is_sweep = false;
  std::optional<double> requests_per_second;
  std::optional<std::size_t> requests;
  std::optional<std::size_t> warmup_requests;
  std::int64_t input_len = 0;
  std::int64_t output_len = 0;
  double range_ratio = 1;
  std::optional<std::uint64_t> seed;
  std::vector<Sample> samples;  ///< If empty, prompts are random.
  std::string extra_body;       ///< A JSON object that is laid over each request; may be empty.
  Limits limits;
  double stall_seconds = 0;
  std::string api_key;
};

struct Lifecycle {
  bool keep = false;  ///< Whether the server is reused, and left running.
  bool cleanup = false;
  bool force_reuse = false;
  fs::path folder;
  double ready_seconds = 0;
};

struct GpuChoice {
  bool automatic = true;
  std::size_t count = 1;
  double min_free_bytes = 0;
  std::vector<int> candidates;
  std::string architecture;  ///< Empty: the first GPU's.
};

/// The engine steps that the torch profiler records.
struct StepWindow {
  std::int64_t delay = 0;
  std::int64_t steps = 0;
};

struct Profiling {
  bool torch = false;
  std::optional<StepWindow> window;
  std::string start_body;  ///< A JSON object that is laid over the recipe's for /start_profile; may be empty.
  bool system = false;
  Words system_arguments;
  std::optional<double> monitor_seconds;  ///< Empty: no monitor.
  std::optional<int> monitor_device;
};

struct Settings {
  std::string framework;
  std::optional<Recipe> recipe;  ///< There is one unless `url` is set.
  std::string model;
  std::string url;  ///< Of a server that is up already.
  bool in_container = false;
  std::string engine;  ///< "docker" or "podman"; empty for whichever works.
  std::string image;
  fs::path hf_cache;
  std::string runner_type;
  std::optional<fs::path> script;  ///< An InferenceX script that does all, within `inferencex`.
  fs::path inferencex;
  Variables envs;
  Words extra_arguments;
  std::optional<int> port;
  double timeout_seconds = 0;
  bool run_eval = false;
  LoadSettings load;
  Lifecycle lifecycle;
  GpuChoice gpus;
  Profiling profiling;
  Secrets secrets;
};

}  // namespace pinyon::serving
