// Where the time went, in one trace or in a folder of ranks. Lists are complete, and sorted by time with
// the largest first, unless their comment says otherwise. Kernel names are demangled and whole.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/work.hpp"
#include "trace/costs.hpp"
#include "trace/trace.hpp"

namespace pinyon::trace {

/// A part of a trace, in percent of its time range.
struct Window {
  double start_pct = 0;
  double end_pct = 100;

  /// Throws unless 0 <= start < end <= 100.
  void check() const;
  bool is_whole() const { return start_pct == 0 && end_pct == 100; }
  TimeRange of(TimeRange range) const;
};

/// Each instant of the span goes to the first of these four that applies, so they add up to it.
struct Timeline {
  Ns compute = 0;
  Ns exposed_comm = 0;
  Ns exposed_copy = 0;
  Ns idle = 0;
  Ns comm = 0;  ///< While any communication ran, hidden or not.

  Ns busy() const { return compute + exposed_comm + exposed_copy; }
  Ns span() const { return busy() + idle; }
};

/// Why the GPU stood idle.
enum class Cause : std::uint8_t {
  host,             ///< The host had not launched the next work yet.
  synchronisation,  ///< Likewise, because it had been blocked waiting for the GPU.
  launch,           ///< The launch was under way.
  stream,           ///< The work was queued, behind another stream or work that the trace lacks.
  unknown,          ///< The trace lacks the launch.
};
inline constexpr std::size_t k_causes = 5;
std::string_view name_of(Cause cause);

struct Tally {
  std::int64_t count = 0;
  Ns time = 0;

  void add(Ns more, std::int64_t times = 1) {
    count += times;
    time += more;
  }
};

struct DeviceTimeline {
  std::string id;  ///< The pid of its events.
  std::string name;
  Timeline timeline;
};

/// A stretch of a rank's timeline. What its three parts leave is idle.
struct Slice {
  Ns duration = 0;
  Ns compute = 0;
  Ns exposed_comm = 0;
  Ns exposed_copy = 0;
  std::shared_ptr<const std::string> main;  ///< The kernel or copy that ran longest in it, if any.
  Ns main_time = 0;
  bool merged = false;  ///< Whether it stands for several shorter ones.
};

/// One trace file.
struct Rank {
  std::int64_t rank = 0;
  std::string file;                     ///< Within the folder, if one was given.
  std::optional<Timeline> timeline;     ///< Of all its devices together; empty without GPU work.
  std::vector<DeviceTimeline> devices;  ///< In order of first use.
  Tally kernels;
  Tally short_kernels;  ///< Under 10 us.
  std::int64_t graph_kernels = 0;
  std::int64_t calls_without_flops = 0;  ///< Its part of the warning flops_unknown.
  std::array<Tally, k_causes> idle_by_cause;
  /// Time in collectives beyond the quickest rank's; empty if none could be matched across ranks.
  std::optional<Ns> collective_wait;
  std::vector<Slice> slices;  ///< In time order; see AnalysisOptions::most_slices.
};

struct Gap {
  std::int64_t rank = 0;
  Ns start = 0;  ///< Since the rank's first GPU work in the whole trace.
  Ns duration = 0;
  Cause cause = Cause::unknown;
  // Gaps are many and their texts few, so they share them. None is null.
  using Text = std::shared_ptr<const std::string>;
  Text during;  ///< What the host was doing; empty if no one thing fills half of the wait.
  Text previous;
  Text next;
};

/// All gaps with one cause during one host activity.
struct Stall {
  Cause cause = Cause::unknown;
  std::string during;
  Tally gaps;
};

/// Where some of a kernel's launches came from. A text is empty if the trace does not say.
struct LaunchSite {
  std::string op;
  std::string module;  ///< The innermost nn.Module's class.
  std::string shapes;  ///< The operator's inputs, as "[8,16]x[16,4]".
  bool in_graph = false;
  Tally launches;
};

struct Kernel {
  std::string name;
  std::string_view kind;  ///< See kernel_kind.
  Tally launches;
  Ns median = 0;
  Ns longest = 0;
  std::vector<LaunchSite> sites;
};

struct NamedTally {
  std::string name;
  Tally tally;
};

/// An operator, annotation or runtime call on the host.
struct HostOperator {
  std::string name;
  std::string category;
  Tally calls;
  Ns self = 0;  ///< Less the operators, annotations and runtime calls within it.
};

/// All calls of a GEMM, attention or convolution operator with the same inputs.
struct CostedOperator {
  std::string name;
  std::string shapes;
  Cost cost;           ///< Of one call.
  Tally calls;         ///< The time of their GPU work; in a trace without any, their time on the host.
  std::string kernel;  ///< The one that took most of that time; empty on the host.
  std::string device;  ///< Its name, if the header gives it.
};

struct Step {
  std::int64_t rank = 0;
  std::string name;
  std::string_view phase;  ///< "prefill", "decode", "mixed", "step" or "compiled_region".
  std::optional<std::int64_t> requests;
  std::optional<std::int64_t> tokens;
  Ns host_time = 0;
  std::optional<Timeline> timeline;  ///< Of the GPU work that it launched, whenever that ran.
  std::int64_t launches = 0;
};

struct Collective {
  std::string name;  ///< As recorded ("allreduce"), else the kernel's.
  Tally calls;
  std::optional<double> bytes;  ///< Over all calls, if each has a recorded size.
  std::optional<Ns> wait;       ///< As Rank::collective_wait.
};

/// The rank that the others waited for most.
struct Straggler {
  std::int64_t rank = 0;
  std::int64_t last_in = 0;  ///< How many of the matched collectives it reached last.
  std::int64_t matched = 0;
  Ns caused_wait = 0;  ///< Summed over the other ranks.
};

struct Analysis {
  std::vector<Rank> ranks;  ///< By rank.
  Tally launches;           ///< Of kernels, over all ranks; so are the lists below.
  std::vector<Kernel> kernels;
  std::vector<NamedTally> kinds;             ///< Kernel time by kernel_kind.
  std::vector<NamedTally> operators;         ///< Kernel time by the operator that launched it.
  std::vector<NamedTally> modules;           ///< Likewise by module.
  std::vector<NamedTally> copies;            ///< Copies and memsets by name.
  std::vector<HostOperator> host_operators;  ///< By self time.
  std::vector<CostedOperator> costed;
  std::vector<Gap> gaps;  ///< The longest AnalysisOptions::most_gaps.
  std::vector<Stall> stalls;
  std::vector<Step> steps;  ///< By rank, then in time order.
  std::vector<Collective> collectives;
  std::optional<Straggler> straggler;
  std::vector<Warning> warnings;

  /// Of all ranks added up; empty without GPU work.
  std::optional<Timeline> timeline() const;
  /// The host activity during which most of that idle time passed. Null unless it has a fifth or more.
  const Stall* main_stall(Cause cause) const;
};

struct AnalysisOptions {
  /// The timeline is cut to it; a launch, operator or step counts if it starts within it.
  Window window;
  std::size_t most_gaps = 10;
  std::size_t most_slices = 0;  ///< Shared out among the ranks.
};

/// `path` is a trace, "-", or a folder with traces at any depth among other files.
Analysis analyze(const fs::path& path, const AnalysisOptions& options, const Work& work);
/// For a trace that is in memory already. It must have been read with at least analysis_args().
Analysis analyze(const Trace& trace, const AnalysisOptions& options, const Work& work);
std::vector<std::string> analysis_args();

/// One sentence on what matters most.
std::string headline(const Analysis& analysis);

}  // namespace pinyon::trace
