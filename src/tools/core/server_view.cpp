// The core view of `benchmark`. It waits for the end, so that no other tool is needed to poll.
#include "tools/core/view.hpp"

namespace pinyon::tools::core {
namespace {

Json brief_benchmark(const Json& answer, const Json&) {
  Json brief = only(answer, {"success", "errors", "warnings", "framework", "model", "load", "throughput",
                             "requests", "goodput", "sweep", "kernel_summary", "workspace_dir"});
  for (const auto& latency : member(answer, "latency").items())
    brief["latency"][latency.key()] = only(latency.value(), {"mean_ms", "median_ms", "p99_ms"});
  if (const Json& lines = member(member(answer, "server"), "log_lines"); !lines.empty())
    brief["server_log"] = lines;
  return brief;
}

std::string direct_benchmark(Reply& reply) {
  const Json& answer = reply.answer();
  const fs::path workspace = answer.value("workspace_dir", "");
  const std::string how = "Read benchmark_report.json in `workspace_dir`.";
  reply.leaves_out("histograms, throughput over time, clocks and power, lesser kernels", how);
  if (member(answer, "success") != true) {
    reply.next("benchmark", reply.arguments(), "Mend what `errors` names, then run it again.");
  } else if (answer.contains("kernel_summary") && fs::exists(workspace / "torch_trace")) {
    reply.next("analyze_trace", {{"trace", workspace / "torch_trace"}}, "It says where the GPU's time went.");
  } else {
    reply.next("diff_reports", {{"report_a", workspace}, {"report_b", workspace}},
               "After a change, benchmark again and give that workspace_dir as report_b.");
  }
  return how;
}

}  // namespace

View benchmark_view() {
  return {.name = "benchmark",
          .description =
              "Measure a model server's throughput and latency: one at a url, or one that it starts. Takes "
              "minutes.",
          .params = {{"url", "Of a running OpenAI-compatible server."},
                     {"framework", "Or start vllm, sglang, atom or llama.cpp."},
                     {"model", ""},
                     {"run_mode", ""},
                     {"tp", ""},
                     {"concurrency", ""},
                     {"input_len", ""},
                     {"output_len", ""},
                     {"num_prompts", ""},
                     {"sweep", "Concurrencies."},
                     {"goodput", "Limits in ms, as ttft:200."},
                     {"extra_envs", "As {EXTRA_VLLM_ARGS: ...}."}},
          .repair = "Give the url of a server that is up, or a framework and a model.",
          .example = R"({"url": "http://127.0.0.1:8000", "concurrency": 8, "num_prompts": 80})",
          .trim = brief_benchmark,
          .direct = direct_benchmark};
}

}  // namespace pinyon::tools::core
