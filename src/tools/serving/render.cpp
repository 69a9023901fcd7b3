// A benchmark's report for people.
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tools/serving/stored.hpp"

namespace pinyon::tools::benchmarks {
namespace {

std::string figure(const Json& object, std::string_view key) {
  const auto value = number_in(object, key);
  return !value                                    ? "-"
         : member(object, key).is_number_integer() ? to_text(member(object, key))
                                                   : format_number(*value);
}

std::string milliseconds(const Json& object, std::string_view key) {
  const auto value = number_in(object, key);
  return value ? format_duration_us(*value * 1e3) : "";
}

std::string load_text(const Json& load) {
  std::vector<std::string> parts;
  if (number_in(load, "request_rate")) parts.push_back(figure(load, "request_rate") + " arrivals a second");
  if (number_in(load, "concurrency")) parts.push_back("concurrency " + figure(load, "concurrency"));
  if (number_in(load, "input_len")) {
    parts.push_back(fmt::format("{}{} tokens in and {} out",
                                number_in(load, "range_ratio") < 1 ? "up to " : "", figure(load, "input_len"),
                                figure(load, "output_len")));
  }
  if (!text_in(load, "endpoint").empty()) parts.emplace_back(text_in(load, "endpoint"));
  return join(parts, ", ");
}

std::string totals_text(const Json& report) {
  const Json& all = member(report, "throughput");
  const Json& requests = member(report, "requests");
  std::string text;
  const auto line = [&](std::string_view title, const std::string& value) {
    text += fmt::format("{:<12}{}\n", title, value);
  };
  line("Load", load_text(member(report, "load")));
  if (requests.is_object()) {
    line("Requests", fmt::format("{} of {} completed, {} failed{}", figure(requests, "completed"),
                                 figure(requests, "planned"), figure(requests, "failed"),
                                 text_in(requests, "phase") == "warm-up" ? ", in the warm-up"
                                 : all.is_object() ? ", in " + figure(all, "duration_seconds") + " s"
                                                   : ""));
  }
  if (all.is_object()) {
    line("Throughput",
         fmt::format("{} output tokens/s, {} with input, {} requests/s", figure(all, "output_throughput"),
                     figure(all, "total_token_throughput"), figure(all, "request_throughput")));
  }
  if (const Json& good = member(report, "goodput"); good.is_object()) {
    line("Goodput",
         fmt::format("{} output tokens/s, {} requests/s: {}% met the limits", figure(good, "output_goodput"),
                     figure(good, "request_goodput"), figure(good, "good_pct")));
  }
  if (const Json& gpu = member(report, "gpu_monitor"); gpu.is_object()) {
    line("GPU", fmt::format("{} W, {} MHz, {} C on average", figure(gpu, "power_w"), figure(gpu, "clock_mhz"),
                            figure(gpu, "temperature")));
  }
  return printable(text);
}

std::string latency_table(const Json& latency, const Style& style) {
  if (!latency.is_object()) return "";
  Table table({{"Latency"},
               {"Mean", Table::right},
               {"Median", Table::right},
               {"p90", Table::right},
               {"p99", Table::right},
               {"Std", Table::right}});
  for (const auto& [key, title] : {std::pair("ttft", "First token (TTFT)"),
                                   {"tpot", "Per output token (TPOT)"},
                                   {"itl", "Between chunks (ITL)"},
                                   {"e2el", "End to end"}}) {
    std::vector<Table::Cell> cells{title};
    for (const char* statistic : {"mean_ms", "median_ms", "p90_ms", "p99_ms", "std_ms"})
      cells.emplace_back(milliseconds(member(latency, key), statistic));
    table.add_row(std::move(cells));
  }
  return "\n" + table.render(style);
}

std::string sweep_table(const Json& sweep, const Style& style) {
  if (!sweep.is_object()) return "";
  std::vector<Table::Column> columns;
  for (const char* title :
       {"Concurrency", "Tokens/s", "TTFT", "p99", "TPOT", "p99", "End to end", "p99", "Failed", "Good"})
    columns.push_back({title, Table::right});
  Table table(columns);
  bool has_limits = false;
  for (const Json& point : list_in(sweep, "points")) {
    std::vector<Table::Cell> cells{figure(point, "concurrency"),
                                   figure(member(point, "throughput"), "output_throughput")};
    for (const char* latency : {"ttft", "tpot", "e2el"}) {
      for (const char* statistic : {"median_ms", "p99_ms"})
        cells.emplace_back(milliseconds(member(member(point, "latency"), latency), statistic));
    }
    cells.emplace_back(figure(member(point, "requests"), "failed"));
    if (const Json& good = member(point, "goodput"); good.is_object()) {
      has_limits = true;
      cells.emplace_back(figure(good, "good_pct") + "%",
                         member(point, "meets_limits") == true ? Colour::green : Colour::red);
    }
    table.add_row(std::move(cells));
  }
  const std::string verdict =
      number_in(sweep, "best_concurrency")
          ? "The most load that meets the limits is concurrency " + figure(sweep, "best_concurrency") + "."
      : has_limits ? "No load meets the limits."
                   : "To find the most load that meets your limits, add --goodput ttft:MS tpot:MS.";
  return table.render(style) + style.wrap(verdict) + "\n";
}

std::string kernels_table(const Json& report, const Style& style) {
  constexpr std::size_t k_rows = 5;
  const std::string_view summary = text_in(member(report, "trace_analysis"), "summary");
  std::string text = summary.empty() ? "" : "\n" + style.wrap("Profiling pass: " + std::string(summary));
  const Json& kernels = list_in(report, "kernel_summary");
  Table table({{"Total", Table::right}, {"%", Table::right}, {"Calls", Table::right}, {"Kernel"}});
  for (std::size_t i = 0; i < std::min(kernels.size(), k_rows); ++i) {
    table.add_row({milliseconds(kernels[i], "time_ms"), figure(kernels[i], "percent"),
                   figure(kernels[i], "calls"), short_name(text_in(kernels[i], "name"))});
  }
  if (!kernels.empty()) text += table.render(style);
  if (const Json& profile = member(report, "system_profile"); profile.is_object())
    text += printable(
        fmt::format("\n{} wrote {}\n", text_in(profile, "profiler"), text_in(profile, "output_dir")));
  return text;
}

std::string faults_text(const Json& report, const Style& style) {
  std::string text;
  for (const Json& warning : list_in(report, "warnings")) text += style.warning(warning.get<std::string>());
  for (const Json& error : list_in(report, "errors")) text += style.error(error.get<std::string>());
  const Json& lines = list_in(member(report, "server"), "log_lines");
  if (!lines.empty()) text += "From the server's log:\n";
  for (const Json& line : lines) text += "  " + style.paint(line.get<std::string>(), Colour::dim) + "\n";
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string render_report(const Json& report, const Style& style) {
  const bool success = member(report, "success") == true;
  std::string text =
      style.paint(fmt::format("{} on {}", text_in(report, "model"), text_in(report, "framework")),
                  Colour::bold) +
      (success ? "" : ": " + style.paint("failed", Colour::red)) + "\n\n";
  text += sweep_table(member(report, "sweep"), style) + totals_text(report) +
          latency_table(member(report, "latency"), style) + kernels_table(report, style) +
          faults_text(report, style);
  if (const Json& server = member(report, "server"); member(server, "left_running") == true)
    text += printable(fmt::format("\nThe server is still up, at {}\n", text_in(server, "url")));
  return text + printable(fmt::format("\nWorkspace: {}\n", text_in(report, "workspace_dir")));
}

}  // namespace pinyon::tools::benchmarks
