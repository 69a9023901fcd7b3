// `pinyon benchmark --trace-dir`.
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tools/traces/answer.hpp"
#include "tools/traces/gap_analysis.hpp"

namespace pinyon::tools {
Params gap_command_params() {
  Params params = gap_params();
  params.insert(params.begin(),
                {.name = "trace_dir",
                 .type = Type::path,
                 .description = "A folder of traces, or a benchmark's workspace, to run gap analysis on."});
  params.insert(
      params.end(),
      {{.name = "no_rank_csv", .type = Type::boolean, .description = "Write no CSV file for each rank."},
       {.name = "find_kernel_sources",
        .type = Type::boolean,
        .description = "Add each kernel's source file and test to the CSV."},
       {.name = "kernel_source_repos",
        .type = Type::path_list,
        .description = "The repositories to search. Default: those in ~/.cache/magpie/repos."}});
  return params;
}

Json run_gap_command(const Json& arguments, const Work& work) {
  GapSettings settings;
  if (const auto path = optional_argument<std::string>(arguments, "benchmark_config")) {
    const Yaml config = Yaml::load(*path);
    // A workspace's config.yaml has no `benchmark` around it.
    settings.read(config["benchmark"] ? config["benchmark"]["gap_analysis"] : config["gap_analysis"]);
  }
  settings.read(arguments);
  return run_gap_analysis(arguments.at("trace_dir").get<std::string>(),
                          arguments.at("output_dir").get<std::string>(), settings, work);
}

std::string render_gap_analysis(const Json& answer, const Style& style) {
  std::string text = answer.contains("summary") ? trace_text(answer, style) + "\n" : "";
  Table table({{"Total", Table::right},
               {"%", Table::right},
               {"Calls", Table::right},
               {"Mean", Table::right},
               {"Name"}});
  for (const Json& row : answer.at("top_kernels")) {
    table.add_row({format_duration_us(row.at("self_cuda_total_us").get<double>()),
                   format_number(row.at("pct_total").get<double>()), to_text(row.at("calls")),
                   format_duration_us(row.at("avg_time_us").get<double>()),
                   short_name(demangle(row.at("name").get<std::string>()))});
  }
  if (answer.contains("csv_file")) {
    text += style.paint("Time by name", Colour::bold) + "\n" + table.render(style) + "\n" +
            printable("Wrote " + answer.at("csv_file").get<std::string>() + "\n");
  }
  for (const Json& error : answer.at("errors")) text += style.error(error.get<std::string>());
  return text + style.wrap(answer.value("warning", ""));
}

}  // namespace pinyon::tools
