// `pinyon diff` and the tool diff_reports.
#include <algorithm>

#include "report/diff.hpp"

#include "base/csv_writer.hpp"
#include "base/text.hpp"
#include "report/serving/results.hpp"
#include "tools/reports/answers.hpp"
#include "tools/reports/backends.hpp"
#include "tools/reports/entries.hpp"

namespace pinyon::tools {
namespace {

using report::Row;

constexpr std::size_t k_changed_metrics = 5;

std::optional<double> difference(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*b - *a) : std::nullopt;
}

Json json_side(const report::Report& report, const std::vector<Row>& rows, std::optional<double> total) {
  std::int64_t launches = 0;
  for (const Row& row : rows) launches += row.calls;
  return {{"format", report.format},
          {"device", report.device.name.empty() ? Json() : Json(shorten(report.device.name, 100))},
          {"launches", launches},
          {"total_us", json_time(total)},
          {"warnings", json_warnings(report)}};
}

Json json_change(const report::Change& change, const Json& arguments) {
  const Row& a = *change.a;
  const Row& b = *change.b;
  Json row = {{"name", shown_name(a.name, arguments)}};
  if (b.name != a.name) row["name_b"] = shown_name(b.name, arguments);
  row.update({{"calls_a", a.calls},
              {"calls_b", b.calls},
              {"total_us_a", json_time(a.total_us)},
              {"total_us_b", json_time(b.total_us)},
              {"delta_us", json_time(change.delta_us)},
              {"delta_pct", json_pct(change.delta_us, a.total_us)}});
  if (a.calls != b.calls) row["per_call_delta_pct"] = json_pct(difference(a.mean_us, b.mean_us), a.mean_us);
  row["exceeds_noise"] = change.exceeds_noise;
  Json& metrics = row["metrics"] = Json::object();
  for (const report::MetricChange& metric : change.metrics) {
    if (metrics.size() >= k_changed_metrics && !wants_csv(arguments)) break;
    metrics[metric.term->name] = {{"a", json_metric(metric.a)}, {"b", json_metric(metric.b)}};
  }
  return row;
}

Json json_unmatched(const std::vector<const Row*>& rows, const Json& arguments) {
  Json list = Json::array();
  for (const Row* row : rows) {
    if (list.size() >= rows_wanted(arguments)) break;
    list.push_back({{"name", shown_name(row->name, arguments)},
                    {"calls", row->calls},
                    {"total_us", json_time(row->total_us)}});
  }
  return list;
}

void fit_diff(Json& answer) {
  std::vector<Json*> metrics;
  for (Json& row : answer["changed"]) metrics.push_back(&row["metrics"]);
  const std::vector<Json*> unmatched{&answer["appeared"], &answer["vanished"]};
  fit_answer(answer, k_default_listing_size,
             {cut_longest(metrics, 3), cut_longest(unmatched, 2), cut_longest(metrics, 1),
              cut_longest({&answer["changed"]}, 1)});
}

/// A server's latencies overlap and cannot be added, so the row that grew by most stands for the whole.
const Row* take_worst_as_total(report::Diff& diff, const std::vector<Row>& rows_a) {
  const auto growth = [](const report::Change& change) { return *change.b->total_us / *change.a->total_us; };
  const auto worst = std::ranges::max_element(diff.changes, {}, growth);
  const bool changed = worst != diff.changes.end();
  const Row* const row = changed ? worst->a : diff.matched > 0 ? &rows_a.front() : nullptr;
  diff.total_us_a = row != nullptr ? row->total_us : std::nullopt;
  diff.total_us_b = changed ? worst->b->total_us : diff.total_us_a;
  diff.exceeds_noise = changed ? worst->exceeds_noise : std::nullopt;
  return row;
}

Json diff(const Json& arguments, const Work& work, bool allow_streams) {
  const auto a = open_report({.ref = arguments.at("report_a"), .allow_streams = allow_streams}, work);
  const auto b = open_report({.ref = arguments.at("report_b"), .allow_streams = allow_streams}, work);
  const std::vector<Row> rows_a = rows_of(*a);
  const std::vector<Row> rows_b = rows_of(*b);
  report::Diff diff = diff_rows(rows_a, rows_b);
  const bool of_servers = a->format == report::k_serving_format && b->format == report::k_serving_format;
  const Row* const worst = of_servers ? take_worst_as_total(diff, rows_a) : nullptr;
  const std::optional<double> before = diff.total_us_a;
  const std::optional<double> delta = difference(before, diff.total_us_b);

  Json changed = Json::array();
  for (const report::Change& change : diff.changes) {
    if (changed.size() < rows_wanted(arguments)) changed.push_back(json_change(change, arguments));
  }
  Json answer = {{"a", json_side(*a, rows_a, before)},
                 {"b", json_side(*b, rows_b, diff.total_us_b)},
                 {"delta_us", json_time(delta)},
                 {"delta_pct", json_pct(delta, before)},
                 {"exceeds_noise", diff.exceeds_noise},
                 {"counts",
                  {{"matched", diff.matched},
                   {"changed", diff.changes.size()},
                   {"appeared", diff.appeared.size()},
                   {"vanished", diff.vanished.size()}}},
                 {"changed", std::move(changed)},
                 {"appeared", json_unmatched(diff.appeared, arguments)},
                 {"vanished", json_unmatched(diff.vanished, arguments)}};
  if (worst != nullptr) answer["total_of"] = worst->name;
  const bool has_times = total_us(rows_a) && total_us(rows_b);
  if (has_times && diff.untimed > 0) answer["counts"]["untimed"] = diff.untimed;
  if (const auto limit = optional_argument<double>(arguments, "fail_over")) {
    // A gate that cannot see the whole time must not pass.
    if (has_times && diff.untimed > 0) {
      throw bad_input(
          "--fail-over cannot judge {} against {}: {} of the rows lack a time on one side or both; run "
          "without it to see why",
          b->path, a->path, diff.untimed);
    }
    if (!delta || !(before > 0))
      throw bad_input("--fail-over needs times in both reports, and {} has none",
                      total_us(rows_a) > 0 ? b->path : a->path);
    for (const Warning& warning : b->warnings) {
      if (report::means_loss(warning.name))
        throw bad_input("--fail-over cannot judge {}: it is cut off or damaged, so its total is too low",
                        b->path);
    }
    answer["over_limit"] = 100 * *delta / *before > *limit + 1e-9;
  }
  if (is_default_listing(arguments)) fit_diff(answer);
  return answer;
}

std::string diff_csv(const Json& answer) {
  CsvWriter csv({"name", "status", "calls_a", "calls_b", "total_us_a", "total_us_b", "delta_us", "delta_pct",
                 "exceeds_noise", "changed_metrics"});
  const auto number = [](const Json& row, const char* key) { return optional_argument<double>(row, key); };
  const std::optional<double> none;
  for (const Json& row : answer.at("changed")) {
    std::vector<std::string> metrics;
    for (const auto& metric : row.at("metrics").items()) {
      metrics.push_back(fmt::format("{} {} to {}", metric.key(), to_text(metric.value().at("a")),
                                    to_text(metric.value().at("b"))));
    }
    csv.row(row.at("name").get<std::string>(), "changed", number(row, "calls_a"), number(row, "calls_b"),
            number(row, "total_us_a"), number(row, "total_us_b"), number(row, "delta_us"),
            number(row, "delta_pct"),
            row.at("exceeds_noise").is_null() ? "" : to_text(row.at("exceeds_noise")), join(metrics, "; "));
  }
  for (const Json& row : answer.at("appeared")) {
    const auto total = number(row, "total_us");
    csv.row(row.at("name").get<std::string>(), "appeared", none, number(row, "calls"), none, total, total,
            none, "", "");
  }
  for (const Json& row : answer.at("vanished")) {
    const auto total = number(row, "total_us");
    csv.row(row.at("name").get<std::string>(), "vanished", number(row, "calls"), none, total, none,
            difference(total, 0), none, "", "");
  }
  return csv.text();
}

std::string signed_pct(const Json& pct) {
  return pct.is_number() ? fmt::format("{:+.1f}%", pct.get<double>()) : "";
}

Colour colour_of(const Json& change) {
  if (change.at("delta_us").is_null() || change.at("delta_us") == 0 || change.at("exceeds_noise") == false)
    return Colour::plain;
  return change.at("delta_us") > 0 ? Colour::red : Colour::green;
}

std::string render_changes(const Json& answer, const Style& style) {
  Table table({{"#", Table::right},
               {"Change", Table::right},
               {"%", Table::right},
               {"A", Table::right},
               {"B", Table::right},
               {"Calls", Table::right},
               {"Per call"},
               {"Name"}});
  std::string metrics;
  std::size_t number = 0;
  for (const Json& row : answer.at("changed")) {
    const Json& noise = row.at("exceeds_noise");
    const std::string calls = row.at("calls_a") == row.at("calls_b")
                                  ? ""
                                  : to_text(row.at("calls_a")) + " -> " + to_text(row.at("calls_b"));
    const std::string per_call =
        signed_pct(row.value("per_call_delta_pct", Json())) + (noise.is_null() ? ""
                                                               : noise == true ? " beyond noise"
                                                                               : " within noise");
    table.add_row({std::to_string(++number),
                   {(row.at("delta_us") > 0 ? "+" : "") + time_cell(row.at("delta_us")), colour_of(row)},
                   signed_pct(row.at("delta_pct")),
                   time_cell(row.at("total_us_a")),
                   time_cell(row.at("total_us_b")),
                   calls,
                   std::string(trim(per_call)),
                   row.at("name").get<std::string>()});
    std::vector<std::string> moved;
    for (const auto& metric : row.at("metrics").items()) {
      moved.push_back(fmt::format("{} {} -> {}", metric.key(), number_cell(metric.value().at("a")),
                                  number_cell(metric.value().at("b"))));
    }
    if (!moved.empty()) metrics += style.wrap(fmt::format("#{}: {}", number, join(moved, ", ")));
  }
  return number == 0 ? "" : "\n" + table.render(style) + (metrics.empty() ? "" : "\n" + metrics);
}

std::string warnings_of(const Json& answer, const Style& style) {
  return warning_lines(answer.at("a").at("warnings"), " (A)", style) +
         warning_lines(answer.at("b").at("warnings"), " (B)", style);
}

std::string render_diff(const Json& answer, const Json& arguments, const Style& style) {
  if (wants_csv(arguments)) return diff_csv(answer);
  const Json& counts = answer.at("counts");
  const Json& noise = answer.at("exceeds_noise");
  std::string text = "No total time to compare.";
  if (answer.at("delta_us").is_number()) {
    text = fmt::format("{}: {} -> {} {}{}",
                       answer.contains("total_of") ? "At worst, " + answer.value("total_of", "") : "Total",
                       time_cell(answer.at("a").at("total_us")), time_cell(answer.at("b").at("total_us")),
                       answer.at("delta_pct").is_null() ? "" : "(" + signed_pct(answer.at("delta_pct")) + ")",
                       noise.is_null() ? ""
                       : noise == true ? ", beyond the noise"
                                       : ", within the noise");
  }
  text = style.paint(text, Colour::bold) +
         fmt::format("\nRows: {} in both ({} changed), {} appeared, {} vanished\n",
                     to_text(counts.at("matched")), to_text(counts.at("changed")),
                     to_text(counts.at("appeared")), to_text(counts.at("vanished")));
  if (counts.contains("untimed"))
    text += fmt::format("Rows that lack a time on either side, and count on neither: {}\n",
                        to_text(counts.at("untimed")));
  text += render_changes(answer, style);
  for (const auto& [key, title] : {std::pair("appeared", "Only in B"), std::pair("vanished", "Only in A")}) {
    Table table({{"Total", Table::right}, {"Calls", Table::right}, {title}});
    for (const Json& row : answer.at(key))
      table.add_row(
          {time_cell(row.at("total_us")), to_text(row.at("calls")), row.at("name").get<std::string>()});
    if (!answer.at(key).empty()) text += "\n" + table.render(style);
  }
  if (const std::string warnings = warnings_of(answer, style); !warnings.empty()) text += "\n" + warnings;
  if (answer.value("over_limit", false)) {
    text += "\n" +
            style.paint(fmt::format("B is over {}% slower than A.", arguments.at("fail_over").get<double>()),
                        Colour::red) +
            "\n";
  }
  return text;
}

Params diff_params(bool for_command) {
  Params params{{.name = "report_a",
                 .type = Type::path,
                 .description = "The report from before.",
                 .required = true,
                 .flags = "A"},
                {.name = "report_b",
                 .type = Type::path,
                 .description = "The report from after, in any format.",
                 .required = true,
                 .flags = "B"}};
  std::ranges::move(listing_params(for_command), std::back_inserter(params));
  if (for_command) {
    params.push_back({.name = "fail_over",
                      .type = Type::number,
                      .description = "Exit with 1 if B's total is more than this many percent above A's.",
                      .minimum = 0});
  }
  return params;
}

}  // namespace

Tool diff_reports_tool() {
  return {.name = "diff_reports",
          .description =
              "Compare two profiler reports, of the same or different formats: the total change (B - A), the "
              "rows "
              "that explain it with their changed metrics, rows that appeared or vanished, and whether it "
              "exceeds the noise.",
          .params = diff_params(false),
          .run = [](const Json& arguments, const Work& work) { return diff(arguments, work, false); }};
}

Command diff_command() {
  return {
      .name = "diff",
      .description = "Show what changed between two reports.",
      .example = "pinyon diff before.ncu-rep after.ncu-rep --fail-over 5",
      .params = diff_params(true),
      .run = [](const Json& arguments, const Work& work) { return diff(arguments, work, true); },
      .render = render_diff,
      .exit_code = [](const Json& answer, const Json&) { return answer.value("over_limit", false) ? 1 : 0; },
      .notice = [](const Json& answer,
                   const Json& arguments) { return wants_csv(arguments) ? warnings_of(answer, {}) : ""; }};
}

}  // namespace pinyon::tools
