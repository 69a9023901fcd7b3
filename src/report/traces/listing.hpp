// A trace's events summed by category and name: the plain listing that every Chrome-trace format has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/reading/input.hpp"
#include "trace/analyze/analyzer.hpp"

namespace pinyon::report {

class TraceListing {
 public:
  struct Group {
    std::string category;
    std::string name;
    trace::Role role = trace::Role::other;
    std::string first_args;
    std::pair<trace::Ns, std::size_t> order;  ///< Its first event's time, and its place among first events.
    trace::Tally events;
    trace::Ns shortest = 0;
    trace::Ns longest = 0;
    std::optional<trace::Ns> self;  ///< Of host events that the trace engine ranks.
    std::vector<double> times_us;   ///< Of every kernel launch; otherwise of the first few events.
    bool is_total = false;          ///< One of clang's sums over a whole phase.
  };

  explicit TraceListing(Report& report) : m_report(report) {}

  /// Ranks of one run may be added one after another.
  void add(const trace::Trace& trace, const Work& work);
  const std::map<std::pair<std::string, std::string>, Group>& groups() const { return m_groups; }

  /// Sets the report's listing and its analysis.
  void finish(Domain host_domain);
  /// After finish: the ranked host events, whose durations are self times.
  std::vector<Unit> host_units(Domain domain) const;

 private:
  void take_analysis();
  std::string tagged_name(const Group& group, bool is_shared) const;

  trace::Analyzer m_analyzer{{.most_gaps = 0}};
  Report& m_report;
  std::map<std::pair<std::string, std::string>, Group> m_groups;  ///< By name, then category.
};

}  // namespace pinyon::report
