#include "base/text.hpp"

#include "base/units.hpp"
#include "tools/traces/answer.hpp"

namespace pinyon::tools {
namespace {

enum class Format { text, duration, number, bytes, share_of_span };

struct Field {
  const char* title;
  const char* key;
  Format format = Format::text;
};

std::string cell(const Json& row, const Field& field) {
  const auto value = row.find(field.key);
  if (value == row.end() || value->is_null()) return "";
  if (value->is_string()) return value->get<std::string>();
  if (value->is_boolean()) return "yes";
  const double number = value->get<double>();
  if (field.format == Format::duration) return format_duration_us(number);
  if (field.format == Format::bytes) return format_bytes(number);
  if (field.format == Format::share_of_span) {
    const double span = row.at("gpu_span_us").get<double>();
    return number == 0 ? "0" : fmt::format("{} {:>5.1f}%", format_duration_us(number), 100 * number / span);
  }
  return value->is_number_integer() ? to_text(*value) : format_number(number);
}

std::string section(const char* title, const Json& rows, const std::vector<Field>& fields,
                    const Style& style) {
  if (rows.empty()) return "";
  std::vector<Table::Column> columns;
  for (const Field& field : fields)
    columns.push_back({field.title, field.format == Format::text ? Table::left : Table::right});
  Table table(std::move(columns));
  for (const Json& row : rows) {
    std::vector<Table::Cell> cells;
    for (const Field& field : fields) cells.emplace_back(cell(row, field));
    table.add_row(std::move(cells));
  }
  return "\n" + style.paint(title, Colour::bold) + "\n" + table.render(style);
}

/// Each rank with GPU work, followed by its devices if it has several.
Json timeline_rows(const Json& ranks) {
  Json rows = Json::array();
  for (const Json& rank : ranks) {
    if (!rank.at("gpu_span_us").is_null()) rows.push_back(rank);
    for (Json device : rank.value("devices", Json::array())) {
      device["device"] = "device " + device.at("id").get<std::string>();
      rows.push_back(std::move(device));
    }
  }
  return rows;
}

/// "Title: a 1.2 ms (60%), b 800 us (40%)."
std::string breakdown(const char* title, const Json& times, const Style& style) {
  double total = 0;
  std::vector<std::pair<double, std::string>> parts;
  for (const auto& [name, time] : times.items()) total += parts.emplace_back(time.get<double>(), name).first;
  if (total == 0) return "";
  std::ranges::sort(parts, std::greater());
  std::vector<std::string> texts;
  for (const auto& [time, name] : parts)
    texts.push_back(fmt::format("{} {} ({:.0f}%)", name, format_duration_us(time), 100 * time / total));
  return style.wrap(fmt::format("{}: {}.", title, join(texts, ", ")));
}

/// A kernel's own row, with the rows of its launch sites below it.
Json kernel_rows(const Json& kernels) {
  Json rows = Json::array();
  for (const Json& kernel : kernels) {
    rows.push_back(kernel);
    for (const Json& site : kernel.value("sites", Json::array())) rows.push_back(site);
  }
  for (Json& row : rows) {
    std::vector<std::string> origin;
    for (const char* key : {"op", "module", "shapes"}) {
      if (row.contains(key)) origin.push_back(row.at(key).get<std::string>());
    }
    if (row.contains("in_graph")) origin.emplace_back("(in a graph)");
    row["origin"] = join(origin, " ");
  }
  return rows;
}

std::string kernels_text(const Json& answer, const Style& style) {
  // Names and origins are both long, so an origin gets a line of its own.
  Json rows = Json::array();
  for (Json row : kernel_rows(answer.at("kernels"))) {
    const Json origin{{"name", "  from " + row.at("origin").get<std::string>()}};
    if (!row.contains("name")) row.update(origin);
    rows.push_back(row);
    if (row.contains("kind") && !row.contains("sites") && row.at("origin") != "") rows.push_back(origin);
  }
  const std::string title = fmt::format("Kernels ({} of {}; {} launches)", answer.at("kernels").size(),
                                        to_text(answer.at("distinct")), to_text(answer.at("launches")));
  return section(title.c_str(), rows,
                 {{"Total", "total_us", Format::duration},
                  {"%", "share_pct", Format::number},
                  {"Calls", "calls", Format::number},
                  {"Median", "median_us", Format::duration},
                  {"Kind", "kind"},
                  {"Name", "name"}},
                 style) +
         breakdown("By kind", answer.value("kinds_us", Json::object()), style);
}

}  // namespace

std::string trace_text(const Json& answer, const Style& style) {
  const auto rows = [&](const char* key) { return answer.value(key, Json::array()); };
  const Field total{"Total", "total_us", Format::duration};
  const Field calls{"Calls", "calls", Format::number};
  const Field name{"Name", "name"};
  const Field rank{"Rank", "rank", Format::number};

  std::string text = style.wrap(answer.at("summary").get<std::string>());
  for (const Json& warning : rows("warnings")) {
    text +=
        style.warning(fmt::format("{} ({}): {}", warning.at("name").get<std::string>(),
                                  to_text(warning.at("count")), warning.at("message").get<std::string>()));
  }
  text += section("Timeline", timeline_rows(rows("ranks")),
                  {rank,
                   {"Span", "gpu_span_us", Format::duration},
                   {"Compute", "compute_us", Format::share_of_span},
                   {"Exposed comm", "exposed_comm_us", Format::share_of_span},
                   {"Exposed copy", "exposed_copy_us", Format::share_of_span},
                   {"Idle", "gpu_idle_us", Format::share_of_span},
                   {"Waited", "collective_wait_us", Format::duration},
                   {"Device", "device"}},
                  style);
  Json causes = Json::object();
  for (const Json& each : rows("ranks")) {
    const Json times = each.value("idle_by_cause_us", Json::object());
    for (const auto& [cause, time] : times.items())
      causes[cause] = causes.value(cause, 0.0) + time.get<double>();
  }
  text += breakdown("Idle by cause", causes, style);
  text += section("Longest idle gaps", rows("gaps"),
                  {rank,
                   {"At", "start_us", Format::duration},
                   {"Length", "duration_us", Format::duration},
                   {"Cause", "cause"},
                   {"Host was in", "during"},
                   {"Next", "next"}},
                  style);
  if (answer.contains("kernels")) text += kernels_text(answer, style);
  text += section("Kernel time by operator", rows("operators"),
                  {total, {"Kernels", "calls", Format::number}, name}, style);
  text += section("Throughput", rows("throughput"),
                  {total,
                   calls,
                   {"TFLOP/s", "tflops_per_s", Format::number},
                   {"GB/s", "gb_per_s", Format::number},
                   {"Type", "dtype"},
                   name,
                   {"Shapes", "shapes"}},
                  style);
  text += section("Host operators", rows("host_operators"),
                  {{"Self", "self_us", Format::duration}, total, calls, name}, style);
  text += section("Steps (means)", rows("steps"),
                  {{"Phase", "phase"},
                   {"Count", "count", Format::number},
                   {"Host", "mean_host_us", Format::duration},
                   {"GPU span", "mean_gpu_span_us", Format::duration},
                   {"GPU busy", "mean_gpu_busy_us", Format::duration},
                   {"Tokens", "mean_tokens", Format::number}},
                  style);
  text += section(
      "Collectives", rows("collectives"),
      {total, calls, {"Size", "bytes", Format::bytes}, {"Waited", "wait_us", Format::duration}, name}, style);
  if (answer.contains("straggler")) {
    const Json& late = answer.at("straggler");
    text += style.wrap(
        fmt::format("Rank {} came last to {} of {} collectives, which cost the others {} in all.",
                    to_text(late.at("rank")), to_text(late.at("last_in")), to_text(late.at("collectives")),
                    format_duration_us(late.at("caused_wait_us").get<double>())));
  }
  return text;
}

}  // namespace pinyon::tools
