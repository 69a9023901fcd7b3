#include "report/load.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/descriptor.hpp"
#include "base/os.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "report/cache.hpp"
#include "report/checks.hpp"
#include "report/formats.hpp"
#include "report/reading/input.hpp"

namespace pinyon::report {
namespace {

constexpr std::size_t k_most_candidates = 200;

/// A pipe's content in a temporary file, since readers look at their input more than once.
class Spool {
 public:
  Spool(const fs::path& stream, const Work& work) {
    ByteSource source = ByteSource::open(stream);
    const Descriptor file(os::create_file(path()), "a temporary file");
    std::string buffer(std::size_t{256} << 10, '\0');
    while (const std::size_t size = source.read(buffer.data(), buffer.size())) {
      work.check();
      if (!write_all(file.get(), std::string_view(buffer).substr(0, size)))
        throw failure("cannot write {}: {}", path().string(), std::strerror(errno));
    }
    m_damaged = source.damage().has_value();
  }

  fs::path path() const { return m_folder.path() / "input"; }
  bool damaged() const { return m_damaged; }

 private:
  TemporaryFolder m_folder;
  bool m_damaged = false;
};

bool allows(const LoadOptions& options, const Format& format) {
  return options.formats.empty() || std::ranges::find(options.formats, format.name) != options.formats.end();
}

const Format* recognise(Input& input, const LoadOptions& options, bool past_preamble = true) {
  do {
    for (const Format* format : all_formats()) {
      if (allows(options, *format) && format->recognises(input)) return format;
    }
    for (const Format* format : all_formats()) {
      if (!options.formats.empty() && allows(options, *format) && format->accepts && format->accepts(input)) {
        return format;
      }
    }
  } while (past_preamble && input.extend_head());
  return nullptr;
}

/// What to do with files that come from a profiler but are not its readable export.
std::string_view advice_for(const Input& input) {
  constexpr std::pair<std::string_view, std::string_view> k_starts[] = {
      {"NVIDIA Tegra Profiler Report",
       "export this Nsight Systems report first: nsys export --type sqlite FILE"},
      {"PERFILE2", "turn this recording into text first: perf report --stdio -n -i FILE > report.txt"},
      {"PK\x03\x04", "it is a zip archive or a spreadsheet: unpack it, or use the profiler's own file"},
      {"SQLite format 3", "the database has no kernel table of Nsight Systems, rocprof or rocprof-compute"}};
  constexpr std::pair<std::string_view, std::string_view> k_texts[] = {
      {"ERR_NVGPUCTRPERM",
       "ncu had no permission to read the GPU's counters (ERR_NVGPUCTRPERM), so it holds no data"},
      {"No kernels were profiled", "the profiler says that no kernels were profiled"},
      {"==PROF==", "it holds ncu's progress lines but no results: digest the report that ncu wrote"},
      {"<trace-toc", "it is xctrace's table of contents: export one table with --xpath"},
      {"_API\",\"", "it lists API calls, not kernels: digest the folder or its kernel trace"}};
  for (const auto& [start, advice] : k_starts) {
    if (input.bytes().starts_with(start)) return advice;
  }
  for (const auto& [text, advice] : k_texts) {
    if (contains(input.head(), text)) return advice;
  }
  if (input.path().extension() == ".trace")
    return "export one of its tables first: xctrace export --input FILE --xpath ...";
  if (input.is_folder()) return "the folder holds none";
  if (trim(input.head()).empty()) return "it is empty";
  return "`pinyon digest --help` lists the formats";
}

[[noreturn]] void refuse(Input& input, const LoadOptions& options) {
  if (options.formats.empty())
    throw bad_input("{}: not a report that pinyon reads; {}", input.name(), advice_for(input));
  const std::string stated = join(options.formats, " or ");
  if (const Format* likely = recognise(input, {})) {
    throw bad_input("{}: this is not {}, it looks like {}; leave the format out, or give that one",
                    input.name(), stated, likely->name);
  }
  throw bad_input("{}: this is not {}, nor another report that pinyon reads; {}", input.name(), stated,
                  advice_for(input));
}

/// The newest report in a plain folder, and how many others there are. Subfolders count only if it has none
/// of its own: rocprofv3 writes HOST/PID_results.db.
std::pair<fs::path, std::int64_t> newest_report(Input& folder, const LoadOptions& options) {
  std::vector<std::tuple<bool, fs::file_time_type, fs::path>> candidates;
  for (const fs::path& file : folder.files()) {
    std::error_code ignored;
    const bool is_own = !file.lexically_relative(folder.path()).has_parent_path();
    candidates.emplace_back(is_own, fs::last_write_time(file, ignored), file);
  }
  std::ranges::sort(candidates, std::greater());
  candidates.resize(std::min(candidates.size(), k_most_candidates));
  std::vector<fs::path> reports;
  bool has_own = false;
  for (const auto& [is_own, time, file] : candidates) {
    if ((has_own && !is_own) || !std::ifstream(file)) continue;
    try {
      Input input(file, folder.reading());
      if (recognise(input, options, false) == nullptr) continue;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_input) throw;
      continue;
    }
    reports.push_back(file);
    has_own = is_own;
  }
  if (reports.empty()) refuse(folder, options);
  return {reports[0], std::ssize(reports) - 1};
}

void read_input(Input& input, const LoadOptions& options) {
  Report& report = input.report();
  const Format* format = recognise(input, options);
  if (format == nullptr && input.is_folder()) {
    const auto [file, others] = newest_report(input, options);
    Input newest(file, input.reading());
    read_input(newest, options);
    report.warn("other_reports", "The folder holds other reports too; only the newest was read.", others);
    return;
  }
  if (format == nullptr) refuse(input, options);
  report.format = format->name;
  report.path = input.name();
  format->read(input);
  warn_of_missing_times(report);
  drop_impossible_shares(report);
  const bool listed = report.listing && !report.listing->empty();
  if (report.units.empty() && !listed && (!format->may_be_empty || !report.warnings.empty())) {
    throw bad_input(
        "{}: it is {}, but holds no whole record. {}", input.name(), format->name,
        report.warnings.empty() ? "Check that the profiled run did any work." : report.warnings[0].message);
  }
}

std::shared_ptr<Report> read_report(const fs::path& path, const std::string& name, const Work& work,
                                    const LoadOptions& options) {
  work.step("reading " + name);
  for (bool decimal_comma = false;; decimal_comma = true) {
    auto report = std::make_shared<Report>();
    Reading reading{work, *report, Numbers(decimal_comma), options.raw_of};
    Input input(path, reading, name);
    try {
      read_input(input, options);
    } catch (const Error& error) {
      // Misread marks can make every row look damaged.
      if (error.kind() != ErrorKind::bad_input || !reading.numbers.needs_decimal_comma(name)) throw;
    }
    if (reading.numbers.needs_decimal_comma(name)) continue;
    if (reading.numbers.was_outvoted()) {
      report->warn(
          "mixed_decimal_marks",
          "Some numbers have decimal points and some decimal commas; those like 1,234 are read as most are.");
    }
    return report;
  }
}

std::shared_ptr<const Report> read_stream(const fs::path& path, const Work& work,
                                          const LoadOptions& options) {
  const std::string name = path == "-" ? "standard input" : path.string();
  if (!options.allow_streams)
    throw bad_input("{}: a stream cannot be read here; save it to a file first", name);
  const Spool spool(path, work);
  const auto report = read_report(spool.path(), name, work, options);
  if (spool.damaged()) {
    Reading reading{work, *report, Numbers(), std::nullopt};
    Input(spool.path(), reading).note_cut_off();
  }
  return report;
}

}  // namespace

std::shared_ptr<const Report> load_report(const fs::path& path, const Work& work,
                                          const LoadOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (path == "-" || fs::is_other(status)) return read_stream(path, work, options);
  if (error) throw bad_input("{}: cannot read the report: {}", path.string(), error.message());

  Report unused;
  Reading reading{work, unused, Numbers(), std::nullopt};
  std::string stamp = os::file_stamp(path) + os::file_stamp(path.string() + "-wal");
  if (fs::is_directory(status)) {
    Input folder(path, reading);
    for (const fs::path& file : folder.files()) stamp += os::file_stamp(file);
  }
  static ReportCache cache(k_cache_budget_bytes);
  const std::string key =
      fmt::format("{}\n{}\n{}", fs::absolute(path).string(), path.string(), join(options.formats, " "));
  auto report = cache.find(key, stamp);
  const bool lacks_raw = report && options.raw_of && !report->listing &&
                         *options.raw_of < report->units.size() && report->units[*options.raw_of].raw.empty();
  const auto is_unchanged = [](const auto& file) { return os::file_stamp(file.first) == file.second; };
  if (report && !lacks_raw && std::ranges::all_of(report->companions, is_unchanged)) return report;
  report = read_report(path, path.string(), work, options);
  cache.store(key, stamp, report);
  return report;
}

std::string_view format_of(const fs::path& path, const Work& work) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) && !fs::is_directory(path, ignored)) return {};
  Report unused;
  Reading reading{work, unused, Numbers(), std::nullopt};
  Input input(path, reading);
  const Format* format = recognise(input, {});
  return format == nullptr ? std::string_view() : format->name;
}

bool is_report_folder(const fs::path& path, const Work& work) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && !format_of(path, work).empty();
}

}  // namespace pinyon::report
