// `pinyon digest` and the tool digest_report.
#include <algorithm>
#include <unordered_set>

#include "base/csv_writer.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "report/serving/results.hpp"
#include "tools/reports/answers.hpp"
#include "tools/reports/backends.hpp"
#include "tools/reports/entries.hpp"
#include "tools/roofline/findings.hpp"

namespace pinyon::tools {
namespace {

using report::Row;

constexpr std::size_t k_default_metrics = 12;
constexpr std::size_t k_profiler_findings = 3;

Json json_metrics(const report::Metrics& metrics, const Json& arguments) {
  const auto wanted = optional_argument<std::vector<std::string>>(arguments, "metrics");
  const bool all = wanted ? std::ranges::find(*wanted, "all") != wanted->end() : wants_csv(arguments);
  Json values = Json::object();
  if (wanted && !all) {
    for (const std::string& name : *wanted) values[name] = json_metric(metrics.get(name));
    return values;
  }
  for (const auto& [term, value] : metrics) {
    if (all || values.size() < k_default_metrics) values[term->name] = json_metric(value);
  }
  return values;
}

/// The terms that any row has, having checked those that were asked for against them.
std::vector<std::string> terms_of(const std::vector<Row>& rows, const Json& arguments) {
  std::vector<std::string> terms;
  for (const Row& row : rows) {
    for (const auto& [term, value] : row.metrics) {
      if (std::ranges::find(terms, term->name) == terms.end()) terms.emplace_back(term->name);
    }
  }
  for (const std::string& name : optional_argument<std::vector<std::string>>(arguments, "metrics")
                                     .value_or(std::vector<std::string>())) {
    if (name != "all" && std::ranges::find(terms, name) == terms.end()) {
      throw bad_input("the report has no metric '{}'{}", shorten(name, 60), suggestion(name, terms));
    }
  }
  return terms;
}

std::vector<const Row*> matching(const std::vector<Row>& rows, const Json& arguments) {
  const auto selector = optional_argument<std::string>(arguments, "match");
  std::vector<const Row*> found;
  for (const Row& row : rows) {
    if (!selector || selects(*selector, row.name)) found.push_back(&row);
  }
  return found;
}

/// What the profiler's own rules said of the row's longest launch that has any, the largest gain first.
Json json_profiler_findings(const report::Report& report, const Row& row) {
  const std::unordered_set<const report::Unit*> launches(row.units.begin(), row.units.end());
  const report::Unit* longest = nullptr;
  std::vector<const report::VendorFinding*> found;
  for (const report::VendorFinding& finding : report.findings) {
    const report::Unit* unit = &report.units.at(finding.unit);
    if (!launches.contains(unit) || finding.level == "info") continue;
    if (longest == nullptr || unit->duration_us > longest->duration_us) {
      longest = unit;
      found.clear();
    }
    if (unit == longest) found.push_back(&finding);
  }
  std::ranges::stable_sort(found, std::greater(), &report::VendorFinding::speedup_pct);
  found.resize(std::min(found.size(), k_profiler_findings));
  Json list = Json::array();
  for (const report::VendorFinding* finding : found) {
    list.push_back({{"title", finding->title.empty() ? finding->rule : finding->title},
                    {"message", shorten(finding->message, 300)},
                    {finding->speedup_is_global ? "speedup_pct" : "local_speedup_pct",
                     rounded_or_null(finding->speedup_pct, 3)}});
  }
  return list;
}

Json json_breakdown(const report::Breakdown& breakdown, const Json& arguments) {
  const std::vector<Row> rows = rows_of(breakdown);
  Json list = Json::array();
  for (const Row* row : matching(rows, arguments)) {
    if (list.size() >= rows_wanted(arguments)) break;
    list.push_back({{"name", shown_name(row->name, arguments)},
                    {"calls", row->calls},
                    {breakdown.self_times ? "self_us" : "total_us", json_time(row->total_us)}});
  }
  return list;
}

/// Shortens a default answer until it is under 4 KB, by what matters least.
void fit_digest(Json& answer, const report::Report& report) {
  std::vector<Json*> metrics;
  std::vector<Json*> breakdowns;
  for (Json& row : answer["kernels"]) metrics.push_back(&row["metrics"]);
  for (const report::Breakdown& breakdown : report.breakdowns) breakdowns.push_back(&answer[breakdown.name]);
  const auto cut_message = [&] {
    for (Json& warning : answer["warnings"]) {
      if (warning.erase("message") > 0) return true;
    }
    return false;
  };
  const std::vector<Json*> findings(answer.contains("findings") ? 1 : 0,
                                    answer.contains("findings") ? &answer["findings"] : nullptr);
  fit_answer(answer, k_default_listing_size,
             {cut_longest(metrics, 7), cut_longest(breakdowns, 3), cut_longest(findings, 2),
              cut_longest(metrics, 5), cut_longest(breakdowns, 1), cut_longest(findings, 1),
              cut_longest(metrics, 0), cut_longest(breakdowns, 0), cut_message});
}

Json digest(const Json& arguments, const Work& work, bool allow_streams) {
  const auto report = open_report({.ref = arguments.at("report_ref"),
                                   .format = optional_argument<std::string>(arguments, "format").value_or(""),
                                   .allow_streams = allow_streams},
                                  work);
  const std::vector<Row> rows = rows_of(*report);
  const std::vector<std::string> terms = terms_of(rows, arguments);
  const std::optional<double> total =
      report->format == report::k_serving_format ? std::nullopt : total_us(rows);
  std::int64_t launches = 0;
  for (const Row& row : rows) launches += row.calls;

  const std::vector<const Row*> found = matching(rows, arguments);
  const std::size_t first = std::min(arguments.at("offset").get<std::size_t>(), found.size());
  const std::size_t end = first + std::min(rows_wanted(arguments), found.size() - first);
  Json kernels = Json::array();
  for (std::size_t i = first; i < end; ++i) {
    const Row& row = *found[i];
    kernels.push_back({{"name", shown_name(row.name, arguments)},
                       {"calls", row.calls},
                       {"total_us", json_time(row.total_us)},
                       {"share_pct", json_pct(row.total_us, total)},
                       {"median_us", json_time(row.spread.median_us)},
                       {"metrics", json_metrics(row.metrics, arguments)}});
    if (!report->findings.empty() && std::ranges::count(list_in(arguments, "metrics"), Json("all")) > 0)
      kernels.back()["profiler_findings"] = json_profiler_findings(*report, row);
  }

  const std::string& device = report->device.name.empty() ? report->device.architecture : report->device.name;
  Json answer = {{"format", report->format},
                 {"device", device.empty() ? Json() : Json(shorten(device, 100))},
                 {"domain", rows.empty() ? Json() : Json(name_of(rows[0].units[0]->domain))},
                 {"launches", launches},
                 {"distinct", rows.size()},
                 {"total_us", json_time(total)},
                 {"kernels", std::move(kernels)},
                 {"omitted", found.size() - (end - first)}};
  if (end < found.size()) answer["next_offset"] = end;
  if (optional_argument<std::string>(arguments, "match")) answer["matched"] = found.size();
  if (report->self_times) answer["self_times"] = true;
  answer["metrics_available"] = terms.size();
  const std::string ref = arguments.at("report_ref");
  if (report->path != ref && ref != "-") answer["read"] = shorten(report->path, 200);
  for (const report::Breakdown& breakdown : report->breakdowns)
    answer[breakdown.name] = json_breakdown(breakdown, arguments);
  add_top_findings(answer, *report, optional_argument<std::string>(arguments, "match").value_or(""), work);
  answer["warnings"] = json_warnings(*report);
  if (is_default_listing(arguments)) fit_digest(answer, *report);
  return answer;
}

std::vector<std::string> metric_names(const Json& kernels) {
  std::vector<std::string> names;
  for (const Json& row : kernels) {
    for (const auto& entry : row.at("metrics").items()) {
      if (std::ranges::find(names, entry.key()) == names.end()) names.push_back(entry.key());
    }
  }
  return names;
}

std::string render_csv(const Json& answer) {
  std::vector<std::string> header{"name", "calls", "total_us", "share_pct", "median_us"};
  const std::size_t fixed = header.size();
  std::ranges::move(metric_names(answer.at("kernels")), std::back_inserter(header));
  CsvWriter csv(header);
  for (const Json& row : answer.at("kernels")) {
    csv.cell(row.at("name").get<std::string>());
    for (std::size_t i = 1; i < header.size(); ++i)
      csv.cell(optional_argument<double>(i < fixed ? row : row.at("metrics"), header[i].c_str()));
    csv.end_row();
  }
  return csv.text();
}

std::string headline(const Json& answer) {
  const bool of_kernels = answer.at("domain") == "gpu_kernel";
  const auto launches = answer.at("launches").get<std::int64_t>();
  const auto distinct = answer.at("distinct").get<std::int64_t>();
  const auto counted = [](std::int64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  std::string text = answer.at("format").get<std::string>();
  if (answer.at("device").is_string()) text += ", " + answer.at("device").get<std::string>();
  text += ": " + (of_kernels ? counted(launches, "launch", "launches") + " of " +
                                   counted(distinct, "kernel", "kernels")
                  : distinct == 0 ? "nothing to report"
                                  : counted(distinct, "row", "rows"));
  if (answer.at("total_us").is_number()) text += ", " + time_cell(answer.at("total_us")) + " in all";
  return text;
}

std::string render_rows(const Json& answer, const Json& arguments, const Style& style) {
  const Json& kernels = answer.at("kernels");
  const auto first = arguments.at("offset").get<std::size_t>();
  const bool all_single =
      answer.at("launches") == answer.at("distinct") && answer.at("domain") != "gpu_kernel";
  Table table({{"#", Table::right},
               {answer.contains("self_times")        ? "Self"
                : answer.at("domain") == "benchmark" ? "Mean"
                                                     : "Total",
                Table::right},
               {"Share", Table::right},
               {"Calls", Table::right},
               {"Median", Table::right},
               {"Name"}});
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Json& row = kernels[i];
    table.add_row(
        {std::to_string(first + i + 1), time_cell(row.at("total_us")),
         row.at("share_pct").is_null() ? "" : fmt::format("{:.1f}%", row.at("share_pct").get<double>()),
         all_single ? "" : to_text(row.at("calls")),
         all_single && answer.at("domain") != "benchmark" ? "" : time_cell(row.at("median_us")),
         row.at("name").get<std::string>()});
  }
  std::string text = kernels.empty() ? "" : "\n" + table.render(style);
  if (answer.contains("next_offset")) {
    text +=
        style.paint(fmt::format("{} more: see --top, --offset and --match.", to_text(answer.at("omitted"))),
                    Colour::dim) +
        "\n";
  }
  if (kernels.empty() && answer.value("matched", 1) == 0) text += "No row matches.\n";

  // A column for each row above, so that long names are printed once.
  constexpr std::size_t k_columns = 8;
  const std::vector<std::string> names = metric_names(kernels);
  for (std::size_t from = 0; from < kernels.size() && !names.empty(); from += k_columns) {
    const std::size_t to = std::min(from + k_columns, kernels.size());
    std::vector<Table::Column> columns{{"Metric"}};
    for (std::size_t i = from; i < to; ++i)
      columns.push_back({fmt::format("#{}", first + i + 1), Table::right});
    Table metrics(columns);
    for (const std::string& name : names) {
      std::vector<Table::Cell> cells{name};
      for (std::size_t i = from; i < to; ++i)
        cells.emplace_back(number_cell(kernels[i].at("metrics").value(name, Json())));
      metrics.add_row(std::move(cells));
    }
    text += "\n" + metrics.render(style);
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    for (const Json& finding : list_in(kernels[i], "profiler_findings"))
      text += "\n" + style.wrap(fmt::format("The profiler says of #{}: {}", first + i + 1,
                                            text_in(finding, "message")));
  }
  if (const auto all = answer.at("metrics_available").get<std::size_t>();
      all > names.size() && !names.empty()) {
    text += style.paint(fmt::format("{} more: see --metrics all.", all - names.size()), Colour::dim) + "\n";
  }
  return text;
}

std::string render_breakdowns(const Json& answer, const Style& style) {
  std::string text;
  for (const auto& entry : answer.items()) {
    const Json& rows = entry.value();
    if (entry.key() == "kernels" || !rows.is_array() || rows.empty() || !rows[0].contains("calls")) continue;
    const bool is_self = rows[0].contains("self_us");
    std::string title = to_upper(entry.key().substr(0, 1)) + entry.key().substr(1);
    std::ranges::replace(title, '_', ' ');
    Table table({{is_self ? "Self" : "Total", Table::right},
                 {"Calls", Table::right},
                 {title == "Api calls" ? "API calls" : title}});
    for (const Json& row : rows) {
      table.add_row({time_cell(row.at(is_self ? "self_us" : "total_us")), to_text(row.at("calls")),
                     row.at("name").get<std::string>()});
    }
    text += "\n" + table.render(style);
  }
  return text;
}

std::string render(const Json& answer, const Json& arguments, const Style& style) {
  if (wants_csv(arguments)) return render_csv(answer);
  std::string text = style.paint(headline(answer), Colour::bold) + "\n";
  if (answer.contains("read"))
    text += style.paint("Read " + answer.at("read").get<std::string>(), Colour::dim) + "\n";
  text += render_rows(answer, arguments, style) + render_breakdowns(answer, style);
  if (!answer.at("findings").empty()) text += "\n" + render_findings(answer.at("findings"), style);
  const std::string warnings = warning_lines(answer.at("warnings"), "", style);
  return text + (warnings.empty() ? "" : "\n" + warnings);
}

Params digest_params(bool for_command) {
  Params params{
      {.name = "report_ref",
       .type = Type::path,
       .description =
           for_command ? "A report, compressed or not; a profiler's output folder; or - for standard input."
                       : "The path of a report, compressed or not, or of a profiler's output folder.",
       .required = true,
       .flags = "REPORT"},
      {.name = "format",
       .description = for_command
                          ? "Default: what the content shows. One of " + join(format_names(), ", ") + "."
                          : "Leave it out: the content decides."},
      {.name = "match", .description = "List only rows whose name has this text."},
      {.name = "offset",
       .type = Type::integer,
       .description = "Skip this many rows.",
       .fallback = 0,
       .minimum = 0},
      {.name = "metrics",
       .type = Type::string_list,
       .description = "The metrics to list, or \"all\". Default: the main ones."}};
  std::ranges::move(listing_params(for_command), std::back_inserter(params));
  return params;
}

}  // namespace

Tool digest_report_tool() {
  return {.name = "digest_report",
          .description =
              "Digest any profiler's report in under 4 KB: kernels by total time, with the same metrics for "
              "every "
              "vendor. Reads Nsight Compute and Systems, nvprof, rocprof, rocprof-compute, Metrix, Metal, "
              "PyTorch "
              "traces, perf, benchmarks (servers' too), compiler, build and CI logs. Use it in place of "
              "reading such a file.",
          .params = digest_params(false),
          .run = [](const Json& arguments, const Work& work) { return digest(arguments, work, false); }};
}

Command digest_command() {
  return {.name = "digest",
          .description = "Show any profiler's report in a screenful.",
          .example = "pinyon digest profile.ncu-rep --top 10",
          .params = digest_params(true),
          .run = [](const Json& arguments, const Work& work) { return digest(arguments, work, true); },
          .render = render,
          .notice =
              [](const Json& answer, const Json& arguments) {
                return wants_csv(arguments) ? warning_lines(answer.at("warnings"), "", {}) : "";
              }};
}

}  // namespace pinyon::tools
