#include "runner/ray_tasks.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/hash.hpp"
#include "base/paths.hpp"
#include "base/root.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/walk.hpp"
#include "runner/runtime.hpp"
#include "runner/transcript.hpp"
#include "runner/visit.hpp"

namespace pinyon::runner {
namespace {

/// Ray's dashboard takes a package of at most 100 MiB.
constexpr std::uint64_t k_upload_limit_bytes = 95 << 20;
/// A result passes through the job's log.
constexpr std::uint64_t k_result_bytes = 64 << 20;
constexpr const char* k_second_try = "-again";
/// The entry of a job's metadata that marks it as ours, and holds what a second try must ask for.
constexpr const char* k_submission_key = "pinyon_submission";

bool is_ours(const Json& record) {
  return !text_in(member(record, "metadata"), k_submission_key).empty();
}

Task task_of(const Json& record) {
  static const std::map<std::string, TaskState> states{{"PENDING", TaskState::waiting},
                                                       {"RUNNING", TaskState::running},
                                                       {"SUCCEEDED", TaskState::succeeded},
                                                       {"STOPPED", TaskState::cancelled}};
  const auto state = states.find(std::string(text_in(record, "status")));
  Task task{.id = std::string(text_in(record.at("metadata"), "pinyon_task")),
            .state = state == states.end() ? TaskState::failed : state->second,
            .title = std::string(text_in(record.at("metadata"), "pinyon_title")),
            .ray_job_id = std::string(text_in(record, "submission_id")),
            .node = std::string(text_in(record, "driver_node_id"))};
  task.tries = task.ray_job_id == task.id ? 1 : 2;
  if (const Json start = record.value("start_time", Json()); start.is_number())
    task.started_ms = start.get<std::int64_t>();
  if (task.state != TaskState::failed) return task;
  task.is_lost = record.value("driver_exit_code", Json()) != k_job_error_status;
  if (task.is_lost) task.message = shorten(printable(trim(text_in(record, "message"))), 600);
  return task;
}

double amount_of(const Resources& node, const std::string& name) {
  const auto found = node.find(name);
  return found == node.end() ? 0 : found->second;
}

std::string describe(const Resources& resources) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : resources) parts.push_back(fmt::format("{:g} {}", amount, name));
  return join(parts, ", ");
}

/// Ray unpacks the runtime as the job's working folder, without its modes, and the job as a Python module.
std::string start_script(const fs::path& shared_storage, bool keeps_threads) {
  return fmt::format(R"sh(chmod +x pinyon glibc/loader
job=$(IFS=:; for folder in $PYTHONPATH; do find "$folder" -maxdepth 2 -name "$PINYON_TASK.job" 2>/dev/null; done | head -n 1)
shared={shared}; store=
if [ -d "$shared" ] && [ -w "$shared" ]; then store="$shared/results/$PINYON_TRY"; export HF_HOME="${{HF_HOME:-$shared/hf_cache}}"; fi
{threads}exec {pinyon} {command} "$job" --runtime "$PWD" --store "$store")sh",
                     fmt::arg("shared", shell_join({shared_storage})), fmt::arg("command", k_job_command),
                     fmt::arg("pinyon", join(runtime_command("\"$PWD\""), " ")),
                     // Ray sets it to the CPUs that were asked for, which would change what is timed.
                     fmt::arg("threads", keeps_threads ? "" : "unset OMP_NUM_THREADS\n"));
}

std::string runtime_zip(const fs::path& folder) {
  std::vector<PackedFile> files;
  for (const fs::path& file : files_below(folder))
    files.push_back(PackedFile::read(file, file.lexically_relative(folder)));
  return zip(files);
}

/// Gives a submission the name of one try.
Json named(Json submission, const std::string& task, const std::string& id) {
  submission["submission_id"] = id;
  submission["entrypoint"] =
      fmt::format("PINYON_TASK={} PINYON_TRY={}\n{}", task, id, text_in(submission, "entrypoint"));
  return submission;
}

}  // namespace

Resources RayTasks::need(double gpus, const std::vector<Resources>& nodes) const {
  Resources need = m_config.resources;
  double most_cpus = 1;
  for (const Resources& node : nodes) most_cpus = std::max(most_cpus, amount_of(node, "CPU"));
  need["CPU"] = m_config.cpus.value_or(std::min(m_config.usual_cpus, most_cpus));
  const bool has_gpus =
      std::ranges::any_of(nodes, [](const Resources& node) { return amount_of(node, "GPU") > 0; });
  // Ray hides the GPUs from a job that asks for none, so Magpie's 0 means as many as the work needs.
  need["GPU"] = m_config.gpus.value_or(0) > 0 ? *m_config.gpus : has_gpus ? gpus : 0;
  std::erase_if(need, [](const auto& entry) { return entry.second <= 0; });
  return need;
}

std::size_t RayTasks::room(double gpus) const {
  const std::vector<Resources> nodes = m_cluster.nodes();
  const Resources wanted = need(gpus, nodes);
  if (nodes.empty() || wanted.empty()) return std::max<std::size_t>(1, nodes.size());
  double room = 0;
  Resources most;
  for (const Resources& node : nodes) {
    double fitting = INFINITY;
    for (const auto& [name, amount] : wanted) {
      fitting = std::min(fitting, std::floor(amount_of(node, name) / amount));
      most[name] = std::max(most[name], amount_of(node, name));
    }
    room += fitting;
  }
  if (room >= 1) return static_cast<std::size_t>(room);
  throw failure(
      "no node of the Ray cluster at {} has {}; the most on any is {}. Ask for less in ray_config, or add a "
      "node",
      url(), describe(wanted), describe(most));
}

std::string RayTasks::submit(Job job, const std::string& title, double gpus) const {
  room(gpus);
  job.result_bytes = k_result_bytes;
  job.in_place.insert(job.in_place.begin(), normal_path(m_config.shared_storage));
  std::string id = fmt::format("pinyon-{:016x}", random_bits());
  const std::string packed = job.archive(k_upload_limit_bytes).pack();
  m_work.step("sending the job to " + url());
  const fs::path runtime = runtime_folder();
  Json environment = {
      {"working_dir", m_cluster.provide_package(runtime.filename(), [&] { return runtime_zip(runtime); })},
      {"py_modules", {m_cluster.provide_package(hash_hex(id), [&] {
         return zip({{"pinyon_job/" + id + ".job", packed}});
       })}}};
  if (!m_config.pip_packages.empty()) environment["pip"] = m_config.pip_packages;
  Json submission = {
      {"entrypoint", start_script(m_config.shared_storage, m_config.env.contains("OMP_NUM_THREADS"))},
      {"runtime_env", environment}};
  for (const auto& [name, amount] : need(gpus, m_cluster.nodes())) {
    if (name == "CPU" || name == "GPU") {
      submission[name == "CPU" ? "entrypoint_num_cpus" : "entrypoint_num_gpus"] = amount;
    } else {
      submission["entrypoint_resources"][name] = amount;
    }
  }
  // The variables may be secrets, so they stay out of the metadata, which Ray shows to all.
  Json metadata = m_config.metadata;
  metadata.update(
      Json{{"pinyon_task", id}, {"pinyon_title", title}, {k_submission_key, to_text(submission)}});
  submission["metadata"] = metadata;
  if (!m_config.env.empty()) submission["runtime_env"]["env_vars"] = m_config.env;
  m_cluster.submit(named(submission, id, id));
  return id;
}

void RayTasks::try_again(const std::string& id) const {
  const Json first = m_cluster.job(id);
  Json submission = parse_json(text_in(first.at("metadata"), k_submission_key), url());
  submission["metadata"] = first.at("metadata");
  const Json variables =
      m_config.env.empty() ? first.value("/runtime_env/env_vars"_json_pointer, Json()) : Json(m_config.env);
  if (variables.is_object()) submission["runtime_env"]["env_vars"] = variables;
  m_cluster.submit(named(submission, id, id + k_second_try));
}

Task RayTasks::status(const std::string& id) const {
  const Json first = m_cluster.job(id);
  if (!is_ours(first)) return {id};
  Task task = task_of(first);
  if (!task.is_over() || task.tries == 2) return task;
  const Json second = m_cluster.job(id + k_second_try);
  return is_ours(second) ? task_of(second) : task;
}

std::vector<Task> RayTasks::list() const {
  std::map<std::string, Task> latest;
  for (const Json& record : m_cluster.jobs()) {
    if (!is_ours(record)) continue;
    Task task = task_of(record);
    if (Task& known = latest[task.id]; task.tries > known.tries) known = std::move(task);
  }
  std::vector<Task> tasks;
  for (auto& [id, task] : latest) tasks.push_back(std::move(task));
  std::ranges::sort(tasks, std::greater(), &Task::started_ms);
  return tasks;
}

bool RayTasks::cancel(const Task& task) const {
  return !task.is_over() && m_cluster.stop(task.ray_job_id);
}

std::optional<Archive> RayTasks::result(const Task& task) const {
  const fs::path stored = m_config.shared_storage / "results" / task.ray_job_id / k_stored_result;
  if (std::error_code ignored; fs::exists(stored, ignored) && is_inside_root(stored))
    return Archive::unpack(read_file(stored, SIZE_MAX));
  Transcript transcript;
  transcript.read(m_cluster.logs(task.ray_job_id).value_or(""), {});
  return transcript.result();
}

std::optional<Archive> RayTasks::result_or_second_try(Task& task) const {
  if (task.state != TaskState::succeeded && task.state != TaskState::failed) return std::nullopt;
  std::optional<Archive> found = result(task);
  if (!found && task.tries == 1) {
    try_again(task.id);
    task = status(task.id);
  }
  return found;
}

Archive RayTasks::wait(Task& task) const {
  constexpr std::chrono::milliseconds k_longest_pause{1000};
  std::chrono::milliseconds pause{200};
  Transcript transcript;
  for (int followed_try = 0;;) {
    task = status(task.id);
    if (std::optional<Archive> found = result_or_second_try(task)) return std::move(*found);
    if (task.state == TaskState::cancelled) throw failure("the Ray task {} was cancelled", task.id);
    if (task.is_over()) {
      throw LostJob(fmt::format("the Ray task {} was lost{}", task.id,
                                task.state == TaskState::unknown ? ": the cluster no longer knows it"
                                                                 : " on both tries. " + task.message));
    }
    if (std::exchange(followed_try, task.tries) != task.tries) {
      m_work.step(fmt::format("waiting for the Ray task {}{}", task.id,
                              task.tries == 2 ? ", on its second try" : ""));
      transcript = {};
    }
    if (task.state == TaskState::running) {
      const std::string logs = m_cluster.logs(task.ray_job_id).value_or("");
      transcript.read(std::string_view(logs).substr(std::min(logs.size(), transcript.bytes_read())), m_work);
    }
    std::this_thread::sleep_for(pause);
    pause = std::min(k_longest_pause, pause * 21 / 20);
  }
}

}  // namespace pinyon::runner
