// A file or folder on its way to a reader.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_source.hpp"
#include "base/work.hpp"
#include "report/model.hpp"
#include "report/reading/numbers.hpp"

namespace pinyon::report {

class Database;

/// What the files of one report share while they are read.
struct Reading {
  const Work& work;
  Report& report;
  Numbers numbers;
  std::optional<std::size_t> raw_of;  ///< As in LoadOptions.
};

class Input {
 public:
  /// `name` is for messages; empty means the path.
  Input(fs::path path, Reading& reading, std::string name = "");
  ~Input();

  const fs::path& path() const { return m_path; }
  const std::string& name() const { return m_name; }
  Reading& reading() const { return m_reading; }
  Report& report() const { return m_reading.report; }
  Numbers& numbers() const { return m_reading.numbers; }

  bool is_folder() const { return m_is_folder; }
  /// A folder's files and those of its subfolders, sorted.
  const std::vector<fs::path>& files();

  // The start of a file, by which formats are recognised. All are empty for a folder.
  std::string_view bytes() const { return m_bytes; }
  /// Decoded, with LF line ends and without colour codes.
  std::string_view head() const { return m_head; }
  /// The head's lines; the last may be cut short.
  const std::vector<std::string_view>& head_lines() const { return m_lines; }
  /// The head from the first line that opens a JSON object or array.
  std::string_view json_head() const { return m_json; }
  /// Whether the JSON in the head has all these strings.
  bool json_has(std::initializer_list<std::string_view> strings) const;
  /// Looks further, past a long preamble. False if there is no further to look.
  bool extend_head();

  /// The content from its first byte.
  ByteSource open() const { return ByteSource::open(m_path); }
  /// The decoded content from the start of json_head().
  ByteSource open_json() const;
  /// Null unless the file is a SQLite database.
  Database* database();

  /// Warns if the source, read to its end, was damaged.
  void note_damage(const ByteSource& source) const;
  void note_cut_off() const;

 private:
  void read_head(std::size_t size);

  fs::path m_path;
  Reading& m_reading;
  std::string m_name;
  bool m_is_folder = false;
  std::optional<std::vector<fs::path>> m_files;
  std::size_t m_head_size = 0;
  bool m_whole = true;
  std::string m_bytes;
  std::string m_head;
  std::vector<std::string_view> m_lines;
  std::string_view m_json;
  std::unique_ptr<Database> m_database;
};

/// Streams a text file's lines, whatever its encoding, compression and line ends, without colour codes.
class LineReader {
 public:
  explicit LineReader(const Input& input);

  /// The line is valid until the next call.
  bool next(std::string_view& line);
  /// Of the latest line, from 1.
  std::int64_t number() const { return m_number; }
  /// Whether the latest line was the file's last and had no line end.
  bool unterminated() const { return m_unterminated; }

 private:
  bool fill();

  const Input& m_input;
  ByteSource m_source;
  std::string m_buffer;
  std::string m_cleaned;
  std::size_t m_begin = 0;
  std::size_t m_end = 0;
  std::int64_t m_number = 0;
  bool m_ended = false;
  bool m_has_colours = false;
  bool m_unterminated = false;
};

}  // namespace pinyon::report
