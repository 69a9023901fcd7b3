#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace pinyon {

/// The folder in which one run keeps its report and logs.
struct Workspace {
  fs::path folder;        ///< Absolute.
  std::string timestamp;  ///< Local time, as 20260131_235959.

  /// Makes `parent/PREFIX_TIMESTAMP`; a second run in the same second gets a suffix.
  static Workspace create(const fs::path& parent, std::string_view prefix);
};

/// A finished workspace holds one of these.
inline constexpr std::array k_workspace_reports{"compare_report.json", "analyze_report.json",
                                                "suite_report.json", "benchmark_report.json"};

/// The name with every character but letters, digits, '-' and '_' replaced by '_'.
std::string safe_file_name(std::string_view name);

}  // namespace pinyon
