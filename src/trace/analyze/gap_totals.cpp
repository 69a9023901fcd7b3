// A gap ends when the next work starts, so its cause lies in the story of that work's launch. The gap has
// up to three parts: before the launch began, during the call, and after it. The largest part decides.
#include <ranges>

#include "base/text.hpp"
#include "trace/analyze/steps.hpp"
#include "trace/analyze/totals.hpp"

namespace pinyon::trace {
namespace {

/// Queued work starts within this time unless something holds it back.
constexpr Ns k_dispatch_time = 30'000;
/// Even on a GPU that has gone to sleep, launched work starts within this time.
constexpr Ns k_longest_launch = 1'000'000;
/// An asynchronous copy that takes the host longer than this has blocked it.
constexpr Ns k_blocking_copy_time = 50'000;
/// Other threads are searched only for gaps this long.
constexpr Ns k_long_gap = 100'000;
/// How many events before a gap or a launch are searched for a blocking call or a stream wait.
constexpr int k_look_back = 200;

enum class Call : std::uint8_t { none, launch, blocking, async_copy, stream_wait, step_mark };

Call call_of(const Label& label) {
  const auto has = [&](std::string_view part) { return contains(label.name, part); };
  if (marks_step(label)) return Call::step_mark;
  if (label.role != Role::runtime) return Call::none;
  if (has("StreamWait")) return Call::stream_wait;
  if (has("Synchronize")) return Call::blocking;
  if (has("Memcpy") || has("Free")) return has("Async") ? Call::async_copy : Call::blocking;
  return has("Launch") ? Call::launch : Call::none;
}

struct Finding {
  Cause cause = Cause::unknown;
  Row during = k_none;
};

/// The host's threads that may have an event during a wait, for waits that come in time order.
class LiveThreads {
 public:
  struct Thread {
    std::uint32_t track = 0;
    TimeRange life;
  };

  explicit LiveThreads(const Scene& scene) {
    for (std::uint32_t track = 0; track < scene.trace.tracks.size(); ++track) {
      const std::span<const Row> rows = scene.host().thread(track);
      if (rows.empty()) continue;
      TimeRange life{scene.events.start[rows.front()], scene.events.end(rows.front())};
      for (const Row row : rows) life.end = std::max(life.end, scene.events.end(row));
      m_coming.push_back({track, life});
    }
    std::ranges::sort(m_coming, std::greater(), [](const Thread& thread) { return thread.life.begin; });
  }

  const std::vector<Thread>& during(TimeRange wait) {
    for (; !m_coming.empty() && m_coming.back().life.begin <= wait.end; m_coming.pop_back())
      m_live.push_back(m_coming.back());
    std::erase_if(m_live, [&](const Thread& thread) { return thread.life.end < wait.begin; });
    return m_live;
  }

 private:
  std::vector<Thread> m_coming;
  std::vector<Thread> m_live;
};

class Detective {
 public:
  explicit Detective(const Scene& scene) : m_scene(scene), m_events(scene.events) {
    for (const Label& label : scene.trace.labels) m_calls.push_back(call_of(label));
  }

  /// Gaps must come in time order.
  Finding explain(TimeRange gap, const GpuItem& previous, const GpuItem& next) {
    const Row launch = next.launch;
    if (launch == k_none)
      return {Cause::unknown, gap.end - gap.begin >= k_long_gap ? activity(gap, k_none) : k_none};
    const Ns length = gap.end - gap.begin;
    const Ns called = std::clamp(m_events.start[launch], gap.begin, gap.end);
    const Ns returned = std::clamp(m_events.end(launch), gap.begin, gap.end);
    if (2 * (called - gap.begin) >= length) {
      const Row blocker = blocked_by({gap.begin, called}, launch);
      if (blocker != k_none) return {Cause::synchronisation, operator_around(blocker)};
      return {Cause::host, activity({gap.begin, called}, m_events.track[launch])};
    }
    const Ns queued = gap.end - returned;
    const bool was_queued = m_events.end(launch) <= gap.begin;
    if (2 * queued >= length) {
      const bool slow = queued >= k_dispatch_time;
      const bool changes_stream = m_events.track[previous.row] != m_events.track[next.row];
      if (was_queued ? slow || changes_stream
                     : queued >= k_longest_launch || (slow && follows_stream_wait(launch))) {
        return {Cause::stream, slow ? activity(gap, m_events.track[launch]) : k_none};
      }
    }
    return {Cause::launch, was_queued ? k_none : launch};
  }

 private:
  Call call(Row row) const { return m_calls[m_events.label[row]]; }
  auto newest_first(Row launch) const {
    return m_scene.host().started_by(m_events.track[launch], m_events.start[launch]) | std::views::reverse;
  }

  /// Time spent blocked is time by which the host could have run ahead. If it would have closed half of the
  /// wait, this gives the longest of the blocking calls.
  Row blocked_by(TimeRange wait, Row launch) const {
    Row longest = k_none;
    Ns blocked = 0;
    bool reaches_gap = false;
    int steps_before = 0;
    for (const Row row : newest_first(launch)) {
      if (row == launch) continue;
      const bool before = m_events.start[row] <= wait.begin;
      if (before && (call(row) == Call::launch || ++steps_before > k_look_back)) break;
      const Ns duration = m_events.duration[row];
      if (call(row) != Call::blocking && (call(row) != Call::async_copy || duration < k_blocking_copy_time))
        continue;
      reaches_gap = reaches_gap || m_events.end(row) + k_dispatch_time >= wait.begin;
      blocked += duration;
      if (longest == k_none || duration > m_events.duration[longest]) longest = row;
    }
    return reaches_gap && 2 * blocked >= wait.end - wait.begin ? longest : k_none;
  }

  bool follows_stream_wait(Row launch) const {
    for (const Row row : newest_first(launch) | std::views::take(k_look_back)) {
      if (call(row) == Call::stream_wait) return true;
      if (call(row) == Call::launch && row != launch) break;
    }
    return false;
  }

  /// The operator as the user wrote it: aten::item, not the aten::_local_scalar_dense within it.
  Row operator_around(Row row) const {
    Row found = row;
    m_scene.host().climb(m_scene.host().parent(row), [&](Row around) {
      const Label& label = m_scene.trace.label(around);
      if (label.role != Role::op || !label.name.starts_with("aten::")) return false;
      found = around;
      return true;
    });
    return found;
  }

  /// The innermost event that fills half of the wait. Any such event holds the wait's middle.
  Row activity_on(TimeRange wait, std::uint32_t track) const {
    const Ns length = wait.end - wait.begin;
    const std::span<const Row> started = m_scene.host().started_by(track, wait.begin + length / 2);
    Row found = k_none;
    m_scene.host().climb(started.empty() ? k_none : started.back(), [&](Row row) {
      const Ns shared = std::min(m_events.end(row), wait.end) - std::max(m_events.start[row], wait.begin);
      if (2 * shared >= length && call(row) != Call::step_mark) found = row;
      return found == k_none;
    });
    if (found == k_none || m_scene.trace.role(found) != Role::op) return found;
    return m_scene.trace.label(found).name.starts_with("aten::") ? operator_around(found) : found;
  }

  /// On the launching thread, else on the thread whose event fits the wait most closely.
  Row activity(TimeRange wait, std::uint32_t track) {
    Row found = track == k_none ? k_none : activity_on(wait, track);
    if (found != k_none || wait.end - wait.begin < k_long_gap) return found;
    if (!m_threads) m_threads.emplace(m_scene);
    const auto fit = [&](Row row) { return std::pair(m_events.duration[row], m_events.track[row]); };
    for (const LiveThreads::Thread& other : m_threads->during(wait)) {
      const Row row = activity_on(wait, other.track);
      // Python frames of other threads are mostly those of idle helpers.
      if (row == k_none || m_scene.trace.role(row) == Role::python) continue;
      if (found == k_none || fit(row) < fit(found)) found = row;
    }
    return found;
  }

  const Scene& m_scene;
  const Events& m_events;
  std::vector<Call> m_calls;
  std::optional<LiveThreads> m_threads;
};

/// A gap before its names are looked up.
struct Sighting {
  TimeRange range;
  Finding finding;
  Row previous;
  Row next;

  Ns length() const { return range.end - range.begin; }
};

void keep_longest(std::vector<Sighting>& sightings, std::size_t most) {
  if (sightings.size() <= most) return;
  std::ranges::nth_element(sightings, sightings.begin() + static_cast<std::ptrdiff_t>(most), {},
                           [](const Sighting& gap) { return std::pair(-gap.length(), gap.range.begin); });
  sightings.resize(most);
}

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, k_causes> k_names{"host", "synchronisation", "launch", "stream",
                                                           "unknown"};
  return k_names[static_cast<std::size_t>(cause)];
}

void GapTotals::add(const Scene& scene, Rank& rank) {
  Detective detective(scene);
  const std::vector<Label>& labels = scene.trace.labels;
  std::vector<Sighting> sightings;
  std::vector<std::array<Tally, k_causes>> stalls(labels.size() + 1);  // the last is for no label
  std::optional<Ns> origin;
  const GpuItem* last = nullptr;  // to end so far
  Ns busy_until = 0;
  for (const GpuItem& item : scene.gpu().items) {
    if (!origin && item.placed) origin = item.start;
    const std::optional<TimeRange> range = scene.clipped(item);
    if (!range) continue;
    if (last != nullptr && range->begin > busy_until) {
      const TimeRange gap{busy_until, range->begin};
      const Finding finding = detective.explain(gap, *last, item);
      const std::size_t during =
          finding.during == k_none ? labels.size() : scene.events.label[finding.during];
      stalls[during][static_cast<std::size_t>(finding.cause)].add(gap.end - gap.begin);
      sightings.push_back({gap, finding, last->row, item.row});
      if (sightings.size() / 2 > std::max<std::size_t>(m_most_gaps, 1000))
        keep_longest(sightings, m_most_gaps);
    }
    if (last == nullptr || range->end > busy_until) {
      last = &item;
      busy_until = range->end;
    }
  }

  for (std::size_t during = 0; during < stalls.size(); ++during) {
    for (std::size_t cause = 0; cause < k_causes; ++cause) {
      const Tally& tally = stalls[during][cause];
      if (tally.count == 0) continue;
      const Stall stall{static_cast<Cause>(cause), during < labels.size() ? labels[during].name : ""};
      m_stalls.try_emplace({stall.cause, stall.during}, stall)
          .first->second.gaps.add(tally.time, tally.count);
      rank.idle_by_cause[cause].add(tally.time, tally.count);
    }
  }
  keep_longest(sightings, m_most_gaps);
  std::vector<Gap::Text> texts(labels.size() + 1);
  const auto name = [&](Row row) {
    const std::size_t label = row == k_none ? labels.size() : scene.events.label[row];
    if (!texts[label]) {
      texts[label] =
          std::make_shared<const std::string>(row == k_none                     ? ""
                                              : is_gpu_work(labels[label].role) ? scene.gpu().names[label]
                                                                                : labels[label].name);
    }
    return texts[label];
  };
  for (const Sighting& gap : sightings) {
    m_gaps.push_back({.rank = rank.rank,
                      .start = gap.range.begin - *origin,
                      .duration = gap.length(),
                      .cause = gap.finding.cause,
                      .during = name(gap.finding.during),
                      .previous = name(gap.previous),
                      .next = name(gap.next)});
  }
}

void GapTotals::finish(Analysis& analysis) && {
  std::ranges::sort(m_gaps, {},
                    [](const Gap& gap) { return std::tuple(-gap.duration, gap.rank, gap.start); });
  m_gaps.resize(std::min(m_gaps.size(), m_most_gaps));
  analysis.gaps = std::move(m_gaps);
  analysis.stalls = largest_first(std::move(m_stalls), [](const Stall& stall) { return stall.gaps.time; });
}

}  // namespace pinyon::trace
