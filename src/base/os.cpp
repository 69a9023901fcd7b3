// For POSIX systems, with Linux's own calls where they are faster or more exact.
#include "base/os.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/error.hpp"

namespace pinyon {

Descriptor::Descriptor(int fd, std::string_view purpose) : m_fd(fd) {
  if (fd < 0) throw failure("cannot open {}: {}", purpose, std::strerror(errno));
}

Descriptor::~Descriptor() {
  if (m_fd >= 0) close(m_fd);
}

bool write_all(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

namespace os {

int open_to_read(const fs::path& path) {
  const int fd =
      path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
#ifdef __linux__
  if (fd >= 0) fcntl(fd, F_SETPIPE_SZ, 1 << 20);  // if it is a pipe: fewer turns with the writer
#endif
  return fd;
}

int create_file(const fs::path& path) {
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

std::ptrdiff_t read_some(int fd, char* buffer, std::size_t size) {
  ssize_t count = 0;
  do count = read(fd, buffer, size);
  while (count < 0 && errno == EINTR);
  return count;
}

bool wait_until_readable(int fd, std::chrono::milliseconds limit) {
  pollfd input{fd, POLLIN, 0};
  return poll(&input, 1, static_cast<int>(limit.count())) > 0;
}

std::optional<std::uint64_t> size_of(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool may_run(const fs::path& path) {
  return access(path.c_str(), X_OK) == 0;
}

bool may_write_in(const fs::path& folder) {
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

std::optional<fs::path> make_private_folder(const fs::path& start) {
  std::string name = start.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return std::nullopt;
  return name;
}

std::string file_stamp(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "-";
#ifdef __APPLE__
  const timespec written = status.st_mtimespec;
  const timespec changed = status.st_ctimespec;
#else
  const timespec written = status.st_mtim;
  const timespec changed = status.st_ctim;
#endif
  return fmt::format("{}:{}.{}:{}.{}:{};", status.st_ino, written.tv_sec, written.tv_nsec, changed.tv_sec,
                     changed.tv_nsec, status.st_size);
}

std::pair<Descriptor, Descriptor> take_standard_streams() {
  Descriptor in(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input");
  Descriptor out(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output");
  dup2(Descriptor(open("/dev/null", O_RDONLY), "/dev/null").get(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return {std::move(in), std::move(out)};
}

std::optional<std::size_t> terminal_width(int fd) {
  if (isatty(fd) != 1) return std::nullopt;
  winsize size{};
  return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void watch_for_signals(std::function<void(int signal)> on_signal, std::chrono::seconds patience) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, children could not be waited for
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // honour nohup
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, on_signal = std::move(on_signal), patience] {
    int signal = 0;
    sigwait(&signals, &signal);
    on_signal(signal);
    std::thread([=] {
      std::this_thread::sleep_for(patience);
      _exit(128 + signal);
    }).detach();
    int second = 0;
    sigwait(&signals, &second);
    _exit(128 + signal);
  }).detach();
}

void set_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

void* library_symbol(const char* library, const char* symbol) {
  void* const loaded = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
}

std::optional<std::string> demangle(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return std::nullopt;
  return text.get();
}

void* grow_pages(void* old, std::size_t old_bytes, std::size_t bytes) {
#ifdef __linux__
  if (old != nullptr) {
    void* const moved = mremap(old, old_bytes, bytes, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? nullptr : moved;
  }
#endif
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  if (old != nullptr) std::memcpy(pages, old, old_bytes);
  free_pages(old, old_bytes);
  return pages;
}

void free_pages(void* pages, std::size_t bytes) {
  if (pages != nullptr) munmap(pages, bytes);
}

void prefer_huge_pages([[maybe_unused]] void* pages, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  madvise(pages, bytes, MADV_HUGEPAGE);
#endif
}

std::string host_name() {
  char name[256] = "";
  gethostname(name, sizeof name - 1);
  return name;
}

const std::string& boot_id() {
  static const std::string boot = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }();
  return boot;
}

std::vector<int> usable_cpus() {
  std::vector<int> cpus;
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
    }
    return cpus;
  }
#endif
  do cpus.push_back(static_cast<int>(cpus.size()));
  while (cpus.size() < std::thread::hardware_concurrency());
  return cpus;
}

void run_on([[maybe_unused]] int thread_id, [[maybe_unused]] const std::vector<int>& cpus) {
#ifdef __linux__
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  sched_setaffinity(thread_id, sizeof set, &set);
#endif
}

}  // namespace os
}  // namespace pinyon
