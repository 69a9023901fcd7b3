// The one way to start a process. Each runs under a guard (workers/guard), which ends the whole tree
// when the program ends, passes a limit, or pinyon dies.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/sandbox.hpp"
#include "base/temporary_folder.hpp"
#include "base/work.hpp"

namespace pinyon {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct ProcessSpec {
  std::vector<std::string> argv;
  fs::path folder;                            ///< Empty: the current one.
  std::map<std::string, std::string> env;     ///< Laid over pinyon's own.
  fs::path log;                               ///< If set, the command and its output are appended.
  std::optional<std::uint64_t> memory_bytes;  ///< Resident, over the whole tree.
  std::uint64_t output_bytes = 256ULL << 20;  ///< More counts as a flood.
  std::size_t capture_bytes = 64 << 10;       ///< Kept in memory of each stream: its start and its end.
  int channel = -1;                           ///< Inherited as guard::k_channel_fd.
  /// An embedded program to run; argv then holds only its arguments. The bytes must be static.
  std::string_view image;
  Sandbox sandbox;
  /// For builds: it is paused while others time something (see Turn), and that does not count as its time.
  bool may_pause = false;
  /// Removes what the program leaves outside its tree. The guard runs it unless the program exits with 0.
  std::vector<std::string> cleanup;
  /// Gets standard output as it arrives, in blocks of any size.
  std::function<void(std::string_view block)> on_output;
};

enum class Ending { exited, signalled, timed_out, flooded, out_of_memory, too_many_processes, not_started };

struct ProcessResult {
  Ending ending = Ending::exited;
  int code = 0;       ///< The exit status, the signal or errno.
  std::string cause;  ///< Fits after the program's name: "exited with status 3".
  std::string out;
  std::string err;
  Seconds wall{};  ///< Of the program alone.

  bool ok() const { return ending == Ending::exited && code == 0; }
  /// By a signal that no fault of its own raises: somebody ended it, or the machine ran out of memory.
  bool was_killed() const;
  /// The last line of `err`, printable and short; empty if it has none.
  std::string last_words() const;
};

class Process {
 public:
  explicit Process(const ProcessSpec& spec);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Returns once nothing of the tree is left.
  ~Process();

  /// Empty if the program did not start.
  std::optional<int> pid() const { return m_pid; }

  /// Collects output until `fd` is readable (true) or the tree has ended (false). At the time limit the
  /// tree is ended.
  bool wait_for(int fd, Seconds limit, const Work& work);
  const ProcessResult& wait(Seconds limit, const Work& work);

 private:
  struct Stream {
    Descriptor pipe;
    std::string head;
    std::string tail;
    bool cut = false;
  };

  bool collect(Stream& stream);
  /// Returns how long it was paused.
  Clock::duration give_way();
  void receive_report();
  void end(Ending ending, std::string cause);
  void finish(ProcessResult result);

  ProcessSpec m_spec;
  std::optional<TemporaryFolder> m_scratch;
  int m_guard = 0;
  std::optional<int> m_pid;
  Descriptor m_control;
  Descriptor m_log;
  Stream m_out;
  Stream m_err;
  std::uint64_t m_output_bytes = 0;
  std::optional<ProcessResult> m_result;
};

ProcessResult run_process(const ProcessSpec& spec, Seconds limit, const Work& work);
ProcessResult run_process_twice_if_killed(const ProcessSpec& spec, Seconds limit, const Work& work);

/// From now on embedded programs start through these words: a loader, where the system's libc is too old.
void start_embedded_programs_with(std::vector<std::string> loader);

}  // namespace pinyon
