// Where one kernel lies under a device's peaks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/peaks.hpp"

namespace pinyon::roofline {

struct Operations {
  double flops = 0;
  std::optional<hardware::Precision> precision;  ///< Empty: no roof applies, as for wide integers.
  std::optional<hardware::Pipe> pipe;            ///< Empty: whichever is faster.
};

/// Bytes that counters saw at one level.
struct LevelBytes {
  hardware::Level level = hardware::Level::dram;
  double bytes = 0;
};

/// The work and the time of one call.
struct Point {
  double seconds = 0;
  std::vector<Operations> operations;  ///< Empty if unknown.
  std::vector<LevelBytes> traffic;
  /// Inputs and outputs, each moved once: for when nothing was counted. They are set against the fastest
  /// level that could hold them.
  std::optional<double> tensor_bytes;

  double flops() const;
  /// Whether it has a time, and FLOPs or bytes.
  bool has_work() const;
};

/// One pipe or memory level, and how much of it the kernel used.
struct Limit {
  std::string name;                      ///< "fp32", "bf16 matrix", "L2" or "DRAM".
  std::optional<hardware::Level> level;  ///< Empty for a pipe.
  double amount = 0;                     ///< FLOPs or bytes.
  hardware::Rate peak;
  double share = 0;  ///< Of the peak; never clamped.
};

struct Placement {
  /// The tightest first: that one is the bound, and its share is the kernel's share of its roof. Empty if no
  /// peak applies.
  std::vector<Limit> limits;
  /// Both a pipe and a memory level were judged. Otherwise the true share may be higher.
  bool complete = false;
  /// By more than the peaks' own uncertainty.
  bool above_roof = false;
  /// It moves its tensors at over twice the rate of the fastest level that could hold them.
  bool impossible = false;
  /// What was assumed, and what may explain a point above its roof. Whole sentences.
  std::vector<std::string> notes;
};

Placement place(const Point& point, const hardware::Peaks& peaks);

/// The same for plain counts; `dtype` is a name such as "float32".
Placement place(std::optional<double> flops, std::optional<double> tensor_bytes, double seconds,
                std::string_view dtype, const hardware::Peaks& peaks);

/// The name of the pipe that did most FLOPs; empty if none has a peak.
std::string main_pipe(const Placement& placement);

/// "bound by DRAM at 41% of its roof; at best 2.44 times faster". Empty without limits.
std::string describe(const Placement& placement);

/// "41%", "3.5%".
std::string format_share(double share);

}  // namespace pinyon::roofline
