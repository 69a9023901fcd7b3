// perfdigest's two tools on recording a report: what this machine can capture, and with which command.
#include <algorithm>
#include <fstream>

#include "base/process.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "tools/reports/backends.hpp"
#include "tools/reports/entries.hpp"

namespace pinyon::tools {
namespace {

#ifdef __APPLE__
constexpr std::string_view k_system = "darwin";
#else
constexpr std::string_view k_system = "linux";
#endif

/// The text after the colon in the file's first line that starts so; with no start, its first line.
std::optional<std::string> system_fact(const fs::path& file, std::string_view start = "") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(start))
      return std::string(trim(start.empty() ? line : line.substr(line.find(':') + 1)));
  }
  return std::nullopt;
}

std::vector<std::string> gpu_vendors() {
  std::vector<std::string> vendors;
  std::error_code ignored;
  if (fs::exists("/dev/nvidiactl", ignored) || fs::exists("/usr/lib/wsl/lib/nvidia-smi", ignored))
    vendors.emplace_back("nvidia");
  if (fs::exists("/dev/kfd", ignored)) vendors.emplace_back("amd");
  if (k_system == "darwin") vendors.emplace_back("apple");
  return vendors;
}

struct Capture {
  std::string command;
  std::string output;
  std::string program;
  std::optional<fs::path> path;
  std::string obstacle;  ///< Empty if it can run here.
};

Capture capture_with(const Backend& backend, const Work& work) {
  Capture capture{backend.command, backend.output};
  if (backend.name == "rocm" && !find_program("rocprof") && find_program("rocprofv3")) {
    capture = {"rocprofv3 --kernel-trace --stats --output-format csv -d rocprof_output -- {}",
               "the folder rocprof_output"};
  }
  if (backend.name == "chrome_trace" && !find_program("python")) capture.command = "python3 {}";
  capture.program = capture.command.substr(0, capture.command.find(' '));
  capture.path = find_program(capture.program);
  const auto succeeds = [&](std::vector<std::string> argv) {
    argv.insert(argv.begin(), fs::absolute(capture.path.value_or("")).string());
    const ProcessResult result = run_process({.argv = std::move(argv), .folder = "/"}, Seconds(10), work);
    return result.ok() || result.ending == Ending::not_started;  // which shows nothing
  };
  if (!backend.systems.empty() && !contains(backend.systems, k_system)) {
    capture.obstacle = fmt::format("{} does not run on {}", capture.program, k_system);
  } else if (!capture.path) {
    capture.obstacle = fmt::format("{} is not on PATH", capture.program);
  } else if (backend.name == "gha_log" && !succeeds({"auth", "status"})) {
    capture.obstacle = "gh is not logged in: run `gh auth login`";
  } else if (backend.name == "chrome_trace" &&
             !succeeds(
                 {"-c", "import importlib.util as u; raise SystemExit(u.find_spec('torch') is None)"})) {
    capture.obstacle = fmt::format("{} has no torch", capture.program);
  }
  return capture;
}

std::vector<std::string> notes_on(const Backend& backend) {
  std::vector<std::string> notes{backend.note};
  const std::string vendor = backend.name == "rocm"               ? "amd"
                             : backend.name.starts_with("nsight") ? "nvidia"
                                                                  : "";
  const std::vector<std::string> vendors = gpu_vendors();
  if (!vendor.empty() && std::ranges::find(vendors, vendor) == vendors.end()) {
    notes.push_back(fmt::format("This machine shows no {} GPU.", to_upper(vendor)));
  }
  return notes;
}

Json platform_capabilities(const Json&, const Work& work) {
  Json profilers = Json::object();
  Json digests = Json::array();
  Json captures = Json::array();
  for (const Backend& backend : all_backends()) {
    const Capture capture = capture_with(backend, work);
    const Json path = capture.path ? Json(capture.path->string()) : Json();
    profilers[backend.name] = path;
    digests.push_back(
        {{"backend", backend.name}, {"domain", name_of(backend.domain)}, {"formats", backend.aliases}});
    captures.push_back(
        {{"backend", backend.name},
         {"domain", name_of(backend.domain)},
         {"capturable", capture.obstacle.empty()},
         {"reason", capture.obstacle.empty() ? capture.program + " is on PATH" : capture.obstacle},
         {"tool", path},
         {"notes", capture.obstacle.empty() ? notes_on(backend) : std::vector<std::string>()}});
  }
  return {
      {"host",
       {{"os", k_system},
        {"is_wsl", contains(to_lower(system_fact("/proc/sys/kernel/osrelease").value_or("")), "microsoft")},
        {"shell", "posix"},
        {"machine_model", system_fact("/sys/devices/virtual/dmi/id/product_name")},
        {"cpu", system_fact("/proc/cpuinfo", "model name")},
        {"gpu_vendors", gpu_vendors()},
        {"profilers_on_path", std::move(profilers)}}},
      {"can_digest", std::move(digests)},
      {"can_capture_here", std::move(captures)},
      {"all_formats", format_names()}};
}

/// The target as a shell must get it: a program keeps its arguments, and nothing in it runs as shell syntax.
std::string quoted_target(const Backend& backend, std::string target) {
  if (trim(target).empty() || trim(target).starts_with('-')) {
    throw bad_input("the target '{}' is empty or looks like a flag; start a path with ./",
                    shorten(target, 80));
  }
  if (backend.name == "git_numstat" && !contains(target, "..")) target += "..";
  std::error_code ignored;
  const bool has_arguments = backend.target_is_command && !fs::exists(target, ignored);
  // Hidden from split_words, which would put pinyon's environment into the answer.
  std::ranges::replace(target, '$', '\1');
  std::vector<std::string> quoted;
  for (std::string word : has_arguments ? split_words(target) : std::vector{target}) {
    std::ranges::replace(word, '\1', '$');
    quoted.push_back(word.starts_with("~/") && word.size() > 2 ? "~/" + shell_join({word.substr(2)})
                                                               : shell_join({word}));
  }
  return join(quoted, " ");
}

Json suggest_profile_command(const Json& arguments, const Work& work) {
  const Backend& backend =
      *std::ranges::find(all_backends(), arguments.at("backend").get<std::string>(), &Backend::name);
  const std::string target = quoted_target(backend, arguments.at("target"));
  const Capture capture = capture_with(backend, work);
  const std::string command = replaced(capture.command, "{}", target);
  if (!capture.obstacle.empty()) {
    return {{"ok", false},
            {"reason", capture.obstacle},
            {"alternative",
             fmt::format("Where it can run, record with `{}`, and bring {} here: reading needs no profiler.",
                         command, capture.output)}};
  }
  return {{"ok", true},
          {"backend", backend.name},
          {"command", command},
          {"shell", "posix"},
          {"notes", notes_on(backend)},
          {"next", fmt::format("Run it, then call digest_report on {}.", capture.output)}};
}

}  // namespace

Tool platform_capabilities_tool() {
  return {.name = "platform_capabilities",
          .description = "Which reports can be read (all), and which profilers can record on this machine.",
          .run = platform_capabilities,
          .ignores_unknown_arguments = true};
}

Tool suggest_profile_command_tool() {
  std::vector<std::string> names;
  for (const Backend& backend : all_backends()) names.push_back(backend.name);
  return {.name = "suggest_profile_command",
          .description = "The shell command that records a report on this machine. It does not run it.",
          .params = {{.name = "backend", .description = "The profiler.", .required = true, .choices = names},
                     {.name = "target",
                      .description = "The program with its arguments; or the file, folder, run or commit.",
                      .required = true}},
          .run = suggest_profile_command,
          .ignores_unknown_arguments = true};
}

}  // namespace pinyon::tools
