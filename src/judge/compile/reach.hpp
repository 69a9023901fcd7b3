// What a sandboxed kernel and its compiler need to read, beside the system.
#pragma once

#include "judge/compile/toolchain.hpp"

namespace pinyon::judge {

/// For the built kernel: the compiler's own libraries, and those that the flags name.
Sandbox sandbox_for_running(const Kernel& kernel, const Toolchain& toolchain);

/// For the compiler, which a source can tell to read any file: also the sources and what they include.
Sandbox sandbox_for_compiling(const Kernel& kernel, const Toolchain& toolchain, const fs::path& scratch);

/// The compilers that a library finds on the PATH by itself, with their headers and libraries.
std::vector<fs::path> installed_compilers();

/// A sentence for a process that failed and seems to have been refused something; else nothing.
std::string sandbox_hint(const Sandbox& sandbox, const ProcessResult& result);

}  // namespace pinyon::judge
