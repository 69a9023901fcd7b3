#include "trace/analysis.hpp"

#include "trace/analyze/analyzer.hpp"
#include "trace/folder.hpp"

namespace pinyon::trace {

std::optional<Timeline> Analysis::timeline() const {
  std::optional<Timeline> sum;
  for (const Rank& rank : ranks) {
    if (!rank.timeline) continue;
    if (!sum) sum.emplace();
    for (Ns Timeline::* part : {&Timeline::compute, &Timeline::exposed_comm, &Timeline::exposed_copy,
                                &Timeline::idle, &Timeline::comm}) {
      (*sum).*part += (*rank.timeline).*part;
    }
  }
  return sum;
}

const Stall* Analysis::main_stall(Cause cause) const {
  Ns all = 0;
  const Stall* main = nullptr;
  for (const Stall& stall : stalls) {
    if (stall.cause != cause) continue;
    all += stall.gaps.time;
    if (main == nullptr && !stall.during.empty()) main = &stall;
  }
  return main != nullptr && 5 * main->gaps.time >= all ? main : nullptr;
}

Analysis analyze(const Trace& trace, const AnalysisOptions& options, const Work& work) {
  options.window.check();
  work.step("analysing " + trace.origin);
  Analyzer analyzer(options);
  analyzer.add(Scene(trace, options.window), trace.rank.value_or(0), "");
  return std::move(analyzer).finish();
}

Analysis analyze(const fs::path& path, const AnalysisOptions& options, const Work& work) {
  options.window.check();
  const ReadOptions read_options{.args = analysis_args()};
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    ByteSource source = ByteSource::open(path);
    return analyze(read_trace(source, read_options, work), options, work);
  }

  Analyzer analyzer(options);
  const std::vector<Warning> skipped = for_each_trace(
      find_traces(path, work), read_options, work, [&](const fs::path& file, const Trace& trace) {
        const fs::path name = file.lexically_relative(path);
        analyzer.add(Scene(trace, options.window), trace.rank ? trace.rank : rank_in_path(name),
                     name.string());
      });
  for (const Warning& warning : skipped) analyzer.warn(warning);
  Analysis analysis = std::move(analyzer).finish();
  if (!analysis.ranks.empty()) return analysis;
  if (!skipped.empty()) throw bad_input("{}", skipped.front().message);
  throw bad_input("{}: no Chrome trace is in this folder or below it; name the profiler's output folder",
                  path.string());
}

}  // namespace pinyon::trace
