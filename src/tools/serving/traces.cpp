#include "tools/serving/traces.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "tools/serving/stored.hpp"
#include "tools/traces/answer.hpp"
#include "trace/folder.hpp"

namespace pinyon::tools::benchmarks {
namespace {

using serving::Words;

constexpr std::size_t k_bottlenecks = 10;
constexpr std::size_t k_gaps_in_tables = 1000;
constexpr const char* k_split = "split_inference_trace";

struct Stage {
  const char* name;
  const char* count;  ///< TraceLens's name for the number of such steps in a trace.
};
constexpr Stage k_stages[] = {
    {"prefilldecode", "num_prefilldecode"}, {"decode_only", "num_decode"}, {"prefill_only", "num_prefill"}};

void add_kernels(Json& report, const trace::Analysis& analysis) {
  for (const trace::Kernel& kernel : analysis.kernels) {
    const double pct = rounded(100 * trace::to_us(kernel.launches.time) /
                               std::max(trace::to_us(analysis.launches.time), 1e-9));
    report["kernel_summary"].push_back({{"name", kernel.name},
                                        {"time_ms", rounded(trace::to_us(kernel.launches.time) / 1e3, 10)},
                                        {"percent", pct},
                                        {"gpu_pct", pct},
                                        {"calls", kernel.launches.count}});
    if (report["top_bottlenecks"].size() < k_bottlenecks) report["top_bottlenecks"].push_back(kernel.name);
  }
}

Json gap_block(const Config& config, const fs::path& workspace, const Work& work) {
  const Json answer = run_gap_analysis(workspace, workspace, *config.gap_analysis, work);
  Json block{{"config", config.resolved.at("gap_analysis")}};
  for (const char* field : {"total_duration_us", "num_ranks", "top_kernels", "errors", "output_dir"})
    block[field] = answer.at(field);
  block["clamped_trace_paths"] = Json::array();
  block["csv_path"] = member(answer, "csv_file");
  return block;
}

/// The single step of that stage with the largest batch; among equals, the one of median length.
std::optional<std::string> choose_step(const Json& steps, const Stage& stage) {
  std::vector<std::tuple<double, double, std::string>> found;
  for (const Json& step : steps) {
    const Json& phase = member(step, "phase");
    if (list_in(step, "steps").size() != 1 || !(number_in(phase, stage.count) > 0)) continue;
    found.emplace_back(number_in(phase, "avg_bs").value_or(0),
                       number_in(step, "gpu_busy_duration").value_or(0), text_in(step, "output_path"));
  }
  if (found.empty()) return std::nullopt;
  std::ranges::sort(found);
  const double largest = std::get<0>(found.back());
  std::erase_if(found, [&](const auto& step) { return std::get<0>(step) < largest; });
  return std::get<2>(found[found.size() / 2]);
}

class TraceLens {
 public:
  TraceLens(const Config& config, const fs::path& workspace, const trace::Analysis& analysis,
            const Work& work)
      : m_config(config), m_lens(config.tracelens), m_workspace(workspace), m_work(work) {
    for (const trace::Rank& rank : analysis.ranks) m_ranks.try_emplace(rank.rank, m_traces / rank.file);
  }

  Json run() {
    const bool installed = has_tracelens(m_lens);
    m_block = {{"enabled", true},
               {"analyzer", installed ? "TraceLens" : "pinyon"},
               {"analysis_mode", m_lens.inference_mode ? "inference" : "pytorch"},
               {"export_format", m_lens.excel ? "excel" : "csv"},
               {"trace_dir", m_traces.string()},
               {"num_ranks", m_ranks.size()},
               {"stage_results", Json::object()},
               {"output_files", Json::array()},
               {"warnings", Json::array()},
               {"errors", Json::array()}};
    if (!installed) {
      m_block["warnings"].push_back(
          "TraceLens is not installed, so pinyon's own tables in trace_tables serve.");
      add_outputs("trace_tables");
    } else if (m_lens.inference_mode) {
      analyze_stages();
    } else {
      analyze_ranks();
    }
    return m_block;
  }

 private:
  bool call(const std::string& name, const Words& arguments) {
    const auto fault = run_tracelens(name, arguments, m_lens, m_workspace, m_work);
    if (fault) m_block["errors"].push_back(*fault);
    return !fault;
  }

  void add_outputs(const fs::path& name) {
    const fs::path path = m_workspace / name;
    if (fs::is_regular_file(path)) m_block["output_files"].push_back(path.string());
    for (const std::string& file : files_in(path, path))
      m_block["output_files"].push_back((path / file).string());
  }

  bool report(const std::string& name, Words arguments, const std::string& csv_folder,
              const std::string& sheet) {
    const std::string output = m_lens.excel ? sheet : csv_folder;
    make_folders((m_workspace / output).parent_path());
    arguments.insert(arguments.end(),
                     {m_lens.excel ? "--output_xlsx_path" : "--output_csvs_dir", m_workspace / output});
    if (!m_lens.gpu_arch_file.empty() && name.starts_with("generate_perf"))
      arguments.insert(arguments.end(), {"--gpu_arch_json_path", m_lens.gpu_arch_file});
    const bool done = call(name, arguments);
    add_outputs(output);
    return done;
  }

  void analyze_ranks() {
    if (m_lens.perf_report) {
      report("generate_perf_report_pytorch",
             {"--profile_json_path", m_ranks.begin()->second, "--enable_kernel_summary"},
             "tracelens_rank0_csvs", "tracelens_rank0_report.xlsx");
    }
    if (!m_lens.multi_rank_report || m_ranks.size() < 2) return;
    // Its pattern must give each rank's file, and servers put times and process ids in the names.
    const TemporaryFolder links;
    const std::string ending = m_ranks.begin()->second.extension() == ".gz" ? ".json.gz" : ".json";
    std::size_t place = 0;
    for (const auto& [rank, file] : m_ranks)
      fs::create_symlink(file, links.path() / fmt::format("rank{}{}", place++, ending));
    report("generate_multi_rank_collective_report_pytorch",
           {"--trace_pattern", links.path() / ("rank*" + ending), "--world_size",
            std::to_string(m_ranks.size())},
           "tracelens_collective_csvs", "tracelens_collective_report.xlsx");
  }

  bool wants(const Stage& stage) const {
    return std::ranges::any_of(m_lens.stages, [&](const std::string& name) {
      return name == "all" || name == stage.name || name + "_only" == stage.name;
    });
  }

  void analyze_stages() {
    const serving::LoadSettings& load = m_config.settings.load;
    const std::size_t concurrency = load.concurrencies.back().value_or(serving::k_usual_concurrency);
    const auto window = m_config.settings.profiling.window;
    // Beside the traces, where the steps would count a second time.
    const fs::path split = m_workspace / "trace_split";
    if (!window ||
        !call(k_split,
              {m_ranks.begin()->second, "-o", split, "--find-steady-state", "--store-single-iteration",
               "--num-steps", std::to_string(window->steps), "--CONC", std::to_string(concurrency), "--OSL",
               std::to_string(load.output_len), "--R", fmt::to_string(load.range_ratio)})) {
      return;
    }
    const fs::path details = split / "execution_details.json";
    const Json steps = fs::exists(details) ? parse_json(read_file(details), details.string()) : Json::array();
    for (const Stage& stage : k_stages) {
      if (!wants(stage)) continue;
      const auto step = choose_step(steps, stage);
      if (!step) {
        m_block["warnings"].push_back(fmt::format("TraceLens found no {} step in the trace.", stage.name));
        continue;
      }
      const std::string folder = fmt::format("tracelens/{}", stage.name);
      const bool done = report("generate_perf_report_pytorch_inference",
                               {"--profile_json_path", *step, "--group_by_parent_module",
                                "--enable_pseudo_ops", "--group_by_num_kernels"},
                               folder, folder + ".xlsx");
      m_block["stage_results"][stage.name] = {
          {"success", done}, {"trace", *step}, {"output_dir", (m_workspace / folder).string()}};
      write_roofline(*step, fmt::format("{}_ISL{}_OSL{}_CONC{}_kernel_roofline_simple.csv", folder,
                                        load.input_len, load.output_len, concurrency));
    }
  }

  void write_roofline(const fs::path& step, const std::string& name) {
    try {
      const TemporaryFolder tables(m_workspace);
      export_tables(trace::analyze(m_workspace / step, {}, m_work), tables.path());
      fs::rename(tables.path() / "throughput.csv", m_workspace / name);
      add_outputs(name);
    } catch (const Error& error) {
      m_work.check();
      m_block["warnings"].push_back(error.what());
    }
  }

  const Config& m_config;
  const TraceLensSettings& m_lens;
  const fs::path& m_workspace;
  const Work& m_work;
  fs::path m_traces = m_workspace / "torch_trace";
  std::map<std::int64_t, fs::path> m_ranks;
  Json m_block;
};

}  // namespace

bool has_tracelens(const TraceLensSettings& settings) {
  std::error_code ignored;
  return find_program("TraceLens_generate_perf_report_pytorch") ||
         find_program(fmt::format("TraceLens_{}", k_split)) ||
         (!settings.repository.empty() &&
          fs::is_directory(fs::path(settings.repository) / "TraceLens", ignored));
}

std::optional<std::string> run_tracelens(const std::string& name, const Words& arguments,
                                         const TraceLensSettings& settings, const fs::path& folder,
                                         const Work& work) {
  ProcessSpec spec{.argv = {"TraceLens_" + name}, .folder = folder, .log = folder / "tracelens.log"};
  if (!settings.repository.empty() && !find_program(spec.argv.front())) {
    spec.argv = {"python3", "-m",
                 name == k_split ? "TraceLens.TraceUtils.split_inference_trace_annotation"
                                 : "TraceLens.Reporting." + name};
    spec.env["PYTHONPATH"] = settings.repository;
  }
  spec.argv.insert(spec.argv.end(), arguments.begin(), arguments.end());
  work.step("running TraceLens_" + name);
  const ProcessResult result = run_process(spec, Seconds(settings.timeout_seconds), work);
  if (result.ok()) return std::nullopt;
  const std::string said = result.last_words();
  return fmt::format("TraceLens_{} {}{}", name, result.cause, said.empty() ? "" : ": " + said);
}

void add_trace_analyses(Json& report, const Config& config, const fs::path& workspace, const Work& work) {
  const fs::path traces = workspace / "torch_trace";
  if (trace::find_traces(traces, work).empty()) {
    const bool needed = config.gap_analysis || config.tracelens.enabled;
    if (config.settings.profiling.torch) {
      report["warnings"].push_back(
          config.settings.url.empty()
              ? "The profiling pass left no trace in torch_trace."
              : "No trace is in torch_trace: run `pinyon trace` on the folder that the server writes to.");
    } else if (needed) {
      report["warnings"].push_back("Gap analysis and TraceLens need traces; turn on the torch profiler.");
    }
    return;
  }
  const trace::Analysis analysis = trace::analyze(traces, {.most_gaps = k_gaps_in_tables}, work);
  add_kernels(report, analysis);
  export_tables(analysis, workspace / "trace_tables");
  report["trace_analysis"] = timeline_answer(analysis, {.top = 3});
  report["trace_analysis"]["tables_dir"] = (workspace / "trace_tables").string();
  if (config.gap_analysis) report["gap_analysis"] = gap_block(config, workspace, work);
  if (!config.tracelens.enabled) return;
  const Json block = report["tracelens_analysis"] = TraceLens(config, workspace, analysis, work).run();
  for (const char* kind : {"warnings", "errors"}) {
    for (const Json& text : block.at(kind)) report["warnings"].push_back(text);
  }
}

}  // namespace pinyon::tools::benchmarks
