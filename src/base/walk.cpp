#include "base/walk.hpp"

#include <algorithm>

namespace pinyon {

bool is_hidden(const fs::directory_entry& entry, int) {
  return entry.path().filename().string().starts_with('.');
}

std::vector<fs::path> files_below(const fs::path& folder, const Skip& skip, const Work& work) {
  std::vector<fs::path> files;
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) return files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    work.check();
    if (skip && skip(*entry, entry.depth())) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(ignored)) {
      files.push_back(entry->path());
    }
  }
  if (error) throw bad_input("{}: cannot read this folder: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

}  // namespace pinyon
