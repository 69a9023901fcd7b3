// The requests that a config asks for.
#include <algorithm>

#include "base/text.hpp"
#include "serving/prompts.hpp"
#include "tools/serving/config/reading.hpp"

namespace pinyon::tools::benchmarks::config {
namespace {

void read_concurrencies(Reading& in, const Yaml& sweep) {
  serving::LoadSettings& load = in.settings.load;
  std::vector<std::int64_t> levels = integers_in(sweep, 1);
  std::ranges::sort(levels);
  load.concurrencies.assign(levels.begin(), std::unique(levels.begin(), levels.end()));
  load.is_sweep = !levels.empty();
  if (!load.is_sweep)
    load.concurrencies = {in.env("CONC") ? std::optional<std::size_t>(whole(in.env("CONC"), 1))
                                         : std::nullopt};
}

void read_dataset(Reading& in, const Yaml& file) {
  serving::LoadSettings& load = in.settings.load;
  load.samples = serving::read_samples(path_in(file));
  const auto has = [&](auto kind) {
    return std::ranges::count(load.samples, kind, &serving::Sample::kind) > 0;
  };
  if (has(serving::Sample::messages) && !load.endpoint) load.endpoint = serving::Endpoint::chat;
  if (has(serving::Sample::messages) && load.endpoint != serving::Endpoint::chat)
    throw bad_input("{}: messages need --endpoint chat", file.text());
  if (has(serving::Sample::token_ids) && load.endpoint == serving::Endpoint::chat)
    throw bad_input("{}: token ids need --endpoint completions, and cannot be mixed with messages",
                    file.text());
}

}  // namespace

void read_load(Reading& in) {
  const Section given = in.root.at("load");
  serving::LoadSettings& load = in.settings.load;
  read_concurrencies(in, given["sweep"]);
  load.input_len = whole(in.env("ISL"), 1);
  load.output_len = whole(in.env("OSL"), 1);
  load.range_ratio = in.env("RANDOM_RANGE_RATIO").number();
  if (!(load.range_ratio >= 0 && load.range_ratio <= 1))
    throw in.env("RANDOM_RANGE_RATIO").error("RANDOM_RANGE_RATIO must be from 0 to 1");
  if (in.env("NUM_PROMPTS")) load.requests = whole(in.env("NUM_PROMPTS"), 1);
  if (in.env("NUM_WARMUPS")) load.warmup_requests = whole(in.env("NUM_WARMUPS"), 0);
  if (const Yaml value = given["warmup_requests"]) load.warmup_requests = whole(value, 0);
  if (const Yaml value = given["request_rate"]) load.requests_per_second = positive(value);
  if (const Yaml value = given["seed"]) load.seed = whole(value, 0, INT64_MAX);
  load.endpoint = serving::Address(in.settings.url).endpoint();
  if (const Yaml value = given["endpoint"]) {
    load.endpoint = value.choice({"completions", "chat"}) == "chat" ? serving::Endpoint::chat
                                                                    : serving::Endpoint::completions;
  }
  if (const Yaml value = given["dataset"]) read_dataset(in, value);
  if (const Yaml value = given["extra_body"]) {
    if (!value.is_map()) throw value.error("'extra_body' must be a map of a request's fields");
    for (const Yaml& field : value.entries()) {
      if (field.is_scalar()) in.settings.secrets.notice(field.key(), field.text());
    }
    load.extra_body = to_text(value.to_json());
  }
  for (std::size_t i = 0; i < serving::k_latency_names.size(); ++i) {
    if (const Yaml value = given.at("limits_ms")[serving::k_latency_names[i]])
      load.limits.ms[i] = positive(value);
  }
  load.limits.good_pct = positive(given["good_pct"]);
  if (load.limits.good_pct > 100) throw given["good_pct"].error("'good_pct' must be at most 100");
  load.stall_seconds = positive(given["stall_timeout_seconds"]);
}

void read_api_key(Reading& in) {
  std::string& key = in.settings.load.api_key;
  if (const Yaml name = in.root.at("load")["api_key_env"]) {
    key = in.variable(name.text());
    // It is not shown, in case it is the key itself.
    if (key.empty()) throw name.error("'api_key_env' must be the name of a variable that is set to the key");
  }
  const auto own = in.settings.recipe ? in.settings.recipe->api_key_variable() : std::nullopt;
  if (key.empty() && own) key = in.variable(*own);
  if (key.empty()) key = in.variable("OPENAI_API_KEY");
  key = std::string(trim(key));
  if (key.find_first_of("\r\n") != key.npos) throw bad_input("the API key has a line end in it");
  in.settings.secrets.add(key);
}

}  // namespace pinyon::tools::benchmarks::config
