// All that the readers need of the operating system. Another system needs only another os.cpp.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace pinyon::os {

// Files. A negative result means that errno has the cause.

inline constexpr int k_standard_output = 1;
inline constexpr int k_standard_error = 2;

/// "-" is standard input.
int open_to_read(const fs::path& path);
/// Fails if the file exists.
int create_file(const fs::path& path);
/// 0 at the end.
std::ptrdiff_t read_some(int fd, char* buffer, std::size_t size);
bool wait_until_readable(int fd, std::chrono::milliseconds limit);
/// Of a plain file.
std::optional<std::uint64_t> size_of(int fd);
bool may_run(const fs::path& path);
bool may_write_in(const fs::path& folder);
/// Makes a folder for this user alone, whose name is `start` and some random letters.
std::optional<fs::path> make_private_folder(const fs::path& start);
/// Changes whenever the file is written or replaced.
std::string file_stamp(const fs::path& path);

// This process

/// Standard input and output, which nothing else can then reach: what others print goes to standard error.
std::pair<Descriptor, Descriptor> take_standard_streams();
/// Empty if it is no terminal, and 0 if it does not say.
std::optional<std::size_t> terminal_width(int fd);
/// Calls the function on a thread of its own at the first SIGINT, SIGTERM or SIGHUP. At a second one, or
/// after `patience`, the process ends with 128 plus the signal. Call it before any thread starts.
void watch_for_signals(std::function<void(int signal)> on_signal, std::chrono::seconds patience);
void set_variable(const char* name, const std::string& value);
/// Loads the library, which then stays. Null if it or the symbol is missing.
void* library_symbol(const char* library, const char* symbol);
std::optional<std::string> demangle(const std::string& symbol);

// Memory and processors

/// Zeroed pages that start with the `old_bytes` of `old`, which may be null. Null if there is no room.
void* grow_pages(void* old, std::size_t old_bytes, std::size_t bytes);
void free_pages(void* pages, std::size_t bytes);
void prefer_huge_pages(void* pages, std::size_t bytes);
std::string host_name();
/// Changes at each restart of the machine. Empty if unknown.
const std::string& boot_id();
/// Those on which the calling thread may run.
std::vector<int> usable_cpus();
/// Where the system can, confines a thread (0: the calling one), and the threads that it starts later.
void run_on(int thread_id, const std::vector<int>& cpus);

}  // namespace pinyon::os
