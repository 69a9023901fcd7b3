#include "trace/read/frame.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/raw_json.hpp"
#include "trace/read/tokens.hpp"
#include "trace/reader.hpp"

namespace pinyon::trace {
namespace {

void store(std::string_view key, std::string_view value, Trace& trace) {
  if (key == "distributedInfo") {
    trace.rank = json_integer(json_member(value, "rank"));
  } else if (key == "deviceProperties") {
    trace.devices.clear();
    for (const std::string_view item : json_items(value)) {
      const auto position = static_cast<std::int64_t>(trace.devices.size());
      trace.devices.push_back({.id = json_integer(json_member(item, "id")).value_or(position),
                               .name = json_text(json_member(item, "name")),
                               .multiprocessors = json_integer(json_member(item, "numSms"))});
    }
  }
}

/// Takes members up to and with the event array's '[' or the object's '}', and returns that byte; 0 if the
/// grammar breaks first. `whole_until` follows the end of each member.
char take_members(ScanTokens& tokens, Trace& trace, const char*& whole_until) {
  bool at_events = false;
  const bool closed = each_member(tokens, [&](std::string_view key) {
    at_events = key == "traceEvents" && tokens.peek() == '[';
    std::string_view value;
    if (at_events || !take_value(tokens, value)) return false;
    // A number may be cut short, and a string may end at a stray quote.
    if (tokens.peek() != ',' && tokens.peek() != '}') return true;
    store(key, value, trace);
    whole_until = tokens.end();
    return true;
  });
  return at_events ? tokens.take() : closed ? '}' : '\0';
}

/// For a header that does not parse: the position after `"traceEvents": [`.
std::optional<std::size_t> search_for_events(std::string_view text) {
  constexpr std::string_view k_key = "\"traceEvents\"";
  for (std::size_t at = 0; (at = text.find(k_key, at)) != std::string_view::npos; at += k_key.size()) {
    ScanTokens tokens(text.substr(at + k_key.size()));
    if (tokens.take() == ':' && tokens.take() == '[') return tokens.end() - text.data();
  }
  return std::nullopt;
}

std::size_t opening_size(ByteSource& source, Trace& trace) {
  for (std::size_t size = 64 << 10;; size *= 4) {
    const std::string_view text = source.peek(size);
    ScanTokens tokens(text);
    if (tokens.peek() == '[') return tokens.ahead() + 1 - text.data();
    if (tokens.peek() != '{') {
      throw NotATrace(source.name(), text.empty() ? source.damage().value_or("it is empty")
                                                  : "it does not start as a JSON object or array");
    }
    tokens.take();
    const char* whole_until = nullptr;
    const char ending = take_members(tokens, trace, whole_until);
    if (ending == '[') return tokens.end() - text.data();
    if (ending == '}') throw NotATrace(source.name(), "its object has no \"traceEvents\" array");
    if (tokens.too_deep()) {
      throw bad_input("{}: its header is nested deeper than {} levels, the limit; is it a trace?",
                      source.name(), k_max_nesting);
    }
    if (const auto end = tokens.ran_out() ? std::nullopt : search_for_events(text)) {
      trace.warnings.push_back(
          {"damaged_header", 1, "the header is not valid JSON, so the rank and devices may be missing"});
      return *end;
    }
    if (text.size() < size) throw NotATrace(source.name(), "it ends before any \"traceEvents\" array");
    if (size >= k_max_frame_bytes) {
      throw NotATrace(source.name(),
                      fmt::format("there is no \"traceEvents\" array in its first {}, the limit",
                                  format_bytes(k_max_frame_bytes)));
    }
  }
}

}  // namespace

bool looks_like_trace(std::string_view start) {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  ScanTokens tokens(start);
  const char first = tokens.take();
  if (first == '{') {
    // Kineto's header can be longer than the start that was given.
    return search_for_events(start) ||
           (contains(start, "\"schemaVersion\"") && contains(start, "\"deviceProperties\""));
  }
  return first == '[' && !json_member({tokens.ahead(), start.data() + start.size()}, "ph").empty();
}

std::string read_opening(ByteSource& source, Trace& trace) {
  std::string text(opening_size(source, trace), '\0');
  source.read(text.data(), text.size());
  return text;
}

std::string read_closing(std::string_view text, Trace& trace) {
  ScanTokens tokens(text);
  const char* whole_until = text.data();
  const char first = tokens.take();
  if (first != '}' && (first != ',' || take_members(tokens, trace, whole_until) != '}')) {
    trace.warnings.push_back(
        {"damaged_ending", 1, "the text after the events is cut off or not valid JSON; no event is lost"});
  } else if (tokens.peek() != '\0') {
    trace.warnings.push_back(
        {"text_after_trace", 1,
         "more text follows the trace and was ignored; give each trace a file of its own"});
  }
  return std::string(text.data(), whole_until) + "\n}\n";
}

std::optional<std::size_t> find_closing(std::string_view text, bool bare_array) {
  constexpr int k_most_tries = 1000;
  std::size_t at = 0;
  for (int tries = 0; tries < k_most_tries && (at = text.find(']', at)) != std::string_view::npos; ++tries) {
    Trace scratch;
    if (!bare_array) read_closing(text.substr(at + 1), scratch);
    ++at;
    if (bare_array ? trim(text.substr(at)).empty() : scratch.warnings.empty()) return at;
  }
  return std::nullopt;
}

}  // namespace pinyon::trace
