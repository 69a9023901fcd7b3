#include "tools/pages/parts.hpp"

#include <algorithm>
#include <cmath>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/model.hpp"
#include "roofline/placement.hpp"
#include "tools/reports/backends.hpp"
#include "tools/roofline/entries.hpp"
#include "tools/roofline/findings.hpp"
#include "tools/roofline/kernel_roofline.hpp"

namespace pinyon::tools::pages {
namespace {

constexpr std::size_t k_name_bytes = 300;
constexpr std::size_t k_most_findings = 6;
constexpr int k_plot_width = 1120;
constexpr int k_plot_height = 580;

std::string whole_number(double value) {
  std::string digits = fmt::format("{:.0f}", std::abs(value));
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return (value < 0 ? "-" : "") + digits;
}

std::string time_text(double microseconds) {
  return microseconds == 0 ? "0" : format_duration_us(microseconds);
}

page::Note advice_note(const Json& finding) {
  std::string title = text_at(finding, "rule");
  std::ranges::replace(title, '_', ' ');
  title =
      title.starts_with("dram") ? "DRAM" + title.substr(4) : to_upper(title.substr(0, 1)) + title.substr(1);
  std::string message = text_at(finding, "message");
  if (const auto gain = number_at(finding, "best_speedup"))
    message += fmt::format(" At best it gets {} times faster", format_number(*gain));
  if (const auto stake = number_at(finding, "stake_us")) {
    message += fmt::format("{} {} is at stake.", message.ends_with('.') ? "" : ";", time_text(*stake));
  } else if (!message.ends_with('.')) {
    message += '.';
  }
  return {.title = title,
          .subject = text_at(finding, "kernel"),
          .paragraphs = {message, "Try: " + text_at(finding, "try")}};
}

/// The rest of a page is worth having without a section that cannot be made, so this says why instead.
template <class Fill>
page::Section optional_section(std::string title, Fill fill) {
  page::Section section{std::move(title)};
  try {
    fill(section.blocks);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    section.blocks = {page::Paragraph{fmt::format("There is none: {}", error.what())}};
  }
  return section;
}

}  // namespace

const Json& value_at(const Json& object, std::string_view path) {
  const Json* value = &object;
  for (const std::string_view key : split(path, '/')) value = &member(*value, key);
  return *value;
}

std::optional<double> number_at(const Json& object, std::string_view path) {
  const Json& value = value_at(object, path);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string text_at(const Json& object, std::string_view path, Format format) {
  const Json& value = value_at(object, path);
  return value.is_string() ? value.get<std::string>() : cell_of(value, format).text;
}

std::string formatted(std::optional<double> value, Format format) {
  if (!value || !std::isfinite(*value)) return "";
  const double number = *value;
  switch (format) {
    case Format::time_us:
      return time_text(number);
    case Format::time_ms:
      return time_text(number * 1e3);
    case Format::time_change_us:
      return (number > 0 ? "+" : "") + time_text(number);
    case Format::percent:
    case Format::share:
      return number > 0 && number < 0.01 ? "<0.01%" : roofline::format_share(number / 100);
    case Format::percent_change:
      return fmt::format("{:+.1f}%", number);
    case Format::flop_rate:
      return format_rate(number, "FLOP/s");
    case Format::byte_rate:
      return format_rate(number, "B/s");
    case Format::bytes:
      return format_bytes(number);
    default:
      return number == std::round(number) || std::abs(number) >= 1000 ? whole_number(number)
                                                                      : format_number(number);
  }
}

page::Cell cell_of(const Json& value, Format format) {
  if (value.is_string()) return {shorten(value.get_ref<const std::string&>(), k_name_bytes)};
  if (value.is_boolean()) return {value == true ? "yes" : "no"};
  if (!value.is_number()) return {};
  const double number = value.get<double>();
  return {.text = formatted(number, format),
          .value = number,
          .bar = format == Format::share ? std::optional(number / 100) : std::nullopt};
}

page::Table table_of(const Json& rows, const std::vector<Field>& fields, std::size_t omitted) {
  page::Table table{.omitted = omitted};
  for (const Field& field : fields) {
    table.columns.push_back({field.title, field.format == Format::words  ? page::Column::words
                                          : field.format == Format::name ? page::Column::name
                                                                         : page::Column::number});
  }
  for (const Json& row : rows) {
    std::vector<page::Cell>& cells = table.rows.emplace_back();
    for (const Field& field : fields) cells.push_back(cell_of(value_at(row, field.path), field.format));
  }
  return table;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", whole_number(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string file_name(const std::string& path) {
  const fs::path normal = normal_path(path);
  return (normal.has_filename() ? normal : normal.parent_path()).filename().string();
}

Json answer_of(const Tool& tool, const Json& arguments, const Work& work) {
  return tool.run(checked_arguments(tool.params, arguments), work);
}

void add_figure(page::Document& document, std::string label, std::string value, std::string detail) {
  if (!value.empty()) document.figures.push_back({std::move(label), std::move(value), std::move(detail)});
}

void add_warnings(page::Document& document, const Json& warnings, std::string_view prefix) {
  for (const Json& warning : warnings) {
    std::string text = warning.is_string() ? warning.get<std::string>() : text_at(warning, "message");
    // A trace's warnings are worded to follow their count.
    if (number_at(warning, "count") > 1 && std::islower(static_cast<unsigned char>(text.c_str()[0])) != 0) {
      text = text_at(warning, "count") + " " + text;
    } else if (number_at(warning, "count") > 1) {
      text += " (" + text_at(warning, "count") + ")";
    }
    document.warnings.push_back(std::string(prefix) + text);
  }
}

page::Section roofline_section(const std::string& path, const std::string& before, const Work& work) {
  return optional_section("Roofline", [&](std::vector<page::Block>& blocks) {
    const Json arguments =
        checked_arguments(roofline_tool().params, {{"report_ref", path}, {"before_ref", before}});
    auto [answer, chart, no_chart] = kernel_roofline(arguments, {}, work);
    if (!chart) {
      if (!answer.contains("collect")) return;
      blocks.emplace_back(page::Note{
          .title = "No kernel can be placed",
          .paragraphs = {"That takes its FLOPs, its bytes and the device's peaks. To collect them:"},
          .command = text_at(answer, "collect")});
      return;
    }
    chart->width = k_plot_width;
    chart->height = k_plot_height;
    blocks.emplace_back(page::Picture{to_svg(draw(*chart))});
    blocks.emplace_back(table_of(answer.at("kernels"),
                                 {{"Kernel", "name", Format::name},
                                  {"Compute", "flop_per_second", Format::flop_rate},
                                  {"FLOP/byte", "intensity"},
                                  {"Bound by", "bound", Format::words},
                                  {"Of that roof", "roof_pct", Format::share},
                                  {"Best speedup", "best_speedup"}},
                                 answer.at("omitted")));
    for (const Json& warning : answer.at("warnings")) blocks.emplace_back(page::Paragraph{warning});
  });
}

page::Section advice_section(const std::string& path, const Work& work) {
  return optional_section("Advice", [&](std::vector<page::Block>& blocks) {
    std::map<std::string_view, int> uses;
    for (const advice::Finding& finding :
         advice::advise(*open_report({.ref = path}, work), {.may_measure = true}, work)) {
      if (++uses[finding.rule] <= 2 && blocks.size() < k_most_findings)
        blocks.emplace_back(advice_note(finding_json(finding)));
    }
  });
}

page::Check wholeness_check(const std::string& name, const Json& warnings) {
  page::Check check{name + " is whole"};
  for (const Json& warning : warnings) {
    check.details += text_at(warning, "message") + "\n";
    if (!report::means_loss(text_in(warning, "name"))) continue;
    check.outcome = page::Check::failed;
    check.message = text_at(warning, "message");
  }
  return check;
}

page::Check slowdown_check(std::string name, std::optional<double> slowdown_pct,
                           std::optional<bool> exceeds_noise, Limit limit, std::string message) {
  if (!slowdown_pct)
    return {std::move(name), limit ? page::Check::error : page::Check::skipped, std::move(message)};
  if (!limit && !exceeds_noise && slowdown_pct > 0)
    return {std::move(name), page::Check::skipped,
            message + " The noise is not known; --fail-over sets a limit."};
  const bool slower = limit ? slowdown_pct > *limit + 1e-9 : slowdown_pct > 0 && exceeds_noise == true;
  return {std::move(name), slower ? page::Check::failed : page::Check::passed, std::move(message)};
}

}  // namespace pinyon::tools::pages
