#include "runner/container.hpp"

#include <unistd.h>

#include "base/hash.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace pinyon::runner {
namespace {

using Words = std::vector<std::string>;
constexpr Seconds k_query_limit{30};
/// Images with a GPU's libraries take tens of gigabytes.
constexpr Seconds k_pull_limit{3600};

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::string complaint(const ProcessResult& result) {
  const std::string said = result.last_words();
  return said.empty() ? "it " + result.cause : said;
}

/// The engine reads a mount as a row of CSV.
std::string mount_field(const char* key, const fs::path& path) {
  const std::string field = fmt::format("{}={}", key, path.string());
  if (field.find_first_of(",\"\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted += c == '"' ? std::string("\"\"") : std::string(1, c);
  return quoted + "\"";
}

void add_gpus(const Engine& engine, const Gpus& gpus, ProcessSpec& process) {
  Words& words = process.argv;
  if (gpus.vendor == hardware::GpuVendor::amd) {
    append(words, {"--device", "/dev/kfd", "--device", "/dev/dri"});
    // Without root, only the user's own groups open the devices.
    if (engine.is_podman && geteuid() != 0) append(words, {"--group-add", "keep-groups"});
    if (!gpus.ids.empty()) append(words, {"--env", "ROCR_VISIBLE_DEVICES=" + join(gpus.ids, ",")});
  } else if (engine.is_podman) {
    for (const std::string& id : gpus.ids.empty() ? Words{"all"} : gpus.ids)
      append(words, {"--device", "nvidia.com/gpu=" + id});
  } else {
    // Docker reads this as CSV too, so a list needs the quotes.
    append(words, {"--gpus", gpus.ids.empty() ? "all" : "\"device=" + join(gpus.ids, ",") + "\""});
  }
}

}  // namespace

Engine find_engine(const Work& work) {
  const auto chosen = environment_variable("PINYON_CONTAINER_ENGINE");
  std::string reasons;
  for (const std::string& name : chosen ? Words{*chosen} : Words{"docker", "podman"}) {
    const auto program = find_program(name);
    if (!program) {
      reasons += fmt::format("\n  {}: not found on PATH", name);
      continue;
    }
    if (contains(program->filename().string(), "podman")) return {*program, true};  // it has no daemon to ask
    const ProcessResult result = run_process({{program->string(), "version"}}, k_query_limit, work);
    if (result.ok()) return {*program, contains(to_lower(result.out), "podman")};
    reasons += fmt::format("\n  {}: {}", name, complaint(result));
  }
  throw failure(
      "there is no container engine to use; install or start Docker or Podman, or name one in "
      "PINYON_CONTAINER_ENGINE{}",
      reasons);
}

void need_image(const Engine& engine, const std::string& image, const Work& work) {
  if (image.starts_with('-')) throw bad_input("'{}' is not the name of an image", image);
  const std::string program = engine.program.string();
  if (run_process({{program, "image", "inspect", "--format", "{{.Id}}", image}}, k_query_limit, work).ok())
    return;
  work.step("pulling " + image);
  const ProcessResult result = run_process({{program, "pull", "--quiet", image}}, k_pull_limit, work);
  if (result.ok()) return;
  throw failure("{} does not have the image '{}' and cannot pull it: {}", engine.program.filename().string(),
                image, complaint(result));
}

std::optional<Gpus> container_gpus(const std::vector<hardware::Gpu>& gpus) {
  if (gpus.empty()) return std::nullopt;
  Gpus chosen{gpus.front().vendor};
  // NVIDIA's toolkit counts as nvidia-smi does; AMD's devices are chosen inside, by the runtime.
  for (const hardware::Gpu& gpu : gpus)
    chosen.ids.push_back(
        std::to_string(gpu.vendor == hardware::GpuVendor::amd ? gpu.runtime_index : gpu.index));
  return chosen;
}

std::string container_name(std::string_view purpose) {
  return fmt::format("pinyon-{}-{:012x}", purpose, random_bits() >> 16);
}

ProcessSpec container_process(const Engine& engine, const ContainerSpec& spec) {
  const std::string program = engine.program.string();
  ProcessSpec process{{program, "run", "--rm", "--name", spec.name, "--stop-timeout", "0"}};
  process.cleanup = {program, "rm", "--force", "--volumes", spec.name};
  Words& words = process.argv;
  if (!spec.network.empty()) append(words, {"--network", spec.network});
  for (const int port : spec.ports) append(words, {"--publish", fmt::format("127.0.0.1:{0}:{0}", port)});
  if (spec.shared_memory_bytes) append(words, {"--shm-size", std::to_string(*spec.shared_memory_bytes)});
  if (spec.for_profiler) append(words, {"--cap-add", "SYS_ADMIN", "--cap-add", "SYS_PTRACE"});
  if (spec.gpus) add_gpus(engine, *spec.gpus, process);
  for (const Mount& mount : spec.mounts) {
    append(words,
           {"--mount", fmt::format("type=bind,{},{}{}", mount_field("source", mount.source),
                                   mount_field("target", mount.target), mount.writable ? "" : ",readonly")});
  }
  for (const auto& [name, value] : spec.env) {
    // Those that the engine itself goes by are no secrets, and must not change for it.
    const bool steers_engine = name == "PATH" || name == "HOME" || name == "TMPDIR" ||
                               name.starts_with("LD_") || name.starts_with("XDG_") ||
                               name.starts_with("DOCKER_") || name.starts_with("CONTAINER");
    append(words, {"--env", steers_engine ? name + "=" + value : name});
    if (!steers_engine) process.env[name] = value;
  }
  if (!spec.folder.empty()) append(words, {"--workdir", spec.folder.string()});
  append(words, spec.options);
  if (const auto own = environment_variable("PINYON_CONTAINER_OPTIONS")) append(words, split_words(*own));
  if (!spec.argv.empty()) append(words, {"--entrypoint", spec.argv.front()});
  words.push_back(spec.image);
  if (!spec.argv.empty()) words.insert(words.end(), spec.argv.begin() + 1, spec.argv.end());
  return process;
}

}  // namespace pinyon::runner
