#include "profile/session.hpp"

#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/turn.hpp"
#include "judge/commands.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/python/python.hpp"
#include "profile/accordo.hpp"
#include "replay/protocol.hpp"

namespace pinyon::profile {
namespace {

using hardware::GpuVendor;
using judge::Language;
using judge::Stage;

/// Long enough for a CPU's counters to take turns, and short enough not to be noticed.
constexpr double k_counting_us = 30'000;
constexpr double k_most_counted_calls = 500;

double total_ns(const std::vector<KernelTimes>& kernels) {
  double total = 0;
  for (const KernelTimes& kernel : kernels) total += kernel.total_ns;
  return total;
}

bool has_gpu_kernels(const std::shared_ptr<const report::Report>& report) {
  return report->units.front().domain == report::Domain::gpu_kernel;
}

Measure flag(const char* name) {
  return {name, 1, "bool"};
}

/// perf counts, but does not time, the calls; the replay does.
std::vector<KernelTimes> replayed_times(const std::string& entry, std::size_t calls, std::string_view err) {
  const std::vector<std::string_view> words = words_after(err, replay::k_times_mark);
  if (words.size() != 3 || !parse_number(words[2])) return {};
  return {{entry, static_cast<std::int64_t>(calls), *parse_number(words[2]), parse_number(words[0]),
           parse_number(words[1])}};
}

}  // namespace

bool deserves_profile(const judge::KernelJudgement& judgement) {
  return judgement.is_correct() ||
         (judgement.verdict() == judge::Verdict::inconclusive && !judgement.timings.empty());
}

Session::Session(const judge::Job& job, Options options, std::vector<KernelOptions> kernels, const Work& work)
    : m_job(job), m_options(std::move(options)), m_kernels(std::move(kernels)), m_work(work) {
  m_kernels.resize(job.kernels.size());
  m_results.profiles.resize(job.kernels.size());
  m_results.sanitizers.resize(job.kernels.size());
}

void Session::examine(std::size_t kernel, judge::KernelJudgement& judgement) {
  const auto lock = [&] {
    const Turn waiting(Turn::Kind::none, m_work);  // its holder may have paused for someone who times
    return std::unique_lock(m_mutex);
  }();
  if (m_options.use_accordo && judgement.is_correct() && m_job.kernels[kernel].competes) {
    std::vector<AccordoOptions> each;
    for (const KernelOptions& own : m_kernels) each.push_back(own.accordo.value_or(m_options.accordo));
    check_with_accordo(m_job, kernel, each, judgement, m_work);
  }
  if (m_options.sanitize) sanitize(kernel, judgement);
  if (m_job.problem || !profiles() || !judgement.is_correct()) return;
  m_results.profiles[kernel] =
      m_kernels[kernel].profile_commands.empty() ? profile_tests(kernel) : run_profile_commands(kernel);
}

Results Session::finish(const judge::Judgement& judgement) {
  for (std::size_t i = 0; i < m_job.kernels.size(); ++i) {
    Profile& profile = m_results.profiles[i];
    if (!deserves_profile(judgement.kernels[i]) && m_job.timed) {
      profile = {.reason = "only a correct kernel is profiled"};
    } else if (!profiles() || !m_job.kernels[i].competes) {
      profile = {.reason = m_job.timed ? "no profiler was asked for" : "performance was not asked for"};
    } else if (m_job.problem) {
      profile = m_kernels[i].profile_commands.empty() ? profile_calls(i, judgement.kernels[i])
                                                      : run_profile_commands(i);
    }
  }
  return std::move(m_results);
}

// Which tool

std::optional<GpuVendor> Session::vendor_of(std::size_t kernel) const {
  const Language language = m_job.kernels[kernel].language;
  if (judge::is_python(language)) return m_options.gpu;
  if (language == Language::cpp) return std::nullopt;
  return language == Language::cuda ? GpuVendor::nvidia : GpuVendor::amd;
}

const Backend& Session::backend_for(std::size_t kernel) const {
  const std::optional<GpuVendor> vendor = vendor_of(kernel);
  const Language language = m_job.kernels[kernel].language;
  // What a test command runs, only the user knows; a problem's CPU reference has no GPU kernels to profile.
  const Backend* named = backend_named(m_options.backend);
  if (named != nullptr && (!m_job.problem || (named != &k_torch && named->vendor == vendor))) return *named;
  if (language == Language::pytorch || (language == Language::triton && !vendor)) return k_torch;
  return !vendor ? k_perf : vendor == GpuVendor::nvidia ? k_ncu : k_rocprof_compute;
}

std::vector<const Backend*> Session::timers_for(std::size_t kernel) const {
  const Backend& backend = backend_for(kernel);
  if (!profiles() || !m_kernels[kernel].profile_commands.empty()) return {};
  if (&backend == &k_torch && m_options.gpu) return {&k_torch};
  if (!backend.vendor) return {};
  if (backend.vendor == GpuVendor::nvidia)
    return &backend == &k_nsys ? std::vector{&k_nsys, &k_ncu} : std::vector{&k_ncu, &k_nsys};
  return &backend == &k_metrix ? std::vector{&k_rocprofv3, &k_metrix} : std::vector{&k_rocprofv3};
}

fs::path Session::make_folder(std::size_t kernel, std::string_view backend) const {
  const auto& elsewhere = m_options.rocprof_compute.workload_folder;
  const fs::path parent = backend == k_rocprof_compute.name && elsewhere
                              ? *elsewhere / m_job.workspace.filename()
                              : m_job.workspace / "performance" / fmt::format("{}_output", backend);
  return make_unique_folder(parent, m_job.label_of(kernel));
}

// Sanitizers

void Session::sanitize(std::size_t index, judge::KernelJudgement& judgement) {
  const judge::Kernel& kernel = m_job.kernels[index];
  // A sanitizer can explain wrong values and a crash, but not a kernel that never ran or never ends.
  const std::string check = judgement.is_correct() ? "" : judgement.findings.front().check;
  const bool can_explain = judgement.verdict() == judge::Verdict::wrong || check == "crash" ||
                           check == "device" || check == "testcase";
  if ((!judgement.is_correct() && !can_explain) || !kernel.competes) return;
  m_work.step("sanitizing " + kernel.id);
  SanitizerRuns& runs = m_results.sanitizers[index];
  const bool is_callable = !m_job.problem || !judge::is_python(kernel.language);
  const bool is_cuda = vendor_of(index) == GpuVendor::nvidia;
  try {
    if (!is_callable || (!is_cuda && kernel.language != Language::cpp))
      throw failure("There are sanitizers only for CUDA, and for C and C++ on the CPU.");
    if (m_job.problem && !m_small_calls) m_small_calls.emplace(m_job, Replay::Cases::small, m_work);
    runs = (is_cuda ? sanitize_cuda : sanitize_cpu)(m_job, index, m_small_calls ? &*m_small_calls : nullptr,
                                                    m_options.time_limit, m_work);
  } catch (const Error& error) {
    m_work.check();
    runs = {{"sanitizers", SanitizerRun::Result::not_run, error.what()}};
  }
  // A problem's reference has given its answers; to condemn it now would leave every candidate unjudged.
  add_findings(runs, !m_job.problem || index != m_job.reference, judgement);
}

// Profiles

Profile Session::run_profile_commands(std::size_t kernel) const {
  m_work.step("profiling " + m_job.kernels[kernel].id);
  Profile profile{Stage::passed, "", "prof_command", "", make_folder(kernel, "prof_command")};
  for (const Words& argv : m_kernels[kernel].profile_commands) {
    ProcessSpec spec = tool_spec(judge::command_spec(m_job, kernel, {}, "profile"), argv, profile.folder);
    spec.env["PINYON_PROFILE_DIR"] = profile.folder;
    spec.argv = expand_variables(std::move(spec.argv), spec.env);
    const ProcessResult result = run_process(spec, m_options.time_limit, m_work);
    profile.command = shell_join(argv);
    if (!result.out.empty() && fs::is_empty(profile.folder) &&
        &argv == &m_kernels[kernel].profile_commands.back())
      write_file(profile.folder / "output.txt", result.out);
    if (result.ok()) continue;
    profile.stage = Stage::failed;
    profile.reason = explain_failure("The prof_command", spec, result);
    return profile;
  }
  profile.summary = {flag("custom_profiling_complete")};
  const Reports reports = read_if_report(profile.folder, m_work);
  if (!reports.empty()) profile.report = reports.front();
  if (!reports.empty() && has_gpu_kernels(profile.report)) profile.kernels = kernel_times(reports);
  return profile;
}

Profile Session::profile_tests(std::size_t kernel) const {
  std::vector<ProcessSpec> places;
  for (const Words& argv : m_job.kernels[kernel].test)
    places.push_back(judge::command_spec(m_job, kernel, argv, "profile"));
  if (places.empty()) return {.reason = "it has no test command to profile"};
  return record(kernel, places, std::nullopt);
}

Profile Session::trace_call(std::size_t kernel) const {
  m_work.step(fmt::format("profiling {} with {}", m_job.kernels[kernel].id, k_torch.title));
  Profile profile{Stage::failed, "", std::string(k_torch.title), "", make_folder(kernel, k_torch.name)};
  const fs::path trace = profile.folder / "trace.json";
  Reports reports;
  try {
    if (const judge::Fault fault = judge::trace_python_kernel(m_job, kernel, trace, m_work))
      throw failure("Under torch.profiler, {}.", fault->message);
    reports = read_if_report(trace, m_work);
    if (reports.empty())
      throw failure("torch.profiler gave an empty report: the kernel calls no operator of PyTorch's.");
  } catch (const Error& error) {
    m_work.check();
    profile.reason = error.what();
    return profile;
  }
  profile.stage = Stage::passed;
  profile.report = reports.front();
  profile.summary = {flag("profiling_complete")};
  profile.kernels = kernel_times(reports);
  return profile;
}

Profile Session::profile_calls(std::size_t kernel, const judge::KernelJudgement& judgement) {
  const Backend& backend = backend_for(kernel);
  if (judgement.timings.empty()) return {.reason = "it was not timed"};
  if (m_job.python) return trace_call(kernel);
  // Without the tool there is no need to make inputs.
  if (!find_tool(backend.title, m_job.kernels[kernel].env))
    return {Stage::failed, explain_absence(backend), std::string(backend.title)};
  try {
    if (!m_timed_call) m_timed_call.emplace(m_job, Replay::Cases::timed, m_work);
    const double fitting = backend.vendor ? 0 : k_counting_us / judgement.timings.back().time_us.estimate;
    const auto calls = static_cast<std::size_t>(std::clamp(fitting, 1.0, k_most_counted_calls));
    ProcessSpec place = m_timed_call->spec(m_timed_call->build(kernel, {}), fitting > 1 ? 1 : 0, calls);
    place.log = m_job.log_of(kernel, "profile");
    const Turn turn(backend.vendor ? Turn::current() : Turn::Kind::alone, m_work);
    return record(kernel, {place}, calls);
  } catch (const Error& error) {
    m_work.check();
    return {Stage::failed, error.what(), std::string(backend.title)};
  }
}

Profile Session::record(std::size_t kernel, const std::vector<ProcessSpec>& places,
                        std::optional<std::size_t> calls) const {
  const Backend& backend = backend_for(kernel);
  m_work.step(fmt::format("profiling {} with {}", m_job.kernels[kernel].id, backend.title));
  Profile profile{
      .profiler = std::string(backend.title), .folder = make_folder(kernel, backend.name), .calls = calls};
  Reports reports;
  Capture last;
  double most_ns = -1;
  for (std::size_t i = 0; i < places.size() && (last.error.empty() || last.is_empty); ++i) {
    const fs::path output = places.size() == 1
                                ? profile.folder
                                : make_unique_folder(profile.folder, fmt::format("command_{}", i));
    const Recording recording =
        backend.record(m_options, {places[i].argv, output, calls.has_value(), places[i].env});
    last = capture(backend, recording, places[i], output, m_options.time_limit, m_work);
    for (const auto& report : last.reports) {
      reports.push_back(report);
      const double nanoseconds = total_ns(kernel_times({report}));
      if (nanoseconds <= most_ns) continue;
      most_ns = nanoseconds;
      profile.report = report;
      profile.command = last.command;
      profile.summary = summarise(backend, *report, output, m_options);
    }
  }
  // One command of several may only prepare files.
  const bool failed = reports.empty() || (!last.error.empty() && !last.is_empty);
  profile.stage = failed ? Stage::failed : Stage::passed;
  if (failed) std::tie(profile.reason, profile.command) = std::pair(last.error, last.command);
  if (!failed && profile.summary.empty()) profile.summary = {flag("profiling_complete")};
  if (&backend != &k_perf) {
    profile.kernels = kernel_times(reports);
  } else if (calls) {
    profile.kernels = replayed_times(m_job.problem->entry, *calls, last.target_err);
  }
  return profile;
}

// Timing test commands

std::optional<std::string> Session::next_timer(const std::vector<std::size_t>& kernels) {
  if (kernels.empty()) return std::nullopt;
  const std::vector<const Backend*> timers = timers_for(kernels.front());
  const auto agrees = [&](std::size_t kernel) { return timers_for(kernel) == timers; };
  if (!std::ranges::all_of(kernels, agrees)) {
    m_timer_trouble = "No one profiler suits all of these kernels.";
  } else if (timers.empty()) {
    return std::nullopt;
  }
  for (const Backend* timer : timers) {
    if (!std::ranges::all_of(kernels, agrees) || std::ranges::count(m_tried_timers, timer) > 0) continue;
    m_tried_timers.push_back(m_timer = timer);
    if (!timer->is_program || find_tool(timer->title, m_job.kernels[kernels.front()].env))
      return fmt::format("the sum of the test command's GPU kernel durations, from {} ({})", timer->title,
                         timer->lightest_mode);
    if (m_timer_trouble.empty()) m_timer_trouble = explain_absence(*timer);
  }
  m_results.warnings.push_back("Times are those of whole processes, which on a GPU are mostly start-up. " +
                               m_timer_trouble);
  return std::nullopt;
}

std::optional<Seconds> Session::time_on_gpu(std::size_t kernel) {
  Reports reports;
  Capture last;
  for (const Words& argv : m_job.kernels[kernel].test) {
    const TemporaryFolder output(m_job.workspace / "performance");
    const ProcessSpec place = judge::command_spec(m_job, kernel, argv, "timed");
    if (&argv == &m_job.kernels[kernel].test.front()) fs::remove(place.log);  // only the last run is kept
    last = capture(*m_timer, m_timer->time(m_options, {argv, output.path(), false, place.env}), place,
                   output.path(), m_options.time_limit, m_work);
    if (!last.error.empty() && !last.is_empty) break;
    std::ranges::copy_if(last.reports, std::back_inserter(reports), has_gpu_kernels);
  }
  const double nanoseconds = total_ns(kernel_times(reports));
  if (nanoseconds > 0 && (last.error.empty() || last.is_empty)) return Seconds(nanoseconds / 1e9);
  if (m_timer_trouble.empty()) {
    m_timer_trouble = fmt::format("{} could not be timed by its kernels: {}", m_job.kernels[kernel].id,
                                  last.error.empty() ? "it launched none on a GPU." : last.error);
  }
  return std::nullopt;
}

}  // namespace pinyon::profile
