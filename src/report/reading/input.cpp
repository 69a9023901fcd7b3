#include "report/reading/input.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "base/walk.hpp"
#include "report/reading/database.hpp"

namespace pinyon::report {
namespace {

constexpr std::size_t k_first_head = std::size_t{64} << 10;
constexpr std::size_t k_largest_head = std::size_t{16} << 20;
constexpr std::size_t k_chunk = std::size_t{256} << 10;
constexpr std::size_t k_longest_line = std::size_t{256} << 20;
constexpr std::size_t k_most_files = 200000;
constexpr int k_deepest_folder = 7;

bool opens_json(std::string_view text) {
  const std::size_t second = text.find_first_not_of(" \t\r\n", 1);
  if (text.empty() || second == std::string_view::npos) return false;
  return (text[0] == '{' && contains("\"}", text.substr(second, 1))) ||
         (text[0] == '[' && contains("{]", text.substr(second, 1)));
}

}  // namespace

Input::Input(fs::path path, Reading& reading, std::string name)
    : m_path(std::move(path)), m_reading(reading), m_name(name.empty() ? m_path.string() : std::move(name)) {
  std::error_code ignored;
  m_is_folder = fs::is_directory(m_path, ignored);
  if (!m_is_folder) read_head(k_first_head);
}

Input::~Input() = default;

const std::vector<fs::path>& Input::files() {
  if (m_files) return *m_files;
  std::size_t seen = 0;
  const auto skip = [&](const fs::directory_entry& entry, int depth) {
    if (++seen > k_most_files)
      throw bad_input("{}: the folder holds over {} files; name the report itself", m_name, k_most_files);
    if (std::error_code ignored; entry.is_directory(ignored))
      return depth >= k_deepest_folder || is_hidden(entry);
    // macOS leaves "._NAME" beside each file that it copies.
    return entry.path().filename().string().starts_with("._");
  };
  return m_files.emplace(files_below(m_path, skip, m_reading.work));
}

void Input::read_head(std::size_t size) {
  ByteSource source = open();
  const std::string_view start = source.peek(size);
  m_head_size = size;
  m_whole = start.size() < size;
  m_bytes = start.substr(0, 64);
  m_head = printable(decode_text(std::string(start)));
  m_lines = split_lines(m_head);
  m_json = {};
  for (const std::string_view line : m_lines) {
    const std::string_view words = trim(line);
    if (words.empty()) continue;
    const std::string_view rest = head().substr(static_cast<std::size_t>(words.data() - m_head.data()));
    if (opens_json(rest)) {
      m_json = rest;
      break;
    }
  }
}

bool Input::json_has(std::initializer_list<std::string_view> strings) const {
  return std::ranges::all_of(strings,
                             [&](std::string_view s) { return contains(m_json, fmt::format("\"{}\"", s)); });
}

bool Input::extend_head() {
  if (m_whole || m_head_size >= k_largest_head) return false;
  read_head(m_head_size * 16);
  return true;
}

ByteSource Input::open_json() const {
  ByteSource source = open();
  source.decode_text();
  std::string skipped;
  while (true) {
    std::string_view ahead = source.peek(4096);
    if (ahead.empty()) return source;
    const bool has_colours = contains(ahead, "\x1B");
    const std::string plain = has_colours ? printable(ahead) : std::string(ahead);
    if (opens_json(std::string_view(plain).substr(std::min(plain.find_first_not_of(" \t"), plain.size())))) {
      if (!has_colours) return source;
      std::string text = printable(source.read_all());
      note_damage(source);
      return ByteSource::from_memory(std::move(text), source.name());
    }
    // Skips the line, however long.
    for (bool ended = false; !ended && !ahead.empty(); ahead = source.peek(4096)) {
      const std::size_t end = ahead.find_first_of("\r\n");
      ended = end != std::string_view::npos;
      skipped.resize(ended ? end + 1 : ahead.size());
      source.read(skipped.data(), skipped.size());
    }
  }
}

Database* Input::database() {
  if (!m_database && bytes().starts_with("SQLite format 3")) m_database = std::make_unique<Database>(*this);
  return m_database.get();
}

void Input::note_damage(const ByteSource& source) const {
  if (source.damage()) note_cut_off();
}

void Input::note_cut_off() const {
  if (std::ranges::find(report().warnings, "cut_off", &Warning::name) != report().warnings.end()) return;
  report().warn("cut_off", "The report is cut off or damaged; this is what was whole before that place.");
}

LineReader::LineReader(const Input& input) : m_input(input), m_source(input.open()) {
  m_source.decode_text();
}

bool LineReader::fill() {
  if (m_ended) return false;
  m_input.reading().work.check();
  const std::size_t kept = m_end - m_begin;
  if (kept > k_longest_line)
    throw bad_input("{}: line {} is over 256 MiB long", m_input.name(), m_number + 1);
  const std::size_t wanted = std::max(k_chunk, kept);
  if (m_buffer.size() < kept + wanted) m_buffer.resize(kept + 2 * wanted);
  char* data = m_buffer.data();
  std::memmove(data, data + m_begin, kept);
  const std::size_t got = m_source.read(data + kept, wanted);
  m_begin = 0;
  m_end = kept + got;
  m_ended = got < wanted;
  if (m_ended) m_input.note_damage(m_source);
  const std::string_view text(data, m_end);
  m_has_colours = text.find('\x1B') != std::string_view::npos;
  // A carriage return alone ends a line too. One at the chunk's end is looked at with the next chunk.
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 < m_end ? data[at + 1] != '\n' : m_ended) data[at] = '\n';
  }
  return true;
}

bool LineReader::next(std::string_view& line) {
  while (true) {
    const std::string_view rest(m_buffer.data() + m_begin, m_end - m_begin);
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos && fill()) continue;
    if (rest.empty()) return false;
    m_unterminated = end == std::string_view::npos;
    line = rest.substr(0, end);
    m_begin += line.size() + (m_unterminated ? 0 : 1);
    break;
  }
  ++m_number;
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);  // where files were joined
  if (m_has_colours && line.find('\x1B') != std::string_view::npos) line = m_cleaned = printable(line);
  return true;
}

}  // namespace pinyon::report
