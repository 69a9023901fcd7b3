// One libFuzzer target for each parser; $PINYON_FUZZ_TARGET chooses it. A parser may refuse its input with a
// pinyon::Error. Any other exception is a finding, as is a broken property.
#include <zstd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>

#include "base/byte_source.hpp"
#include "base/names.hpp"
#include "base/shell.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "hardware/gpu/smi.hpp"
#include "judge/problem/problem_file.hpp"
#include "mcp/session.hpp"
#include "report/formats.hpp"
#include "report/load.hpp"
#include "roofline/quantity.hpp"
#include "runner/archive.hpp"
#include "serving/events.hpp"
#include "tools/serving/config/config.hpp"
#include "tools/setup/signature.hpp"
#include "tools/tool.hpp"

namespace pinyon {
namespace {

using Target = std::function<void(const std::string& input)>;

void require(bool property) {
  if (!property) std::abort();
}

template <class Function>
void may_refuse(const Function& function) {
  try {
    function();
  } catch (const Error& error) {
    require(*error.what() != 0);
  }
}

/// Each has a new name, since reports are cached by theirs.
fs::path saved(const std::string& input, std::string_view suffix = "") {
  static const TemporaryFolder folder;
  static std::uint64_t count = 0;
  static fs::path path;
  if (!path.empty()) fs::remove(path);
  path = folder.path() / fmt::format("{}{}", ++count, suffix);
  std::ofstream(path, std::ios::binary) << input;
  return path;
}

void call(const char* name, const Json& arguments) {
  const tools::Tool& tool = tools::find_tool(name);
  to_text(tool.run(tools::checked_arguments(tool.params, arguments), {}));
}

void any_report(const std::string& input) {
  const fs::path path = saved(input);
  call("digest_report", {{"report_ref", path}});
  call("diff_reports", {{"report_a", path}, {"report_b", path}});
  call("roofline", {{"report_ref", path}, {"device", "H100 SXM"}});
}

void configs(const std::string& input) {
  const Yaml yaml = Yaml::parse(decode_text(input), "input");
  may_refuse([&] { Yaml::parse(to_yaml(yaml.to_json()), "again"); });
  may_refuse([&] { judge::read_problem(yaml, "/nowhere"); });
  // These would have it read whatever the input names.
  if (!contains(input, "dataset") && !contains(input, "recipe_file") && !contains(input, "benchmark_script"))
    tools::benchmarks::read_config(yaml, Json::object());
}

/// The parsers of a line or a word.
void words(const std::string& input) {
  if (input.size() > 1000) return;
  may_refuse([&] {
    const std::vector<std::string> split = split_words(with_json_quoted(input));
    require(split_words(shell_join(split)) == split);
  });
  may_refuse([&] { judge::Expression(input, {"m", "n"})({3, 4}); });
  for (const auto kind :
       {roofline::Quantity::compute, roofline::Quantity::intensity, roofline::Quantity::seconds})
    may_refuse([&] { require(roofline::parse_quantity(input, kind) > 0); });
  selects(input.substr(0, 3), short_name(demangle(input)));
  json_documents(input);
}

/// Server-sent events give the same record however they are cut.
void events(const std::string& input) {
  const auto read = [&](std::size_t packet) {
    serving::Record record;
    serving::EventReader reader(record);
    bool is_open = true;
    for (std::size_t at = 0; is_open && at < input.size(); at += packet)
      is_open = reader.feed(std::string_view(input).substr(at, packet), 1);
    reader.finish(2);
    return record.status;
  };
  require(read(7) == read(input.size()));
}

void archive(const std::string& input) {
  std::string packed(ZSTD_compressBound(input.size()), 0);
  packed.resize(ZSTD_compress(packed.data(), packed.size(), input.data(), input.size(), 1));
  runner::Archive::unpack(packed);
}

void messages(const std::string& input) {
  static const mcp::Menu menu{tools::find_tool("analyze_performance")};
  mcp::Session session(menu, [](const Json& message) { to_text(message); });
  session.receive(input);
  session.wait_until_idle(std::chrono::seconds(5));
}

std::map<std::string, Target> all_targets() {
  std::map<std::string, Target> targets{
      {"report", any_report},
      {"trace", [](const std::string& input) { call("analyze_trace", {{"trace", saved(input)}}); }},
      {"config", configs},
      {"words", words},
      {"events", events},
      {"mcp", messages},
      {"signature", [](const std::string& input) { tools::setup::read_signature(saved(input, ".cpp"), {}); }},
      {"archive", archive},
      {"bytes", [](const std::string& input) {
         ByteSource source = ByteSource::from_memory(input, "input");
         source.decode_text();
         source.read_all(16 << 20);
       }}};
  for (const report::Format* format : report::all_formats()) {
    const std::string name(format->name);
    targets[name] = [name](const std::string& input) { report::load_report(saved(input), {}, {{name}}); };
  }
  return targets;
}

Target chosen_target() {
  const std::map<std::string, Target> targets = all_targets();
  const auto found = targets.find(environment_variable("PINYON_FUZZ_TARGET").value_or(""));
  if (found != targets.end()) return found->second;
  for (const auto& target : targets) fmt::print("{}\n", target.first);
  std::fflush(stdout);
  std::_Exit(0);  // libFuzzer takes exit() for a finding
}

}  // namespace
}  // namespace pinyon

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const pinyon::Target target = pinyon::chosen_target();
  pinyon::may_refuse([&] { target({data, data + size}); });
  return 0;
}
