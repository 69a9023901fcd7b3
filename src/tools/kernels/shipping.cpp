#include "tools/kernels/shipping.hpp"

#include "base/hash.hpp"
#include "base/lanes.hpp"
#include "base/paths.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "judge/python/python_reach.hpp"
#include "tools/kernels/judgement_json.hpp"
#include "tools/runner/elsewhere.hpp"

namespace pinyon::tools::kernels {
namespace {

using Paths = std::vector<fs::path>;

void append(Paths& paths, const Paths& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

/// What the words name, but for what the other side has its own of.
Paths own_paths_named(const std::vector<std::string>& words, const fs::path& folder) {
  Paths paths = paths_named(words, folder);
  std::erase_if(paths, [](const fs::path& path) {
    const bool is_special = is_within(path, "/dev") || is_within(path, "/proc") || is_within(path, "/etc");
    const fs::path prefix = path.parent_path().parent_path();
    const bool is_installed = fs::exists(prefix / "pyvenv.cfg") || fs::exists(prefix / "conda-meta");
    return is_system_path(path) || is_too_wide(path) || is_special || is_installed;
  });
  return paths;
}

/// A problem in Python is a module, whose neighbours it may import or read.
Paths python_neighbours(const fs::path& source) {
  Paths paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(source.parent_path(), ignored)) {
    const fs::path& path = entry.path();
    const bool is_data =
        contains(" .json .jsonl .yml .yaml .cu .hip .cpp ", " " + path.extension().string() + " ");
    const bool is_module = path.extension() == ".py" || fs::exists(path / "__init__.py", ignored);
    if (is_module || (is_data && !is_too_wide(source.parent_path()))) paths.push_back(path);
  }
  return paths;
}

Paths files_of(const judge::Kernel& kernel, const std::vector<judge::BuildOptions>& builds) {
  std::vector<std::string> words;
  for (const judge::BuildOptions& build : builds) {
    for (const auto* more : {&build.flags, &build.libraries})
      words.insert(words.end(), more->begin(), more->end());
    words.insert(words.end(), build.include_dirs.begin(), build.include_dirs.end());
  }
  for (const auto* commands : {&kernel.compile, &kernel.test}) {
    for (const std::vector<std::string>& argv : *commands)
      words.insert(words.end(), argv.begin(), argv.end());
  }
  // A command may use anything in its folder.
  if (!kernel.compile.empty() || !kernel.test.empty()) words.emplace_back(".");
  for (const auto& [name, value] : kernel.env) {
    // Only the first part of a search path is the config's.
    if (contains(value, "/")) words.emplace_back(split(value, ':').front());
  }
  Paths files = own_paths_named(words, kernel.folder);
  append(files, files_beside(kernel.sources, files));
  return files;
}

Paths files_of(const Request& request, std::span<const Entry> entries) {
  std::vector<judge::BuildOptions> builds{
      {.flags = split_words(optional_argument<std::string>(request.options, "cflags").value_or(""))}};
  std::vector<std::optional<fs::path>> named{request.reference, request.time_against, request.problem_file};
  if (const auto& problem = request.problem) {
    builds.push_back(problem->build);
    for (const auto& [name, build] : problem->kernel_builds) builds.push_back(build);
    named.insert(named.end(), {problem->truth, problem->generator, problem->checker});
  }
  Paths files;
  if (request.from_tool) files = {"config.yaml", "Magpie/config.yaml"};
  if (const auto& problem = request.python_problem) {
    append(files, files_beside({*problem}));
    append(files, judge::files_of_python_problem(*problem));
  }
  for (const Entry& entry : entries) {
    append(files, files_of(entry.kernel, builds));
    for (const std::vector<std::string>& argv : entry.profile)
      append(files, own_paths_named(argv, entry.kernel.folder));
  }
  for (const std::optional<fs::path>& path : named) {
    if (path) append(files, files_of(entry_for_file(*path, Mode::analyze, 0).kernel, builds));
  }
  return files;
}

Errand errand_for(const Request& request, std::span<const Entry> entries, const Workspace& workspace) {
  Errand errand{request.mode == Mode::analyze ? "analyze" : "compare", request.from_tool, request.options,
                files_of(request, entries)};
  // A tool's source text is in its arguments, and is written out there again.
  std::erase_if(errand.files, [&](const fs::path& path) { return is_within(path, workspace.folder); });
  const auto is_for_cpu = [](const Entry& entry) { return entry.kernel.language == judge::Language::cpp; };
  errand.gpus = std::ranges::all_of(entries, is_for_cpu) ? 0 : 1;
  errand.title = shorten(errand.name + " " + entries.back().kernel.id, 80);
  return errand;
}

Json report_of_lost(const Request& request, const Entry& entry, const std::string& why) {
  judge::KernelJudgement judgement;
  judgement.add({judge::Verdict::inconclusive, "lost", "It has no verdict: " + why, "its job was lost"});
  return {{"judgement", {judgement_json({}, entry.kernel, judgement, "")}},
          {"results", {state_json(request, entry, judgement)}},
          {"warnings", Json::array()}};
}

/// One report of those on single kernels. Each kernel says where it ran.
Json merged(const std::vector<Json>& parts) {
  const auto whole = std::ranges::find_if(parts, [](const Json& part) { return part.contains("ran_on"); });
  if (whole == parts.end())
    throw failure("{}", parts.front().at("results").front().at("errors").front().get<std::string>());
  Json report = *whole;
  report["judgement"] = report["results"] = Json::array();
  report["ran_on"] = {{"environment", "ray"}, {"cluster", whole->at("ran_on").at("cluster")}};
  for (const Json& part : parts) {
    report["judgement"].emplace_back(part.at("judgement").front())["ran_on"] = part.value("ran_on", Json());
    report["results"].push_back(part.at("results").front());
    for (const Json& warning : part.at("warnings")) {
      if (std::ranges::count(report["warnings"], warning) == 0) report["warnings"].push_back(warning);
    }
  }
  return report;
}

Json run_each_apart(const Request& request, const Elsewhere& elsewhere, const Workspace& workspace,
                    const Work& work) {
  std::vector<Json> parts(request.entries.size());
  const auto run_one = [&](std::size_t index, std::size_t, const Work& lane) {
    Errand errand = errand_for(request, std::span(request.entries).subspan(index, 1), workspace);
    errand.arguments[k_only_kernel] = index;
    if (index > 0)
      append(errand.files, files_beside(request.entries.front().kernel.sources));  // for their problem
    try {
      parts[index] = elsewhere.run(errand, workspace.folder, lane);
    } catch (const runner::LostJob& lost) {
      parts[index] = report_of_lost(request, request.entries[index], lost.what());
    }
  };
  const std::size_t lanes =
      request.settings.gpu.parallel
          ? elsewhere.lanes(errand_for(request, request.entries, workspace).gpus, {}, work)
          : 1;
  run_in_lanes(parts.size(), lanes, run_one, work);
  Json report = merged(parts);
  write_file(workspace.folder / "analyze_report.json", to_text(report, 2) + "\n");
  return report;
}

Json ship(Request request, const Workspace& workspace, const Work& work) {
  request.settings.placement.take(request.options);
  // A second try gets the inputs of the first.
  if (request.options["seed"].is_null()) request.options["seed"] = random_bits() >> 16;
  const Elsewhere elsewhere(request.settings.environment, request.settings.placement, work);
  if (request.settings.environment == "ray" && request.mode == Mode::analyze && !request.reference &&
      request.entries.size() > 1)
    return run_each_apart(request, elsewhere, workspace, work);
  const Errand errand = errand_for(request, request.entries, workspace);
  elsewhere.run(errand, workspace.folder, work);
  const fs::path stored = workspace.folder / (errand.name + "_report.json");
  return parse_json(read_file(stored), stored.string());
}

}  // namespace

Paths files_beside(const Paths& sources, const Paths& search) {
  Paths files = with_included_files(sources, search);
  std::erase_if(files, is_system_path);
  for (const fs::path& source : sources) {
    append(files, {source, source.parent_path() / "problem.yaml"});
    if (contains(" .py .json .yml ", " " + source.extension().string() + " "))
      append(files, python_neighbours(source));
  }
  return files;
}

Json run_elsewhere(const Request& request, const Workspace& workspace, const Work& work) {
  try {
    return ship(request, workspace, work);
  } catch (const Error&) {
    std::error_code not_empty;
    fs::remove(workspace.folder, not_empty);
    throw;
  }
}

}  // namespace pinyon::tools::kernels
