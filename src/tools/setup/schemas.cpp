// `pinyon schema`: JSON Schemas of the YAML files, for editors.
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "judge/problem/dtype.hpp"
#include "tools/kernels/request.hpp"
#include "tools/kernels/settings.hpp"
#include "tools/serving/config/config.hpp"
#include "tools/setup/entries.hpp"

namespace pinyon::embedded {
std::string_view schema_parts();
}

namespace pinyon::tools {
namespace {

Json reference(const std::string& name) {
  return {{"$ref", "#/definitions/" + name}};
}

Json definitions() {
  Json parts = Yaml::parse(std::string(embedded::schema_parts()), "the schemas").to_json();
  parts["argument"]["properties"]["dtype"]["enum"] = judge::tensor_dtype_names();
  parts["problem"]["properties"]["precision"]["enum"] = judge::precision_names();
  Json& types = parts["kernel"]["properties"]["type"]["enum"] = kernels::type_names();
  for (const std::string& name : kernels::type_names()) types.push_back(to_upper(name));
  return parts;
}

/// From a loader's tree of keys, whose leaves are defaults. Below a null, anything goes.
Json schema_of_keys(const Json& keys) {
  if (keys.is_null()) return Json::object();
  if (keys.is_boolean()) return {{"type", Json::array({"boolean", "null"})}, {"default", keys}};
  if (!keys.is_object()) return {{"default", keys}};
  Json schema = {{"type", Json::array({"object", "null"})}, {"additionalProperties", false}};
  for (const auto& entry : keys.items()) schema["properties"][entry.key()] = schema_of_keys(entry.value());
  return schema;
}

Json config_schema() {
  return schema_of_keys(kernels::known_settings().to_json());
}

Json kernel_config_schema() {
  const Json sections = config_schema().at("properties");
  Json parts = definitions();
  Json schema = parts.at("kernel_config");
  parts.erase("kernel_config");
  for (const auto& entry : schema.at("properties").items()) {
    if (sections.contains(entry.key())) entry.value() = sections.at(entry.key());
  }
  schema["definitions"] = std::move(parts);
  return schema;
}

Json problem_schema() {
  Json parts = definitions();
  Json schema = parts.at("problem");
  for (const char* unused : {"problem", "kernel", "kernel_config", "command"}) parts.erase(unused);
  schema["definitions"] = std::move(parts);
  return schema;
}

Json benchmark_schema() {
  Json section = schema_of_keys(benchmarks::default_config().to_json());
  for (const char* open : {"envs", "gap_analysis"}) section["properties"][open].erase("additionalProperties");
  // The keys stand at the top, or under `benchmark` in a file that may hold other sections.
  return {{"if", {{"required", Json::array({"benchmark"})}}},
          {"then", {{"properties", {{"benchmark", reference("benchmark")}}}}},
          {"else", reference("benchmark")},
          {"definitions", {{"benchmark", std::move(section)}}}};
}

Json schema_named(const Json& arguments, const Work&) {
  const std::string name = arguments.at("name");
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "pinyon " + name}};
  schema.update(name == "problem"         ? problem_schema()
                : name == "kernel-config" ? kernel_config_schema()
                : name == "config"        ? config_schema()
                                          : benchmark_schema());
  return schema;
}

}  // namespace

Command schema_command() {
  return {.name = "schema",
          .description = "Print the JSON Schema of a YAML file, for editors.",
          .example = "pinyon schema problem > problem.schema.json",
          .params = {{.name = "name",
                      .description = "problem, kernel-config, config or benchmark.",
                      .required = true,
                      .choices = {"problem", "kernel-config", "config", "benchmark"},
                      .flags = "NAME"}},
          .run = schema_named};
}

}  // namespace pinyon::tools
