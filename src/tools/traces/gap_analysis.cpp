#include "tools/traces/gap_analysis.hpp"

#include <algorithm>

#include "base/csv_writer.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "tools/traces/answer.hpp"
#include "tools/traces/entries.hpp"
#include "trace/clamp.hpp"
#include "trace/folder.hpp"

namespace pinyon::tools {
namespace {

using trace::NameTotal;
using trace::to_us;

constexpr std::size_t k_gaps_in_answer = 5;
constexpr std::size_t k_gaps_in_file = 1000;

/// Magpie's choice, files named by rank before any others, widened to folders of ranks.
std::vector<fs::path> choose_files(const fs::path& folder, const Work& work) {
  const std::vector<fs::path> all = trace::find_traces(folder, work);
  const auto named_by_rank = [](const fs::path& path) {
    return !path.has_parent_path() && contains(path.string(), "-rank-") && trace::rank_in_path(path);
  };
  const auto near_the_top = [](const fs::path& path) {
    return !path.has_parent_path() || trace::rank_in_path(path.parent_path().filename());
  };
  for (const auto rule : {+named_by_rank, +near_the_top}) {
    std::vector<fs::path> files;
    std::ranges::copy_if(all, std::back_inserter(files),
                         [&](const fs::path& file) { return rule(file.lexically_relative(folder)); });
    if (!files.empty()) return files;
  }
  return all;
}

double total_us(const std::vector<NameTotal>& totals) {
  trace::Ns time = 0;
  for (const NameTotal& total : totals) time += total.calls.time;
  return to_us(time);
}

struct Figures {
  Figures(const NameTotal& row, double all_us)
      : total(to_us(row.calls.time)),
        mean(total / static_cast<double>(row.calls.count)),
        pct(all_us > 0 ? total / all_us * 100 : 0) {}

  double total;
  double mean;
  double pct;
};

std::string totals_csv(const std::vector<NameTotal>& totals, std::size_t top_k,
                       const SourceColumns& sources = {}) {
  CsvWriter csv;
  for (const std::string& line : sources.comments) csv.row(line);
  for (const char* title :
       {"Name", "Calls", "Self CUDA total (us)", "Avg time (us)", "% Total", "Input Shapes"})
    csv.cell(title);
  for (const std::string& title : sources.titles) csv.cell(title);
  csv.end_row();
  const double all_us = total_us(totals);
  for (std::size_t i = 0; i < std::min(top_k, totals.size()); ++i) {
    const Figures figures(totals[i], all_us);
    csv.cell(totals[i].name).cell(totals[i].calls.count);
    for (const double number : {figures.total, figures.mean, figures.pct})
      csv.cell(CsvWriter::Fixed{number, 2});
    csv.cell(join(totals[i].shapes, "; "));
    for (std::size_t column = 0; column < sources.titles.size(); ++column) csv.cell(sources.rows[i][column]);
    csv.end_row();
  }
  return csv.text();
}

Json top_kernels(const std::vector<NameTotal>& totals, std::size_t top_k) {
  Json rows = Json::array();
  const double all_us = total_us(totals);
  for (std::size_t i = 0; i < std::min(top_k, totals.size()); ++i) {
    const Figures figures(totals[i], all_us);
    rows.push_back({{"name", totals[i].name},
                    {"calls", totals[i].calls.count},
                    {"self_cuda_total_us", figures.total},
                    {"avg_time_us", rounded(figures.mean, 10)},
                    {"pct_total", rounded(figures.pct, 10)},
                    {"input_shapes", join(totals[i].shapes, "; ")}});
  }
  return rows;
}

/// "x.pt.trace_clamped_50.0_80.0.trace.json.gz"; a file in a subfolder gets that in front.
std::string clamped_name(fs::path file, const trace::Window& window) {
  file = unpacked_name(std::move(file));
  if (file.extension() == ".json") file.replace_extension();
  std::string name = file.string();
  std::ranges::replace(name, '/', '_');
  return fmt::format("{}_clamped_{:#}_{:#}.trace.json.gz", name, window.start_pct, window.end_pct);
}

std::vector<std::string> texts(const Yaml& list) {
  std::vector<std::string> result;
  for (const Yaml& item : list.items()) result.push_back(item.text());
  return result;
}

}  // namespace

void GapSettings::read(const Yaml& block) {
  block.allow_only({"enabled", "trace_start_pct", "trace_end_pct", "top_k", "min_duration_us", "categories",
                    "ignore_categories", "find_kernel_sources", "kernel_source_repos", "auto_clone_repos",
                    "repos_base_dir"});
  if (const Yaml value = block["trace_start_pct"]) window.start_pct = value.number();
  if (const Yaml value = block["trace_end_pct"]) window.end_pct = value.number();
  if (const Yaml value = block["top_k"]) {
    if (value.integer() < 1) throw value.error("top_k must be at least 1");
    top_k = static_cast<std::size_t>(value.integer());
  }
  if (const Yaml value = block["min_duration_us"]) filter.min_duration_us = value.number();
  if (const Yaml value = block["categories"]) filter.categories = texts(value);
  if (const Yaml value = block["ignore_categories"]) filter.ignored_categories = texts(value);
  if (const Yaml value = block["find_kernel_sources"]) find_sources = value.boolean();
  if (const Yaml value = block["kernel_source_repos"]) repos.folders = texts(value);
  if (const Yaml value = block["auto_clone_repos"]) repos.clone = value.boolean();
  if (const Yaml value = block["repos_base_dir"]) repos.base_folder = value.text();
}

void GapSettings::read(const Json& arguments) {
  const auto take = [&]<class T>(const char* name, T& setting) {
    setting = optional_argument<T>(arguments, name).value_or(setting);
  };
  take("start_pct", window.start_pct);
  take("end_pct", window.end_pct);
  take("top_k", top_k);
  take("min_duration_us", filter.min_duration_us);
  take("categories", filter.categories);
  // The default list must not hide a category that was asked for: an empty list asks for all.
  if (!arguments.at("categories").is_null() &&
      filter.ignored_categories == GapSettings().filter.ignored_categories &&
      (filter.categories.empty() || contains(to_lower(join(filter.categories, " ")), "annotation"))) {
    filter.ignored_categories.clear();
  }
  take("ignore_categories", filter.ignored_categories);
  take("generate_clamped_traces", clamped_traces);
  take("find_kernel_sources", find_sources);
  take("kernel_source_repos", repos.folders);
  rank_csv = !optional_argument<bool>(arguments, "no_rank_csv").value_or(false);
}

Params gap_params() {
  return {{.name = "start_pct",
           .type = Type::number,
           .description = "Where the window starts, in percent of each trace's time range. Default: 0.",
           .minimum = 0,
           .maximum = 100},
          {.name = "end_pct",
           .type = Type::number,
           .description = "Where it ends. Default: 100.",
           .minimum = 0,
           .maximum = 100},
          {.name = "top_k",
           .type = Type::integer,
           .description = "How many rows to keep. Default: 20.",
           .minimum = 1},
          {.name = "min_duration_us",
           .type = Type::number,
           .description = "Drop shorter events. Default: 0.",
           .minimum = 0},
          {.name = "categories",
           .type = Type::string_list,
           .description = "Keep events whose category contains one of these. Default: kernel, gpu."},
          {.name = "ignore_categories",
           .type = Type::string_list,
           .description = "Drop events whose category contains one of these. Default: user annotations."}};
}

Json run_gap_analysis(const fs::path& trace_dir, const fs::path& output, const GapSettings& settings,
                      const Work& work) {
  std::error_code ignored;
  if (!fs::exists(trace_dir, ignored))
    throw bad_input("{}: no such folder; name the one that holds the traces", trace_dir.string());
  const bool is_file = fs::is_regular_file(trace_dir, ignored);
  fs::path folder = is_file ? fs::absolute(trace_dir).parent_path() : fs::absolute(trace_dir);
  if (!is_file && fs::is_directory(folder / "torch_trace", ignored)) folder /= "torch_trace";
  const std::vector<fs::path> files =
      is_file ? std::vector{fs::absolute(trace_dir)} : choose_files(folder, work);
  if (settings.find_sources) settings.repos.check();

  trace::NameTotals totals =
      total_by_name(folder, files, settings.filter, {settings.window, k_gaps_in_file}, work);
  if (files.empty())
    totals.errors.push_back(folder.string() + ": no Chrome trace is in this folder or below it");
  const fs::path out = normal_path(output / "gap_analysis");
  Json answer{{"num_ranks", totals.by_rank.size()},
              {"total_duration_us", total_us(totals.merged)},
              {"top_kernels", top_kernels(totals.merged, settings.top_k)},
              {"output_dir", out.string()},
              {"errors", totals.errors}};
  const auto save = [&](const std::string& name, const std::string& text) {
    write_file(out / name, text);
    return (out / name).string();
  };

  if (totals.merged.empty()) {
    answer["warning"] = totals.files.empty()
                            ? "No trace could be read."
                            : "No events are left: widen the window, the categories or min_duration_us.";
  } else {
    SourceColumns sources;
    if (settings.find_sources) {
      std::vector<std::string> names;
      for (const Json& row : answer.at("top_kernels")) names.push_back(row.at("name").get<std::string>());
      sources = source_columns(names, settings.repos, work);
      for (const std::string& error : sources.errors) answer["errors"].push_back(error);
    }
    answer["csv_file"] = save("gap_analysis.csv", totals_csv(totals.merged, settings.top_k, sources));
    for (const auto& [rank, rows] : totals.by_rank) {
      if (!settings.rank_csv || totals.by_rank.size() < 2) break;
      answer["rank_csv_files"].push_back(
          save(fmt::format("gap_analysis_rank{}.csv", rank), totals_csv(rows, settings.top_k)));
    }
    if (!totals.analysis.gaps.empty())
      answer["idle_gaps_csv_file"] = save("idle_gaps.csv", gaps_csv(totals.analysis));
  }
  for (const trace::NameTotals::File& file : totals.files) {
    if (!settings.clamped_traces || !file.window) continue;
    const fs::path target = out / clamped_name(file.path.lexically_relative(folder), settings.window);
    trace::write_clamped_trace(file.path, *file.window, target, work);
    answer["clamped_trace_files"].push_back(target.string());
  }
  if (!totals.files.empty()) answer.update(timeline_answer(totals.analysis, {.top = k_gaps_in_answer}));
  return answer;
}

Tool gap_analysis_tool() {
  const GapSettings defaults;
  const Json fallbacks{{"start_pct", defaults.window.start_pct},
                       {"end_pct", defaults.window.end_pct},
                       {"top_k", defaults.top_k},
                       {"min_duration_us", defaults.filter.min_duration_us}};
  Params params = gap_params();
  for (Param& param : params) param.fallback = fallbacks.value(param.name, Json());
  params.insert(params.begin(), {.name = "trace_dir",
                                 .type = Type::path,
                                 .description = "A folder of traces, or a benchmark's workspace.",
                                 .required = true});
  params.push_back(
      {.name = "output_dir",
       .type = Type::path,
       .description = "Where the folder gap_analysis goes. Default: beside the traces' folder."});
  params.push_back({.name = "generate_clamped_traces",
                    .type = Type::boolean,
                    .description = "Also write each trace, cut to the window.",
                    .fallback = false});
  const auto run = [](const Json& arguments, const Work& work) {
    GapSettings settings;
    settings.read(arguments);
    const fs::path trace_dir = arguments.at("trace_dir").get<std::string>();
    std::error_code ignored;
    const fs::path beside = fs::is_directory(trace_dir / "torch_trace", ignored)
                                ? trace_dir
                                : (trace_dir / "..").lexically_normal();
    return run_gap_analysis(trace_dir,
                            optional_argument<std::string>(arguments, "output_dir").value_or(beside.string()),
                            settings, work);
  };
  return {.name = "gap_analysis",
          .description =
              "Total the time of each kernel in a window of PyTorch traces, over all ranks, and write CSV "
              "files. Also gives the GPU's real idle gaps. analyze_trace says more, and writes nothing.",
          .params = std::move(params),
          .effect = Effect::writes_files,
          .run = run,
          .failure_fields = [](const Json& arguments) {
            return Json{{"trace_dir", arguments.value("trace_dir", Json())}};
          }};
}

}  // namespace pinyon::tools
