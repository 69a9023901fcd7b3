#include "tools/serving/report.hpp"

#include <algorithm>

#include "base/csv_writer.hpp"
#include "base/text.hpp"
#include "tools/serving/stored.hpp"

namespace pinyon::tools::benchmarks {
namespace {

using serving::Figures;
using serving::k_latency_names;
using serving::Point;

constexpr std::size_t k_most_gpu_samples = 2000;

Json numbers(const std::vector<double>& values) {
  Json list = Json::array();
  for (const double value : values) list.push_back(rounded(value, 4));
  return list;
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json throughput_json(const Figures& figures) {
  if (!figures.throughput) return nullptr;
  const serving::Throughput& all = *figures.throughput;
  const auto rate = [&](std::int64_t count) {
    return rounded_or_null(static_cast<double>(count) / all.seconds, 8);
  };
  return {{"request_throughput", rate(figures.completed)},
          {"output_throughput", rate(all.output_tokens)},
          {"total_token_throughput", all.input_tokens ? rate(*all.input_tokens + all.output_tokens) : Json()},
          {"completed_requests", figures.completed},
          {"total_input_tokens", all.input_tokens},
          {"total_output_tokens", all.output_tokens},
          {"duration_seconds", rounded_or_null(all.seconds, 8)}};
}

Json distribution_json(const std::optional<serving::Distribution>& each) {
  const serving::Distribution all = each.value_or(serving::Distribution());
  Json fields;
  for (const auto& [name, value] : {std::pair("mean_ms", all.mean),
                                    {"median_ms", all.median},
                                    {"p90_ms", all.p90},
                                    {"p95_ms", all.p95},
                                    {"p99_ms", all.p99},
                                    {"std_ms", all.deviation},
                                    {"min_ms", all.least},
                                    {"max_ms", all.most}}) {
    fields[name] = each ? rounded_or_null(value, 8) : Json();
  }
  fields["count"] = all.count;
  return fields;
}

Json noise_json(const Figures& figures, const Json& throughput) {
  if (!figures.throughput || !figures.throughput->relative_error) return nullptr;
  Json noise{{"batches", figures.batches}};
  for (const char* rate : {"output_throughput", "request_throughput"})
    noise[rate] = rounded_or_null(*number_in(throughput, rate) * *figures.throughput->relative_error, 3);
  for (std::size_t i = 0; i < k_latency_names.size(); ++i)
    noise[fmt::format("{}_mean_ms", k_latency_names[i])] =
        figures.latency[i] ? rounded_or_null(figures.latency[i]->mean_error, 3) : Json();
  return noise;
}

Json goodput_json(const Figures& figures, const serving::Limits& limits) {
  if (!figures.goodput) return nullptr;
  Json limits_ms;
  for (std::size_t i = 0; i < k_latency_names.size(); ++i) {
    if (limits.ms[i]) limits_ms[k_latency_names[i]] = *limits.ms[i];
  }
  const auto rate = [&](std::int64_t count) {
    return rounded_or_null(figures.throughput ? static_cast<double>(count) / figures.throughput->seconds : 0,
                           8);
  };
  return {{"limits_ms", limits_ms},
          {"good_requests", figures.goodput->requests},
          {"good_pct", rounded_or_null(figures.goodput->pct)},
          {"request_goodput", rate(figures.goodput->requests)},
          {"output_goodput", rate(figures.goodput->output_tokens)}};
}

std::string example_text(const std::string& error, const serving::Secrets& secrets) {
  return shorten(printable(secrets.hide(error)), 300);  // hidden first: a secret that is cut is not found
}

Json point_json(const Point& point, const serving::Settings& settings) {
  const Figures& figures = point.figures;
  Json fields{{"throughput", throughput_json(figures)}, {"latency", nullptr}};
  for (std::size_t i = 0; figures.throughput && i < k_latency_names.size(); ++i)
    fields["latency"][k_latency_names[i]] = distribution_json(figures.latency[i]);
  Json failures = Json::array();
  for (const serving::Failures& each : figures.failures) {
    failures.push_back({{"cause", each.cause},
                        {"count", each.count},
                        {"example", example_text(each.example, settings.secrets)}});
  }
  fields["requests"] = {{"phase", point.is_measurement ? "measurement" : "warm-up"},
                        {"planned", point.load.planned},
                        {"completed", figures.completed},
                        {"failed", figures.failed},
                        {"cancelled", figures.cancelled},
                        {"failures", failures}};
  fields["goodput"] = goodput_json(figures, settings.load.limits);
  fields["noise"] = noise_json(figures, fields["throughput"]);
  const serving::ClientUse& client = point.load.client;
  fields["client"] = {{"cpu_seconds", rounded_or_null(client.cpu_seconds, 4)},
                      {"busy_pct", rounded_or_null(client.busy_pct, 3)},
                      {"chunks", figures.chunks},
                      {"lag_p99_ms", rounded_or_null(client.lag_p99_ms, 3)},
                      {"limited", figures.client_was_limit}};
  return fields;
}

void add_series(Json& report, const Figures& figures) {
  for (std::size_t i = 0; i < k_latency_names.size(); ++i) {
    if (!figures.latency[i]) continue;
    const serving::Histogram& histogram = figures.latency[i]->histogram;
    report["histograms"][k_latency_names[i]] = {{"edges_ms", numbers(histogram.edges_ms)},
                                                {"counts", histogram.counts}};
  }
  const serving::Timeline& timeline = figures.timeline;
  if (timeline.completed.empty()) return;
  report["timeline"] = {{"interval_seconds", rounded_or_null(timeline.interval_seconds)},
                        {"output_tokens_per_second", numbers(timeline.output_tokens_per_second)},
                        {"completed", timeline.completed},
                        {"failed", timeline.failed},
                        {"in_flight", numbers(timeline.in_flight)}};
}

bool is_sound(const Point& point) {
  return point.load.end == serving::LoadEnd::finished && !point.figures.too_many_failed();
}

bool meets_limits(const Point& point) {
  return is_sound(point) && point.figures.goodput && point.figures.goodput->meets_limits;
}

/// The most load that meets the limits; else the sound point with the most throughput.
const Point& reported_point(const std::vector<Point>& points) {
  const auto merit = [](const Point& point) {
    const auto& all = point.figures.throughput;
    const double rate = all ? static_cast<double>(all->output_tokens) / all->seconds : 0;
    return std::tuple(meets_limits(point) ? point.load.pace.concurrency : std::nullopt, is_sound(point),
                      rate);
  };
  return *std::ranges::max_element(points, {}, merit);
}

void add_sweep(Json& report, const std::vector<Point>& points, const serving::Settings& settings) {
  const Point& reported = reported_point(points);
  const bool has_limits = settings.load.limits.any();
  Json list = Json::array();
  for (const Point& point : points) {
    Json& fields = list.emplace_back(Json{{"concurrency", point.load.pace.concurrency}});
    fields.update(point_json(point, settings));
    fields["meets_limits"] = has_limits ? Json(meets_limits(point)) : Json();
    if (&point == &reported) continue;
    const auto warn = [&](const std::string& text) {
      report["warnings"].push_back(fmt::format("At concurrency {}: {}", *point.load.pace.concurrency, text));
    };
    if (point.figures.failed > 0) warn("requests failed: " + point.figures.failures_text() + ".");
    for (const std::string& warning : point.figures.warnings) {
      if (contains(warning, "client")) warn(warning);
    }
  }
  report["sweep"] = {
      {"points", list},
      {"best_concurrency", meets_limits(reported) ? reported.load.pace.concurrency : std::nullopt},
      {"reported_concurrency", reported.load.pace.concurrency}};
}

Json load_json(const serving::Settings& settings, const serving::Result& result, const Point* point) {
  const serving::LoadSettings& load = settings.load;
  const bool measured = point != nullptr && point->is_measurement;
  const bool is_random = load.samples.empty();
  return {
      {"endpoint",
       !result.endpoint ? Json() : Json(result.endpoint == serving::Endpoint::chat ? "chat" : "completions")},
      {"concurrency", measured ? point->load.pace.concurrency : load.concurrencies.front()},
      {"request_rate", load.requests_per_second},
      {"requests", measured ? point->load.planned : load.requests},
      {"warmup_requests", measured ? point->warmup_requests : load.warmup_requests},
      {"input_len", is_random ? Json(load.input_len) : Json()},
      {"output_len", load.output_len},
      {"range_ratio", is_random ? Json(load.range_ratio) : Json()},
      {"prompts", text_or_null(result.prompts)},
      {"seed", load.seed.value_or(0)}};
}

void add_failures(Json& report, const Point& point) {
  const Figures& figures = point.figures;
  if (figures.failed == 0) return;
  const std::string example = report["requests"]["failures"][0]["example"];
  report[figures.too_many_failed() ? "errors" : "warnings"].push_back(
      fmt::format("{} of {} requests failed{}: {}{}", figures.failed, figures.failed + figures.completed,
                  point.is_measurement ? "" : " before the measurement", figures.failures_text(),
                  example.empty() ? "" : "; for example: " + example));
}

/// A script's client gives the flat file alone.
void add_script_figures(Json& report, const fs::path& workspace) {
  const Json flat = read_stored(workspace / k_flat_result);
  if (!(number_in(flat, "completed") > 0 || number_in(flat, "output_throughput") > 0 ||
        number_in(flat, "mean_ttft_ms") > 0 || number_in(flat, "mean_e2el_ms") > 0)) {
    if (report["errors"].empty() && report["interrupted"] == false)
      report["errors"].push_back(
          fmt::format("the script left no figures in {}; see benchmark_stdout.log", k_flat_result));
    return;
  }
  for (const auto& [ours, theirs] : k_throughput_names) report["throughput"][ours] = member(flat, theirs);
  for (const char* latency : k_latency_names) {
    for (const char* statistic : k_statistics)
      report["latency"][latency][fmt::format("{}_ms", statistic)] =
          number_in(flat, fmt::format("{}_{}_ms", statistic, latency));
  }
  const auto planned = number_in(flat, "num_prompts");
  const auto completed = number_in(flat, "completed");
  if (!completed || !(planned >= completed)) return;
  const double failed = *planned - *completed;
  report["requests"] = {{"phase", "measurement"},
                        {"planned", member(flat, "num_prompts")},
                        {"completed", member(flat, "completed")},
                        {"failed", std::llround(failed)},
                        {"cancelled", 0},
                        {"failures", Json::array()}};
  if (failed > 0) {
    report[100 * failed > serving::k_most_failed_pct * *planned ? "errors" : "warnings"].push_back(
        fmt::format("{} of {} requests failed; the script's client does not say why", failed, *planned));
  }
}

Json series_json(const std::vector<hardware::GpuRecord>& records,
                 std::optional<hardware::Series> hardware::GpuRecord::* field) {
  std::optional<hardware::Series> all;
  double sum = 0;
  for (const hardware::GpuRecord& record : records) {
    const auto& each = record.*field;
    if (!each) continue;
    all = !all ? *each
               : hardware::Series{std::min(all->min, each->min), std::max(all->max, each->max), 0,
                                  all->count + each->count};
    sum += each->avg * static_cast<double>(each->count);
  }
  if (!all) return nullptr;
  return {
      {"min", all->min}, {"max", all->max}, {"avg", rounded_or_null(sum / static_cast<double>(all->count))}};
}

Json monitor_json(const std::vector<hardware::GpuRecord>& records) {
  using hardware::GpuRecord;
  if (records.empty() || records.front().samples.empty()) return nullptr;
  Json monitor{{"sample_count", records.front().samples.size()},
               {"duration_sec", rounded_or_null(records.front().duration_seconds)},
               {"temperature_c", series_json(records, &GpuRecord::temperature_c)},
               {"gpu_clock_mhz", series_json(records, &GpuRecord::gpu_clock_mhz)},
               {"mem_clock_mhz", series_json(records, &GpuRecord::mem_clock_mhz)},
               {"power_watts", series_json(records, &GpuRecord::power_watts)}};
  // The flat names that Hyperloom reads.
  monitor["power_w"] = number_in(monitor["power_watts"], "avg");
  monitor["clock_mhz"] = number_in(monitor["gpu_clock_mhz"], "avg");
  monitor["temperature"] = number_in(monitor["temperature_c"], "avg");
  Json samples = Json::array();
  for (const GpuRecord& record : records) {
    const std::size_t stride = 1 + record.samples.size() * records.size() / k_most_gpu_samples;
    for (std::size_t i = 0; i < record.samples.size(); i += stride) {
      const auto& [seconds, reading] = record.samples[i];
      samples.push_back({{"seconds", rounded_or_null(seconds)},
                         {"device", record.gpu.index},
                         {"temperature_c", reading.temperature_c},
                         {"gpu_clock_mhz", reading.clock_mhz.core},
                         {"mem_clock_mhz", reading.clock_mhz.memory},
                         {"power_watts", reading.power_watts}});
    }
  }
  monitor["samples"] = std::move(samples);
  return monitor;
}

Json server_json(const serving::ServerFacts& server) {
  return {{"url", text_or_null(server.url)},
          {"run_mode", text_or_null(server.run_mode)},
          {"command", text_or_null(server.command)},
          {"image", text_or_null(server.image)},
          {"devices", server.devices},
          {"reused", server.reused},
          {"left_running", server.left_running},
          {"ready_seconds", rounded_or_null(server.ready_seconds, 3)},
          {"log_lines", server.log_lines}};
}

std::string records_text(const std::vector<Point>& points, const serving::Secrets& secrets) {
  std::string text;
  for (const Point& point : points) {
    if (!point.is_measurement) continue;
    for (const serving::Record& record : point.load.records) {
      const bool ok = record.ok();
      Json line{{"index", record.index},
                {"concurrency", point.load.pace.concurrency},
                {"status", record.status},
                {"due_s", rounded_or_null(record.due_s, 9)},
                {"sent_s", rounded_or_null(record.sent_s, 9)},
                {"ended_s", rounded_or_null(record.ended_s, 9)},
                {"queued_ms", rounded_or_null(1e3 * (record.sent_s - record.due_s))},
                {"ttft_ms", record.chunks > 0 ? rounded_or_null(record.ttft_ms(), 8) : Json()},
                {"tpot_ms", ok ? rounded_or_null(record.tpot_ms(), 8) : Json()},
                {"e2el_ms", ok ? rounded_or_null(record.e2el_ms(), 8) : Json()},
                {"input_tokens", record.input_tokens},
                {"output_tokens", record.output_tokens},
                {"chunks", record.chunks}};
      if (!ok) line["error"] = example_text(record.error, secrets);
      text += to_text(line) + "\n";
    }
  }
  return text;
}

Json flat_result(const Json& report) {
  const Json& load = report.at("load");
  Json flat{{"backend", report.at("framework")},
            {"model_id", report.at("model")},
            {"num_prompts", load.at("requests")},
            {"request_rate", load.at("request_rate").is_null() ? Json("inf") : load.at("request_rate")},
            {"max_concurrency", load.at("concurrency")},
            {"failed", report.at("requests").at("failed")},
            {"request_goodput", member(report.at("goodput"), "request_goodput")}};
  for (const auto& [ours, theirs] : k_throughput_names) flat[theirs] = report.at("throughput").at(ours);
  for (const char* latency : k_latency_names) {
    for (const char* statistic : k_statistics) {
      if (const auto value = number_in(report.at("latency").at(latency), fmt::format("{}_ms", statistic)))
        flat[fmt::format("{}_{}_ms", statistic, latency)] = *value;
    }
  }
  return flat;
}

std::string sweep_csv(const Json& points) {
  CsvWriter csv({"concurrency", "completed", "failed", "request_throughput", "output_throughput",
                 "ttft_median_ms", "ttft_p99_ms", "tpot_median_ms", "tpot_p99_ms", "itl_median_ms",
                 "itl_p99_ms", "e2el_median_ms", "e2el_p99_ms", "good_pct"});
  for (const Json& point : points) {
    csv.cell(number_in(point, "concurrency"));
    for (const char* count : {"completed", "failed"}) csv.cell(number_in(point.at("requests"), count));
    for (const char* rate : {"request_throughput", "output_throughput"})
      csv.cell(number_in(point.at("throughput"), rate));
    for (const char* latency : k_latency_names) {
      for (const char* statistic : {"median_ms", "p99_ms"})
        csv.cell(number_in(member(point.at("latency"), latency), statistic));
    }
    csv.cell(number_in(point.at("goodput"), "good_pct")).end_row();
  }
  return csv.text();
}

}  // namespace

Json report_of(const serving::Settings& settings, const serving::Result& result, const fs::path& workspace) {
  const Point* const point = result.points.empty() ? nullptr : &reported_point(result.points);
  Json report{{"schema_version", 1},
              {"kind", "benchmark"},
              {"success", false},
              {"interrupted", result.interrupted},
              {"framework", settings.framework},
              {"model", result.model.empty() ? settings.model : result.model},
              {"load", load_json(settings, result, point)}};
  for (const char* field :
       {"throughput", "latency", "requests", "goodput", "noise", "client", "sweep", "kernel_summary",
        "top_bottlenecks", "trace_analysis", "tracelens_analysis", "gap_analysis", "system_profile"}) {
    report[field] = nullptr;
  }
  report.update({{"kernel_summary", Json::array()},
                 {"top_bottlenecks", Json::array()},
                 {"server", server_json(result.server)},
                 {"workspace_dir", workspace.string()},
                 {"execution_time", nullptr},
                 {"profiling_enabled", settings.profiling.torch || settings.profiling.system},
                 {"warnings", result.warnings},
                 {"errors", result.errors},
                 {"gpu_monitor", monitor_json(result.gpus)},
                 {"histograms", nullptr},
                 {"timeline", nullptr}});
  if (settings.script) add_script_figures(report, workspace);
  if (point != nullptr) {
    report.update(point_json(*point, settings));
    add_series(report, point->figures);
    add_failures(report, *point);
    for (const std::string& warning : point->figures.warnings) report["warnings"].push_back(warning);
    if (settings.load.is_sweep && point->is_measurement) add_sweep(report, result.points, settings);
  }
  if (result.interrupted) report["errors"].push_back("interrupted; the report holds what had been measured");
  report["success"] = report["errors"].empty() && !report["throughput"].is_null();
  return report;
}

void write_measurements(const serving::Settings& settings, const serving::Result& result, const Json& report,
                        const fs::path& workspace) {
  if (settings.script) return;
  write_file(workspace / "requests.jsonl", records_text(result.points, settings.secrets));
  if (!report.at("throughput").is_null())
    write_file(workspace / k_flat_result, to_text(flat_result(report), 2) + "\n");
  if (!report.at("sweep").is_null())
    write_file(workspace / "sweep.csv", sweep_csv(report.at("sweep").at("points")));
}

}  // namespace pinyon::tools::benchmarks
