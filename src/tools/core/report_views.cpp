// The core views of the tools that read reports and traces.
#include <algorithm>

#include "base/names.hpp"
#include "tools/core/view.hpp"

namespace pinyon::tools::core {
namespace {

std::size_t count_in(const Json& object, const char* key) {
  return static_cast<std::size_t>(number_in(object, key).value_or(0));
}

/// Keeps the answer's own count of the rows that it lacks true.
std::size_t note_omitted(Reply& reply, const char* list, const std::string& how) {
  const std::size_t omitted = reply.lacks(list, count_in(reply.answer(), "omitted"), how);
  reply.set("omitted", omitted);
  return omitted;
}

void ask_for_advice(Reply& reply, const Json& report) {
  Json arguments = {{"report_ref", report}};
  const Json& device = member(reply.arguments(), "device");
  if (device.is_string() && device != "cpu" && device != "gpu") arguments["device"] = device;
  reply.next("suggest_optimizations", std::move(arguments),
             "It says what to try, the most time at stake first.");
}

void ask_for_metrics(Reply& reply, const Json& report, const Json& name, const std::string& why) {
  Json arguments = {{"report_ref", report}};
  if (name.is_string())
    arguments.update(Json{{"match", short_name(name.get<std::string>())}, {"metrics", Json::array({"all"})}});
  reply.next("digest_report", std::move(arguments), why);
}

const Json& first_in(const Json& answer, const char* list, const char* key) {
  const Json& rows = list_in(answer, list);
  return member(rows.empty() ? rows : rows.front(), key);
}

std::string direct_digest(Reply& reply) {
  const Json answer = reply.answer();
  const Json& report = reply.arguments().at("report_ref");
  const std::size_t end = count_in(reply.arguments(), "offset") + answer.at("kernels").size();
  const bool has_more = answer.contains("next_offset") || reply.was_cut("kernels");
  note_omitted(reply, "kernels",
               has_more ? fmt::format("Call again with offset {}, or with match.", end)
                        : "Call again with a smaller offset.");
  if (has_more) reply.set("next_offset", end);
  if (!reply.arguments().contains("metrics") &&
      first_in(answer, "kernels", "metrics").size() < count_in(answer, "metrics_available"))
    reply.leaves_out("lesser metrics", R"(Call again with match and metrics ["all"].)");

  if (answer.at("format") == "chrome-trace") {
    reply.next("analyze_trace", {{"trace", report}}, "It adds the timeline: idle gaps and their causes.");
  } else if (!list_in(answer, "findings").empty() || answer.at("domain") == "gpu_kernel") {
    ask_for_advice(reply, report);
  } else if (has_more) {
    Json arguments = reply.arguments();
    arguments["offset"] = end;
    reply.next("digest_report", std::move(arguments), "It lists the next rows.");
  } else {
    reply.next("diff_reports", {{"report_a", report}, {"report_b", report}},
               "After a change, give the new report as report_b.");
  }
  return "Call again with match, or a smaller top_n.";
}

std::string direct_diff(Reply& reply) {
  const Json& answer = reply.answer();
  const bool is_full = reply.was_cut("changed") + reply.was_cut("appeared") + reply.was_cut("vanished") > 0;
  const std::string how = fmt::format("{} one row, call digest_report on each side with match.",
                                      is_full ? "The answer is full. For" : "Raise top_n; for");
  for (const char* list : {"changed", "appeared", "vanished"})
    reply.lacks(list, count_in(answer.at("counts"), list) - answer.at(list).size() - reply.was_cut(list),
                how);
  const Json& renamed = first_in(answer, "changed", "name_b");
  ask_for_metrics(reply, reply.arguments().at("report_b"),
                  renamed.is_null() ? first_in(answer, "changed", "name") : renamed,
                  "It shows the later report's largest change in full.");
  return how;
}

/// So that it is the last to be cut.
Json with_straggler_first(Json answer, const Json&) {
  const Json slow = member(member(answer, "straggler"), "rank");
  Json::array_t& ranks = answer.at("ranks").get_ref<Json::array_t&>();
  std::ranges::stable_partition(ranks, [&](const Json& row) { return row.at("rank") == slow; });
  return answer;
}

std::string direct_trace(Reply& reply) {
  const Json& trace = reply.arguments().at("trace");
  note_omitted(reply, "kernels", "Use match, or page through them with digest_report and offset.");
  reply.lacks("ranks", 0, "Give one rank's file in the folder as trace.");
  const std::string how =
      "Narrow the time with start_pct and end_pct; `pinyon trace --export DIR` writes every table whole.";
  reply.leaves_out("all but the longest gaps and operators", how);
  ask_for_advice(reply, trace);
  return how;
}

std::string direct_roofline(Reply& reply) {
  const std::string how =
      reply.was_cut("kernels") > 0 ? "The answer is full; use match." : "Use match, or raise top_n.";
  note_omitted(reply, "kernels", how);
  if (reply.arguments().contains("report_ref")) {
    ask_for_advice(reply, reply.arguments().at("report_ref"));
  } else {
    Json arguments = reply.arguments();
    arguments["image"] = true;
    reply.next("roofline", std::move(arguments), "It draws the plot; after a change, give the new time.");
  }
  return how;
}

Json without_magpie(Json answer, const Json&) {
  if (list_in(answer, "findings").empty() && !list_in(answer, "suggestions").empty())
    return answer;  // Magpie's own rules
  for (const char* key : {"kernel_id", "overall_score", "bottlenecks", "suggestions", "summary"})
    answer.erase(key);
  return answer;
}

std::string direct_advice(Reply& reply) {
  const std::string how = reply.was_cut("findings") > 0
                              ? "The answer is full; call digest_report with match for one kernel's."
                              : "Raise top_n.";
  note_omitted(reply, "findings", how);
  const Json& report = reply.arguments().at("report_ref");
  const Json call = call_behind(report);
  const Json& asked = member(call, "arguments");
  const bool had_no_check = asked.contains("kernel_path") && !asked.contains("reference_path") &&
                            !asked.contains("testcase_command");
  if (had_no_check && !reply.answer().contains("collect")) {
    Json arguments = only(asked, {"problem", "cflags"});
    arguments["kernel_paths"] = Json::array({asked.at("kernel_path"), asked.at("kernel_path")});
    reply.next("compare", std::move(arguments),
               "Keep this kernel as the reference. Try one finding in a new file, and give that as the "
               "second path.");
  } else if (!call.is_null()) {
    reply.next(
        call.at("tool"), call.at("arguments"),
        reply.answer().contains("collect")
            ? "Do what `collect` says, then judge it again."
            : "Write a version that tries one finding, and judge it with this call. Stop when best_speedup "
              "nears 1.");
  } else if (const Json& kernel = first_in(reply.answer(), "findings", "kernel"); kernel.is_string()) {
    reply.next("roofline", {{"report_ref", report}, {"match", kernel}},
               "It shows how far that kernel is from each roof.");
  } else {
    reply.next("diff_reports", {{"report_a", report}, {"report_b", report}},
               "Make the change, profile again, and give the new report as report_b.");
  }
  return how;
}

}  // namespace

View digest_view() {
  return {.name = "digest_report",
          .description =
              "Digest any profiler's or benchmark's report or folder (ncu, nsys, rocprof, perf, PyTorch, "
              "build logs). Never read one yourself.",
          .params = {{"report_ref", "Its path."},
                     {"match", "Only names with this text."},
                     {"metrics", "Names, or \"all\"."},
                     {"top_n", ""},
                     {"offset", ""}},
          .repair = "Give the path of a profiler's own file or output folder.",
          .example = R"({"report_ref": "profile.ncu-rep"})",
          .direct = direct_digest};
}

View diff_view() {
  return {
      .name = "diff_reports",
      .description =
          "Say what changed between two reports, traces or server runs, and whether it exceeds the noise.",
      .params = {{"report_a", "The path from before."}, {"report_b", "From after."}, {"top_n", ""}},
      .repair = "Give two paths that digest_report reads.",
      .example = R"({"report_a": "before.ncu-rep", "report_b": "after.ncu-rep"})",
      .direct = direct_diff};
}

View trace_view() {
  return {.name = "analyze_trace",
          .description =
              "Say where a GPU's time went in a PyTorch trace: compute, communication, idle gaps and their "
              "causes, kernels.",
          .params = {{"trace", "A file, or a folder of ranks."},
                     {"match", "Only kernels with this text."},
                     {"start_pct", ""},
                     {"end_pct", ""}},
          .repair =
              "Give a Chrome trace or a folder of them, and a start_pct below end_pct. Other reports go to "
              "digest_report.",
          .example = R"({"trace": "trace.json.gz", "start_pct": 20, "end_pct": 80})",
          .trim = with_straggler_first,
          .direct = direct_trace};
}

View roofline_view() {
  return {
      .name = "roofline",
      .description =
          "Say what bounds each kernel of a report, or given FLOPs, bytes and time, and the most that it can "
          "gain.",
      .params = {{"report_ref", ""},
                 {"match", ""},
                 {"device", "As \"H100 SXM\" or cpu. Default: the report's."},
                 {"flops", ""},
                 {"bytes", ""},
                 {"time", "As \"412 us\"."},
                 {"precision", "As bf16."},
                 {"top_n", ""},
                 {"image", "Also return the plot."}},
      .repair = "Give report_ref, or else a device with flops, bytes and time.",
      .example =
          R"({"device": "H100 SXM", "flops": "137 GFLOP", "bytes": "96 MiB", "time": "412 us", "precision": "bf16"})",
      .direct = direct_roofline};
}

View advice_view() {
  return {.name = "suggest_optimizations",
          .description = "Say what to try next, with the evidence and a ceiling on the gain.",
          .params = {{"report_ref", "The `report` of compare or analyze, or any report or trace."},
                     {"device", "If the report names none."},
                     {"top_n", ""}},
          .required = {"report_ref"},
          .repair =
              "Give the path of a report that holds times, such as the `report` of a compare call with a "
              "correct kernel.",
          .example = R"({"report_ref": "profile.ncu-rep"})",
          .trim = without_magpie,
          .direct = direct_advice};
}

}  // namespace pinyon::tools::core
