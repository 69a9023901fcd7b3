#include "tools/kernels/profile_settings.hpp"

#include <algorithm>
#include <cmath>

#include "base/paths.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "profile/backends.hpp"

namespace pinyon::tools::kernels {
namespace {

using hardware::GpuClock;
using hardware::GpuSettings;
using profile::Words;

void read_text(const Yaml& yaml, std::string& text) {
  if (yaml) text = expand_variables(yaml.text());
}

double number_from(const Yaml& yaml, double least) {
  const auto expanded = parse_number(expand_variables(yaml.text()));
  const double number = expanded ? *expanded : yaml.number();
  if (!(number >= least && number < 1e9))
    throw yaml.error(fmt::format("'{}' must be {} or more, and under a billion", yaml.key(), least));
  return number;
}

void read_count(const Yaml& yaml, std::int64_t& count) {
  if (yaml) count = std::llround(number_from(yaml, 1));
}

/// A line as people type it, or a list of words, among which a flag may stand together with its value.
void read_arguments(const Yaml& yaml, Words& words) {
  if (yaml) words.clear();
  for (const Yaml& item : yaml.items()) {
    const std::string text = item.text();
    const bool is_line = yaml.is_scalar() || (text.starts_with('-') && text.find(' ') < text.find('='));
    try {
      std::ranges::move(is_line ? split_words(text) : Words{expand_variables(text)},
                        std::back_inserter(words));
    } catch (const Error& error) {
      throw item.error(error.what());
    }
  }
}

/// A list, or one text with commas or spaces.
void read_names(const Yaml& yaml, Words& names) {
  if (yaml) names.clear();
  for (const Yaml& item : yaml.items()) {
    std::string text = expand_variables(item.text());
    std::ranges::replace(text, ' ', ',');
    for (const std::string_view name : split(text, ',')) {
      if (!name.empty()) names.emplace_back(name);
    }
  }
}

void read_rocprof_compute(const Yaml& yaml, profile::RocprofComputeOptions& options) {
  if (const Yaml folder = yaml["workload_dir"]) {
    // Magpie ships this value, and yet writes to the workspace.
    const fs::path path = fs::path(expand_variables(folder.text())).lexically_normal();
    options.workload_folder =
        path == "workloads" || path.empty() ? std::nullopt : std::optional(fs::absolute(path));
  }
  if (yaml["roofline"]) options.roofline = yaml["roofline"].boolean();
  read_arguments(yaml["profile_args"], options.profile_args);
  read_arguments(yaml["analyze_args"], options.analyze_args);
  read_names(yaml["metric_blocks"], options.metric_blocks);
  if (yaml["output_format"])
    options.output_format = yaml["output_format"].choice({"csv", "txt", "db", "stdout"});
}

void read_metrix(const Yaml& yaml, profile::MetrixOptions& options) {
  read_text(yaml["profile"], options.profile);
  read_names(yaml["metrics"], options.metrics);
  read_arguments(yaml["extra_args"], options.extra_args);
  read_text(yaml["kernel_filter"], options.kernel_filter);
  read_count(yaml["num_replays"], options.num_replays);
  read_count(yaml["timeout_seconds"], options.timeout_seconds);
}

std::optional<hardware::MhzRange> read_range(const Yaml& yaml) {
  if (!yaml) return std::nullopt;
  const std::vector<Yaml> ends = yaml.items();
  if (ends.empty() || ends.size() > 2 || ends.front().integer() < 0 || ends.back().integer() > 100'000 ||
      ends.front().integer() > ends.back().integer())
    throw yaml.error(fmt::format("'{}' must be [min, max] in MHz, such as [1400, 1400]", yaml.key()));
  return hardware::MhzRange{static_cast<int>(ends.front().integer()),
                            static_cast<int>(ends.back().integer())};
}

GpuSettings read_gpu_settings(const Yaml& yaml) {
  // A mistyped key here would leave the clocks loose without a word.
  const Yaml frequency = yaml["frequency"];
  yaml.allow_only({"power", "frequency"});
  yaml["power"].allow_only({"limit_watts"});
  frequency.allow_only({"gpu_clock_mhz", "mem_clock_mhz", "gpu_clock_level", "mem_clock_level"});
  GpuSettings settings;
  if (const Yaml watts = yaml["power"]["limit_watts"]) settings.power_limit_watts = number_from(watts, 1);
  for (const auto& [clock, name] :
       {std::pair(GpuClock::core, std::string("gpu_clock")), {GpuClock::memory, "mem_clock"}}) {
    settings.range_mhz[clock] = read_range(frequency[name + "_mhz"]);
    if (const Yaml level = frequency[name + "_level"])
      settings.level[clock] = static_cast<int>(number_from(level, 0));
  }
  return settings;
}

}  // namespace

Words profiler_choices() {
  Words names = profile::backend_names();
  names.emplace_back(profile::k_no_profiler);
  return names;
}

void read_performance(const Yaml& section, profile::Options& options) {
  if (const Yaml backend = section["backend"]) {
    std::string name = to_lower(expand_variables(backend.text()));
    std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
    if (!name.empty() && std::ranges::count(profiler_choices(), name) == 0)
      throw backend.error(
          fmt::format("there is no backend '{}'{}", name, suggestion(name, profiler_choices())));
    options.backend = name;
  }
  if (const Yaml seconds = section["timeout_seconds"]) options.time_limit = Seconds(seconds.number());
  read_rocprof_compute(section["rocprof_compute"], options.rocprof_compute);
  read_metrix(section["metrix"], options.metrix);
  for (const auto& [name, own] :
       {std::pair("ncu", &options.ncu), {"rocprofv3", &options.rocprofv3}, {"perf", &options.perf}}) {
    read_arguments(section[name]["args"], own->args);
    read_names(section[name]["metrics"], own->metrics);
  }
}

void read_accordo(const Yaml& section, profile::AccordoOptions& options) {
  read_text(section["kernel_name"], options.kernel_name);
  read_text(section["reference_binary"], options.reference_binary);
  read_text(section["optimized_binary"], options.optimized_binary);
  if (const Yaml folder = section["working_directory"]; folder && !folder.text().empty())
    options.working_folder = normal_path(expand_variables(folder.text()));
  if (section["atol"]) options.atol = number_from(section["atol"], 0);
  if (section["rtol"]) options.rtol = number_from(section["rtol"], 0);
  if (section["equal_nan"]) options.equal_nan = section["equal_nan"].boolean();
  read_count(section["timeout_seconds"], options.timeout_seconds);
  if (section["kernel_args"]) options.kernel_args.clear();
  for (const Yaml& argument : section["kernel_args"].items()) {
    const std::vector<Yaml> pair = argument.items();
    if (pair.size() != 2)
      throw argument.error("each of 'kernel_args' must be [name, type], such as [out, \"float*\"]");
    options.kernel_args.push_back(pair[0].text() + ":" + pair[1].text());
  }
}

GpuSettings GpuSection::settings_for(int gpu) const {
  const auto found = per_gpu.find(gpu);
  if (found == per_gpu.end()) return for_all;
  GpuSettings settings = found->second;
  if (!settings.power_limit_watts) settings.power_limit_watts = for_all.power_limit_watts;
  for (const GpuClock clock : hardware::k_gpu_clocks) {
    if (settings.range_mhz[clock] || settings.level[clock]) continue;
    settings.range_mhz[clock] = for_all.range_mhz[clock];
    settings.level[clock] = for_all.level[clock];
  }
  return settings;
}

GpuSection read_gpu_section(const Yaml& section) {
  GpuSection gpu;
  for (const Yaml& id : section["device_ids"].items())
    gpu.device_ids.push_back(static_cast<int>(id.integer()));
  if (section["count"]) gpu.count = static_cast<std::size_t>(number_from(section["count"], 1));
  if (section["parallel"]) gpu.parallel = section["parallel"].boolean();
  const Yaml hardware = section["hardware"];
  if (hardware["enabled"] && !hardware["enabled"].boolean()) return gpu;
  if (hardware["reset_after_benchmark"]) gpu.restore = hardware["reset_after_benchmark"].boolean();
  gpu.for_all = read_gpu_settings(hardware["default"]);
  for (const Yaml& own : hardware["per_gpu"].entries()) {
    const auto id = parse_integer(own.key());
    if (!id) throw own.error(fmt::format("'{}' is not a GPU's number", own.key()));
    if (const GpuSettings settings = read_gpu_settings(own); settings != GpuSettings())
      gpu.per_gpu[static_cast<int>(*id)] = settings;
  }
  return gpu;
}

}  // namespace pinyon::tools::kernels
