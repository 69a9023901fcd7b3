#include "base/turn.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/files.hpp"
#include "base/os.hpp"

namespace pinyon {
namespace {

constexpr std::chrono::milliseconds k_pause{20};
constexpr int k_pauses_before_telling = 100;

thread_local Turn* t_current = nullptr;

/// Machines that share a home folder get files of their own. Without one, nobody is waited for.
Descriptor open_lock(const char* name) {
  // A kernel's command that runs pinyon is a part of the turn of the pinyon that waits for it.
  if (environment_variable("PINYON_KERNEL")) return {};
  try {
    const fs::path folder = cache_folder() / "locks";
    make_folders(folder);
    return {open((folder / (os::boot_id() + name)).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666), name};
  } catch (const Error&) {
    return {};
  }
}

bool try_lock(const Descriptor& file, int how) {
  return flock(file.get(), how | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool is_free(const Descriptor& file) {
  const bool free = try_lock(file, LOCK_SH);
  flock(file.get(), LOCK_UN);
  return free;
}

}  // namespace

Turn::Turn(Kind kind, const Work& work) : m_kind(kind), m_work(work), m_outer(t_current) {
  if (current() == Kind::alone) {
    m_kind = Kind::alone;  // and the outer one keeps the locks
  } else {
    if (m_outer != nullptr) m_outer->release();
    if (kind != Kind::none) {
      m_queue = open_lock(".queue");
      m_floor = open_lock(".floor");
      take();
    }
  }
  t_current = this;
}

Turn::~Turn() {
  release();
  t_current = m_outer;
  if (m_outer == nullptr || m_outer->m_kind != Kind::alongside) return;
  try {
    m_outer->take();
  } catch (const Error&) {  // the work was stopped, which its next check will see
  }
}

Turn::Kind Turn::current() {
  return t_current != nullptr ? t_current->m_kind : Kind::none;
}

bool Turn::is_in_the_way() {
  return current() == Kind::alongside && t_current->m_is_held && !is_free(t_current->m_queue);
}

void Turn::give_way() {
  if (!is_in_the_way()) return;
  t_current->release();
  t_current->take();
}

void Turn::take() {
  const auto is_taken = [&] {
    return m_kind == Kind::alone ? try_lock(m_queue, LOCK_EX) && try_lock(m_floor, LOCK_EX)
                                 : is_free(m_queue) && try_lock(m_floor, LOCK_SH);
  };
  for (int pauses = 0; !is_taken(); ++pauses) {
    m_work.check();
    if (pauses == k_pauses_before_telling)
      m_work.step(m_kind == Kind::alone ? "waiting for other work to pause"
                                        : "waiting while other kernels are timed");
    std::this_thread::sleep_for(k_pause);
  }
  m_is_held = true;
}

void Turn::release() {
  flock(m_floor.get(), LOCK_UN);
  flock(m_queue.get(), LOCK_UN);
  m_is_held = false;
}

}  // namespace pinyon
