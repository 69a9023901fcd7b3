// rocm-smi, for machines that lack amd-smi.
#include <algorithm>

#include "base/text.hpp"
#include "hardware/gpu/amd_answers.hpp"
#include "hardware/gpu/smi.hpp"

namespace pinyon::hardware {
namespace {

using amd::clock_name;
using amd::number_at;
using amd::text_at;
using amd::whole;
using amd::whole_watts;
using amd::Words;

void add_card_clock(Gpu& gpu, GpuClock clock, const Json& card) {
  const std::string name = clock_name(clock);
  gpu.reading.clock_mhz[clock] = number_at(card, {name + " clock speed:"});
  gpu.settings.level[clock] = whole(number_at(card, {name + " clock level:"}));
  const std::string range = text_at(card, {"Valid " + name + " range"});  // "500Mhz - 1700Mhz"
  const auto low = whole(leading_number(range));
  const auto high = whole(leading_number(range.substr(range.find('-') + 1)));
  if (low && high) gpu.settings.range_mhz[clock] = MhzRange{*low, *high};
}

Gpu gpu_on_card(int index, const Json& card) {
  Gpu gpu{.vendor = GpuVendor::amd,
          .index = index,
          .name = text_at(card, {"Card Series", "Device Name"}),
          .architecture = text_at(card, {"GFX Version"}),
          .bus = text_at(card, {"PCI Bus"}),
          .memory_bytes = number_at(card, {"VRAM Total Memory (B)"}),
          .settings = {number_at(card, {"Max Graphics Package Power (W)"})},
          .performance_level = to_lower(text_at(card, {"Performance Level"})),
          .reading = {.power_watts = number_at(card, {"Average Graphics Package Power (W)",
                                                      "Current Socket Graphics Package Power (W)"}),
                      .temperature_c = number_at(
                          card, {"Temperature (Sensor edge) (C)", "Temperature (Sensor junction) (C)"}),
                      .memory_used_bytes = number_at(card, {"VRAM Total Used Memory (B)"}),
                      .busy_pct = number_at(card, {"GPU use (%)"})}};
  for (const GpuClock clock : k_gpu_clocks) add_card_clock(gpu, clock, card);
  if (const auto status = number_at(card, {"throttle_status"}))
    gpu.reading.throttling = *status != 0 ? Words{"power or temperature"} : Words{};
  return gpu;
}

class RocmSmi final : public Smi {
 public:
  std::string_view program() const override { return "rocm-smi"; }

  std::vector<Gpu> list(const Work& work) const override {
    const std::string out = show(work);
    std::vector<Gpu> gpus;
    for (const std::string_view text : json_documents(out)) {
      const Json cards = parse_json(text, "rocm-smi's answer");
      for (auto card = cards.begin(); cards.is_object() && card != cards.end(); ++card) {
        if (const auto index =
                card.key().starts_with("card") ? parse_integer(card.key().substr(4)) : std::nullopt)
          gpus.push_back(gpu_on_card(static_cast<int>(*index), *card));
      }
    }
    return gpus;
  }

  /// "PID 7 is using 2 DRM device(s):", and their indices on the next line. Its JSON leaves them out.
  GpuProcesses processes(const std::vector<Gpu>&, const Work& work) const override {
    GpuProcesses found;
    std::optional<int> pid;
    const std::string out = run({"--showpidgpus"}, work);
    for (const std::string_view line : split_lines(out)) {
      if (line.starts_with("PID ")) {
        pid = whole(leading_number(line.substr(4)));
        continue;
      }
      for (const std::string_view word : split(trim(line), ' ')) {
        if (const auto index = parse_integer(word); index && pid)
          found[static_cast<int>(*index)].push_back(*pid);
      }
    }
    return found;
  }

  std::string set_power_limit(const Gpu& gpu, double watts) const override {
    Words arguments{"--setpoweroverdrive", whole_watts(watts)};
    if (watts > gpu.settings.power_limit_watts) arguments.insert(arguments.end(), {"--autorespond", "y"});
    return change(gpu, arguments);
  }

  std::string set_range(const Gpu& gpu, GpuClock clock, MhzRange range) const override {
    return change(gpu, {clock == GpuClock::core ? "--setsrange" : "--setmrange", std::to_string(range.low),
                        std::to_string(range.high), "--autorespond", "y"});
  }

  std::string set_level(const Gpu& gpu, GpuClock clock, int level) const override {
    return change(gpu, {"--set" + clock_name(clock), std::to_string(level)});
  }

  std::string set_performance_level(const Gpu& gpu, const std::string& level) const override {
    return change(gpu, {"--setperflevel", level});
  }

  std::string reset_power_limit(const Gpu& gpu) const override {
    return change(gpu, {"--resetpoweroverdrive"});
  }

  std::string reset_clock(const Gpu& gpu, GpuClock) const override { return change(gpu, {"--resetclocks"}); }

 private:
  std::string change(const Gpu& gpu, Words arguments) const {
    arguments.insert(arguments.begin(), {"-d", std::to_string(gpu.index)});
    return run(arguments);
  }

  /// Releases differ in the flags that they know, and refuse a line with any other.
  std::string show(const Work& work) const {
    const Words optional{"--showproductname", "--showmaxpower",  "--showuse",       "--showbus",
                         "--showperflevel",   "--showsclkrange", "--showmclkrange", "--showmetrics"};
    while (true) {
      const std::size_t dropped = m_dropped;
      Words flags{"--showpower", "--showclocks", "--showtemp", "--showmeminfo", "vram", "--json"};
      flags.insert(flags.end(), optional.begin(), optional.end() - static_cast<std::ptrdiff_t>(dropped));
      try {
        return run(flags, work);
      } catch (const Error& error) {
        if (dropped == optional.size() || !contains(error.what(), "status 2")) throw;
        m_dropped = dropped + 1;
      }
    }
  }

  mutable std::atomic<std::size_t> m_dropped = 0;
};

}  // namespace

const Smi& rocm_smi() {
  static const RocmSmi smi;
  return smi;
}

}  // namespace pinyon::hardware
