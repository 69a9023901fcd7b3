// What the answers of digests and diffs share.
#pragma once

#include "report/rows.hpp"
#include "tools/bounds.hpp"
#include "tools/tool.hpp"

namespace pinyon::tools {

/// A whole number without ".0"; null if there is none.
Json json_number(std::optional<double> value);
/// Rounded to what matters: a time to the nanosecond or six digits, a metric to five digits unless it is
/// whole.
Json json_time(std::optional<double> microseconds);
Json json_metric(std::optional<double> value);
Json json_pct(std::optional<double> part, std::optional<double> whole);

Json json_warnings(const report::Report& report);
/// Shortened, unless the arguments ask for full names.
std::string shown_name(const std::string& name, const Json& arguments);

/// `top_n`, and for the command line also the flags that choose CSV and full names.
Params listing_params(bool for_command);
/// How many rows to list: five, or all of them in CSV, unless the arguments say.
std::size_t rows_wanted(const Json& arguments);
bool wants_csv(const Json& arguments);
/// Whether nothing asks for more than the default answer, which must stay small.
bool is_default_listing(const Json& arguments);
inline constexpr AnswerSize k_default_listing_size{.bytes = 3990};

// For tables: empty for null.
std::string time_cell(const Json& microseconds);
std::string number_cell(const Json& value);
std::string warning_lines(const Json& warnings, std::string_view prefix, const Style& style);

}  // namespace pinyon::tools
