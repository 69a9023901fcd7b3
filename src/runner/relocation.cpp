#include "runner/relocation.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace pinyon::runner {
namespace {

bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c < 0 || contains("._-+~", {&c, 1});
}

bool can_precede_a_path(std::string_view text) {
  return text.empty() || text.ends_with("-I") || text.ends_with("-L") || text.ends_with("-o") ||
         !(is_in_name(text.back()) || text.back() == '/' || text.back() == '}');
}

}  // namespace

std::string with_root(const std::vector<std::string>& anchors, const fs::path& root, std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    const auto starts_here = [&](const std::string& anchor) {
      return rest.starts_with(anchor) && (rest.size() == anchor.size() || !is_in_name(rest[anchor.size()]));
    };
    if (text[i] == '/' && can_precede_a_path(text.substr(0, i)) && std::ranges::any_of(anchors, starts_here))
      result += root.native();
    result += text[i];
  }
  return result;
}

std::string with_paths_spelled_out(std::string text, const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (!value.starts_with('/') ||
        !std::ranges::all_of(value, [](char c) { return is_in_name(c) || c == '/'; }))
      continue;
    text = replaced(replaced(std::move(text), "${" + name + "}", value), "$" + name + "/", value + "/");
  }
  return text;
}

void change_strings(Json& value, const std::function<std::string(std::string)>& change) {
  if (value.is_string()) value = change(value.get<std::string>());
  if (!value.is_structured()) return;
  for (Json& part : value) change_strings(part, change);
}

}  // namespace pinyon::runner
