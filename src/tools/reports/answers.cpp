#include "tools/reports/answers.hpp"

#include <cmath>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace pinyon::tools {
namespace {

constexpr std::size_t k_default_rows = 5;

}  // namespace

Json json_number(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return nullptr;
  if (*value == std::floor(*value) && std::abs(*value) < 0x1p53) return static_cast<std::int64_t>(*value);
  return *value;
}

Json json_time(std::optional<double> microseconds) {
  if (!microseconds || !std::isfinite(*microseconds)) return nullptr;
  const double size = std::abs(*microseconds);
  return size < 1e3    ? rounded(*microseconds)
         : size < 1e15 ? std::round(*microseconds * 1e3) / 1e3
                       : *microseconds;
}

Json json_metric(std::optional<double> value) {
  if (!value) return nullptr;
  return json_number(std::abs(*value) >= 1e4 ? std::round(*value) : rounded(*value, 5));
}

Json json_pct(std::optional<double> part, std::optional<double> whole) {
  if (!part || !(whole > 0) || !std::isfinite(*part / *whole)) return nullptr;
  return rounded(100 * *part / *whole, 4);
}

Json json_warnings(const report::Report& report) {
  Json list = Json::array();
  for (const Warning& warning : report.warnings) {
    list.push_back(
        {{"name", warning.name}, {"count", warning.count}, {"message", shorten(warning.message, 240)}});
  }
  return list;
}

std::string shown_name(const std::string& name, const Json& arguments) {
  return arguments.at("full_names") == true || wants_csv(arguments) ? name : short_name(name);
}

Params listing_params(bool for_command) {
  Params params{{.name = "top_n",
                 .type = Type::integer,
                 .description = for_command ? "How many rows to list. Default: 5, or all with --csv."
                                            : "How many rows to list.",
                 .fallback = for_command ? Json() : Json(k_default_rows),
                 .minimum = 0,
                 .flags = "--top"},
                {.name = "full_names",
                 .type = Type::boolean,
                 .description = "Do not shorten long names.",
                 .fallback = false}};
  if (for_command) {
    params.push_back({.name = "csv",
                      .type = Type::boolean,
                      .description = "Print CSV, with full names and every metric.",
                      .fallback = false});
  }
  return params;
}

bool wants_csv(const Json& arguments) {
  return optional_argument<bool>(arguments, "csv").value_or(false);
}

std::size_t rows_wanted(const Json& arguments) {
  return optional_argument<std::size_t>(arguments, "top_n")
      .value_or(wants_csv(arguments) ? SIZE_MAX : k_default_rows);
}

bool is_default_listing(const Json& arguments) {
  return rows_wanted(arguments) <= k_default_rows && arguments.at("full_names") != true &&
         !wants_csv(arguments) && !optional_argument<Json>(arguments, "metrics");
}

std::string time_cell(const Json& microseconds) {
  if (!microseconds.is_number()) return "";
  const double value = microseconds.get<double>();
  return (value < 0 ? "-" : "") + format_duration_us(std::abs(value));
}

std::string number_cell(const Json& value) {
  if (!value.is_number()) return "";
  const double number = value.get<double>();
  if (std::abs(number) >= 1e7) {
    std::string text = format_rate(number, "");
    std::erase(text, ' ');
    return text;
  }
  return value.is_number_integer() ? to_text(value) : format_number(number);
}

std::string warning_lines(const Json& warnings, std::string_view prefix, const Style& style) {
  std::string text;
  for (const Json& warning : warnings) {
    const auto count = warning.at("count").get<std::int64_t>();
    text += style.paint(fmt::format("Warning{}: ", prefix), Colour::yellow) +
            printable(warning.value("message", warning.at("name").get<std::string>())) +
            (count > 1 ? fmt::format(" ({})\n", count) : "\n");
  }
  return text;
}

}  // namespace pinyon::tools
