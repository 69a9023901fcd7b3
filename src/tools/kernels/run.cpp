#include "tools/kernels/run.hpp"

#include "base/hash.hpp"
#include "base/lanes.hpp"
#include "base/os.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/turn.hpp"
#include "base/units.hpp"
#include "base/version.hpp"
#include "hardware/machine.hpp"
#include "judge/compile/toolchain.hpp"
#include "judge/groups.hpp"
#include "tools/kernels/conclusion.hpp"
#include "tools/kernels/evaluation.hpp"
#include "tools/kernels/judgement_json.hpp"
#include "tools/kernels/kernel_config.hpp"
#include "tools/kernels/python_request.hpp"
#include "tools/kernels/scores.hpp"
#include "tools/kernels/shipping.hpp"
#include "tools/runner/options.hpp"

namespace pinyon::tools::kernels {
namespace {

constexpr int k_schema_version = 1;
/// A compile command may build a whole library.
constexpr Seconds k_compile_command_limit{3600};

const char* name_of(Mode mode) {
  return mode == Mode::analyze ? "analyze" : "compare";
}

/// A path as the user would type it here.
std::string typed(const fs::path& path) {
  const std::string relative = fs::absolute(path).lexically_proximate(fs::current_path()).string();
  return relative.starts_with("..") || relative.starts_with('-') ? fs::absolute(path).string() : relative;
}

/// Files of one name, and entries of one id, get labels that differ.
void label_distinctly(Request& request) {
  std::map<std::string, int> uses;
  for (const Entry& entry : request.entries) ++uses[entry.kernel.id];
  std::map<std::string, int> seen;
  for (Entry& entry : request.entries) {
    std::string& id = entry.kernel.id;
    if (uses[id] > 1 && !request.kernel_config) id = typed(entry.kernel.sources.front());
    if (const int count = ++seen[id]; count > 1) id += fmt::format(" ({})", count);
  }
}

void settle_compile_commands(Request& request, const judge::BuildOptions& options, const Work& work) {
  for (Entry& entry : request.entries) {
    judge::Kernel& kernel = entry.kernel;
    if (judge::is_python(kernel.language)) {
      kernel.compile.clear();
    } else if (kernel.compile.empty() && !kernel.sources.empty() && request.settings.default_compile &&
               !request.problem && !request.python_problem) {
      const std::vector<std::string> paths(kernel.sources.begin(), kernel.sources.end());
      const std::string stem = paths.size() == 1 ? kernel.sources.front().stem().string()
                                                 : "kernel_" + hash_hex(join(paths, {"\0", 1}), 8);
      kernel.compile = {
          judge::default_compile_command(kernel, options, kernel.folder / (stem + ".out"), work)};
    }
  }
}

/// A job with all but its kernels.
judge::Job empty_job(const Request& request, const Workspace& workspace) {
  const Json& options = request.options;
  judge::Job job{.problem = request.problem, .timed = request.timed, .workspace = workspace.folder};
  job.build.flags = split_words(optional_argument<std::string>(options, "cflags").value_or(""));
  job.build.arch = optional_argument<std::string>(options, "arch");
  job.seed = optional_argument<std::uint64_t>(options, "seed")
                 .value_or(random_bits() >> 16);  // exact in any JSON reader
  job.thorough = options.value("thorough", false);
  if (const auto seconds = optional_argument<double>(options, "timeout")) job.time_limit = Seconds(*seconds);
  if (request.python_problem) job.python.emplace();
  if (const auto precision = precision_option(options); precision && job.problem)
    job.problem->precision = precision;
  if (!request.problem && !request.python_problem) {
    if (!job.time_limit && request.settings.time_limit_seconds)
      job.time_limit = Seconds(*request.settings.time_limit_seconds);
    job.build_time_limit = job.time_limit.value_or(k_compile_command_limit);
  }
  if (const auto mib = optional_argument<double>(options, "memory_limit"))
    job.memory_bytes = *mib * (1 << 20);
  job.parallel_builds = request.settings.workers.value_or(os::usable_cpus().size());
  job.parallel_checks = request.settings.workers.value_or(1);
  return job;
}

/// The kernel with this file, which joins the job if it is not in it.
std::size_t kernel_for(judge::Job& job, const fs::path& path, bool may_share, const Work& work) {
  judge::Kernel kernel = entry_for_file(path, Mode::analyze, 0).kernel;
  if (!fs::is_regular_file(path)) throw bad_input("{}: there is no such kernel file", path.string());
  const auto found = std::ranges::find(job.kernels, kernel.sources, &judge::Kernel::sources);
  if (may_share && found != job.kernels.end()) return static_cast<std::size_t>(found - job.kernels.begin());
  if (!job.problem && !job.python)
    throw bad_input("{} has no test command; to time against it, make it one of the kernels", path.string());
  kernel.language = choose_language(std::nullopt, kernel, work);
  kernel.competes = false;
  job.kernels.push_back(std::move(kernel));
  return job.kernels.size() - 1;
}

/// One job of a request, whose competing kernels are the request's from `first` on.
struct Part {
  std::size_t first;
  judge::Job job;
  Evaluation evaluation;
};

/// Kernels that are analysed without a reference have nothing to do with each other, so each is a part.
std::vector<Part> parts_of(const Request& request, const judge::Job& blank, const Work& work) {
  const std::size_t count = request.mode == Mode::compare || request.reference ? request.entries.size() : 1;
  const auto only = optional_argument<std::size_t>(request.options, k_only_kernel);
  std::vector<Part> parts;
  for (std::size_t first = 0; first < request.entries.size(); first += count) {
    if (only && first != only) continue;
    judge::Job& job = parts.emplace_back(Part{first, blank}).job;
    for (const Entry& entry : std::span(request.entries).subspan(first, count))
      job.kernels.push_back(entry.kernel);
    if (request.mode == Mode::compare) job.baseline = job.reference = request.baseline;
    if (request.reference) job.baseline = job.reference = kernel_for(job, *request.reference, false, work);
    if (request.time_against) job.baseline = kernel_for(job, *request.time_against, true, work);
  }
  return parts;
}

void judge_part(Request& request, Part& part, const Work& work) {
  const Turn turn(Turn::Kind::alongside, work);
  DeviceUse devices(part.job, request.settings, work);
  if (part.job.python) add_python_problem(request, part.job, work);
  part.evaluation = evaluate(request, part.job, part.first, devices, work);
}

std::string repeat_command(const Request& request, const judge::Job& job, const judge::Kernel& kernel) {
  std::vector<std::string> words{"pinyon", name_of(request.mode)};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  if (request.kernel_config) {
    add("-k", typed(*request.kernel_config));
    if (request.baseline != 0) add("--baseline", std::to_string(request.baseline));
  } else {
    if (request.mode == Mode::compare) words.push_back(typed(job.kernels[request.baseline].sources.front()));
    words.push_back(typed(kernel.sources.front()));
    if (judge::language_of(kernel.sources.front()) != kernel.language)
      add("--type", to_lower(type_name(kernel.language)));
  }
  if (request.reference) add("--reference", typed(*request.reference));
  if (request.problem_file) add("--problem", typed(*request.problem_file));
  for (const char* name : {"cflags", "arch", "timeout", "memory_limit"}) {
    const Json value = request.options.value(name, Json());
    std::string flag = std::string("--") + name;
    std::ranges::replace(flag, '_', '-');
    if (!value.is_null())
      words.push_back(flag + "=" + (value.is_string() ? value.get<std::string>() : to_text(value)));
  }
  std::ranges::move(python_flags(request.options), std::back_inserter(words));
  if (request.options.value("sanitize", false)) words.emplace_back("--sanitize");
  if (job.thorough) words.emplace_back("--thorough");
  add("--seed", std::to_string(job.seed));
  return shell_join(words);
}

/// Adds what one job found to the report. The kernels that compete are the request's, from `first` on.
void add_findings(Json& report, const Request& request, const judge::Job& job,
                  const judge::Judgement& judgement, std::size_t first, Json& states) {
  for (std::size_t i = 0; i < job.kernels.size(); ++i) {
    const judge::Kernel& kernel = job.kernels[i];
    Json entry = judgement_json(job, kernel, judgement.kernels[i], repeat_command(request, job, kernel));
    if (job.kernels.size() == 1) entry["speedup"] = nullptr;  // it was timed against itself
    report[kernel.competes ? "judgement" : "other_kernels"].push_back(std::move(entry));
    if (kernel.competes)
      states.push_back(state_json(request, request.entries[first + i], judgement.kernels[i]));
  }
  if (judgement.baseline && job.kernels.size() > 1) report["baseline"] = job.kernels[*judgement.baseline].id;
  if (job.problem && job.reference) report["reference"] = job.kernels[*job.reference].id;
  if (judgement.control) report["control"] = speedup_json(judgement.control);
  if (!judgement.proof.empty()) report["bound_proof"] = proof_json(judgement.proof);
  for (const std::string& note : judgement.notes) report["warnings"].push_back(note);
}

Json comparison_json(const Request& request, const judge::Job& job, const Evaluation& evaluation, Json states,
                     Json& report) {
  judge::Judgement judgement = evaluation.judgement;
  report["conclusion"] = conclusion(job, judgement);
  const auto scores = weighted_scores(request, evaluation);
  const std::vector<std::size_t> by_score = rank_by_score(scores);
  if (request.settings.winner_by_score && !by_score.empty()) {
    const std::size_t best = by_score.front();
    if (best != judgement.winner) {
      const bool slower = std::ranges::count(judgement.tied, best) == 0;
      report["warnings"].push_back(fmt::format(
          "{} wins by its weighted score, as 'winner_strategy: perf_score' asks, but it is {}.",
          job.kernels[best].id, slower ? "slower than the fastest kernel" : "not measurably faster"));
    }
    judgement.winner = best;
    judgement.tied.clear();
  }
  Json correctness = Json::array();
  Json shown_scores = Json::array();
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    correctness.push_back(judgement.kernels[i].is_correct());
    shown_scores.push_back(rounded_or_null(scores[i]));
  }
  Json rankings = Json::array();
  for (const std::size_t kernel : by_score) rankings.push_back(Json::array({kernel, shown_scores[kernel]}));
  const bool all_correct = std::ranges::count(correctness, Json(false)) == 0;
  return {{"kernel_results", std::move(states)},
          {"comparison_metrics",
           {{"correctness", correctness}, {"all_correct", all_correct}, {"perf_scores", shown_scores}}},
          {"winner", judgement.winner},
          {"tie", judgement.tied},
          {"rankings", rankings},
          {"summary", magpie_summary(request, judgement)}};
}

}  // namespace

Workspace make_workspace(Mode mode, const std::string& first_id, const fs::path& parent) {
  return Workspace::create(parent, mode == Mode::compare ? "compare" : "analyze_" + first_id);
}

Json run_request(Request request, const Workspace& workspace, const Work& work) {
  if (request.settings.environment != "local") return run_elsewhere(request, workspace, work);
  const judge::Job blank = empty_job(request, workspace);
  label_distinctly(request);
  settle_compile_commands(request, blank.build, work);
  make_folders(workspace.folder / "performance");
  write_file(workspace.folder / "config.yaml", describe_kernels(request.entries));

  Json report = {{"schema_version", k_schema_version}, {"pinyon_version", version()},
                 {"mode", name_of(request.mode)},      {"timestamp", workspace.timestamp},
                 {"workspace", workspace.folder},      {"seed", blank.seed},
                 {"judgement", Json::array()},         {"warnings", request.settings.warnings}};
  const std::shared_ptr<SandboxSession> sandbox = new_sandbox_session();
  std::vector<Part> parts = parts_of(request, blank, work);
  std::vector<judge::Kernel> first_kernels;
  for (Part& part : parts) {
    for (judge::Kernel& kernel : part.job.kernels) kernel.sandbox = sandbox;
    first_kernels.push_back(part.job.kernels.front());
  }
  const std::vector<std::vector<std::size_t>> groups = judge::independent_groups(first_kernels);
  // Each lane keeps a Python of its own in its request.
  std::vector<Request> lanes(std::min(groups.size(), blank.parallel_checks), request);
  const auto judge_group = [&](std::size_t group, std::size_t lane, const Work& own) {
    for (const std::size_t i : groups[group]) judge_part(lanes[lane], parts[i], own);
  };
  run_in_lanes(groups.size(), lanes.size(), judge_group, work);
  Json states = Json::array();
  for (const auto& [first, job, evaluation] : parts) {
    if (job.problem) report["problem"] = problem_json(*job.problem);
    add_findings(report, request, job, evaluation.judgement, first, states);
    add_evaluation(request, job, evaluation, report, states, work);
    report["results"] =
        request.mode == Mode::compare ? comparison_json(request, job, evaluation, states, report) : states;
  }
  describe_sandbox(sandbox.get(), report);
  write_file(workspace.folder / fmt::format("{}_report.json", name_of(request.mode)),
             to_text(report, 2) + "\n");
  return report;
}

}  // namespace pinyon::tools::kernels
