#include "hardware/gpu/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <thread>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/os.hpp"
#include "base/text.hpp"
#include "base/workspace.hpp"
#include "hardware/gpu/lock.hpp"
#include "hardware/gpu/smi.hpp"

namespace pinyon::hardware {
namespace {

constexpr int k_schema_version = 1;
/// A driver rounds a clock to the nearest one that it has.
constexpr double k_clock_step_mhz = 16;
constexpr int k_readings = 4;
constexpr std::chrono::milliseconds k_settling_time{150};
constexpr std::string_view k_to_restore = ".restore.json";
constexpr std::string_view k_kept = ".kept.json";

// What is written down

/// The settings that a run changes, with the values to go back to.
struct Note {
  GpuSettings old;
  PerClock<bool> clocks;  ///< Whether each is changed. One without an old range or level was free.
  std::string performance_level;
};

/// Machines that share a home folder get a folder each.
fs::path state_folder() {
  const auto state = environment_variable("XDG_STATE_HOME");
  const auto home = environment_variable("HOME");
  const fs::path root = state ? fs::path(*state) : home ? fs::path(*home) / ".local/state" : cache_folder();
  return root / "pinyon" / safe_file_name(os::host_name());
}

fs::path file_of(const Gpu& gpu, std::string_view kind) {
  return state_folder() / (gpu.key + std::string(kind));
}

std::string prefix_of(GpuClock clock) {
  return clock == GpuClock::core ? "gpu_clock" : "mem_clock";
}

void write_note(const fs::path& path, const Note& note) {
  Json json = {{"schema_version", k_schema_version},
               {"boot", os::boot_id()},
               {"power_limit_watts", note.old.power_limit_watts},
               {"performance_level", note.performance_level}};
  for (const GpuClock clock : k_gpu_clocks) {
    if (!note.clocks[clock]) continue;
    const auto& range = note.old.range_mhz[clock];
    json[prefix_of(clock)] = {{"mhz", range ? Json::array({range->low, range->high}) : Json()},
                              {"level", note.old.level[clock]}};
  }
  write_file(path, to_text(json, 2) + "\n");
}

std::optional<Note> read_note(const fs::path& path) {
  try {
    const Json json = parse_json(read_file(path), path.string());
    // No setting outlasts a restart.
    if (json.at("boot") != os::boot_id()) return std::nullopt;
    Note note{.performance_level = json.at("performance_level").get<std::string>()};
    if (const Json& watts = json.at("power_limit_watts"); !watts.is_null())
      note.old.power_limit_watts = watts.get<double>();
    for (const GpuClock clock : k_gpu_clocks) {
      note.clocks[clock] = json.contains(prefix_of(clock));
      if (!note.clocks[clock]) continue;
      const Json& entry = json.at(prefix_of(clock));
      if (const Json& mhz = entry.at("mhz"); !mhz.is_null())
        note.old.range_mhz[clock] = MhzRange{mhz.at(0).get<int>(), mhz.at(1).get<int>()};
      if (!entry.at("level").is_null()) note.old.level[clock] = entry.at("level").get<int>();
    }
    return note;
  } catch (const std::exception&) {
    return std::nullopt;  // there is none, or it is damaged
  }
}

void forget(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

Note note_before(const Gpu& gpu, const GpuSettings& wanted) {
  Note note{.performance_level = gpu.performance_level};
  if (wanted.power_limit_watts) note.old.power_limit_watts = gpu.settings.power_limit_watts;
  // nvidia-smi cannot show a locked range, so only those that pinyon itself locked are known.
  const Note kept = read_note(file_of(gpu, k_kept)).value_or(Note());
  const auto is_wanted = [&](GpuClock clock) { return wanted.range_mhz[clock] || wanted.level[clock]; };
  const bool any = std::ranges::any_of(k_gpu_clocks, is_wanted);
  for (const GpuClock clock : k_gpu_clocks) {
    note.clocks[clock] = gpu.vendor == GpuVendor::amd ? any : is_wanted(clock);
    const auto& shown = gpu.settings.range_mhz[clock];
    note.old.range_mhz[clock] = shown ? shown : kept.old.range_mhz[clock];
    note.old.level[clock] = kept.old.level[clock];
  }
  return note;
}

// Setting and reading back

/// What a device shows of one setting.
struct Shown {
  bool as_wanted = false;
  std::string text;
};

struct Step {
  std::string setting;
  std::string wanted;
  std::function<std::string(const Smi&)> act;
  std::function<Shown(const Gpu& now)> check;
};

Shown power_is(const Gpu& now, std::optional<double> watts) {
  const auto& limit = now.settings.power_limit_watts;
  if (!limit) return {false, "the device shows no power limit"};
  return {!watts || std::abs(*limit - *watts) < 1, fmt::format("the limit reads {:g} W", *limit)};
}

Shown range_is(const Gpu& now, GpuClock clock, MhzRange range) {
  if (const auto& shown = now.settings.range_mhz[clock]) {
    return {std::max(std::abs(shown->low - range.low), std::abs(shown->high - range.high)) < k_clock_step_mhz,
            fmt::format("the range reads {} to {} MHz", shown->low, shown->high)};
  }
  const auto& mhz = now.reading.clock_mhz[clock];
  if (!mhz) return {false, "the device does not show this clock"};
  return {*mhz > range.low - k_clock_step_mhz && *mhz < range.high + k_clock_step_mhz,
          fmt::format("the clock reads {:g} MHz", *mhz)};
}

Shown clocks_are_free(const Gpu& now) {
  if (now.performance_level.empty()) return {true, "the driver took the reset, and cannot show a lock"};
  return {now.performance_level == "auto", "the performance level reads " + now.performance_level};
}

std::vector<Step> steps_to(const Gpu& gpu, const GpuSettings& wanted) {
  std::vector<Step> steps;
  if (const auto watts = wanted.power_limit_watts) {
    steps.push_back({"power_limit_watts", fmt::format("{:g}", *watts),
                     [=](const Smi& smi) { return smi.set_power_limit(gpu, *watts); },
                     [=](const Gpu& now) { return power_is(now, watts); }});
  }
  for (const GpuClock clock : k_gpu_clocks) {
    if (const auto range = wanted.range_mhz[clock]) {
      steps.push_back({prefix_of(clock) + "_mhz", fmt::format("{} to {}", range->low, range->high),
                       [=](const Smi& smi) { return smi.set_range(gpu, clock, *range); },
                       [=](const Gpu& now) { return range_is(now, clock, *range); }});
    }
    if (const auto level = wanted.level[clock]) {
      steps.push_back({prefix_of(clock) + "_level", std::to_string(*level),
                       [=](const Smi& smi) { return smi.set_level(gpu, clock, *level); },
                       [=](const Gpu& now) {
                         const auto& shown = now.settings.level[clock];
                         return Shown{shown == level, shown ? fmt::format("the level reads {}", *shown)
                                                            : "the device shows no level"};
                       }});
    }
  }
  return steps;
}

Step freeing(const Gpu& gpu, GpuClock clock) {
  return {gpu.vendor == GpuVendor::amd ? "clocks" : prefix_of(clock) + "_mhz", "default",
          [=](const Smi& smi) { return smi.reset_clock(gpu, clock); }, clocks_are_free};
}

std::optional<Gpu> read_again(const Gpu& gpu) {
  for (Gpu& now : find_gpus(gpu.vendor, {}).gpus) {
    if (now.key == gpu.key) return std::move(now);
  }
  return std::nullopt;
}

/// The line in which a program that exited with 0 says that it did nothing.
std::string refusal_in(std::string_view said) {
  for (const std::string_view line : split_lines(said)) {
    const auto is_there = [&](const char* words) { return contains(to_lower(line), words); };
    if (std::ranges::any_of(std::array{"not supported", "unable", "must be", "permission"}, is_there))
      return shorten(printable(trim(line)), 200);
  }
  return "";
}

std::string with_fix(const std::string& complaint) {
  const auto is_there = [&](const char* words) { return contains(to_lower(complaint), words); };
  const bool needs_root = std::ranges::any_of(std::array{"permission", "elevation", "sudo"}, is_there);
  return needs_root ? complaint + " (changing it needs root)" : complaint;
}

/// Runs every step, and then reads all back, a few times over if a clock is still on its way.
Changes take(const Gpu& gpu, const std::vector<Step>& steps) {
  Changes changes;
  std::map<std::size_t, std::string> unconfirmed;  // with any refusal
  for (const Step& step : steps) {
    changes.push_back({gpu.index, step.setting, step.wanted});
    try {
      if (gpu.smi == nullptr) throw failure("neither amd-smi nor rocm-smi works here; install one");
      const std::string refusal = refusal_in(step.act(*gpu.smi));
      // Where only the clock itself can be read, it may lie in the range by chance.
      if (gpu.vendor == GpuVendor::nvidia && !refusal.empty()) throw failure("{}", refusal);
      unconfirmed[changes.size() - 1] = refusal;
    } catch (const Error& error) {
      changes.back().detail = with_fix(error.what());
    }
  }
  for (int reading = 0; reading < k_readings && !unconfirmed.empty(); ++reading) {
    if (reading > 0) std::this_thread::sleep_for(k_settling_time);
    const Gpu now = read_again(gpu).value_or(Gpu{.performance_level = "nothing"});
    std::erase_if(unconfirmed, [&](const auto& entry) {
      const auto& [index, refusal] = entry;
      const Shown shown = steps[index].check(now);
      changes[index].done = shown.as_wanted;
      changes[index].detail =
          shown.text + (shown.as_wanted || refusal.empty() ? "" : ": " + with_fix(refusal));
      return shown.as_wanted;
    });
  }
  return changes;
}

Changes go_back(const Gpu& gpu, const Note& note) {
  std::vector<Step> steps = steps_to(gpu, {note.old.power_limit_watts});
  for (const GpuClock clock : k_gpu_clocks) {
    if (note.clocks[clock] && (gpu.vendor == GpuVendor::nvidia || clock == GpuClock::core))
      steps.push_back(freeing(gpu, clock));
  }
  Changes changes = take(gpu, steps);
  if (note.clocks == PerClock<bool>()) return changes;

  // Clocks that were not free before are set again.
  const Gpu freed = read_again(gpu).value_or(gpu);
  GpuSettings chosen;
  for (const GpuClock clock : k_gpu_clocks) {
    if (!note.clocks[clock]) continue;
    if (note.old.range_mhz[clock] != freed.settings.range_mhz[clock])
      chosen.range_mhz[clock] = note.old.range_mhz[clock];
    chosen.level[clock] = note.old.level[clock];
  }
  steps = steps_to(freed, chosen);
  if (const std::string& level = note.performance_level; !level.empty() && level != freed.performance_level) {
    steps.insert(
        steps.begin(),
        {"performance_level", level, [=](const Smi& smi) { return smi.set_performance_level(freed, level); },
         [=](const Gpu& now) {
           return Shown{now.performance_level == level, "it reads " + now.performance_level};
         }});
  }
  std::ranges::move(take(freed, steps), std::back_inserter(changes));
  return changes;
}

/// A sentence, if something could not be restored.
std::optional<std::string> restore_from(const Gpu& gpu, const Note& note) {
  const Changes changes = go_back(gpu, note);
  const auto failed = std::ranges::find(changes, false, &Change::done);
  if (failed == changes.end()) {
    forget(file_of(gpu, k_to_restore));
    return std::nullopt;
  }
  return fmt::format(
      "The {} of {} could not be restored: {}. The next run tries again; `pinyon hardware "
      "--reset` sets the defaults.",
      failed->setting, gpu.title(), failed->detail);
}

bool is_done(const Changes& changes, const std::string& setting) {
  return std::ranges::any_of(changes, [&](const Change& one) { return one.setting == setting && one.done; });
}

}  // namespace

Changes change_settings(const Gpu& gpu, const GpuSettings& wanted) {
  Changes changes = take(gpu, steps_to(gpu, wanted));
  Note kept = read_note(file_of(gpu, k_kept)).value_or(Note{.clocks = {true, true}});
  const GpuSettings before = kept.old;
  for (const GpuClock clock : k_gpu_clocks) {
    if (is_done(changes, prefix_of(clock) + "_mhz")) kept.old.range_mhz[clock] = wanted.range_mhz[clock];
    if (is_done(changes, prefix_of(clock) + "_level")) kept.old.level[clock] = wanted.level[clock];
  }
  if (kept.old != before) write_note(file_of(gpu, k_kept), kept);
  return changes;
}

Changes reset_settings(const Gpu& gpu) {
  std::vector<Step> steps{freeing(gpu, GpuClock::core)};
  if (gpu.vendor == GpuVendor::nvidia) steps.push_back(freeing(gpu, GpuClock::memory));
  if (gpu.settings.power_limit_watts && gpu.settings.power_limit_watts != gpu.power_default_watts) {
    steps.push_back({"power_limit_watts", "default",
                     [=](const Smi& smi) { return smi.reset_power_limit(gpu); },
                     [=](const Gpu& now) { return power_is(now, now.power_default_watts); }});
  }
  Changes changes = take(gpu, steps);
  for (Change& change : changes) {
    // A clock that cannot be locked is free.
    if (change.setting == "mem_clock_mhz" && contains(change.detail, "not supported")) change.done = true;
  }
  if (std::ranges::all_of(changes, &Change::done)) {
    for (const std::string_view kind : {k_kept, k_to_restore}) forget(file_of(gpu, kind));
  }
  return changes;
}

TemporarySettings::TemporarySettings(Gpu gpu, const GpuSettings& wanted) : m_gpu(std::move(gpu)) {
  const fs::path path = file_of(m_gpu, k_to_restore);
  Note note = note_before(m_gpu, wanted);
  // What an earlier run could not restore is older still.
  const std::optional<Note> earlier = read_note(path);
  m_inherited = earlier.has_value();
  if (earlier && earlier->old.power_limit_watts) note.old.power_limit_watts = earlier->old.power_limit_watts;
  if (earlier && earlier->clocks != PerClock<bool>()) {
    note = {{note.old.power_limit_watts, earlier->old.range_mhz, earlier->old.level},
            {note.clocks.core || earlier->clocks.core, note.clocks.memory || earlier->clocks.memory},
            earlier->performance_level};
  }
  write_note(path, note);
  m_changes = take(m_gpu, steps_to(m_gpu, wanted));
}

TemporarySettings::~TemporarySettings() {
  try {
    restore();
  } catch (const std::exception&) {
    return;  // they stay written down
  }
}

std::optional<std::string> TemporarySettings::restore() {
  if (std::exchange(m_restored, true)) return std::nullopt;
  const std::optional<Note> note = read_note(file_of(m_gpu, k_to_restore));
  if (!note) return std::nullopt;
  std::optional<std::string> complaint = restore_from(m_gpu, *note);
  // Whoever may not change a setting may not restore it either, and need not.
  if (m_inherited || std::ranges::any_of(m_changes, &Change::done)) return complaint;
  forget(file_of(m_gpu, k_to_restore));
  return std::nullopt;
}

std::optional<std::string> restore_written_settings(Gpu& gpu) {
  const std::optional<Note> note = read_note(file_of(gpu, k_to_restore));
  if (!note) {
    forget(file_of(gpu, k_to_restore));
    return std::nullopt;
  }
  const std::optional<std::string> complaint = restore_from(gpu, *note);
  gpu = read_again(gpu).value_or(gpu);
  return complaint.value_or(fmt::format(
      "An earlier run was killed with the settings of {} changed; they are restored.", gpu.title()));
}

std::vector<std::string> restore_abandoned_settings(const Work& work) {
  std::vector<std::string> notes;
  std::error_code ignored;
  const auto is_note = [](const fs::directory_entry& entry) {
    return entry.path().string().ends_with(k_to_restore);
  };
  if (std::none_of(fs::directory_iterator(state_folder(), ignored), {}, is_note)) return notes;
  for (const GpuVendor vendor : {GpuVendor::amd, GpuVendor::nvidia}) {
    for (Gpu& gpu : find_gpus(vendor, work).gpus) {
      if (!fs::exists(file_of(gpu, k_to_restore), ignored)) continue;
      const std::optional<GpuLock> lock = GpuLock::try_lock(gpu.key);
      if (!lock || lock->is_inherited()) continue;
      if (auto note = restore_written_settings(gpu)) notes.push_back(std::move(*note));
    }
  }
  return notes;
}

}  // namespace pinyon::hardware
