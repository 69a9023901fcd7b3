// Reports that are JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "report/reading/input.hpp"

namespace pinyon::report {

/// Makes valid JSON of a document as programs leave it: NaN and Infinity become null, text after its end is
/// dropped, and one that is cut off ends after its last whole record, with a warning.
std::string mend_json(std::string_view text, const Input& input);

/// The file's document, found below any preamble, and mended.
Json read_document(const Input& input);

/// Nothing unless the line is one JSON object.
std::optional<Json> parse_json_line(std::string_view line);

/// Adds a value of any type to the unit's raw ones.
void add_raw_json(Report& report, Unit& unit, std::string_view key, const Json& value);
/// Adds each leaf that is not null, under a dotted key.
void add_raw_leaves(Report& report, Unit& unit, const std::string& prefix, const Json& value);

}  // namespace pinyon::report
