// In these formulas a missing value is NaN, so that it spreads to the result, which is then not set.
#include "advice/facts.hpp"

#include <algorithm>
#include <cmath>

#include "base/names.hpp"
#include "base/text.hpp"
#include "trace/analysis.hpp"
#include "trace/kinds.hpp"

namespace pinyon::advice {
namespace {

using hardware::Level;
using hardware::Pipe;
using roofline::Kernel;

constexpr double k_shortest_kernel_us = 1;
constexpr double k_short_kernel_us = 10;
constexpr double k_widest_ipc = 8;
constexpr double k_slowest_page_fault_us = 2;

double value(const Facts& facts, std::string_view name) {
  return facts.get(name).value_or(NAN);
}

/// Of those that are known.
double most(const Facts& facts, std::initializer_list<std::string_view> names) {
  double largest = NAN;
  for (const std::string_view name : names) largest = std::fmax(largest, value(facts, name));
  return largest;
}

void add_roofs(Facts& facts, const Kernel& kernel) {
  const roofline::Placement& placement = kernel.placement;
  if (placement.above_roof) return;  // the peaks or the counts are wrong, so neither is evidence
  for (const roofline::Limit& limit : placement.limits) {
    const std::string part = !limit.level ? "flops" : limit.level == Level::dram ? "dram" : "cache";
    if (facts.get(part + "_roof_pct")) continue;
    facts.set(part + "_roof_pct", 100 * limit.share);
    facts.words[limit.level ? part : "pipe"] = limit.name;
    if (!placement.complete || &limit != placement.limits.data()) continue;
    facts.set(part + "_bound_pct", 100 * limit.share);
    // With counted bytes, a change to the kernel may also lower them.
    if (kernel.point.traffic.empty()) facts.set("roof_pct", 100 * limit.share);
  }
}

void add_busiest(Facts& facts, const report::Device& device) {
  const double dram = most(facts, {"dram_pct_peak", "dram_roof_pct"});
  const double pipes = most(facts, {"flops_roof_pct", "fp32_pct_peak", "fp64_pct_peak", "tensor_pct_peak"});
  const double compute = facts.get("compute_pct_peak") ? most(facts, {"compute_pct_peak", "flops_roof_pct"})
                                                       : std::fmax(pipes, value(facts, "issue_pct_peak"));
  double cache = value(facts, "cache_roof_pct");
  // The memory system's figure is that of its busiest part, which is a cache unless it is DRAM's.
  if (const double system = value(facts, "memory_pct_peak"); system > dram + 1 && !(cache >= system)) {
    cache = system;
    facts.words["cache"] = value(facts, "l2_pct_peak") > system - 1 ? "L2" : "L1 and shared memory";
  }
  facts.set("dram_pct", dram);
  // AMD's figure for compute counts arithmetic alone; NVIDIA's includes loads and stores.
  facts.set("arithmetic_pct", device.vendor == report::Vendor::amd ? std::fmax(pipes, compute) : pipes);
  const double memory = std::fmax(std::fmax(dram, cache), value(facts, "memory_pct_peak"));
  const double busiest = std::fmax(memory, compute);
  facts.set("memory_pct", memory);
  // NVIDIA counts the load and store pipe on both sides, so a tie goes to memory.
  if (dram > busiest - 1) {
    facts.set("dram_busiest_pct", dram);
  } else if (cache > busiest - 1) {
    facts.set("cache_busiest_pct", cache);
  } else if (compute == busiest) {
    facts.set("compute_busiest_pct", compute);
  }
  if (facts.get("compute_pct_peak") && std::isfinite(memory)) facts.set("busiest_pct", busiest);
}

/// AMD's profilers give a launch's resources, not what follows from them on a CDNA 2, 3 or 4 compute unit.
void add_amd_occupancy(Facts& facts, const report::Device& device) {
  const std::string& architecture = device.architecture;
  if (architecture != "gfx90a" && !architecture.starts_with("gfx94") && architecture != "gfx950") return;
  constexpr double k_simds = 4;
  constexpr double k_waves_per_simd = 8;
  const double lds_bytes = (architecture == "gfx950" ? 160 : 64) * 1024;
  const double waves = std::ceil(value(facts, "block_size") / 64);
  const double registers = 8 * std::ceil(value(facts, "registers_per_thread") / 8);
  if (!(registers > 0) || !facts.get("shared_mem_per_block")) return;
  facts.set("block_limit_warps", std::floor(k_simds * k_waves_per_simd / waves));
  facts.set("block_limit_registers", std::floor(k_simds * std::floor(512 / registers) / waves));
  facts.set("block_limit_shared_mem", std::floor(lds_bytes / value(facts, "shared_mem_per_block")));
  double blocks = value(facts, "block_limit_warps");
  for (const char* limit : {"block_limit_registers", "block_limit_shared_mem"})
    blocks = std::fmin(blocks, value(facts, limit));
  if (!(blocks >= 1)) return;
  facts.set("theoretical_occupancy", 100 * blocks * waves / (k_simds * k_waves_per_simd));
  facts.set("waves_per_sm", value(facts, "grid_size") / (blocks * value(facts, "compute_units")));
}

void add_launch(Facts& facts, const Kernel& kernel) {
  constexpr std::pair<const char*, const char*> k_limiters[] = {{"block_limit_registers", "registers"},
                                                                {"block_limit_shared_mem", "shared memory"},
                                                                {"block_limit_warps", "the block size"},
                                                                {"block_limit_sm", "the count of blocks"}};
  double least = NAN;
  for (const auto& [name, words] : k_limiters) least = std::fmin(least, value(facts, name));
  std::vector<std::string> limiters;
  for (const auto& [name, words] : k_limiters) {
    if (value(facts, name) != least) continue;
    limiters.emplace_back(words);
    facts.set(std::string(name) + "_binds", 1);
  }
  if (!limiters.empty()) facts.words["limiter"] = join(limiters, " and ");
  facts.set("occupancy_gap", value(facts, "theoretical_occupancy") - value(facts, "achieved_occupancy"));
  facts.set("occupancy_reached_pct",
            100 * value(facts, "achieved_occupancy") / value(facts, "theoretical_occupancy"));
  // Collectives keep to a few blocks on purpose, and the runtime's copies are not the user's to change.
  if (trace::is_communication(kernel.name) || trace::is_runtime_kernel(kernel.name)) return;
  facts.set("grid_fill_pct", 100 * value(facts, "grid_size") / value(facts, "compute_units"));
  const double waves = value(facts, "waves_per_sm");
  if (kernel.one_grid && waves > 1) facts.set("wave_fill_pct", 100 * waves / std::ceil(waves - 0.005));
}

void add_matrix_use(Facts& facts, const Kernel& kernel) {
  const std::string name = to_lower(bare_name(kernel.name));
  const bool by_name = std::ranges::any_of(
      std::array{"gemm", "matmul", "mat_mul", "matrixmul", "conv2d", "convolution", "cijk_"},
      [&](const char* word) { return contains(name, word); });
  if (by_name) facts.set("multiplies_matrices", 1);
  if (kernel.library_product) facts.set("library_call", 1);
  if (!kernel.peaks || kernel.placement.above_roof) return;
  const hardware::ComputePeak* half = kernel.peaks->find(hardware::Precision::fp16, Pipe::matrix);
  if (half == nullptr || !(kernel.point.flops() > 0)) return;
  facts.set("matrix_roof_pct", 100 * kernel.point.flops() / kernel.point.seconds / half->flops.per_second);
  if (kernel.library_product && main_pipe(kernel.placement) == "fp32") facts.set("fp32_matrix_product", 1);
}

void add_timeline(Facts& facts, const trace::Analysis& analysis, const trace::Timeline& timeline) {
  const auto pct = [&](trace::Ns time) {
    return 100.0 * static_cast<double>(time) / static_cast<double>(timeline.span());
  };
  const auto idle = [&](trace::Cause cause) {
    trace::Ns sum = 0;
    for (const trace::Rank& rank : analysis.ranks)
      sum += rank.idle_by_cause[static_cast<std::size_t>(cause)].time;
    return pct(sum);
  };
  facts.set("run_us", static_cast<double>(timeline.span()) / 1e3);
  facts.set("host_idle_pct", idle(trace::Cause::host));
  facts.set("sync_idle_pct", idle(trace::Cause::synchronisation));
  facts.set("launch_idle_pct", idle(trace::Cause::launch));
  facts.set("exposed_comm_pct", pct(timeline.exposed_comm));
  facts.set("exposed_copy_pct", pct(timeline.exposed_copy));
  trace::Tally short_kernels;
  for (const trace::Rank& rank : analysis.ranks)
    short_kernels.add(rank.short_kernels.time, rank.short_kernels.count);
  facts.set("launches", static_cast<double>(analysis.launches.count));
  facts.set("short_launches_pct", 100 * static_cast<double>(short_kernels.count) / value(facts, "launches"));
  facts.set("launch_cost_pct", std::min(100.0, pct(short_kernels.time) + idle(trace::Cause::launch)));
  for (const auto& [cause, word] :
       {std::pair(trace::Cause::host, "host_activity"), {trace::Cause::synchronisation, "sync_activity"}}) {
    const trace::Stall* stall = analysis.main_stall(cause);
    facts.words[word] = stall != nullptr ? ", longest in " + shorten(stall->during, 60) : "";
  }
}

void add_launches(Facts& facts, const report::Report& report) {
  double launches = 0, total_us = 0, short_launches = 0, short_us = 0;
  for (const report::Unit& unit : report.units) {
    if (unit.domain != report::Domain::gpu_kernel || !unit.duration_us) continue;
    const auto calls = static_cast<double>(unit.calls);
    launches += calls;
    total_us += *unit.duration_us;
    if (*unit.duration_us >= k_short_kernel_us * calls) continue;
    short_launches += calls;
    short_us += *unit.duration_us;
  }
  facts.set("run_us", total_us);
  facts.set("launches", launches);
  facts.set("short_launches_pct", 100 * short_launches / launches);
  facts.set("launch_cost_pct", 100 * short_us / total_us);
}

}  // namespace

std::optional<double> Facts::get(std::string_view name) const {
  const auto found = numbers.find(name);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

void Facts::set(std::string_view name, std::optional<double> value) {
  if (value && std::isfinite(*value)) numbers.insert_or_assign(std::string(name), *value);
}

Facts facts_of(const Kernel& kernel, const report::Device& device) {
  Facts facts;
  for (const auto& [term, number] : kernel.metrics) facts.set(term->name, number);
  if (device.compute_units) facts.set("compute_units", static_cast<double>(*device.compute_units));
  const double time_us = kernel.point.seconds > 0 ? kernel.point.seconds * 1e6 : NAN;
  facts.set("time_us", time_us);
  if (kernel.device != roofline::k_cpu) facts.set(k_launch_floor, 100 * k_shortest_kernel_us / time_us);
  add_roofs(facts, kernel);
  add_busiest(facts, device);
  // A kernel that seems to exceed a peak cannot also be said to leave every part idle.
  if (kernel.placement.above_roof) facts.numbers.erase("busiest_pct");
  add_amd_occupancy(facts, device);
  add_launch(facts, kernel);
  add_matrix_use(facts, kernel);
  facts.set("issue_floor_pct", 100 * value(facts, "ipc") / k_widest_ipc);
  facts.set("on_cpu_pct", 100 * value(facts, "cpu_time_ms") / value(facts, "elapsed_ms"));
  facts.set("page_fault_pct", 100 * value(facts, "page_faults") * k_slowest_page_fault_us /
                                  (1e3 * value(facts, "cpu_time_ms")));
  return facts;
}

Facts facts_of(const report::Report& report) {
  Facts facts;
  if (const auto timeline = report.trace ? report.trace->timeline() : std::nullopt) {
    add_timeline(facts, *report.trace, *timeline);
  } else {
    add_launches(facts, report);
  }
  return facts;
}

}  // namespace pinyon::advice
