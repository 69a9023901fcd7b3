#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/analysis.hpp"

namespace pinyon::trace {
namespace {

/// Idle time, communication or copies lead the sentence from this share of the span.
constexpr double k_notable_share = 0.15;

std::string percent(Ns part, Ns whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * to_us(part) / to_us(whole) : 0);
}

std::string duration(Ns time) {
  return format_duration_us(to_us(time));
}

std::string about_idle(const Analysis& analysis, Ns idle) {
  std::array<Tally, k_causes> by_cause{};
  for (const Stall& stall : analysis.stalls) {
    by_cause[static_cast<std::size_t>(stall.cause)].add(stall.gaps.time, stall.gaps.count);
  }
  const auto* worst = std::ranges::max_element(by_cause, {}, &Tally::time);
  const auto cause = static_cast<Cause>(worst - by_cause.begin());
  constexpr std::array<std::string_view, k_causes> k_phrases{
      "is waiting for the host", "follows synchronisations", "is launch latency",
      "is queued work waiting for another stream, or for work that the trace lacks",
      "comes before work whose launch the trace lacks"};
  const std::string text =
      fmt::format("{} of that {}", percent(worst->time, idle), k_phrases[static_cast<std::size_t>(cause)]);
  if (cause == Cause::stream || cause == Cause::unknown) return text;
  if (const Stall* stall = analysis.main_stall(cause)) {
    return fmt::format("{}, {} of it in {}", text, duration(stall->gaps.time), shorten(stall->during, 80));
  }
  return worst->count == 1 ? text
                           : fmt::format("{}, in {} gaps{} that average {}", text, worst->count,
                                         analysis.ranks.size() > 1 ? " over all ranks" : "",
                                         duration(worst->time / worst->count));
}

Ns collective_wait(const Analysis& analysis) {
  Ns waited = 0;
  for (const Rank& rank : analysis.ranks) waited += rank.collective_wait.value_or(0);
  return waited;
}

/// A straggler that costs much deserves the sentence even if something else costs more.
std::string about_straggler(const Analysis& analysis, Ns span) {
  const Ns waited = collective_wait(analysis);
  if (!analysis.straggler || to_us(waited) < k_notable_share * to_us(span)) return "";
  return fmt::format("; collectives also wait {} of the time, most of all for rank {}", percent(waited, span),
                     analysis.straggler->rank);
}

std::string about_communication(const Analysis& analysis, Ns comm) {
  const Ns waited = collective_wait(analysis);
  if (analysis.straggler && 4 * waited >= comm) {
    return fmt::format(
        "{} of the time in collectives is waiting for other ranks, most of all for rank {} ({})",
        percent(waited, std::max(waited, comm)), analysis.straggler->rank,
        duration(analysis.straggler->caused_wait));
  }
  if (analysis.collectives.empty()) return "its kernels started before the window";
  const Collective& top = analysis.collectives.front();
  return fmt::format("the largest collective is {} ({})", short_name(top.name), duration(top.calls.time));
}

std::string about_kernels(const Analysis& analysis) {
  if (analysis.kernels.empty()) return "no kernel starts in it";
  const Ns total = analysis.launches.time;
  const Kernel& top = analysis.kernels.front();
  return fmt::format("{} kernels take {} of kernel time, and the largest single kernel, {}, takes {}",
                     analysis.kinds.front().name, percent(analysis.kinds.front().tally.time, total),
                     short_name(top.name), percent(top.launches.time, total));
}

std::string without_timeline(const Analysis& analysis) {
  const auto warns = [&](std::string_view name) {
    return std::ranges::count(analysis.warnings, name, &Warning::name) > 0;
  };
  if (warns("empty_window")) return "No GPU work lies in this window of the trace.";
  if (!warns("no_gpu_work")) return "The trace holds no events.";
  const std::string_view start =
      warns("cut_off") ? "There is no GPU work before the cut" : "This is a CPU-only trace, with no GPU work";
  if (analysis.host_operators.empty()) return fmt::format("{}, and it has no host operators either.", start);
  Ns total = 0;
  for (const HostOperator& op : analysis.host_operators) total += op.self;
  const HostOperator& top = analysis.host_operators.front();
  return fmt::format("{}; on the host, {} takes the most self time ({}, {}).", start, short_name(top.name),
                     duration(top.self), percent(top.self, total));
}

}  // namespace

std::string headline(const Analysis& analysis) {
  const std::optional<Timeline> sum = analysis.timeline();
  if (!sum) return without_timeline(analysis);
  const auto files =
      std::ranges::count_if(analysis.ranks, [](const Rank& rank) { return rank.timeline.has_value(); });
  const auto share = [&](Ns part) {
    return fmt::format("{} of {}{}", percent(part, sum->span()), duration(sum->span() / files),
                       files > 1 ? fmt::format(" (mean of {} traces)", files) : "");
  };
  const Ns worst = std::max({sum->idle, sum->exposed_comm, sum->exposed_copy});
  if (worst == 0 || to_us(worst) < k_notable_share * to_us(sum->span())) {
    return fmt::format("The GPU computes for {}: {}.", share(sum->compute), about_kernels(analysis));
  }
  if (worst == sum->idle) {
    return fmt::format("The GPU is idle for {}: {}{}.", share(worst), about_idle(analysis, worst),
                       about_straggler(analysis, sum->span()));
  }
  if (worst == sum->exposed_comm) {
    return fmt::format("Exposed communication takes {}: {}.", share(worst),
                       about_communication(analysis, sum->comm));
  }
  return fmt::format(
      "Exposed copies take {}{}.", share(worst),
      analysis.copies.empty() ? "" : ": the largest is " + short_name(analysis.copies.front().name));
}

}  // namespace pinyon::trace
