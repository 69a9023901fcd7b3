// amd-smi, which replaces rocm-smi.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/text.hpp"
#include "hardware/gpu/amd_answers.hpp"
#include "hardware/gpu/smi.hpp"

namespace pinyon::hardware {
namespace {

using amd::at;
using amd::clock_name;
using amd::number_at;
using amd::text_at;
using amd::whole;
using amd::whole_watts;
using amd::Words;

/// Each GPU's entry by its index. They are a list, under "gpu_data" since ROCm 7, or one bare object.
std::map<int, Json> entries_in(std::string_view output) {
  std::map<int, Json> entries;
  for (const std::string_view text : json_documents(output)) {
    const Json document = parse_json(text, "amd-smi's answer");
    const Json& list = document.contains("gpu_data") ? document.at("gpu_data") : document;
    for (const Json& entry : list.is_array() ? list : Json::array({list})) {
      if (const auto index = whole(number_at(entry, {"gpu"}))) entries[*index] = entry;
    }
  }
  return entries;
}

/// MI300 and later name the cause; earlier ones only say that there is one.
std::optional<Words> throttling_in(const Json& metric) {
  std::optional<Words> reasons;
  const auto note = [&](bool active, const char* reason) {
    if (!reasons) reasons.emplace();
    if (active && std::ranges::count(*reasons, reason) == 0) reasons->emplace_back(reason);
  };
  for (const auto& [part, reason] : {std::pair("ppt", "power cap"),
                                     {"prochot", "thermal slowdown"},
                                     {"socket_thermal", "thermal slowdown"},
                                     {"vr_thermal", "thermal slowdown"},
                                     {"hbm_thermal", "thermal slowdown"}}) {
    const std::string status = text_at(metric, {fmt::format("throttle/{}_violation_status", part)});
    if (!status.empty()) note(status == "ACTIVE", reason);
  }
  const std::string status = text_at(metric, {"power/throttle_status"});
  if (!status.empty()) note(status == "THROTTLED" && (!reasons || reasons->empty()), "power or temperature");
  return reasons;
}

GpuReading reading_in(const Json& metric) {
  return {
      number_at(metric, {"power/socket_power", "power/current_socket_power", "power/average_socket_power"}),
      {number_at(metric, {"clock/gfx_0/clk", "clock/gfx/clk", "clock/gfx/cur_clk"}),
       number_at(metric, {"clock/mem_0/clk", "clock/mem/clk", "clock/mem/cur_clk"})},
      number_at(metric, {"temperature/edge", "temperature/hotspot"}),
      number_at(metric, {"mem_usage/used_vram"}, k_mib),
      number_at(metric, {"usage/gfx_activity", "usage/gfx_usage"}),
      throttling_in(metric)};
}

void add_clock(Gpu& gpu, GpuClock clock, const Json& table, const Json& now) {
  const auto low = whole(number_at(now, {"min_clk"}));
  const auto high = whole(number_at(now, {"max_clk"}));
  if (low && high) gpu.settings.range_mhz[clock] = MhzRange{*low, *high};
  gpu.settings.level[clock] = whole(number_at(table, {"current_level", "current level"}));
  std::optional<double>& highest = gpu.clock_max_mhz[clock] = high;
  const Json& levels = at(table, "frequency_levels");
  for (auto level = levels.begin(); levels.is_object() && level != levels.end(); ++level)
    highest = std::max(highest, number_at(levels, {level.key()}));
  if (!gpu.reading.clock_mhz[clock]) gpu.reading.clock_mhz[clock] = number_at(table, {"current_frequency"});
}

Gpu gpu_in(int index, const Json& fixed, const Json& metric) {
  const std::string level = to_lower(text_at(metric, {"perf_level"}));
  Gpu gpu{.vendor = GpuVendor::amd,
          .index = index,
          .name = text_at(fixed, {"asic/market_name", "board/product_name"}),
          .architecture = text_at(fixed, {"asic/target_graphics_version"}),
          .bus = text_at(fixed, {"bus/bdf"}),
          .memory_bytes = number_at(fixed, {"vram/size", "vram/vram_size_mb"}, k_mib),
          .power_max_watts = number_at(fixed, {"limit/ppt0/max_power_limit", "limit/max_power"}),
          .settings = {number_at(
              fixed, {"limit/ppt0/socket_power_limit", "limit/socket_power", "limit/current_power"})},
          .performance_level = contains(level, "level_") ? level.substr(level.find("level_") + 6) : level,
          .reading = reading_in(metric)};
  if (!gpu.memory_bytes) gpu.memory_bytes = number_at(metric, {"mem_usage/total_vram"}, k_mib);
  add_clock(gpu, GpuClock::core, at(fixed, "clock/sys"), at(metric, "clock/gfx_0"));
  add_clock(gpu, GpuClock::memory, at(fixed, "clock/mem"), at(metric, "clock/mem_0"));
  return gpu;
}

class AmdSmi final : public Smi {
 public:
  std::string_view program() const override { return "amd-smi"; }

  std::vector<Gpu> list(const Work& work) const override {
    const std::map<int, Json> fixed = entries_in(run({"static", "--json"}, work));
    std::map<int, Json> metrics;
    try {
      if (!fixed.empty()) metrics = entries_in(run({"metric", "--json"}, work));
    } catch (const Error&) {
      work.check();  // a virtual machine's GPU may give no metrics
    }
    std::vector<Gpu> gpus;
    for (const auto& [index, entry] : fixed) gpus.push_back(gpu_in(index, entry, metrics[index]));
    return gpus;
  }

  std::map<int, GpuReading> read(const Work& work) const override {
    std::map<int, GpuReading> readings;
    for (const auto& [index, metric] : entries_in(run({"metric", "--json"}, work)))
      readings[index] = reading_in(metric);
    return readings;
  }

  GpuProcesses processes(const std::vector<Gpu>&, const Work& work) const override {
    GpuProcesses found;
    for (const auto& [index, entry] : entries_in(run({"process", "--json"}, work))) {
      const Json& list = at(entry, "process_list");
      for (const Json& process : list.is_array() ? list : Json::array({entry})) {
        // A process that has opened the driver is listed on every GPU, with memory only on those it uses.
        const auto pid = whole(number_at(process, {"process_info/pid", "pid"}));
        const auto memory =
            number_at(process, {"process_info/memory_usage/vram_mem", "process_info/mem_usage"});
        if (pid && memory != 0) found[index].push_back(*pid);
      }
    }
    return found;
  }

  std::string set_power_limit(const Gpu& gpu, double watts) const override {
    try {
      return change("set", gpu, {"--power-cap", whole_watts(watts)});
    } catch (const Error& error) {
      // ROCm 7.2 wants the kind of limit before its value.
      if (!contains(to_lower(error.what()), "argument") && !contains(to_lower(error.what()), "ppt")) throw;
      return change("set", gpu, {"--power-cap", "ppt0", whole_watts(watts)});
    }
  }

  std::string set_range(const Gpu& gpu, GpuClock clock, MhzRange range) const override {
    std::pair<const char*, int> ends[] = {{"max", range.high}, {"min", range.low}};
    // The driver refuses a maximum under the present minimum.
    if (const auto now = gpu.settings.range_mhz[clock]; now && range.high < now->low)
      std::swap(ends[0], ends[1]);
    std::string said;
    for (const auto& [end, mhz] : ends)
      said += change("set", gpu, {"--clk-limit", clock_name(clock), end, std::to_string(mhz)});
    return said;
  }

  std::string set_level(const Gpu& gpu, GpuClock clock, int level) const override {
    return change("set", gpu, {"--clk-level", clock_name(clock), std::to_string(level)});
  }

  std::string set_performance_level(const Gpu& gpu, const std::string& level) const override {
    return change("set", gpu, {"--perf-level", to_upper(level)});
  }

  std::string reset_power_limit(const Gpu& gpu) const override {
    return change("reset", gpu, {"--power-cap"});
  }

  std::string reset_clock(const Gpu& gpu, GpuClock) const override {
    try {
      return change("reset", gpu, {"--clocks"});
    } catch (const Error&) {  // new versions fail where only their reset of the overdrive does
      return set_performance_level(gpu, "auto");
    }
  }

 private:
  std::string change(const char* verb, const Gpu& gpu, Words arguments) const {
    arguments.insert(arguments.begin(), {verb, "--gpu", std::to_string(gpu.index)});
    return run(arguments);
  }
};

}  // namespace

const Smi& amd_smi() {
  static const AmdSmi smi;
  return smi;
}

}  // namespace pinyon::hardware
