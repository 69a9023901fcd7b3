#include "base/sandbox.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/hash.hpp"
#include "base/paths.hpp"
#include "base/root.hpp"
#include "base/secret_names.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace embedded {
std::string_view sandbox_library();
}

namespace {

using sandbox::Access;

// Lists of words, with spaces between them.
constexpr std::string_view k_system_folders = "/usr /bin /sbin /lib /lib32 /lib64 /opt /sys /nix /gnu /snap";
constexpr std::string_view k_system_files =
    "/etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/alternatives /etc/localtime /etc/passwd "
    "/etc/group "
    "/etc/nsswitch.conf /etc/os-release /etc/debian_version /etc/lsb-release /etc/nvcc.profile /etc/OpenCL "
    "/etc/perl /etc/clang /run/nvidia /run/opengl-driver /proc/cpuinfo /proc/meminfo /proc/stat "
    "/proc/devices "
    "/proc/modules /proc/filesystems /proc/driver /proc/sys";
constexpr std::string_view k_devices =
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/kfd /dev/dri /dev/dxg";
constexpr std::string_view k_secret_system_files = "/etc/shadow /etc/gshadow /etc/ssh /run/secrets /run/user";
constexpr std::string_view k_secret_home_files =
    ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .bash_history .zsh_history "
    ".config/gcloud .config/gh .cache/huggingface/token .cache/huggingface/stored_tokens .ray";
/// How the names of the variables start that steer compilers, loaders, GPUs and numerical libraries.
constexpr std::string_view k_kernel_variables =
    "PATH HOME USER LOGNAME LANG LC_ TZ LD_ CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "COMPILER_PATH "
    "GCC_ CC CXX CFLAGS CPPFLAGS LDFLAGS MAX_JOBS CUDA CUBLAS CUDNN CUTLASS NVCC_ NVIDIA_ HIP ROC HSA_ AMD_ "
    "GPU_ "
    "MIOPEN_ DEVICE_LIB_PATH OMP_ GOMP_ KMP_ MKL_ OPENBLAS_ ONEDNN_ DNNL_ ATEN_ GLIBC_ MALLOC_ PYTHON PYENV_ "
    "VIRTUAL_ENV CONDA_PREFIX CONDA_BUILD_SYSROOT SPACK_ROOT EBROOT TORCH PYTORCH_ TRITON_";
constexpr std::string_view k_code_suffixes =
    ".py .c .cpp .cu .hip .h .hpp .cuh .so .a .json .jsonl .yml .yaml";
constexpr std::string_view k_cache_variables =
    "TRITON_CACHE_DIR TORCH_EXTENSIONS_DIR TORCHINDUCTOR_CACHE_DIR CUDA_CACHE_PATH CCACHE_DIR "
    "MIOPEN_USER_DB_PATH "
    "MIOPEN_CUSTOM_CACHE_DIR MPLCONFIGDIR";

std::vector<std::string_view> words(std::string_view list) {
  return split(list, ' ');
}

bool is_secret(const std::string& name, std::string_view value) {
  const std::size_t scheme = value.find("://");
  const bool has_login =
      scheme != std::string_view::npos && contains(split(value.substr(scheme + 3), '/').front(), "@");
  return has_login || may_name_a_secret(name);
}

bool is_for_kernels(const std::string& name) {
  static const std::vector<std::string_view> starts = words(k_kernel_variables);
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool is_command(SandboxKind kind) {
  return kind == SandboxKind::command || kind == SandboxKind::profiler;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

const std::vector<fs::path>& nvidia_devices() {
  static const std::vector<fs::path> devices = [] {
    std::vector<fs::path> found = entries_of("/dev");
    std::erase_if(found, [](const fs::path& path) { return !path.string().starts_with("/dev/nvidia"); });
    return found;
  }();
  return devices;
}

class Plan {
 public:
  void add(Access access, const fs::path& path) {
    const std::string text = normal_path(path).string();
    if (!contains(text, "\n")) m_lines.emplace(text, static_cast<char>(access));
  }

  /// Rules can only allow, so a folder that holds something hidden is allowed entry by entry.
  void read_all_but(const fs::path& path, const std::vector<fs::path>& hidden) {
    std::error_code ignored;
    const fs::path real = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored) : path;
    const auto covers_it = [&](const fs::path& each) { return is_within(real, each); };
    const auto lies_in_it = [&](const fs::path& each) { return is_within(each, real); };
    if (std::ranges::any_of(hidden, covers_it)) return;
    if (std::ranges::none_of(hidden, lies_in_it)) return add(Access::read, path);
    if (real != path) return;
    for (const fs::path& entry : entries_of(path)) read_all_but(entry, hidden);
  }

  std::string text(SandboxKind kind) const {
    std::string text(1, static_cast<char>(kind));
    for (const auto& [path, access] : m_lines) (text += {'\n', access}) += path;
    return text;
  }

 private:
  std::set<std::pair<std::string, char>> m_lines;
};

void open_all_but_secrets(Plan& plan) {
  std::vector<fs::path> hidden{"/dev"};
  const auto hide = [&](const fs::path& path) {
    if (std::error_code error; fs::exists(path, error)) hidden.push_back(fs::canonical(path, error));
  };
  for (const std::string_view path : words(k_secret_system_files)) hide(path);
  if (const auto home = environment_variable("HOME")) {
    for (const std::string_view name : words(k_secret_home_files)) hide(fs::path(*home) / name);
  }
  plan.read_all_but("/", hidden);
  plan.add(Access::list, "/");
}

/// Opens a place that holds code, but not the secrets that people keep beside it.
void open_code(Plan& plan, const fs::path& path) {
  std::error_code ignored;
  std::vector<fs::path> hidden;
  if (is_too_wide(path)) {
    for (const fs::path& entry : entries_of(path)) {
      const bool is_code = std::ranges::count(words(k_code_suffixes), entry.extension().string()) > 0;
      if (entry.filename().native().starts_with('.') ||
          !(is_code || fs::exists(entry / "__init__.py", ignored)))
        continue;
      plan.add(Access::read, entry);
    }
  } else {
    for (const char* name : {".env", ".git"}) {
      if (!is_system_path(path) && fs::exists(path / name, ignored))
        hidden.push_back(normal_path(path / name));
    }
    if (hidden.empty()) return plan.add(Access::read, path);
    plan.read_all_but(normal_path(path), hidden);
  }
  plan.add(Access::list, path);
}

void open_system(Plan& plan, const Environment& variables) {
  for (const std::string_view list : {k_system_folders, k_system_files}) {
    for (const std::string_view path : words(list)) plan.add(Access::read, path);
  }
  for (const auto& [name, value] : variables) {
    for (const std::string_view path : split(value, ':')) {
      if (path.starts_with('/') && !is_system_path(path) && !is_too_wide(path)) plan.add(Access::read, path);
    }
  }
}

}  // namespace

Environment own_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* sign = std::strchr(*entry, '='))
      variables.emplace(std::string(*entry, static_cast<std::size_t>(sign - *entry)), sign + 1);
  }
  return variables;
}

fs::path SandboxSession::scratch_for(const std::string& name) {
  const std::lock_guard lock(m_mutex);
  if (!m_scratch) m_scratch.emplace();
  fs::path folder = m_scratch->path() / hash_hex(name, 8);
  make_folders(folder);
  return folder;
}

void SandboxSession::record(sandbox::Held held) {
  constexpr sandbox::Held k_means = sandbox::k_by_landlock | sandbox::k_by_namespaces | sandbox::k_by_seccomp;
  const std::lock_guard lock(m_mutex);
  m_held = m_held ? (*m_held & held) | ((*m_held | held) & k_means) : held;
}

std::optional<sandbox::Held> SandboxSession::held() const {
  const std::lock_guard lock(m_mutex);
  return m_held;
}

Environment Sandbox::environment() const {
  Environment variables = scratch_variables();
  for (const auto& [name, value] : own_environment()) {
    if ((is_command(kind) || is_for_kernels(name)) && !is_secret(name, value)) variables.emplace(name, value);
  }
  return variables;
}

Environment Sandbox::scratch_variables() const {
  Environment variables{{"TMPDIR", scratch}};
  if (kind == SandboxKind::kernel) variables["HOME"] = scratch;
  for (const std::string_view name : words(k_cache_variables))
    variables.emplace(name, scratch / to_lower(name));
  return variables;
}

std::string Sandbox::plan(const Environment& added_variables) const {
  if (!session || kind == SandboxKind::launcher) return "";
  Plan plan;
  if (is_command(kind) && root_folder().empty()) {
    open_all_but_secrets(plan);
  } else {
    Environment variables = added_variables;
    variables.merge(environment());
    std::erase_if(variables, [&](const auto& variable) {
      return is_within(variable.second, scratch) ||
             !(is_for_kernels(variable.first) || added_variables.contains(variable.first));
    });
    open_system(plan, variables);
  }
  // NVIDIA's driver writes its threads' names to /proc, and a command's processes have no numbers yet.
  if (is_command(kind)) {
    plan.add(nvidia_devices().empty() ? Access::read : Access::device, "/proc");
    plan.add(Access::write, "/dev/shm");
    if (!root_folder().empty()) plan.add(Access::read, root_folder());
  } else {
    plan.add(Access::device, "/proc/self");
  }
  for (const std::string_view path : words(k_devices)) plan.add(Access::device, path);
  for (const fs::path& path : nvidia_devices()) plan.add(Access::device, path);
  for (const fs::path& path : readable) open_code(plan, path);
  for (const auto* paths : {&writable, &session->allowed()}) {
    for (const fs::path& path : *paths) plan.add(Access::write, path);
  }
  plan.add(Access::write, scratch);
  return plan.text(kind);
}

fs::path sandbox_library() {
  const std::string_view bytes = embedded::sandbox_library();
  fs::path library = cache_folder() / "sources" / ("sandbox-" + hash_hex(bytes, 8) + ".so");
  if (!fs::exists(library)) write_file(library, bytes);
  return library;
}

bool is_too_wide(const fs::path& folder) {
  const fs::path path = normal_path(folder);
  return is_within(normal_path(environment_variable("HOME").value_or("/")), path) || path == "/tmp" ||
         path == "/var/tmp" || path == "/home" || path == "/etc";
}

bool is_system_path(const fs::path& path) {
  static const std::vector<std::string_view> folders = words(k_system_folders);
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

}  // namespace pinyon
