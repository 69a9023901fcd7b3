#include "tools/serving/compare.hpp"

#include <algorithm>
#include <cmath>

#include "base/csv_writer.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tools/serving/changes.hpp"
#include "tools/serving/entries.hpp"
#include "tools/serving/stored.hpp"
#include "tools/serving/traces.hpp"

namespace pinyon::tools::benchmarks {
namespace {

constexpr double k_tracelens_seconds = 600;

class Comparison {
 public:
  Comparison(const ComparisonRequest& request, const Work& work)
      : m_request(request), m_output(normal_path(request.output)), m_work(work) {
    m_answer = {{"success", true}, {"output_dir", m_output.string()}};
    for (const char* list : {"comparisons", "output_files", "run_summaries", "warnings", "errors"})
      m_answer[list] = Json::array();
  }

  Json run() {
    for (std::size_t i = 0; i < m_request.workspaces.size(); ++i) add_run(i);
    if (m_sides.size() < 2)
      throw bad_input("all runs have one label; give the baseline's runs another than the rest");
    for (std::size_t i = 1; i < m_sides.size(); ++i) compare_with_baseline(m_sides[i]);
    save("comparison.csv", m_metrics_csv);
    if (m_has_kernels) save("kernel_comparison.csv", m_kernels_csv);
    compare_with_tracelens();
    return m_answer;
  }

 private:
  void add_run(std::size_t i) {
    const fs::path& workspace = m_workspaces.emplace_back(workspace_at(m_request.workspaces[i]));
    Json report = read_stored(workspace / k_report);
    if (report.is_null())
      throw bad_input("{}: there is no {} in it; name a benchmark's workspace", workspace.string(), k_report);
    std::string label = m_request.labels.empty() ? workspace.filename().string() : m_request.labels[i];
    if (m_request.labels.empty() && std::ranges::count(m_sides, label, &Side::label) > 0)
      label += fmt::format("_{}", i + 1);
    Json& summary =
        m_answer["run_summaries"].emplace_back(Json{{"workspace", workspace.string()}, {"label", label}});
    for (const char* field : {"framework", "model", "throughput", "latency"})
      summary[field] = member(report, field);
    warn_of_differences(m_answer["warnings"], i == 0 ? report : m_sides[0].reports[0], report, label);
    auto side = std::ranges::find(m_sides, label, &Side::label);
    if (side == m_sides.end()) side = m_sides.insert(side, {label});
    side->reports.push_back(std::move(report));
  }

  void compare_with_baseline(const Side& side) {
    const Side& baseline = m_sides.front();
    const Json metrics = figure_changes(baseline, side);
    for (const auto& entry : metrics.items()) {
      const Json& change = entry.value();
      m_metrics_csv.row(baseline.label, side.label, entry.key(), number_in(change, "a"),
                        number_in(change, "b"), number_in(change, "delta_pct"),
                        number_in(change, "noise_pct"),
                        change.at("exceeds_noise").is_null() ? "" : to_text(change.at("exceeds_noise")));
    }
    const std::vector<KernelChange> kernels = kernel_changes(baseline, side);
    for (const KernelChange& kernel : kernels) {
      m_kernels_csv.row(baseline.label, side.label, kernel.name, kernel.time_ms[0], kernel.time_ms[1],
                        rounded(kernel.delta_ms(), 10), kernel.calls[0], kernel.calls[1]);
    }
    m_has_kernels = m_has_kernels || !kernels.empty();
    m_answer["comparisons"].push_back(
        {{"baseline", baseline.label},
         {"label", side.label},
         {"summary", verdict_of(metrics, baseline, side)},
         {"noise_from",
          baseline.reports.size() > 1 && side.reports.size() > 1 ? "repeated runs" : "within each run"},
         {"metrics", metrics},
         {"kernels", kernels_json(kernels)}});
  }

  void save(const char* name, const CsvWriter& csv) {
    write_file(m_output / name, csv.text());
    m_answer["output_files"].push_back((m_output / name).string());
  }

  void compare_with_tracelens() {
    const std::string program = "compare_perf_reports_pytorch";
    bool compared = false;
    for (const std::string tables : {"tracelens_rank0_csvs", "tracelens/prefilldecode",
                                     "tracelens/decode_only", "tracelens/prefill_only"}) {
      serving::Words arguments;
      for (const fs::path& workspace : m_workspaces) {
        if (fs::is_directory(workspace / tables)) arguments.push_back(workspace / tables);
      }
      if (arguments.size() < m_workspaces.size() || !find_program("TraceLens_" + program)) continue;
      const std::string stem =
          "tracelens_comparison" + (contains(tables, "/") ? "_" + fs::path(tables).filename().string() : "");
      const fs::path sheet = m_output / (stem + ".xlsx");
      const fs::path folder = m_output / (stem + "_csvs");
      arguments.insert(arguments.end(), {"-o", sheet, "--output_csvs_dir", folder, "--names"});
      for (const Json& run : m_answer["run_summaries"]) {
        const std::string label = safe_label(run.at("label"), arguments);
        arguments.push_back(label);
      }
      compared = true;
      if (const auto fault =
              run_tracelens(program, arguments, {.timeout_seconds = k_tracelens_seconds}, m_output, m_work))
        m_answer["errors"].push_back(*fault);
      for (const std::string& file : files_in(folder, m_output))
        m_answer["output_files"].push_back((m_output / file).string());
      if (fs::exists(sheet)) m_answer["output_files"].push_back(sheet.string());
    }
    if (m_request.excel && !compared)
      m_answer["warnings"].push_back(
          "Only TraceLens writes Excel, from its tables of every run; the CSV files serve.");
  }

  /// One that is no flag, and that no other run has.
  static std::string safe_label(std::string label, const serving::Words& taken) {
    if (label.starts_with('-')) label.insert(0, "run");
    while (std::ranges::count(taken, label) > 0) label += "_";
    return label;
  }

  const ComparisonRequest& m_request;
  fs::path m_output;
  const Work& m_work;
  Json m_answer;
  std::vector<fs::path> m_workspaces;
  std::vector<Side> m_sides;
  bool m_has_kernels = false;
  CsvWriter m_metrics_csv{
      {"baseline", "label", "metric", "a", "b", "delta_pct", "noise_pct", "exceeds_noise"}};
  CsvWriter m_kernels_csv{
      {"baseline", "label", "name", "time_ms_a", "time_ms_b", "delta_ms", "calls_a", "calls_b"}};
};

std::string render_kernels(const Json& kernels, const Style& style) {
  if (kernels.is_null()) return "To see which kernels changed, run both with --torch-profiler.\n";
  const auto time = [](const Json& row, const char* key) {
    return format_duration_us(1e3 * std::abs(*number_in(row, key)));
  };
  Table table({{"Change", Table::right},
               {"A", Table::right},
               {"B", Table::right},
               {"Calls", Table::right},
               {"Kernel"}});
  for (const Json& row : kernels.at("changed")) {
    table.add_row({(row.at("delta_ms") > 0 ? "+" : "-") + time(row, "delta_ms"), time(row, "time_ms_a"),
                   time(row, "time_ms_b"), to_text(row.at("calls_a")) + " -> " + to_text(row.at("calls_b")),
                   row.at("name").get<std::string>()});
  }
  return fmt::format("Kernel time in the profiling pass: {} -> {}\n", time(kernels, "total_ms_a"),
                     time(kernels, "total_ms_b")) +
         (kernels.at("changed").empty() ? "" : table.render(style));
}

}  // namespace

Json compare_reports(const Json& a, const Json& b) {
  const Side before{"A", std::vector(1, a)};
  const Side after{"B", std::vector(1, b)};
  const Json metrics = figure_changes(before, after);
  Json warnings = Json::array();
  warn_of_differences(warnings, a, a, before.label);
  warn_of_differences(warnings, a, b, after.label);
  return {{"summary", verdict_of(metrics, before, after)},
          {"metrics", metrics},
          {"kernels", kernels_json(kernel_changes(before, after))},
          {"warnings", warnings}};
}

Json compare_runs(const ComparisonRequest& request, const Work& work) {
  if (request.workspaces.size() < 2) throw bad_input("name at least two workspaces to compare");
  if (!request.labels.empty() && request.labels.size() != request.workspaces.size())
    throw bad_input("there are {} labels for {} workspaces; give one for each", request.labels.size(),
                    request.workspaces.size());
  return Comparison(request, work).run();
}

std::string render_comparison(const Json& answer, const Style& style) {
  std::string text;
  for (const Json& comparison : answer.at("comparisons")) {
    Table table({{"Figure"},
                 {"A", Table::right},
                 {"B", Table::right},
                 {"Change", Table::right},
                 {"Noise", Table::right},
                 {"Verdict"}});
    const Json& metrics = comparison.at("metrics");
    for (auto change = metrics.begin(); change != metrics.end(); ++change) {
      const Json& beyond = change->at("exceeds_noise");
      const bool better = change->at("better") == true;
      const auto noise = number_in(*change, "noise_pct");
      table.add_row({change.key(), format_number(change->at("a")), format_number(change->at("b")),
                     fmt::format("{:+.1f}%", change->at("delta_pct").get<double>()),
                     noise ? fmt::format("{:.1f}%", *noise) : "",
                     beyond == true
                         ? Table::Cell(better ? "better" : "worse", better ? Colour::green : Colour::red)
                         : Table::Cell(beyond == false ? "within the noise" : "noise unknown")});
    }
    text += style.wrap(text_in(comparison, "summary")) + "\n" + table.render(style) + "\n" +
            render_kernels(comparison.at("kernels"), style) + "\n";
  }
  for (const Json& line : answer.at("warnings")) text += style.warning(line.get<std::string>());
  for (const Json& line : answer.at("errors")) text += style.error(line.get<std::string>());
  return text + printable(fmt::format("Tables: {}\n", text_in(answer, "output_dir")));
}

}  // namespace pinyon::tools::benchmarks

namespace pinyon::tools {

Tool compare_benchmark_reports_tool() {
  return {.name = "compare_benchmark_reports",
          .description =
              "Compare benchmarks with the first: the change in throughput and latency, whether it exceeds "
              "the noise, "
              "and the kernels that explain it.",
          .params = {{.name = "workspace_dirs",
                      .type = Type::path_list,
                      .description = "Two or more workspaces.",
                      .required = true},
                     {.name = "labels",
                      .type = Type::string_list,
                      .description = "One for each. Runs that share one count as repeats."},
                     {.name = "output_dir",
                      .type = Type::path,
                      .description = "Where the tables go.",
                      .fallback = "./results/comparisons"},
                     {.name = "export_format",
                      .description = "Excel needs TraceLens.",
                      .fallback = "csv",
                      .choices = {"csv", "excel"}}},
          .effect = Effect::writes_files,
          .run = [](const Json& arguments, const Work& work) {
            return benchmarks::compare_runs(
                {.workspaces = arguments.at("workspace_dirs"),
                 .labels = optional_argument<serving::Words>(arguments, "labels").value_or(serving::Words()),
                 .output = arguments.at("output_dir").get<std::string>(),
                 .excel = arguments.at("export_format") == "excel"},
                work);
          }};
}

}  // namespace pinyon::tools
