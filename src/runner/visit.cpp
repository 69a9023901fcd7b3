#include "runner/visit.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "base/os.hpp"
#include "runner/runtime.hpp"
#include "runner/transcript.hpp"

namespace pinyon::runner {
namespace {

/// A container works as root in a part of the user's cache.
class ReturnOwnership {
 public:
  explicit ReturnOwnership(fs::path folder) : m_folder(std::move(folder)) {}
  ReturnOwnership(const ReturnOwnership&) = delete;
  ~ReturnOwnership() {
    struct stat owner{};
    if (stat(m_folder.c_str(), &owner) != 0 || owner.st_uid == geteuid()) return;
    std::error_code error;
    for (fs::recursive_directory_iterator each(m_folder, error), end; !error && each != end;
         each.increment(error)) {
      if (lchown(each->path().c_str(), owner.st_uid, owner.st_gid) != 0) each.disable_recursion_pending();
    }
  }

 private:
  fs::path m_folder;
};

}  // namespace

bool visit(const Visit& visit, const std::function<void(std::string_view text)>& print,
           const std::function<Json(const Json& request, const Json& settings, const fs::path& output,
                                    const Work&)>& perform,
           const Work& work) {
  const ReturnOwnership ownership(visit.in_container ? cache_folder() : fs::path());
  if (!visit.runtime.empty()) choose_libc(fs::absolute(visit.runtime), work);
  Archive job = Archive::unpack(read_file(visit.job_file, SIZE_MAX));
  const TemporaryFolder folder;
  const fs::path own = fs::canonical(folder.path());
  const Site site{visit.in_container ? "/" : own / "files",
                  (visit.store.empty() ? own : visit.store) / "output"};
  std::mutex mutex;
  const Work telling{work.stop, [&](std::string_view message) {
                       const std::lock_guard lock(mutex);
                       print(step_line(message));
                     }};
  Archive result = perform_job(std::move(job), site, [&](const Json& request, const Json& settings) {
    return perform(request, settings, site.output, telling);
  });
  result.header["host"] = os::host_name();
  if (!visit.store.empty()) {
    result.header["stored_at"] = result.header.value("workspace", "");
    write_file(visit.store / k_stored_result, result.pack());
  }
  print(result_lines(result));
  return result.header.contains("answer") && result.header["answer"].value("success", true);
}

}  // namespace pinyon::runner
