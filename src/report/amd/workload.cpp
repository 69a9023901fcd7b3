#include "report/amd/workload.hpp"

#include <algorithm>
#include <map>

#include "base/os.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace pinyon::report {
namespace {

std::optional<fs::path> existing(const fs::path& path, Reading& reading) {
  for (const char* suffix : {"", ".gz", ".zst"}) {
    std::error_code ignored;
    fs::path file = path.string() + suffix;
    reading.report.companions[file.string()] = os::file_stamp(file);
    if (fs::is_regular_file(file, ignored)) return file;
  }
  return std::nullopt;
}

bool is_gpu_table(const Header& header) {
  return header.has({"gpu_arch", "gpu_soc", "Agent_Type"});
}

AmdGpu gpu_in_table(const fs::path& path, Reading& reading) {
  const Input input(path, reading);
  if (!has_csv_header(input, is_gpu_table)) return {};
  for (CsvRows rows(input, is_gpu_table); rows.next();) {
    const auto field = [&](std::string_view name) { return std::string(rows[rows.header().find({name})]); };
    if (field("Agent_Type") != "CPU") return AmdGpu::from_fields(field, reading.numbers);
  }
  return {};
}

/// From rocminfo's text, which lists each agent's name first.
AmdGpu gpu_in_text(const fs::path& path, Reading& reading) {
  const Input input(path, reading);
  AmdGpu gpu;
  LineReader lines(input);
  for (std::string_view line; lines.next(line) && std::isnan(gpu.compute_units);) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() != 2) continue;
    const std::string_view key = trim(parts[0]);
    const std::string_view value = trim(parts[1]);
    if (key == "Name" && value.starts_with("gfx")) gpu.architecture = value;
    if (gpu.architecture.empty()) continue;
    if (key == "Marketing Name") gpu.name = value;
    if (key == "Compute Unit") gpu.compute_units = known_or_nan(parse_number(value));
  }
  return gpu;
}

bool is_pass_file(const std::string& name) {
  return name.starts_with("results_") && name.ends_with(".csv") &&
         (contains(name, "pmc_perf") || contains(name, "_SQ"));
}

/// The folders below the input that hold a workload.
std::vector<fs::path> workload_folders(Input& input) {
  std::vector<fs::path> folders;
  for (const fs::path& file : input.files()) {
    const std::string name = plain_name(file);
    const bool marks_workload = name == "pmc_perf.csv" || is_pass_file(name) || name == "0.1_Top_Kernels.csv";
    const auto holds_file = [&](const fs::path& folder) {
      return file.string().starts_with((folder / "").string());
    };
    if (!marks_workload || std::ranges::any_of(folders, holds_file)) continue;
    std::erase_if(folders, [&](const fs::path& inner) {
      return inner.string().starts_with((file.parent_path() / "").string());
    });
    folders.push_back(file.parent_path());
  }
  return folders;
}

struct Timing {
  std::string name;
  std::string id;
  std::string start;
  std::optional<double> duration_us;
};

std::vector<Timing> timings_in(const fs::path& path, Reading& reading) {
  std::vector<Timing> timings;
  const Input input(path, reading);
  if (!has_csv_header(input, is_dispatch_table)) return timings;
  CsvRows rows(input, is_dispatch_table);
  const DispatchColumns at(rows.header());
  const int id = rows.header().find({"Dispatch_ID", "Index"});
  while (rows.next()) {
    const std::string_view start = rows[at.start];
    timings.push_back({std::string(without_kd(at.name_in(rows))), std::string(rows[id]),
                       std::string(start.substr(0, start.find_first_of(".,"))),
                       at.microseconds_in(rows, reading.numbers)});
  }
  return timings;
}

/// rocprof-compute copies times from timestamps.csv by row position, which is wrong once the two files
/// differ.
void check_times(const fs::path& counters, const fs::path& timestamps, Dispatches& dispatches,
                 Reading& reading) {
  const std::vector<Timing> own = timings_in(counters, reading);
  const std::vector<Timing> real = timings_in(timestamps, reading);
  if (own.size() != dispatches.size()) return;
  bool misplaced = false;
  for (std::size_t i = 0; i < std::min(own.size(), real.size()); ++i) {
    misplaced = misplaced ||
                (real[i].duration_us && own[i].start == real[i].start &&
                 (own[i].name != real[i].name || (own.size() != real.size() && own[i].id != real[i].id)));
  }
  std::map<std::string_view, std::vector<const Timing*>> by_name;
  std::map<std::string_view, const Timing*> by_id;
  for (const Timing& timing : real) {
    by_name[timing.name].push_back(&timing);
    by_id[timing.id] = &timing;
  }
  std::map<std::string_view, std::size_t> counts;
  std::map<std::string_view, std::size_t> seen;
  for (const Timing& timing : own) ++counts[timing.name];
  for (std::size_t i = 0; i < own.size(); ++i) {
    const std::vector<const Timing*>& same = by_name[own[i].name];
    const Timing* match = same.size() == counts[own[i].name] ? same[seen[own[i].name]++] : by_id[own[i].id];
    if (!misplaced && dispatches[i].duration_us) continue;
    dispatches[i].duration_us =
        match != nullptr && match->name == own[i].name ? match->duration_us : std::nullopt;
  }
  if (misplaced) {
    reading.report.warn(
        "misplaced_times",
        "pmc_perf.csv holds the times of other dispatches; those of timestamps.csv are used.");
  }
  reading.report.warn("dispatches_without_counters",
                      "timestamps.csv has more dispatches, left out here; digest it for all.",
                      std::ssize(real) - std::ssize(own));
}

void read_ceilings(const fs::path& path, Reading& reading) {
  const Input input(path, reading);
  const HeaderTest is_header = [](const Header& header) { return header.has({"HBMBw"}); };
  if (!has_csv_header(input, is_header)) return;
  CsvRows rows(input, is_header);
  if (!rows.next()) return;
  add_amd_peaks(
      [&](std::string_view name) { return reading.numbers.parse(rows[rows.header().find({name})]); },
      reading.report.device);
}

}  // namespace

std::string plain_name(const fs::path& file) {
  return unpacked_name(file.filename()).string();
}

AmdGpu gpu_beside(const fs::path& report, Reading& reading) {
  const fs::path folder = report.parent_path();
  const std::string name = plain_name(report);
  for (const std::string_view kind : {"kernel_trace.csv", "kernel_stats.csv", "counter_collection.csv"}) {
    if (!name.ends_with(kind)) continue;
    const auto agents =
        existing(folder / (name.substr(0, name.size() - kind.size()) + "agent_info.csv"), reading);
    if (agents) return gpu_in_table(*agents, reading);
  }
  if (const auto table = existing(folder / "sysinfo.csv", reading)) return gpu_in_table(*table, reading);
  if (const auto text = existing(folder / (name.substr(0, name.find('.')) + ".sysinfo.txt"), reading))
    return gpu_in_text(*text, reading);
  return {};
}

bool is_workload(Input& input) {
  if (input.is_folder()) return !workload_folders(input).empty();
  return plain_name(input.path()) == "pmc_perf.csv" && has_csv_header(input, is_dispatch_table);
}

void read_workload(Input& input) {
  Reading& reading = input.reading();
  const std::vector<fs::path> folders =
      input.is_folder() ? workload_folders(input) : std::vector{input.path().parent_path()};
  if (folders.size() > 1) {
    throw bad_input("{}: the folder holds {} workloads; name one, such as {}", input.name(), folders.size(),
                    folders[0].string());
  }
  const fs::path& folder = folders[0];
  Dispatches dispatches(reading);
  const auto read_table = [&](const fs::path& path) {
    const Input file(path, reading);
    CsvRows rows(file, is_dispatch_table);
    dispatches.read(rows);
  };
  if (const auto merged = input.is_folder() ? existing(folder / "pmc_perf.csv", reading) : input.path()) {
    read_table(*merged);
    if (const auto timestamps = existing(folder / "timestamps.csv", reading))
      check_times(*merged, *timestamps, dispatches, reading);
  }
  const bool is_merged = dispatches.size() > 0;
  for (const fs::path& file : input.files()) {
    if (is_merged || !is_pass_file(plain_name(file))) continue;
    dispatches.start_pass();
    read_table(file);
  }
  if (const auto top = existing(folder / "0.1_Top_Kernels.csv", reading); top && dispatches.size() == 0) {
    const Input file(*top, reading);
    CsvRows rows(file, is_summary_table);
    dispatches.read_summary(rows, file.name());
  }
  if (const auto ceilings = existing(folder / "roofline.csv", reading)) read_ceilings(*ceilings, reading);
  dispatches.finish(gpu_beside(folder / "pmc_perf.csv", reading));
}

}  // namespace pinyon::report
