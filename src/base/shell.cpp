#include "base/shell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace pinyon {
namespace {

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[length])) || text[length] == '_')) {
    ++length;
  }
  return length;
}

using Variables = std::map<std::string, std::string>;

/// If `text` starts with a variable that is set, among `given` or else in the environment: takes it off, and
/// returns its value.
std::optional<std::string> take_variable(std::string_view& text, const Variables* given = nullptr) {
  if (!text.starts_with('$')) return std::nullopt;
  const bool braced = text.starts_with("${");
  const std::string_view rest = text.substr(braced ? 2 : 1);
  const std::size_t length = name_length(rest);
  if (length == 0 || (braced && !rest.substr(length).starts_with('}'))) return std::nullopt;
  const std::string name(rest.substr(0, length));
  const char* value = given == nullptr        ? std::getenv(name.c_str())
                      : given->contains(name) ? given->at(name).c_str()
                                              : nullptr;
  if (value == nullptr) return std::nullopt;
  text = rest.substr(length + (braced ? 1 : 0));
  return value;
}

std::string expanded(std::string_view text, const Variables* given) {
  std::string result;
  while (!text.empty()) {
    if (const auto value = take_variable(text, given)) {
      result += *value;
    } else {
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

/// Whether the word is the script of a shell, as in `bash -e -o pipefail -c SCRIPT`.
bool is_script(const std::vector<std::string>& argv, std::size_t word) {
  constexpr std::array k_shells{"sh", "bash", "dash", "ash", "zsh", "ksh", "csh", "tcsh", "fish"};
  bool takes_script = false;
  while (word-- > 0) {
    const std::string& before = argv[word];
    const bool names_option = word > 0 && argv[word - 1].starts_with('-') && argv[word - 1].ends_with('o');
    if (std::ranges::count(k_shells, before.substr(before.rfind('/') + 1)) > 0) return takes_script;
    if (!before.starts_with('-') && !names_option) break;
    takes_script |= before.starts_with('-') && !before.starts_with("--") && contains(before, "c");
  }
  return false;
}

class WordSplitter {
 public:
  explicit WordSplitter(std::string_view line) {
    for (std::string_view rest = trim(line); !rest.empty();) {
      if (const auto value = m_quote == '\'' ? std::nullopt : take_variable(rest)) {
        for (const char c : *value) add(c);
      } else {
        rest.remove_prefix(read(rest));
      }
    }
    if (m_quote != 0 && !needs_shell) {
      throw bad_input("the command `{}` opens a {} quote and does not close it", shorten(line, 200), m_quote);
    }
  }

  std::vector<std::string> words;
  bool needs_shell = false;

 private:
  std::string& word() {
    if (!std::exchange(m_in_word, true)) words.emplace_back();
    return words.back();
  }

  void add(char c) {
    if (m_quote == 0 && contains(" \t\r\n", {&c, 1})) {
      m_in_word = false;
    } else {
      word() += c;
    }
  }

  /// Returns how many characters it took.
  std::size_t read(std::string_view rest) {
    const char c = rest[0];
    if (c == '\\' && rest.size() > 1 && m_quote != '\'') {
      // YAML folds "\" and a line end into "\ ", which can only mean the same where a word would start.
      if (rest[1] == '\n' || (rest[1] == ' ' && !m_in_word)) return 2;
      if (m_quote != 0 && !contains("\"\\$`", rest.substr(1, 1))) word() += c;
      word() += rest[1];
      return 2;
    }
    if (c == m_quote || (m_quote == 0 && (c == '"' || c == '\''))) {
      m_quote = m_quote == 0 ? c : '\0';
      word();
      return 1;
    }
    if (m_quote != '\'' && (c == '`' || rest.starts_with("$("))) needs_shell = true;
    if (m_quote == 0 && contains("|&;<>()\n", {&c, 1})) needs_shell = true;
    add(c);
    return 1;
  }

  char m_quote = 0;
  bool m_in_word = false;
};

}  // namespace

std::string expand_variables(std::string_view text) {
  return expanded(text, nullptr);
}

std::vector<std::string> expand_variables(std::vector<std::string> argv, const Variables& variables) {
  for (std::size_t i = 0; i < argv.size(); ++i) {
    if (!is_script(argv, i)) argv[i] = expanded(argv[i], &variables);
  }
  return argv;
}

std::vector<std::string> split_words(std::string_view line) {
  return WordSplitter(line).words;
}

std::string with_json_quoted(std::string_view line) {
  std::string result;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const bool may_start = quote == 0 && (at == 0 || contains(" \t\n=", line.substr(at - 1, 1)));
    const std::size_t end = may_start && (c == '{' || c == '[') ? end_of_json(line, at) : line.npos;
    if (end != line.npos && Json::accept(line.substr(at, end - at))) {
      result += shell_join({std::string(line.substr(at, end - at))});
      at = end - 1;
      continue;
    }
    result += c;
    if (c == '\\' && quote != '\'' && at + 1 < line.size()) result += line[++at];
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
  }
  return result;
}

std::vector<std::string> command_argv(std::string_view line) {
  WordSplitter splitter(line);
  if (splitter.words.empty()) return {};
  const std::string& first = splitter.words.front();
  const bool assigns = name_length(first) > 0 && first.c_str()[name_length(first)] == '=';
  const bool built_in = first == "exit" || first == "exec" || first == "!";
  if (splitter.needs_shell || assigns || built_in) return {"/bin/sh", "-c", std::string(line)};
  return std::move(splitter.words);
}

std::string shell_join(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::ranges::all_of(word, [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) || contains("_-+=./:,@%", {&c, 1});
    });
    std::string text;
    for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
    quoted.push_back(plain ? word : "'" + text + "'");
  }
  return join(quoted, " ");
}

}  // namespace pinyon
