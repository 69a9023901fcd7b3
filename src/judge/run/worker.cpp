#include "judge/run/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/os.hpp"
#include "base/text.hpp"
#include "judge/python/python_worker.hpp"

namespace pinyon::embedded {
std::string_view host_program();
}

namespace pinyon::judge {
namespace {

/// For steps in which only our own code should run. A cold GPU driver is slow to start.
constexpr Seconds k_device_limit{120};

std::string text_of(const host::Reply& reply) {
  return printable({reply.text, strnlen(reply.text, sizeof reply.text)});
}

double microseconds(double nanoseconds) {
  return std::isfinite(nanoseconds) ? std::max(nanoseconds, 1.0) / 1e3 : 1e-3;
}

/// A native kernel, in workers/host.
class HostWorker final : public Worker {
 public:
  HostWorker(const Problem& problem, const Program& program, WorkerOptions options, const Work& work)
      : m_problem(problem), m_program(program), m_options(std::move(options)), m_work(work) {}

  Fault start() override;
  CallResult call_once(const Tensors& inputs, const CallOptions& options) override;
  void let_run(Seconds time) override;
  void reset() override;
  Tensors outputs() const override;
  std::uint64_t fingerprint_outputs() const override { return m_arena->fingerprint_outputs(); }

 private:
  void spawn();
  Fault exchange(host::Op op, Seconds limit, host::Rounding rounding = host::Rounding::nearest);
  Fault receive(Seconds limit);
  void signal(int number) const;
  void suspend();

  const Problem& m_problem;
  const Program& m_program;
  WorkerOptions m_options;
  const Work& m_work;
  Descriptor m_channel;
  std::unique_ptr<Process> m_process;
  Descriptor m_status_file;
  clockid_t m_cpu_clock = 0;
  host::Reply m_reply;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Problem& problem, const Program& program, WorkerOptions options,
                                    const Work& work) {
  if (program.python) return std::make_unique<PythonWorker>(problem, program, std::move(options), work);
  return std::make_unique<HostWorker>(problem, program, std::move(options), work);
}

void send_descriptors(int channel, std::string_view message, const std::vector<int>& descriptors) {
  const std::size_t bytes = descriptors.size() * sizeof(int);
  iovec data{const_cast<char*>(message.data()), message.size()};
  std::vector<char> control(CMSG_SPACE(bytes));
  msghdr whole{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_SPACE(bytes)};
  cmsghdr* header = CMSG_FIRSTHDR(&whole);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(bytes);
  if (bytes > 0) std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  sendmsg(channel, &whole, MSG_NOSIGNAL);
}

double cpu_time_us(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return 1e6 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e3;
}

Finding out_of_bounds(const Argument& argument, const Tensor& tensor, std::int64_t offset,
                      std::string_view verb) {
  const auto size = static_cast<std::int64_t>(info(argument.dtype).bytes);
  const std::int64_t index = (offset - (offset < 0 ? size - 1 : 0)) / size;
  return {
      Verdict::wrong, "out_of_bounds",
      fmt::format("it {} element {} of {}, whose last is {}", verb, index, argument.name, tensor.count() - 1),
      "goes out of bounds", Mismatch{argument.name, {index}}};
}

Fault HostWorker::start() {
  if (m_process) return std::nullopt;
  spawn();
  // No code of the kernel has run yet, so this one reply can be believed.
  Fault fault = receive(k_device_limit);
  if (m_reply.status == host::Status::no_device) {
    return Finding{
        Verdict::inconclusive, "no_gpu",
        fmt::format("It builds, but there is no usable GPU here to run it on ({}).", text_of(m_reply)),
        "no GPU to run it on"};
  }
  m_device = text_of(m_reply);
  if (!fault) fault = exchange(host::Op::load, m_options.load_limit);
  if (takes_second_try(fault)) return start();
  if (fault && fault->check == "device") {
    return Finding{Verdict::error, "load", "Its library " + fault->message + ".", "cannot be loaded"};
  }
  if (fault) fault->message = "While it was being loaded, " + fault->message + ".";
  return fault;
}

CallResult HostWorker::call_once(const Tensors& inputs, const CallOptions& options) {
  if (Fault fault = start()) return {fault};
  ++m_calls;
  if (m_arena->lay_out(m_problem, inputs, options.placement, m_program.on_gpu()) || options.new_addresses) {
    if (Fault fault = exchange(host::Op::place, k_device_limit)) return {fault};
  }
  const double cpu_before = cpu_time_us(m_cpu_clock);
  m_arena->fill(inputs, options.poison);
  if (Fault fault = m_program.on_gpu() ? exchange(host::Op::upload, k_device_limit) : std::nullopt)
    return {fault};

  const auto begin = Clock::now();
  if (Fault fault = exchange(host::Op::call, options.limit, options.rounding)) return {fault};
  CallResult result{.kernel_us = microseconds(m_reply.kernel_ns),
                    .host_us = microseconds(m_reply.host_ns),
                    .late_us = microseconds(m_reply.late_ns),
                    .wall_us = 1e6 * Seconds(Clock::now() - begin).count(),
                    .cpu_us = cpu_time_us(m_cpu_clock) - cpu_before};
  if (m_reply.has_fingerprint != 0) result.fingerprint = m_reply.fingerprint;
  if (m_program.on_gpu()) result.fault = exchange(host::Op::download, k_device_limit);
  return result;
}

void HostWorker::let_run(Seconds time) {
  signal(SIGCONT);
  std::this_thread::sleep_for(time);
  suspend();
}

void HostWorker::reset() {
  m_process.reset();
  m_arena.reset();
}

Tensors HostWorker::outputs() const {
  Tensors tensors = m_arena->tensors();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!m_problem.arguments[i].is_output()) tensors[i] = {};
  }
  return tensors;
}

void HostWorker::spawn() {
  // Without privileges, which the host drops, nobody can read the memory of a process that is not dumpable.
  prctl(PR_SET_DUMPABLE, 0);
  m_calls = 0;
  m_arena = std::make_unique<Arena>();
  auto [ours, theirs] = make_channel();
  m_channel = std::move(ours);
  ProcessSpec spec{{m_program.library.string(), m_program.entry},
                   m_program.log.parent_path(),
                   m_program.env,
                   m_program.log};
  if (m_program.on_gpu()) spec.argv.push_back(m_program.shim.string());
  if (m_options.watchful) spec.env["MALLOC_PERTURB_"] = "166";
  spec.memory_bytes = static_cast<std::uint64_t>(m_options.memory_bytes);
  spec.output_bytes = k_output_limit_bytes;
  spec.channel = theirs.get();
  spec.image = embedded::host_program();
  make_folders(spec.folder);
  if (m_program.sandbox) {
    spec.folder.clear();
    spec.sandbox = m_program.sandbox;
    spec.sandbox.readable.push_back(m_program.library);
    if (m_program.on_gpu()) spec.sandbox.readable.push_back(m_program.shim);
  }
  m_process = std::make_unique<Process>(spec);
  if (const auto pid = m_process->pid()) {
    os::run_on(*pid, m_options.cpus);
    clock_getcpuclockid(*pid, &m_cpu_clock);
    const int status = open(fmt::format("/proc/{}/stat", *pid).c_str(), O_RDONLY | O_CLOEXEC);
    m_status_file = status >= 0 ? Descriptor(status, "") : Descriptor();
    send_descriptors(m_channel.get(), "t", {m_arena->file()});
  }
}

Fault HostWorker::exchange(host::Op op, Seconds limit, host::Rounding rounding) {
  host::Request request{op, m_options.watchful, rounding, m_arena->arguments().size()};
  std::ranges::copy(m_arena->arguments(), request.arguments);
  send(m_channel.get(), &request, request.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  signal(SIGCONT);
  Fault fault = receive(limit);
  if (!fault) suspend();
  return fault;
}

Fault HostWorker::receive(Seconds limit) {
  m_reply = {};
  const bool answered = m_process->wait_for(m_channel.get(), limit, m_work) &&
                        recv(m_channel.get(), &m_reply, sizeof m_reply, MSG_DONTWAIT) == sizeof m_reply;
  if (answered && m_reply.status == host::Status::ok) {
    m_threaded = m_threaded || m_reply.threaded != 0;
    return std::nullopt;
  }
  Finding finding{Verdict::error, "device", text_of(m_reply), "fails on the device"};
  const Tensors& tensors = m_arena->tensors();
  if (!answered) {
    finding = explain_ending(m_process->wait(Seconds(10), m_work));
  } else if (m_reply.status == host::Status::out_of_bounds && m_reply.argument < tensors.size()) {
    finding = out_of_bounds(m_problem.arguments[m_reply.argument], tensors[m_reply.argument], m_reply.offset,
                            "touched");
  }
  m_process.reset();
  return finding;
}

CallResult Worker::call(const Tensors& inputs, const CallOptions& options) {
  CallResult result = call_once(inputs, options);
  return takes_second_try(result.fault) ? call_once(inputs, options) : result;
}

bool Worker::takes_second_try(const Fault& fault) {
  return fault && fault->check == "lost" && !std::exchange(m_was_killed, true);
}

Finding explain_ending(const ProcessResult& result) {
  const auto finding = [&](const char* check, const std::string& what, const char* brief) {
    const std::string said = result.last_words();
    const bool telling = !said.empty() && result.ending != Ending::flooded;
    const std::string last = telling ? "; it last said: " + shorten(said, 200) : "";
    return Finding{Verdict::error, check, "it " + what + last, brief};
  };
  switch (result.ending) {
    case Ending::exited:
      return finding("exit", result.cause + " instead of returning", "exits instead of returning");
    case Ending::timed_out:
      return finding("timeout", result.cause + " (--timeout allows more)", "hangs");
    case Ending::flooded:
      return finding("output_flood", result.cause, "floods its output");
    case Ending::out_of_memory:
      return finding("memory", result.cause + " (--memory-limit allows more)", "eats memory");
    case Ending::not_started:
      throw failure("the kernels' host {}", result.cause);
    default:
      if (result.was_killed()) return lost("its process");
      if (result.ending == Ending::signalled && result.code != SIGSYS) {
        return finding("crash", "crashed and " + result.cause, "crashes");
      }
      return finding("fork", "tried to fork another process; a kernel may only start threads", "forks");
  }
}

void HostWorker::signal(int number) const {
  if (const auto pid = m_process ? m_process->pid() : std::nullopt) kill(*pid, number);
}

void HostWorker::suspend() {
  signal(SIGSTOP);
  if (!m_threaded || m_program.on_gpu()) return;
  // The other threads run on until the first one has taken the signal.
  for (const auto give_up = Clock::now() + Seconds(1); Clock::now() < give_up;) {
    char line[256];
    const ssize_t count = pread(m_status_file.get(), line, sizeof line, 0);
    const std::string_view status(line, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (count <= 0 || contains("TtZX", status.substr(status.rfind(')') + 2, 1))) return;
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
}

}  // namespace pinyon::judge
