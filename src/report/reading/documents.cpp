#include "report/reading/documents.hpp"

#include "base/text.hpp"
#include "report/reading/units.hpp"

namespace pinyon::report {

std::string mend_json(std::string_view text, const Input& input) {
  std::string mended = mend_non_finite(text);
  std::string closers;        // of what is open, outermost first
  std::string closers_whole;  // the same, just after the last whole record
  std::size_t whole = 0;
  for (std::size_t at = 0; at < mended.size();) {
    const char c = mended[at];
    at = c == '"' ? end_of_json(mended, at) : at + 1;
    if (c == '{' || c == '[') closers += c == '{' ? '}' : ']';
    if ((c != '}' && c != ']') || closers.empty()) continue;
    closers.pop_back();
    if (closers.empty()) {
      if (const std::string_view rest = trim(std::string_view(mended).substr(at));
          rest.starts_with('{') || rest.starts_with("[{")) {
        input.report().warn("joined_reports", "More JSON follows the first document, which alone was read.");
      }
      mended.resize(at);
      return mended;
    }
    if (c == '}' && (closers.back() == ']' || closers.size() == 1) && closers.size() < 16) {
      whole = at;
      closers_whole = closers;
    }
  }
  if (whole == 0) throw bad_input("{}: the JSON is cut off before its first whole record", input.name());
  input.note_cut_off();
  mended.resize(whole);
  return mended.append(closers_whole.rbegin(), closers_whole.rend());
}

Json read_document(const Input& input) {
  ByteSource source = input.open_json();
  const std::string text = source.read_all();
  input.note_damage(source);
  return parse_json(mend_json(text, input), input.name());
}

std::optional<Json> parse_json_line(std::string_view line) {
  if (!trim(line).starts_with('{')) return std::nullopt;
  try {
    return parse_json(line, "");
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_raw_json(Report& report, Unit& unit, std::string_view key, const Json& value) {
  Raw raw{report.pool->key({.name = key})};
  if (value.is_number()) {
    raw.value = value.get<double>();
  } else if (value.is_boolean()) {
    raw.value = value.get<bool>();
  } else if (value.is_string()) {
    raw.value = &report.pool->keep(value.get_ref<const std::string&>());
  } else if (!value.is_null()) {
    raw.value = RawJson{&report.pool->keep(to_text(value))};
  }
  unit.raw.push_back(raw);
}

void add_raw_leaves(Report& report, Unit& unit, const std::string& prefix, const Json& value) {
  if (!value.is_object()) {
    if (!value.is_null()) add_raw_json(report, unit, prefix, value);
    return;
  }
  for (auto entry = value.begin(); entry != value.end(); ++entry) {
    add_raw_leaves(report, unit, prefix.empty() ? entry.key() : prefix + "." + entry.key(), *entry);
  }
}

}  // namespace pinyon::report
