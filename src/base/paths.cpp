#include "base/paths.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace {

constexpr std::size_t k_most_neighbours = 300;

bool has_suffix(const fs::path& path, std::string_view suffixes) {
  return std::ranges::count(split(suffixes, ' '), to_lower(path.extension().string())) > 0;
}

bool is_header(const fs::path& path) {
  return has_suffix(path, ".h .hh .hpp .hxx .h++ .cuh .inc .inl .ipp .tpp .tcc .def");
}

bool is_code(const fs::path& path) {
  return is_header(path) || has_suffix(path, ".c .cc .cpp .cxx .cu .hip");
}

/// The names in a source's #include and #embed lines.
std::vector<std::string> included_names(const fs::path& source) {
  std::string text;
  try {
    text = read_text_file(source);
  } catch (const Error&) {
    return {};  // the compiler will say so
  }
  std::vector<std::string> names;
  for (std::string_view line : split_lines(text)) {
    line = trim(line);
    if (!line.starts_with('#')) continue;
    line = trim(line.substr(1));
    if (!line.starts_with("include") && !line.starts_with("embed")) continue;
    const std::size_t begin = line.find_first_of("\"<") + 1;
    if (begin > 0) names.emplace_back(line.substr(begin, line.find_first_of("\">", begin) - begin));
  }
  return names;
}

}  // namespace

fs::path normal_path(const fs::path& path) {
  const fs::path normal = (path.empty() ? fs::current_path() : fs::absolute(path)).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

fs::path with_home(const std::string& path) {
  const auto home = environment_variable("HOME");
  return home && (path == "~" || path.starts_with("~/")) ? *home + path.substr(1) : path;
}

fs::path unpacked_name(fs::path path) {
  if (path.extension() == ".gz" || path.extension() == ".zst") path.replace_extension();
  return path;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const std::string& text = path.native();
  const std::string& start = folder.native();
  return !start.empty() && text.starts_with(start) &&
         (text.size() == start.size() || start.back() == '/' || text[start.size()] == '/');
}

std::vector<fs::path> paths_named(const std::vector<std::string>& words, const fs::path& folder) {
  std::set<fs::path> found;
  const auto consider = [&](std::string_view part) {
    if (part.size() > 2 && part[0] == '-') part.remove_prefix(part.starts_with("-isystem") ? 8 : 2);
    if (std::error_code ignored; !part.empty() && fs::exists(folder / part, ignored))
      found.insert(normal_path(folder / part));
  };
  for (std::string word : words) {
    consider(word);
    std::ranges::replace_if(word, [](char c) { return contains(",=:;&|<>()'\"@\t\n", {&c, 1}); }, ' ');
    for (const std::string_view part : split(word, ' ')) consider(part);
  }
  return {found.begin(), found.end()};
}

std::vector<fs::path> with_included_files(const std::vector<fs::path>& sources,
                                          const std::vector<fs::path>& search) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& path) {
    if (seen.insert(path).second) files.push_back(path);
  };
  std::error_code ignored;
  std::set<fs::path> own_folders;
  for (const fs::path& source : sources) {
    add(normal_path(source));
    own_folders.insert(normal_path(source).parent_path());
  }
  // A macro can name a header too.
  for (const fs::path& folder : own_folders) {
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      if (is_header(entry.path()) && files.size() < k_most_neighbours) add(entry.path());
    }
  }
  const auto is_own = [&](const fs::path& path) {
    return std::ranges::any_of(own_folders, [&](const fs::path& folder) {
      return is_within(path, folder) && !contains(path.native().substr(folder.native().size()), "/.");
    });
  };
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::vector<fs::path> folders{files[i].parent_path()};
    folders.insert(folders.end(), search.begin(), search.end());
    for (const std::string& name : included_names(files[i])) {
      for (const fs::path& folder : folders) {
        const fs::path path = normal_path(folder / name);
        if (fs::is_regular_file(path, ignored) && (is_code(path) || is_own(path))) add(path);
      }
    }
  }
  return files;
}

}  // namespace pinyon
