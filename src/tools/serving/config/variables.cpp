// A config's `envs`, and the server's arguments among them.
#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "tools/serving/config/reading.hpp"

namespace pinyon::tools::benchmarks::config {

void read_envs(Reading& in) {
  const bool has_rate = static_cast<bool>(in.root.at("load")["request_rate"]);
  for (const std::size_t source : {2, 1, 0}) {
    for (const Yaml& entry : in.root.sources[source]["envs"].entries()) {
      // The default must not cap arrivals whose rate the user chose.
      if (entry && !(source == 2 && has_rate && entry.key() == "CONC"))
        in.envs[to_upper(entry.key())] = entry;
    }
  }
  for (const auto& [name, value] : in.envs) {
    if (name.empty() || contains(name, "="))
      throw value.error(fmt::format("'{}' cannot name a variable", name));
    const std::string text = value.text();
    const bool is_boolean =
        value.to_json().is_boolean() && (to_lower(text) == "true" || to_lower(text) == "false");
    if (text != serving::k_hidden) {
      in.set_env(name, !is_boolean ? text : value.boolean() ? "True" : "False");
    } else if (const auto own = environment_variable(name.c_str())) {
      in.set_env(name, *own);
    } else {
      in.warn(fmt::format("{} is hidden in this config and not set in the environment, so it is left out.",
                          name));
    }
  }
  in.settings.envs.try_emplace("PRECISION", in.root.text("precision"));
  if (const Yaml share = in.env("GPU_MEMORY_UTILIZATION"))
    in.settings.envs.try_emplace("GPU_MEM_UTIL", share.text());
  if (in.env("PORT")) in.settings.port = whole(in.env("PORT"), 1, 65535);
  if (in.env("MAX_MODEL_LEN") && parse_integer(in.env("MAX_MODEL_LEN").text()))
    whole(in.env("MAX_MODEL_LEN"), 1, INT32_MAX);
  in.settings.run_eval = in.env("RUN_EVAL") && in.env("RUN_EVAL").boolean();
}

/// Any user of the machine can read a command line, so secrets move from it to the environment.
void read_extra_arguments(Reading& in) {
  if (!in.settings.recipe) return;
  const serving::Recipe& recipe = *in.settings.recipe;
  const std::string name = recipe.extra_arguments_variable();
  const Words words = split_words(with_json_quoted(in.variable(name)));
  Words& kept = in.settings.extra_arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    std::string flag = words[i].substr(0, equals);
    std::ranges::replace(flag, '_', '-');
    const bool has_next = i + 1 < words.size() && !words[i + 1].starts_with("--");
    const std::string value = equals != flag.npos ? words[i].substr(equals + 1)
                              : has_next          ? words[i + 1]
                                                  : "";
    if (flag == recipe.port_flag() && parse_integer(value)) in.settings.port = *parse_integer(value);
    const auto target = flag.starts_with('-') ? recipe.variable_for(flag) : std::nullopt;
    if (value.empty() || !flag.starts_with('-') || !(target || names_a_secret(flag))) {
      kept.push_back(words[i]);
      continue;
    }
    if (equals == flag.npos) ++i;
    in.settings.secrets.add(value);
    if (target) {
      in.set_env(*target, value);
    } else {
      in.warn(
          fmt::format("{} was left out, since it would put a secret on the server's command line.", flag));
    }
  }
  if (kept.size() != words.size()) in.set_env(name, shell_join(kept));
}

}  // namespace pinyon::tools::benchmarks::config
