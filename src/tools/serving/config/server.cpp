// Which server a config asks for, and where it runs.
#include "base/text.hpp"
#include "tools/serving/config/reading.hpp"

namespace pinyon::tools::benchmarks::config {
namespace {

void read_url(Reading& in) {
  std::string& url = in.settings.url = in.root.at("load").text("url");
  if (url.empty()) url = in.variable("BENCHMARK_BASE_URL");
  if (url.empty()) return;
  if (!contains(url, "://")) url = "http://" + url;
  in.settings.secrets.notice("", url);
  if (!to_lower(url).starts_with("http://") && !to_lower(url).starts_with("https://"))
    throw bad_input("'{}' is no server's URL; write one like http://127.0.0.1:8000",
                    in.settings.secrets.hide(url));
  if (contains(url, serving::k_hidden))
    throw bad_input("the URL's secret is hidden in this config; give --url");
}

}  // namespace

void read_server(Reading& in) {
  read_url(in);
  const bool is_up = !in.settings.url.empty();
  const fs::path file = path_in(in.root["recipe_file"]);
  const auto recipes = serving::all_recipes(file.empty() ? std::nullopt : std::optional(file));
  const Yaml framework = in.root["framework"];
  const std::string name = framework ? framework.text() : is_up ? "openai" : "sglang";
  in.settings.recipe = find_recipe(recipes, name);
  if (!in.settings.recipe && !is_up) {
    Words known;
    for (const serving::Recipe& recipe : recipes) known.push_back(recipe.name());
    throw framework.error(
        fmt::format("unknown framework '{}'{}", shorten(name, 60), suggestion(name, known)));
  }
  in.config.resolved["framework"] = in.settings.framework =
      in.settings.recipe ? in.settings.recipe->name() : name;
  in.settings.model = in.root.text("model");
  if (in.settings.model.empty() && !is_up)
    throw bad_input("name the model, with -m or the config's key 'model'");
  if (in.settings.model.starts_with('-'))
    throw in.root["model"].error("a model's name cannot start with '-'");
  if (in.settings.model.starts_with("~/")) in.settings.model = path_in(in.root["model"]);

  const std::string mode = in.root["run_mode"].choice({"docker", "podman", "local", "ray"});
  in.config.on_ray = mode == "ray";
  in.settings.in_container = (mode == "docker" || mode == "podman") && !is_up;
  if (mode == "podman") in.settings.engine = mode;
  in.settings.image = in.root.text("docker_image");
  in.settings.hf_cache = path_in(in.root["hf_cache_path"]);
  in.settings.runner_type = in.root.text("runner_type");
  in.settings.timeout_seconds = positive(in.root["timeout_seconds"]);

  const Section lifecycle = in.root.at("server_lifecycle");
  const bool keep = lifecycle["enabled"].boolean() && !is_up;
  in.settings.lifecycle = {keep, lifecycle["cleanup"].boolean(), lifecycle["force_reuse"].boolean(),
                           keep ? path_in(lifecycle["pid_dir"]) : fs::path(),
                           positive(lifecycle["server_ready_timeout_s"])};
}

void read_gpus(Reading& in) {
  const Section given = in.root.at("gpu_selection");
  const std::vector<std::int64_t> candidates = integers_in(given["candidates"], 0);
  const std::int64_t tp = whole(in.env("TP"), 1);
  in.settings.gpus = {.automatic = given["auto"].boolean(),
                      .count = static_cast<std::size_t>(given["count"] ? whole(given["count"], 1) : tp),
                      .min_free_bytes = given["min_free_memory_gb"].number() * 0x1p30,
                      .candidates = {candidates.begin(), candidates.end()},
                      .architecture = to_lower(in.root.text("gpu_arch"))};
}

}  // namespace pinyon::tools::benchmarks::config
