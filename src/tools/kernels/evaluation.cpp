#include "tools/kernels/evaluation.hpp"

#include <algorithm>
#include <set>

#include "base/names.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "judge/judge.hpp"
#include "report/judged.hpp"
#include "report/rows.hpp"
#include "tools/hardware/answers.hpp"
#include "tools/roofline/findings.hpp"
#include "trace/kinds.hpp"

namespace pinyon::tools::kernels {
namespace {

using judge::Stage;
using profile::Profile;

constexpr std::size_t k_most_kernels = 50;
constexpr std::size_t k_most_advice = 3;

profile::Options options_for(const Request& request) {
  profile::Options options = request.settings.profile;
  options.sanitize = request.options.value("sanitize", false);
  for (const auto& [set, weights] : request.settings.weights) {
    for (const auto& [name, weight] : weights) options.wanted_metrics.push_back(name);
  }
  return options;
}

// Magpie's state

Json summary_json(const std::vector<profile::Measure>& summary) {
  Json json = Json::object();
  for (const profile::Measure& measure : summary) {
    Json& entry = json[measure.name] = {{"value", rounded(measure.value, 10)}, {"unit", measure.unit}};
    if (measure.peak) entry["peak"] = *measure.peak;
    if (measure.pct_of_peak) entry["pct_of_peak"] = *measure.pct_of_peak;
  }
  return json;
}

Json kernels_json(const std::vector<profile::KernelTimes>& kernels) {
  Json list = Json::array();
  for (const profile::KernelTimes& kernel :
       std::span(kernels).first(std::min(kernels.size(), k_most_kernels))) {
    const auto tidy = [](std::optional<double> ns) { return ns ? Json(rounded(*ns, 12)) : Json(); };
    list.push_back({{"kernel_name", shorten(kernel.name, 400)},
                    {"dispatch_count", kernel.calls},
                    {"duration_ns",
                     {{"avg", tidy(kernel.total_ns / static_cast<double>(kernel.calls))},
                      {"min", tidy(kernel.min_ns)},
                      {"max", tidy(kernel.max_ns)},
                      {"total", tidy(kernel.total_ns)}}}});
  }
  return list;
}

/// The neutral terms of the kernel with the most time.
Json metrics_json(const Profile& profile) {
  Json json = Json::object();
  for (const report::Row& row : report::rows_of(*profile.report)) {
    if (trace::is_runtime_kernel(row.name)) continue;
    for (const auto& [term, value] : row.metrics) json[std::string(term->name)] = rounded(value, 5);
    break;
  }
  if (profile.calls) json.erase("elapsed_ms");  // it covers the replay's start too
  return json;
}

void add_performance(Json& state, const Profile& profile) {
  if (profile.stage == Stage::skipped) {
    state["performance_skip_reason"] = profile.reason;
    return;
  }
  const bool success = profile.stage == Stage::passed;
  state["performance_state"] = success ? "SUCCESS" : "FAILED";
  state["performance_skip_reason"] = nullptr;
  Json& result = state["performance_result"] = {
      {"success", success},
      {"errors", success ? Json() : Json(profile.reason)},
      {"command", success || profile.command.empty() ? Json() : Json(profile.command)},
      {"workload_dir", profile.folder.empty() ? Json() : Json(profile.folder)},
      {"summary", summary_json(profile.summary)},
      {"kernels", kernels_json(profile.kernels)},
      {"profiler", profile.profiler}};
  if (profile.kernels.size() > k_most_kernels)
    result["kernels_omitted"] = profile.kernels.size() - k_most_kernels;
  if (profile.report) {
    result.update(Json{{"report", profile.report->path}, {"metrics", metrics_json(profile)}});
    for (const Warning& warning : profile.report->warnings) result["warnings"].push_back(warning.message);
  }
  if (success) return;
  state["errors"].push_back(profile.reason);
  if (state.at("score") > 0.5) state["score"] = 0.5;
}

// The limit, and what to try

/// Where the kernel with the most time stands, if the profiler counted its work.
void add_roof(Json& entry, const report::Report& report, const Work& work) {
  roofline::Profile profile = roofline::profile_of(report);
  std::erase_if(profile.kernels, [](const auto& kernel) { return trace::is_runtime_kernel(kernel.name); });
  if (profile.kernels.empty()) return;
  profile.kernels.resize(1);
  roofline::place_kernels(profile, {}, work);
  const roofline::Placement& placement = profile.kernels.front().placement;
  if (placement.limits.empty() || !placement.complete || placement.above_roof) return;
  const roofline::Limit& limit = placement.limits.front();
  entry["roof"] = {{"bound", limit.name},
                   {"share_pct", rounded(100 * limit.share, 3)},
                   {"peak_per_s", rounded(limit.peak.per_second, 4)},
                   {"kernel", short_name(profile.kernels.front().name)}};
}

/// From a profiler's counters where there are some, and then from the judge's own time and roof.
std::vector<advice::Finding> advice_on(const Json& entry, const Profile& profile, const Work& work) {
  std::vector<advice::Finding> findings;
  if (profile.report && !entry.contains("counters")) findings = advice::advise(*profile.report, {}, work);
  std::erase_if(findings,
                [](const advice::Finding& finding) { return trace::is_runtime_kernel(finding.kernel); });
  if (entry.contains("bytes")) {
    const auto judged = report::judged_report({{"judgement", Json::array({entry})}, {"baseline", " "}});
    const bool is_bound = std::ranges::any_of(findings, &advice::Finding::names_bound);
    for (advice::Finding& finding : advice::advise(*judged, {}, work)) {
      if (!(is_bound && finding.names_bound) &&
          std::ranges::count(findings, finding.rule, &advice::Finding::rule) == 0)
        findings.push_back(std::move(finding));
    }
  }
  return findings;
}

std::string limit_of(const Json& entry, const Profile& profile,
                     const std::vector<advice::Finding>& findings) {
  const std::string busiest = profile.kernels.empty() ? "" : profile.kernels.front().name;
  const auto is_limit = [&](const advice::Finding& finding) {
    return finding.names_bound && (finding.kernel == busiest || finding.kernel == text_in(entry, "id"));
  };
  if (const auto bound = std::ranges::find_if(findings, is_limit); bound != findings.end()) {
    const bool is_one_of_several = profile.kernels.size() > 1 && bound->kernel == busiest;
    return (is_one_of_several ? short_name(busiest) + " takes the most time. " : "") + bound->message;
  }
  if (const Json& roof = member(entry, "roof"); roof.is_object()) {
    return fmt::format("It reaches {} of its roof, {}.",
                       roofline::format_share(roof.at("share_pct").get<double>() / 100),
                       text_in(roof, "bound"));
  }
  if (!findings.empty()) return findings.front().message;
  if (profile.stage != Stage::passed) return "Unknown, because it was not profiled.";
  return fmt::format("Unknown, because {} gave no counts of its work{}.", profile.profiler,
                     profile.kernels.size() > 1 ? "; " + short_name(busiest) + " takes the most time" : "");
}

std::string next_without_advice(const Profile& profile) {
  if (profile.stage == Stage::failed)
    return "Get a profile: " + std::string(split_lines(profile.reason).front());
  if (profile.stage == Stage::skipped) return "Profile it; " + profile.reason + ".";
  if (profile.profiler == "perf" && !profile.calls)
    return "Describe its arguments and FLOPs in a problem.yaml, which lets pinyon place it under a roof.";
  if (!profile.report) return "Have the prof_command write a report into $PINYON_PROFILE_DIR.";
  return "No rule fired. Read the profile: " + shell_join({"pinyon", "digest", profile.report->path});
}

void add_outlook(Json& entry, const Profile& profile, bool in_full, const Work& work) {
  if (profile.report && profile.calls && profile.profiler == "perf")
    entry["counters"] = metrics_json(profile);
  if (profile.report && !entry.contains("roof") && !entry.contains("bytes"))
    add_roof(entry, *profile.report, work);
  const std::vector<advice::Finding> findings = advice_on(entry, profile, work);
  if (!in_full && findings.empty()) return;
  entry["limit"] = limit_of(entry, profile, findings);
  entry["next"] = findings.empty() ? next_without_advice(profile) : std::string(findings.front().remedy);
  if (!in_full) return;
  entry["advice"] = Json::array();
  for (std::size_t i = 0; i < std::min(findings.size(), k_most_advice); ++i)
    entry["advice"].push_back(finding_json(findings[i]));
}

/// The verdict and the time, in a sentence each.
std::pair<std::string, std::string> standing_of(const Json& entry) {
  std::string verdict(text_in(entry, "verdict"));
  if (verdict != "correct") (verdict += ": ") += text_in(entry.at("findings").front(), "brief");
  const Json& time = entry.at("time_us");
  if (time.is_null()) return {verdict, "not timed"};
  std::string words = format_duration_us(time.at("median").get<double>());
  if (const Json& speedup = entry.at("speedup"); !speedup.is_null())
    words += fmt::format(", {} times as fast as the baseline",
                         format_number(speedup.at("estimate").get<double>()));
  return {verdict, words + (entry.value("throttled", false) ? ", on a throttled GPU" : "")};
}

std::string conclusion_of(const Json& entry) {
  const auto [verdict, time] = standing_of(entry);
  return fmt::format("{}: {}; {}. Limit: {} Next: {}", text_in(entry, "id"), verdict, time,
                     text_in(entry, "limit"), text_in(entry, "next"));
}

void complete_entry(Json& entry, const Evaluation& evaluation, std::size_t kernel, bool in_full,
                    const Work& work) {
  const judge::KernelJudgement& judgement = evaluation.judgement.kernels[kernel];
  for (const profile::SanitizerRun& run : evaluation.results.sanitizers[kernel]) {
    constexpr const char* k_results[] = {"clean", "found", "not_run"};
    entry["sanitizers"][run.tool] = k_results[static_cast<std::size_t>(run.result)];
  }
  if (std::ranges::count(judgement.findings, "throttled", &judge::Finding::check) > 0)
    entry["throttled"] = true;
  if (profile::deserves_profile(judgement)) {
    add_outlook(entry, evaluation.results.profiles[kernel], in_full, work);
  } else if (in_full) {
    entry["limit"] = "Unknown, because only a correct kernel is profiled.";
    entry["next"] = fmt::format("Put right what the check '{}' found.", judgement.findings.front().check);
  }
}

}  // namespace

Evaluation evaluate(const Request& request, judge::Job& job, std::size_t first, DeviceUse& devices,
                    const Work& work) {
  profile::Options options = options_for(request);
  options.gpu = devices.vendor();
  std::vector<profile::KernelOptions> own;
  for (std::size_t i = 0; i < job.kernels.size() && job.kernels[i].competes; ++i)
    own.push_back({request.entries[first + i].profile, request.entries[first + i].accordo});
  profile::Session session(job, std::move(options), std::move(own), work);
  job.instruments = &session;
  Evaluation evaluation{judge::judge(job, work)};
  job.instruments = nullptr;
  evaluation.results = session.finish(evaluation.judgement);
  evaluation.devices = devices.finish();
  for (const hardware::GpuRecord& record : evaluation.devices.gpus) {
    for (judge::KernelJudgement& kernel : evaluation.judgement.kernels) {
      if (const auto warning = record.throttle_warning();
          warning && !kernel.timings.empty() && kernel.device != "cpu")
        kernel.add({judge::Verdict::correct, "throttled", *warning});
    }
  }
  return evaluation;
}

void add_evaluation(const Request& request, const judge::Job& job, const Evaluation& evaluation, Json& report,
                    Json& states, const Work& work) {
  const auto count =
      static_cast<std::size_t>(std::ranges::count(job.kernels, true, &judge::Kernel::competes));
  const bool is_analysis = request.mode == Mode::analyze;
  for (std::size_t i = 0; i < count; ++i) {
    Json& entry = report["judgement"][report["judgement"].size() - count + i];
    add_performance(states[states.size() - count + i], evaluation.results.profiles[i]);
    complete_entry(entry, evaluation, i, is_analysis, work);
    if (!is_analysis) continue;
    const std::string before = report.value("conclusion", "");
    report["conclusion"] = before + (before.empty() ? "" : "\n") + conclusion_of(entry);
  }
  for (const auto* warnings : {&evaluation.devices.warnings, &evaluation.results.warnings}) {
    for (const std::string& warning : *warnings) {
      if (std::ranges::count(report["warnings"], Json(warning)) == 0) report["warnings"].push_back(warning);
    }
  }
  for (const hardware::GpuRecord& record : evaluation.devices.gpus)
    report["gpu_monitor"].push_back(record_json(record));
  for (const hardware::Change& change : evaluation.devices.changes)
    report["gpu_settings"].push_back(change_json(change));
}

std::string render_outlook(const Json& report, const Style& style) {
  const Json& results = report.at("results");
  const Json& states = report::kernel_states(results);
  std::string text;
  std::set<std::string_view> said;
  for (const Json& state : states) {
    const Json& result = member(state, "performance_result");
    const std::string_view error = text_in(result, "errors");
    if (!error.empty() && said.insert(error).second)
      text += style.wrap("Not profiled: " + std::string(error));
    if (results.is_array() && !text_in(result, "report").empty())
      text += "Profile: " + printable(text_in(result, "report")) + "\n";
  }
  for (const Json& entry : report.at("judgement")) {
    if (!results.is_array() || !entry.contains("limit")) continue;
    const auto [verdict, time] = standing_of(entry);
    text += "\n" + (states.size() > 1 ? style.paint(text_in(entry, "id"), Colour::bold) + "\n" : "");
    text += style.wrap("Verdict: " + verdict) + style.wrap("Time: " + time) +
            style.wrap(fmt::format("Limit: {}", text_in(entry, "limit"))) +
            style.wrap(fmt::format("Next: {}", text_in(entry, "next")));
  }
  return text;
}

}  // namespace pinyon::tools::kernels
