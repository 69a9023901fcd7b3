// Finds the InferenceX script that a config names.
#include <algorithm>

#include "base/text.hpp"
#include "base/walk.hpp"
#include "tools/serving/config/reading.hpp"

namespace pinyon::tools::benchmarks::config {
namespace {

fs::path find_inferencex(const Reading& in) {
  if (in.root["inferencex_path"]) return path_in(in.root["inferencex_path"]);
  if (const auto path = environment_variable("MAGPIE_INFERENCEX_PATH")) return fs::absolute(*path);
  if (fs::is_directory("InferenceX")) return fs::absolute("InferenceX");
  return fs::path(environment_variable("HOME").value_or(".")) / ".cache/magpie/InferenceX";
}

}  // namespace

void read_script(Reading& in) {
  const Yaml named = in.root["benchmark_script"];
  if (!named || !in.settings.url.empty() || in.config.on_ray) return;
  const fs::path root = in.settings.inferencex = find_inferencex(in);
  const std::string name = named.text();
  // Magpie copies these into any clone that it uses, so one that is there does not count.
  const bool is_magpies =
      std::ranges::count(std::array{"_mi300x.sh", "_mi355x.sh"},
                         name.substr(std::min(name.size(), in.settings.framework.size()))) > 0;
  if (is_magpies && name.starts_with(in.settings.framework))
    return in.warn(
        fmt::format("{} is Magpie's own script, for which the {} recipe ran.", name, in.settings.framework));
  std::vector<fs::path> found;
  Words known;
  for (const fs::path& file : files_below(root / "benchmarks")) {
    if (file.extension() == ".sh" && known.size() < 500) known.push_back(file.filename());
    if (file.string().ends_with("/" + name) || file == name) found.push_back(file.lexically_relative(root));
  }
  if (known.empty() && found.empty()) {
    throw named.error(
        fmt::format("there are no scripts in {}/benchmarks; clone SemiAnalysisAI/InferenceX from "
                    "GitHub, and name it with --inferencex-path",
                    root.string()));
  }
  if (found.empty()) {
    throw named.error(fmt::format("there is no {} under {}/benchmarks{}", name, root.string(),
                                  shorten(suggestion(name, known), 400)));
  }
  // The nearest to the top, which passes over folders of retired scripts.
  in.settings.script =
      std::ranges::min(found, {}, [](const fs::path& path) { return std::pair(path.string().size(), path); });
  const Section load = in.root.at("load");
  for (const char* key : {"endpoint", "dataset", "request_rate", "warmup_requests", "sweep", "extra_body"}) {
    if (load[key])
      throw load[key].error(fmt::format("a script runs its own client, which cannot take '{}'", key));
  }
  if (in.settings.lifecycle.keep)
    in.warn("A script starts and ends its own server, so server_lifecycle has no effect.");
}

}  // namespace pinyon::tools::benchmarks::config
