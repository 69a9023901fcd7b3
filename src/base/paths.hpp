// Which files a path, a command or a source refers to.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace pinyon {

/// Absolute, without dots or a final slash. Links are not followed.
fs::path normal_path(const fs::path& path);

/// With the home folder for a leading "~".
fs::path with_home(const std::string& path);

/// Without a final ".gz" or ".zst".
fs::path unpacked_name(fs::path path);

/// Whether the path is the folder or lies below it, going by their text. Both must be normal.
bool is_within(const fs::path& path, const fs::path& folder);

/// The existing files and folders that a command's words name, also inside flags: -Iinclude, --with=a:b.
std::vector<fs::path> paths_named(const std::vector<std::string>& words, const fs::path& folder);

/// The sources, the headers beside them, and what those include from the sources' folders or `search`. From
/// other folders, reached by ".." or a full path, only files that are named as source code count.
std::vector<fs::path> with_included_files(const std::vector<fs::path>& sources,
                                          const std::vector<fs::path>& search);

}  // namespace pinyon
