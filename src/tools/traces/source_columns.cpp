#include "tools/traces/source_columns.hpp"

#include <algorithm>
#include <cctype>

#include "base/hash.hpp"
#include "base/names.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "trace/kinds.hpp"
#include "trace/sources/finder.hpp"

namespace pinyon::tools {
namespace {

struct Upstream {
  std::string_view name;
  std::string_view url;
  std::string_view kinds;  ///< Of the kernels that it may hold.
};

constexpr Upstream k_upstreams[] = {
    {"aiter", "https://github.com/ROCm/aiter", "aiter triton_jit"},
    {"pytorch", "https://github.com/pytorch/pytorch", "aten_native"},
    {"rocm-libraries", "https://github.com/ROCm/rocm-libraries", "ck_tile hip_cpp"},
    {"triton", "https://github.com/triton-lang/triton", "triton_jit"},
    {"vllm", "https://github.com/vllm-project/vllm", "triton_jit hip_cpp unknown"},
};

std::string_view kind_of(std::string_view name) {
  const auto has = [&](std::string_view part) { return contains(name, part); };
  if (name.starts_with("execute_context") || name.starts_with("## Call")) return "annotation";
  if (name.starts_with("Cijk_")) return "tensile_gemm";
  if (has("wvSplitK") || has("wvSpltK") || has("DeviceGemmWmma")) return "hip_cpp";
  if (name.starts_with("_ZN5aiter") || has("aiter::")) return "aiter";
  if (name.starts_with("_ZN7ck_tile") || has("ck_tile::")) return "ck_tile";
  if (has("void at::native::")) return "aten_native";
  if (has("triton_") && contains(name.substr(name.find("triton_") + 7), "_fused_")) return "inductor";
  if (trace::is_runtime_kernel(name) || (name.starts_with("void ") && has(".kd"))) return "hip_cpp";
  return name.ends_with(".kd") ? "triton_jit" : "unknown";
}

/// pinyon's kinds, in Magpie's spelling where it has one.
std::string_view category_of(std::string_view name) {
  if (kind_of(name) == "annotation") return "annotation";
  if (trace::is_runtime_kernel(name)) return "blit";
  const std::string_view kind = trace::kernel_kind(demangle(name));
  constexpr std::pair<std::string_view, std::string_view> k_spellings[] = {
      {"normalization", "layernorm"}, {"reduction", "reduce"}, {"routing", "router"}, {"other", "unknown"}};
  for (const auto& [ours, theirs] : k_spellings) {
    if (kind == ours) return theirs;
  }
  return kind;
}

/// Why a name has no source in any repository; empty if it may have one.
std::string_view why_sourceless(std::string_view name) {
  if (kind_of(name) == "annotation" || name.starts_with("Memcpy ") || name.starts_with("Memset "))
    return "not_a_kernel";
  if (kind_of(name) == "tensile_gemm") return "generated_by_tensile";
  if (kind_of(name) == "inductor") return "generated_by_inductor";
  return trace::is_runtime_kernel(name) ? "part_of_the_runtime" : "";
}

fs::path expanded(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(normal_path(with_home(path)), ignored);
}

/// Returns what went wrong, if anything. An interrupted clone never appears under the final name.
std::optional<std::string> clone(const Upstream& upstream, const fs::path& base, const Work& work) {
  work.step(fmt::format("cloning {}", upstream.url));
  make_folders(base);
  const fs::path partial = base / fmt::format(".pinyon-{:x}.partial", random_bits());
  const ProcessResult result = run_process(
      {.argv = {"git", "clone", "--quiet", "--depth", "1", std::string(upstream.url), partial.string()},
       .env = {{"GIT_TERMINAL_PROMPT", "0"}}},
      Seconds(1800), work);
  std::error_code ignored;
  if (result.ok()) fs::rename(partial, base / upstream.name, ignored);
  fs::remove_all(partial, ignored);
  if (result.ok()) return std::nullopt;
  return fmt::format("cannot clone {}: git {}: {}", upstream.url, result.cause,
                     shorten(trim(result.err), 300));
}

std::vector<fs::path> find_repos(const std::vector<std::string>& kernels, const RepoSettings& settings,
                                 std::vector<std::string>& errors, const Work& work) {
  std::vector<fs::path> repos;
  for (const std::string& folder : settings.folders) {
    if (std::ranges::count(repos, expanded(folder)) == 0) repos.push_back(expanded(folder));
  }
  if (!repos.empty()) return repos;

  const fs::path base = expanded(settings.base_folder);
  std::error_code ignored;
  for (const Upstream& upstream : k_upstreams) {
    const auto needs = [&](const std::string& name) {
      return why_sourceless(name).empty() && contains(upstream.kinds, kind_of(name));
    };
    if (!settings.clone || fs::exists(base / upstream.name, ignored) || std::ranges::none_of(kernels, needs))
      continue;
    if (const auto error = clone(upstream, base, work)) errors.push_back(*error);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(base, ignored)) {
    if (entry.is_directory(ignored) && !entry.path().filename().string().starts_with('.'))
      repos.push_back(entry.path());
  }
  std::ranges::sort(repos);
  if (repos.empty()) {
    errors.push_back(fmt::format(
        "no repository is in {}, so no source was searched; name some with --kernel-source-repos, "
        "or set gap_analysis.auto_clone_repos in a config",
        base.string()));
  }
  return repos;
}

/// Writes paths as "$VLLM_DIR/csrc/x.cu".
class Paths {
 public:
  explicit Paths(const std::vector<fs::path>& repos) : m_repos(repos) {
    for (const fs::path& repo : repos) {
      std::string name = to_upper(repo.filename().string());
      std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      if (name.find_first_of("0123456789") == 0) name.insert(0, 1, '_');
      while (std::ranges::count(m_variables, "$" + name + "_DIR") > 0) name += "_2";
      m_variables.push_back("$" + name + "_DIR");
    }
  }

  const std::string& variable(std::size_t repo) const { return m_variables[repo]; }
  std::string repo_name(const trace::RepoFile& file) const { return m_repos[file.repo].filename().string(); }
  std::string of(const trace::RepoFile& file) const { return variable(file.repo) + "/" + file.path.string(); }
  std::string url(const trace::RepoFile& file) const {
    const Upstream* upstream = std::ranges::find(k_upstreams, repo_name(file), &Upstream::name);
    return upstream == std::end(k_upstreams)
               ? ""
               : fmt::format("{}/blob/HEAD/{}", upstream->url, file.path.string());
  }

 private:
  const std::vector<fs::path>& m_repos;
  std::vector<std::string> m_variables;
};

std::vector<std::string> row_of(const std::string& name, trace::KernelSource source, const Paths& paths) {
  const std::string sourceless(why_sourceless(name));
  if (!sourceless.empty()) source = {};
  const auto file_of = [&](const std::optional<trace::Symbol>& symbol) {
    return symbol ? paths.of(symbol->file) : "";
  };
  const auto name_of = [](const std::optional<trace::Symbol>& symbol) { return symbol ? symbol->name : ""; };

  std::string notes =
      source.definition
          ? (source.is_launcher ? "only the generic launcher: " : "defined as ") + source.definition->name
          : "";
  for (const trace::RepoFile& file : source.candidates)
    notes += (notes.empty() ? "defined in " : " and ") + paths.of(file);
  std::string command;
  if (source.test && source.test->path.extension() == ".py") {
    command = fmt::format(
        "cd \"{}\" && {}", paths.variable(source.test->repo),
        shell_join({source.test_uses_pytest ? "pytest" : "python", "./" + source.test->path.string()}));
  }
  return {source.is_triton ? "triton_jit" : std::string(kind_of(name)),
          std::string(category_of(name)),
          source.definition ? paths.repo_name(source.definition->file) : "",
          file_of(source.definition),
          source.definition ? paths.url(source.definition->file) : "",
          source.test ? paths.of(*source.test) : "",
          command,
          file_of(source.baseline),
          name_of(source.baseline),
          source.baseline ? "python_function" : "",
          file_of(source.triton_twin),
          name_of(source.triton_twin),
          shorten(notes, 500),
          source.definition    ? "resolved"
          : sourceless.empty() ? "unresolved"
                               : "unsupported",
          source.definition || !sourceless.empty() ? sourceless
          : source.candidates.empty()              ? "source_not_found"
                                                   : "source_ambiguous"};
}

}  // namespace

void RepoSettings::check() const {
  for (const std::string& folder : folders) {
    if (std::error_code ignored; !fs::is_directory(expanded(folder), ignored)) {
      throw bad_input("{}: no such folder; kernel_source_repos takes repositories on this machine", folder);
    }
  }
}

SourceColumns source_columns(const std::vector<std::string>& kernels, const RepoSettings& settings,
                             const Work& work) {
  SourceColumns columns{.titles = {"kind", "category", "source_repo", "source_file", "upstream_url",
                                   "test_file", "test_cmd", "baseline_ref_file", "baseline_ref_symbol",
                                   "baseline_ref_kind", "triton_ref_file", "triton_ref_symbol", "notes",
                                   "source_resolution", "source_error"}};
  const std::vector<fs::path> repos = find_repos(kernels, settings, columns.errors, work);
  const Paths paths(repos);
  for (std::size_t i = 0; i < repos.size(); ++i)
    columns.comments.push_back(fmt::format("# {}={}", paths.variable(i), repos[i].string()));
  const std::vector<trace::KernelSource> sources = trace::find_sources(kernels, repos, work);
  for (std::size_t i = 0; i < kernels.size(); ++i)
    columns.rows.push_back(row_of(kernels[i], sources[i], paths));
  return columns;
}

}  // namespace pinyon::tools
