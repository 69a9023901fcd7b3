// What pages share: tables from the rows of an answer, the roofline, the advice and the checks.
#pragma once

#include "page/document.hpp"
#include "tools/pages/pages.hpp"
#include "tools/tool.hpp"

namespace pinyon::tools::pages {

using page::Tone;

/// The most rows in a table of kernels, and in any other.
constexpr std::size_t k_most_kernels = 400;
constexpr std::size_t k_most_rows = 40;

enum class Format {
  words,
  name,
  number,
  time_us,
  time_ms,
  time_change_us,
  percent,
  share,
  percent_change,
  flop_rate,
  byte_rate,
  bytes
};

struct Field {
  std::string title;
  std::string path;  ///< A key, or several with slashes between them.
  Format format = Format::number;
};

// A missing value is null, nothing or empty.
const Json& value_at(const Json& object, std::string_view path);
std::optional<double> number_at(const Json& object, std::string_view path);
std::string text_at(const Json& object, std::string_view path, Format format = Format::words);

std::string formatted(std::optional<double> value, Format format);
page::Cell cell_of(const Json& value, Format format);
page::Table table_of(const Json& rows, const std::vector<Field>& fields, std::size_t omitted = 0);
/// "1 kernel", "2 kernels".
std::string counted(std::size_t count, std::string_view noun);
std::string file_name(const std::string& path);

Json answer_of(const Tool& tool, const Json& arguments, const Work& work);

/// Leaves out a figure without a value.
void add_figure(page::Document& document, std::string label, std::string value, std::string detail = "");
/// Takes sentences, or objects with a `message`.
void add_warnings(page::Document& document, const Json& warnings, std::string_view prefix = "");

/// With arrows from the kernels of `before`, if that is given.
page::Section roofline_section(const std::string& path, const std::string& before, const Work& work);
page::Section advice_section(const std::string& path, const Work& work);

/// Fails if the warnings say that part of the input is lost.
page::Check wholeness_check(const std::string& name, const Json& warnings);
page::Check slowdown_check(std::string name, std::optional<double> slowdown_pct,
                           std::optional<bool> exceeds_noise, Limit limit, std::string message);

}  // namespace pinyon::tools::pages
