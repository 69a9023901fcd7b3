#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinyon {

using Json = nlohmann::ordered_json;

/// Use these two in place of Json::parse and Json::dump: they give messages fit for users, bound the
/// nesting, replace bad UTF-8, and are compiled once.
Json parse_json(std::string_view text, std::string_view origin);
std::string to_text(const Json& value, int indent = -1);

// These take any value, and give null, nothing or no items where it has no such member.
const Json& member(const Json& object, std::string_view key);
const Json& list_in(const Json& object, std::string_view key);
/// Also reads a number that is written as a string.
std::optional<double> number_in(const Json& object, std::string_view key);
std::string_view text_in(const Json& object, std::string_view key);

/// Just past the quote or bracket that closes the one at `start`; npos if none does.
std::size_t end_of_json(std::string_view text, std::size_t start);
/// The JSON documents in a program's output, which may have other lines between them.
std::vector<std::string_view> json_documents(std::string_view output);

enum class NonFinite { as_null, as_text };
/// Python writes NaN and Infinity, which JSON lacks.
std::string mend_non_finite(std::string_view json, NonFinite how = NonFinite::as_null);

/// Rounds to a number of significant digits, which keeps answers short.
double rounded(double value, int digits = 6);
Json rounded_or_null(std::optional<double> value, int digits = 6);

}  // namespace pinyon

/// A missing value is null.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(pinyon::Json& json, const std::optional<T>& value) {
    if (value) {
      json = *value;
    } else {
      json = nullptr;
    }
  }
};
