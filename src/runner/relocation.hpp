// Moves the paths in a job's arguments and configs to where its files were unpacked, and back.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/json.hpp"

namespace pinyon::runner {

/// Puts `root` before each path in the text that is one of the anchors, or lies below one.
std::string with_root(const std::vector<std::string>& anchors, const fs::path& root, std::string_view text);

/// Replaces $NAME and ${NAME} where the value is a plain, full path, so that with_root can see it.
std::string with_paths_spelled_out(std::string text, const std::map<std::string, std::string>& variables);

void change_strings(Json& value, const std::function<std::string(std::string)>& change);

}  // namespace pinyon::runner
