#include "judge/commands.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/lanes.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "hardware/machine.hpp"
#include "judge/compile/builder.hpp"
#include "judge/compile/reach.hpp"
#include "judge/groups.hpp"
#include "judge/instruments.hpp"
#include "judge/values/random.hpp"

namespace pinyon::judge {
namespace {

constexpr Seconds k_test_limit{600};

std::string shown(const std::vector<std::string>& argv) {
  const bool through_shell = argv.size() == 3 && argv[0] == "/bin/sh" && argv[1] == "-c";
  return "`" + shorten(through_shell ? argv[2] : shell_join(argv), 200) + "`";
}

/// When each program that the test names was last written.
std::string state_of_programs(const Kernel& kernel) {
  std::string state;
  for (const std::vector<std::string>& argv : kernel.test) {
    for (const std::string& argument : argv) {
      std::vector<std::string_view> words = split(argument, ' ');
      words.emplace_back(argument);
      for (const std::string_view word : words) {
        std::error_code ignored;
        const fs::path path = kernel.folder / word;
        if (fs::is_regular_file(path, ignored) && find_program(path.string())) {
          state += std::to_string(fs::last_write_time(path, ignored).time_since_epoch().count());
        }
      }
    }
  }
  return state;
}

bool same_test(const Kernel& a, const Kernel& b) {
  return a.test == b.test && a.folder == b.folder;
}

/// The shell, the loader or Python says that something is missing, so the test tells nothing of the kernel.
bool could_not_start(const ProcessResult& result) {
  const std::string said = result.last_words();
  const auto was_said = [&](const char* words) { return contains(said, words); };
  const auto signs = {"not found", "No such file or directory", "Permission denied"};
  return said.starts_with("ModuleNotFoundError:") || was_said(": No module named ") ||
         was_said(": can't open file '") ||
         ((result.code == 126 || result.code == 127) && std::ranges::any_of(signs, was_said));
}

/// The timer failed, on a test that passes without it.
struct TimerFailure : std::exception {};

}  // namespace

ProcessSpec command_spec(const Job& job, std::size_t index, const std::vector<std::string>& argv,
                         std::string_view stage) {
  const Kernel& kernel = job.kernels[index];
  ProcessSpec spec{argv, kernel.folder, kernel.env, job.log_of(index, stage)};
  if (!kernel.sources.empty()) spec.env["PINYON_KERNEL"] = kernel.sources.front().string();
  spec.memory_bytes =
      static_cast<std::uint64_t>(job.memory_bytes.value_or(0.8 * hardware::available_memory_bytes()));
  if (kernel.sandbox)
    spec.sandbox = {
        kernel.sandbox, SandboxKind::command, {}, {kernel.folder}, kernel.sandbox->scratch_for(kernel.id)};
  spec.argv = expand_variables(std::move(spec.argv), spec.env);
  return spec;
}

class CommandRunner::Source final : public PairSource {
 public:
  Source(CommandRunner& runner, std::size_t baseline, std::size_t candidate)
      : m_runner(runner), m_kernels{baseline, candidate} {}

  void start_round() override {}

  std::optional<Pair> measure(bool candidate_first, bool) override {
    double times_us[2] = {};
    for (const bool index : {candidate_first, !candidate_first}) {
      const std::size_t kernel = m_kernels[index];
      if (m_runner.is_overwritten(kernel)) {
        m_runner.m_judgement.kernels[kernel].add({Verdict::correct, "shared_build",
                                                  "Another kernel's build replaces its program, so it was "
                                                  "built again before each timed run. Give each "
                                                  "kernel an output file of its own to save that time."});
        if (!m_runner.build(kernel)) return std::nullopt;
      }
      const auto time = m_runner.time(kernel);
      if (!time) return std::nullopt;
      times_us[index] = 1e6 * time->count();
    }
    return Pair{times_us[0], times_us[1]};
  }

  /// Every run is a new process already.
  bool rounds_start_cold() const override { return false; }

 private:
  CommandRunner& m_runner;
  std::size_t m_kernels[2];
};

void CommandRunner::build_and_test() {
  Instruments* instruments = m_job.problem ? nullptr : m_job.instruments;
  const bool replaced = instruments != nullptr && instruments->replaces_tests();
  std::vector<std::vector<std::size_t>> groups = independent_groups(m_job.kernels);
  if (replaced) {  // the others may be checked against the reference's program
    std::vector<std::size_t> order(m_job.kernels.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](std::size_t i) { return i == m_job.reference; });
    groups = {order};
  }
  const auto do_group = [&](std::size_t group, std::size_t, const Work&) {
    for (const std::size_t i : groups[group]) {
      const Kernel& kernel = m_job.kernels[i];
      if (!kernel.compile.empty()) {
        m_work.step("building " + kernel.id);
        if (!build(i)) continue;
      }
      if (kernel.test.empty() && !replaced) continue;
      if (!replaced) {
        m_work.step("testing " + kernel.id);
        test(i, false);
      }
      if (instruments != nullptr) instruments->examine(i, m_judgement.kernels[i]);
      const std::lock_guard lock(m_mutex);
      m_tested[i] = state_of_programs(kernel);
    }
  };
  run_in_lanes(groups.size(), m_job.parallel_checks, do_group, m_work);
}

void CommandRunner::rank_kernels() {
  std::vector<std::size_t> correct;
  for (std::size_t i = 0; i < m_job.kernels.size(); ++i) {
    if (m_judgement.kernels[i].is_correct()) correct.push_back(i);
  }
  const auto has_test = [&](std::size_t i) { return !m_job.kernels[i].test.empty(); };
  const bool timed = m_job.timed && std::ranges::all_of(correct, has_test);
  if (m_job.timed && !timed)
    m_judgement.notes.emplace_back("Nothing was timed: that needs a test command for each kernel.");
  const Race race = std::bind_front(&CommandRunner::race, this);
  const Judgement untimed = m_judgement;
  while (true) {
    m_gpu_timer =
        timed && m_job.instruments != nullptr ? m_job.instruments->next_timer(correct) : std::nullopt;
    try {
      if (timed) rank(m_job, race, m_judgement, m_work);
      return choose_winner(m_job, race, m_judgement, m_work);
    } catch (const TimerFailure&) {
      // Times from two timers must never meet. A test that has failed since stays failed.
      const Judgement spoilt = std::exchange(m_judgement, untimed);
      for (const std::size_t i : correct) {
        if (!spoilt.kernels[i].is_correct()) m_judgement.kernels[i] = spoilt.kernels[i];
      }
    }
  }
}

std::optional<Seconds> CommandRunner::time(std::size_t kernel) {
  if (!m_gpu_timer) return test(kernel, true);
  if (const auto time = m_job.instruments->time_on_gpu(kernel)) {
    ++m_judgement.kernels[kernel].checked_calls;
    m_tested[kernel] = state_of_programs(m_job.kernels[kernel]);
    return time;
  }
  if (test(kernel, true)) throw TimerFailure();
  return std::nullopt;
}

std::vector<Heat> CommandRunner::race(std::size_t baseline, std::size_t candidate, Effort effort) {
  Source source(*this, baseline, candidate);
  auto rounds = measure_pairs(source, effort, derive_key(m_job.seed, "order", m_races++), m_work);
  if (!rounds) return {};
  for (const std::size_t kernel : {baseline, candidate}) {
    m_judgement.kernels[kernel].timer =
        m_gpu_timer.value_or("whole-process wall time of the test command, start-up included");
  }
  const Kernel& a = m_job.kernels[baseline];
  const Kernel& b = m_job.kernels[candidate];
  if (baseline != candidate && same_test(a, b) && a.env == b.env && b.compile.empty()) {
    m_judgement.kernels[candidate].add({Verdict::correct, "same_command",
                                        fmt::format("It has the same test command and folder as {}, so "
                                                    "unless that command reads $PINYON_KERNEL, both "
                                                    "runs did the same thing.",
                                                    a.id)});
  }
  return {{{}, std::move(*rounds)}};
}

bool CommandRunner::build(std::size_t index) {
  const Kernel& kernel = m_job.kernels[index];
  KernelJudgement& judgement = m_judgement.kernels[index];
  judgement.build = {Stage::passed};
  {
    const std::lock_guard lock(m_mutex);
    m_builds.push_back(index);
  }
  for (const std::vector<std::string>& argv : kernel.compile) {
    ProcessSpec spec = command_spec(m_job, index, argv, "build");
    spec.may_pause = true;
    const ProcessResult result = run_process_twice_if_killed(spec, m_job.build_time_limit, m_work);
    judgement.build.command += (judgement.build.command.empty() ? "" : " && ") + shell_join(argv);
    judgement.build.seconds += result.wall.count();
    std::ranges::copy(report::parse_kernel_resources(result.out + result.err),
                      std::back_inserter(judgement.build.resources));
    if (result.ok()) continue;
    judgement.build.stage = Stage::failed;
    judgement.add(build_failure(shown(argv), spec, result));
    return false;
  }
  return true;
}

std::optional<Seconds> CommandRunner::test(std::size_t index, bool timed) {
  const Kernel& kernel = m_job.kernels[index];
  Seconds total{};
  for (const std::vector<std::string>& argv : kernel.test) {
    const ProcessSpec spec = command_spec(m_job, index, argv, timed ? "timed" : "test");
    if (timed && &argv == &kernel.test.front()) fs::remove(spec.log);  // only the last run is kept
    const ProcessResult result =
        run_process_twice_if_killed(spec, m_job.time_limit.value_or(k_test_limit), m_work);
    total += result.wall;
    if (result.ok()) continue;
    if (result.was_killed()) {
      m_judgement.kernels[index].add(lost("The test command " + shown(argv)));
      return std::nullopt;
    }
    const bool exited = result.ending == Ending::exited;
    const bool failed = exited && !could_not_start(result);
    m_judgement.kernels[index].add(
        {failed ? Verdict::wrong : Verdict::error,
         result.ending == Ending::timed_out ? "timeout" : "testcase",
         fmt::format("The test command {} {}{}.{}{}", shown(argv), result.cause,
                     timed ? " when it was run again" : "", sandbox_hint(spec.sandbox, result),
                     telling_lines(result, spec.log)),
         failed ? "fails its test" : "its test " + (exited ? "could not start" : result.cause)});
    return std::nullopt;
  }
  ++m_judgement.kernels[index].checked_calls;
  const std::lock_guard lock(m_mutex);
  m_tested[index] = state_of_programs(kernel);
  return total;
}

bool CommandRunner::is_overwritten(std::size_t index) const {
  const Kernel& kernel = m_job.kernels[index];
  if (kernel.compile.empty() || m_builds.back() == index) return false;
  for (const std::size_t later : m_builds | std::views::reverse) {
    if (later == index) break;
    if (same_test(kernel, m_job.kernels[later])) return true;
  }
  return state_of_programs(kernel) != m_tested.at(index);
}

}  // namespace pinyon::judge
