#include "tools/serving/config/reading.hpp"

#include "base/paths.hpp"
#include "base/root.hpp"
#include "base/text.hpp"

namespace pinyon::tools::benchmarks::config {

Yaml Reading::env(const std::string& name) const {
  const auto found = envs.find(name);
  return found == envs.end() || (found->second && found->second.text().empty()) ? Yaml() : found->second;
}

std::string Reading::variable(const std::string& name) const {
  const auto found = settings.envs.find(name);
  return found != settings.envs.end() ? found->second : environment_variable(name.c_str()).value_or("");
}

void Reading::set_env(const std::string& name, const std::string& text) {
  settings.envs[name] = text;
  settings.secrets.notice(name, text);
  const auto number = parse_number(text);
  const bool is_plain_number = number && to_text(envs[name].to_json()) == text;
  resolved_envs[name] = is_plain_number ? envs[name].to_json() : Json(text);
}

std::int64_t whole(const Yaml& value, std::int64_t least, std::int64_t most) {
  if (value.integer() < least || value.integer() > most)
    throw value.error(
        fmt::format("'{}' must be from {} to {}, not {}", value.key(), least, most, value.text()));
  return value.integer();
}

double positive(const Yaml& value) {
  if (!(value.number() > 0)) throw value.error(fmt::format("'{}' must be above 0", value.key()));
  return value.number();
}

fs::path path_in(const Yaml& value) {
  if (!value) return {};
  const fs::path path = with_home(value.text());
  require_inside_root(path);
  return normal_path(path);
}

Words words_in(const Yaml& value) {
  Words words;
  for (const Yaml& item : value.items()) {
    const std::string text = item.text();
    for (const std::string_view word : split(text, ',')) {
      if (!trim(word).empty()) words.emplace_back(trim(word));
    }
  }
  return words;
}

std::vector<std::int64_t> integers_in(const Yaml& value, std::int64_t least) {
  std::vector<std::int64_t> numbers;
  for (const std::string& word : words_in(value)) {
    const auto number = parse_integer(word);
    if (!(number >= least && number <= k_most))
      throw value.error(fmt::format("'{}' takes whole numbers from {}, not '{}'", value.key(), least, word));
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace pinyon::tools::benchmarks::config
