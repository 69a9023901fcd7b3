// `pinyon doctor`: tries each thing that pinyon can use, and says how to get what is missing.
#include <algorithm>

#include "base/process.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "hardware/gpu/gpus.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/python/python.hpp"
#include "runner/container.hpp"
#include "tools/kernels/entries.hpp"
#include "tools/roofline/entries.hpp"
#include "tools/setup/entries.hpp"

namespace pinyon::tools {
namespace {

using Words = std::vector<std::string>;

constexpr Seconds k_patience{60};

struct Probe {
  std::string area;
  std::string name;
  /// Says what it found, or throws why it cannot be used.
  std::function<std::string(const Work& work)> run;
  std::string fix;
};

std::string first_line(std::string_view text) {
  return shorten(trim(text).substr(0, trim(text).find('\n')), 300);
}

/// The output of a program that must succeed. Python would import from the current folder, so it runs
/// elsewhere.
std::string output_of(const Words& argv, const Work& work) {
  const ProcessResult result = run_process({.argv = argv, .folder = "/"}, k_patience, work);
  if (result.ok()) return result.out;
  const std::string said = result.last_words();
  throw failure("{}", said.empty() ? argv.front() + " " + result.cause : said);
}

fs::path located(std::string_view name) {
  const auto path = hardware::find_vendor_program(name);
  if (!path) throw failure("not found");
  return *path;
}

/// For a program whose start takes long, or needs more than a flag.
auto is_installed(std::string name) {
  return [name](const Work&) { return located(name).string(); };
}

auto has_compiler(judge::Language language) {
  return [language](const Work& work) {
    const judge::Toolchain chain = judge::choose_toolchain({.language = language}, {}, work);
    return chain.compiler.string();
  };
}

auto imports(std::string module) {
  return [module](const Work& work) {
    const fs::path python = judge::find_python(std::nullopt);
    const std::string version =
        output_of({python, "-c", fmt::format("import {0}; print({0}.__version__)", module)}, work);
    return fmt::format("{} {} in {}", module, first_line(version), python.string());
  };
}

Json answer_of(const Tool& tool, const Json& arguments) {
  ToolResult result = call_tool(tool, arguments, {});
  if (result.error) throw failure("{}", result.answer.at("error").get<std::string>());
  return std::move(result.answer);
}

/// Judges a kernel of one line, which takes the compiler, the cache, the workers and the sandbox.
std::string judge_a_kernel(Json& sandbox) {
  const TemporaryFolder folder;
  const char* source = R"(extern "C" void f(const float* x, float* y) { y[0] = 2 * x[0]; })";
  const char* problem =
      "{entry: f, args: [{name: x, dtype: float32, shape: [1]}, {name: y, dtype: float32, shape: [1], role: "
      "out}]}";
  const Json answer = answer_of(analyze_tool(), {{"kernel_source", source},
                                                 {"reference_source", source},
                                                 {"problem", problem},
                                                 {"check_performance", false},
                                                 {"output_dir", folder.path()}});
  sandbox = member(answer, "sandbox");
  const Json& kernel = answer.at("judgement").front();
  if (kernel.at("verdict") != "correct")
    throw failure("{}", kernel.at("findings").front().at("message").get<std::string>());
  const std::string command = kernel.at("build").at("command");
  return "judged a kernel, built by " + command.substr(0, command.find(' '));
}

std::string sandbox_means(const Json& sandbox) {
  if (!member(sandbox, "by").is_array()) throw failure("not tried, since no kernel ran in it");
  for (const char* protection : {"network", "files", "processes"}) {
    if (sandbox.at(protection) != true) throw failure("it cannot close off {}", protection);
  }
  return join(sandbox.at("by").get<Words>(), ", ");
}

std::string describe_gpus(const Work& work) {
  const hardware::GpuList list = hardware::find_gpus(std::nullopt, work);
  if (list.gpus.empty())
    throw failure("{}", list.complaints.empty() ? "none found" : list.complaints.front());
  return fmt::format("{} x {}", list.gpus.size(), list.gpus.front().name);
}

std::string count_with_perf(const Work& work) {
  const ProcessResult result =
      run_process({.argv = {located("perf"), "stat", "-x,", "-e", "cycles:u", "true"}}, k_patience, work);
  if (!result.ok()) throw failure("it may not count; see /proc/sys/kernel/perf_event_paranoid");
  return contains(result.err, "<not") ? "times only: this machine has no hardware counters"
                                      : "with hardware counters";
}

std::string draw_a_plot(const Work&) {
  answer_of(roofline_tool(), {{"device", "H100 SXM"}, {"image", true}, {"width", 320}, {"height", 240}});
  return "drew one";
}

std::vector<Probe> all_probes(Json& sandbox) {
  return {
      {"Kernels", "C++", [&](const Work&) { return judge_a_kernel(sandbox); }, "install g++ or clang"},
      {"Kernels", "sandbox", [&](const Work&) { return sandbox_means(sandbox); },
       "use Linux 5.13 or later with Landlock, or allow user namespaces"},
      {"Kernels", "GPU", describe_gpus,
       "install the driver, with nvidia-smi or amd-smi; without a GPU, its kernels are only built"},
      {"Kernels", "CUDA", has_compiler(judge::Language::cuda), "install the CUDA toolkit"},
      {"Kernels", "HIP", has_compiler(judge::Language::hip), "install ROCm, or the package hipcc"},
      {"Kernels", "PyTorch", imports("torch"), "pip install torch, or activate an environment that has it"},
      {"Kernels", "Triton", imports("triton"), "pip install triton"},
      {"Profilers", "perf", count_with_perf, "install linux-perf (on Ubuntu, linux-tools-generic)"},
      {"Profilers", "ncu", is_installed("ncu"), "install Nsight Compute, which comes with the CUDA toolkit"},
      {"Profilers", "nsys", is_installed("nsys"),
       "install Nsight Systems, which comes with the CUDA toolkit"},
      {"Profilers", "rocprofv3", is_installed("rocprofv3"), "install ROCm's package rocprofiler-sdk"},
      {"Profilers", "rocprof-compute", is_installed("rocprof-compute"),
       "install ROCm's package rocprofiler-compute"},
      {"Profilers", "metrix", is_installed("metrix"), "install Metrix, from AMD's IntelliKit"},
      {"Profilers", "compute-sanitizer", is_installed("compute-sanitizer"), "install the CUDA toolkit"},
      {"Profilers", "accordo", is_installed("accordo"), "install Accordo, from AMD's IntelliKit"},
      {"Servers", "vLLM", is_installed("vllm"), "pip install vllm; --url and containers need no server here"},
      {"Servers", "SGLang", imports("sglang"), "pip install sglang"},
      {"Servers", "llama.cpp", is_installed("llama-server"), "conda install -c conda-forge llama.cpp"},
      {"Elsewhere", "containers", [](const Work& work) { return runner::find_engine(work).program.string(); },
       "install Docker or Podman, and start it"},
      {"Elsewhere", "Ray", is_installed("ray"),
       "pip install 'ray[default]' on the cluster; this machine needs only its address"},
      {"Plots", "PNG and PDF", draw_a_plot, "install libpangocairo-1.0-0; SVG and pages need nothing"}};
}

Json examine(const Json&, const Work& work) {
  Json sandbox;
  Json checks = Json::array();
  for (const Probe& probe : all_probes(sandbox)) {
    work.step("trying " + probe.name);
    Json& check = checks.emplace_back(Json{{"area", probe.area}, {"name", probe.name}});
    try {
      check.update(Json{{"works", true}, {"detail", probe.run(work)}});
    } catch (const Error& error) {
      work.check();
      check.update(Json{{"works", false}, {"detail", first_line(error.what())}, {"fix", probe.fix}});
    }
  }
  return {{"can_judge", checks.front().at("works")}, {"checks", std::move(checks)}};
}

std::string render_checks(const Json& answer, const Json&, const Style& style) {
  constexpr std::size_t k_indent = 26;
  std::string text;
  std::string area;
  for (const Json& check : answer.at("checks")) {
    if (std::exchange(area, check.at("area")) != area)
      text += (text.empty() ? "" : "\n") + style.paint(area, Colour::bold) + "\n";
    const bool works = check.at("works");
    text += fmt::format("  {}  {:<19}{}",
                        works ? style.paint("yes", Colour::green) : style.paint("no ", Colour::yellow),
                        check.at("name").get<std::string>(),
                        style.wrap(check.at("detail").get<std::string>(), k_indent).substr(k_indent));
    if (!works)
      text +=
          style.paint(style.wrap("Fix: " + check.at("fix").get<std::string>() + ".", k_indent), Colour::dim);
  }
  return text + "\nReading reports and traces, rooflines and pages need none of these.\n";
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .description = "Say what works on this machine, and how to get the rest.",
      .example = "pinyon doctor",
      .run = examine,
      .render = render_checks,
      .exit_code = [](const Json& answer, const Json&) { return answer.at("can_judge") == true ? 0 : 1; }};
}

}  // namespace pinyon::tools
