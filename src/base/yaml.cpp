#include "base/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"

namespace pinyon {

struct Yaml::Node {
  YAML::NodeType::value type = YAML::NodeType::Null;
  std::shared_ptr<const std::string> origin;
  int line = 1;
  std::string key;
  std::string text;
  bool quoted = false;
  std::vector<std::shared_ptr<const Node>> children;
};

namespace {

// Aliases are expanded, so these also bound what a small file can blow up to.
constexpr std::size_t k_max_bytes = 16 << 20;
constexpr std::size_t k_max_values = 200'000;
constexpr int k_max_yaml_depth = 64;

class TreeCopier {
 public:
  explicit TreeCopier(const std::string& origin) : m_origin(std::make_shared<std::string>(origin)) {}

  std::shared_ptr<const Yaml::Node> copy(const YAML::Node& from, const std::string& key, int line,
                                         int depth) {
    m_bytes += key.size() + (from.IsScalar() ? from.Scalar().size() : 0);
    if (++m_values > k_max_values || m_bytes > k_max_bytes || depth > k_max_yaml_depth) {
      throw bad_input("{}:{}: with aliases expanded, this passes the limit of {} values, {} levels or {} MiB",
                      *m_origin, line, k_max_values, k_max_yaml_depth, k_max_bytes >> 20);
    }
    auto node = std::make_shared<Yaml::Node>(Yaml::Node{from.Type(), m_origin, line, key});
    if (from.IsScalar()) {
      node->text = from.Scalar();
      node->quoted = from.Tag() == "!";
    } else if (from.IsSequence()) {
      for (const auto& item : from)
        node->children.push_back(copy(item, key, item.Mark().line + 1, depth + 1));
    } else if (from.IsMap()) {
      copy_entries(from, *node, depth + 1);
    }
    return node;
  }

 private:
  void copy_entries(const YAML::Node& from, Yaml::Node& map, int depth) {
    std::set<std::string> keys;
    std::vector<std::shared_ptr<const Yaml::Node>> merged;
    for (const auto& entry : from) {
      const int line = entry.first.Mark().line + 1;
      auto child = copy(entry.second, entry.first.Scalar(), line, depth);
      if (child->key == "<<" && child->type == YAML::NodeType::Sequence) {
        merged.insert(merged.end(), child->children.begin(), child->children.end());
      } else if (child->key == "<<") {
        merged.push_back(child);
      } else if (keys.insert(child->key).second) {
        map.children.push_back(child);
      } else {
        throw bad_input("{}:{}: the key '{}' is given twice; keep one", *m_origin, line, child->key);
      }
    }
    for (const auto& source : merged) {
      for (const auto& child : source->children) {
        if (keys.insert(child->key).second) map.children.push_back(child);
      }
    }
  }

  std::shared_ptr<const std::string> m_origin;
  std::size_t m_values = 0;
  std::size_t m_bytes = 0;
};

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

/// YAML lets people group digits: 1_000.
std::string without_underscores(std::string text) {
  if (!text.starts_with('_')) std::erase(text, '_');
  return text;
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, child] : value.items()) {
      emit(out << YAML::Key, key);
      emit(out << YAML::Value, child);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& child : value) emit(out, child);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    const bool reads_as_other =
        parse_boolean(text) || (!text.empty() && contains("0123456789+-.=", {&text[0], 1}));
    out << (reads_as_other ? YAML::DoubleQuoted : YAML::Auto) << text;
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << to_text(value);
  }
}

std::string_view likely_fault(std::string_view text) {
  if (contains(text, "\n\t")) return "indentation (spaces, never tabs)";
  if (contains(text, "\u00A0")) return "spaces (the file has no-break ones, as copied from a web page)";
  if (text.starts_with("```")) return "Markdown fence (remove it)";
  return "indentation, brackets and quotes";
}

}  // namespace

Yaml::Yaml() : m_node(std::make_shared<Node>()) {}

Yaml Yaml::load(const fs::path& path) {
  return parse(read_text_file(path, k_max_bytes), path.string());
}

Yaml Yaml::parse(const std::string& text, const std::string& origin) {
  try {
    return Yaml(TreeCopier(origin).copy(YAML::Load(text), "", 1, 0));
  } catch (const YAML::Exception& error) {
    throw bad_input("{}:{}: not valid YAML: {}; check the {} on and above this line", origin,
                    error.mark.line + 1, error.msg, likely_fault(text));
  }
}

Yaml::operator bool() const {
  return m_node->type != YAML::NodeType::Null;
}

bool Yaml::is_scalar() const {
  return m_node->type == YAML::NodeType::Scalar;
}

bool Yaml::is_list() const {
  return m_node->type == YAML::NodeType::Sequence;
}

bool Yaml::is_map() const {
  return m_node->type == YAML::NodeType::Map;
}

Yaml Yaml::operator[](std::string_view key) const {
  if (*this && !is_map()) throw expected("a map of keys and values");
  for (const auto& child : m_node->children) {
    if (child->key == key) return Yaml(child);
  }
  return Yaml(
      std::make_shared<Node>(Node{YAML::NodeType::Null, m_node->origin, m_node->line, std::string(key)}));
}

Yaml Yaml::require(std::string_view key) const {
  Yaml value = (*this)[key];
  if (!value) throw value.error(fmt::format("the key '{}' is missing or empty; add it", key));
  return value;
}

const std::string& Yaml::key() const {
  return m_node->key;
}

std::vector<Yaml> Yaml::items() const {
  if (is_scalar()) return {*this};
  if (is_map()) throw expected("a list");
  std::vector<Yaml> result;
  for (const auto& child : m_node->children) result.push_back(Yaml(child));
  return result;
}

std::vector<Yaml> Yaml::entries() const {
  if (*this && !is_map()) throw expected("a map of keys and values");
  std::vector<Yaml> result;
  for (const auto& child : m_node->children) result.push_back(Yaml(child));
  return result;
}

std::string Yaml::text() const {
  if (!is_scalar()) throw expected("text");
  return m_node->text;
}

double Yaml::number() const {
  const auto value = parse_number(without_underscores(m_node->text));
  if (!value || !std::isfinite(*value)) throw expected("a number");
  return *value;
}

std::int64_t Yaml::integer() const {
  const std::string digits = without_underscores(m_node->text);
  if (const auto value = parse_integer(digits)) return *value;
  const auto value = parse_number(digits);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53) throw expected("a whole number");
  return static_cast<std::int64_t>(*value);
}

bool Yaml::boolean() const {
  const auto value = parse_boolean(m_node->text);
  if (!value) throw expected("true or false");
  return *value;
}

std::string Yaml::choice(const std::vector<std::string>& choices) const {
  const std::string word = text();
  for (const std::string& choice : choices) {
    if (to_lower(choice) == to_lower(word)) return choice;
  }
  throw error(fmt::format("'{}' cannot be '{}'{}", key(), shorten(word, 80), suggestion(word, choices)));
}

Json Yaml::to_json() const {
  if (is_scalar()) {
    if (m_node->quoted) return m_node->text;
    if (const auto value = parse_boolean(m_node->text)) return *value;
    if (const auto value = parse_integer(m_node->text)) return *value;
    if (const auto value = parse_number(m_node->text); value && std::isfinite(*value)) return *value;
    return m_node->text;
  }
  Json result = is_list() ? Json::array() : is_map() ? Json::object() : Json();
  for (const auto& child : m_node->children) {
    if (is_list()) {
      result.push_back(Yaml(child).to_json());
    } else {  // The keys differ, so the search that operator[] makes for each is spared.
      result.get_ref<Json::object_t&>().emplace_back(child->key, Yaml(child).to_json());
    }
  }
  return result;
}

std::string Yaml::located(std::string_view message) const {
  if (!m_node->origin) return std::string(message);
  return fmt::format("{}:{}: {}", *m_node->origin, m_node->line, message);
}

Error Yaml::error(std::string_view message) const {
  return {ErrorKind::bad_input, located(message)};
}

Error Yaml::expected(std::string_view kind) const {
  const std::string found = is_scalar() ? "'" + shorten(m_node->text, 80) + "'"
                            : is_list() ? "a list"
                            : is_map()  ? "a map"
                                        : "empty";
  return error(
      fmt::format("{} must be {}, not {}", key().empty() ? "the file" : "'" + key() + "'", kind, found));
}

std::vector<std::string> Yaml::unknown_keys(const std::vector<std::string>& known) const {
  std::vector<std::string> messages;
  for (const Yaml& entry : entries()) {
    if (std::ranges::find(known, entry.key()) != known.end()) continue;
    messages.push_back(entry.located(
        fmt::format("unknown key '{}'{}", shorten(entry.key(), 80), suggestion(entry.key(), known))));
  }
  return messages;
}

void Yaml::allow_only(const std::vector<std::string>& known) const {
  const std::vector<std::string> messages = unknown_keys(known);
  if (!messages.empty()) throw Error(ErrorKind::bad_input, messages.front());
}

std::string to_yaml(const Json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace pinyon
