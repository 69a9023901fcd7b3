#include "base/detached.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/os.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace {

/// The boot and the tick at which the process started. Empty if it has ended.
std::string birth_of(int pid) {
  constexpr std::size_t k_start_time = 19;  // counted from the state, which follows the name
  try {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 2), ' ');
    if (fields.size() <= k_start_time || fields[0] == "Z") return "";
    return fmt::format("{}/{}", os::boot_id(), fields[k_start_time]);
  } catch (const Error&) {
    return "";
  }
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

ProcessIdentity ProcessIdentity::of(int pid) {
  return {pid, birth_of(pid)};
}

bool ProcessIdentity::is_running() const {
  return pid > 0 && !birth.empty() && birth_of(pid) == birth;
}

bool ProcessIdentity::wait(Seconds limit, const Work& work) const {
  for (const auto begin = Clock::now(); is_running(); work.check()) {
    if (Clock::now() - begin >= limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

ProcessIdentity start_detached(std::vector<std::string> argv, Environment env, std::string_view input,
                               const fs::path& output) {
  const Descriptor in(memfd_create("input", MFD_CLOEXEC), "a program's input");
  write_all(in.get(), input);
  lseek(in.get(), 0, SEEK_SET);
  const Descriptor out(open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                       output.string());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  env.merge(own_environment());
  std::vector<std::string> environment;
  for (const auto& [name, value] : env) environment.push_back(name + "=" + value);
  int pid = 0;
  const int error = posix_spawnp(&pid, argv.front().c_str(), &actions, &attributes, c_strings(argv).data(),
                                 c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw failure("{} could not be started: {}", argv.front(), std::strerror(error));
  ProcessIdentity identity = ProcessIdentity::of(pid);
  std::thread([pid] { waitpid(pid, nullptr, 0); }).detach();  // leaves no zombie under a long-lived pinyon
  return identity;
}

}  // namespace pinyon
