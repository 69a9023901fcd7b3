// Changing a GPU's power limit and clocks, and putting them back. The caller holds the GPU's lock.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/gpu/gpus.hpp"

namespace pinyon::hardware {

/// One setting's fate. It is done only if reading it back showed so.
struct Change {
  int gpu = 0;
  std::string setting;  ///< "power_limit_watts", "gpu_clock_mhz", "mem_clock_level" and so on.
  std::string wanted;
  bool done = false;
  std::string detail;  ///< What was read back, or why it failed and what to do.
};
using Changes = std::vector<Change>;

/// Settings that stay after pinyon ends.
Changes change_settings(const Gpu& gpu, const GpuSettings& wanted);
/// Back to the device's defaults.
Changes reset_settings(const Gpu& gpu);

/// Settings for as long as this lives. The old ones are written down first, in $XDG_STATE_HOME/pinyon, so
/// that the next run restores them if this one is killed.
class TemporarySettings {
 public:
  TemporarySettings(Gpu gpu, const GpuSettings& wanted);
  TemporarySettings(const TemporarySettings&) = delete;
  TemporarySettings& operator=(const TemporarySettings&) = delete;
  ~TemporarySettings();

  const Changes& changes() const { return m_changes; }
  /// A sentence, if the old settings could not be restored. They then stay written down.
  std::optional<std::string> restore();

 private:
  Gpu m_gpu;
  Changes m_changes;
  bool m_inherited = false;  ///< Whether an earlier run left settings to restore.
  bool m_restored = false;
};

/// Restores what a killed run wrote down for this GPU, and says so in a sentence. Updates the GPU.
std::optional<std::string> restore_written_settings(Gpu& gpu);

/// The same for every GPU that no running pinyon holds. It starts no program if nothing is written down.
std::vector<std::string> restore_abandoned_settings(const Work& work);

}  // namespace pinyon::hardware
