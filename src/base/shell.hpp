// Command lines as people type them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pinyon {

/// Replaces $NAME and ${NAME} with pinyon's environment. Unset names stay as they are.
std::string expand_variables(std::string_view text);
/// The same with these variables alone, in each word but a shell's script, which is left to that shell.
std::vector<std::string> expand_variables(std::vector<std::string> argv,
                                          const std::map<std::string, std::string>& variables);

/// Splits at white space as a shell would, with its quotes, backslashes and continued lines. Variables
/// are expanded outside single quotes. An open quote is an error.
std::vector<std::string> split_words(std::string_view line);

/// Puts quotes around each bare JSON object or list that starts a word or follows an `=`.
std::string with_json_quoted(std::string_view line);

/// The argument vector that runs a line: its words, or `sh -c` where it has pipes, lists, redirections,
/// substitutions or assignments.
std::vector<std::string> command_argv(std::string_view line);

/// A line that a shell reads back as the same words.
std::string shell_join(const std::vector<std::string>& words);

}  // namespace pinyon
