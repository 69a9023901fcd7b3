// What every reader makes of a report: units, with metrics under neutral terms and under the vendor's names.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>
#include <vector>

#include "base/warning.hpp"
#include "report/terms.hpp"

namespace pinyon::trace {
struct Analysis;
}

namespace pinyon::report {

/// What a unit is.
enum class Domain : std::uint8_t {
  gpu_kernel,
  gpu_pass,
  gpu_finding,
  kernel_codegen,
  cpu_function,
  framework_op,
  benchmark,
  build_phase,
  build_step,
  build_diag,
  ci_step,
  repo_change,
};
std::string_view name_of(Domain domain);

enum class Vendor : std::uint8_t { unknown, nvidia, amd, apple };

/// Values under neutral terms, in the order in which they were set.
class Metrics {
 public:
  struct Entry {
    const Term* term;
    double value;
  };

  std::optional<double> get(const Term& term) const;
  std::optional<double> get(std::string_view name) const;
  /// A missing or non-finite value sets nothing.
  void set(const Term& term, std::optional<double> value);
  void add(const Term& term, double value) { set(term, get(term).value_or(0) + value); }
  void erase_if(const auto& matches) { std::erase_if(m_entries, matches); }

  auto begin() const { return m_entries.begin(); }
  auto end() const { return m_entries.end(); }
  std::size_t size() const { return m_entries.size(); }

 private:
  std::vector<Entry> m_entries;
};

/// A vendor's name for a value.
struct RawKey {
  std::string_view name;
  std::string_view unit;    ///< As the file has it; empty for none.
  std::string_view metric;  ///< The vendor's metric name, where `name` is only a label for it.
  /// To nanoseconds, bytes, hertz and so on. Absent if the unit is unknown.
  std::optional<double> to_base = 1;
};

/// A list or an object, as the text of its JSON.
struct RawJson {
  const std::string* text;
};

/// A value as the report has it.
struct Raw {
  const RawKey* key;
  std::variant<std::monostate, double, bool, const std::string*, RawJson> value;
};

/// How the repeats behind one unit varied. Times are those of one repeat.
struct Spread {
  std::int64_t count = 0;
  std::optional<double> median_us;
  std::optional<double> deviation_us;
  double least_change_us = 0;  ///< A smaller change is noise, however alike the repeats are.
};

/// A launch, or a summary of many; or a function, build step, benchmark and so on. Its text belongs to the
/// report.
struct Unit {
  std::string_view name;   ///< As the report has it.
  std::string_view label;  ///< What people should see, if that is more than `name` demangled.
  Domain domain = Domain::gpu_kernel;
  std::int64_t calls = 1;
  std::optional<double> duration_us;  ///< Of all its calls together.
  std::shared_ptr<const Spread> spread;
  Metrics metrics;
  /// Of a very large report, only some units keep these: each kernel's first launch always does.
  std::vector<Raw> raw;

  /// The number under that vendor's name, in base units (nanoseconds, bytes, bytes per second, hertz).
  std::optional<double> raw_number(std::string_view metric) const;
  std::optional<std::string_view> raw_text(std::string_view metric) const;
};

/// What the profiler's own rules said of a launch.
struct VendorFinding {
  std::size_t unit = 0;    ///< An index into Report::units.
  std::string_view rule;   ///< Such as "SOLBottleneck" or "UncoalescedGlobalAccess".
  std::string_view level;  ///< "info", "optimization", "warning" or "error".
  std::string_view title;
  std::string_view message;
  std::optional<double> speedup_pct;
  bool speedup_is_global = false;  ///< Of the whole kernel's time, not only of one part's efficiency.
};

/// A ceiling that the report itself holds.
struct Peak {
  const Term* work = nullptr;  ///< Such as term::k_fp32_flops or term::k_dram_bytes.
  double per_second = 0;
  bool measured = false;  ///< By a benchmark; otherwise the hardware's limit at the profiled clocks.
};

struct Device {
  Vendor vendor = Vendor::unknown;
  std::string name;                           ///< Empty if unknown.
  std::string architecture;                   ///< "sm_90", "gfx942" or empty.
  std::optional<std::int64_t> compute_units;  ///< SMs or CUs.
  std::vector<Peak> peaks;
};

/// A further ranking that is no part of the total: "copies", "host_operators", "headers".
struct Breakdown {
  std::string name;
  std::vector<Unit> units;
  bool self_times = false;  ///< As in Report.
};

/// Whether a warning of this name means that a part of the report is missing, so that its total is too low.
bool means_loss(std::string_view warning);

/// Owns the text and keys that a report's units point to.
class Pool {
 public:
  /// The one lasting copy of the text.
  const std::string& keep(std::string_view text);
  /// The one lasting copy of the key.
  const RawKey* key(const RawKey& key);
  std::size_t bytes() const { return m_bytes; }

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
    std::size_t operator()(const RawKey& key) const { return (*this)(key.name); }
  };
  struct SameKey {
    bool operator()(const RawKey& a, const RawKey& b) const {
      return a.name == b.name && a.unit == b.unit && a.metric == b.metric;
    }
  };
  std::unordered_set<std::string, Hash, std::equal_to<>> m_texts;
  std::unordered_set<RawKey, Hash, SameKey> m_keys;
  std::size_t m_bytes = 0;
};

struct Report {
  std::string format;  ///< Such as "ncu-csv".
  std::string path;    ///< The file or folder that was read.
  Device device;
  /// In the file's order. For a trace with GPU kernels, those alone.
  std::deque<Unit> units;
  /// The file's own plain listing, where `units` is a choice from it or a finer reading of it: every event
  /// name of a trace, the steps of a CI log as it labels them.
  std::optional<std::deque<Unit>> listing;
  /// Whether units nest, and so their durations leave out what ran inside them.
  bool self_times = false;
  std::vector<Breakdown> breakdowns;
  /// Of a trace: its ranks, launches, stalls and costed operators, for rooflines and advice.
  std::shared_ptr<trace::Analysis> trace;
  /// Other files that the reader looked for, each with its os::file_stamp.
  std::map<std::string, std::string> companions;
  std::vector<VendorFinding> findings;
  std::vector<Warning> warnings;
  std::unique_ptr<Pool> pool = std::make_unique<Pool>();

  /// Counts something that was skipped or damaged. The first message under a name is kept.
  void warn(std::string_view name, std::string_view message, std::int64_t count = 1);
};

}  // namespace pinyon::report
