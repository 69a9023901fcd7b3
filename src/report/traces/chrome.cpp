// The formats that are Chrome traces: PyTorch's and any other program's, clang's time traces, CMake's
// profiles.
#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/reading/units.hpp"
#include "report/traces/listing.hpp"
#include "trace/folder.hpp"
#include "trace/raw_json.hpp"

namespace pinyon::report {
namespace {

using Visit = std::function<void(const trace::Trace& trace)>;

/// Calls `visit` for the file, or for each trace in the folder, after adding it to the listing.
void read_traces(Input& input, trace::ReadOptions options, TraceListing& listing, const Visit& visit) {
  const Work& work = input.reading().work;
  std::ranges::move(trace::analysis_args(), std::back_inserter(options.args));
  const auto take = [&](const fs::path&, const trace::Trace& trace) {
    listing.add(trace, work);
    visit(trace);
    if (listing.groups().empty() && trace.events_in_file > 0) {
      input.report().warn("no_spans", "None of its events has a name and a duration.");
    }
  };
  if (input.is_folder()) {
    for (const Warning& warning :
         trace::for_each_trace(trace::find_traces(input.path(), work), options, work, take)) {
      input.report().warn(warning.name, warning.message, warning.count);
    }
  } else {
    ByteSource source = input.open_json();
    take(input.path(), trace::read_trace(source, options, work));
  }
}

void rank_host_events(Report& report, const TraceListing& listing, Domain domain) {
  std::ranges::move(listing.host_units(domain), std::back_inserter(report.units));
  report.self_times = true;
}

void describe_device(const trace::Trace& trace, Device& device) {
  for (trace::Row row = 0; device.name.empty() && row < trace.events.size(); ++row) {
    if (trace.role(row) != trace::Role::kernel) continue;
    device.name = trace.device_name(trace.events.track[row]);
    const auto found = std::ranges::find(trace.devices, device.name, &trace::Device::name);
    if (found != trace.devices.end()) device.compute_units = found->multiprocessors;
    if (contains(device.name, "AMD")) device.vendor = Vendor::amd;
    if (contains(device.name, "NVIDIA") || contains(device.name, "Tesla")) device.vendor = Vendor::nvidia;
    return;
  }
}

void read_framework_trace(Input& input) {
  Report& report = input.report();
  TraceListing listing(report);
  read_traces(input, {}, listing, [&](const trace::Trace& trace) { describe_device(trace, report.device); });
  listing.finish(Domain::framework_op);
  for (const auto& [key, group] : listing.groups()) {
    if (group.role != trace::Role::kernel) continue;
    Unit& unit = add_unit(report, group.name, Domain::gpu_kernel);
    unit.calls = group.events.count;
    unit.duration_us = trace::to_us(group.events.time);
    unit.spread = std::make_shared<Spread>(spread_of(group.times_us));
    // Of a launch's arguments, only this one is the same for all launches of a kernel.
    const auto registers = parse_number(trace::json_member(group.first_args, "registers per thread"));
    if (registers > 0) unit.metrics.set(term::k_registers_per_thread, registers);
  }
  if (report.units.empty()) {
    rank_host_events(report, listing, Domain::framework_op);
  } else {
    report.breakdowns.push_back({"host_operators", listing.host_units(Domain::framework_op), true});
  }
  Tally copies(report, "copies");
  for (const auto& [key, group] : listing.groups()) {
    if (group.role != trace::Role::copy && group.role != trace::Role::memset) continue;
    copies.add(group.name, trace::to_us(group.events.time), group.events.count);
  }
}

/// "std::vector<int>::push_back" without its arguments, under which all its instantiations are summed.
std::string template_of(std::string_view instantiation) {
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < instantiation.size(); ++i) {
    const char c = instantiation[i];
    if (depth == 0 && name.ends_with("operator")) {
      const std::size_t end = std::min(instantiation.find_first_not_of("<>=-", i), i + 2);
      name += instantiation.substr(i, end - i);
      i = end;
      if (i >= instantiation.size() || instantiation[i] == '<') return name;
      name += instantiation[i];
    } else if (c == '<') {
      if (depth++ == 0) name += "<...>";
    } else if (c == '>' && depth > 0 && instantiation[i - 1] != '-') {
      --depth;
    } else if (depth == 0) {
      name += c;
    }
  }
  return name;
}

/// Sums spans by name with all that ran inside them; one inside another of its name counts once.
class NestedTally {
 public:
  NestedTally(Report& report, std::string_view breakdown) : m_tally(report, breakdown) {}

  void add(std::string name, trace::Ns start, trace::Ns end) {
    m_spans.emplace_back(std::move(name), start, -end);
  }

  /// Ends one trace.
  void flush() {
    std::ranges::sort(m_spans);
    std::string_view open;
    trace::Ns covered = 0;
    for (const auto& [name, start, negated_end] : m_spans) {
      if (name != open) covered = start;
      open = name;
      m_tally.add(name, trace::to_us(std::max<trace::Ns>(0, -negated_end - std::max(start, covered))));
      covered = std::max(covered, -negated_end);
    }
    m_spans.clear();
  }

 private:
  Tally m_tally;
  std::vector<std::tuple<std::string, trace::Ns, trace::Ns>> m_spans;
};

void read_clang_trace(Input& input) {
  Report& report = input.report();
  TraceListing listing(report);
  NestedTally headers(report, "headers");
  NestedTally templates(report, "templates");
  NestedTally functions(report, "functions");
  read_traces(input, {.args = {"detail"}, .every_phase = true}, listing, [&](const trace::Trace& trace) {
    const trace::Events& events = trace.events;
    std::vector<trace::Row> open_headers;  // since version 19 a header is a pair of 'b' and 'e' events
    for (trace::Row row = 0; row < events.size(); ++row) {
      const std::string& phase = trace.label(row).name;
      const auto detail = [&](trace::Row of) { return trace::json_text(trace.arg(of, "detail")); };
      if (phase == "Source" && events.phase[row] == 'b') {
        open_headers.push_back(row);
      } else if (phase == "Source" &&
                 (events.is_span(row) || (events.phase[row] == 'e' && !open_headers.empty()))) {
        const trace::Row first = events.is_span(row) ? row : open_headers.back();
        if (first != row) open_headers.pop_back();
        headers.add(fs::path(detail(first)).lexically_normal().string(), events.start[first],
                    events.end(row));
      } else if (phase == "InstantiateClass" || phase == "InstantiateFunction") {
        templates.add(template_of(detail(row)), events.start[row], events.end(row));
      } else if (phase == "OptFunction") {
        functions.add(detail(row), events.start[row], events.end(row));
      }
    }
    for (NestedTally* tally : {&headers, &templates, &functions}) tally->flush();
  });
  listing.finish(Domain::build_phase);
  rank_host_events(report, listing, Domain::build_phase);
}

void read_cmake_profile(Input& input) {
  Report& report = input.report();
  TraceListing listing(report);
  NestedTally places(report, "locations");
  read_traces(input, {.args = {"location"}}, listing, [&](const trace::Trace& trace) {
    for (trace::Row row = 0; row < trace.events.size(); ++row) {
      const std::string place = trace::json_text(trace.arg(row, "location"));
      if (!place.empty())
        places.add(place + " " + trace.label(row).name, trace.events.start[row], trace.events.end(row));
    }
    places.flush();
  });
  listing.finish(Domain::build_phase);
  rank_host_events(report, listing, Domain::build_phase);
}

bool is_trace(Input& input) {
  if (input.is_folder()) return !trace::find_traces(input.path(), input.reading().work).empty();
  return trace::looks_like_trace(input.json_head());
}

bool is_pytorch(Input& input) {
  static const RE2 k_category(R"re("cat"\s*:\s*"(kernel|cpu_op)")re");
  return input.json_has({"deviceProperties"}) || input.json_has({"schemaVersion"}) ||
         RE2::PartialMatch(input.json_head(), k_category);
}

bool is_clang(Input& input) {
  if (input.is_folder()) {
    const std::vector<fs::path> traces = trace::find_traces(input.path(), input.reading().work);
    return !traces.empty() && std::ranges::all_of(traces, [&](const fs::path& path) {
      Input file(path, input.reading());
      return is_clang(file);
    });
  }
  return is_trace(input) && !is_pytorch(input) &&
         std::ranges::any_of(
             std::array{"Source", "ExecuteCompiler", "Frontend", "ParseClass", "InstantiateClass",
                        "InstantiateFunction", "ParseDeclarationOrFunctionDefinition", "OptFunction"},
             [&](const char* phase) { return input.json_has({phase}); });
}

bool is_cmake(Input& input) {
  return !input.is_folder() && input.json_has({"functionArgs", "location"}) && is_trace(input);
}

bool is_empty_list(Input& input) {
  std::string text(input.head().substr(0, 100));
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text == "[]";
}

bool may_be_a_build_trace(Input& input) {
  return is_empty_list(input) || (!input.is_folder() && is_trace(input) && !is_pytorch(input) &&
                                  !is_clang(input) && !is_cmake(input));
}

}  // namespace

const Format format::k_chrome_trace{"chrome-trace", is_trace, read_framework_trace, is_empty_list, true};
const Format format::k_clang_trace{"clang-time-trace", is_clang, read_clang_trace, may_be_a_build_trace,
                                   true};
const Format format::k_cmake_profile{"cmake-profile", is_cmake, read_cmake_profile, may_be_a_build_trace,
                                     true};

}  // namespace pinyon::report
