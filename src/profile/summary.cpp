#include "profile/summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "report/reading/tables.hpp"
#include "report/rows.hpp"
#include "trace/kinds.hpp"

namespace pinyon::profile {
namespace {

using Rename = std::pair<std::string_view, std::string_view>;
using Summary = std::vector<Measure>;

constexpr Rename k_renames[] = {
    // rocprof-compute
    {"VALU FLOPs", "VALU_FLOPs"},
    {"VALU IOPs", "VALU_IOPs"},
    {"MFMA FLOPs (F8)", "MFMA_FLOPs_F8"},
    {"MFMA FLOPs (F16)", "MFMA_FLOPs_F16"},
    {"MFMA FLOPs (BF16)", "MFMA_FLOPs_BF16"},
    {"MFMA FLOPs (F32)", "MFMA_FLOPs_F32"},
    {"MFMA FLOPs (F64)", "MFMA_FLOPs_F64"},
    {"MFMA IOPs (Int8)", "MFMA_IOPs_Int8"},
    {"SALU Utilization", "SALU_Util"},
    {"VALU Utilization", "VALU_Util"},
    {"MFMA Utilization", "MFMA_Util"},
    {"VMEM Utilization", "VMEM_Util"},
    {"Branch Utilization", "Branch_Util"},
    {"CU Utilization", "CU_Util"},
    {"Wavefront Occupancy", "Wavefront_Occ"},
    {"Theoretical LDS Bandwidth", "LDS_BW"},
    {"LDS Bank Conflicts/Access", "LDS_Conflicts"},
    {"vL1D Cache Hit Rate", "vL1D_HitRate"},
    {"vL1D Cache BW", "vL1D_BW"},
    {"L2 Cache Hit Rate", "L2_HitRate"},
    {"L2 Cache BW", "L2_BW"},
    {"L2-Fabric Read BW", "HBM_Read_BW"},
    {"L2-Fabric Write BW", "HBM_Write_BW"},
    {"VALU", "Inst_VALU"},
    {"VMEM", "Inst_VMEM"},
    {"LDS", "Inst_LDS"},
    {"MFMA", "Inst_MFMA"},
    {"SALU", "Inst_SALU"},
    {"SMEM", "Inst_SMEM"},
    // Metrix
    {"memory.hbm_read_bandwidth", "HBM_Read_BW"},
    {"memory.hbm_write_bandwidth", "HBM_Write_BW"},
    {"memory.hbm_bandwidth_utilization", "HBM_BW_Util"},
    {"memory.bytes_transferred_hbm", "HBM_Bytes"},
    {"memory.bytes_transferred_l2", "L2_Bytes"},
    {"memory.bytes_transferred_l1", "L1_Bytes"},
    {"memory.l1_hit_rate", "L1_HitRate"},
    {"memory.l2_hit_rate", "L2_HitRate"},
    {"memory.l2_bandwidth", "L2_BW"},
    {"memory.coalescing_efficiency", "Coalescing_Eff"},
    {"memory.global_load_efficiency", "Global_Load_Eff"},
    {"memory.global_store_efficiency", "Global_Store_Eff"},
    {"memory.lds_bank_conflicts", "LDS_Conflicts"},
    {"memory.atomic_latency", "Atomic_Latency"},
    {"compute.total_flops", "Total_FLOPs"},
    {"compute.hbm_gflops", "HBM_GFLOPS"},
    {"compute.hbm_arithmetic_intensity", "HBM_Arith_Intensity"},
    {"compute.l2_arithmetic_intensity", "L2_Arith_Intensity"},
    {"compute.l1_arithmetic_intensity", "L1_Arith_Intensity"}};

/// What ncu's own sections collect in place of two metrics that Magpie weighs.
constexpr Rename k_stand_ins[] = {{"dram__throughput.avg.pct_of_peak_sustained_elapsed",
                                   "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
                                  {"l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
                                   "l1tex__throughput.avg.pct_of_peak_sustained_active"}};

/// A full report has thousands of metrics; a summary keeps those that start so.
constexpr std::string_view k_ncu_headlines[] = {"gpu__time_duration.sum",
                                                "sm__throughput.avg.pct",
                                                "dram__throughput.avg.pct",
                                                "gpu__dram_throughput.avg.pct",
                                                "gpu__compute_memory_throughput.avg.pct",
                                                "l1tex__throughput.avg.pct",
                                                "lts__throughput.avg.pct",
                                                "dram__bytes.sum.per_second",
                                                "l1tex__t_sector_hit_rate.pct",
                                                "lts__t_sector_hit_rate.pct",
                                                "sm__warps_active.avg.pct",
                                                "sm__maximum_warps_per_active_cycle_pct",
                                                "launch__registers_per_thread",
                                                "launch__grid_size",
                                                "launch__block_size"};

template <std::size_t Count>
std::string_view renamed(const Rename (&renames)[Count], std::string_view name) {
  const auto* found = std::ranges::find(renames, name, &Rename::first);
  return found == std::end(renames) ? name : found->second;
}

void put(Summary& summary, Measure measure) {
  const auto old = std::ranges::find(summary, measure.name, &Measure::name);
  (old == summary.end() ? summary.emplace_back() : *old) = std::move(measure);
}

// rocprof-compute's tables

/// Where a table comes in Magpie's order, in which the last row of a name wins. Nothing if it is left out.
std::optional<std::size_t> rank_of(const std::string& file) {
  const std::vector<std::string_view> first = split("2.1 11.1 12.1 14.1 16.1 17.1", ' ');
  const std::vector<std::string_view> rest = split(
      "Speed-of-Light 10.1 10.2 10.3 10.4 Mix 12.2 14.2 14.3 16.2 16.3 16.4 16.5 17.2 17.3 17.4 17.5 17.6",
      ' ');
  const std::string_view number = std::string_view(file).substr(0, file.find('_'));
  const auto at = [](const std::vector<std::string_view>& list, std::string_view word) {
    return static_cast<std::size_t>(std::ranges::find(list, word) - list.begin());
  };
  if (!file.ends_with(".csv")) return std::nullopt;
  if (contains(file, "Speed-of-Light") || at(first, number) < first.size()) return at(first, number);
  if (at(rest, number) < rest.size()) return first.size() + at(rest, number);
  if (contains(file, "Instruction") && contains(file, "Mix")) return first.size() + at(rest, "Mix");
  return std::nullopt;
}

/// One metric's cells, by their columns' names.
using Cells = std::map<std::string, std::string, std::less<>>;

std::vector<Cells> rows_in(const fs::path& file) {
  const Work work;
  report::Report unused;
  report::Reading reading{work, unused, report::Numbers(), std::nullopt};
  const report::Input input(file, reading);
  const report::HeaderTest is_header = [](const report::Header& header) {
    return header.has({"Metric", "metric_name"});
  };
  std::vector<Cells> all;
  if (!report::has_csv_header(input, is_header)) return all;
  for (report::CsvRows rows(input, is_header); rows.next();) {
    Cells& cells = all.emplace_back();
    for (int column = 0; const std::string& name : rows.header().names)
      cells[to_lower(name)] = rows[column++];
  }
  return all;
}

void add_metric(Summary& summary, Cells cells) {
  const auto number = [&](std::initializer_list<const char*> names) -> std::optional<double> {
    for (const char* name : names) {
      if (const auto value = parse_number(cells[name]); value && std::isfinite(*value)) return value;
    }
    return std::nullopt;
  };
  if (const auto value = number({"avg", "value", "average"})) {
    put(summary, {std::string(renamed(k_renames, cells["metric"])), *value, cells["unit"], number({"peak"}),
                  number({"pct of peak", "pop", "percent of peak"})});
  }
}

/// By the name of each table's file.
using Tables = std::map<std::string, std::vector<Cells>>;

/// Since version 3.7 all tables are in one file, with a row for each cell.
void add_view(Tables& tables, const fs::path& file) {
  std::map<std::string, std::size_t> places;
  for (Cells& row : rows_in(file)) {
    const std::string& id = row["metric_id"];
    std::vector<Cells>& table =
        tables[fmt::format("{}_{}.csv", id.substr(0, id.rfind('.')), row["sub_table_name"])];
    const auto [place, is_new] = places.try_emplace(id, table.size());
    if (is_new) table.push_back({{"metric", row["metric_name"]}, {"unit", row["unit"]}});
    if (place->second < table.size()) table[place->second][to_lower(row["value_name"])] = row["value"];
  }
}

Summary from_tables(const fs::path& folder) {
  Tables tables;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name == "workload_metric.csv") add_view(tables, entry.path());
    if (rank_of(name)) tables[name] = rows_in(entry.path());
  }
  std::set<std::pair<std::size_t, std::string>> order;
  for (const auto& [name, rows] : tables) {
    if (const auto rank = rank_of(name)) order.emplace(*rank, name);
  }
  Summary summary;
  for (const auto& [rank, name] : order) {
    for (const Cells& cells : tables.at(name)) add_metric(summary, cells);
  }
  return summary;
}

// The values of a report's own units

/// The unit that `to_base` leads to.
std::string base_unit(const report::RawKey& key) {
  const auto scale = report::parse_unit(key.unit);
  if (!scale || key.to_base == 1) return std::string(key.unit);
  constexpr const char* k_names[] = {"", "%", "ns", "byte", "byte/s", "hz"};
  return k_names[static_cast<std::size_t>(scale->quantity)];
}

/// Each value's mean over the launches. Shares and rates may be weighted by the launches' durations.
template <class Keeps>
Summary from_units(const report::Report& report, bool by_duration, Keeps keeps) {
  Summary summary;
  std::map<std::string_view, std::pair<std::size_t, double>> places;  // with the weight so far
  for (const report::Unit& unit : report.units) {
    if (trace::is_runtime_kernel(report::display_name(unit))) continue;
    for (const auto& [key, raw] : unit.raw) {
      const std::string_view name = key->metric.empty() ? key->name : key->metric;
      const double* number = std::get_if<double>(&raw);
      if (number == nullptr || !key->to_base || !keeps(name)) continue;
      const auto [place, is_new] = places.try_emplace(name, summary.size(), 0);
      if (is_new) summary.push_back({std::string(renamed(k_renames, name)), 0, base_unit(*key)});
      const bool is_rate = by_duration && (contains(name, "pct") || contains(name, "per_second"));
      const double weight = is_rate && unit.duration_us > 0 ? *unit.duration_us : 1;
      auto& [index, weights] = place->second;
      weights += weight;
      summary[index].value += (*number * *key->to_base - summary[index].value) * weight / weights;
    }
  }
  return summary;
}

Summary from_ncu(const report::Report& report, const Options& options) {
  Words wanted = options.wanted_metrics;
  const std::string asked = join(options.ncu.metrics, ",") + "," + join(options.ncu.args, ",");
  for (const std::string_view word : split(asked, ',')) {
    if (contains(word, "__")) wanted.emplace_back(word.substr(word.find('=') + 1));
  }
  wanted.insert(wanted.end(), std::begin(k_ncu_headlines), std::end(k_ncu_headlines));
  return from_units(report, true, [&](std::string_view name) {
    return std::ranges::any_of(wanted, [&](const std::string& start) { return name.starts_with(start); });
  });
}

Summary from_perf(const report::Report& report) {
  Summary summary = from_units(report, false, [](std::string_view) { return true; });
  for (Measure& measure : summary) measure.unit = contains(measure.name, "-clock") ? "ms" : "count";
  return summary;
}

}  // namespace

std::vector<KernelTimes> kernel_times(const Reports& reports) {
  std::vector<KernelTimes> kernels;
  std::map<std::string, std::size_t> places;
  for (const auto& report : reports) {
    for (const report::Row& row : report::rows_of(*report)) {
      if (trace::is_runtime_kernel(row.name) || !(row.total_us > 0)) continue;
      const auto [place, is_new] = places.try_emplace(row.name, kernels.size());
      KernelTimes& kernel = is_new ? kernels.emplace_back(KernelTimes{row.name}) : kernels[place->second];
      for (const report::Unit* unit : row.units) {
        if (!(unit->duration_us > 0)) continue;
        const double nanoseconds = 1e3 * *unit->duration_us;
        kernel.calls += unit->calls;
        kernel.total_ns += nanoseconds;
        if (unit->calls > 1) continue;
        kernel.min_ns = std::min(kernel.min_ns.value_or(nanoseconds), nanoseconds);
        kernel.max_ns = std::max(kernel.max_ns.value_or(nanoseconds), nanoseconds);
      }
    }
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelTimes::total_ns);
  return kernels;
}

Summary summarise(const Backend& backend, const report::Report& report, const fs::path& output,
                  const Options& options) {
  if (&backend == &k_rocprof_compute) return from_tables(output / k_analysis_folder);
  if (&backend == &k_ncu) return from_ncu(report, options);
  if (&backend == &k_perf) return from_perf(report);
  if (&backend == &k_metrix)
    return from_units(report, false, [](std::string_view name) { return contains(name, "."); });
  if (&backend != &k_rocprofv3) return {};
  return from_units(report, false, [&](std::string_view name) {
    return std::ranges::count(options.rocprofv3.metrics, name) > 0;
  });
}

std::string_view summary_name(std::string_view name) {
  return renamed(k_renames, name);
}

const Measure* find_measure(const Summary& summary, std::string_view name) {
  for (const std::string_view each : {name, renamed(k_renames, name), renamed(k_stand_ins, name)}) {
    if (const auto found = std::ranges::find(summary, each, &Measure::name); found != summary.end())
      return &*found;
  }
  return nullptr;
}

}  // namespace pinyon::profile
