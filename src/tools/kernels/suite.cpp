#include "tools/kernels/suite.hpp"

#include <mutex>

#include "base/hash.hpp"
#include "base/lanes.hpp"
#include "base/os.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/turn.hpp"
#include "base/version.hpp"
#include "judge/problem/problem_file.hpp"
#include "judge/python/fork_server.hpp"
#include "judge/python/python.hpp"
#include "judge/python/python_reach.hpp"
#include "tools/kernels/python_request.hpp"
#include "tools/kernels/run.hpp"
#include "tools/kernels/suite_files.hpp"
#include "tools/runner/elsewhere.hpp"
#include "tools/runner/options.hpp"

namespace pinyon::tools::kernels {
namespace {

constexpr int k_suite_schema_version = 1;

/// The other files that decide a verdict: headers, the problem's helpers, a task's modules and inputs.
std::vector<fs::path> files_behind(const fs::path& problem, const fs::path& candidate) {
  std::vector<fs::path> sources{problem, candidate};
  std::vector<fs::path> search;
  try {
    if (judge::is_python_problem(problem)) return judge::files_of_python_problem(problem);
    const judge::Problem native =
        judge::read_problem(Yaml::load(problem.parent_path() / "problem.yaml"), problem.parent_path());
    for (const auto& helper : {native.truth, native.generator, native.checker}) {
      if (helper) sources.push_back(*helper);
    }
    search = native.build.include_dirs;
  } catch (const Error&) {
    // Judging it will say what is wrong.
  }
  return with_included_files(sources, search);
}

/// Changes when the problem's files or the candidate do.
std::string key_of(const SuiteProblem& problem, const fs::path& candidate) {
  std::string all =
      problem.id + "\n" + candidate.string() + "\n" + read_file(candidate) + read_file(problem.file);
  for (const char* name : {"reference.py", "workload.jsonl", "config_forward.json", "problem.yaml"}) {
    if (const fs::path file = problem.file.parent_path() / name; fs::is_regular_file(file))
      all += read_file(file);
  }
  for (const fs::path& file : files_behind(problem.file, candidate)) {
    if (file != problem.file && file != candidate) all += os::file_stamp(file);
  }
  return hash_hex(all, 8);
}

/// The folder of this suite with these options, which is the same each time.
fs::path folder_for(const Request& request, const fs::path& problems, const std::vector<fs::path>& candidates,
                    const fs::path& parent) {
  Json identity = {normal_path(problems), request.timed, version()};
  for (const fs::path& folder : candidates) identity.push_back(normal_path(folder));
  for (const Param& param : judge_params()) identity.push_back(request.options.value(param.name, Json()));
  if (request.settings.environment != "local")
    identity.push_back({request.settings.environment, request.options.value("docker_image", Json())});
  const std::string name = safe_file_name(normal_path(problems).filename().string());
  return normal_path(parent) / fmt::format("suite_{}_{}", name, hash_hex(to_text(identity), 4));
}

/// results.jsonl: one line for each candidate, in the suite's order, replaced whole after each problem.
class Results {
 public:
  Results(fs::path file, const SuiteFiles& suite) : m_file(std::move(file)), m_lines(suite.problems.size()) {
    const std::string text = fs::exists(m_file) ? read_text_file(m_file) : "";
    std::map<std::string, Json> earlier;
    for (const std::string_view line : split_lines(text)) {
      const Json json = Json::parse(line, nullptr, false);
      if (json.is_object() && json.value("key", Json()).is_string() &&
          json.value("verdict", Json()).is_string())
        earlier[json.at("key")] = json;
    }
    for (std::size_t i = 0; i < m_lines.size(); ++i) {
      const SuiteProblem& problem = suite.problems[i];
      m_open.push_back({problem.id, problem.file});
      if (problem.candidates.empty()) m_lines[i].push_back({{"problem", problem.id}, {"verdict", "missing"}});
      for (const fs::path& candidate : problem.candidates) {
        const auto found = earlier.find(key_of(problem, candidate));
        // What could not be judged for want of memory or a package may work this time.
        if (found == earlier.end() || found->second.value("check", "") == "problem" ||
            found->second.value("check", "") == "lost") {
          m_open[i].candidates.push_back(candidate);
          continue;
        }
        m_lines[i].push_back(found->second);
        ++m_resumed;
      }
    }
  }

  /// With the candidates that are yet to be judged.
  const std::vector<SuiteProblem>& open() const { return m_open; }
  std::size_t resumed() const { return m_resumed; }

  void add(std::size_t problem, const std::vector<Json>& lines) {
    const std::lock_guard lock(m_mutex);
    m_lines[problem].insert(m_lines[problem].end(), lines.begin(), lines.end());
    store();
  }

  std::vector<Json> store() const {
    std::vector<Json> all;
    std::string text;
    for (const std::vector<Json>& lines : m_lines) all.insert(all.end(), lines.begin(), lines.end());
    for (const Json& line : all) text += to_text(line) + "\n";
    write_file(m_file, text);
    return all;
  }

 private:
  fs::path m_file;
  std::mutex m_mutex;
  std::vector<std::vector<Json>> m_lines;
  std::vector<SuiteProblem> m_open;
  std::size_t m_resumed = 0;
};

/// The report of one problem against its candidates.
Json judge_one(Request request, const SuiteProblem& problem, const fs::path& parent, const Work& work) {
  request.entries = {entry_for_file(problem.file, Mode::compare, 0)};
  for (const fs::path& file : problem.candidates)
    request.entries.push_back(entry_for_file(file, Mode::compare, request.entries.size()));
  for (Entry& entry : request.entries)
    entry.kernel.language = choose_language(std::nullopt, entry.kernel, work);
  find_problem(request);
  // What a container or a node is asked: this problem alone.
  request.options["suite"] = nullptr;
  Json& files = request.options[request.from_tool ? "kernel_paths" : "files"] = Json::array();
  for (const Entry& entry : request.entries) files.push_back(entry.kernel.sources.front());
  return run_request(std::move(request), Workspace::create(parent, problem.id), work);
}

void add_judgement(Json& line, const Json& report, std::size_t kernel) {
  const Json& judgement = report.at("judgement").at(kernel);
  line["verdict"] = judgement.at("verdict");
  if (line["verdict"] != "correct") {
    for (const char* key : {"check", "brief", "message"})
      line[key] = judgement.at("findings").front().at(key);
  }
  for (const char* key : {"speedup", "speedup_over_compiled", "time_us", "own_check", "own_share_pct"}) {
    if (judgement.contains(key)) line[key] = judgement.at(key);
  }
  line["sizes"] = report.value("/problem/timed"_json_pointer, Json());
  line["seed"] = report.at("seed");
  for (const char* key : {"workspace", "ran_on", "sandbox"}) {
    if (report.contains(key)) line[key] = report.at(key);
  }
}

std::vector<Json> lines_for(const Request& request, const SuiteProblem& problem, const fs::path& parent,
                            const Work& work) {
  std::vector<Json> lines;
  for (const fs::path& candidate : problem.candidates) {
    lines.push_back({{"schema_version", k_suite_schema_version},
                     {"problem", problem.id},
                     {"candidate", candidate},
                     {"key", key_of(problem, candidate)}});
  }
  try {
    const Json report = judge_one(request, problem, parent, work);
    for (std::size_t i = 0; i < lines.size(); ++i) add_judgement(lines[i], report, i + 1);
  } catch (const runner::LostJob& lost) {
    for (Json& line : lines)
      line.update({{"verdict", "inconclusive"},
                   {"check", "lost"},
                   {"brief", "its job was lost"},
                   {"message", lost.what()}});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_input) throw;
    for (Json& line : lines) {
      line.update({{"verdict", "inconclusive"},
                   {"check", "problem"},
                   {"brief", "the problem cannot be run"},
                   {"message", error.what()}});
    }
  }
  return lines;
}

/// One request for each problem that is judged at once: `-w` of them, or as many as a cluster has room for.
std::vector<Request> lanes_for(Request request, std::size_t problems, const Work& work) {
  Settings& settings = request.settings;
  std::size_t count = settings.workers.value_or(1);
  if (settings.environment != "local") {
    settings.placement.take(request.options);
    count = Elsewhere(settings.environment, settings.placement, work).lanes(1, settings.workers, work);
  }
  count = std::max<std::size_t>(1, std::min(settings.gpu.parallel ? count : 1, problems));
  if (settings.workers)
    request.options["workers"] = settings.workers = std::max<std::size_t>(1, *settings.workers / count);
  return std::vector<Request>(count, request);
}

}  // namespace

Param suite_param() {
  return {.name = "suite",
          .type = Type::path,
          .description =
              "A folder of problems. The kernels are then folders of candidates, named after their "
              "problems; with none, each problem meets itself. Run it again to resume."};
}

Json run_suite(const Request& request, const fs::path& problems, const std::vector<fs::path>& candidates,
               const fs::path& output_folder, const Work& work) {
  const SuiteFiles suite = find_suite(problems, candidates);
  const fs::path folder = folder_for(request, problems, candidates, output_folder);
  Results results(folder / "results.jsonl", suite);
  const std::size_t count = suite.problems.size();
  std::vector<Request> lanes = lanes_for(request, count, work);
  const auto judge_problem = [&](std::size_t index, std::size_t lane, const Work& outer) {
    const SuiteProblem& problem = results.open()[index];
    if (problem.candidates.empty()) return;
    Work inner = outer;
    inner.on_progress = [&](std::string_view message) {
      outer.step(fmt::format("[{}/{}] {}: {}", index + 1, count, shorten(problem.id, 40), message));
    };
    if (request.settings.environment == "local" && !lanes[lane].fork_server &&
        judge::is_python_problem(problem.file)) {
      const Turn turn(Turn::Kind::alongside, inner);
      lanes[lane].fork_server =
          std::make_shared<judge::ForkServer>(optional_argument<std::string>(request.options, "python"),
                                              folder / "python.log", run_options().sandboxed, inner);
    }
    results.add(index, lines_for(lanes[lane], problem, folder / "problems", inner));
  };
  run_in_lanes(count, lanes.size(), judge_problem, work);

  Json summary = {{"schema_version", k_suite_schema_version},
                  {"pinyon_version", version()},
                  {"mode", "suite"},
                  {"suite", normal_path(problems)}};
  summary.update(summarise_suite(results.store()));
  summary.update({{"resumed", results.resumed()},
                  {"warnings", request.settings.warnings},
                  {"results", folder / "results.jsonl"},
                  {"workspace", folder}});
  if (!suite.unmatched.empty()) {
    summary["warnings"].push_back(
        fmt::format("{} of the candidates' files belong to no problem, such as {}; name each after its "
                    "problem, or put it "
                    "in a folder of that name.",
                    suite.unmatched.size(), suite.unmatched.front().string()));
  }
  write_file(folder / "suite_report.json", to_text(summary, 2) + "\n");
  return summary;
}

}  // namespace pinyon::tools::kernels
