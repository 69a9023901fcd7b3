// InferenceX's scripts, which start a server and load it with their own client. They run in a copy of the
// repository, so that neither they nor pinyon change the user's.
#include <fcntl.h>

#include "base/text.hpp"
#include "base/walk.hpp"
#include "serving/benchmark.hpp"

namespace pinyon::serving {
namespace {

constexpr const char* k_tree_in_container = "/opt/InferenceX";
constexpr std::string_view k_results_in_container = "/workspace";

void copy_tree(const fs::path& from, const fs::path& to, const fs::path& workspace, const Work& work) {
  fs::create_directories(to);
  for (fs::recursive_directory_iterator entry(from), end; entry != end; ++entry) {
    work.check();
    const fs::path target = to / entry->path().lexically_relative(from);
    if (entry->path().filename().string().starts_with('.') || entry->path() == workspace.parent_path()) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      fs::copy_file(*entry, target);  // also through a link, whose target must stay as it is
      fs::permissions(target, fs::perms::owner_write, fs::perm_options::add);
    } else if (entry->is_symlink()) {
      fs::copy_symlink(*entry, target);
    } else if (entry->is_directory()) {
      fs::create_directory(target);
    }
  }
}

/// The scripts are written for a container, and name its /workspace outright.
void redirect_results(const fs::path& tree, const std::string& results) {
  for (const fs::path& file : files_below(tree)) {
    if (file.extension() != ".sh") continue;
    std::string text = read_file(file);
    for (std::size_t at = 0; (at = text.find(k_results_in_container, at + 1)) != text.npos;) {
      const bool starts_path = contains(" \t=\"'>:(-", text.substr(at - 1, 1));
      if (starts_path && contains("/ \t\n\"'});", text.substr(at + k_results_in_container.size(), 1)))
        text.replace(at, k_results_in_container.size(), results);
    }
    write_all(Descriptor(creat(file.c_str(), 0644), file.string()).get(), text);
  }
}

/// The script writes these itself, with whatever its programs print.
void hide_secrets_in_logs(const fs::path& folder, const Secrets& secrets) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& file = entry.path();
    if (!entry.is_regular_file() || file.filename().string().starts_with("benchmark_std")) continue;
    if (file.extension() != ".log" && file.extension() != ".txt" && file.extension() != ".json") continue;
    const std::string text = read_file(file, SIZE_MAX);
    if (const std::string hidden = secrets.hide(text); hidden != text) write_file(file, hidden);
  }
}

class ScriptRun {
 public:
  ScriptRun(const Settings& settings, const fs::path& workspace, Result& result, const Work& work)
      : m_settings(settings),
        m_workspace(workspace),
        m_result(result),
        m_work(work),
        m_placement(settings, work) {
    result.server.run_mode = m_placement.run_mode();
    result.server.image = m_placement.image();
    result.server.command = "bash " + settings.script->string();
    for (const hardware::Gpu& gpu : m_placement.gpus()) result.server.devices.push_back(gpu.index);
    result.warnings.insert(result.warnings.end(), m_placement.warnings().begin(),
                           m_placement.warnings().end());
    copy_tree(settings.inferencex, m_tree, workspace, work);
    if (!settings.in_container) redirect_results(m_tree, m_results_link);
  }

  void measure() {
    const Watch watch(m_settings.profiling, m_placement.gpus(), m_result, m_work);
    m_work.step("running " + m_settings.script->string());
    run_pass(m_workspace, {});
  }

  /// A second run, with its figures and log set aside.
  void profile() {
    Variables env{{"PROFILE", "1"}};
    const fs::path traces = m_workspace / "torch_trace";
    for (const std::string server : {"VLLM", "SGLANG", "ATOM"})
      env[server + "_TORCH_PROFILER_DIR"] = m_settings.in_container ? "/torch_trace" : traces.string();
    m_work.step("running the script again, to profile it");
    run_pass(m_workspace / "profile_pass", env, {{traces, "/torch_trace", true}});
  }

 private:
  void run_pass(const fs::path& results, Variables env, std::vector<runner::Mount> mounts = {}) {
    make_folders(results);
    // A link with a plain name: the scripts quote no path.
    fs::remove(m_results_link);
    fs::create_directory_symlink(results, m_results_link);
    const bool inside = m_settings.in_container;
    const fs::path seen_as = inside ? fs::path(k_results_in_container) : m_results_link;
    const auto model = local_model(m_settings.model);
    const std::string runner =
        runner_type_of(m_placement.architecture()).value_or(m_placement.architecture());
    env.insert({{"MODEL", model ? model->string() : m_settings.model},
                {"PORT", std::to_string(m_settings.port ? *m_settings.port : free_port())},
                {"RESULT_FILENAME", "inferencex_result"},
                {"RESULT_DIR", seen_as},
                {"SERVER_LOG", seen_as / "server.log"},
                {"MAGPIE_RUN_PHASE", "all"},
                {"RUNNER_TYPE", m_settings.runner_type.empty() ? runner : m_settings.runner_type}});
    mounts.insert(mounts.end(),
                  {{m_tree, k_tree_in_container, true}, {results, k_results_in_container, true}});
    const ProcessSpec process = m_placement.process({.argv = {"bash", m_settings.script->string()},
                                                     .env = std::move(env),
                                                     .folder = inside ? k_tree_in_container : m_tree,
                                                     .mounts = std::move(mounts)});
    std::string fault;
    {
      const Program script(process, results / "benchmark_stdout.log", m_settings.secrets);
      const bool ended =
          attempt(m_result, m_result.errors, "", [&] { script.wait(m_deadline - Clock::now(), m_work); });
      if (ended && !script.has_ended())
        fault = fmt::format("timed out after {:g} s", m_settings.timeout_seconds);
      if (script.has_ended() && !script.result().ok()) fault = script.result().cause;
    }
    hide_secrets_in_logs(results, m_settings.secrets);
    m_work.check();
    if (fault.empty()) return;
    for (const char* log : {"server.log", "benchmark_stdout.log"}) {
      for (std::string& line : telling_lines(results / log))
        m_result.server.log_lines.push_back(std::move(line));
    }
    throw failure("{} {}", m_settings.script->string(), fault);
  }

  const Settings& m_settings;
  const fs::path& m_workspace;
  Result& m_result;
  const Work& m_work;
  Clock::time_point m_deadline = deadline_of(m_settings);
  Placement m_placement;
  TemporaryFolder m_scratch;
  fs::path m_tree = m_scratch.path() / "InferenceX";
  fs::path m_results_link = m_scratch.path() / "results";
};

}  // namespace

void run_script(const Settings& settings, const fs::path& workspace, Result& result,
                const std::function<void()>& save, const Work& work) {
  std::optional<ScriptRun> run;
  const bool measured =
      attempt(result, result.errors, "", [&] { run.emplace(settings, workspace, result, work).measure(); });
  save();
  if (measured && settings.profiling.torch)
    attempt(result, result.warnings, "The profiling pass failed: ", [&] { run->profile(); });
}

}  // namespace pinyon::serving
