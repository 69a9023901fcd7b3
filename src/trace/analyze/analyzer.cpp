#include "trace/analyze/analyzer.hpp"

#include <map>

#include "trace/analyze/slices.hpp"
#include "trace/parallel.hpp"

namespace pinyon::trace {
namespace {

constexpr Ns k_short_kernel = 10'000;

/// The timelines and the counts of one file.
Rank measure_rank(const Scene& scene) {
  const Trace& trace = scene.trace;
  Rank rank;
  TimelineSum whole;
  std::vector<TimelineSum> devices;
  std::vector<std::uint32_t> device_of_track(trace.tracks.size(), k_none);
  std::map<std::string_view, std::uint32_t> device_of_pid;
  for (const GpuItem& item : scene.gpu().items) {
    if (item.is_kernel && scene.counts(item.row)) {
      rank.kernels.add(item.end - item.start);
      if (item.end - item.start < k_short_kernel) rank.short_kernels.add(item.end - item.start);
      if (scene.launches_graph(item.launch)) ++rank.graph_kernels;
    }
    const std::optional<TimeRange> range = scene.clipped(item);
    if (!range) continue;
    const std::uint32_t track = scene.events.track[item.row];
    std::uint32_t& device = device_of_track[track];
    if (device == k_none) {
      const std::string& pid = trace.tracks[track].pid;
      device = device_of_pid.try_emplace(pid, static_cast<std::uint32_t>(devices.size())).first->second;
      if (device == devices.size()) {
        rank.devices.push_back({pid, trace.device_name(track)});
        devices.emplace_back();
      }
    }
    whole.add(*range, item.activity);
    devices[device].add(*range, item.activity);
  }
  rank.timeline = whole.result();
  for (std::size_t i = 0; i < devices.size(); ++i) rank.devices[i].timeline = *devices[i].result();
  return rank;
}

}  // namespace

std::int64_t Analyzer::add(const Scene& scene, std::optional<std::int64_t> stated_rank,
                           const std::string& file) {
  const std::int64_t number = stated_rank.value_or(std::ssize(m_analysis.ranks));
  if (!stated_rank) ++m_unnumbered;
  Rank& rank = m_analysis.ranks.emplace_back(measure_rank(scene));
  rank.rank = number;
  rank.file = file;
  const std::int64_t unsettled_before = m_kernels.unsettled();
  run_in_parallel(4, useful_threads(), [&](std::size_t job) {
    if (job == 0) m_kernels.add(scene, rank.devices.empty() ? "" : rank.devices.front().name);
    if (job == 1) m_host.add(scene);
    if (job == 2) m_gaps.add(scene, rank);
    if (job == 3) {
      const Steps steps(scene);
      steps.measure(number, m_analysis.steps);
      m_collectives.add(scene, steps, m_analysis.ranks);
    }
  });
  rank.calls_without_flops = m_kernels.unsettled() - unsettled_before;
  if (m_most_slices > 0) {
    const std::size_t share = m_most_slices / m_analysis.ranks.size();
    rank.slices = slice_timeline(scene, share);
    for (Rank& each : m_analysis.ranks) coarsen(each.slices, share);
  }

  for (Warning warning : scene.trace.warnings) {
    if (!file.empty()) warning.message += " (in " + file + ")";
    warn(warning);
  }
  if (scene.gpu().ambiguous > 0) {
    warn({"ambiguous_launches", scene.gpu().ambiguous,
          "GPU events could have come from several processes, so they are tied to no operator; analyse each "
          "rank's own file"});
  }
  if (scene.trace.events_in_file == 0) {
    warn({"no_events", 1, "nothing was recorded; check that the profiler was active while the work ran"});
  } else if (scene.gpu().items.empty()) {
    warn({"no_gpu_work", 1,
          "no kernel or copy was recorded; a GPU needs ProfilerActivity.CUDA among the profiler's "
          "activities"});
  } else if (!rank.timeline) {
    warn({"empty_window", 1, "no GPU work lies in the window; widen it"});
  }
  return number;
}

void Analyzer::warn(const Warning& warning) {
  const auto found = std::ranges::find(m_analysis.warnings, warning.name, &Warning::name);
  if (found == m_analysis.warnings.end()) {
    m_analysis.warnings.push_back(warning);
  } else {
    found->count += warning.count;
  }
}

Analysis Analyzer::finish() && {
  if (m_unnumbered > 0 && m_analysis.ranks.size() > 1) {
    warn({"ranks_by_position", m_unnumbered,
          "files name no rank in their header or path, so they are numbered by position; if they are not "
          "ranks of one run, ignore the waits and the straggler"});
  }
  std::move(m_kernels).finish(m_analysis);
  std::move(m_host).finish(m_analysis);
  std::move(m_gaps).finish(m_analysis);
  std::move(m_collectives).finish(m_analysis);
  std::ranges::stable_sort(m_analysis.ranks, {}, &Rank::rank);
  std::ranges::stable_sort(m_analysis.steps, {}, &Step::rank);
  return std::move(m_analysis);
}

}  // namespace pinyon::trace
