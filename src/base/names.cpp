#include "base/names.hpp"

#include <array>
#include <cctype>
#include <optional>

#include "base/hash.hpp"
#include "base/os.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace {

constexpr std::size_t k_short_bytes = 100;
constexpr std::size_t k_hash_bytes = 4;

/// Older demanglers lack the 16-bit float types, so decimal types, which no kernel has, stand in.
std::optional<std::string> demangle_with_16_bit_floats(std::string symbol) {
  struct StandIn {
    std::string_view code, other_code, other_name, name;
  };
  constexpr std::array<StandIn, 2> k_stand_ins{
      {{"DF16_", "Dd", "decimal64", "_Float16"}, {"DF16b", "De", "decimal128", "__bf16"}}};
  for (const StandIn& type : k_stand_ins) symbol = replaced(std::move(symbol), type.code, type.other_code);
  std::optional<std::string> text = os::demangle(symbol);
  if (text) {
    for (const StandIn& type : k_stand_ins) *text = replaced(std::move(*text), type.other_name, type.name);
  }
  return text;
}

/// Drops each "word::" inside template arguments.
std::string without_inner_namespaces(std::string_view name) {
  const std::size_t open = std::min(name.find('<'), name.size());
  std::string result(name.substr(0, open));
  std::size_t word = result.size();
  for (std::size_t at = open; at < name.size(); ++at) {
    if (name.substr(at).starts_with("::") && word < result.size()) {
      result.resize(word);
      ++at;
      continue;
    }
    result += name[at];
    if (std::isalnum(static_cast<unsigned char>(name[at])) == 0 && name[at] != '_') word = result.size();
  }
  return result;
}

}  // namespace

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z")) return std::string(name);
  const std::string symbol(name.substr(0, name.size() - (name.ends_with(".kd") ? 3 : 0)));
  std::optional<std::string> text;
  if (contains(symbol, "DF16")) text = demangle_with_16_bit_floats(symbol);
  if (!text) text = os::demangle(symbol);
  return text.value_or(std::string(name));
}

std::string_view without_parameters(std::string_view name) {
  if (const std::size_t clone = name.rfind(" [clone "); clone != std::string_view::npos) {
    name = name.substr(0, clone);
  }
  if (name.ends_with(").kd")) name.remove_suffix(3);
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t at = name.size() - 1; at > 0; --at) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name[at - 1] == ' ' ? name : name.substr(0, at);
  }
  return name;
}

std::string bare_name(std::string_view name) {
  name = without_parameters(name);
  constexpr std::string_view k_enabled = ">::type ";
  if (name.starts_with("std::enable_if<") && contains(name, k_enabled)) {
    name.remove_prefix(name.find(k_enabled) + k_enabled.size());
  }
  std::string text(name.substr(name.starts_with("void ") ? 5 : 0));
  text = replaced(std::move(text), "(anonymous namespace)::", "");
  return text;
}

std::string short_name(std::string_view name) {
  if (name.size() <= k_short_bytes) return std::string(name);
  std::string text = bare_name(name);
  text = replaced(std::move(text), "at::native::", "");
  const std::string mark = "#" + hash_hex(name).substr(0, 2 * k_hash_bytes);
  return shorten(without_inner_namespaces(text), k_short_bytes - mark.size()) + mark;
}

bool selects_exactly(std::string_view selector, std::string_view name) {
  if (selector == name) return true;
  if (selector.starts_with("_Z") && demangle(selector) == name) return true;
  return contains(selector, "#") && selector == short_name(name);
}

bool selects(std::string_view selector, std::string_view name) {
  const std::string part = to_lower(selector);
  return contains(to_lower(name), part) || selects_exactly(selector, name) ||
         contains(to_lower(short_name(name)), part);
}

}  // namespace pinyon
