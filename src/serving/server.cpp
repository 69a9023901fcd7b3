#include "serving/server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "base/hash.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace pinyon::serving {
namespace {

constexpr const char* k_host = "127.0.0.1";
constexpr int k_kept_port = 8888;
constexpr std::int64_t k_default_context = 4096;
constexpr std::int64_t k_spare_tokens = 64;
constexpr std::size_t k_slots_without_cap = 32;
constexpr Seconds k_query_limit{10};
constexpr Seconds k_patience{10};

/// The port that a listener on loopback gets when it asks for this one; nothing if it is taken.
std::optional<int> try_port(int port) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), generic, size) != 0 || getsockname(listener.get(), generic, &size) != 0)
    return std::nullopt;
  return ntohs(address.sin_port);
}

std::vector<int> indices_of(const std::vector<hardware::Gpu>& gpus) {
  std::vector<int> indices;
  for (const hardware::Gpu& gpu : gpus) indices.push_back(gpu.index);
  return indices;
}

}  // namespace

int free_port() {
  const auto port = try_port(0);
  if (!port) throw failure("there is no free port on {}; is the loopback interface up?", k_host);
  return *port;
}

Server::Server(const Settings& settings, fs::path workspace, ServerFacts& facts,
               std::vector<std::string>& warnings)
    : m_settings(settings),
      m_workspace(std::move(workspace)),
      m_log(m_workspace / "server.log"),
      m_facts(facts),
      m_warnings(warnings) {}

Server::~Server() {
  try {
    if (m_kept_is_ours && !m_facts.left_running) m_kept->stop(Seconds(1));
  } catch (const Error&) {
    // It has been killed; only its container's removal can have failed.
  }
}

void Server::start(Clock::time_point deadline, const Work& work) {
  if (!m_settings.url.empty()) {
    m_facts.url = m_settings.url;
    m_facts.run_mode = "url";
    if (m_settings.profiling.monitor_seconds && is_loopback_url(m_facts.url))
      m_gpus = hardware::visible_gpus(hardware::find_gpus(std::nullopt, work).gpus, m_settings.envs);
    return;
  }
  const Lifecycle& lifecycle = m_settings.lifecycle;
  m_port = m_settings.port ? *m_settings.port : lifecycle.keep ? k_kept_port : free_port();
  m_facts.url = fmt::format("http://{}:{}", k_host, m_port);
  if (lifecycle.keep) m_kept.emplace(m_settings, m_port, work);
  if (!m_kept || !reuse(work)) {
    if (!try_port(m_port)) {
      throw failure(
          "port {} is taken by a program that pinyon did not start, and will not end; set another PORT under "
          "envs, or load that server with --url {}",
          m_port, m_facts.url);
    }
    launch({}, m_settings.profiling.torch ? trace_folder() : fs::path(), work);
    wait_until_ready(deadline, work);
  }
  m_facts.left_running = m_kept && (!m_kept_is_ours || !lifecycle.cleanup);
}

bool Server::reuse(const Work& work) {
  const bool is_ours = m_kept->is_running();
  const bool fits = is_ours && m_kept->matches(fingerprint());
  if ((fits || m_settings.lifecycle.force_reuse) && is_healthy(work)) {
    if (!fits) m_warnings.emplace_back("force_reuse: the server may not have the settings of this config.");
    m_kept_is_ours = is_ours;
    m_facts.reused = true;
    m_facts.run_mode = m_settings.in_container ? "container" : "local";
    if (is_ours) find_gpus(m_kept->devices(), work);
    return true;
  }
  if (is_ours) {
    m_warnings.push_back(fmt::format("The kept server {}, so it was replaced.",
                                     fits ? "did not answer" : "had other settings"));
  }
  m_kept->stop(k_patience);
  return false;
}

void Server::find_gpus(const std::vector<int>& indices, const Work& work) {
  if (indices.empty()) return;
  m_facts.devices = indices;
  m_gpus = hardware::find_gpus(std::nullopt, work).gpus;
  std::erase_if(m_gpus,
                [&](const hardware::Gpu& gpu) { return std::ranges::count(indices, gpu.index) == 0; });
}

/// Of all that shapes the server, and nothing that shapes only the load.
std::string Server::fingerprint() const {
  Words parts = m_settings.recipe->command(values(m_settings.profiling.torch), m_settings.extra_arguments,
                                           m_settings.in_container);
  parts.push_back(m_settings.in_container ? "image " + m_settings.image : "");
  const Words of_load{
      "CONC",    "ISL", "OSL", "RANDOM_RANGE_RATIO", "NUM_PROMPTS", "NUM_WARMUPS", "PROFILE_EXTRA_BODY",
      "RUN_EVAL"};
  for (const auto& [name, value] : m_settings.envs) {
    if (std::ranges::count(of_load, name) == 0 && !name.starts_with("EVAL_") &&
        !name.starts_with("MAGPIE_EVAL_"))
      parts.push_back(name + "=" + value);
  }
  for (const auto& [name, value] : m_settings.recipe->environment(values(m_settings.profiling.torch), false))
    parts.push_back(name + "=" + value);
  return hash_hex(shell_join(parts));
}

Variables Server::values(bool with_torch_profiler) const {
  const LoadSettings& load = m_settings.load;
  Variables values = m_settings.envs;
  std::erase_if(values,
                [](const auto& entry) { return names_a_secret(entry.first) || entry.second.empty(); });
  const auto path = local_model(m_settings.model);
  values["MODEL"] = values[path ? "MODEL_PATH" : "MODEL_REPO"] = path ? path->string() : m_settings.model;
  values["HOST"] = k_host;
  values["PORT"] = std::to_string(m_port);

  std::int64_t context = load.input_len + load.output_len + k_spare_tokens;
  if (!load.samples.empty()) context = std::max(context, k_default_context);
  if (values.contains("MAX_MODEL_LEN")) {
    values["GIVEN_MAX_MODEL_LEN"] = values["MAX_MODEL_LEN"];
    context = parse_integer(values["MAX_MODEL_LEN"]).value_or(context);
  }
  values.try_emplace("MAX_MODEL_LEN", std::to_string(std::max(context, k_default_context)));
  const std::size_t slots = std::ranges::max(load.concurrencies).value_or(k_slots_without_cap);
  values["SLOTS"] = std::to_string(slots);
  values["SLOT_TOKENS"] = std::to_string(static_cast<std::int64_t>(slots) * context);

  if (with_torch_profiler) values["TRACE_DIR"] = trace_folder().string();
  if (const auto window = m_settings.profiling.window; window && with_torch_profiler) {
    values["DELAY_STEPS"] = std::to_string(window->delay);
    values["PROFILE_STEPS"] = std::to_string(window->steps);
    values["HAS_WINDOW"] = "True";
  }
  return values;
}

fs::path Server::trace_folder() const {
  return m_kept ? m_kept->trace_folder() : m_workspace / "torch_trace";
}

void Server::launch(const Words& wrapper, const fs::path& writable, const Work& work) {
  const Recipe& recipe = *m_settings.recipe;
  if (!m_placement) {
    m_placement.emplace(m_settings, work);
    m_warnings.insert(m_warnings.end(), m_placement->warnings().begin(), m_placement->warnings().end());
  }
  const Variables values = this->values(m_settings.profiling.torch && wrapper.empty());
  Launch launch{.argv = recipe.command(values, m_settings.extra_arguments, m_settings.in_container),
                .env = recipe.environment(values, m_placement->vendor() == hardware::GpuVendor::amd),
                .samples_cpu = !wrapper.empty() && !m_placement->vendor()};
  if (!m_settings.in_container && !find_program(launch.argv.front(), m_settings.envs)) {
    throw failure(
        "{} is not on PATH; install {}, run it in a container with --run-mode docker, or load a running "
        "server with --url",
        launch.argv.front(), m_settings.framework);
  }
  if (wrapper.empty()) {
    m_gpus = m_placement->gpus();
    m_facts.devices = indices_of(m_gpus);
    m_facts.run_mode = m_placement->run_mode();
    m_facts.image = m_placement->image();
    m_facts.command = shell_join(launch.argv);
  }
  launch.argv.insert(launch.argv.begin(), wrapper.begin(), wrapper.end());
  if (!writable.empty()) {
    make_folders(writable);
    launch.mounts.push_back({writable, writable, true});
  }
  work.step("starting " + m_settings.framework);
  const ProcessSpec process = m_placement->process(std::move(launch));
  if (m_kept && wrapper.empty()) {
    m_kept->start(process, fingerprint(), m_facts.devices);
    m_kept_is_ours = true;
  } else {
    m_program.emplace(process, m_log, m_settings.secrets);
  }
}

bool Server::is_healthy(const Work& work) const {
  const std::string url = address().route(m_settings.recipe->health_route());
  return http_request({.url = url, .headers = headers(), .limit = Seconds(5)}, work).ok();
}

void Server::wait_until_ready(Clock::time_point deadline, const Work& work) {
  const auto begin = Clock::now();
  const Seconds left = deadline - begin;
  const Seconds limit =
      m_settings.lifecycle.keep ? std::min(Seconds(m_settings.lifecycle.ready_seconds), left) : left;
  Seconds waited{};
  for (Seconds said{}; !is_healthy(work) || has_died(); waited = Clock::now() - begin) {
    gather_log(false);
    if (has_died()) throw failure("{} before it was ready", death());
    if (waited > limit) {
      throw failure("the server was not ready after {:.0f} s; raise {} if it needs longer", waited.count(),
                    limit < left ? "server_ready_timeout_s" : "timeout_seconds (--timeout)");
    }
    if (waited - said > Seconds(10))
      work.step(fmt::format("waiting for the server: {:.0f} s", (said = waited).count()));
    std::this_thread::sleep_for(std::clamp(waited / 20, Seconds(0.02), Seconds(0.5)));
  }
  gather_log(false);
  if (!m_facts.ready_seconds) m_facts.ready_seconds = Seconds(Clock::now() - begin).count();
}

std::string Server::restart_profiled(const fs::path& folder, Clock::time_point deadline, const Work& work) {
  if (!is_ours()) throw failure("it needs a server that pinyon starts");
  const auto vendor = m_placement      ? m_placement->vendor()
                      : m_gpus.empty() ? std::nullopt
                                       : std::optional(m_gpus.front().vendor);
  Words wrapper =
      system_profiler_command(vendor ? to_lower(name_of(*vendor)) : "cpu", folder,
                              m_settings.profiling.system_arguments, !m_settings.secrets.values().empty());
  std::string name = wrapper.front();
  if (!m_settings.in_container) {
    const auto program = hardware::find_vendor_program(name);
    if (!program) throw failure("{} is not installed", name);
    wrapper.front() = program->string();
  }
  if (m_facts.left_running)
    m_warnings.emplace_back("The kept server was ended, to start one under " + name + ".");
  m_facts.left_running = false;
  stop(SIGTERM, k_patience, work);
  m_log = m_workspace / "system_profile_server.log";
  launch(wrapper, folder, work);
  wait_until_ready(deadline, work);
  return name;
}

void Server::stop(int signal, Seconds patience, const Work& work) {
  if (m_program) {
    m_program->signal(signal);
    m_program->wait(patience, work);
    m_program.reset();
  } else if (m_kept_is_ours && (!m_facts.left_running || has_died())) {
    m_kept->stop(patience);
    gather_log(false);
    m_kept_is_ours = m_facts.left_running = false;
  }
}

std::vector<std::string> Server::headers() const {
  if (m_settings.load.api_key.empty()) return {};
  return {"Authorization: Bearer " + m_settings.load.api_key};
}

std::string Server::model(const Work& work) const {
  if (!is_ours() && !m_settings.model.empty()) return m_settings.model;
  const HttpResponse answer = http_request(
      {.url = address().route("/v1/models"), .headers = headers(), .limit = k_query_limit}, work);
  Words served;
  try {
    for (const Json& entry : parse_json(answer.body, "").value("data", Json()))
      served.push_back(entry.at("id"));
  } catch (const std::exception&) {
    served.clear();
  }
  if (is_ours()) {
    // The user's extra arguments may have given it another name.
    const bool renamed = contains(join(m_settings.extra_arguments, " "), "--served");
    return renamed && !served.empty() ? served.front() : values(false).at("MODEL");
  }
  if (answer.status == 0) throw failure("no server answers at {}: {}", m_facts.url, answer.problem);
  if (served.size() == 1) return served.front();
  throw failure("name the model with -m: {}", served.empty()
                                                  ? "GET /v1/models gave " + answer.describe()
                                                  : "the server has " + shorten(join(served, ", "), 400));
}

bool Server::has_died() const {
  return m_program ? m_program->has_ended() : m_kept_is_ours && !m_kept->is_running();
}

std::string Server::death() const {
  return "the server " + (m_program ? m_program->result().cause : "ended");
}

void Server::gather_log(bool after_fault) {
  // Its last words may still be on their way.
  if (after_fault && is_ours()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  if (m_kept_is_ours) {
    Log log(m_log, m_settings.secrets);
    log.write(m_kept->take_output());
    log.end_line();
  }
  if (after_fault) m_facts.log_lines = telling_lines(m_log);
}

}  // namespace pinyon::serving
