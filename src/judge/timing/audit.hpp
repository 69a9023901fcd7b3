// A worker's stopwatch is precise, but lies within the kernel's reach. The judge's own clocks cannot be
// touched, but also count the messages. So the stopwatch is believed only as far as they bear it out.
#pragma once

#include "judge/run/worker.hpp"

namespace pinyon::judge {

/// One kernel's timed calls at one size.
struct CallLog {
  std::vector<CallResult> calls;
  bool threaded = false;
  bool on_gpu = false;
};

struct Audit {
  std::vector<Finding> findings;
  /// Time that the stopwatch missed, to be added to each call.
  double missed_us = 0;
};

/// The logs are of equal length: their calls were made in pairs.
Audit audit_times(const CallLog& kernel, const CallLog& baseline);

}  // namespace pinyon::judge
