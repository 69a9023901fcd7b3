#include "report/judged.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/nvidia/ncu_metrics.hpp"
#include "report/reading/documents.hpp"
#include "report/reading/units.hpp"

namespace pinyon::report {
namespace {

/// Magpie's summary names for AMD, and the field that holds the term's value.
struct SummaryName {
  std::string_view name;
  const char* field;
  const Term* term;
};

constexpr SummaryName k_amd_names[] = {
    {"MFMA_Util", "value", &term::k_tensor_pct_peak},
    {"HBM_BW_Util", "value", &term::k_dram_pct_peak},
    {"Wavefront_Occ", "pct_of_peak", &term::k_achieved_occupancy},
    {"VALU Active Threads", "pct_of_peak", &term::k_active_lanes_pct},
    {"L2_HitRate", "value", &term::k_l2_hit_rate},
    {"Coalescing_Eff", "value", &term::k_coalescing_pct},
    {"Total_FLOPs", "value", &term::k_flops},
    {"HBM_Bytes", "value", &term::k_dram_bytes},
};

void set_summary_terms(const Json& summary, Unit& unit, Report& report) {
  if (!summary.is_object()) return;
  const auto number = [&](std::string_view name, const char* field) {
    return known_or_nan(number_in(member(summary, name), field));
  };
  std::vector<Sample> samples;
  for (const auto& [name, entry] : summary.items()) {
    // Magpie keeps ncu's display units, so only percentages and plain counts are sure.
    const std::string_view unit_name = text_in(entry, "unit");
    const bool is_plain = unit_name == "%" || contains(name, "pct") ||
                          (name.starts_with("launch__") && !contains(name, "_mem_per_"));
    const int slot = ncu_slot_of(name);
    if (slot >= 0 && is_plain) samples.push_back({slot, number(name, "value")});
  }
  if (!samples.empty()) {
    derive_ncu_terms(samples, unit);
    report.device.vendor = Vendor::nvidia;
    return;
  }
  for (const SummaryName& each : k_amd_names) unit.metrics.set(*each.term, number(each.name, each.field));
  const double vector_busy = number("VALU_Util", "value");
  if (std::isfinite(vector_busy))
    unit.metrics.set(term::k_compute_pct_peak, std::fmax(vector_busy, number("MFMA_Util", "value")));
  unit.metrics.set(term::k_dram_pct_peak,
                   number("HBM_Read_BW", "pct_of_peak") + number("HBM_Write_BW", "pct_of_peak"));
  const double conflicts = number("LDS_Conflicts", "value");
  if (summary.contains("VALU_Util"))
    unit.metrics.set(term::k_bank_conflict_pct, 100 * conflicts / (1 + conflicts));
  if (unit.metrics.size() > 0) report.device.vendor = Vendor::amd;
}

/// A test command's profile. Its summary covers all of its kernels, so they make one unit.
void add_profiled(Report& report, const Json& state) {
  const Json& performance = member(state, "performance_result");
  if (text_in(state, "performance_state") != "SUCCESS" || !performance.is_object()) return;
  const std::string_view id = text_in(identity_of(state), "kernel_id");
  Unit& unit = add_unit(report, id.empty() ? "kernel" : id, Domain::gpu_kernel);
  const Json& kernels = list_in(performance, "kernels");
  double calls = 0;
  double nanoseconds = 0;
  for (const Json& kernel : kernels) {
    calls += number_in(kernel, "dispatch_count").value_or(1);
    nanoseconds += known_or_nan(number_in(member(kernel, "duration_ns"), "total"));
  }
  if (calls >= 1 && calls < 1e12) unit.calls = static_cast<std::int64_t>(calls);
  if (nanoseconds > 0) unit.duration_us = nanoseconds / 1e3;
  set_summary_terms(member(performance, "summary"), unit, report);
  add_raw_leaves(report, unit, "summary", member(performance, "summary"));
}

void add_judged(Report& report, const Json& entry, std::size_t index, bool is_baseline,
                std::set<std::string>& names) {
  std::string name(text_in(entry, "id"));
  if (name.empty() || !names.insert(name).second) name += fmt::format(" #{}", index + 1);
  const std::string_view verdict = text_in(entry, "verdict");
  if (verdict != "correct" && verdict != "inconclusive") {
    return report.warn("not_correct",
                       "Kernels that are wrong, suspect or failed are left out: their times mean nothing.");
  }
  const std::string_view device = text_in(entry, "device");
  Unit& unit = add_unit(report, name, device == "cpu" ? Domain::benchmark : Domain::gpu_kernel);
  if (const auto median = number_in(member(entry, "time_us"), "median"); median > 0)
    unit.duration_us = median;
  if (device != "cpu" && !device.empty()) report.device.name = device;
  unit.metrics.set(term::k_flops, number_in(entry, "flops"));
  unit.metrics.set(term::k_bytes, number_in(entry, "bytes"));
  for (const Term* term : {&term::k_ipc, &term::k_cache_miss_rate, &term::k_llc_miss_rate,
                           &term::k_branch_mispredict_rate, &term::k_page_faults, &term::k_cpu_time_ms})
    unit.metrics.set(*term, number_in(member(entry, "counters"), term->name));
  // One source may launch several kernels; the worst of them counts.
  constexpr std::pair<const char*, const Term*> k_resources[] = {
      {"registers", &term::k_registers_per_thread},
      {"spill_bytes", &term::k_spill_stores_bytes},
      {"shared_bytes", &term::k_shared_mem_per_block}};
  for (const Json& resources : list_in(entry, "resources")) {
    for (const auto& [key, term] : k_resources)
      unit.metrics.set(*term, std::max(number_in(resources, key), unit.metrics.get(*term)));
  }
  add_raw(report, unit, "position", is_baseline ? 0 : static_cast<double>(index + 1));
  for (const char* key : {"verdict", "device", "precision"}) {
    if (!member(entry, key).is_null()) add_raw_json(report, unit, key, member(entry, key));
  }
  add_raw(report, unit, "threads", number_in(entry, "threads"));
  for (const char* key : {"time_us", "speedup"}) add_raw_leaves(report, unit, key, member(entry, key));
}

void read_document_into(Report& report, const Json& document) {
  const Json& results = member(document, "results");
  const Json& states = kernel_states(results.is_structured() ? results : document);
  const Json& judgement = list_in(document, "judgement");
  const auto is_timed = [](const Json& entry) {
    return number_in(member(entry, "time_us"), "median").has_value();
  };
  const auto was_profiled = [](const Json& state) {
    return !list_in(member(state, "performance_result"), "kernels").empty();
  };
  const auto is_problem = [](const Json& entry) {
    return number_in(entry, "bytes") || !list_in(entry, "resources").empty();
  };
  const bool profiled = was_profiled(document) || std::ranges::any_of(states, was_profiled);
  if (std::ranges::any_of(judgement, is_problem) || (std::ranges::any_of(judgement, is_timed) && !profiled)) {
    std::set<std::string> names;
    const std::string_view baseline = text_in(document, "baseline");
    for (std::size_t i = 0; i < judgement.size(); ++i) {
      add_judged(report, judgement[i], i, baseline.empty() ? i == 0 : text_in(judgement[i], "id") == baseline,
                 names);
    }
    return;
  }
  if (states.empty()) add_profiled(report, document);
  for (const Json& state : states) add_profiled(report, state);
}

bool recognises(Input& input) {
  return input.json_head().starts_with('{') &&
         (input.json_has({"judgement", "verdict"}) ||
          input.json_has({"compiling_state", "correctness_state", "performance_state"}));
}

void read(Input& input) {
  read_document_into(input.report(), read_document(input));
}

}  // namespace

const Format format::k_judged{k_judged_format, recognises, read};

const Json& kernel_states(const Json& results) {
  return results.is_array() ? results : list_in(results, "kernel_results");
}

const Json& identity_of(const Json& state) {
  return state.contains("kernel_id") ? state : member(state, "extra");
}

std::shared_ptr<const Report> judged_report(const Json& document) {
  auto report = std::make_shared<Report>();
  report->format = k_judged_format;
  read_document_into(*report, document);
  return report;
}

}  // namespace pinyon::report
