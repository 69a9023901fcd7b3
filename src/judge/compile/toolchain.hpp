// The command lines that turn sources into a library that the host can load.
#pragma once

#include <string>
#include <vector>

#include "judge/job.hpp"

namespace pinyon::judge {

bool runs_on_gpu(Language language);
bool is_python(Language language);
bool is_header(const fs::path& path);

/// What a file's suffix and includes say, if anything.
std::optional<Language> language_of(const fs::path& source);
/// For source text, which has no suffix to say it.
Language language_of_text(std::string_view text);
const char* suffix_of(Language language);

struct Toolchain {
  fs::path compiler;
  std::vector<std::string> compile_flags;
  std::vector<std::string> link_flags;
  std::map<std::string, std::string> env;
  /// All else that decides what the compiler makes: its file, its version and the CPU.
  std::string identity;

  std::vector<std::string> compile_command(const fs::path& source, const fs::path& object) const;
  std::vector<std::string> link_command(const std::vector<fs::path>& objects, const fs::path& library) const;
};

/// Throws bad_input if the compiler is missing.
Toolchain choose_toolchain(const Kernel& kernel, const BuildOptions& options, const Work& work);

/// One command that makes a program of the kernel's sources, for a test command to run.
std::vector<std::string> default_compile_command(const Kernel& kernel, const BuildOptions& options,
                                                 const fs::path& program, const Work& work);

}  // namespace pinyon::judge
