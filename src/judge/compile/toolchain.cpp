#include "judge/compile/toolchain.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "hardware/machine.hpp"

namespace pinyon::judge {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// A .c file that declares its entry as C++ does is built as C++.
bool is_c(const Kernel& kernel) {
  const auto in_c = [](const fs::path& path) {
    if (path.extension() != ".c" || !fs::is_regular_file(path)) return false;
    const std::string text = read_text_file(path);
    return !contains(text, "extern \"C\"") || contains(text, "__cplusplus");
  };
  return kernel.language == Language::cpp && std::ranges::all_of(kernel.sources, in_c);
}

/// The first of the usual names and places that exists, else the first.
std::string compiler_name(const Kernel& kernel, const BuildOptions& options) {
  if (options.compiler) return *options.compiler;
  Words names = is_c(kernel) ? Words{"gcc", "clang", "cc"} : Words{"g++", "clang++", "c++"};
  if (kernel.language == Language::cuda) {
    names = {"nvcc", environment_variable("CUDA_HOME").value_or("/usr/local/cuda") + "/bin/nvcc"};
  } else if (kernel.language == Language::hip) {
    names = {"hipcc", environment_variable("ROCM_PATH").value_or("/opt/rocm") + "/bin/hipcc"};
  }
  const auto found =
      std::ranges::find_if(names, [](const std::string& name) { return find_program(name).has_value(); });
  return found == names.end() ? names.front() : *found;
}

/// `arch` counts for the kernels of its own kind. Without a GPU, they are built for a common one, to show
/// their registers and spills.
std::string architecture_flag(Language language, const BuildOptions& options, const Work& work) {
  const std::string arch = options.arch.value_or("");
  const bool nvidia = arch.starts_with("sm_") || arch.starts_with("compute_");
  const bool amd = arch.starts_with("gfx");
  if (language == Language::cuda) {
    return "-arch=" +
           (nvidia ? arch : hardware::gpu_architecture(hardware::GpuVendor::nvidia, work).value_or("sm_90"));
  }
  if (language == Language::hip) {
    return "--offload-arch=" +
           (amd ? arch : hardware::gpu_architecture(hardware::GpuVendor::amd, work).value_or("gfx90a"));
  }
  return "-march=" + (arch.empty() || nvidia || amd ? "native" : arch);
}

/// The runtime must be shared with the device shim, and found without LD_LIBRARY_PATH.
Words cuda_runtime_flags(const fs::path& compiler) {
  Words flags{"-cudart", "shared"};
  for (const char* name : {"lib64", "lib"}) {
    const fs::path folder = fs::canonical(compiler).parent_path().parent_path() / name;
    if (fs::exists(folder / "libcudart.so"))
      append(flags, {"-L" + folder.string(), "-Xlinker", "-rpath=" + folder.string()});
  }
  return flags;
}

std::string identity_of(const Toolchain& chain, const Work& work) {
  const ProcessResult version =
      run_process({{chain.compiler.string(), "--version"}, {}, chain.env}, Seconds(60), work);
  std::string identity = fmt::format(
      "{} {} {}\n{}\n{}", chain.compiler.string(), fs::file_size(chain.compiler),
      fs::last_write_time(chain.compiler).time_since_epoch().count(), version.out, hardware::cpu_identity());
  for (const char* variable :
       {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_PREPEND_FLAGS",
        "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "HIPCC_COMPILE_FLAGS_APPEND"}) {
    identity += environment_variable(variable).value_or("") + "\n";
  }
  for (const auto& [variable, value] : chain.env) {
    // Which GPU a run happens to get changes nothing that is built.
    if (!variable.ends_with("_VISIBLE_DEVICES") && !variable.starts_with("PINYON_"))
      identity += variable + "=" + value + "\n";
  }
  return identity;
}

bool imports(std::string_view text, const std::string& module) {
  return std::ranges::any_of(split_lines(text), [&](std::string_view line) {
    return (trim(line).starts_with("import ") || trim(line).starts_with("from ")) &&
           contains(line, " " + module);
  });
}

bool includes_hip(std::string_view text) {
  return std::ranges::any_of(split_lines(text), [](std::string_view line) {
    return trim(line).starts_with('#') && (contains(line, "<hip/") || contains(line, "\"hip/"));
  });
}

}  // namespace

bool runs_on_gpu(Language language) {
  return language == Language::cuda || language == Language::hip;
}

bool is_python(Language language) {
  return language == Language::pytorch || language == Language::triton;
}

bool is_header(const fs::path& path) {
  const fs::path suffix = path.extension();
  return suffix == ".h" || suffix == ".hh" || suffix == ".hpp" || suffix == ".cuh";
}

std::optional<Language> language_of(const fs::path& source) {
  const std::string suffix = to_lower(source.extension().string());
  if (suffix == ".cu") return Language::cuda;
  if (suffix == ".hip") return Language::hip;
  // A solution or a definition holds its code as text, and a task names it.
  if (suffix == ".json" || suffix == ".yml" || suffix == ".yaml") {
    const bool triton = fs::is_regular_file(source) && contains(read_text_file(source), "import triton");
    return triton ? Language::triton : Language::pytorch;
  }
  const bool python = suffix == ".py";
  if (!python && suffix != ".c" && suffix != ".cc" && suffix != ".cpp" && suffix != ".cxx")
    return std::nullopt;
  const std::string text = fs::is_regular_file(source) ? read_text_file(source) : "";
  if (python) return imports(text, "triton") ? Language::triton : Language::pytorch;
  return includes_hip(text) ? Language::hip : Language::cpp;
}

Language language_of_text(std::string_view text) {
  if (imports(text, "triton")) return Language::triton;
  if (imports(text, "torch")) return Language::pytorch;
  if (includes_hip(text)) return Language::hip;
  return contains(text, "__global__") || contains(text, "<cuda_runtime") ? Language::cuda : Language::cpp;
}

const char* suffix_of(Language language) {
  if (is_python(language)) return ".py";
  return language == Language::hip ? ".hip" : language == Language::cuda ? ".cu" : ".cpp";
}

Toolchain choose_toolchain(const Kernel& kernel, const BuildOptions& options, const Work& work) {
  const std::string name = compiler_name(kernel, options);
  const auto compiler = find_program(name);
  if (!compiler) {
    throw bad_input(
        "the compiler '{}' was not found; install it, put it on PATH, or name another under "
        "'build: {{compiler: ...}}' in the problem",
        name);
  }
  Toolchain chain{*compiler, {is_c(kernel) ? "-std=gnu17" : "-std=c++20", "-O2"}, {"-shared"}, kernel.env};
  const std::string architecture = architecture_flag(kernel.language, options, work);
  if (kernel.language == Language::cuda) {
    append(chain.compile_flags,
           {architecture, "-Xcompiler", "-fPIC,-pthread,-fopenmp", "-Xptxas", "-v", "-x", "cu"});
    append(chain.link_flags, {architecture, "-Xcompiler", "-pthread,-fopenmp"});
    append(chain.link_flags, cuda_runtime_flags(*compiler));
  } else if (kernel.language == Language::hip) {
    append(chain.compile_flags, {architecture, "-fPIC", "-pthread", "-Rpass-analysis=kernel-resource-usage"});
    append(chain.link_flags, {architecture, "-pthread"});
    // hipcc hands the work to nvcc where it finds that and no AMD GPU.
    if (!environment_variable("HIP_PLATFORM")) chain.env.emplace("HIP_PLATFORM", "amd");
  } else {
    append(chain.compile_flags, {architecture, "-fPIC", "-pthread", "-fopenmp"});
    // -Bsymbolic, or a source's own function named `select` or `div` would give way to libc's.
    append(chain.link_flags, {"-pthread", "-fopenmp", "-Wl,-Bsymbolic-functions"});
  }
  append(chain.compile_flags, options.flags);
  append(chain.link_flags, options.flags);
  for (const fs::path& folder : options.include_dirs) chain.compile_flags.push_back("-I" + folder.string());
  append(chain.link_flags, options.libraries);
  if (is_c(kernel)) chain.link_flags.emplace_back("-lm");
  chain.identity = identity_of(chain, work);
  return chain;
}

Words Toolchain::compile_command(const fs::path& source, const fs::path& object) const {
  Words words{compiler.string()};
  append(words, compile_flags);
  append(words, {"-c", source.string(), "-o", object.string()});
  return words;
}

Words Toolchain::link_command(const std::vector<fs::path>& objects, const fs::path& library) const {
  Words words{compiler.string()};
  for (const fs::path& object : objects) words.push_back(object.string());
  append(words, link_flags);
  append(words, {"-o", library.string()});
  return words;
}

Words default_compile_command(const Kernel& kernel, const BuildOptions& options, const fs::path& program,
                              const Work& work) {
  Words words{compiler_name(kernel, options), "-O2"};
  if (!is_c(kernel)) words.emplace_back(runs_on_gpu(kernel.language) ? "-std=c++17" : "-std=c++20");
  words.push_back(architecture_flag(kernel.language, options, work));
  if (kernel.language == Language::hip) words.emplace_back("-g");
  if (kernel.language == Language::cpp) append(words, {"-pthread", "-fopenmp"});
  for (const fs::path& source : kernel.sources) words.push_back(source.string());
  append(words, options.flags);
  if (is_c(kernel)) words.emplace_back("-lm");
  append(words, {"-o", program.string()});
  return words;
}

}  // namespace pinyon::judge
