// The MCP tools `analyze` and `compare`, with Magpie's arguments and layout. They also take source text.
#include "base/text.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/problem/problem_file.hpp"
#include "tools/kernels/entries.hpp"
#include "tools/kernels/run.hpp"
#include "tools/kernels/suite.hpp"
#include "tools/runner/options.hpp"

namespace pinyon::tools {
namespace {

using kernels::Mode;
using kernels::Request;
using Words = std::vector<std::string>;

Words words(const Json& arguments, const char* name) {
  return optional_argument<Words>(arguments, name).value_or(Words());
}

/// A kernel given as a path or as text.
struct Source {
  std::optional<std::string> path;
  std::optional<std::string> text;
  std::string stem;  ///< For text.

  void check() const {
    if (path && !fs::is_regular_file(*path)) throw bad_input("{}: there is no such kernel file", *path);
  }

  fs::path file(const Workspace& workspace, const std::optional<std::string>& type) const {
    if (path) return *path;
    const judge::Language language = type ? kernels::language_named(*type) : judge::language_of_text(*text);
    fs::path written = workspace.folder / "sources" / (stem + judge::suffix_of(language));
    write_file(written, *text);
    return written;
  }
};

void take_accordo(const Json& arguments, profile::AccordoOptions& options) {
  options.kernel_name =
      optional_argument<std::string>(arguments, "accordo_kernel_name").value_or(options.kernel_name);
  options.reference_binary = optional_argument<std::string>(arguments, "accordo_reference_binary")
                                 .value_or(options.reference_binary);
  options.optimized_binary = optional_argument<std::string>(arguments, "accordo_optimized_binary")
                                 .value_or(options.optimized_binary);
  options.atol = arguments.at("accordo_atol").get<double>();
  options.rtol = arguments.at("accordo_rtol").get<double>();
  options.equal_nan = arguments.at("accordo_equal_nan").get<bool>();
  options.timeout_seconds = arguments.at("accordo_timeout_seconds").get<std::int64_t>();
}

Request start_request(Mode mode, const Json& arguments) {
  std::optional<fs::path> config;
  for (const char* usual : {"config.yaml", "Magpie/config.yaml"}) {
    if (!config && fs::is_regular_file(usual)) config = usual;
  }
  Request request{.mode = mode, .settings = kernels::read_settings(config)};
  request.settings.environment = arguments.at("environment").get<std::string>();
  if (const auto backend = optional_argument<std::string>(arguments, "correctness_backend"))
    request.settings.profile.use_accordo = backend == "accordo";
  if (optional_argument<std::string>(arguments, "correctness_backend") == "accordo")
    take_accordo(arguments, request.settings.profile.accordo);
  if (const auto backend = optional_argument<std::string>(arguments, "performance_backend"))
    request.settings.profile.backend = *backend;
  request.time_against = optional_argument<std::string>(arguments, "time_against");
  request.timed = arguments.at("check_performance").get<bool>();
  request.from_tool = true;
  request.options = arguments;
  if (run_options().workers) request.settings.workers = run_options().workers;
  return request;
}

/// Returns the text of a problem that was given inline.
std::optional<std::string> take_problem(const Json& problem, Request& request) {
  if (problem.is_null() || problem == "") return std::nullopt;
  const std::string text = problem.is_object() ? to_yaml(problem) : problem.get<std::string>();
  if (!contains(text, "\n") && !text.starts_with('{')) {
    kernels::load_problem(request, text);
    return std::nullopt;
  }
  request.problem = judge::read_problem(Yaml::parse(decode_text(text), "problem"), fs::current_path());
  return text;
}

/// Makes the workspace, and the request's entries from the sources.
Workspace prepare(Request& request, const std::vector<Source>& sources, const Json& arguments) {
  for (const Source& source : sources) source.check();
  const auto problem_text = take_problem(arguments.at("problem"), request);
  const Source& first = sources.front();
  const Workspace workspace = kernels::make_workspace(
      request.mode, first.path ? fs::path(*first.path).stem().string() : first.stem,
      optional_argument<std::string>(arguments, "output_dir").value_or(cache_folder() / "results"));
  if (problem_text) {
    request.problem_file = workspace.folder / "problem.yaml";
    write_file(*request.problem_file, *problem_text);
  }
  for (const Source& source : sources) {
    request.entries.push_back(kernels::entry_for_file(
        source.file(workspace, optional_argument<std::string>(arguments, "kernel_type")), request.mode,
        request.entries.size()));
  }
  return workspace;
}

/// Returns the report without Magpie's part, which goes to `results`.
Json finish(Request& request, const Workspace& workspace, const Json& arguments, Json& results,
            const Work& work) {
  for (kernels::Entry& entry : request.entries) {
    entry.kernel.language = kernels::choose_language(optional_argument<std::string>(arguments, "kernel_type"),
                                                     entry.kernel, work);
  }
  kernels::find_problem(request);
  Json report = kernels::run_request(request, workspace, work);
  results = std::move(report.at("results"));
  for (const char* key : {"results", "schema_version", "pinyon_version", "mode", "timestamp"})
    report.erase(key);
  for (Json& kernel : report.at("judgement")) {
    for (Json& finding : kernel.at("findings")) {
      if (finding.contains("wrong_elements"))
        finding.at("wrong_elements").erase("picture");  // it is for the page
    }
  }
  return report;
}

Json analyze(const Json& arguments, const Work& work) {
  const Source source{optional_argument<std::string>(arguments, "kernel_path"),
                      optional_argument<std::string>(arguments, "kernel_source"), "kernel"};
  const Source reference{optional_argument<std::string>(arguments, "reference_path"),
                         optional_argument<std::string>(arguments, "reference_source"), "reference"};
  if (source.path.has_value() == source.text.has_value())
    throw bad_input("give either 'kernel_path' or 'kernel_source'");
  if (reference.path && reference.text)
    throw bad_input("give 'reference_path' or 'reference_source', not both");
  Request request = start_request(Mode::analyze, arguments);
  const Workspace workspace = prepare(request, {source}, arguments);
  if (reference.path || reference.text) request.reference = reference.file(workspace, std::nullopt);
  judge::Kernel& kernel = request.entries.front().kernel;
  if (const auto folder = optional_argument<std::string>(arguments, "working_dir"))
    kernel.folder = fs::absolute(*folder);
  kernel.compile = kernels::commands_from(optional_argument<std::string>(arguments, "compile_command"));
  kernel.test = kernels::commands_from(optional_argument<std::string>(arguments, "testcase_command"));

  Json states;
  const Json report = finish(request, workspace, arguments, states, work);
  Json answer = states.front().at("extra");
  for (const auto& [key, value] : states.front().items()) {
    if (key != "extra" && !value.is_null()) answer[key] = value;
  }
  if (answer.contains("compiling_result")) {
    answer["compiling_result"]["compile_time_seconds"] =
        report.at("judgement").front().value("/build/seconds"_json_pointer, Json());
  }
  answer["kernel_config"] = {{"kernel_id", answer.at("kernel_id")},
                             {"kernel_type", to_lower(kernels::type_name(kernel.language))},
                             {"source_file_path", kernel.sources},
                             {"testcase_command", arguments.at("testcase_command")},
                             {"working_dir", kernel.folder}};
  if (const auto command = optional_argument<std::string>(arguments, "compile_command"))
    answer["kernel_config"]["compile_command"] = *command;
  answer.update(report);
  return answer;
}

Json compare(const Json& arguments, const Work& work) {
  if (const auto suite = optional_argument<std::string>(arguments, "suite")) {
    const Words folders = words(arguments, "kernel_paths");
    return kernels::run_suite(
        start_request(Mode::compare, arguments), *suite, {folders.begin(), folders.end()},
        optional_argument<std::string>(arguments, "output_dir").value_or(cache_folder() / "results"), work);
  }
  std::vector<Source> sources;
  for (const std::string& path : words(arguments, "kernel_paths")) sources.push_back({path});
  for (const std::string& text : words(arguments, "kernel_sources")) {
    sources.push_back({std::nullopt, text, fmt::format("source_{}", sources.size())});
  }
  if (sources.size() < 2)
    throw bad_input("give at least two kernels, the reference first, in 'kernel_paths' or 'kernel_sources'");
  const auto one_each = [&](const char* name) {
    Words lines = words(arguments, name);
    if (!lines.empty() && lines.size() != sources.size()) {
      throw bad_input("'{}' has {} items for {} kernels; give one for each, with \"\" for none", name,
                      lines.size(), sources.size());
    }
    lines.resize(sources.size());
    return lines;
  };
  const Words tests = one_each("testcase_commands");
  const Words compiles = one_each("compile_commands");
  Request request = start_request(Mode::compare, arguments);
  request.baseline = arguments.at("baseline_index").get<std::size_t>();
  if (request.baseline >= sources.size())
    throw bad_input("'baseline_index' must be under {}, the number of kernels", sources.size());
  const Workspace workspace = prepare(request, sources, arguments);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    request.entries[i].kernel.test = kernels::commands_from(tests[i]);
    request.entries[i].kernel.compile = kernels::commands_from(compiles[i]);
  }

  Json results;
  Json answer = finish(request, workspace, arguments, results, work);
  answer.update(results);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const kernels::Entry& entry = request.entries[i];
    answer["kernel_configs"].push_back({{"kernel_id", entry.magpie_id},
                                        {"kernel_type", to_lower(kernels::type_name(entry.kernel.language))},
                                        {"source_file_path", entry.kernel.sources.front()},
                                        {"testcase_command", tests[i]},
                                        {"working_dir", entry.kernel.folder},
                                        {"is_baseline", i == request.baseline}});
  }
  return answer;
}

Tool kernel_tool(Tool tool) {
  const Params shared{
      {.name = "problem",
       .type = Type::string_or_object,
       .description = "A problem: its file, its YAML text, or an object such as {\"entry\": \"scale\", "
                      "\"args\": [{\"name\": \"x\", "
                      "\"dtype\": \"float32\", \"shape\": [\"n\"]}, {\"name\": \"y\", \"dtype\": "
                      "\"float32\", \"shape\": [\"n\"], "
                      "\"role\": \"out\"}, {\"name\": \"n\", \"dtype\": \"int64\"}], \"axes\": {\"n\": "
                      "{\"timed\": 1000000}}} for "
                      "`extern \"C\" void scale(const float* x, float* y, int64_t n)`. Default: problem.yaml "
                      "beside the reference."},
      {.name = "kernel_type",
       .description = "Default: what each file shows.",
       .choices = kernels::type_names()},
      {.name = "check_performance",
       .type = Type::boolean,
       .description = "False: only check; time nothing.",
       .fallback = true},
      {.name = "output_dir",
       .type = Type::path,
       .description = "Where the workspace, with the logs, is made. Default: in pinyon's cache."},
  };
  Words profilers = kernels::profiler_choices();
  profilers.insert(profilers.begin(), "");
  const Params magpie_only{
      {.name = "environment",
       .description = "Where the kernels run.",
       .fallback = "local",
       .choices = {"local", "container", "ray"}},
      {.name = "docker_image", .description = "For environment container."},
      {.name = "performance_backend",
       .description = "The profiler. Default: as suits each kernel.",
       .fallback = "",
       .choices = profilers},
      {.name = "correctness_backend",
       .description = "accordo compares two programs' kernel outputs, in place of a test.",
       .fallback = "",
       .choices = {"", "testcase", "accordo"}},
      {.name = "accordo_kernel_name", .fallback = ""},
      {.name = "accordo_reference_binary", .type = Type::path, .fallback = ""},
      {.name = "accordo_optimized_binary", .type = Type::path, .fallback = ""},
      {.name = "accordo_atol", .type = Type::number, .fallback = 1e-6},
      {.name = "accordo_rtol", .type = Type::number, .fallback = 1e-5},
      {.name = "accordo_equal_nan", .type = Type::boolean, .fallback = false},
      {.name = "accordo_timeout_seconds", .type = Type::integer, .fallback = 30},
  };
  for (const Params& more : {shared, kernels::judge_params(), magpie_only})
    tool.params.insert(tool.params.end(), more.begin(), more.end());
  tool.effect = Effect::runs_code;
  return tool;
}

}  // namespace

Tool analyze_tool() {
  return kernel_tool(
      {.name = "analyze",
       .description =
           "Builds, checks and times one kernel: against a reference on a problem, or with a test command. "
           "Read `judgement`; a wrong kernel is a successful call.",
       .params = {{.name = "kernel_path",
                   .type = Type::path,
                   .description = "The kernel's source file.",
                   .fallback = ""},
                  {.name = "kernel_source", .description = "Its source text, in place of a path."},
                  {.name = "reference_path",
                   .type = Type::path,
                   .description = "The kernel whose results count as right."},
                  {.name = "reference_source", .description = "Its source text, in place of a path."},
                  {.name = "testcase_command",
                   .description = "Exits 0 if the kernel is right; in place of a problem.",
                   .fallback = ""},
                  {.name = "compile_command",
                   .description = "Builds what the test command runs.",
                   .fallback = ""},
                  {.name = "working_dir",
                   .type = Type::path,
                   .description = "Where commands run. Default: the kernel's folder.",
                   .fallback = ""}},
       .run = analyze,
       .failure_fields = [](const Json& arguments) {
         const Json path = arguments.value("kernel_path", Json());
         return Json{{"kernel_path", path},
                     {"kernel_config",
                      {{"source_file_path", Json::array({path})},
                       {"testcase_command", arguments.value("testcase_command", Json())}}}};
       }});
}

Tool compare_tool() {
  return kernel_tool(
      {.name = "compare",
       .description = "Says which C++, CUDA, HIP, PyTorch or Triton kernels match a reference, which are "
                      "really faster, and by how much. "
                      "Needs a problem (a Python reference is one), or a test command for each. Read "
                      "`conclusion`, then `judgement`.",
       .params = {{.name = "kernel_paths",
                   .type = Type::path_list,
                   .description = "Source files, the reference first."},
                  {.name = "kernel_sources",
                   .type = Type::string_list,
                   .description = "More kernels as source text, numbered after the paths."},
                  {.name = "testcase_commands",
                   .type = Type::string_list,
                   .description = "One for each kernel, run in its folder; in place of a problem."},
                  {.name = "compile_commands",
                   .type = Type::string_list,
                   .description = "One for each kernel; \"\" for none."},
                  {.name = "baseline_index",
                   .type = Type::integer,
                   .description = "Which kernel is the reference.",
                   .fallback = 0,
                   .minimum = 0},
                  kernels::suite_param()},
       .run = compare,
       .failure_fields = [](const Json& arguments) {
         return Json{{"kernel_paths", arguments.value("kernel_paths", Json())}};
       }});
}

}  // namespace pinyon::tools
