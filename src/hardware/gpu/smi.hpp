// The vendors' management programs, behind one interface.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hardware/gpu/gpus.hpp"

namespace pinyon::hardware {

constexpr double k_mib = 1 << 20;

/// The ids of the processes that compute on each GPU, by its index.
using GpuProcesses = std::map<int, std::vector<int>>;

/// Every call throws if the program fails. That one which sets something returns proves nothing: these
/// programs exit with 0 after many a refusal.
class Smi {
 public:
  virtual ~Smi() = default;

  virtual std::string_view program() const = 0;
  virtual std::vector<Gpu> list(const Work& work) const = 0;
  /// By index. No slower than `list`.
  virtual std::map<int, GpuReading> read(const Work& work) const;
  virtual GpuProcesses processes(const std::vector<Gpu>& gpus, const Work& work) const = 0;

  // Each returns what the program printed.
  virtual std::string set_power_limit(const Gpu& gpu, double watts) const = 0;
  virtual std::string set_range(const Gpu& gpu, GpuClock clock, MhzRange range) const = 0;
  virtual std::string set_level(const Gpu& gpu, GpuClock clock, int level) const = 0;
  virtual std::string set_performance_level(const Gpu& gpu, const std::string& level) const = 0;
  virtual std::string reset_power_limit(const Gpu& gpu) const = 0;
  /// AMD's programs reset both clocks at once.
  virtual std::string reset_clock(const Gpu& gpu, GpuClock clock) const = 0;

 protected:
  /// The program's standard output. Changes pass no Work, so that a signal cannot stop one half-way.
  std::string run(const std::vector<std::string>& arguments, const Work& work = {}) const;
};

const Smi& nvidia_smi();
const Smi& amd_smi();
const Smi& rocm_smi();

/// The GPUs that rocminfo lists, in the runtime's order, each with its `compute_spec`.
std::vector<Gpu> parse_rocminfo(std::string_view text);

/// The number with which a value such as "(1200Mhz)" or "45.0 W" starts. Nothing for "[N/A]".
std::optional<double> leading_number(std::string_view text);

}  // namespace pinyon::hardware
