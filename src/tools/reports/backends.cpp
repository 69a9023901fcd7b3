#include "tools/reports/backends.hpp"

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/load.hpp"

namespace pinyon::tools {
namespace {

using report::Domain;

std::vector<std::string> words(std::string_view text) {
  std::vector<std::string> result;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) result.emplace_back(word);
  }
  return result;
}

constexpr std::string_view k_nsight_core =
    "duration_us compute_pct_peak dram_pct_peak achieved_occupancy theoretical_occupancy l1_hit_rate "
    "l2_hit_rate "
    "registers_per_thread block_size grid_size mem_throughput_gbps branch_efficiency warp_cycles_per_issue "
    "shared_mem_per_block";
constexpr std::string_view k_trace_core = "calls total_time_us avg_time_us max_time_us";

struct Entry {
  std::string_view name;
  Domain domain;
  std::string_view aliases, formats, suffixes, core, command, output, note;
  bool target_is_command = false;
  std::string_view systems;
};

constexpr Entry k_backends[] = {
    {"cargo_diag", Domain::build_diag, "cargo-diag cargo-json", "cargo-diag", ".cargo-diag.jsonl .jsonl",
     "errors warnings notes_helps", "cargo build --message-format=json > {} 2> /dev/null", "the target file",
     "The target is the file to write; run it in the crate's folder."},
    {"chrome_trace", Domain::framework_op, "chrome-trace torch-trace", "chrome-trace",
     ".torch-trace.json .trace.json .json .json.gz", k_trace_core, "python {}", "the exported trace",
     "The script must run under torch.profiler.profile and call export_chrome_trace.", true},
    {"clang_time_trace", Domain::build_phase, "clang-time-trace ftime-trace", "clang-time-trace", ".json",
     k_trace_core, "clang++ -ftime-trace -c {}", "the .json file beside the object file",
     "Add the flags that the file is built with.", true},
    {"cmake_profile", Domain::build_phase, "cmake-profile cmake-trace", "cmake-profile", ".json",
     k_trace_core,
     "cmake --profiling-format=google-trace --profiling-output=cmake-profile.json -S {} -B {}/build",
     "cmake-profile.json", "It times the configure step, not the build."},
    {"criterion", Domain::benchmark, "criterion criterion-json", "criterion", "",
     "mean_ns median_ns std_dev_ns median_abs_dev_ns slope_ns", "cargo bench --manifest-path {}/Cargo.toml",
     "the crate's target/criterion folder", "The target is the crate's folder."},
    {"gha_log", Domain::ci_step, "gh-run-log gha-log", "gha-log", ".gha.log .log",
     "duration_s log_lines error_annotations warning_annotations", "gh run view {} --log > run.gha.log",
     "run.gha.log", "The target is a run's id."},
    {"git_numstat", Domain::repo_change, "git-numstat numstat", "git-numstat", ".numstat",
     "lines_added lines_deleted", "git diff --numstat -M {} > changes.numstat", "changes.numstat",
     "The target is the commit to compare HEAD with, or a range."},
    {"linux_perf", Domain::cpu_function, "perf perf-report perf-stat-json", "perf-stat perf-report",
     ".perf-stat.json .perf.txt",
     "self_pct samples wall_time_ms ipc instructions cycles cache_miss_rate llc_miss_rate "
     "branch_mispredict_rate",
     "perf stat -j -o report.json -- {}", "report.json",
     "For functions, use `perf record`, then `perf report --stdio -n`.", true, "linux"},
    {"metal", Domain::gpu_pass, "metal metal-json metal-trace", "metal-json xctrace-xml", ".json .trace .xml",
     "duration_us compute_pct_peak dram_pct_peak l1_hit_rate l2_hit_rate achieved_occupancy "
     "shared_mem_per_block",
     "xctrace record --template 'Metal System Trace' --launch -- {}", "the exported XML",
     "Then: xctrace export --input X.trace --xpath '//table[@schema=\"metal-gpu-intervals\"]' > gpu.xml",
     true, "darwin"},
    {"ninja_log", Domain::build_step, "ninja-log ninja_log", "ninja-log", ".ninja_log",
     "duration_ms start_ms end_ms", "ninja -C {}", "the .ninja_log in that folder",
     "The target is the build folder."},
    {"nsight", Domain::gpu_kernel, "ncu-rep ncu_rep pri", "ncu-rep", ".ncu-rep .ncu-repz", k_nsight_core,
     "ncu --set full -o report.ncu-rep {}", "report.ncu-rep",
     "Each launch is replayed many times: limit them with -k NAME and -c COUNT.", true, "linux win32"},
    {"nsight_csv", Domain::gpu_kernel, "ncu-csv ncu_csv", "ncu-csv", ".csv", k_nsight_core,
     "ncu --set full -o report.ncu-rep {}", "report.ncu-rep",
     "The report is read as it is; it needs no export to CSV.", true, "linux win32"},
    {"ptxas", Domain::kernel_codegen, "ptxas ptxas-verbose", "ptxas", ".ptxas.txt",
     "registers_per_thread spill_stores_bytes spill_loads_bytes stack_frame_bytes static_smem_bytes "
     "const_mem_bytes "
     "barriers compile_time_ms",
     "nvcc -O3 -Xptxas -v -c {} -o /dev/null 2> report.ptxas.txt", "report.ptxas.txt",
     "It needs no GPU; add -arch for yours.", true, "linux win32"},
    {"rocm", Domain::gpu_kernel, "rocm-csv rocprof rocprof-csv",
     "rocprof-csv rocprof-compute rocprof-json rocprof-db", ".csv",
     "duration_us compute_pct_peak dram_pct_peak l2_hit_rate achieved_occupancy gpu_busy_pct wavefronts "
     "vgprs_per_thread "
     "sgprs_per_wave",
     "rocprof --stats --basenames on -o results.csv {}", "results.csv",
     "For counters and rooflines, use `rocprof-compute profile`.", true, "linux win32"},
};

std::optional<fs::path> newest_with_suffix(const fs::path& folder, const std::vector<std::string>& suffixes) {
  std::optional<std::pair<fs::file_time_type, fs::path>> newest;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (std::ranges::none_of(suffixes, [&](const std::string& suffix) { return name.ends_with(suffix); }))
      continue;
    const std::pair candidate(entry.last_write_time(ignored), entry.path());
    if (!newest || candidate > *newest) newest = candidate;
  }
  return newest ? std::optional(newest->second) : std::nullopt;
}

fs::path resolve(const ReportRequest& request, const Backend* backend, const Work& work) {
  const fs::path path = with_home(request.ref);
  std::error_code ignored;
  if (path.empty()) throw bad_input("the report's path is empty");
  if (backend != nullptr && request.by_backend && fs::is_directory(path, ignored) &&
      (backend->name != "rocm" || !report::is_report_folder(path, work))) {
    return newest_with_suffix(path, backend->suffixes).value_or(path);
  }
  if (path == "-" || fs::exists(path, ignored)) return path;
  for (const Backend& candidate : all_backends()) {
    for (const std::string& suffix : candidate.suffixes) {
      const fs::path longer = path.string() + suffix;
      if ((backend == nullptr || backend == &candidate) && fs::exists(longer, ignored)) return longer;
    }
  }
  return path;
}

}  // namespace

const std::vector<Backend>& all_backends() {
  static const std::vector<Backend> backends = [] {
    std::vector<Backend> list;
    for (const Entry& e : k_backends) {
      list.push_back({std::string(e.name), e.domain, words(e.aliases), words(e.formats), words(e.suffixes),
                      words(e.core), std::string(e.command), std::string(e.output), std::string(e.note),
                      e.target_is_command, std::string(e.systems)});
    }
    return list;
  }();
  return backends;
}

const Backend* backend_of(std::string_view format) {
  if (format == "ncu-text") format = "ncu-csv";
  for (const Backend& backend : all_backends()) {
    if (std::ranges::find(backend.formats, format) != backend.formats.end()) return &backend;
  }
  return nullptr;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const report::Format* format : report::all_formats()) names.emplace_back(format->name);
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const report::Report> open_report(const ReportRequest& request, const Work& work) {
  std::string format = to_lower(trim(request.format));
  format.erase(0, format.find_first_not_of('.'));
  report::LoadOptions options{.allow_streams = request.allow_streams, .raw_of = request.raw_of};
  const Backend* backend = nullptr;
  if (!format.empty()) {
    std::vector<std::string> known = format_names();
    const bool is_ours = std::ranges::find(known, format) != known.end();
    for (const Backend& candidate : all_backends()) {
      if (std::ranges::find(candidate.aliases, format) != candidate.aliases.end()) backend = &candidate;
    }
    if (backend == nullptr && !is_ours) {
      throw bad_input("unknown format '{}'; leave it out to let the content decide, or choose from: {}",
                      shorten(request.format, 60), join(known, ", "));
    }
    options.formats =
        backend != nullptr && (request.by_backend || !is_ours) ? backend->formats : std::vector{format};
  }
  return report::load_report(resolve(request, backend, work), work, options);
}

}  // namespace pinyon::tools
