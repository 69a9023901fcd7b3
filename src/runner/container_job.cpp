#include "runner/container_job.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/os.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "runner/runtime.hpp"
#include "runner/transcript.hpp"
#include "runner/visit.hpp"

namespace pinyon::runner {
namespace {

/// A larger folder is mounted, not copied.
constexpr std::uint64_t k_largest_copied_bytes = 64 << 20;
constexpr std::uint64_t k_job_limit_bytes = std::uint64_t{2} << 30;
constexpr std::chrono::years k_no_limit{1};
/// With this status an engine says that it could not start the container.
constexpr int k_engine_failed = 125;

void mount_large_folders(Job& job, ContainerSpec& container) {
  std::ranges::sort(job.files);
  for (const fs::path& path : job.files) {
    const bool is_mounted = std::ranges::any_of(job.in_place, std::bind_front(is_within, path));
    if (is_mounted || carried_bytes(path, k_largest_copied_bytes) <= k_largest_copied_bytes) continue;
    job.in_place.push_back(path);
    container.mounts.push_back({path, path, fs::is_directory(path)});
  }
}

/// Each image keeps its builds from one job to the next. This machine's peaks and locks are the same for all.
void mount_cache(ContainerSpec& container) {
  const fs::path inside = "/pinyon/cache";
  const fs::path own = cache_folder() / "containers" / hash_hex(container.image, 8);
  container.mounts.push_back({own, inside, true});
  for (const char* part : {"peaks", "locks"}) {
    make_folders(own / part);
    make_folders(cache_folder() / part);
    container.mounts.push_back({cache_folder() / part, inside / part, true});
  }
  container.env["PINYON_CACHE_DIR"] = inside;
  container.options.insert(container.options.end(), {"--hostname", os::host_name()});
}

std::string last_line(const ProcessResult& result) {
  const std::string said = result.last_words();
  return said.empty() ? "" : ": " + said;
}

}  // namespace

Archive run_in_container(Job job, const Engine& engine, ContainerSpec container, const Work& work) {
  const fs::path runtime = "/pinyon/runtime";
  const fs::path job_folder = "/pinyon/job";
  mount_large_folders(job, container);
  const TemporaryFolder packed(cache_folder() / "containers");
  write_file(packed.path() / "job", job.archive(k_job_limit_bytes).pack());
  container.mounts.push_back({runtime_folder(), runtime});
  container.mounts.push_back({packed.path(), job_folder});
  mount_cache(container);
  container.folder = "/";
  container.options.insert(container.options.end(),
                           {"--user", "0:0", "--security-opt", "label=disable", "--log-driver", "none"});
  container.argv = runtime_command(runtime);
  container.argv.insert(container.argv.end(),
                        {k_job_command, job_folder / "job", "--runtime", runtime, "--in-container"});

  for (bool is_last_try = false;; is_last_try = true) {
    work.step("starting a container of " + container.image);
    container.name = container_name("job");
    Transcript transcript;
    ProcessSpec process = container_process(engine, container);
    process.output_bytes = 2 * job.result_bytes;
    process.on_output = [&](std::string_view block) { transcript.read(block, work); };
    const ProcessResult ended = run_process(process, k_no_limit, work);
    if (std::optional<Archive> result = transcript.result()) return std::move(*result);
    if (ended.code == k_engine_failed && transcript.bytes_read() == 0)
      throw failure("{} could not start a container of {}{}", engine.program.filename().string(),
                    container.image, last_line(ended));
    if (is_last_try)
      throw LostJob(fmt::format("the job was lost: on both tries its container ended early (it {}){}",
                                ended.cause, last_line(ended)));
  }
}

}  // namespace pinyon::runner
