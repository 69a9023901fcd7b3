// The results of `vllm bench serve`, of SGLang's and InferenceX's clients, InferenceX's aggregates, and
// benchmark_report.json. Each latency is a row with its mean as its time. So is the inverse of the
// throughput, so that less is better in every row.
#include "report/serving/results.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/reading/documents.hpp"
#include "report/reading/units.hpp"

namespace pinyon::report {
namespace {

constexpr const char* k_stored_report = "benchmark_report.json";

constexpr Term k_mean_ms{"mean_ms"}, k_median_ms{"median_ms"}, k_p90_ms{"p90_ms"}, k_p99_ms{"p99_ms"},
    k_std_ms{"std_ms"};
constexpr Term k_output_throughput{"output_throughput"}, k_total_token_throughput{"total_token_throughput"},
    k_request_throughput{"request_throughput"}, k_output_throughput_per_gpu{"output_throughput_per_gpu"},
    k_total_throughput_per_gpu{"total_throughput_per_gpu"}, k_completed{"completed"}, k_failed{"failed"},
    k_concurrency{"concurrency"};

/// One run's figures, whichever layout they have.
class Run {
 public:
  explicit Run(const Json& fields) : m_fields(fields) {}

  /// A flat name, at the top or in one of a stored report's blocks.
  double number(std::string_view name) const {
    for (const Json* owner : {&m_fields, &member(m_fields, "throughput"), &member(m_fields, "requests"),
                              &member(m_fields, "load")}) {
      if (const auto value = number_in(*owner, name)) return *value;
    }
    return k_unknown;
  }

  double latency_ms(std::string_view latency, std::string_view statistic) const {
    const Json& block = member(member(m_fields, "latency"), latency);
    return first_known(known_or_nan(number_in(block, fmt::format("{}_ms", statistic))),
                       number(fmt::format("{}_{}_ms", statistic, latency)),
                       latency == "e2el" ? number(fmt::format("{}_e2e_latency_ms", statistic)) : k_unknown,
                       1e3 * number(fmt::format("{}_{}", statistic, latency)));  // aggregates are in seconds
  }

  double completed() const { return first_known(number("completed"), number("completed_requests")); }
  double failed() const { return first_known(number("failed"), number("num_prompts") - completed()); }
  double concurrency() const {
    return first_known(number("max_concurrency"), number("conc"), number("concurrency"));
  }

  /// From the batches that pinyon measures the noise by; else as if the requests were independent.
  Spread spread(std::string_view noise_name, double to_us, double deviation_us) const {
    const Json& noise = member(m_fields, "noise");
    const bool is_ours = member(m_fields, "client").is_object();
    const double count = is_ours ? known_or_nan(number_in(noise, "batches")) : completed();
    if (!(count > 1 && count < 1e15)) return {};
    if (is_ours) deviation_us = known_or_nan(number_in(noise, noise_name)) * to_us * std::sqrt(count);
    return {.count = static_cast<std::int64_t>(count), .deviation_us = if_known(deviation_us)};
  }

  const Json& fields() const { return m_fields; }

 private:
  const Json& m_fields;
};

void add_latency(Report& report, const Run& run, const std::string& prefix, const char* latency) {
  const double mean_ms = run.latency_ms(latency, "mean");
  if (!(mean_ms > 0)) return;  // clients write 0 for what they did not measure
  Unit& unit = add_unit(report, prefix + latency, Domain::benchmark);
  unit.duration_us = 1e3 * mean_ms;
  Spread spread = run.spread(fmt::format("{}_mean_ms", latency), 1e3, 1e3 * run.latency_ms(latency, "std"));
  spread.median_us = if_known(1e3 * run.latency_ms(latency, "median"));
  spread.least_change_us = 1e3 * least_real_change(latency, mean_ms);
  unit.spread = std::make_shared<Spread>(spread);
  for (const Term* term : {&k_mean_ms, &k_median_ms, &k_p90_ms, &k_p99_ms, &k_std_ms})
    unit.metrics.set(*term, run.latency_ms(latency, term->name.substr(0, term->name.find('_'))));
}

void add_throughput(Report& report, const Run& run, const std::string& prefix) {
  // An aggregate divides by its GPUs, which are TP of them where it has one node.
  const bool one_node = member(run.fields(), "is_multinode") != true;
  const double gpus =
      one_node ? run.number("tp") * first_known(run.number("pp"), 1) * first_known(run.number("pcp_size"), 1)
               : k_unknown;
  const double per_gpu = run.number("output_tput_per_gpu");
  const double rate = first_known(run.number("output_throughput"), per_gpu * gpus);
  if (!(rate > 0 || per_gpu > 0)) return;
  Unit& unit =
      add_unit(report, prefix + (rate > 0 ? "1 / output throughput" : "1 / output throughput per GPU"),
               Domain::benchmark);
  unit.duration_us = 1e6 / (rate > 0 ? rate : per_gpu);
  Spread spread = run.spread("output_throughput", *unit.duration_us / rate, k_unknown);
  spread.least_change_us = least_real_change("", *unit.duration_us);
  unit.spread = std::make_shared<Spread>(spread);
  unit.metrics.set(k_output_throughput, rate);
  unit.metrics.set(k_total_token_throughput,
                   first_known(run.number("total_token_throughput"), run.number("total_throughput"),
                               run.number("tput_per_gpu") * gpus));
  unit.metrics.set(k_request_throughput, run.number("request_throughput"));
  unit.metrics.set(k_output_throughput_per_gpu, per_gpu);
  unit.metrics.set(k_total_throughput_per_gpu, run.number("tput_per_gpu"));
  unit.metrics.set(k_completed, run.completed());
  unit.metrics.set(k_failed, run.failed());
  unit.metrics.set(k_concurrency, run.concurrency());
  for (auto field = run.fields().begin(); field != run.fields().end(); ++field) {
    if (field->is_primitive()) add_raw_json(report, unit, field.key(), *field);
  }
}

/// A list, one object, or an object on each line, as clients that append write them.
Json read_runs(const Input& input) {
  Json runs = Json::array();
  std::int64_t damaged = 0;
  LineReader lines(input);
  for (std::string_view line; lines.next(line) && (damaged == 0 || !runs.empty());) {
    if (auto run = line.starts_with('{') ? parse_json_line(line) : std::nullopt) {
      runs.push_back(std::move(*run));
    } else if (!trim(line).empty()) {
      ++damaged;
    }
  }
  if (runs.empty()) {
    const Json document = read_document(input);
    if (const Json& points = list_in(member(document, "sweep"), "points"); !points.empty()) return points;
    return document.is_array() ? document : Json::array({document});
  }
  if (damaged > 0) input.report().warn("damaged_lines", "Some lines are not a whole result.", damaged);
  return runs;
}

/// What tells the runs of one file apart.
std::string label_of(const Run& run) {
  std::string label;
  for (const char* key : {"hw", "framework", "precision"}) {
    if (const std::string_view text = text_in(run.fields(), key); !text.empty())
      label += std::string(text) + " ";
  }
  for (const auto& [name, value] : {std::pair("tp", run.number("tp")),
                                    {"isl", run.number("isl")},
                                    {"osl", run.number("osl")},
                                    {"rate", run.number("request_rate")},
                                    {"concurrency", run.concurrency()}}) {
    if (std::isfinite(value)) label += fmt::format("{} {} ", name, value);
  }
  return label.empty() ? "run" : std::string(trim(label));
}

bool is_serving(Input& input) {
  if (!input.is_folder()) {
    return input.json_has({"output_throughput", "request_throughput"}) || input.json_has({"tput_per_gpu"}) ||
           input.json_has({"mean_ttft_ms"}) || input.json_has({"throughput", "latency", "top_bottlenecks"});
  }
  // A workspace with traces is read as those.
  const std::vector<fs::path>& files = input.files();
  return std::ranges::count(files, input.path() / k_stored_report) > 0 &&
         std::ranges::none_of(files, [&](const fs::path& file) {
           return *file.lexically_relative(input.path()).begin() == "torch_trace";
         });
}

void read_serving(Input& input) {
  if (input.is_folder()) {
    Input file(input.path() / k_stored_report, input.reading());
    return read_serving(file);
  }
  Report& report = input.report();
  const Json runs = read_runs(input);
  std::map<std::string, int> uses;
  for (const Json& fields : runs) {
    if (!fields.is_object()) continue;
    const Run run(fields);
    std::string label = label_of(run);
    if (const auto count = ++uses[label]; count > 1) label += fmt::format(" #{}", count);
    const std::string prefix = runs.size() > 1 ? label + ": " : "";
    for (const char* latency : {"ttft", "tpot", "itl", "e2el"}) add_latency(report, run, prefix, latency);
    add_throughput(report, run, prefix);
    if (runs.size() == 1) report.device.name = text_in(fields, "hw");
    if (const double failed = run.failed(); failed >= 1 && failed < 1e15)
      report.warn("failed_requests", "Requests failed; the figures are of the others.",
                  static_cast<std::int64_t>(failed));
    if (member(fields, "success") == false) report.warn("failed_run", "The benchmark did not succeed.");
  }
  if (report.units.empty())
    throw bad_input("{}: no request of this benchmark completed, so it has no figures", input.name());
}

}  // namespace

double least_real_change(std::string_view latency, double value) {
  constexpr double k_least_share = 0.02;
  constexpr double k_least_of_request_ms = 1;  // what a load generator resolves
  return std::max(k_least_share * value, latency == "ttft" || latency == "e2el" ? k_least_of_request_ms : 0);
}

const Format format::k_serving{k_serving_format, is_serving, read_serving};

}  // namespace pinyon::report
