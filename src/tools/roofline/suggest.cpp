// suggest_optimizations: Magpie's five rules over its own summary names, and pinyon's advice in its layout.
#include <algorithm>

#include "base/text.hpp"
#include "hardware/devices.hpp"
#include "report/judged.hpp"
#include "tools/reports/backends.hpp"
#include "tools/roofline/entries.hpp"
#include "tools/roofline/findings.hpp"

namespace pinyon::tools {
namespace {

constexpr const char* k_magpie_metrics[] = {"Active CUs", "MFMA_Util", "VALU_Util", "VMEM_Util"};

class Suggestions {
 public:
  void bottleneck(std::string_view type, std::string_view severity, std::string value,
                  std::string_view description) {
    m_bottlenecks.push_back(
        {{"type", type}, {"severity", severity}, {"value", value}, {"description", description}});
  }

  void suggest(std::string_view category, std::string_view impact, std::string_view suggestion,
               std::string_view details) {
    m_suggestions.push_back(
        {{"category", category}, {"suggestion", suggestion}, {"impact", impact}, {"details", details}});
  }

  bool has(std::string_view type) const {
    return std::ranges::any_of(m_bottlenecks,
                               [&](const Json& entry) { return text_in(entry, "type") == type; });
  }

  void write_to(Json& answer) const {
    answer["bottlenecks"] = m_bottlenecks;
    Json& sorted = answer["suggestions"] = Json::array();
    std::size_t high = 0;
    for (const std::string_view impact : {"high", "medium", "low"}) {
      for (const Json& entry : m_suggestions) {
        if (text_in(entry, "impact") == impact) sorted.push_back(entry);
      }
      if (impact == "high") high = sorted.size();
    }
    answer["summary"] = {{"total_bottlenecks", m_bottlenecks.size()},
                         {"total_suggestions", m_suggestions.size()},
                         {"high_impact_suggestions", high}};
  }

 private:
  std::vector<Json> m_bottlenecks;
  std::vector<Json> m_suggestions;
};

void apply_magpie_rules(const Json& performance, Suggestions& out) {
  const Json& summary = member(performance, "summary");
  const auto value = [&](const char* name) { return number_in(member(summary, name), "value"); };
  const auto percent = [](double number) { return fmt::format("{:.1f}%", number); };
  if (const auto active = number_in(member(summary, "Active CUs"), "pct_of_peak"); active && *active < 50) {
    out.bottleneck("low_cu_occupancy", *active < 25 ? "high" : "medium", percent(*active),
                   "Most compute units have no work.");
    out.suggest("parallelism", "high",
                "Launch more workgroups: smaller tiles, a split reduction, or a larger batch.",
                fmt::format("Only {} of the compute units are active.", percent(*active)));
  }
  const auto matrix = value("MFMA_Util");
  if (matrix && *matrix < 50 && (value("MFMA_FLOPs_F16") > 0 || value("MFMA_FLOPs_BF16") > 0)) {
    out.bottleneck("low_mfma_utilization", "medium", percent(*matrix),
                   "The matrix cores are in use, but mostly wait.");
    out.suggest("matrix_ops", "high",
                "Feed the matrix cores: larger tiles, double buffering through LDS, and sizes that fit the "
                "MFMA shapes.",
                fmt::format("The matrix cores are {} busy.", percent(*matrix)));
  }
  if (const auto vector = value("VALU_Util"); vector > 50 && matrix.value_or(0) < 10) {
    out.suggest("vectorization", "medium", "Move matrix products to MFMA, and use packed math for the rest.",
                fmt::format("The vector units are {} busy, and the matrix cores do little or nothing.",
                            percent(*vector)));
  }
  if (const auto memory = value("VMEM_Util"); memory > 70) {
    out.bottleneck("memory_bound", "high", percent(*memory), "The vector memory unit is the limit.");
    out.suggest("memory", "high", "Coalesce and widen the loads, and reuse data from LDS.",
                fmt::format("The vector memory unit is {} busy.", percent(*memory)));
  }
  const Json& kernels = list_in(performance, "kernels");
  const auto brief = static_cast<std::size_t>(std::ranges::count_if(kernels, [](const Json& kernel) {
    return number_in(member(kernel, "duration_ns"), "avg").value_or(HUGE_VAL) < 10000;
  }));
  if (2 * brief > kernels.size()) {
    out.bottleneck("kernel_launch_overhead", "medium", fmt::format("{}/{} kernels", brief, kernels.size()),
                   "Most kernels run for under 10 us.");
    out.suggest("fusion", "medium", "Fuse small kernels, or replay them as a graph.",
                fmt::format("{} of {} kernels average under 10 us.", brief, kernels.size()));
  }
}

/// For callers that read only Magpie's fields.
void restate(const advice::Finding& finding, Suggestions& out) {
  if (finding.rule == "launch_overhead" && out.has("kernel_launch_overhead")) return;
  if (out.has(finding.rule)) return;
  const char* weight = finding.stake_pct >= 25              ? "high"
                       : finding.stake_pct.value_or(5) >= 5 ? "medium"
                                                            : "low";
  const std::string value = finding.evidence.empty() ? ""
                                                     : fmt::format("{} = {:.4g}", finding.evidence[0].first,
                                                                   finding.evidence[0].second);
  out.bottleneck(finding.rule, weight, value, finding.message);
  out.suggest(finding.rule, weight, finding.remedy, finding.message);
}

const Json& id_of(const Json& state) {
  return member(report::identity_of(state), "kernel_id");
}

/// Only the last kernel's profile is read, so the answer says where the others' are.
void point_to_other_profiles(const Json& states, Json& warnings) {
  constexpr std::size_t k_most_named = 3;
  std::vector<std::string> others;
  for (std::size_t i = 0; i + 1 < states.size(); ++i) {
    const std::string_view path = text_in(member(states[i], "performance_result"), "report");
    if (!path.empty()) others.push_back(fmt::format("{} for {}", path, to_text(id_of(states[i]))));
  }
  if (others.empty()) return;
  if (others.size() > k_most_named) {
    others.resize(k_most_named);
    others.emplace_back("or another kernel's performance_result.report");
  }
  warnings.push_back(fmt::format("This advice is for {} alone. For the others, give as report_ref: {}.",
                                 to_text(id_of(states.back())), join(others, ", ")));
}

/// The profiler's own report has more than the state's summary, if it is still there. perf's has no FLOPs.
std::shared_ptr<const report::Report> profile_behind(const Json& state, const Work& work) {
  const Json& performance = member(state, "performance_result");
  const std::string path(text_in(performance, "report"));
  if (path.empty() || text_in(performance, "profiler") == "perf") return nullptr;
  try {
    return open_report({.ref = path}, work);
  } catch (const Error&) {
    work.check();
    return nullptr;
  }
}

Json suggest_optimizations(const Json& arguments, const Work& work) {
  auto path = optional_argument<std::string>(arguments, "report_ref");
  const Json& given = arguments.at("analysis_result");
  Json document = given.is_object() ? given : Json();
  if (const auto text =
          given.is_string() ? optional_argument<std::string>(arguments, "analysis_result") : std::nullopt) {
    std::error_code ignored;
    const bool is_path = !trim(*text).starts_with('{') && !path && fs::exists(*text, ignored);
    if (is_path) path = text;
    if (!is_path) document = parse_json(*text, "analysis_result (neither JSON nor a file)");
    if (!is_path && !document.is_object())
      throw bad_input("analysis_result must be the JSON object that analyze returned");
  }
  if (document.is_object() == path.has_value())
    throw bad_input(
        "give either analysis_result, the answer of analyze, or report_ref, the path of any report");

  const auto report = path ? open_report({.ref = *path}, work) : report::judged_report(document);
  if (path && report->format == report::k_judged_format && fs::is_regular_file(report->path) &&
      fs::path(report->path).extension() == ".json") {
    document = parse_json(read_text_file(report->path), report->path);
  }
  const Json& states = report::kernel_states(member(document, "results"));
  const Json& state = states.empty() ? document : states.back();
  if (document.is_object() && report->units.empty() && text_in(state, "performance_state") != "SUCCESS") {
    throw failure("the analysis holds no measurements to advise on: its performance_state is {}",
                  to_text(member(state, "performance_state")));
  }
  roofline::RoofChoice roofs{.may_measure = true};
  if (const auto device = optional_argument<std::string>(arguments, "device"))
    roofs.peaks = hardware::choose_device(*device);
  const auto profiled = profile_behind(state, work);
  std::vector<advice::Finding> findings = advice::advise(profiled ? *profiled : *report, roofs, work);
  const bool of_one_profile = profiled && !findings.empty();
  if (profiled && findings.empty()) findings = advice::advise(*report, roofs, work);
  const std::size_t top = std::min(findings.size(), arguments.at("top_n").get<std::size_t>());

  Suggestions suggestions;
  const Json& performance = member(state, "performance_result");
  apply_magpie_rules(performance, suggestions);
  const auto in_summary = [&](const char* name) { return member(performance, "summary").contains(name); };
  if (std::ranges::none_of(k_magpie_metrics, in_summary)) {
    for (std::size_t i = 0; i < top; ++i) restate(findings[i], suggestions);
  }
  const Json& id = id_of(state);
  Json answer = {{"kernel_id", id.is_null() && path ? Json(fs::path(*path).stem().string()) : id},
                 {"overall_score", member(state, "score")}};
  suggestions.write_to(answer);
  answer["findings"] = Json::array();
  for (std::size_t i = 0; i < top; ++i) answer["findings"].push_back(finding_json(findings[i]));
  answer["omitted"] = findings.size() - top;
  answer["warnings"] = Json::array();
  for (const Warning& warning : report->warnings) answer["warnings"].push_back(warning.message);
  if (of_one_profile) point_to_other_profiles(states, answer["warnings"]);
  if (findings.empty() && answer.at("suggestions").empty()) {
    answer["warnings"].push_back(
        "No rule fired. A missing metric fires none, so this need not mean that nothing can be gained.");
    answer["collect"] = roofline::collecting_command({report->format, report->device});
  }
  return answer;
}

}  // namespace

Tool suggest_optimizations_tool() {
  return {
      .name = "suggest_optimizations",
      .description =
          "Say what to try next, from analyze's answer or any report. Each finding has its measured values "
          "and a "
          "ceiling on the gain; the most time at stake comes first.",
      .params = {{.name = "analysis_result",
                  .type = Type::string_or_object,
                  .description = "The JSON that analyze returned."},
                 {.name = "report_ref",
                  .type = Type::path,
                  .description = "Or the path of a profiler's report, a trace or one of pinyon's reports."},
                 {.name = "device",
                  .description = "A listed device such as \"H100 SXM\", if the report names none."},
                 {.name = "top_n",
                  .type = Type::integer,
                  .description = "How many findings.",
                  .fallback = 5,
                  .minimum = 1,
                  .maximum = 1000}},
      .run = suggest_optimizations,
      .failure_fields = [](const Json&) {
        return Json{
            {"reason", "Advice needs a readable report, or an analysis whose performance_state is SUCCESS."}};
      }};
}

}  // namespace pinyon::tools
