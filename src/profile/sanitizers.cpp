#include "profile/sanitizers.hpp"

#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "judge/commands.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/native.hpp"
#include "profile/capture.hpp"
#include "profile/unpack.hpp"
#include "report/load.hpp"

namespace pinyon::profile {
namespace {

using Result = SanitizerRun::Result;

constexpr std::size_t k_most_shown = 3;

std::string listed(Words problems, const fs::path& log) {
  const std::size_t more = problems.size() - std::min(problems.size(), k_most_shown);
  problems.resize(problems.size() - more);
  if (more > 0) problems.push_back(fmt::format("and {} more", more));
  return fmt::format("{}. Its report is in {}", printable(join(problems, "; ")), log.string());
}

fs::path folder_for(const judge::Job& job, std::size_t kernel) {
  fs::path folder = job.workspace / "sanitizers" / job.label_of(kernel);
  make_folders(folder);
  return folder;
}

// compute-sanitizer

struct CudaReport {
  Words defects;
  Words warnings;
  Words obstacles;  ///< Its complaints about the run, which say nothing of the kernel.
};

CudaReport read_cuda_report(const fs::path& log, const Work& work) {
  CudaReport found;
  std::shared_ptr<const report::Report> report;
  try {
    report = report::load_report(log, {work.stop}, {.formats = {"compute-sanitizer"}});
  } catch (const Error&) {
    work.check();
    return {.obstacles = {"it wrote no whole report"}};
  }
  for (const report::Unit& unit : report->units) {
    const std::string_view first = unit.raw_text("first_finding").value_or(unit.name);
    Words lines;
    for (const std::string_view line : split_lines(first)) {
      if (!says(line, {"backtrace", "Host Frame"})) lines.emplace_back(line);
    }
    const std::string text =
        shorten(join(lines, ", "), 400) + (unit.calls > 1 ? fmt::format(" ({} times)", unit.calls) : "");
    const bool is_obstacle =
        says(unit.name, {"Target application", "didn't terminate", "not supported", "Unable to", "Failed to",
                         "Internal Sanitizer", "No attachable"});
    // Libraries probe the driver with calls that they expect to fail.
    const bool is_warning =
        unit.metrics.get(report::term::k_warnings) || unit.name.starts_with("Program hit");
    (is_obstacle ? found.obstacles : is_warning ? found.warnings : found.defects).push_back(text);
  }
  return found;
}

SanitizerRun run_cuda_tool(const fs::path& program, const std::string& tool, const ProcessSpec& place,
                           const fs::path& log, Seconds limit, const Work& work) {
  Words argv{program, "--tool", tool, "--target-processes", "all", "--log-file", log};
  argv.insert(argv.end(), place.argv.begin(), place.argv.end());
  const ProcessResult result = run_process(tool_spec(place, argv, log.parent_path()), limit, work);
  if (!fs::exists(log)) write_file(log, result.out);
  const CudaReport report = read_cuda_report(log, work);
  if (!report.defects.empty()) return {tool, Result::found, listed(report.defects, log)};
  if (result.ending == Ending::exited && !report.obstacles.empty() && contains(text_if_there(log), "====="))
    return {tool, Result::not_run, listed(report.obstacles, log)};
  if (!result.ok() || !report.obstacles.empty())
    return {tool, Result::not_run, explain_failure("compute-sanitizer", place, result)};
  return {tool, Result::clean, report.warnings.empty() ? "" : listed(report.warnings, log)};
}

// The compiler's sanitizers

/// Sanitizers that one build can have together.
struct CpuPass {
  Words tools;
  std::string flag;
  std::string runtime;

  Words flags() const { return {flag, "-g", "-fno-omit-frame-pointer"}; }

  SanitizerRuns not_run(const std::string& why) const {
    SanitizerRuns runs;
    for (const std::string& tool : tools) runs.push_back({tool, Result::not_run, why});
    return runs;
  }
};

CpuPass memory_pass() {
  return {{"address_sanitizer", "undefined_sanitizer"}, "-fsanitize=address,undefined", "asan"};
}

CpuPass thread_pass() {
  return {{"thread_sanitizer"}, "-fsanitize=thread", "tsan"};
}

/// The first report of a kind in a program's standard error.
struct CpuReport {
  std::size_t at = 0;
  std::string text;
};

std::optional<CpuReport> find_report(std::string_view err, std::string_view tool,
                                     const judge::Kernel& kernel) {
  const bool undefined = tool == "undefined_sanitizer";
  const std::string_view mark = undefined                     ? ": runtime error: "
                                : tool == "address_sanitizer" ? "ERROR: AddressSanitizer: "
                                                              : "WARNING: ThreadSanitizer: ";
  const std::size_t at = err.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> lines = split_lines(err.substr(err.rfind('\n', at) + 1));
  if (undefined) return CpuReport{at, shorten(lines.front(), 400)};
  std::string_view kind = lines.front().substr(lines.front().find(mark) + mark.size());
  kind = kind.substr(0, std::min({kind.find(" on "), kind.find(" (pid"), kind.find(" at pc")}));
  std::string access;
  std::string place;
  for (const std::string_view line : lines) {
    if (access.empty() && says(line, {" of size "}) && contains(line, " at "))
      access = ", " + to_lower(trim(line.substr(0, line.find(" at "))));
    if (!place.empty() || !trim(line).starts_with('#')) continue;
    for (const std::string_view word : split(trim(line), ' ')) {
      const bool is_own =
          word.starts_with(kernel.folder.string()) || (!word.starts_with('/') && !word.starts_with(".."));
      const auto parts = split(word, ':');
      if (is_own && parts.size() > 1 && contains(parts[0], ".") && parse_integer(parts[1]))
        place = " at " + std::string(word);
    }
  }
  return CpuReport{at, shorten(std::string(kind) + access + place, 400)};
}

/// Older runtimes crash at random where the kernel spreads addresses more widely than they expect.
Words at_fixed_addresses(const Words& argv, const Work& work) {
  Words words{"setarch", "-R"};
  if (!run_process({{"setarch", "-R", "true"}}, Seconds(10), work).ok()) words.clear();
  words.insert(words.end(), argv.begin(), argv.end());
  return words;
}

class CpuSanitizer {
 public:
  CpuSanitizer(const judge::Job& job, std::size_t index, const Replay* replay, Seconds limit,
               const Work& work)
      : m_job(job),
        m_index(index),
        m_kernel(job.kernels[index]),
        m_replay(replay),
        m_limit(limit),
        m_work(work) {}

  SanitizerRuns run() {
    SanitizerRuns runs = attempt(memory_pass());
    const auto add = [&](const SanitizerRuns& more) { runs.insert(runs.end(), more.begin(), more.end()); };
    const std::string code =
        m_replay != nullptr ? read_file(m_replay->build(m_index, {}).library) : sources();
    if (hides_its_order(code)) {
      add(thread_pass().not_run("It cannot follow the OpenMP constructs that this kernel uses."));
    } else if (says(code, {"GOMP_", "pthread_create", "_M_start_thread", "<thread>", "<future>"})) {
      add(attempt(thread_pass()));
    }
    // What is timed must be built without them.
    if (m_replay == nullptr) {
      for (const Words& argv : m_kernel.compile) run_process(command(argv), m_job.build_time_limit, m_work);
    }
    return runs;
  }

 private:
  std::string sources() const {
    std::string text;
    for (const fs::path& source : m_kernel.sources) {
      if (fs::is_regular_file(source)) text += read_text_file(source);
    }
    return text;
  }

  /// Whether it uses more of OpenMP than workers/replay/openmp.cpp explains to ThreadSanitizer.
  static bool hides_its_order(std::string_view code) {
    return says(code, {"pragma omp parallel", "__kmpc_", "GOMP_parallel_", "GOMP_task", "GOMP_sections",
                       "GOMP_ordered", "GOMP_doacross", "GOMP_critical_name", "GOMP_single_copy",
                       "GOMP_teams", "GOMP_target", "omp_set_lock", "omp_set_nest_lock"});
  }

  SanitizerRuns attempt(const CpuPass& pass) {
    m_log = folder_for(m_job, m_index) / (pass.runtime + ".log");
    try {
      return m_replay != nullptr ? on_replay(pass) : on_commands(pass);
    } catch (const Error& error) {
      m_work.check();
      return pass.not_run(error.what());
    }
  }

  ProcessSpec command(const Words& argv) const { return judge::command_spec(m_job, m_index, argv, "build"); }

  ProcessResult run_sanitized(ProcessSpec spec) const {
    // The replay and the kernel's static buffers are freed by nobody, and a user's own options may hide
    // reports.
    spec.env["ASAN_OPTIONS"] = "detect_leaks=0:verify_asan_link_order=0:detect_stack_use_after_return=1";
    spec.env["UBSAN_OPTIONS"] = "print_stacktrace=1";
    spec.env["TSAN_OPTIONS"] = "halt_on_error=1:ignore_noninstrumented_modules=1";
    spec.argv = at_fixed_addresses(spec.argv, m_work);
    spec.log = m_log;
    spec.capture_bytes = 1 << 20;
    return run_process(spec, m_limit, m_work);
  }

  /// The replay is built without sanitizers, so their runtime must be loaded before it.
  SanitizerRuns on_replay(const CpuPass& pass) const {
    const fs::path compiler =
        judge::choose_toolchain(m_kernel, judge::build_options_for(m_job, m_kernel), m_work).compiler;
    const auto library = [&](const std::string& name) {
      return std::string(trim(run_process({{compiler, "-print-file-name=" + name}}, m_limit, m_work).out));
    };
    const bool is_clang = contains(fs::canonical(compiler).filename().string(), "clang");
    const std::string runtime =
        library(is_clang ? "libclang_rt." + pass.runtime + "-x86_64.so" : "lib" + pass.runtime + ".so");
    if (!runtime.starts_with('/'))
      throw failure("{} lacks {}; install its package.", compiler.filename().string(), runtime);
    ProcessSpec spec = m_replay->spec(m_replay->build(m_index, pass.flags()), 0, 1);
    spec.sandbox.kind = SandboxKind::command;
    spec.argv.insert(spec.argv.begin(), {"/usr/bin/env", "LD_PRELOAD=" + runtime + ":libstdc++.so.6"});
    // One thread cannot race.
    if (!environment_variable("OMP_NUM_THREADS")) spec.env.emplace("OMP_NUM_THREADS", "4");
    spec.env["OMP_WAIT_POLICY"] = "passive";
    return read_result(pass, run_sanitized(spec));
  }

  /// The user's commands find compilers first that add the flags, and note that they were used.
  SanitizerRuns on_commands(const CpuPass& pass) const {
    const TemporaryFolder wrappers;
    const fs::path used = wrappers.path() / "used";
    const auto wrapped = [&](const Words& argv) {
      ProcessSpec spec = command(argv);
      const auto own = spec.env.find("PATH");
      const std::string path =
          own != spec.env.end() ? own->second : environment_variable("PATH").value_or("");
      Words names{"cc", "c++", "gcc", "g++", "clang", "clang++"};
      const std::string first = fs::path(argv.front()).filename();
      const bool is_compiler = says(first, {"gcc", "g++", "clang", "c++"});
      const auto wrap = [&](const std::string& name, const std::string& real) {
        write_program(wrappers.path() / name,
                      fmt::format("#!/bin/sh\n: >{}\nPATH={} exec {} \"$@\" {}\n", shell_join({used}),
                                  shell_join({path}), shell_join({real}), shell_join(pass.flags())));
      };
      for (const std::string& name : names) {
        if (find_tool(name, spec.env)) wrap(name, name);
      }
      if (is_compiler) wrap(first, std::exchange(spec.argv.front(), first));
      spec.env["PATH"] = wrappers.path().string() + ":" + path;
      spec.sandbox.writable.push_back(wrappers.path());
      return spec;
    };
    for (const Words& argv : m_kernel.compile) {
      const ProcessSpec spec = wrapped(argv);
      const ProcessResult result = run_process(spec, m_job.build_time_limit, m_work);
      if (!result.ok()) throw failure("{}", explain_failure("The build with " + pass.flag, spec, result));
    }
    ProcessResult all;
    for (const Words& argv : m_kernel.test) {
      const std::string before = all.err;
      all = run_sanitized(wrapped(argv));
      all.err = before + all.err + all.out;
      if (!all.ok()) break;
    }
    const SanitizerRuns runs = read_result(pass, all);
    if (fs::exists(used) || std::ranges::count(runs, Result::found, &SanitizerRun::result) > 0) return runs;
    return pass.not_run("Its commands ran no C or C++ compiler, so nothing was built with " + pass.flag +
                        ". Give a compile command that always builds the test.");
  }

  SanitizerRuns read_result(const CpuPass& pass, const ProcessResult& result) const {
    SanitizerRuns runs;
    for (const std::string& tool : pass.tools) {
      const auto report = find_report(result.err, tool, m_kernel);
      SanitizerRun& run = runs.emplace_back(SanitizerRun{tool, report ? Result::found : Result::clean});
      if (report) run.message = listed({report->text}, m_log);
      if (report && m_replay != nullptr)
        run.sizes = m_replay->sizes_at_end_of(std::string_view(result.err).substr(0, report->at));
    }
    if (result.ok()) return runs;
    // A run that ended early shows nothing of the calls after that.
    std::erase_if(runs, [](const SanitizerRun& run) { return run.result == Result::clean; });
    return runs.empty()
               ? pass.not_run(explain_failure("Built with " + pass.flag + ", it", {.log = m_log}, result))
               : runs;
  }

  const judge::Job& m_job;
  std::size_t m_index;
  const judge::Kernel& m_kernel;
  const Replay* m_replay;
  Seconds m_limit;
  const Work& m_work;
  fs::path m_log;
};

}  // namespace

SanitizerRuns sanitize_cuda(const judge::Job& job, std::size_t index, const Replay* replay, Seconds limit,
                            const Work& work) {
  const judge::Kernel& kernel = job.kernels[index];
  const auto program = find_tool("compute-sanitizer", kernel.env);
  if (!program) {
    return {{"compute-sanitizer", Result::not_run,
             "It was not found. It comes with the CUDA toolkit; put it on the PATH."}};
  }
  std::vector<ProcessSpec> places;
  if (replay != nullptr) {
    places.push_back(replay->spec(replay->build(index, {"-lineinfo"}), 0, 1));
    places.back().log = job.log_of(index, "sanitize");
  } else {
    for (const Words& argv : kernel.test) places.push_back(judge::command_spec(job, index, argv, "sanitize"));
  }
  SanitizerRuns runs;
  for (const std::string tool : {"memcheck", "racecheck", "synccheck"}) {
    SanitizerRun& run =
        runs.emplace_back(SanitizerRun{tool, Result::not_run, "It has no test command to run."});
    // One command of several may only prepare files, and use no GPU.
    for (std::size_t i = 0; i < places.size() && run.result != Result::found; ++i) {
      const fs::path log =
          folder_for(job, index) / (places.size() == 1 ? tool + ".log" : fmt::format("{}_{}.log", tool, i));
      SanitizerRun one = run_cuda_tool(*program, tool, places[i], log, limit, work);
      if (run.result == Result::not_run || !contains(one.message, "before first instrumented"))
        run = std::move(one);
    }
  }
  return runs;
}

SanitizerRuns sanitize_cpu(const judge::Job& job, std::size_t kernel, const Replay* replay, Seconds limit,
                           const Work& work) {
  return CpuSanitizer(job, kernel, replay, limit, work).run();
}

void add_findings(const SanitizerRuns& runs, bool condemns, judge::KernelJudgement& judgement) {
  for (const SanitizerRun& run : runs) {
    if (run.result == Result::not_run) {
      Words tools;
      for (const SanitizerRun& other : runs) {
        if (other.message == run.message) tools.push_back(other.tool);
      }
      judgement.add({judge::Verdict::correct, "not_sanitized",
                     fmt::format("Not checked by {}: {}", join(tools, ", "), run.message)});
    } else if (!run.message.empty()) {
      const bool is_fault = run.result == Result::found && condemns && judgement.is_correct();
      judgement.add({is_fault ? judge::Verdict::wrong : judge::Verdict::correct, run.tool,
                     fmt::format("{} reports: {}", run.tool, run.message), "fails " + run.tool, std::nullopt,
                     run.sizes});
    }
  }
}

}  // namespace pinyon::profile
