// A Chrome trace in memory: one column for each field, and each distinct text held once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/warning.hpp"
#include "trace/column.hpp"

namespace pinyon::trace {

/// Nanoseconds. Near today's date a double of microseconds could not tell them apart.
using Ns = std::int64_t;
inline double to_us(Ns time) {
  return static_cast<double>(time) / 1e3;
}

/// An event's position in the columns.
using Row = std::uint32_t;
/// No row, or no id.
inline constexpr std::uint32_t k_none = UINT32_MAX;

/// What an event is, by its category in any of Kineto's spellings.
enum class Role : std::uint8_t {
  kernel,
  copy,
  memset,
  annotation,  ///< On the host.
  python,      ///< A Python function or module.
  op,          ///< A framework's operator.
  runtime,     ///< A call of the GPU's runtime or driver, such as a launch.
  other,       ///< Also every event of a trace that is not PyTorch's.
};

Role role_of(std::string_view category);
inline bool is_gpu_work(Role role) {
  return role <= Role::memset;
}

/// What events with one category and one name share. Both are valid UTF-8, and empty if absent.
struct Label {
  std::string category;
  std::string name;  ///< As written: not demangled.
  Role role = Role::other;
  std::string first_args;  ///< The JSON of its first event's `args`, for raw_json.hpp; may be empty.
};

/// A thread or a stream. 7 and "7" are the same.
struct Track {
  std::string pid;
  std::string tid;
};

/// One value for each of ReadOptions::args: its JSON text, or empty.
using Detail = std::vector<std::string>;

/// Events in file order; B/E pairs follow the rest, in the order of their E.
struct Events {
  Column<Ns> start;  ///< `ts`, without baseTimeNanoseconds; 0 if absent.
  Column<Ns> duration;
  Column<std::uint32_t> label;   ///< In Trace::labels.
  Column<std::uint32_t> track;   ///< In Trace::tracks.
  Column<std::uint32_t> detail;  ///< In Trace::details.
  /// `correlation`, or an operator's `Sequence number`: the low 32 bits, or k_none.
  Column<std::uint32_t> link;
  Column<std::uint32_t> external_id;  ///< `External id`, likewise.
  Column<char> phase;                 ///< `ph`: 'X', or 'B' for a pair. 0 if absent.
  Column<bool> has_start;             ///< False if `ts` is absent, or a 0 that stands for unknown.

  Row size() const { return static_cast<Row>(start.size()); }
  Ns end(Row row) const { return start[row] + duration[row]; }
  /// False for instants, flows and the like, which only ReadOptions::every_phase keeps.
  bool is_span(Row row) const { return phase[row] == 'X' || phase[row] == 'B' || phase[row] == 0; }
  /// Whether it is a span with a known place in time.
  bool is_placed(Row row) const { return has_start[row] && is_span(row); }
};

/// An entry of `deviceProperties`.
struct Device {
  std::int64_t id = 0;
  std::string name;  ///< May be empty.
  std::optional<std::int64_t> multiprocessors;
};

struct TimeRange {
  Ns begin = 0;
  Ns end = 0;
};

/// Of a header, only the fields here are kept, so host names and environment dumps cannot leak.
struct Trace {
  std::string origin;  ///< For messages.
  Events events;
  std::vector<Label> labels;  ///< In order of first appearance. A label may be left without events.
  std::vector<Track> tracks;
  std::vector<Detail> details;  ///< The first has no values.
  std::vector<std::string> arg_names;

  std::int64_t events_in_file = 0;  ///< Of every phase, kept or not.
  std::optional<TimeRange> range;   ///< Likewise, if any has a time.
  std::optional<std::int64_t> rank;
  std::vector<Device> devices;
  std::vector<Warning> warnings;

  const Label& label(Row row) const { return labels[events.label[row]]; }
  Role role(Row row) const { return label(row).role; }
  /// The JSON text of one of ReadOptions::args; empty if the event lacks it.
  std::string_view arg(Row row, std::string_view name) const;
  /// The name of the device that GPU work on this track ran on; empty if the header does not give it.
  std::string device_name(std::uint32_t track) const;
};

}  // namespace pinyon::trace
