#include "serving/benchmark.hpp"

#include <algorithm>
#include <csignal>
#include <future>

#include "base/text.hpp"

namespace pinyon::serving {
namespace {

constexpr std::size_t k_requests_per_stream = 10;
constexpr std::size_t k_warmups_per_stream = 2;
/// Without a cap on concurrency, the counts of requests are as for this one.
/// So far into a load, prefill and decode have settled.
constexpr double k_steady_share = 0.4;
constexpr Seconds k_stop_patience{5};
/// A system profiler writes its report while it ends.
constexpr Seconds k_profiler_patience{600};

std::uintmax_t bytes_in(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    if (const auto size = entry.file_size(error); !error) bytes += size;
  }
  return bytes;
}

/// Each rank writes its own trace, and some servers answer before they have.
void wait_for_traces(const fs::path& folder, Clock::time_point deadline, const Work& work) {
  constexpr Seconds k_first_byte{5};
  constexpr Seconds k_quiet{1};
  std::uintmax_t bytes = 0;
  for (auto grew = Clock::now(); Clock::now() < deadline; work.check()) {
    if (const std::uintmax_t now = bytes_in(folder); std::exchange(bytes, now) != now) grew = Clock::now();
    if (Clock::now() - grew > (bytes == 0 ? k_first_byte : k_quiet)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

class Benchmark {
 public:
  Benchmark(const Settings& settings, const fs::path& workspace, Result& result, const Work& work)
      : m_settings(settings),
        m_workspace(workspace),
        m_result(result),
        m_work(work),
        m_server(settings, workspace, result.server, result.warnings),
        m_patience{deadline_of(settings), settings.load.stall_seconds,
                   [this] { return m_server.has_died(); }} {}

  void run(const std::function<void()>& save) {
    const bool measured = attempt(m_result, m_result.errors, "", [&] { measure(); });
    const bool any_failed =
        std::ranges::any_of(m_result.points, [](const Point& point) { return point.figures.failed > 0; });
    m_server.gather_log(!m_result.errors.empty() || any_failed);
    save();
    const bool sound = measured && std::ranges::any_of(m_result.points, [](const Point& point) {
                         return !point.figures.too_many_failed();
                       });
    const auto afterwards = [&](bool wanted, std::string_view name, void (Benchmark::*stage)()) {
      if (!wanted || !sound || m_result.interrupted) return;
      const bool done =
          attempt(m_result, m_result.warnings, fmt::format("{} failed: ", name), [&] { (this->*stage)(); });
      m_server.gather_log(!done && !m_result.interrupted);
      if (m_result.interrupted) save();
    };
    afterwards(m_settings.profiling.torch, "The profiling pass", &Benchmark::profile_torch);
    afterwards(m_settings.run_eval, "RUN_EVAL", &Benchmark::evaluate);
    afterwards(m_settings.profiling.system, "The system profiler", &Benchmark::profile_system);
    if (!m_result.interrupted)
      attempt(m_result, m_result.warnings, "", [&] { m_server.stop(SIGTERM, k_stop_patience, m_work); });
  }

 private:
  void measure() {
    m_server.start(m_patience.deadline, m_work);
    m_result.model = m_server.model(m_work);
    m_generator.emplace(m_server.headers());
    m_prompter.emplace(m_settings.load, m_server.address(), m_server.headers(), m_result.model,
                       !m_settings.recipe || m_settings.recipe->takes_token_ids(), m_server.is_fresh());
    m_work.step("trying a first request");
    Load probe = m_prompter->negotiate(*m_generator, m_patience, m_work);
    m_result.endpoint = m_prompter->endpoint();
    m_result.prompts = m_prompter->kind();
    if (probe.records.front().status == "stalled") probe.end = LoadEnd::stalled;
    require_finished(std::move(probe), std::vector<Request>(1));

    std::optional<Watch> watch;
    for (const auto concurrency : m_settings.load.concurrencies) {
      const std::vector<Request> requests = m_prompter->make(request_count(concurrency), false, m_work);
      Point point{.warmup_requests = warm_up(concurrency)};
      if (!watch) watch.emplace(m_settings.profiling, m_server.gpus(), m_result, m_work);
      const std::string title =
          m_settings.load.is_sweep ? fmt::format("measuring at concurrency {}", *concurrency) : "measuring";
      point.load = send(requests, pace(concurrency), title);
      point.figures = figures_of(point.load, requests, m_settings.load.limits);
      if (m_result.points.empty() || point.figures.completed + point.figures.failed > 0)
        m_result.points.push_back(std::move(point));
      raise_for(m_last_end);
    }
    for (std::string& warning : m_prompter->take_warnings()) m_result.warnings.push_back(std::move(warning));
  }

  Pace pace(std::optional<std::size_t> concurrency) const {
    return {concurrency, m_settings.load.requests_per_second, m_settings.load.seed.value_or(0)};
  }

  std::size_t request_count(std::optional<std::size_t> concurrency) const {
    const LoadSettings& load = m_settings.load;
    const std::size_t usual = k_requests_per_stream * concurrency.value_or(k_usual_concurrency);
    if (load.samples.empty() || load.is_sweep) return load.requests.value_or(usual);
    return load.requests.value_or(load.samples.size());
  }

  Load send(const std::vector<Request>& requests, const Pace& pace, std::string_view title) {
    if (m_work.on_progress) m_work.on_progress(fmt::format("{}: {} requests", title, requests.size()));
    Load load = m_generator->run(m_prompter->url(), requests, pace, m_patience, title, m_work);
    // Connections break a moment before the death that broke them is known.
    const bool lost_touch = !load.records.empty() && !load.records.back().ok() &&
                            contains(load.records.back().status, "connection");
    if (lost_touch && m_server.is_ours()) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    if (load.end == LoadEnd::finished && lost_touch && m_server.has_died()) load.end = LoadEnd::server_died;
    m_last_end = load.end;
    return load;
  }

  std::size_t warm_up(std::optional<std::size_t> cap) {
    const std::size_t concurrency = std::min(cap.value_or(k_usual_concurrency), request_count(cap));
    const std::size_t count = m_settings.load.warmup_requests.value_or(k_warmups_per_stream * concurrency);
    if (count == 0) return 0;
    const std::vector<Request> requests = m_prompter->make(count, true, m_work);
    require_finished(send(requests, {.concurrency = concurrency}, "warming up"), requests);
    return count;
  }

  /// If a load before the measurement was cut short, its counts are all that the report can give.
  void require_finished(Load load, const std::vector<Request>& requests) {
    const LoadEnd end = load.end;
    if (end != LoadEnd::finished && m_result.points.empty()) {
      const Figures all = figures_of(load, requests, {});
      m_result.points.push_back(
          {.load = std::move(load),
           .figures = {all.completed, all.failed, all.cancelled, all.chunks, all.failures},
           .is_measurement = false});
    }
    raise_for(end);
  }

  void raise_for(LoadEnd end) const {
    m_work.check();
    if (end == LoadEnd::server_died) throw failure("{} under load", m_server.death());
    if (end == LoadEnd::timed_out)
      throw failure("timed out after {:g} s; raise --timeout if the run needs longer",
                    m_settings.timeout_seconds);
    if (end == LoadEnd::stalled) {
      throw failure(
          "the server stalled: it sent nothing for {:g} s; raise --stall-timeout if it is only slow",
          m_settings.load.stall_seconds);
    }
  }

  /// One wave of requests, or the whole load where the server picks the steps to record.
  void send_profiled(bool whole) {
    const auto cap = m_settings.load.concurrencies.back();
    const std::size_t concurrency = cap.value_or(k_usual_concurrency);
    const std::size_t count = whole ? request_count(cap) : concurrency;
    const std::vector<Request> requests = m_prompter->make(count, false, m_work);
    const Figures figures =
        figures_of(send(requests, {.concurrency = concurrency}, "profiling"), requests, {});
    raise_for(m_last_end);
    if (figures.failed > 0)
      m_result.warnings.push_back("Requests failed in the profiling pass: " + figures.failures_text() + ".");
  }

  HttpResponse post(std::string_view route, std::string body, Seconds limit, const Work& work) const {
    return http_request({"POST", m_server.address().route(route), m_server.headers(), std::move(body), limit},
                        work);
  }

  Seconds time_left() const { return m_patience.deadline - Clock::now(); }

  /// Starts the torch profiler, and gives the server work.
  void record_steps() {
    const Profiling& profiling = m_settings.profiling;
    Json body =
        m_settings.recipe ? m_settings.recipe->start_profile_body(m_server.values(true)) : Json::object();
    if (!profiling.start_body.empty()) body.merge_patch(Json::parse(profiling.start_body));
    // SGLang counts this from its own start, so the measurement has used it up: a delay takes its place.
    const bool starts_late = body.erase("start_step") > 0;
    const auto start = [&] {
      const HttpResponse answer = post("/start_profile", to_text(body), time_left(), m_work);
      if (!answer.ok()) throw failure("POST /start_profile gave {}", answer.describe());
    };
    if (!starts_late) {
      start();
      return send_profiled(profiling.window ||
                           contains(join(m_settings.extra_arguments, " "), "delay_iterations"));
    }
    const auto& measured = m_result.points.back().figures.throughput;
    const Seconds delay(measured ? k_steady_share * measured->seconds : 0);
    std::promise<void> load_ended;
    auto started = std::async(std::launch::async, [&, ended = load_ended.get_future()] {
      ended.wait_for(delay);
      start();
    });
    {
      const std::promise<void> ends_with_the_load = std::move(load_ended);
      send_profiled(true);
    }
    started.get();
  }

  void profile_torch() {
    const fs::path source = m_server.trace_folder();
    const fs::path target = m_workspace / "torch_trace";
    const auto empty_source = [&] {
      std::error_code ignored;
      for (const auto& entry : fs::directory_iterator(source, ignored)) fs::remove_all(entry, ignored);
    };
    if (source != target) empty_source();
    try {
      record_steps();
    } catch (const Error&) {
      post("/stop_profile", "{}", Seconds(1), {});  // a server that stays up must not go on recording
      throw;
    }
    m_work.step("waiting for the traces");
    const HttpResponse stopped = post("/stop_profile", "{}", time_left(), m_work);
    if (is_loopback_url(m_result.server.url)) wait_for_traces(source, m_patience.deadline, m_work);
    // A server that stopped by itself, after a set number of steps, refuses to stop again.
    if (bytes_in(source) == 0 && !stopped.ok())
      throw failure("POST /stop_profile gave {}", stopped.describe());
    if (source == target) return;
    fs::copy(source, target, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    empty_source();
  }

  void profile_system() {
    const fs::path folder = m_workspace / "system_profile";
    const std::string name = m_server.restart_profiled(folder, m_patience.deadline, m_work);
    warm_up(m_settings.load.concurrencies.back());
    send_profiled(false);
    m_work.step("waiting for " + name);
    m_server.stop(SIGINT, k_profiler_patience, m_work);
    if (bytes_in(folder) == 0) throw failure("{} wrote nothing; see system_profile_server.log", name);
    m_result.system_profiler = name;
  }

  void evaluate() {
    const Variables& envs = m_settings.envs;
    if (!find_program("lm_eval", envs)) throw failure("lm_eval is not on PATH; install lm-eval[api]");
    const auto setting = [&](const std::string& name) {
      return envs.contains("MAGPIE_" + name) ? envs.at("MAGPIE_" + name)
             : envs.contains(name)           ? envs.at(name)
                                             : "";
    };
    const std::string model = fmt::format("model={},base_url={},num_concurrent={},tokenized_requests=False",
                                          m_result.model, m_server.address().route("/v1/chat/completions"),
                                          m_settings.load.concurrencies.back().value_or(k_usual_concurrency));
    if (m_settings.secrets.hide(model) != model)
      throw failure("the URL's secret would be on its command line");
    ProcessSpec spec{.argv = {"lm_eval", "--model", "local-chat-completions", "--apply_chat_template",
                              "--tasks", setting("EVAL_TASKS").empty() ? "gsm8k" : setting("EVAL_TASKS"),
                              "--model_args", model, "--output_path", m_workspace / "lm_eval"},
                     .env = m_settings.envs};
    spec.env["OPENAI_API_KEY"] = m_settings.load.api_key.empty() ? "EMPTY" : m_settings.load.api_key;
    if (const std::string limit = setting("EVAL_LIMIT"); !limit.empty())
      spec.argv.insert(spec.argv.end(), {"--limit", limit});
    m_work.step("running lm_eval");
    // Hyperloom stops its clock for the run at this line.
    Log(m_workspace / k_faults_log, m_settings.secrets).write("HYPERLOOM_EVAL_START\n");
    const Program program(spec, m_workspace / "lm_eval.log", m_settings.secrets);
    if (!program.wait(time_left(), m_work)) raise_for(LoadEnd::timed_out);
    if (!program.result().ok()) throw failure("lm_eval {}; see lm_eval.log", program.result().cause);
    m_result.evaluated = true;
  }

  const Settings& m_settings;
  const fs::path& m_workspace;
  Result& m_result;
  const Work& m_work;
  Server m_server;
  Patience m_patience;
  std::optional<LoadGenerator> m_generator;
  std::optional<Prompter> m_prompter;
  LoadEnd m_last_end = LoadEnd::finished;
};

}  // namespace

Clock::time_point deadline_of(const Settings& settings) {
  constexpr double k_longest_seconds = 1e9;
  return Clock::now() +
         std::chrono::ceil<Clock::duration>(Seconds(std::min(settings.timeout_seconds, k_longest_seconds)));
}

bool attempt(Result& result, std::vector<std::string>& faults, std::string_view prefix,
             const std::function<void()>& stage) {
  try {
    stage();
    return true;
  } catch (const std::exception& fault) {
    const auto* const error = dynamic_cast<const Error*>(&fault);
    if (error != nullptr && error->kind() == ErrorKind::cancelled) {
      result.interrupted = true;
    } else {
      faults.push_back(std::string(prefix) + fault.what());
    }
    return false;
  }
}

Watch::Watch(const Profiling& profiling, std::vector<hardware::Gpu> gpus, Result& result, const Work& work)
    : m_result(result) {
  if (!profiling.monitor_seconds) return;
  if (const auto device = profiling.monitor_device) {
    gpus = hardware::find_gpus(std::nullopt, work).gpus;
    std::erase_if(gpus, [&](const hardware::Gpu& gpu) { return gpu.index != *device; });
    if (gpus.empty()) result.warnings.push_back(fmt::format("gpu_monitor: there is no GPU {}.", *device));
  }
  m_monitor.emplace(gpus, Seconds(*profiling.monitor_seconds));
}

Watch::~Watch() {
  if (m_monitor) m_result.gpus = m_monitor->finish();
  for (const hardware::GpuRecord& record : m_result.gpus) {
    if (const auto warning = record.throttle_warning()) m_result.warnings.push_back(*warning);
  }
}

void run_benchmark(const Settings& settings, const fs::path& workspace, Result& result,
                   const std::function<void()>& save, const Work& work) {
  Benchmark(settings, workspace, result, work).run(save);
}

}  // namespace pinyon::serving
