#include "tools/kernels/kernel_config.hpp"

#include "base/paths.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "judge/compile/toolchain.hpp"
#include "tools/kernels/entries.hpp"

namespace pinyon::tools {
namespace kernels {
namespace {

std::vector<std::string> read_argv(const Yaml& list) {
  std::vector<std::string> argv;
  for (const Yaml& word : list.items()) argv.push_back(expand_variables(word.text()));
  return argv;
}

judge::Commands read_line(const Yaml& yaml) {
  const std::string line = yaml.text();
  try {
    return commands_from(line);
  } catch (const Error& error) {
    throw yaml.error(error.what());
  }
}

/// A line, one argument vector, or a list of commands.
judge::Commands read_commands(const Yaml& yaml) {
  if (yaml.is_scalar()) return read_line(yaml);
  const std::vector<Yaml> items = yaml.items();
  if (!items.empty() && std::ranges::none_of(items, &Yaml::is_list)) return {read_argv(yaml)};
  judge::Commands commands;
  for (const Yaml& item : items) {
    for (auto& argv : item.is_scalar() ? read_line(item) : judge::Commands{read_argv(item)}) {
      if (!argv.empty()) commands.push_back(std::move(argv));
    }
  }
  return commands;
}

std::map<std::string, std::string> read_environment(const Yaml& yaml) {
  std::map<std::string, std::string> env;
  for (const Yaml& entry : yaml.entries()) {
    std::string& value = env[entry.key()] = entry ? expand_variables(entry.text()) : "";
    const bool is_search_path = entry.key() == "PATH" || entry.key() == "LD_LIBRARY_PATH" ||
                                entry.key() == "LIBRARY_PATH" || entry.key() == "PYTHONPATH";
    if (const auto own = environment_variable(entry.key().c_str()); own && is_search_path)
      value += ":" + *own;
  }
  return env;
}

Entry read_entry(const Yaml& yaml, Settings& settings, const Work& work) {
  std::ranges::move(yaml.unknown_keys({"id", "type", "source_files", "working_dir", "env", "compile_command",
                                       "testcase_command", "prof_command", "get_inputs_func",
                                       "get_init_inputs_func", "bench_target", "accordo"}),
                    std::back_inserter(settings.warnings));
  if (const Yaml target = yaml["bench_target"])
    settings.warnings.push_back(
        target.located("'bench_target' has no effect: the test command is what is timed"));
  Entry entry;
  judge::Kernel& kernel = entry.kernel;
  kernel.id = entry.magpie_id = yaml["id"] ? yaml["id"].text() : "kernel";
  const std::string folder = yaml["working_dir"] ? expand_variables(yaml["working_dir"].text()) : "";
  kernel.folder = normal_path(folder);
  for (const Yaml& item : yaml["source_files"].items()) {
    const fs::path path = expand_variables(item.text());
    const bool is_here = path.extension() == ".py" && (fs::exists(path) || !fs::exists(kernel.folder / path));
    kernel.sources.push_back(((is_here ? fs::current_path() : kernel.folder) / path).lexically_normal());
  }
  kernel.env = read_environment(yaml["env"]);
  kernel.compile = read_commands(yaml["compile_command"]);
  kernel.test = read_commands(yaml["testcase_command"]);
  entry.profile = read_commands(yaml["prof_command"]);
  if (yaml["accordo"]) read_accordo(yaml["accordo"], entry.accordo.emplace(settings.profile.accordo));
  if (yaml["get_inputs_func"]) entry.get_inputs_func = yaml["get_inputs_func"].text();
  if (yaml["get_init_inputs_func"]) entry.get_init_inputs_func = yaml["get_init_inputs_func"].text();
  kernel.language = choose_language(
      yaml["type"] ? std::optional(yaml["type"].choice(type_names())) : std::nullopt, kernel, work);
  return entry;
}

Json create_kernel_config(const Json& arguments, const Work& work) {
  const auto path = arguments.at("kernel_path").get<std::string>();
  const judge::Language language =
      choose_language(optional_argument<std::string>(arguments, "kernel_type"), {.sources = {path}}, work);
  Json kernel = {{"id", arguments.at("kernel_id")},
                 {"type", to_lower(type_name(language))},
                 {"source_files", Json::array({path})},
                 {"testcase_command", arguments.at("testcase_command")}};
  for (const char* key : {"working_dir", "compile_command"}) {
    if (const auto value = optional_argument<std::string>(arguments, key)) kernel[key] = *value;
  }
  const std::string file =
      optional_argument<std::string>(arguments, "output_path").value_or("kernel_config.yaml");
  return {{"config_content",
           "# A kernel config for pinyon analyze and compare.\n"
           "# Paths are relative to the current folder, and commands to working_dir.\n" +
               to_yaml({{"kernel", kernel}})},
          {"usage", shell_join({"pinyon", "analyze", "--kernel-config", file})}};
}

}  // namespace

Yaml read_kernel_config(const fs::path& path, Request& request, const Work& work) {
  const Yaml file = Yaml::load(path);
  std::vector<std::string>& warnings = request.settings.warnings;
  std::ranges::move(file.unknown_keys({"kernel", "kernels", "problem", "performance", "correctness",
                                       "scheduler", "ray_config", "compare", "latency", "gpu"}),
                    std::back_inserter(warnings));
  if (const Yaml latency = file["latency"])
    warnings.push_back(latency.located("'latency' has no effect: pinyon times kernels in its own way"));
  if (file["ray_config"]) request.settings.environment = "ray";
  if (file["performance"]["metrix"]) {
    request.settings.profile.backend = "metrix";
    request.settings.profile.metrix = {.timeout_seconds = 60};
  }
  request.settings.apply(file);
  if (file["kernel"]) request.entries.push_back(read_entry(file["kernel"], request.settings, work));
  for (const Yaml& item : file["kernels"].items())
    request.entries.push_back(read_entry(item, request.settings, work));
  request.kernel_config = path;
  return file["problem"];
}

Json commands_json(const judge::Commands& commands) {
  return commands.empty() ? Json() : commands.size() == 1 ? Json(commands.front()) : Json(commands);
}

std::string describe_kernels(const std::vector<Entry>& entries) {
  Json kernels = Json::array();
  for (const Entry& entry : entries) {
    const judge::Kernel& kernel = entry.kernel;
    kernels.push_back({{"kernel_id", entry.magpie_id},
                       {"kernel_type", type_name(kernel.language)},
                       {"source_file_path", kernel.sources},
                       {"working_dir", kernel.folder},
                       {"env", kernel.env},
                       {"compiling_command", commands_json(kernel.compile)},
                       {"testcase_command", commands_json(kernel.test)},
                       {"prof_command", commands_json(entry.profile)},
                       {"get_inputs_func", entry.get_inputs_func},
                       {"get_init_inputs_func", entry.get_init_inputs_func},
                       {"input_shapes", Json::array()},
                       {"dtype", "float32"},
                       {"extra", Json::object()}});
  }
  return to_yaml({{"kernels", kernels}});
}

}  // namespace kernels

Tool create_kernel_config_tool() {
  return {
      .name = "create_kernel_config",
      .description =
          "Returns the text of a kernel config file for `pinyon analyze --kernel-config`. Writes nothing.",
      .params = {{.name = "kernel_id", .description = "A name for the kernel.", .required = true},
                 {.name = "kernel_path", .description = "Its source file.", .required = true},
                 {.name = "testcase_command",
                  .description = "A command that exits 0 if it is right.",
                  .required = true},
                 {.name = "kernel_type",
                  .description = "Default: what the file shows, else hip.",
                  .choices = kernels::type_names()},
                 {.name = "working_dir", .description = "Where the commands run.", .fallback = ""},
                 {.name = "compile_command", .description = "A command that builds it.", .fallback = ""},
                 {.name = "output_path", .description = "The file name to show in `usage`.", .fallback = ""}},
      .run = kernels::create_kernel_config};
}

}  // namespace pinyon::tools
