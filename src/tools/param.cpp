#include "tools/param.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/root.hpp"
#include "base/text.hpp"

namespace pinyon::tools {
namespace {

Type item_type(Type type) {
  switch (type) {
    case Type::string_list:
      return Type::string;
    case Type::path_list:
      return Type::path;
    case Type::integer_list:
      return Type::integer;
    case Type::object_list:
      return Type::object;
    default:
      return type;
  }
}

std::string type_name(Type type) {
  constexpr const char* k_names[] = {"string", "integer", "number", "boolean", "object"};
  if (type == Type::path) return "string";
  if (type == Type::string_or_object) return "string or object";
  if (type == Type::string_or_integer) return "string or integer";
  if (type == Type::string_or_number) return "string or number";
  return is_list(type) ? "array" : k_names[static_cast<int>(type)];
}

Json item_schema(const Param& param) {
  if (param.type == Type::string_or_object) return {{"type", Json::array({"string", "object"})}};
  if (param.type == Type::string_or_integer) return {{"type", Json::array({"string", "integer"})}};
  if (param.type == Type::string_or_number) return {{"type", Json::array({"string", "number"})}};
  Json schema = {{"type", type_name(item_type(param.type))}};
  if (!param.choices.empty()) schema["enum"] = param.choices;
  if (param.minimum) schema["minimum"] = *param.minimum;
  if (param.maximum) schema["maximum"] = *param.maximum;
  return schema;
}

/// The value as that type, or null.
Json converted(Type type, const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  const auto number = value.is_number() ? std::optional(value.get<double>()) : parse_number(trim(text));
  switch (type) {
    case Type::integer:
      if (value.is_number_integer() && *number < 0x1p63) return value;
      if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return nullptr;
      return static_cast<std::int64_t>(*number);
    case Type::number:
      return number && std::isfinite(*number) ? Json(*number) : Json();
    case Type::boolean:
      if (to_lower(text) == "true" || to_lower(text) == "false") return to_lower(text) == "true";
      return value.is_boolean() ? value : Json();
    case Type::string_or_integer:
      return value.is_string() ? value : converted(Type::integer, value);
    case Type::string_or_number:
      return value.is_string() || value.is_number() ? value : Json();
    case Type::object:
      return value.is_object() ? value : Json();
    default:
      return value.is_string() || (type == Type::string_or_object && value.is_object()) ? value : Json();
  }
}

Json checked_item(const Param& param, const Json& given) {
  const Type type = item_type(param.type);
  Json value = converted(type, given);
  const std::string shown = shorten(to_text(given), 80);
  if (value.is_null()) {
    throw bad_input("'{}' takes {} of type {}, not {}", param.name, is_list(param.type) ? "items" : "a value",
                    type_name(type), shown);
  }
  if (param.minimum && value.is_number() && value.get<double>() < *param.minimum) {
    throw bad_input("'{}' must be at least {}, not {}", param.name, *param.minimum, shown);
  }
  if (param.maximum && value.is_number() && value.get<double>() > *param.maximum) {
    throw bad_input("'{}' must be at most {}, not {}", param.name, *param.maximum, shown);
  }
  if (type == Type::path) require_inside_root(value.get<std::string>());
  if (param.choices.empty() || !value.is_string() || value == param.fallback) return value;
  const std::string word = to_lower(value.get<std::string>());
  for (const std::string& choice : param.choices) {
    if (to_lower(choice) == word) return choice;
  }
  throw bad_input("'{}' cannot be {}{}", param.name, shown, suggestion(word, param.choices));
}

Json checked_value(const Param& param, const Json& given) {
  if (!is_list(param.type)) return checked_item(param, given);
  // Some clients send a list as the text of its JSON.
  if (given.is_string() && given.get_ref<const std::string&>().starts_with('[')) {
    return checked_value(param, parse_json(given.get<std::string>(), "'" + param.name + "'"));
  }
  if (!given.is_array())
    throw bad_input("'{}' takes a list, not {}", param.name, shorten(to_text(given), 80));
  Json items = Json::array();
  for (const Json& item : given) items.push_back(checked_item(param, item));
  return items;
}

}  // namespace

bool is_list(Type type) {
  return item_type(type) != type;
}

Json input_schema(const Params& params) {
  Json properties = Json::object();
  Json required = Json::array();
  for (const Param& param : params) {
    Json schema =
        is_list(param.type) ? Json{{"type", "array"}, {"items", item_schema(param)}} : item_schema(param);
    if (!param.description.empty()) schema["description"] = param.description;
    if (!param.fallback.is_null()) schema["default"] = param.fallback;
    if (param.schema.is_object()) schema.update(param.schema);
    properties[param.name] = std::move(schema);
    if (param.required) required.push_back(param.name);
  }
  Json schema = {{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  return schema;
}

Json checked_arguments(const Params& params, const Json& arguments) {
  if (!arguments.is_object()) throw bad_input("the arguments must be a JSON object of names and values");
  std::vector<std::string> names;
  for (const Param& param : params) names.push_back(param.name);
  for (const auto& [name, value] : arguments.items()) {
    if (std::ranges::find(names, name) == names.end()) {
      throw bad_input("unknown argument '{}'{}", shorten(name, 80), suggestion(name, names));
    }
  }
  Json checked = Json::object();
  for (const Param& param : params) {
    const auto found = arguments.find(param.name);
    const bool given = found != arguments.end() && !found->is_null();
    if (!given && param.required)
      throw bad_input("the argument '{}' is missing. {}", param.name, param.description);
    checked[param.name] = given ? checked_value(param, *found) : param.fallback;
  }
  return checked;
}

}  // namespace pinyon::tools
