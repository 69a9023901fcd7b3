#include "tools/kernels/python_request.hpp"

#include "base/paths.hpp"
#include "base/text.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/python/python.hpp"

namespace pinyon::tools::kernels {
namespace {

using Words = std::vector<std::string>;

constexpr std::pair<const char*, const char*> k_short_precisions[] = {
    {"fp32", "float32"}, {"fp16", "float16"}, {"bf16", "bfloat16"}, {"fp8", "float8_e4m3"}};

/// The problem of a set that keeps it in a file of its own, in this folder.
std::optional<fs::path> set_problem_in(const fs::path& folder) {
  for (const char* name : {"task.yml", "definition.json", "func_forward.py"}) {
    if (fs::is_regular_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::map<std::string, std::string> sizes_option(const Json& options) {
  std::map<std::string, std::string> sizes;
  for (const std::string& setting : optional_argument<Words>(options, "set").value_or(Words())) {
    const std::size_t at = setting.find('=');
    if (at == 0 || at == std::string::npos || at + 1 == setting.size())
      throw bad_input("--set takes NAME=VALUE, such as batch_size=16, not '{}'", setting);
    sizes[std::string(trim(setting.substr(0, at)))] = trim(setting.substr(at + 1));
  }
  return sizes;
}

/// Magpie's rule for a Triton file that is its own test: it exits with 0, and prints no failure.
constexpr const char* k_script_test =
    "import os, re, subprocess as s, sys, torch; "
    "torch.cuda.is_available() or os.environ.setdefault('TRITON_INTERPRET', '1'); "
    "run = s.run([sys.executable, sys.argv[1]], stdout=s.PIPE, text=True); print(run.stdout); "
    "said = run.stdout.lower(); "
    "failed = re.search(r'[1-9]\\d* (fail|error)', said) or re.search('fail|error', said) and 'pass' not in "
    "said; "
    "sys.exit(run.returncode or bool(failed))";

/// Whether the kernels are Triton scripts, with no problem among or beside them.
bool are_scripts(const Request& request) {
  if (request.mode != Mode::compare) return false;
  return std::ranges::all_of(request.entries, [](const Entry& entry) {
    const judge::Kernel& kernel = entry.kernel;
    if (kernel.language != judge::Language::triton || kernel.sources.empty()) return false;
    const fs::path& file = kernel.sources.front();
    if (file.extension() != ".py" || !fs::is_regular_file(file) || set_problem_in(file.parent_path()))
      return false;
    const std::string text = read_text_file(file);
    return !contains(text, entry.get_inputs_func) && !contains(text, "generate_input") &&
           !contains(text, "class Model");
  });
}

}  // namespace

Params python_params() {
  Words precisions = judge::precision_names();
  for (const auto& [name, full] : k_short_precisions) precisions.emplace_back(name);
  const auto flag = [](const char* name, const char* description) {
    return Param{.name = name, .type = Type::boolean, .description = description, .fallback = false};
  };
  return {
      {.name = "precision",
       .description = "The lowest precision allowed inside a kernel; the error bound widens to match.",
       .choices = precisions},
      {.name = "python", .description = "The Python that has torch. Default: the active one."},
      {.name = "set",
       .type = Type::string_list,
       .description = "NAME=VALUE: replaces one of a Python problem's sizes."},
      {.name = "fit",
       .type = Type::number,
       .description = "Reduces a Python problem's sizes until its tensors take at most this many MiB.",
       .minimum = 0.001},
      flag("backward", "Check and time a Python kernel's gradients too."),
      flag("baseline_compiled", "Also time against the reference under torch.compile."),
      flag("require_custom", "Fail a Python kernel that only calls library operators."),
  };
}

fs::path problem_file_in(const fs::path& path) {
  if (!fs::is_directory(path)) return path;
  if (const auto file = set_problem_in(path)) return *file;
  throw bad_input(
      "{}: this folder holds no task.yml, definition.json or func_forward.py; name the problem's file",
      path.string());
}

bool find_python_problem(Request& request) {
  const bool alone = request.mode == Mode::analyze && !request.reference;
  if (!request.python_problem && are_scripts(request)) {
    const std::string python = judge::find_python(optional_argument<std::string>(request.options, "python"));
    for (Entry& entry : request.entries) {
      judge::Kernel& kernel = entry.kernel;
      if (kernel.test.empty()) kernel.test = {{python, "-c", k_script_test, kernel.sources.front()}};
    }
    request.settings.warnings.emplace_back(
        "These files hold no problem, so each was run as a script that tests itself, and no values were "
        "compared.");
    return true;
  }
  if (!request.python_problem) {
    const judge::Kernel& first = request.entries[request.baseline].kernel;
    if (!request.reference && (first.sources.empty() || !judge::is_python(first.language))) return false;
    const fs::path reference =
        request.reference ? problem_file_in(*request.reference) : first.sources.front();
    if (request.reference && !judge::is_python_problem(reference)) return false;
    if (request.reference) request.reference = reference;
    const auto beside = alone ? set_problem_in(reference.parent_path()) : std::nullopt;
    request.python_problem = normal_path(beside.value_or(reference));
    if (!beside) return true;
  }
  if (alone) request.reference = request.python_problem;
  return true;
}

void add_python_problem(Request& request, judge::Job& job, const Work& work) {
  for (const judge::Kernel& kernel : job.kernels) {
    if (kernel.sources.empty()) throw bad_input("{} has no source file; give it 'source_files'", kernel.id);
  }
  const Json& options = request.options;
  const Entry& first = request.entries[request.baseline];
  judge::PythonOptions& python = *job.python;
  // Kernels that are analysed without a reference are each their own problem.
  python.problem = job.reference ? *request.python_problem : job.kernels.front().sources.front();
  python.interpreter = optional_argument<std::string>(options, "python");
  python.inputs_function = first.get_inputs_func;
  python.init_inputs_function = first.get_init_inputs_func;
  python.sizes = sizes_option(options);
  if (const auto mib = optional_argument<double>(options, "fit")) python.fit_bytes = *mib * (1 << 20);
  python.precision = precision_option(options);
  python.backward = options.value("backward", false);
  python.require_custom = options.value("require_custom", false);
  python.server = request.fork_server;
  if (options.value("baseline_compiled", false) && job.timed) {
    judge::Kernel compiled = job.kernels[job.reference.value_or(0)];
    compiled.id = "torch.compile(" + compiled.id + ")";
    compiled.competes = false;
    compiled.compiled = true;
    compiled.test.clear();
    job.second_baseline = job.kernels.size();
    job.kernels.push_back(std::move(compiled));
  }
  judge::survey_problem(job, work);
  request.fork_server = python.server;
}

std::optional<judge::DType> precision_option(const Json& options) {
  auto name = optional_argument<std::string>(options, "precision");
  for (const auto& [short_name, full] : k_short_precisions) {
    if (name == short_name) name = full;
  }
  return name ? std::optional(judge::dtype_named(*name)) : std::nullopt;
}

std::vector<std::string> python_flags(const Json& options) {
  Words words;
  for (const Param& param : python_params()) {
    std::string flag = "--" + param.name;
    std::ranges::replace(flag, '_', '-');
    const Json given = options.value(param.name, Json());
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      if (value == true) words.push_back(flag);
      if (value.is_string() || value.is_number())
        words.push_back(flag + "=" + (value.is_string() ? value.get<std::string>() : to_text(value)));
    }
  }
  return words;
}

}  // namespace pinyon::tools::kernels
