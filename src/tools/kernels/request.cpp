#include "tools/kernels/request.hpp"

#include "base/paths.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "hardware/machine.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/problem/problem_file.hpp"
#include "judge/python/python.hpp"
#include "tools/kernels/python_request.hpp"

namespace pinyon::tools::kernels {

using judge::Language;

Params judge_params() {
  Params params{
      {.name = "time_against",
       .type = Type::path,
       .description = "A kernel file to measure speedups against, in place of the reference."},
      {.name = "thorough",
       .type = Type::boolean,
       .description = "Check more draws, and a case past 2^31 elements where memory allows.",
       .fallback = false},
      {.name = "sanitize",
       .type = Type::boolean,
       .description = "Also run compute-sanitizer on CUDA, and the compiler's sanitizers on the CPU.",
       .fallback = false},
      {.name = "seed",
       .type = Type::integer,
       .description = "Repeats an earlier run's inputs. Default: a new one, which the answer gives.",
       .minimum = 0},
      {.name = "cflags", .description = "More compiler flags, for every kernel."},
      {.name = "arch",
       .description = "What to build for, such as sm_90, gfx942 or x86-64-v3. Default: this machine."},
      {.name = "timeout",
       .type = Type::number,
       .description = "Seconds for one call or command. Default: 600; 3600 for a compile command; for a "
                      "candidate's call, 10 plus 100 times the reference's.",
       .minimum = 0.01},
      {.name = "memory_limit",
       .type = Type::integer,
       .description = "MiB for one kernel's process. Default: 4096 plus four times its tensors.",
       .minimum = 16},
  };
  std::ranges::move(python_params(), std::back_inserter(params));
  std::ranges::copy(ray_params(), std::back_inserter(params));
  return params;
}

std::vector<std::string> type_names() {
  return {"cpp", "cuda", "hip", "pytorch", "triton", "torch", "py"};
}

Language language_named(const std::string& name) {
  const std::vector<std::string> names = type_names();
  const auto index = std::ranges::find(names, name) - names.begin();
  return index <= static_cast<int>(Language::triton) ? static_cast<Language>(index) : Language::pytorch;
}

std::string type_name(Language language) {
  return to_upper(type_names()[static_cast<std::size_t>(language)]);
}

Language choose_language(const std::optional<std::string>& type, const judge::Kernel& kernel,
                         const Work& work) {
  if (type) return language_named(*type);
  const auto source = std::ranges::find_if_not(kernel.sources, judge::is_header);
  if (source == kernel.sources.end()) return Language::hip;
  const Language shown = judge::language_of(*source).value_or(Language::hip);
  const bool as_magpie = shown == Language::cpp && source->extension() == ".cpp" && !kernel.test.empty() &&
                         hardware::gpu_architecture(hardware::GpuVendor::amd, work);
  return as_magpie ? Language::hip : shown;
}

judge::Commands commands_from(const std::optional<std::string>& line) {
  std::vector<std::string> argv = command_argv(line.value_or(""));
  return argv.empty() ? judge::Commands() : judge::Commands{std::move(argv)};
}

Entry entry_for_file(const fs::path& path, Mode mode, std::size_t index) {
  const fs::path source = normal_path(path);
  const std::string stem = source.stem().string();
  return {{.id = source.filename().string(), .sources = {source}, .folder = source.parent_path()},
          mode == Mode::analyze ? stem : fmt::format("kernel_{}_{}", index, stem)};
}

void load_problem(Request& request, const fs::path& path) {
  if (judge::is_python_problem(path)) {
    if (!fs::exists(path)) throw bad_input("{}: there is no such problem file", path.string());
    request.python_problem = normal_path(problem_file_in(path));
  } else {
    request.problem = judge::read_problem(Yaml::load(path), path.parent_path());
  }
  request.problem_file = path;
}

void find_problem(Request& request) {
  const auto has_test = [](const Entry& entry) { return !entry.kernel.test.empty(); };
  const bool by_tests =
      !request.reference && !request.python_problem && std::ranges::all_of(request.entries, has_test);
  if (request.problem || by_tests || find_python_problem(request)) return;
  const std::vector<fs::path>& sources = request.entries[request.baseline].kernel.sources;
  if (!request.reference && sources.empty()) return;
  const fs::path beside =
      (request.reference ? *request.reference : sources.front()).parent_path() / "problem.yaml";
  if (fs::exists(beside)) {
    request.problem = judge::read_problem(Yaml::load(beside), beside.parent_path());
  } else if (request.reference) {
    throw bad_input("a reference needs a problem, and there is no {}; write one, or name another",
                    beside.string());
  }
}

}  // namespace pinyon::tools::kernels
