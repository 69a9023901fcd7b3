#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/work.hpp"
#include "report/model.hpp"

namespace pinyon::report {

struct LoadOptions {
  /// The formats that it may have, or none to let the content decide. Other content is an error.
  std::vector<std::string> formats;
  /// Whether "-" and pipes may be read. A server must not: its standard input is the protocol.
  bool allow_streams = false;
  /// A unit whose raw values must be kept, however large the report.
  std::optional<std::size_t> raw_of;
};

/// The memory that cached reports may take together. The least recently used go first.
inline constexpr std::size_t k_cache_budget_bytes = std::size_t{256} << 20;

/// Reads a file, a compressed file, a profiler's output folder, or "-" for standard input. Reports are cached
/// by path, time and size. Safe to call from several threads.
std::shared_ptr<const Report> load_report(const fs::path& path, const Work& work,
                                          const LoadOptions& options = {});

/// The format of a file, or of a folder that a profiler wrote, going by its start. Empty for anything else.
std::string_view format_of(const fs::path& path, const Work& work);

/// Whether the path is a folder that a profiler wrote, which is read as one report.
bool is_report_folder(const fs::path& path, const Work& work);

}  // namespace pinyon::report
