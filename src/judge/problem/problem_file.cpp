#include "judge/problem/problem_file.hpp"

#include <algorithm>

#include "base/paths.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "host/protocol.hpp"

namespace pinyon::judge {
namespace {

constexpr std::size_t k_max_timed_sizes = 64;
/// The checker also takes the reference's outputs and a buffer.
constexpr std::size_t k_max_arguments = host::k_max_arguments / 2 - 1;

using Names = std::vector<std::string>;

Expression read_expression(const Yaml& yaml, const Names& axes,
                           Expression::Division division = Expression::Division::exact) {
  const std::string text = yaml.text();
  try {
    return {text, axes, division};
  } catch (const Error& error) {
    throw yaml.error(error.what());
  }
}

std::int64_t read_size(const Yaml& yaml) {
  const std::int64_t size = yaml.integer();
  if (size < 1 || size > Axis().max) throw yaml.error(fmt::format("'{}' must be from 1 to 2^40", yaml.key()));
  return size;
}

Axis read_axis(const Yaml& yaml) {
  Axis axis{yaml.key()};
  const bool brief = yaml.is_scalar() || yaml.is_list();  // `n: 1024`
  if (!brief) {
    yaml.allow_only({"timed", "fixed", "multiple_of", "min", "max"});
    if (yaml["fixed"]) axis.fixed = yaml["fixed"].boolean();
    if (yaml["multiple_of"]) axis.multiple_of = read_size(yaml["multiple_of"]);
    if (yaml["min"]) axis.min = read_size(yaml["min"]);
    if (yaml["max"]) axis.max = read_size(yaml["max"]);
  }
  for (const Yaml& item : (brief ? yaml : yaml.require("timed")).items()) {
    const std::int64_t size = read_size(item);
    if (size < axis.min || size > axis.max || size % axis.multiple_of != 0) {
      throw item.error(
          fmt::format("the timed size {} breaks the min, max or multiple_of of '{}'", size, axis.name));
    }
    axis.timed.push_back(size);
  }
  if (axis.timed.empty()) throw yaml.error(fmt::format("'{}' needs at least one timed size", axis.name));
  return axis;
}

Argument read_argument(const Yaml& yaml, const Names& axes) {
  yaml.allow_only({"name", "dtype", "shape", "role", "range", "value"});
  Argument argument{yaml.require("name").text(),
                    dtype_named(yaml.require("dtype").choice(tensor_dtype_names()))};
  if (yaml["role"]) {
    const Names roles{"in", "out", "inout", "scratch"};
    argument.role = static_cast<Role>(std::ranges::find(roles, yaml["role"].choice(roles)) - roles.begin());
  }
  const auto division =
      info(argument.dtype).is_float() ? Expression::Division::exact : Expression::Division::whole;
  if (yaml["shape"]) {
    if (yaml["value"])
      throw yaml.error("only a scalar takes a 'value'; give a tensor a 'range' in its place");
    argument.shape.emplace();
    for (const Yaml& extent : yaml["shape"].items()) {
      argument.shape->push_back(read_expression(extent, axes, Expression::Division::whole));
    }
  } else if (argument.role != Role::in) {
    throw yaml.error(
        fmt::format("'{}' has no shape, so it is passed by value and cannot be written; add 'shape: [1]'",
                    argument.name));
  } else if (yaml["value"] && yaml["value"].to_json().is_boolean() &&
             std::ranges::count(axes, yaml["value"].text()) == 0) {
    argument.value.emplace(yaml["value"].boolean() ? "1" : "0", axes);
  } else if (yaml["value"]) {
    argument.value = read_expression(yaml["value"], axes, division);
  } else if (std::ranges::count(axes, argument.name) > 0) {
    argument.value = read_expression(yaml["name"], axes);
  }
  if (yaml["range"]) {
    const std::vector<Yaml> ends = yaml["range"].items();
    if (ends.size() != 2) throw yaml["range"].error("'range' must be [low, high]");
    argument.range = {read_expression(ends[0], axes, division), read_expression(ends[1], axes, division)};
  }
  return argument;
}

std::vector<Argument> read_arguments(const Yaml& yaml, const Names& axes) {
  std::vector<Argument> arguments;
  for (const Yaml& item : yaml.items()) {
    Argument argument = read_argument(item, axes);
    if (std::ranges::count(arguments, argument.name, &Argument::name) > 0) {
      throw item.error(fmt::format("two arguments are named '{}'; rename one", argument.name));
    }
    arguments.push_back(std::move(argument));
  }
  if (arguments.size() > k_max_arguments)
    throw yaml.error(fmt::format("at most {} arguments are allowed", k_max_arguments));
  if (std::ranges::none_of(arguments, &Argument::is_output)) {
    throw yaml.error("no argument is an output; give one 'role: out' or 'role: inout'");
  }
  return arguments;
}

Tolerance read_tolerance(const Yaml& yaml) {
  yaml.allow_only({"atol", "rtol"});
  const Tolerance tolerance{yaml["atol"] ? yaml["atol"].number() : 0,
                            yaml["rtol"] ? yaml["rtol"].number() : 0};
  if (tolerance.atol < 0 || tolerance.rtol < 0) throw yaml.error("a tolerance cannot be negative");
  return tolerance;
}

std::optional<fs::path> read_source(const Yaml& yaml, const fs::path& folder) {
  if (!yaml) return std::nullopt;
  const fs::path path = folder / expand_variables(yaml.text());
  if (!fs::is_regular_file(path)) {
    throw yaml.error(fmt::format("there is no file {}; the path is relative to the problem", path.string()));
  }
  return path;
}

/// A list's items, or the words of one string.
Names read_words(const Yaml& yaml) {
  if (yaml.is_scalar()) return split_words(yaml.text());
  Names words;
  for (const Yaml& item : yaml.items()) words.push_back(expand_variables(item.text()));
  return words;
}

BuildOptions read_build(const Yaml& yaml, const fs::path& folder) {
  BuildOptions build{.flags = read_words(yaml["flags"])};
  if (yaml["compiler"]) build.compiler = expand_variables(yaml["compiler"].text());
  if (build.compiler && contains(*build.compiler, "/")) build.compiler = (folder / *build.compiler).string();
  if (yaml["arch"]) build.arch = yaml["arch"].text();
  for (const Yaml& item : yaml["include_dirs"].items())
    build.include_dirs.push_back(folder / expand_variables(item.text()));
  for (const std::string& library : read_words(yaml["libraries"])) {
    const bool is_file = !library.starts_with('-') && fs::is_regular_file(folder / library);
    build.libraries.push_back(is_file                    ? (folder / library).string()
                              : library.starts_with('-') ? library
                                                         : "-l" + library);
  }
  return build;
}

/// Options for one kernel may stand under `build.kernels.FILE`, `kernels.FILE.build` or `kernels.FILE`.
void read_builds(const Yaml& yaml, const fs::path& folder, Problem& problem) {
  const Names keys{"compiler", "flags", "include_dirs", "libraries", "arch"};
  Names with_kernels = keys;
  with_kernels.emplace_back("kernels");
  yaml["build"].allow_only(with_kernels);
  problem.build = read_build(yaml["build"], folder);
  for (const Yaml& kernels : {yaml["build"]["kernels"], yaml["kernels"]}) {
    for (const Yaml& kernel : kernels.entries()) {
      if (kernel["build"]) kernel.allow_only({"build"});
      const Yaml options = kernel["build"] ? kernel["build"] : kernel;
      options.allow_only(keys);
      problem.kernel_builds[kernel.key()].add(read_build(options, folder));
    }
  }
}

}  // namespace

Problem read_problem(const Yaml& yaml, const fs::path& relative_folder) {
  const fs::path folder = normal_path(relative_folder);
  yaml.allow_only({"entry", "args", "axes", "flops", "bytes", "tolerance", "precision", "nonfinite", "truth",
                   "generator", "checker", "build", "kernels"});
  Problem problem{yaml.require("entry").text()};
  Names axes;
  std::size_t combinations = 1;
  for (const Yaml& entry : yaml["axes"].entries()) {
    axes.push_back(problem.axes.emplace_back(read_axis(entry)).name);
    combinations *= problem.axes.back().timed.size();
    if (combinations > k_max_timed_sizes) {
      throw entry.error(fmt::format(
          "every combination of timed sizes is timed, and there may be {}; list fewer", k_max_timed_sizes));
    }
  }
  problem.arguments = read_arguments(yaml.require("args"), axes);
  if (yaml["flops"]) problem.flops = read_expression(yaml["flops"], axes);
  if (yaml["bytes"]) problem.bytes = read_expression(yaml["bytes"], axes);
  if (yaml["tolerance"]) problem.tolerance = read_tolerance(yaml["tolerance"]);
  if (yaml["precision"]) problem.precision = dtype_named(yaml["precision"].choice(precision_names()));
  if (yaml["nonfinite"]) problem.nonfinite = yaml["nonfinite"].boolean();
  problem.truth = read_source(yaml["truth"], folder);
  problem.generator = read_source(yaml["generator"], folder);
  problem.checker = read_source(yaml["checker"], folder);
  read_builds(yaml, folder, problem);
  for (const Sizes& sizes : problem.timed_sizes()) {
    if (const auto fault = problem.fault_at(sizes)) {
      throw yaml["args"].error(
          fmt::format("at {}, {}; change it or the timed sizes", problem.describe(sizes), *fault));
    }
  }
  return problem;
}

}  // namespace pinyon::judge
