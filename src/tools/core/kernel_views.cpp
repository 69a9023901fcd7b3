// The core views of `compare` and `analyze`: the judgement without Magpie's layout around it.
#include <algorithm>

#include "base/files.hpp"
#include "tools/core/view.hpp"

namespace pinyon::tools::core {
namespace {

constexpr const char* k_call_file = "call.json";

Json brief_kernel(const Json& kernel) {
  Json brief = only(
      kernel, {"id", "verdict", "time_us", "speedup", "flops_per_s", "bytes_per_s", "roof", "resources"});
  for (const Json& size : list_in(kernel, "sizes"))
    brief["sizes"].push_back(only(size, {"axes", "time_us", "speedup"}));
  for (const Json& finding : list_in(kernel, "findings")) {
    Json& kept = brief["findings"].emplace_back(only(finding, {"check", "severity", "message"}));
    if (finding.contains("wrong_elements"))
      kept["wrong_elements"] =
          only(finding.at("wrong_elements"), {"argument", "shape", "count", "rows", "columns"});
  }
  return brief;
}

/// The same call with paths in place of texts, which the workspace has kept.
Json call_by_paths(const std::string& tool, Json arguments, const Json& answer) {
  const fs::path workspace = answer.at("workspace").get<std::string>();
  if (arguments.contains("problem") && fs::exists(workspace / "problem.yaml"))
    arguments["problem"] = workspace / "problem.yaml";
  if (arguments.erase("kernel_sources") > 0) {
    arguments["kernel_paths"] = Json::array();
    for (const Json& kernel : list_in(answer, "kernel_configs"))
      arguments["kernel_paths"].push_back(kernel.at("source_file_path"));
  }
  for (const std::string stem : {"kernel", "reference"}) {
    if (arguments.erase(stem + "_source") == 0) continue;
    for (const fs::directory_entry& file : fs::directory_iterator(workspace / "sources")) {
      if (file.path().stem() == stem) arguments[stem + "_path"] = file.path();
    }
  }
  return {{"tool", tool}, {"arguments", std::move(arguments)}};
}

Json trim(const std::string& tool, const Json& answer, const Json& arguments) {
  const fs::path workspace = answer.at("workspace").get<std::string>();
  write_file(workspace / k_call_file, to_text(call_by_paths(tool, arguments, answer), 2) + "\n");
  Json brief = only(answer, {"conclusion", "problem", "reference", "baseline", "warnings", "seed"});
  for (const Json& kernel : answer.at("judgement")) brief["judgement"].push_back(brief_kernel(kernel));
  brief["report"] = workspace / (tool + "_report.json");
  return brief;
}

std::string direct(Reply& reply) {
  const Json& answer = reply.answer();
  const Json& kernels = answer.at("judgement");
  const std::string how = "Read the file that `report` names.";
  reply.leaves_out("build commands, the spread of times, maps of wrong elements", how);
  const auto is_candidate = [&](const Json& kernel) {
    return kernel.at("id") != member(answer, "reference");
  };
  const auto can_gain = [&](const Json& kernel) {
    return is_candidate(kernel) && kernel.contains("time_us") &&
           (kernel.at("verdict") == "correct" || kernel.at("verdict") == "inconclusive");
  };
  if (std::ranges::any_of(kernels, can_gain)) {
    reply.next("suggest_optimizations", {{"report_ref", answer.at("report")}},
               "It says what limits each kernel, and what to try.");
    return how;
  }
  Json call = call_behind(answer.at("report"));
  const bool all_correct =
      std::ranges::all_of(kernels, [](const Json& kernel) { return kernel.at("verdict") == "correct"; });
  const bool was_untimed = member(call.at("arguments"), "check_performance") == false;
  if (all_correct) call["arguments"].erase("check_performance");
  if (!all_correct) call["arguments"]["seed"] = answer.at("seed");
  reply.next(call.at("tool"), call.at("arguments"),
             !all_correct  ? "Mend what the findings name; this repeats the same inputs."
             : was_untimed ? "All are correct; this times them."
                           : "All are correct, but cannot be timed here; repeat it on a machine that can.");
  return how;
}

View kernel_view(View view) {
  view.params.insert(view.params.end(), {{"cflags", "More compiler flags."},
                                         {"check_performance", "False: time nothing."},
                                         {"seed", "Repeats a run's inputs."}});
  view.trim = [name = view.name](const Json& answer, const Json& arguments) {
    return trim(name, answer, arguments);
  };
  view.direct = direct;
  return view;
}

}  // namespace

Json call_behind(const std::string& report) {
  const fs::path workspace = fs::is_directory(report) ? fs::path(report) : fs::path(report).parent_path();
  // A call from somebody else's folder could name any command.
  std::error_code ignored;
  const bool is_ours = fs::equivalent(workspace / "..", cache_folder() / "results", ignored);
  const fs::path file = workspace / k_call_file;
  return is_ours && fs::is_regular_file(file) ? parse_json(read_text_file(file), file.string()) : Json();
}

View compare_view() {
  return kernel_view(
      {.name = "compare",
       .description = "Say which C++, CUDA, HIP, PyTorch or Triton kernels match a reference, and which are "
                      "really faster. Start here.",
       .params = {{"kernel_paths", "Files, the reference first."},
                  {"kernel_sources", "More kernels, as text."},
                  {"problem",
                   "A file, YAML or an object. Default: problem.yaml beside the reference; Python needs "
                   "none. For extern \"C\" void "
                   "f(const float* x, float* y, int64_t n): {entry: f, args: [{name: x, dtype: float32, "
                   "shape: [n]}, {name: y, dtype: "
                   "float32, shape: [n], role: out}, {name: n, dtype: int64}], axes: {n: {timed: 65536}}, "
                   "flops: 2*n}"},
                  {"time_against", "A file to time against: your best so far."},
                  {"thorough", "More checks, for the last run."}},
       .repair = "Give at least two kernels, the reference first, and for native code a problem that lists "
                 "the function's arguments.",
       .example = R"({"kernel_paths": ["reference.cpp", "fast.cpp"], "problem": "problem.yaml"})"});
}

View analyze_view() {
  return kernel_view(
      {.name = "analyze",
       .description =
           "Build, check, time and profile one kernel: on a problem, or with your own test command.",
       .params = {{"kernel_path", ""},
                  {"kernel_source", "Or its text."},
                  {"reference_path", "The kernel that counts as right."},
                  {"problem", "As for compare."},
                  {"testcase_command", "Exits 0 if it is right; in place of a problem."},
                  {"compile_command", "Builds what that runs."}},
       .repair = "Give one kernel, and either a problem and a reference or a testcase_command.",
       .example =
           R"({"kernel_path": "fast.cpp", "reference_path": "reference.cpp", "problem": "problem.yaml"})"});
}

}  // namespace pinyon::tools::core
