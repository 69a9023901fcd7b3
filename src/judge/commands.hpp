// Judges kernels by their own compile and test commands.
#pragma once

#include <mutex>

#include "judge/timing/ranking.hpp"

namespace pinyon::judge {

/// How one of a kernel's own commands runs. Its output goes to the stage's log.
ProcessSpec command_spec(const Job& job, std::size_t kernel, const std::vector<std::string>& argv,
                         std::string_view stage);

class CommandRunner {
 public:
  CommandRunner(const Job& job, Judgement& judgement, const Work& work)
      : m_job(job), m_judgement(judgement), m_work(work) {}

  /// Runs the commands that each kernel has.
  void build_and_test();
  /// Times their test commands and chooses the winner: by the durations of their GPU kernels if a profiler
  /// gives those for all, else as whole processes.
  void rank_kernels();

 private:
  class Source;

  /// See Race.
  std::vector<Heat> race(std::size_t baseline, std::size_t candidate, Effort effort);
  /// One run by the present timer, if it passed.
  std::optional<Seconds> time(std::size_t kernel);
  bool build(std::size_t kernel);
  /// The time that it took, if it passed.
  std::optional<Seconds> test(std::size_t kernel, bool timed);
  /// Whether another kernel's build may have replaced what this one's test runs.
  bool is_overwritten(std::size_t kernel) const;

  const Job& m_job;
  Judgement& m_judgement;
  const Work& m_work;
  std::mutex m_mutex;                           ///< For the next two, while kernels go side by side.
  std::vector<std::size_t> m_builds;            ///< Kernels, in the order in which they were built.
  std::map<std::size_t, std::string> m_tested;  ///< The state of the files that each test names.
  std::uint64_t m_races = 0;
  std::optional<std::string> m_gpu_timer;
};

}  // namespace pinyon::judge
