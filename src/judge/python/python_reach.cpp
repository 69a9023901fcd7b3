#include "judge/python/python_reach.hpp"

#include "base/hash.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/walk.hpp"
#include "base/yaml.hpp"
#include "judge/compile/reach.hpp"
#include "judge/python/fork_server.hpp"

namespace pinyon::judge {
namespace {

fs::path folder_of(const fs::path& path) {
  return fs::is_directory(path) ? path : path.parent_path();
}

void add_task_files(const fs::path& task, std::vector<fs::path>& files) {
  if (!fs::is_regular_file(task)) return;
  const Yaml yaml = Yaml::load(task);
  if (!yaml.is_map() || !yaml["files"].is_list()) return;
  for (const Yaml& file : yaml["files"].items()) {
    if (file.is_map() && file["source"].is_scalar())
      files.push_back(normal_path(task.parent_path() / file["source"].text()));
  }
}

/// A stored input's path, or an end of it, starts in some folder above the definition.
void add_stored_input(const fs::path& named, const fs::path& folder, std::vector<fs::path>& files) {
  for (auto start = named.begin(); start != named.end(); ++start) {
    fs::path tail;
    for (auto part = start; part != named.end(); ++part) tail /= *part;
    for (fs::path root = folder; root != root.parent_path(); root = root.parent_path()) {
      if (std::error_code ignored; fs::is_regular_file(root / tail, ignored))
        return files.push_back(normal_path(root / tail));
    }
  }
}

void add_workloads(const fs::path& problem, std::vector<fs::path>& files) {
  const fs::path folder = folder_of(problem);
  const std::string own_name = problem.stem().string() + ".jsonl";
  std::vector<fs::path> lists{folder / "workload.jsonl", folder / "workloads.jsonl", folder / own_name};
  for (fs::path above = folder; above != above.parent_path(); above = above.parent_path()) {
    if (above.filename() != "definitions") continue;
    for (const fs::path& file : files_below(above.parent_path() / "workloads")) {
      // The list is named after the definition, which its file need not be.
      if (file.extension() == ".jsonl") (file.filename() == own_name ? lists : files).push_back(file);
    }
  }
  for (const fs::path& list : lists) {
    if (!fs::is_regular_file(list)) continue;
    files.push_back(list);
    const std::string text = read_text_file(list);
    for (const std::string_view quoted : split(text, '"')) {
      if (quoted.ends_with(".safetensors")) add_stored_input(quoted, folder, files);
    }
  }
}

}  // namespace

std::vector<fs::path> files_of_python_problem(const fs::path& problem) {
  std::vector<fs::path> files;
  const bool is_task = problem.extension() == ".yml" || problem.extension() == ".yaml";
  add_task_files(is_task ? problem : folder_of(problem) / "task.yml", files);
  add_task_files(folder_of(problem) / "task.yaml", files);
  add_workloads(problem, files);
  return files;
}

Sandbox python_sandbox(const Job& job, const Kernel& kernel, const fs::path& source) {
  if (!kernel.sandbox) return {};
  const fs::path& problem = job.python->problem;
  Sandbox sandbox{kernel.sandbox, SandboxKind::kernel, files_of_python_problem(problem)};
  // The worker looks for its list of workloads among all of a set's.
  for (fs::path above = folder_of(problem); above != above.parent_path(); above = above.parent_path()) {
    if (above.filename() == "definitions") sandbox.readable.push_back(above.parent_path() / "workloads");
  }
  for (const std::vector<fs::path>& folders : {job.python->server->library_folders(), installed_compilers()})
    sandbox.readable.insert(sandbox.readable.end(), folders.begin(), folders.end());
  sandbox.readable.insert(sandbox.readable.end(),
                          {folder_of(problem), folder_of(source), kernel.folder, source});
  const std::string text = fs::is_regular_file(source) ? read_file(source) : source.string();
  sandbox.writable = {cache_folder() / "extensions" / hash_hex(text)};
  make_folders(sandbox.writable.front());
  sandbox.scratch = kernel.sandbox->scratch_for(source);
  return sandbox;
}

}  // namespace pinyon::judge
