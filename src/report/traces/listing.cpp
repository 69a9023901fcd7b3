#include "report/traces/listing.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/reading/units.hpp"
#include "trace/raw_json.hpp"

namespace pinyon::report {
namespace {

constexpr std::size_t k_listed_times = 64;

/// torch.compile's bookkeeping, which holds the real work and would otherwise look like it.
bool is_dispatch(std::string_view name) {
  return contains(name, "CompiledFunction") ||
         std::ranges::any_of(std::array{"Torch-Compiled Region", "TorchDynamo ", "Pregraph bytecode",
                                        "AOTDispatcher ", "## Call CompiledFxGraph"},
                             [&](const char* start) { return name.starts_with(start); });
}

void add_args(Report& report, Unit& unit, std::string_view args) {
  for (const trace::JsonMember& arg : trace::json_members(args)) {
    const std::string key = "arg:" + arg.key;
    if (arg.value.starts_with('"')) {
      add_raw_text(report, unit, key, trace::json_text(arg.value));
    } else if (arg.value == "true" || arg.value == "false") {
      add_raw_flag(report, unit, key, arg.value == "true");
    } else if (const auto number = parse_number(arg.value)) {
      add_raw(report, unit, key, if_known(*number));
    } else if (arg.key == "grid" || arg.key == "block") {
      unit.raw.push_back({report.pool->key({.name = key}), RawJson{&report.pool->keep(arg.value)}});
    }
  }
}

}  // namespace

void TraceListing::add(const trace::Trace& trace, const Work& work) {
  const trace::Events& events = trace.events;
  const bool is_clang = m_report.format == format::k_clang_trace.name;
  std::vector<Group*> by_label(trace.labels.size());
  for (trace::Row row = 0; row < events.size(); ++row) {
    if (events.phase[row] != 'X' && events.phase[row] != 'B') continue;
    Group*& group = by_label[events.label[row]];
    const trace::Ns time = events.duration[row];
    if (group == nullptr) {
      const trace::Label& label = trace.label(row);
      if (trim(label.name).empty()) continue;
      const Group fresh{.category = label.category,
                        .name = label.name,
                        .role = label.role,
                        .first_args = label.first_args,
                        .order = {events.start[row], m_groups.size()},
                        .shortest = time,
                        .is_total = is_clang && label.name.starts_with("Total ")};
      group = &m_groups.try_emplace({label.name, label.category}, fresh).first->second;
    }
    group->events.add(time);
    group->shortest = std::min(group->shortest, time);
    group->longest = std::max(group->longest, time);
    if (group->role == trace::Role::kernel || group->times_us.size() < k_listed_times)
      group->times_us.push_back(trace::to_us(time));
  }
  work.step("analysing " + trace.origin);
  m_analyzer.add(trace::Scene(trace, {}), trace.rank, "");
  for (const Warning& warning : trace.warnings) m_report.warn(warning.name, warning.message, warning.count);
}

std::vector<Unit> TraceListing::host_units(Domain domain) const {
  std::vector<Unit> units;
  for (const auto& [key, group] : m_groups) {
    if (!group.self) continue;
    units.push_back({.name = m_report.pool->keep(group.name),
                     .domain = domain,
                     .calls = group.events.count,
                     .duration_us = trace::to_us(*group.self)});
  }
  return units;
}

std::string TraceListing::tagged_name(const Group& group, bool is_shared) const {
  std::string name = group.name;
  const bool has_tag = group.is_total || is_dispatch(name);
  if (has_tag) name += group.is_total ? " [total]" : " [dispatch]";
  const bool is_overhead = group.category == "Trace" || group.category == "overhead";
  if (!group.category.empty() && (is_shared || (is_overhead && !has_tag)))
    name += " [" + group.category + "]";
  return name;
}

void TraceListing::take_analysis() {
  trace::Analysis analysis = std::move(m_analyzer).finish();
  for (const trace::HostOperator& op : analysis.host_operators) {
    const auto found = m_groups.find({op.name, op.category});
    if (found != m_groups.end() && !found->second.is_total) found->second.self = op.self;
  }
  m_report.trace = std::make_shared<trace::Analysis>(trace::Analysis{.ranks = std::move(analysis.ranks),
                                                                     .launches = analysis.launches,
                                                                     .costed = std::move(analysis.costed),
                                                                     .stalls = std::move(analysis.stalls)});
}

void TraceListing::finish(Domain host_domain) {
  take_analysis();
  std::vector<const Group*> groups;
  std::map<std::string_view, int> categories;
  for (const auto& [key, group] : m_groups) {
    groups.push_back(&group);
    ++categories[group.name];
  }
  std::ranges::sort(groups, {}, &Group::order);
  std::deque<Unit>& listing = m_report.listing.emplace();
  for (const Group* group : groups) {
    const bool on_gpu = host_domain == Domain::framework_op && trace::is_gpu_work(group->role);
    Unit& unit = listing.emplace_back(
        Unit{.name = m_report.pool->keep(tagged_name(*group, categories[group->name] > 1)),
             .domain = on_gpu ? Domain::gpu_kernel : host_domain,
             .calls = group->events.count,
             .duration_us = trace::to_us(group->events.time)});
    const auto summed =
        group->is_total ? trace::json_integer(trace::json_member(group->first_args, "count")) : std::nullopt;
    if (summed > 0) unit.calls = *summed;
    if (group->self) unit.metrics.set(term::k_self_time_us, trace::to_us(*group->self));

    if (m_report.format != format::k_clang_trace.name) add_raw_text(m_report, unit, "cat", group->category);
    add_raw(m_report, unit, "calls", static_cast<double>(unit.calls));
    add_raw(m_report, unit, "total_time_us", unit.duration_us);
    add_raw(m_report, unit, "avg_time_us",
            trace::to_us(group->events.time) / static_cast<double>(unit.calls));
    if (unit.calls == group->events.count) {
      add_raw(m_report, unit, "min_time_us", trace::to_us(group->shortest));
      add_raw(m_report, unit, "max_time_us", trace::to_us(group->longest));
      const std::span times(group->times_us.data(), std::min(group->times_us.size(), k_listed_times));
      unit.raw.push_back({m_report.pool->key({.name = "durs_us"}),
                          RawJson{&m_report.pool->keep(fmt::format("[{}]", fmt::join(times, ",")))}});
    }
    add_args(m_report, unit, group->first_args);
  }
}

}  // namespace pinyon::report
