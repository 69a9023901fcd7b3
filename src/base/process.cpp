#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/turn.hpp"
#include "base/units.hpp"
#include "guard/protocol.hpp"

namespace pinyon {
namespace embedded {
std::string_view guard_program();
}

namespace {

/// Descriptors are moved this high before a start, so that putting one in place cannot close another.
constexpr int k_first_free_fd = 16;
/// Where the guard finds an embedded program.
constexpr int k_image_fd = 5;

std::vector<std::string> g_loader;

Descriptor high_copy(int fd) {
  return {fcntl(fd, F_DUPFD_CLOEXEC, k_first_free_fd), "a descriptor"};
}

/// A sealed file in memory with the program's bytes, made once.
int image_file(std::string_view image) {
  static std::mutex mutex;
  static std::map<const char*, Descriptor> files;
  const std::lock_guard lock(mutex);
  Descriptor& file = files[image.data()];
  if (!file) {
    constexpr unsigned k_flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    constexpr unsigned k_executable = 0x10;  // MFD_EXEC, which kernels before 6.3 refuse
    int fd = memfd_create("worker", k_flags | k_executable);
    if (fd < 0) fd = memfd_create("worker", k_flags);
    const Descriptor made(fd, "a program in memory");
    if (!write_all(fd, image)) throw failure("cannot load a program into memory: {}", std::strerror(errno));
    fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL);
    file = high_copy(fd);
  }
  return file.get();
}

std::string path_of_descriptor(int fd) {
  return fmt::format("/proc/self/fd/{}", fd);
}

/// Keeps the reading end, and returns the other.
Descriptor open_pipe(Descriptor& reader) {
  int ends[2] = {-1, -1};
  const int status = pipe2(ends, O_CLOEXEC);
  reader = Descriptor(status == 0 ? ends[0] : -1, "a pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return high_copy(Descriptor(ends[1], "a pipe").get());
}

std::vector<std::string> environment_of(const ProcessSpec& spec) {
  Environment variables = spec.env;
  variables.merge(spec.sandbox ? spec.sandbox.environment() : own_environment());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Starts the guard with the given descriptors in the given places. Returns errno.
int spawn_guard(const ProcessSpec& spec, const std::map<int, int>& places, int& pid) {
  std::vector<std::string> words{"guard", std::to_string(spec.memory_bytes.value_or(0)),
                                 spec.sandbox.plan(spec.env), std::to_string(spec.cleanup.size())};
  words.insert(words.end(), spec.cleanup.begin(), spec.cleanup.end());
  if (!spec.image.empty()) {
    words.insert(words.end(), g_loader.begin(), g_loader.end());
    words.push_back(path_of_descriptor(k_image_fd));
  }
  words.insert(words.end(), spec.argv.begin(), spec.argv.end());
  std::vector<std::string> environment = environment_of(spec);
  const std::string program = path_of_descriptor(image_file(embedded::guard_program()));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const auto& [place, fd] : places) posix_spawn_file_actions_adddup2(&actions, fd, place);
  if (!spec.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, spec.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);  // out of reach of the terminal's signals
  const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes, pointers_to(words).data(),
                                pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

ProcessResult result_of(const guard::Report& report, const ProcessSpec& spec) {
  const int code = report.value;
  switch (report.event) {
    case guard::Event::exited:
      return {Ending::exited, code, fmt::format("exited with status {}", code)};
    case guard::Event::not_started:
      return {Ending::not_started, code, fmt::format("could not be started: {}", std::strerror(code))};
    case guard::Event::out_of_memory:
      return {Ending::out_of_memory, 0,
              "used more than " + format_bytes(static_cast<double>(*spec.memory_bytes)) + " of memory"};
    case guard::Event::too_many_processes:
      return {Ending::too_many_processes, 0,
              fmt::format("started more than {} processes", guard::k_max_processes)};
    default:
      return {Ending::signalled, code, fmt::format("was ended by signal {} ({})", code, strsignal(code))};
  }
}

}  // namespace

std::pair<Descriptor, Descriptor> make_channel() {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
  return {Descriptor(ends[0], "a socket"), Descriptor(ends[1], "a socket")};
}

std::string ProcessResult::last_words() const {
  const std::vector<std::string_view> lines = split_lines(trim(err));
  // Docker ends with a line on how to get help.
  const auto telling = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    return !trim(line).empty() && !contains(line, " --help'");
  });
  return telling == lines.rend() ? "" : shorten(printable(trim(*telling)), 400);
}

bool ProcessResult::was_killed() const {
  if (ending == Ending::signalled) return code == SIGKILL || code == SIGTERM;
  // So a shell, or gcc, tells of its child.
  return ending == Ending::exited && code != 0 &&
         (code == 128 + SIGKILL || contains(err, "Killed signal terminated program"));
}

Process::Process(const ProcessSpec& spec) : m_spec(spec) {
  if (std::error_code ignored; !spec.folder.empty() && !fs::is_directory(spec.folder, ignored)) {
    m_result = {Ending::not_started, ENOENT,
                fmt::format("could not be started: there is no folder {}", spec.folder.string())};
    return;
  }
  if (!spec.log.empty()) {
    make_folders(spec.log.parent_path());
    m_log = Descriptor(open(spec.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                       spec.log.string());
    if (spec.image.empty()) write_all(m_log.get(), "$ " + shell_join(spec.argv) + "\n");
  }
  if (Sandbox& sandbox = m_spec.sandbox; sandbox) {
    if (sandbox.scratch.empty()) sandbox.scratch = m_scratch.emplace().path();
    if (!g_loader.empty()) sandbox.readable.push_back(fs::path(g_loader.front()).parent_path());
    if (spec.folder.empty() && sandbox.kind == SandboxKind::kernel) m_spec.folder = sandbox.scratch;
  }
  {
    auto [ours, theirs] = make_channel();
    m_control = std::move(ours);
    const Descriptor control = high_copy(theirs.get());
    const Descriptor out = open_pipe(m_out.pipe);
    const Descriptor err = open_pipe(m_err.pipe);
    const Descriptor channel = spec.channel >= 0 ? high_copy(spec.channel) : Descriptor();
    std::map<int, int> places{
        {STDOUT_FILENO, out.get()}, {STDERR_FILENO, err.get()}, {guard::k_control_fd, control.get()}};
    if (channel) places[guard::k_channel_fd] = channel.get();
    if (!spec.image.empty()) places[k_image_fd] = image_file(spec.image);
    if (const int error = spawn_guard(m_spec, places, m_guard)) {
      m_result = result_of({guard::Event::not_started, error}, spec);
      return;
    }
  }
  receive_report();
}

Process::~Process() {
  m_spec.on_output = nullptr;
  if (!m_result) end(Ending::signalled, "was stopped");
}

bool Process::wait_for(int fd, Seconds limit, const Work& work) {
  auto begin = Clock::now();
  while (!m_result) {
    work.check();
    if (m_spec.may_pause && Turn::is_in_the_way()) begin += give_way();
    const double left_ms = 1e3 * (limit - (Clock::now() - begin)).count();
    pollfd events[] = {{fd, POLLIN, 0},
                       {m_control.get(), POLLIN, 0},
                       {m_out.pipe.get(), POLLIN, 0},
                       {m_err.pipe.get(), POLLIN, 0}};
    poll(events, 4, static_cast<int>(std::clamp(left_ms + 1, 0.0, 50.0)));
    if (events[2].revents != 0) collect(m_out);
    if (events[3].revents != 0) collect(m_err);
    if (m_output_bytes > m_spec.output_bytes) {
      end(Ending::flooded,
          "flooded its output with more than " + format_bytes(static_cast<double>(m_spec.output_bytes)));
    } else if (events[0].revents != 0) {
      return true;
    } else if (events[1].revents != 0) {
      receive_report();
    } else if (left_ms <= 0) {
      end(Ending::timed_out, fmt::format("timed out after {:.3g} s", limit.count()));
    }
  }
  return false;
}

const ProcessResult& Process::wait(Seconds limit, const Work& work) {
  wait_for(-1, limit, work);
  return *m_result;
}

/// Takes one block from the stream. False if there was none.
bool Process::collect(Stream& stream) {
  char block[1 << 16];
  const ssize_t count = stream.pipe ? read(stream.pipe.get(), block, sizeof block) : -1;
  if (count == 0) stream.pipe = {};
  if (count <= 0) return false;
  std::string_view text(block, static_cast<std::size_t>(count));
  m_output_bytes += text.size();
  if (m_log) write_all(m_log.get(), text);
  if (m_spec.on_output && &stream == &m_out) m_spec.on_output(text);
  const std::size_t half = m_spec.capture_bytes / 2;
  const std::size_t room = std::min(half - stream.head.size(), text.size());
  stream.head += text.substr(0, room);
  stream.tail += text.substr(room);
  if (stream.tail.size() > 2 * half) {
    stream.tail.erase(0, stream.tail.size() - half);
    stream.cut = true;
  }
  return true;
}

Clock::duration Process::give_way() {
  const auto begin = Clock::now();
  const auto signal_tree = [this](int signal) {
    send(m_control.get(), &signal, sizeof signal, MSG_NOSIGNAL);
  };
  signal_tree(SIGSTOP);
  Turn::give_way();
  signal_tree(SIGCONT);
  return Clock::now() - begin;
}

void Process::receive_report() {
  guard::Report report{guard::Event::signalled, SIGKILL};
  ssize_t count = 0;
  // A guard that ends with a message unread resets the socket, but its report is still there.
  do count = recv(m_control.get(), &report, sizeof report, 0);
  while (count < 0 && (errno == EINTR || errno == ECONNRESET));
  if (report.event == guard::Event::started) {
    m_pid = report.value;
    if (m_spec.sandbox && m_spec.sandbox.kind != SandboxKind::launcher)
      m_spec.sandbox.session->record(std::ranges::any_of(m_spec.sandbox.writable, is_too_wide)
                                         ? report.held & ~sandbox::k_files
                                         : report.held);
    return;
  }
  if (count <= 0 && m_pid) kill(-*m_pid, SIGKILL);  // somebody killed the guard
  ProcessResult result = result_of(report, m_spec);
  result.wall = std::chrono::nanoseconds(report.wall_ns);
  finish(std::move(result));
}

void Process::end(Ending ending, std::string cause) {
  m_control = {};
  kill(m_guard, SIGCONT);
  finish({ending, 0, std::move(cause)});
}

void Process::finish(ProcessResult result) {
  while (waitpid(m_guard, nullptr, 0) < 0 && errno == EINTR) continue;
  const auto drain = [this](Stream& stream) {
    while (m_output_bytes <= m_spec.output_bytes && collect(stream)) continue;
    return stream.head + (stream.cut ? "\n[...]\n" : "") + stream.tail;
  };
  result.out = drain(m_out);
  result.err = drain(m_err);
  m_pid.reset();
  m_result = std::move(result);
}

ProcessResult run_process(const ProcessSpec& spec, Seconds limit, const Work& work) {
  return Process(spec).wait(limit, work);
}

ProcessResult run_process_twice_if_killed(const ProcessSpec& spec, Seconds limit, const Work& work) {
  ProcessResult result = run_process(spec, limit, work);
  return result.was_killed() ? run_process(spec, limit, work) : result;
}

void start_embedded_programs_with(std::vector<std::string> loader) {
  g_loader = std::move(loader);
}

}  // namespace pinyon
