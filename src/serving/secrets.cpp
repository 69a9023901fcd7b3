#include "serving/secrets.hpp"

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"

namespace pinyon::serving {

Secrets Secrets::of_environment() {
  Secrets secrets;
  for (const auto& [name, value] : own_environment()) secrets.notice(name, value);
  return secrets;
}

void Secrets::add(std::string_view value) {
  // Shorter ones, such as "none" or "1", guard nothing, and hiding them would garble every text.
  constexpr std::size_t k_shortest = 6;
  for (const std::string_view line : split_lines(value)) {
    if (trim(line).size() >= k_shortest && line != k_hidden) m_values.emplace_back(trim(line));
  }
  std::ranges::sort(m_values, std::greater(), &std::string::size);
}

void Secrets::notice(std::string_view name, std::string_view value) {
  if (names_a_secret(name)) return add(value);
  const std::size_t scheme = value.find("://");
  if (scheme == value.npos) return;
  const std::string_view rest = value.substr(scheme + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (const std::size_t at = authority.rfind('@'); at != rest.npos) {
    add(authority.substr(0, at));
    add(authority.substr(0, at).substr(authority.substr(0, at).find(':') + 1));
  }
  if (const std::size_t query = rest.find('?'); query != rest.npos) {
    for (const std::string_view pair : split(rest.substr(query + 1), '&')) {
      if (names_a_secret(pair.substr(0, pair.find('=')))) add(pair.substr(pair.find('=') + 1));
    }
  }
}

std::string Secrets::hide(std::string text) const {
  for (const std::string& value : m_values) text = replaced(std::move(text), value, k_hidden);
  return text;
}

}  // namespace pinyon::serving
