#include "judge/compile/reach.hpp"

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"

namespace pinyon::judge {
namespace {

void add_paths(std::vector<fs::path>& paths, const std::vector<fs::path>& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

/// A compiler, and the parts of the installation whose `bin` holds it.
std::vector<fs::path> installation_of(const fs::path& compiler) {
  std::vector<fs::path> paths;
  for (const fs::path& program : {compiler, fs::canonical(compiler)}) {
    const fs::path prefix = program.parent_path().parent_path();
    if (is_system_path(program)) continue;
    paths.push_back(program);
    if (program.parent_path().filename() == "bin" && !is_too_wide(prefix)) paths.push_back(prefix);
  }
  return paths;
}

}  // namespace

Sandbox sandbox_for_running(const Kernel& kernel, const Toolchain& toolchain) {
  Sandbox sandbox{kernel.sandbox, SandboxKind::kernel, installation_of(toolchain.compiler)};
  add_paths(sandbox.readable, paths_named(toolchain.link_flags, kernel.folder));
  return sandbox;
}

Sandbox sandbox_for_compiling(const Kernel& kernel, const Toolchain& toolchain, const fs::path& scratch) {
  if (!kernel.sandbox) return {};
  Sandbox sandbox = sandbox_for_running(kernel, toolchain);
  const std::vector<fs::path> named = paths_named(toolchain.compile_flags, kernel.folder);
  add_paths(sandbox.readable, named);
  add_paths(sandbox.readable, with_included_files(kernel.sources, named));
  sandbox.writable = {scratch};
  return sandbox;
}

std::vector<fs::path> installed_compilers() {
  std::vector<fs::path> paths;
  for (const char* name : {"c++", "nvcc", "hipcc"}) {
    if (const auto compiler = find_program(name)) add_paths(paths, installation_of(*compiler));
  }
  return paths;
}

std::string sandbox_hint(const Sandbox& sandbox, const ProcessResult& result) {
  const auto was_said = [&](const char* words) {
    return contains(result.err, words) || contains(result.out, words);
  };
  const auto signs = {"Permission denied", "Read-only file system", "Network is unreachable",
                      "name resolution"};
  if (!sandbox || std::ranges::none_of(signs, was_said)) return "";
  return " It ran in the sandbox: --sandbox-allow opens a path, and --no-sandbox turns it off.";
}

}  // namespace pinyon::judge
