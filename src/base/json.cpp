#include "base/json.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace {

constexpr std::size_t k_max_depth = 256;

/// The length of the word for a number that JSON lacks at the start of the text, else 0.
std::size_t non_finite_word(std::string_view text) {
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  for (const std::string_view word : {"NaN", "nan", "Infinity", "inf"}) {
    if (text.substr(sign).starts_with(word)) return sign + word.size();
  }
  return 0;
}

/// Builds a value as Json::parse does. That searches an object's keys for each new one, which takes minutes
/// for a report with a key for each of many kernels.
class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit TreeBuilder(Json& root) : m_next(&root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t&) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(Json::value_t::object); }
  bool start_array(std::size_t) override { return open(Json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& key) override {
    constexpr std::size_t k_searched_keys = 32;
    auto& [value, places] = m_open.back();
    auto& members = value->get_ref<Json::object_t&>();
    if (members.size() < k_searched_keys) {
      m_next = &members[key];
      return true;
    }
    for (std::size_t i = places.size(); i < members.size(); ++i) places[members.data()[i].first] = i;
    const auto [place, is_new] = places.try_emplace(key, members.size());
    if (is_new) members.emplace_back(key, nullptr);
    m_next = &members.data()[place->second].second;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    fault = error.what();
    return false;
  }

  std::string fault;

 private:
  struct Open {
    Json* value;
    std::map<std::string, std::size_t> places;
  };

  bool add(Json value) {
    if (!m_open.empty() && m_open.back().value->is_array()) m_next = &m_open.back().value->emplace_back();
    *m_next = std::move(value);
    return true;
  }

  /// Copying or printing a value recurses, so depth is bounded.
  bool open(Json::value_t type) {
    add(Json(type));
    m_open.push_back({m_next, {}});
    return m_open.size() <= k_max_depth;
  }

  bool close() {
    m_open.pop_back();
    return true;
  }

  Json* m_next;
  std::vector<Open> m_open;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  Json root;
  TreeBuilder builder(root);
  if (Json::sax_parse(text, &builder)) return root;
  const std::string_view what = builder.fault;
  if (what.empty()) throw bad_input("{}: JSON nested deeper than {} levels", origin, k_max_depth);
  throw bad_input("{}: not valid JSON: {}", origin, shorten(what.substr(what.find("] ") + 2), 240));
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

const Json& list_in(const Json& object, std::string_view key) {
  static const Json none = Json::array();
  const Json& list = member(object, key);
  return list.is_array() ? list : none;
}

std::optional<double> number_in(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  const auto number = value.is_number() ? value.get<double>() : parse_number(text_in(object, key));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string_view text_in(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

std::size_t end_of_json(std::string_view text, std::size_t start) {
  int depth = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size()) break;
    } else if (text[at] == '{' || text[at] == '[') {
      ++depth;
    } else if (text[at] == '}' || text[at] == ']') {
      --depth;
    }
    if (depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

std::vector<std::string_view> json_documents(std::string_view output) {
  std::vector<std::string_view> documents;
  for (std::size_t at = 0; (at = output.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const std::size_t second = output.find_first_not_of(" \t\r\n", at + 1);
    const bool opens =
        output[at] == '{' || (output[at] == '[' && second < output.size() && output[second] == '{');
    const std::size_t end = opens ? end_of_json(output, at) : std::string_view::npos;
    if (end != std::string_view::npos) documents.push_back(output.substr(at, end - at));
    at = end != std::string_view::npos ? end : output.find('\n', at);
  }
  return documents;
}

std::string mend_non_finite(std::string_view json, NonFinite how) {
  std::string mended;
  std::size_t done = 0;
  for (std::size_t at = 0; at < json.size();) {
    const char c = json[at];
    if (c == '"') {
      at = end_of_json(json, at);
    } else if (const std::size_t size = c > '9' || c == '-' ? non_finite_word(json.substr(at)) : 0) {
      mended += json.substr(done, at - done);
      mended += how == NonFinite::as_null ? "null" : to_text(to_lower(json.substr(at, size)));
      done = at += size;
    } else {
      ++at;
    }
  }
  mended += json.substr(done);
  return mended;
}

double rounded(double value, int digits) {
  if (!std::isfinite(value)) return value;
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Json rounded_or_null(std::optional<double> value, int digits) {
  return value ? Json(rounded(*value, digits)) : Json();
}

}  // namespace pinyon
