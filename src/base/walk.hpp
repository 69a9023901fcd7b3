// Finding the files below a folder.
#pragma once

#include <functional>
#include <vector>

#include "base/files.hpp"
#include "base/work.hpp"

namespace pinyon {

/// Whether a file, or a folder with all in it, is left out. The first folder's own entries have depth 0.
using Skip = std::function<bool(const fs::directory_entry& entry, int depth)>;

/// A Skip for names that start with a dot.
bool is_hidden(const fs::directory_entry& entry, int depth = 0);

/// The regular files and links to them, sorted. Links to folders are not followed, and folders that the user
/// may not read count as empty, as does one that is not there.
std::vector<fs::path> files_below(const fs::path& folder, const Skip& skip = {}, const Work& work = {});

}  // namespace pinyon
