#include "cli/flags.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace pinyon::cli {
namespace {

using tools::Param;
using tools::Type;

Flag flag_of(const Param& param) {
  const std::string flags = flags_of(param);
  if (!flags.starts_with('-')) return {{}, flags, param};
  Flag flag{{}, param.type == Type::boolean ? "" : value_name(param), param};
  for (const std::string_view name : split(flags, ','))
    flag.names.emplace_back(name.substr(0, name.find('{')));
  for (std::string& name : flag.names) name.erase(0, name.find('-'));  // CLI11's "!--no-x"
  return flag;
}

Flag switch_named(std::string flags, std::string description) {
  return flag_of({.type = Type::boolean, .description = std::move(description), .flags = std::move(flags)});
}

}  // namespace

std::string flags_of(const Param& param) {
  if (!param.flags.empty()) return param.flags;
  std::string flag = "--" + param.name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string value_name(const Param& param) {
  if (!param.choices.empty()) return join(param.choices, "|");
  if (param.type == Type::integer || param.type == Type::integer_list) return "N";
  return param.type == Type::number ? "X" : "TEXT";
}

std::vector<Flag> flags_of(const tools::Command& command) {
  std::vector<Flag> flags;
  std::ranges::transform(command.params, std::back_inserter(flags), flag_of);
  flags.push_back(switch_named("--json", k_json_help));
  return flags;
}

std::vector<Flag> global_flags(const std::vector<tools::Command>& commands) {
  std::vector<Flag> flags{switch_named("-h,--help", "Print help, and exit."),
                          switch_named("--version", "Print the version, and exit.")};
  std::ranges::transform(tools::global_params(), std::back_inserter(flags), flag_of);
  for (const tools::Command& command : commands) {
    if (!command.flag.empty()) flags.push_back(switch_named(command.flag, command.description));
  }
  return flags;
}

}  // namespace pinyon::cli
