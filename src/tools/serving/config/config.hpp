// A benchmark's config, in Magpie's layout. Flags and a tool's arguments are laid over it.
#pragma once

#include "serving/settings.hpp"
#include "tools/traces/gap_analysis.hpp"

namespace pinyon::tools::benchmarks {

struct TraceLensSettings {
  bool enabled = false;
  bool inference_mode = true;
  bool excel = false;
  bool perf_report = true;
  bool multi_rank_report = true;
  std::vector<std::string> stages;
  std::string gpu_arch_file;
  std::string repository;
  double timeout_seconds = 0;
};

struct Config {
  serving::Settings settings;
  std::optional<GapSettings> gap_analysis;
  TraceLensSettings tracelens;
  bool on_ray = false;
  Json resolved;  ///< Every key, with the secrets still in it.
  std::vector<std::string> warnings;
};

/// `file` may be absent. `overrides` has the config's layout, without `benchmark` around it.
Config read_config(const Yaml& file, const Json& overrides);

/// The value with every secret in it hidden.
Json without_secrets(Json value, const serving::Secrets& secrets);

/// Every key, with its default. Below a null, anything goes.
Yaml default_config();

}  // namespace pinyon::tools::benchmarks
