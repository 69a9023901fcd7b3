#include "judge/python/fork_server.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "judge/python/python.hpp"
#include "judge/run/worker.hpp"

namespace pinyon::embedded {
std::string_view python_worker();
}

namespace pinyon::judge {
namespace {

/// Importing torch from a cold network disk takes minutes.
constexpr Seconds k_import_limit{600};

/// Takes the package as a zip file from the channel, so that nothing is installed or written anywhere. It
/// drops the current folder from the path, where a user's file could shadow a library.
constexpr const char* k_bootstrap = R"python(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
if sys.version_info < (3, 10):
    sys.exit("it is Python %d.%d, and 3.10 or later is needed" % sys.version_info[:2])
import socket
channel = socket.socket(fileno=4)
sys.path.insert(0, "/proc/self/fd/%d" % socket.recv_fds(channel, 1, 1)[1][0])
try:
    import torch
except ImportError as error:
    sys.exit("it cannot import torch (%s)" % error)
from pinyon_worker.server import serve
serve(channel)
)python";

}  // namespace

fs::path find_python(const std::optional<std::string>& named) {
  std::vector<std::string> choices;
  if (named) {
    choices.push_back(fs::is_directory(*named) ? (fs::path(*named) / "bin/python").string() : *named);
  } else {
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      if (const auto folder = environment_variable(variable)) choices.push_back(*folder + "/bin/python");
    }
    choices.insert(choices.end(), {"python3", "python"});
  }
  for (const std::string& choice : choices) {
    if (const auto found = find_program(choice)) return fs::absolute(*found);
  }
  if (named) throw bad_input("--python: there is no program '{}'", *named);
  throw bad_input("there is no python3 on the PATH; name a Python that has torch with --python");
}

std::optional<Json> receive_json(int channel) {
  const ssize_t size = recv(channel, nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  if (size <= 0) return std::nullopt;
  std::string text(static_cast<std::size_t>(size), 0);
  if (recv(channel, text.data(), text.size(), MSG_DONTWAIT) != size) return std::nullopt;
  try {
    Json message = parse_json(text, "");
    return message.is_object() ? std::optional(std::move(message)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

ForkServer::ForkServer(const std::optional<std::string>& interpreter, const fs::path& log, bool sandboxed,
                       const Work& work) {
  const fs::path python = find_python(interpreter);
  m_spec = {.argv = {python.string(), "-c", k_bootstrap}, .log = log};
  // An environment's own ninja is found even if it was not activated.
  m_spec.env["PATH"] = environment_variable("PATH").value_or("") + ":" + python.parent_path().string();
  m_spec.env["PINYON_EXTENSIONS"] = cache_folder() / "extensions";
  // With no pool of threads a fork is safe, and a worker's processor time bears its clock out.
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"}) {
    if (!environment_variable(name)) m_spec.env[name] = "1";
  }
  if (sandboxed) m_spec.sandbox = {std::make_shared<SandboxSession>(), SandboxKind::launcher};
  make_folders(cache_folder() / "extensions");
  start(work);
}

void ForkServer::start(const Work& work) {
  work.step("importing torch");
  prctl(PR_SET_DUMPABLE, 0);  // so that no worker can read the expected values here
  auto [ours, theirs] = make_channel();
  m_channel = std::move(ours);
  m_spec.channel = theirs.get();
  m_process = std::make_unique<Process>(m_spec);
  theirs = {};
  const Descriptor package(memfd_create("pinyon_worker.zip", MFD_CLOEXEC), "the Python worker");
  write_all(package.get(), embedded::python_worker());
  send_descriptors(m_channel.get(), "p", {package.get()});
  const bool ready = m_process->wait_for(m_channel.get(), k_import_limit, work);
  const auto hello = ready ? receive_json(m_channel.get()) : std::nullopt;
  if (!hello) {
    const ProcessResult result = m_process->wait(Seconds(10), work);
    m_process.reset();
    const std::string said = result.last_words();
    throw bad_input(
        "{} cannot run the kernels: {}. Install torch there, or name another Python with --python",
        m_spec.argv.front(), said.empty() ? "it " + result.cause : said);
  }
  m_device = hello->value("device", "cpu");
  m_library_folders = hello->value("libraries", std::vector<fs::path>());
}

Json ForkServer::ask(const Json& request, const std::vector<int>& descriptors, const Work& work) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (!m_process) start(work);
    send_descriptors(m_channel.get(), to_text(request), descriptors);
    // An answer left unread, should the work be cancelled, would be taken for the next one.
    std::unique_ptr<Process> process = std::move(m_process);
    const bool ready = process->wait_for(m_channel.get(), k_import_limit, work);
    if (auto answer = ready ? receive_json(m_channel.get()) : std::nullopt) {
      m_process = std::move(process);
      return *answer;
    }
  }
  throw failure("the Python process that starts the workers keeps ending; see {}", m_spec.log.string());
}

void ForkServer::prepare_for(const std::vector<fs::path>& sources, bool compiles, const Work& work) {
  ask({{"op", "prepare"}, {"sources", sources}, {"compiles", compiles}}, {}, work);
}

int ForkServer::fork(const std::vector<int>& descriptors, const Work& work) {
  const Json answer = ask({{"op", "fork"}}, descriptors, work);
  if (answer.value("pid", 0) <= 1)
    throw failure("cannot start a Python worker: {}", answer.value("error", ""));
  return answer.value("pid", 0);
}

ProcessResult ForkServer::end(int pid) noexcept {
  int status = -SIGKILL;
  try {
    if (m_process) status = ask({{"op", "end"}, {"pid", pid}}, {}, {}).value("status", status);
  } catch (const std::exception&) {
    m_process.reset();  // its guard ends every worker
  }
  if (status >= 0) return {Ending::exited, status, fmt::format("exited with status {}", status)};
  return {Ending::signalled, -status,
          fmt::format("was ended by signal {} ({})", -status, strsignal(-status))};
}

}  // namespace pinyon::judge
