// Typed parameters. Schemas, validation, flags and help all come from these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace pinyon::tools {

enum class Type {
  string,
  integer,
  number,
  boolean,
  object,
  string_list,
  integer_list,
  object_list,
  string_or_object,
  string_or_integer,
  string_or_number,
  path,  ///< A string that names a file or folder, which `--root` confines.
  path_list,
};

struct Param {
  std::string name;
  Type type = Type::string;
  std::string description;
  Json fallback;  ///< The default; null for none.
  bool required = false;
  std::vector<std::string> choices;  ///< Matched in any case.
  std::optional<double> minimum;
  std::optional<double> maximum;
  /// On the command line: "-o,--output-dir", or a word in capitals for a positional argument. Empty means
  /// the name, with dashes. A boolean is a flag without a value; a list takes several, or is repeated.
  std::string flags;
  /// JSON Schema keywords laid over the generated ones, to describe what an object holds.
  Json schema;
};

using Params = std::vector<Param>;

bool is_list(Type type);

/// The JSON Schema of an object of arguments.
Json input_schema(const Params& params);

/// Checks the arguments and returns one entry for each parameter: its value, else its default, else
/// null. Numbers and booleans written as text are accepted. An unknown argument is an error.
Json checked_arguments(const Params& params, const Json& arguments);

/// The argument's value, unless it is null, absent or empty text.
template <class T>
std::optional<T> optional_argument(const Json& arguments, const char* name) {
  const auto found = arguments.find(name);
  if (found == arguments.end() || found->is_null() || (found->is_string() && *found == ""))
    return std::nullopt;
  return found->template get<T>();
}

}  // namespace pinyon::tools
