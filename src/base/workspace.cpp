#include "base/workspace.hpp"
#include "base/paths.hpp"

#include <fmt/chrono.h>

#include <cctype>

namespace pinyon {

Workspace Workspace::create(const fs::path& parent, std::string_view prefix) {
  std::string timestamp = fmt::format("{:%Y%m%d_%H%M%S}", fmt::localtime(std::time(nullptr)));
  const fs::path folder = make_unique_folder(parent, safe_file_name(prefix) + "_" + timestamp);
  return {normal_path(folder), std::move(timestamp)};
}

std::string safe_file_name(std::string_view name) {
  constexpr std::size_t k_max_length = 160;
  std::string result(name.substr(0, k_max_length));
  for (char& c : result) {
    if (!std::isalnum(static_cast<unsigned char>(c)) && c != '-') c = '_';
  }
  return result;
}

}  // namespace pinyon
