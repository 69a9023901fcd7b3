#include "judge/compile/build_cache.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace pinyon::judge {
namespace {

constexpr auto k_lifetime = std::chrono::days(30);

std::string hash_of_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? hash_hex(read_file(path, SIZE_MAX)) : "missing";
}

/// A new header can hide one that the manifest lists, so the headers' names are part of the key.
std::string header_names(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (is_header(entry.path())) names.insert(entry.path().filename());
  }
  return join({names.begin(), names.end()}, "/");
}

/// The state of the files that the link flags name, by a path or by -l and -L.
std::string linked_files(const std::vector<std::string>& flags, const fs::path& working_folder) {
  std::string text;
  for (const std::string& flag : flags) {
    if (!flag.starts_with('-')) text += hash_of_file(working_folder / flag);
    for (const std::string& other : flags) {
      if (!flag.starts_with("-l") || !other.starts_with("-L")) continue;
      std::error_code ignored;
      const fs::path archive = working_folder / other.substr(2) / ("lib" + flag.substr(2) + ".a");
      text += std::to_string(fs::last_write_time(archive, ignored).time_since_epoch().count());
    }
  }
  return text;
}

void remove_unused_entries(const fs::path& builds) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(builds, ignored)) {
    std::error_code error;
    const auto used = entry.last_write_time(error);
    if (!error && used < fs::file_time_type::clock::now() - k_lifetime) fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace

CacheEntry::CacheEntry(const Kernel& kernel, const Toolchain& toolchain)
    : m_source_folder(kernel.sources.front().parent_path()),
      m_working_folder(kernel.folder),
      m_sources(kernel.sources) {
  // The sources' folder is not in the key, so that a copy, or source text sent again, finds the build.
  std::vector<std::string> parts{toolchain.identity,
                                 join(toolchain.compile_flags, "\n"),
                                 join(toolchain.link_flags, "\n"),
                                 header_names(m_source_folder),
                                 linked_files(toolchain.link_flags, kernel.folder),
                                 kernel.folder.lexically_relative(m_source_folder).string()};
  // Outside the sandbox a source may have taken in files that it cannot read inside.
  if (!kernel.sandbox) parts.emplace_back("trusted");
  for (const fs::path& source : kernel.sources) {
    parts.push_back(source.parent_path().lexically_relative(m_source_folder).string() +
                    source.extension().string() + hash_of_file(source));
  }
  for (const std::string& flag : toolchain.compile_flags) {
    if (flag.starts_with("-I")) parts.push_back(header_names(kernel.folder / flag.substr(2)));
  }
  m_folder = cache_folder() / "builds" / hash_hex(join(parts, "\n\n"));
}

std::optional<CacheEntry::Product> CacheEntry::find() const {
  if (!fs::exists(m_folder / "manifest")) return std::nullopt;
  const std::string manifest = read_file(m_folder / "manifest");
  const std::vector<std::string_view> lines = split_lines(manifest);
  if (lines.empty()) return std::nullopt;
  const fs::path library = m_folder / fmt::format("{}.so", lines.front());
  const fs::path log = fs::path(library).replace_extension("log");
  if (hash_of_file(library) != lines.front() || !fs::exists(log)) return std::nullopt;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::size_t space = line.find(' ');
    if (hash_of_file(m_source_folder / line.substr(space + 1)) != line.substr(0, space)) return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(m_folder, fs::file_time_type::clock::now(), ignored);
  return Product{library, read_file(log)};
}

TemporaryFolder CacheEntry::make_scratch_folder() const {
  static std::once_flag tidied;
  std::call_once(tidied, remove_unused_entries, m_folder.parent_path());
  return TemporaryFolder(m_folder);
}

fs::path CacheEntry::store(const fs::path& built, const std::string& compiler_output,
                           const std::string& rules) const {
  // A library is named by its content, so that a later build never replaces one that is in use.
  std::string manifest = hash_of_file(built);
  fs::path library = m_folder / (manifest + ".so");
  // Nor may an equal one replace it: a worker's sandbox opens that very file, and not its name.
  std::error_code not_linked;
  fs::create_hard_link(built, library, not_linked);
  if (not_linked && hash_of_file(library) != manifest) fs::rename(built, library);
  write_file(fs::path(library).replace_extension("log"), compiler_output);

  bool reliable = !rules.empty();
  const std::string own_prefix = (m_source_folder / "").string();
  const std::vector<std::string> names = parse_prerequisites(rules);
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const fs::path path = m_working_folder / name;
    if (path.parent_path() == built.parent_path()) continue;
    std::error_code error;
    if (fs::last_write_time(path, error) > m_made || error) reliable = false;
    if (std::ranges::count(m_sources, path) > 0) continue;
    const std::string text = path.string();
    manifest += fmt::format("\n{} {}", hash_of_file(path),
                            text.starts_with(own_prefix) ? text.substr(own_prefix.size()) : text);
  }
  if (reliable) write_file(m_folder / "manifest", manifest);
  return library;
}

std::vector<std::string> parse_prerequisites(std::string_view rules) {
  std::vector<std::string> names;
  std::string word;
  bool in_targets = true;
  for (std::size_t i = 0; i <= rules.size(); ++i) {
    const char c = i < rules.size() ? rules[i] : '\n';
    const char next = i + 1 < rules.size() ? rules[i + 1] : '\n';
    const bool continued = c == '\\' && next == '\n';
    if ((c == '\\' && (next == ' ' || next == '#')) || (c == '$' && next == '$')) {
      word += rules[++i];
    } else if (c != ' ' && c != '\t' && c != '\n' && !continued) {
      word += c;
    } else {
      if (!in_targets && !word.empty()) names.push_back(word);
      in_targets = c == '\n' || (in_targets && !word.ends_with(':'));
      word.clear();
      if (continued) ++i;
    }
  }
  return names;
}

}  // namespace pinyon::judge
