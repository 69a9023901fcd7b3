#include "serving/placement.hpp"

#include "base/paths.hpp"
#include "base/root.hpp"

namespace pinyon::serving {
namespace {

using hardware::GpuVendor;

constexpr std::uint64_t k_shared_memory_bytes = 16ULL << 30;
/// What a container gets of pinyon's own environment: how to reach the model hub.
constexpr const char* k_hub_variables[] = {"HF_TOKEN", "HF_ENDPOINT", "HF_HUB_OFFLINE"};

std::optional<GpuVendor> vendor_of(std::string_view architecture) {
  if (architecture.starts_with("gfx")) return GpuVendor::amd;
  return architecture.starts_with("sm_") ? std::optional(GpuVendor::nvidia) : std::nullopt;
}

}  // namespace

std::optional<fs::path> local_model(const std::string& model) {
  if (std::error_code ignored; !fs::exists(model, ignored)) return std::nullopt;
  require_inside_root(model);
  return normal_path(model);
}

Placement::Placement(const Settings& settings, const Work& work)
    : m_settings(settings), m_architecture(settings.gpus.architecture) {
  const GpuChoice& choice = settings.gpus;
  const bool on_cpu = m_architecture == "cpu";
  if (choice.automatic && !on_cpu) {
    m_lease = hardware::GpuLease::acquire({.vendor = vendor_of(m_architecture),
                                           .count = choice.count,
                                           .candidates = choice.candidates,
                                           .min_free_bytes = choice.min_free_bytes,
                                           .must_be_idle = true,
                                           .env = settings.envs},
                                          work);
    m_gpus = m_lease.gpus();
  } else if (!on_cpu) {
    m_gpus = hardware::visible_gpus(hardware::find_gpus(vendor_of(m_architecture), work).gpus, settings.envs);
  }
  if (m_architecture.empty()) m_architecture = m_gpus.empty() ? "cpu" : m_gpus.front().architecture;
  if (settings.in_container) choose_container(work);
}

void Placement::choose_container(const Work& work) {
  const auto listed = m_settings.recipe->image_for(m_architecture);
  m_image = m_settings.image.empty() ? listed.value_or("") : m_settings.image;
  if (m_image.empty()) {
    throw bad_input("{} has no image for {}; name one with --docker-image, or use --run-mode local",
                    m_settings.framework,
                    m_architecture == "cpu" ? "a machine without a GPU" : m_architecture);
  }
  if (m_settings.engine.empty()) {
    m_engine = runner::find_engine(work);
  } else if (const auto podman = find_program(m_settings.engine)) {
    m_engine = {*podman, true};
  } else {
    throw failure("podman is not on PATH; install it, or use --run-mode docker or local");
  }
  // Podman assumes no registry, where Docker assumes its own.
  const bool names_registry = m_image.find_first_of(".:") < m_image.find('/');
  if (m_engine->is_podman && m_settings.image.empty() && !names_registry &&
      !m_image.starts_with("localhost/"))
    m_image = "docker.io/" + m_image;
  runner::need_image(*m_engine, m_image, work);
}

std::optional<GpuVendor> Placement::vendor() const {
  return m_gpus.empty() ? vendor_of(m_architecture) : m_gpus.front().vendor;
}

std::string Placement::run_mode() const {
  return !m_engine ? "local" : m_engine->is_podman ? "podman" : "docker";
}

std::optional<runner::Gpus> Placement::container_gpus() const {
  if (m_gpus.empty() && vendor()) return runner::Gpus{*vendor()};
  return runner::container_gpus(m_gpus);
}

ProcessSpec Placement::process(Launch launch) const {
  Variables env = m_settings.envs;
  env.merge(launch.env);
  if (!m_engine) {
    for (const auto& [name, value] : m_lease.env()) env[name] = value;
    if (!m_settings.hf_cache.empty()) env.try_emplace("HF_HOME", m_settings.hf_cache.string());
    return {.argv = std::move(launch.argv), .folder = launch.folder, .env = std::move(env)};
  }
  // The container sees only its own devices, and counts them from 0.
  if (!m_gpus.empty())
    std::erase_if(env, [](const auto& entry) { return entry.first.ends_with("_VISIBLE_DEVICES"); });
  for (const char* name : k_hub_variables) {
    if (const auto value = environment_variable(name)) env.try_emplace(name, *value);
  }
  if (const auto model = local_model(m_settings.model)) {
    // In the hub's cache a snapshot holds only links, to files two folders up.
    const std::string needed = model->string().substr(0, model->string().find("/snapshots/"));
    launch.mounts.push_back({needed, needed});
  }
  const fs::path home = environment_variable("HOME").value_or("/root");
  const fs::path cache =
      !m_settings.hf_cache.empty()
          ? m_settings.hf_cache
          : fs::path(environment_variable("HF_HOME").value_or(home / ".cache/huggingface"));
  std::error_code ignored;  // the engine says it better if the folder is missing
  fs::create_directories(cache, ignored);
  launch.mounts.push_back({fs::absolute(cache), "/root/.cache/huggingface", true});
  // The host's network, since a proxy for a published port would add to every latency.
  return runner::container_process(*m_engine, {.image = m_image,
                                               .name = runner::container_name("benchmark"),
                                               .argv = std::move(launch.argv),
                                               .folder = launch.folder,
                                               .env = std::move(env),
                                               .mounts = std::move(launch.mounts),
                                               .gpus = container_gpus(),
                                               .network = "host",
                                               .shared_memory_bytes = k_shared_memory_bytes,
                                               .for_profiler = launch.samples_cpu});
}

}  // namespace pinyon::serving
