#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinyon {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::vector<std::string_view> split(std::string_view text, char separator);
/// Without line ends; a final line end adds no empty line.
std::vector<std::string_view> split_lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// With `fresh` for each `old`. An empty `old` replaces nothing.
std::string replaced(std::string text, std::string_view old, std::string_view fresh);

/// The whole text must be the number.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// At most `limit` bytes, cut between characters and ending in "..." if cut.
std::string shorten(std::string_view text, std::size_t limit);

/// Safe to show on a terminal: no colour codes, and no control characters but line ends and tabs.
std::string printable(std::string_view text);

/// "; did you mean 'x'?" if one of `known` is close to `word`, else the list of them.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Empty unless a text with this start is UTF-16; then whether its high bytes come first.
std::optional<bool> utf16_big_endian(std::string_view start);
std::string from_utf16(std::string_view bytes, bool big_endian);

/// UTF-8 with LF line ends, from a file as editors save it: with a byte order mark, as UTF-16, with CRLF.
std::string decode_text(std::string bytes);

}  // namespace pinyon
