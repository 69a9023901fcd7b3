#include "roofline/profile.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "hardware/cpu_peaks.hpp"
#include "hardware/devices.hpp"
#include "report/formats.hpp"
#include "report/judged.hpp"
#include "report/rows.hpp"
#include "trace/analysis.hpp"

namespace pinyon::roofline {
namespace {

using hardware::Level;
using hardware::Peaks;
using hardware::Pipe;
using hardware::Precision;
namespace term = report::term;

/// Bytes beyond this share of a peak show that one of the two is wrong.
constexpr double k_refuting_share = 1.2;

struct PipeTerm {
  const report::Term* term;
  Precision precision;
  Pipe pipe;
};

constexpr PipeTerm k_pipe_terms[] = {
    {&term::k_fp64_flops, Precision::fp64, Pipe::vector},
    {&term::k_fp32_flops, Precision::fp32, Pipe::vector},
    {&term::k_fp16_flops, Precision::fp16, Pipe::vector},
    {&term::k_tensor_fp64_flops, Precision::fp64, Pipe::matrix},
    {&term::k_tensor_fp32_flops, Precision::fp32, Pipe::matrix},
    {&term::k_tensor_tf32_flops, Precision::tf32, Pipe::matrix},
    {&term::k_tensor_fp16_flops, Precision::fp16, Pipe::matrix},
    {&term::k_tensor_bf16_flops, Precision::bf16, Pipe::matrix},
    {&term::k_tensor_fp8_flops, Precision::fp8, Pipe::matrix},
    {&term::k_tensor_int8_ops, Precision::int8, Pipe::matrix},
};

constexpr std::pair<const report::Term*, Level> k_level_terms[] = {{&term::k_shared_bytes, Level::shared},
                                                                   {&term::k_l1_bytes, Level::l1},
                                                                   {&term::k_l2_bytes, Level::l2},
                                                                   {&term::k_dram_bytes, Level::dram}};

void add_operations(Kernel& kernel, const report::Unit& unit, std::optional<Precision> precision) {
  std::vector<Operations>& operations = kernel.point.operations;
  bool on_matrix = false;
  for (const PipeTerm& each : k_pipe_terms) {
    const auto flops = kernel.metrics.get(*each.term);
    if (flops) operations.push_back({*flops, each.precision, each.pipe});
    on_matrix |= flops > 0 && each.pipe == Pipe::matrix;
  }
  if (!operations.empty() && !on_matrix && kernel.metrics.get(term::k_tensor_pct_peak) > 1) {
    // The rest would pass for the whole, at a wrong intensity under a wrong roof.
    operations.clear();
    kernel.notes.emplace_back(
        "It uses the tensor cores, whose FLOPs the report does not count; only recent profilers do.");
    return;
  }
  const auto flops = kernel.metrics.get(term::k_flops);
  if (!operations.empty() || !flops) return;
  if (const auto dtype = unit.raw_text("precision"); dtype && !precision) {
    operations.push_back({*flops, hardware::parse_precision(*dtype)});
    return;
  }
  operations.push_back({*flops, precision.value_or(Precision::fp32)});
  if (!precision && *flops > 0)
    kernel.notes.emplace_back("The report names no precision, so fp32 is assumed; --precision sets it.");
}

Kernel kernel_of(const report::Row& row, const report::Report& report, std::optional<Precision> precision) {
  Kernel kernel{row.name,    row.calls,         row.total_us, {.seconds = row.mean_us.value_or(0) * 1e-6},
                row.metrics, report.device.name};
  const report::Unit& unit = row.typical();
  add_operations(kernel, unit, precision);
  kernel.one_grid = std::ranges::all_of(row.units, [&](const report::Unit* each) {
    return each->metrics.get(term::k_grid_size) == unit.metrics.get(term::k_grid_size);
  });
  for (const auto& [bytes_term, level] : k_level_terms) {
    if (const auto bytes = row.metrics.get(*bytes_term)) kernel.point.traffic.push_back({level, *bytes});
  }
  kernel.point.tensor_bytes = row.metrics.get(term::k_bytes);
  if (report.format != report::k_judged_format) return kernel;
  kernel.device = unit.raw_text("device").value_or(kernel.device);
  if (const auto threads = unit.raw_number("threads"))
    kernel.threads = static_cast<int>(std::clamp(*threads, 1.0, 1e6));
  return kernel;
}

/// An fp32 operator's kernel may round its inputs to tf32, which has a far higher roof.
bool rounds_to_tf32(std::string_view kernel) {
  const std::string name = to_lower(kernel);
  return contains(name, "tf32") || contains(name, "xf32") || contains(name, "tensorop");
}

Kernel kernel_of(const trace::CostedOperator& op, std::optional<Precision> fallback) {
  const double total_us = static_cast<double>(op.calls.time) / 1e3;
  std::optional<Precision> precision =
      op.cost.dtype.empty() ? fallback : hardware::parse_precision(op.cost.dtype);
  if (precision == Precision::fp32 && rounds_to_tf32(op.kernel)) precision = Precision::tf32;
  Kernel kernel{.name = fmt::format("{} {}", op.name, op.shapes),
                .calls = op.calls.count,
                .total_us = total_us,
                .point = {.seconds = total_us / 1e6 / static_cast<double>(op.calls.count),
                          .tensor_bytes = op.cost.bytes},
                .device = op.device,
                .library_product = true};
  if (precision) kernel.point.operations.push_back({op.cost.flops, precision});
  return kernel;
}

void add_trace_warnings(Profile& profile, const trace::Analysis& analysis) {
  std::int64_t unknown = 0;
  for (const trace::Rank& rank : analysis.ranks) unknown += rank.calls_without_flops;
  if (unknown > 0) {
    profile.warnings.push_back(
        fmt::format("The trace does not settle the FLOPs of {} of its calls with shapes (flops_unknown), so "
                    "those have no place here.",
                    unknown));
  }
  if (!analysis.timeline() && analysis.launches.count == 0)
    profile.warnings.emplace_back(
        "The trace has no GPU work, so these times are the host's, and say nothing of a GPU.");
}

Peaks own_peaks(const report::Device& device) {
  Peaks peaks{.device = device.name};
  for (const report::Peak& peak : device.peaks) {
    if (!(peak.per_second > 0)) continue;
    const hardware::Rate rate{peak.per_second,
                              peak.measured ? "the report's benchmark" : "the report, at its clocks",
                              peak.measured};
    for (const PipeTerm& each : k_pipe_terms) {
      if (each.term == peak.work && peaks.find(each.precision, each.pipe) == nullptr)
        peaks.compute.push_back({each.precision, each.pipe, rate});
    }
    for (const auto& [bytes_term, level] : k_level_terms) {
      if (bytes_term == peak.work && !peaks.at(level).bytes) peaks.at(level).bytes = rate;
    }
  }
  return peaks;
}

/// Profilers work the DRAM peak out from what they detect, and rocprof-compute can detect too few dies. A
/// kernel that beats it shows that, and then neither it nor any share of it can be used.
void drop_refuted_dram_peak(Profile& profile) {
  std::vector<report::Peak>& peaks = profile.device.peaks;
  const auto peak = std::ranges::find(peaks, &term::k_dram_bytes, &report::Peak::work);
  if (peak == peaks.end() || peak->measured) return;
  const auto beats_it = [&](const Kernel& kernel) {
    return kernel.point.seconds > 0 && kernel.metrics.get(term::k_dram_bytes) >
                                           k_refuting_share * peak->per_second * kernel.point.seconds;
  };
  if (std::ranges::none_of(profile.kernels, beats_it)) return;
  profile.warnings.push_back(
      fmt::format("A kernel exceeds the report's own DRAM peak of {}, so that is wrong and is not used.",
                  format_rate(peak->per_second, "B/s")));
  peaks.erase(peak);
  for (Kernel& kernel : profile.kernels)
    kernel.metrics.erase_if([](const auto& entry) { return entry.term == &term::k_dram_pct_peak; });
}

/// Counters take each access to a cache as a whole line, so they can overstate its bytes. A level that is far
/// above its own peak shows such a count, and is left out.
void drop_refuted_levels(Kernel& kernel) {
  Point point = kernel.point;
  bool lost_dram = false;
  for (const Limit& limit : kernel.placement.limits) {
    const auto* counted =
        std::ranges::find_if(k_level_terms, [&](const auto& each) { return limit.level == each.second; });
    if (counted == std::end(k_level_terms) || !kernel.metrics.get(*counted->first)) continue;
    if (limit.amount <= k_refuting_share * limit.peak.highest.value_or(limit.peak.per_second) * point.seconds)
      continue;
    std::erase_if(point.traffic, [&](const LevelBytes& seen) { return limit.level == seen.level; });
    lost_dram |= limit.level == Level::dram;
    kernel.notes.push_back(
        fmt::format("Its {} bytes would be {} of that peak, so the count or the peak is wrong, and that "
                    "level is left out.",
                    limit.name, format_share(limit.share)));
  }
  if (point.traffic.size() == kernel.point.traffic.size()) return;
  point.tensor_bytes.reset();
  kernel.placement = place(point, *kernel.peaks);
  kernel.placement.complete &= !lost_dram;
}

/// What may explain a kernel's place.
void add_notes(Kernel& kernel) {
  const std::vector<Limit>& limits = kernel.placement.limits;
  if (limits.empty()) return;
  if (!kernel.point.operations.empty() && kernel.point.flops() == 0) {
    kernel.notes.emplace_back("It does no floating-point work, so it has no point on the plot.");
  }
  if (!kernel.placement.above_roof) return;
  if (limits[0].level && limits[0].level != Level::dram && !kernel.point.traffic.empty()) {
    kernel.notes.emplace_back(
        "Counters take each access to a cache as a whole line, which can overstate its bytes.");
  } else if (!limits[0].level && kernel.library_product) {
    kernel.notes.emplace_back(
        "A library may do fewer FLOPs than the shapes suggest, or do them in a narrower type.");
  }
}

std::optional<Peaks> peaks_for(const Kernel& kernel, Profile& profile, const RoofChoice& choice,
                               const Work& work) {
  const auto on_gpu = [](const Kernel& each) { return each.device != k_cpu; };
  if (choice.peaks && (on_gpu(kernel) || std::ranges::none_of(profile.kernels, on_gpu))) return choice.peaks;
  if (!on_gpu(kernel)) {
    const auto cpu =
        choice.may_measure ? cpu_peaks(hardware::Effort::quick, work) : hardware::cached_cpu_peaks();
    if (!cpu) return std::nullopt;
    return kernel.threads ? cpu->with_threads(*kernel.threads) : cpu->all_cores;
  }
  Peaks peaks = own_peaks(profile.device);
  std::optional<Peaks> known = hardware::gpu_peaks(kernel.device);
  const auto units = profile.device.compute_units;
  if (known && known->compute_units && units && *units < *known->compute_units) {
    profile.warnings.push_back(fmt::format(
        "The report's device has {} of the {} compute units of an {}, so that one's peaks do not apply.",
        *units, *known->compute_units, known->device));
  } else if (known) {
    peaks.fill_from(*known);
  }
  if (peaks.compute.empty() && peaks.memory.empty()) return std::nullopt;
  return peaks;
}

}  // namespace

Profile profile_of(const report::Report& report, std::optional<Precision> precision) {
  Profile profile{report.format, report.device};
  for (const Warning& warning : report.warnings) profile.warnings.push_back(warning.message);
  if (report.trace) add_trace_warnings(profile, *report.trace);
  if (report.trace && !report.trace->costed.empty()) {
    if (report.trace->launches.time > 0) profile.all_kernels_us = trace::to_us(report.trace->launches.time);
    for (const trace::CostedOperator& op : report.trace->costed) {
      if (op.calls.count > 0) profile.kernels.push_back(kernel_of(op, precision));
    }
    std::ranges::stable_sort(profile.kernels, std::greater{}, &Kernel::total_us);
    return profile;
  }
  std::vector<report::Row> rows = rows_of(report);
  profile.rivals = report.format == report::k_judged_format &&
                   std::ranges::all_of(report.units, [](const report::Unit& unit) {
                     return unit.raw_text("verdict").has_value();
                   });
  if (profile.rivals)
    std::ranges::sort(rows, {}, [](const report::Row& row) { return row.units[0]->raw_number("position"); });
  profile.has_baseline = profile.rivals && rows.size() > 1 && rows[0].units[0]->raw_number("position") == 0;
  for (const report::Row& row : rows) profile.kernels.push_back(kernel_of(row, report, precision));
  drop_refuted_dram_peak(profile);
  return profile;
}

void place_kernels(Profile& profile, const RoofChoice& choice, const Work& work) {
  std::map<std::pair<std::string, std::optional<int>>, std::shared_ptr<const Peaks>> by_device;
  for (Kernel& kernel : profile.kernels) {
    if (!kernel.point.has_work()) continue;
    const auto [entry, is_new] = by_device.try_emplace({kernel.device, kernel.threads});
    if (is_new) {
      if (auto peaks = peaks_for(kernel, profile, choice, work))
        entry->second = std::make_shared<Peaks>(std::move(*peaks));
    }
    kernel.peaks = entry->second;
    if (kernel.peaks) kernel.placement = place(kernel.point, *kernel.peaks);
    // Under roofs that the user chose, the choice is the likelier fault.
    if (kernel.peaks && !choice.peaks) drop_refuted_levels(kernel);
    add_notes(kernel);
  }
}

std::string collecting_command(const Profile& profile) {
  if (profile.format == report::k_judged_format)
    return "Add a `flops:` expression to the problem, then: pinyon analyze KERNEL";
  if (profile.format == "metrix")
    return "metrix profile --profile compute --aggregate --output metrix.json './program'";
  if (profile.format == report::format::k_chrome_trace.name) {
    return "with torch.profiler.profile(record_shapes=True) as p: run(); then "
           "p.export_chrome_trace('trace.json')";
  }
  if (profile.device.vendor == report::Vendor::amd) return "rocprof-compute profile -n roofline -- ./program";
  if (profile.device.vendor == report::Vendor::nvidia) return "ncu --set full -o report ./program";
  return "pinyon roofline --flops COUNT --bytes SIZE --time TIME --measure";
}

}  // namespace pinyon::roofline
