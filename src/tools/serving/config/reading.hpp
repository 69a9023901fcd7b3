// What the readers of a config's parts share.
#pragma once

#include <array>
#include <map>

#include "tools/serving/config/config.hpp"

namespace pinyon::tools::benchmarks::config {

using serving::Words;

constexpr std::int64_t k_most = 10'000'000;

/// One place in the config, in each of its sources: the arguments, the file, the defaults.
struct Section {
  std::array<Yaml, 3> sources;

  Section at(std::string_view key) const { return {{sources[0][key], sources[1][key], sources[2][key]}}; }
  Yaml operator[](std::string_view key) const {
    for (const Yaml& source : sources) {
      if (const Yaml value = source[key]; value && !(value.is_scalar() && value.text().empty())) return value;
    }
    return {};
  }
  std::string text(std::string_view key) const { return (*this)[key] ? (*this)[key].text() : ""; }
};

struct Reading {
  Section root;
  Config config{.resolved = Json::object()};
  serving::Settings& settings = config.settings;
  std::map<std::string, Yaml> envs;
  std::map<std::string, Json> resolved_envs;

  void warn(std::string message) { config.warnings.push_back(std::move(message)); }
  /// The entry of `envs`; absent if it is empty.
  Yaml env(const std::string& name) const;
  /// The config's value, else that of pinyon's environment.
  std::string variable(const std::string& name) const;
  void set_env(const std::string& name, const std::string& text);
};

// Each throws unless the value is of that kind.
std::int64_t whole(const Yaml& value, std::int64_t least, std::int64_t most = k_most);
double positive(const Yaml& value);
std::vector<std::int64_t> integers_in(const Yaml& value, std::int64_t least);
/// Empty if the value is absent.
fs::path path_in(const Yaml& value);
/// A list, or one text with commas in it.
Words words_in(const Yaml& value);

// In this order: each may use what those before it have read.
void read_envs(Reading& in);
void read_server(Reading& in);
void read_extra_arguments(Reading& in);
void read_script(Reading& in);
void read_load(Reading& in);
void read_api_key(Reading& in);
void read_gpus(Reading& in);
void read_profilers(Reading& in);

}  // namespace pinyon::tools::benchmarks::config
