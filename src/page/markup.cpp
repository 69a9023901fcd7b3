#include "page/markup.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pinyon::page {

std::string legible(std::string_view text) {
  std::string result = printable(text);
  if (std::ranges::all_of(result, [](unsigned char c) { return c < 0x80; })) return result;
  result = parse_json(to_text(result), "text").get<std::string>();  // which replaces bad UTF-8
  for (const std::string_view forbidden : {"\uFFFE", "\uFFFF"})
    result = replaced(std::move(result), forbidden, "\uFFFD");
  return result;
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : legible(text)) {
    result += c == '<'   ? "&lt;"
              : c == '>' ? "&gt;"
              : c == '&' ? "&amp;"
              : c == '"' ? "&quot;"
                         : std::string_view(&c, 1);
  }
  return result;
}

}  // namespace pinyon::page
