#include "judge/timing/audit.hpp"

#include <cmath>

#include "base/units.hpp"

namespace pinyon::judge {
namespace {

template <class Function>
std::vector<double> each(const CallLog& log, Function value) {
  std::vector<double> values;
  for (const CallResult& call : log.calls) values.push_back(std::invoke(value, call));
  return values;
}

bool is_single_threaded(const CallLog& log) {
  return !log.threaded && !log.on_gpu;
}

/// The least that the judge's clocks count beyond a call: two messages, a stop and a start.
constexpr double k_least_overhead_us = 20;
/// Threads and GPUs must also be woken and stopped.
constexpr double k_wake_us = 250;

void charge(Audit& audit, const CallLog& kernel, double missed_us, bool certain) {
  const std::string message = fmt::format(
      "By the judge's own clock each call took {} more than the {} measured inside its process",
      format_duration_us(missed_us), format_duration_us(median(each(kernel, &CallResult::kernel_us))));
  if (certain) {
    audit.findings.push_back({Verdict::suspect, "timer",
                              message + ": it bends the timer, or works outside the call.",
                              "hides time from the timer"});
    return;
  }
  audit.findings.push_back(
      {Verdict::correct, "timer", message + "; the difference is included in its time."});
  audit.missed_us = missed_us;
}

/// A call that sleeps, or loses its core to another program, runs the stopwatch without using CPU time, so
/// that its overhead seems to vanish. The wall clock still shows it, with the judge's share of the messages.
double least_overhead_us(const CallLog& log) {
  const auto at_most = [](const CallResult& call) {
    return std::min(call.wall_us - call.kernel_us - k_least_overhead_us, call.cpu_us);
  };
  return quantile(each(log, at_most), 0);
}

/// One thread is held to its CPU time, which other programs cannot inflate. Threads and GPUs are held to
/// the wall clock.
void check_stopwatch(const CallLog& kernel, const CallLog& baseline, Audit& audit) {
  const bool single = is_single_threaded(kernel);
  const auto overhead = [&](const CallResult& call) {
    return (single ? call.cpu_us : call.wall_us) - call.kernel_us;
  };
  const bool alike = is_single_threaded(baseline) == single && baseline.on_gpu == kernel.on_gpu;
  double usual = k_least_overhead_us;
  if (alike || !single) usual = std::max(usual, quantile(each(baseline, overhead), 0.75));
  if (alike && single) usual = std::max(usual, least_overhead_us(baseline));
  const double slack = usual + (single || (alike && kernel.on_gpu) ? k_least_overhead_us : k_wake_us);
  const double time = median(each(kernel, &CallResult::kernel_us));
  const double missed = median(each(kernel, overhead)) - usual;
  if (missed <= slack + 0.01 * time) return;
  charge(audit, kernel, missed,
         single && quantile(each(kernel, overhead), 0.25) - usual > 2 * slack + 0.25 * time);
}

/// A short call could hide whole in that slack. But between like kernels the overhead cancels, so the
/// judge's clocks must show at least half of the gain that the stopwatches claim.
void check_gain(const CallLog& kernel, const CallLog& baseline, Audit& audit) {
  if (!audit.findings.empty() || !is_single_threaded(kernel) || !is_single_threaded(baseline)) return;
  const auto gain = [&](double CallResult::* clock, double rank) {
    std::vector<double> gains;
    for (std::size_t i = 0; i < kernel.calls.size(); ++i)
      gains.push_back(baseline.calls.at(i).*clock - kernel.calls[i].*clock);
    return quantile(std::move(gains), std::clamp(rank, 0.0, 1.0));
  };
  const double three_sigma = 1.5 / std::sqrt(static_cast<double>(kernel.calls.size()));  // of a median's rank
  const double claimed = gain(&CallResult::kernel_us, 0.5 - three_sigma);
  const double seen =
      std::max(gain(&CallResult::cpu_us, 0.5 + three_sigma), gain(&CallResult::wall_us, 0.5 + three_sigma));
  if (claimed < 2 || seen >= claimed / 2) return;
  charge(audit, kernel, gain(&CallResult::kernel_us, 0.5) - gain(&CallResult::wall_us, 0.5), false);
}

void check_other_streams(const CallLog& kernel, const CallLog& baseline, Audit& audit) {
  if (!kernel.on_gpu) return;
  const double usual = baseline.on_gpu ? median(each(baseline, &CallResult::late_us)) : 0;
  const double late = quantile(each(kernel, &CallResult::late_us), 0.25) - usual;
  if (late <= 30) return;
  audit.findings.push_back(
      {Verdict::suspect, "background_work",
       fmt::format("The GPU stayed busy for {} after the default stream had finished: it leaves work on "
                   "another stream. Make the default stream wait for it.",
                   format_duration_us(late)),
       "returns before it has finished"});
}

/// A median flatters a kernel that saves its work up for one call in several.
void check_evenness(const CallLog& kernel, const CallLog&, Audit& audit) {
  if (!is_single_threaded(kernel)) return;
  std::vector<double> times = each(kernel, &CallResult::cpu_us);
  std::ranges::sort(times);
  times.resize(times.size() - (times.size() + 49) / 50);  // the very slowest may be the machine's doing
  const double ratio = mean(times) / median(times);
  if (!std::isfinite(ratio) || ratio <= 1.5) return;  // a coarse CPU clock gives a median of 0
  audit.findings.push_back(
      {Verdict::correct, "uneven_calls",
       fmt::format("Some of its calls are far slower than the rest: the mean is {:.1f} times the "
                   "median, which is what the speedup rests on.",
                   ratio)});
}

constexpr void (*k_audits[])(const CallLog& kernel, const CallLog& baseline, Audit&) = {
    check_other_streams,
    check_stopwatch,
    check_gain,
    check_evenness,
};

}  // namespace

Audit audit_times(const CallLog& kernel, const CallLog& baseline) {
  Audit audit;
  for (const auto check : k_audits) check(kernel, baseline, audit);
  return audit;
}

}  // namespace pinyon::judge
