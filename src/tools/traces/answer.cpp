#include "tools/traces/answer.hpp"

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "base/text.hpp"
#include "tools/bounds.hpp"

namespace pinyon::tools {
namespace {

using trace::Ns;
using trace::to_us;

/// With the default `top`, an answer fits in this many bytes as `--json` prints it, for one rank.
constexpr std::size_t k_budget = 5900;
constexpr std::size_t k_budget_per_rank = 800;
constexpr std::size_t k_text_bytes = 100;

Json share_pct(Ns part, Ns whole) {
  return whole > 0 ? Json(rounded(100 * to_us(part) / to_us(whole), 4)) : Json();
}

class Writer {
 public:
  Writer(const trace::Analysis& analysis, const TraceView& view) : m_analysis(analysis), m_view(view) {}

  template <class Row>
  Json list(const std::vector<Row>& rows) const {
    Json items = Json::array();
    for (std::size_t i = 0; i < std::min(rows.size(), m_view.top); ++i) items.push_back(row(rows[i]));
    return items;
  }

  Json row(const trace::Rank& rank) const {
    Json json{{"rank", rank.rank}};
    set(json, "file", rank.file, SIZE_MAX);
    if (!rank.devices.empty()) set(json, "device", rank.devices.front().name);
    set_timeline(json, rank.timeline);
    if (rank.collective_wait) json["collective_wait_us"] = to_us(*rank.collective_wait);
    for (std::size_t cause = 0; cause < trace::k_causes; ++cause) {
      const Ns time = rank.idle_by_cause[cause].time;
      if (time > 0)
        json["idle_by_cause_us"][std::string(name_of(static_cast<trace::Cause>(cause)))] = to_us(time);
    }
    for (std::size_t i = 0; rank.devices.size() > 1 && i < rank.devices.size(); ++i) {
      Json device{{"id", shorten(rank.devices[i].id, k_text_bytes)}};
      set_timeline(device, rank.devices[i].timeline);
      json["devices"].push_back(std::move(device));
    }
    return json;
  }

  Json row(const trace::Kernel& kernel) const {
    Json json = timed(kernel.name, kernel.launches);
    json["share_pct"] = share_pct(kernel.launches.time, m_analysis.launches.time);
    json["median_us"] = to_us(kernel.median);
    json["kind"] = kernel.kind;
    set_main_site(json, kernel);
    if (!m_view.match.empty()) json["sites"] = list(kernel.sites);
    return json;
  }

  Json row(const trace::LaunchSite& site) const {
    Json json{{"calls", site.launches.count}, {"total_us", to_us(site.launches.time)}};
    set_site(json, site);
    return json;
  }

  Json row(const trace::Gap& gap) const {
    return {{"rank", gap.rank},
            {"start_us", to_us(gap.start)},
            {"duration_us", to_us(gap.duration)},
            {"cause", name_of(gap.cause)},
            {"during", gap.during->empty() ? Json() : Json(name(*gap.during))},
            {"next", name(*gap.next)}};
  }

  Json row(const trace::NamedTally& entry) const { return timed(entry.name, entry.tally); }

  Json row(const trace::HostOperator& op) const {
    Json json = timed(op.name, op.calls);
    json["self_us"] = to_us(op.self);
    return json;
  }

  Json row(const trace::CostedOperator& op) const {
    Json json = timed(op.name, op.calls);
    set(json, "shapes", op.shapes);
    set(json, "dtype", op.cost.dtype);
    json["tflops_per_s"] = rounded_or_null(rate(op.cost.flops, op.calls, 1e12), 4);
    json["gb_per_s"] = rounded_or_null(rate(op.cost.bytes, op.calls, 1e9), 4);
    return json;
  }

  Json row(const trace::Collective& collective) const {
    Json json = timed(collective.name, collective.calls);
    if (collective.bytes) json["bytes"] = static_cast<std::int64_t>(std::min(*collective.bytes, 9e18));
    if (collective.wait) json["wait_us"] = to_us(*collective.wait);
    return json;
  }

 private:
  std::string name(const std::string& full) const { return m_view.full_names ? full : short_name(full); }

  Json timed(const std::string& full, const trace::Tally& tally) const {
    return {{"name", name(full)}, {"calls", tally.count}, {"total_us", to_us(tally.time)}};
  }

  void set(Json& json, const char* key, const std::string& text, std::size_t limit = k_text_bytes) const {
    if (!text.empty()) json[key] = m_view.full_names ? text : shorten(text, limit);
  }

  void set_site(Json& json, const trace::LaunchSite& site) const {
    set(json, "op", site.op);
    set(json, "module", site.module);
    set(json, "shapes", site.shapes);
    if (site.in_graph) json["in_graph"] = true;
  }

  /// Of the largest site, only what holds for most of the kernel's time.
  void set_main_site(Json& json, const trace::Kernel& kernel) const {
    trace::LaunchSite main = kernel.sites.front();
    for (const auto field :
         {&trace::LaunchSite::op, &trace::LaunchSite::module, &trace::LaunchSite::shapes}) {
      std::map<std::string_view, Ns> times;
      for (const trace::LaunchSite& site : kernel.sites) times[site.*field] += site.launches.time;
      const auto& [text, time] =
          *std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
      main.*field = 2 * time >= kernel.launches.time ? text : "";
    }
    set_site(json, main);
  }

  static void set_timeline(Json& json, const std::optional<trace::Timeline>& timeline) {
    const trace::Timeline parts = timeline.value_or(trace::Timeline());
    for (const auto& [key, time] : {std::pair{"gpu_span_us", parts.span()},
                                    {"gpu_busy_us", parts.busy()},
                                    {"gpu_idle_us", parts.idle},
                                    {"compute_us", parts.compute},
                                    {"exposed_comm_us", parts.exposed_comm},
                                    {"exposed_copy_us", parts.exposed_copy}}) {
      json[key] = timeline ? Json(to_us(time)) : Json();
    }
  }

  const trace::Analysis& m_analysis;
  const TraceView& m_view;
};

/// One row for each phase, with means over its steps on all ranks.
Json steps_by_phase(const std::vector<trace::Step>& steps) {
  struct Phase {
    std::map<std::int64_t, std::int64_t> counts;  // by rank
    trace::Tally host, busy, span, tokens;
  };
  std::map<std::string_view, Phase, std::greater<>> phases;
  for (const trace::Step& step : steps) {
    Phase& phase = phases[step.phase];
    ++phase.counts[step.rank];
    phase.host.add(step.host_time);
    if (step.timeline) phase.busy.add(step.timeline->busy());
    if (step.timeline) phase.span.add(step.timeline->span());
    if (step.tokens) phase.tokens.add(*step.tokens);
  }
  Json rows = Json::array();
  for (const auto& [name, phase] : phases) {
    Json row{{"phase", name}, {"count", std::ranges::max_element(phase.counts, {}, [](const auto& entry) {
                                          return entry.second;
                                        })->second}};
    for (const auto& [key, tally] : {std::pair{"mean_host_us", phase.host},
                                     {"mean_gpu_span_us", phase.span},
                                     {"mean_gpu_busy_us", phase.busy}}) {
      if (tally.count > 0) row[key] = to_us(tally.time / tally.count);
    }
    if (phase.tokens.count > 0)
      row["mean_tokens"] =
          rounded(static_cast<double>(phase.tokens.time) / static_cast<double>(phase.tokens.count));
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<trace::Kernel> matching(const std::vector<trace::Kernel>& kernels, const std::string& selector) {
  std::vector<trace::Kernel> found;
  for (const auto test : {selects_exactly, selects}) {
    for (const trace::Kernel& kernel : kernels) {
      if (test(selector, kernel.name)) found.push_back(kernel);
    }
    if (!found.empty()) return found;
  }
  throw bad_input("no kernel's name contains '{}'; leave `match` out to list them",
                  shorten(selector, k_text_bytes));
}

/// Drops the last rows of the side lists, the bulkiest list first, and only then those of the kernels.
void fit(Json& answer, std::size_t budget) {
  constexpr std::pair<const char*, std::size_t> k_weights[] = {
      {"gaps", 1}, {"throughput", 2}, {"host_operators", 3}, {"operators", 4}, {"collectives", 4}};
  const auto cut_side_list = [&] {
    Json* bulkiest = nullptr;
    std::size_t most = 0;
    for (const auto& [key, weight] : k_weights) {
      if (!answer.contains(key) || answer[key].size() < 2) continue;
      const std::size_t bulk = weight * to_text(answer[key], 2).size();
      if (bulk > most) bulkiest = &answer[key];
      most = std::max(most, bulk);
    }
    if (bulkiest != nullptr) bulkiest->erase(bulkiest->size() - 1);
    return bulkiest != nullptr;
  };
  const std::size_t kernels = answer["kernels"].size();
  fit_answer(answer, {.bytes = budget}, {cut_side_list, cut_longest({&answer["kernels"]}, 1)});
  answer["omitted"] = answer["omitted"].get<std::size_t>() + kernels - answer["kernels"].size();
}

}  // namespace

std::optional<double> rate(std::optional<double> amount, const trace::Tally& calls, double scale) {
  if (!amount || calls.time == 0) return std::nullopt;
  return *amount * static_cast<double>(calls.count) / (to_us(calls.time) * 1e-6) / scale;
}

Json timeline_answer(const trace::Analysis& analysis, const TraceView& view) {
  const Writer writer(analysis, view);
  Json answer{{"summary", headline(analysis)},
              {"ranks", Json::array()},
              {"gaps", writer.list(analysis.gaps)},
              {"warnings", Json::array()}};
  for (const trace::Rank& rank : analysis.ranks) answer["ranks"].push_back(writer.row(rank));
  for (const Warning& warning : analysis.warnings) {
    answer["warnings"].push_back(
        {{"name", warning.name}, {"count", warning.count}, {"message", warning.message}});
  }
  return answer;
}

Json trace_answer(const trace::Analysis& analysis, const TraceView& view) {
  const Writer writer(analysis, view);
  const std::vector<trace::Kernel> matched =
      view.match.empty() ? std::vector<trace::Kernel>() : matching(analysis.kernels, view.match);
  const std::vector<trace::Kernel>& kernels = view.match.empty() ? analysis.kernels : matched;
  Json answer{{"summary", nullptr},
              {"launches", analysis.launches.count},
              {"distinct", analysis.kernels.size()},
              {"total_us", analysis.kernels.empty() ? Json() : Json(to_us(analysis.launches.time))},
              {"kernels", writer.list(kernels)},
              {"omitted", kernels.size() - std::min(kernels.size(), view.top)}};
  for (const trace::NamedTally& kind : analysis.kinds) answer["kinds_us"][kind.name] = to_us(kind.tally.time);
  answer.update(timeline_answer(analysis, view));
  for (auto& [key, rows] : {std::pair{"operators", writer.list(analysis.operators)},
                            {"host_operators", writer.list(analysis.host_operators)},
                            {"throughput", writer.list(analysis.costed)},
                            {"steps", steps_by_phase(analysis.steps)},
                            {"collectives", writer.list(analysis.collectives)}}) {
    if (!rows.empty()) answer[key] = rows;
  }
  if (const auto& straggler = analysis.straggler) {
    answer["straggler"] = {{"rank", straggler->rank},
                           {"last_in", straggler->last_in},
                           {"collectives", straggler->matched},
                           {"caused_wait_us", to_us(straggler->caused_wait)}};
  }
  if (view.top <= TraceView().top && !view.full_names && view.match.empty()) {
    fit(answer, k_budget + k_budget_per_rank * (analysis.ranks.size() - 1));
  }
  return answer;
}

}  // namespace pinyon::tools
