#include "runner/job.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "base/os.hpp"
#include "base/paths.hpp"
#include "base/root.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/workspace.hpp"
#include "runner/relocation.hpp"

namespace pinyon::runner {
namespace {

bool is_config(const fs::path& name) {
  return name.extension() == ".yaml" || name.extension() == ".yml";
}

/// Hidden things hold histories and secrets, environments belong to one machine, and workspaces are output.
bool is_left_behind(const fs::path& path) {
  const std::string name = path.filename().string();
  std::error_code ignored;
  const auto holds = [&](const char* file) { return fs::exists(path / file, ignored); };
  return name.starts_with('.') || name == "__pycache__" || !is_inside_root(path) ||
         (fs::is_directory(path, ignored) &&
          (holds("pyvenv.cfg") || holds("conda-meta") || std::ranges::any_of(k_workspace_reports, holds)));
}

/// Visits the path and what lies below it, through links too, until `visit` returns false.
bool walk(const fs::path& path, const std::function<bool(const fs::path&, std::uint64_t bytes)>& visit,
          std::vector<fs::path> above = {}) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored)) return visit(path, fs::file_size(path, ignored));
  if (!fs::is_directory(path, ignored)) return true;
  const fs::path real = fs::canonical(path, ignored);
  if (std::ranges::any_of(above, [&](const fs::path& each) { return is_within(each, real); })) return true;
  above.push_back(real);
  if (!visit(path, 0)) return false;
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    if (!is_left_behind(entry.path()) && !walk(entry.path(), visit, above)) return false;
  }
  return true;
}

/// Adds the variables that the text names as $NAME or ${NAME}, but for those that describe this machine.
void add_variables(std::string_view text, Json& variables) {
  for (std::size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    text.remove_prefix(at + (text.substr(at).starts_with("${") ? 2 : 1));
    const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const std::string name(text.begin(), std::ranges::find_if_not(text, is_in_name));
    const bool is_local = name == "PATH" || name == "TMPDIR" || name.starts_with("LD_") ||
                          name.starts_with("PINYON_") || name.ends_with("_VISIBLE_DEVICES");
    if (const auto value = environment_variable(name.c_str()); value && !is_local) variables[name] = *value;
  }
}

void enter_job(Archive& job, const fs::path& root) {
  Json& header = job.header;
  for (const fs::path folder : header.at("in_place")) {
    if (!fs::exists(folder))
      throw failure("{} holds some of the job's files, but this node does not have it", folder.string());
    if (root == "/") continue;
    make_folders(root / folder.relative_path().parent_path());
    fs::create_directory_symlink(folder, root / folder.relative_path());
  }
  const auto anchors = header.at("anchors").get<std::vector<std::string>>();
  const auto variables = header.at("variables").get<Environment>();
  const auto moved = [&](std::string text) {
    text = with_paths_spelled_out(std::move(text), variables);
    return root == "/" ? text : with_root(anchors, root, text);
  };
  change_strings(header.at("request"), moved);
  for (PackedFile& file : job.files) {
    if (is_config(file.name)) file.content = moved(decode_text(file.content));
  }
  job.extract(root);
  job.files.clear();
  for (const auto& [name, value] : variables) {
    if (name != "HOME") os::set_variable(name.c_str(), moved(value));
  }
  const fs::path folder = root / header.at("folder").get<fs::path>().relative_path();
  make_folders(folder);
  fs::current_path(folder);
}

/// Links stay behind: a kernel's command may have made them.
void add_workspace(Archive& result, const fs::path& workspace, std::uint64_t room) {
  std::multimap<std::uint64_t, fs::path> by_size;
  for (const auto& entry : fs::recursive_directory_iterator(workspace)) {
    if (entry.is_symlink() || entry.is_other()) continue;
    by_size.emplace(entry.is_directory() ? 0 : entry.file_size(), entry.path());
  }
  result.header["workspace"] = workspace;
  for (const auto& [bytes, path] : by_size) {
    if (bytes > room) {
      result.header["too_large"].push_back(path.lexically_relative(workspace));
      continue;
    }
    room -= bytes;
    result.files.push_back(PackedFile::read(path, path.lexically_relative(workspace)));
  }
}

bool is_report(const fs::path& name) {
  return !name.has_parent_path() && name.native().ends_with("_report.json");
}

}  // namespace

std::uint64_t carried_bytes(const fs::path& path, std::uint64_t enough) {
  std::uint64_t total = 0;
  walk(path, [&](const fs::path&, std::uint64_t bytes) { return (total += bytes) <= enough; });
  return total;
}

Archive Job::archive(std::uint64_t limit) const {
  Archive archive;
  Json variables = Json::object();
  add_variables(to_text(request), variables);
  std::set<fs::path> seen;
  std::set<fs::path> used_in_place;
  std::set<std::string> anchors;
  std::uint64_t total = 0;
  const auto carry = [&](const fs::path& path, std::uint64_t bytes) {
    if (!seen.insert(path).second || path == "/") return true;
    if ((total += bytes) > limit) return false;
    archive.files.push_back(PackedFile::read(path, path.relative_path()));
    return true;
  };
  for (const fs::path& path : files) {
    if (std::error_code ignored; !fs::exists(path, ignored)) continue;
    if (is_config(path)) add_variables(read_text_file(path), variables);
    const auto shared =
        std::ranges::find_if(in_place, [&](const fs::path& folder) { return is_within(path, folder); });
    if (shared != in_place.end()) {
      used_in_place.insert(*shared);
      continue;
    }
    const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
    anchors.insert(is_too_wide(folder) || is_system_path(folder) ? path : folder);
    if (walk(path, carry)) continue;
    throw bad_input(
        "{}: with this the job's files pass {}; move it to the shared storage, or name a smaller folder",
        path.string(), format_bytes(static_cast<double>(limit)));
  }
  if (!is_too_wide(fs::current_path()) && !is_system_path(fs::current_path()))
    anchors.insert(fs::current_path());
  archive.header = {{"request", request},          {"settings", settings}, {"folder", fs::current_path()},
                    {"variables", variables},      {"anchors", anchors},   {"in_place", used_in_place},
                    {"result_bytes", result_bytes}};
  return archive;
}

Archive perform_job(Archive job, const Site& site, const Perform& perform) {
  Archive result{{{"root", site.root == "/" ? fs::path() : site.root}}};
  make_folders(site.output);
  try {
    enter_job(job, site.root);
    result.header["answer"] = perform(job.header.at("request"), job.header.at("settings"));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    result.header.update(Json{{"error", error.what()}, {"bad_input", error.kind() == ErrorKind::bad_input}});
  }
  if (const fs::directory_iterator made(site.output); made != fs::directory_iterator())
    add_workspace(result, made->path(), job.header.at("result_bytes").get<std::uint64_t>());
  return result;
}

Json take_result(Archive result, const fs::path& workspace, const Json& ran_on) {
  const std::string root = result.header.at("root").get<std::string>();
  const std::string their_workspace = result.header.value("workspace", "");
  const auto ours = [&](std::string text) {
    return replaced(replaced(std::move(text), their_workspace, workspace.string()), root, "");
  };
  const auto settle = [&](Json answer) {
    change_strings(answer, ours);
    answer["ran_on"] = ran_on;
    for (const Json& name : result.header.value("too_large", Json::array()))
      answer["warnings"].push_back(name.get<std::string>() +
                                   " was too large to bring back; shared storage would keep it.");
    return answer;
  };
  for (PackedFile& file : result.files) {
    if (is_report(file.name)) {
      file.content = to_text(settle(parse_json(file.content, file.name.string())), 2) + "\n";
    } else if (!contains(file.content, {"\0", 1})) {
      file.content = ours(std::move(file.content));
    }
  }
  // The report comes last, so that a workspace which has one is whole.
  std::ranges::stable_partition(result.files, [](const PackedFile& file) { return !is_report(file.name); });
  result.extract(workspace);
  if (result.header.contains("answer")) return settle(result.header.at("answer"));
  throw Error(result.header.at("bad_input").get<bool>() ? ErrorKind::bad_input : ErrorKind::failed,
              ours(result.header.at("error").get<std::string>()));
}

}  // namespace pinyon::runner
