#include "serving/figures.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "base/text.hpp"

namespace pinyon::serving {
namespace {

using Records = std::span<const Record* const>;

constexpr std::size_t k_most_batches = 10;
constexpr std::size_t k_bins = 30;
constexpr std::size_t k_intervals = 60;
constexpr double k_busiest_client_pct = 80;
constexpr double k_harmless_lag_ms = 10;

std::vector<double> sample_of(Records records, Latency latency) {
  std::vector<double> sample;
  for (const Record* record : records) {
    if (latency == ttft) sample.push_back(record->ttft_ms());
    if (latency == tpot && record->tpot_ms()) sample.push_back(*record->tpot_ms());
    if (latency == itl) sample.insert(sample.end(), record->gaps_ms.begin(), record->gaps_ms.end());
    if (latency == e2el) sample.push_back(record->e2el_ms());
  }
  return sample;
}

Histogram histogram_of(std::span<const double> sample, double least, double most) {
  constexpr double k_finest_ms = 0.01;
  const double low = std::max(least, k_finest_ms);
  const double step = std::log(std::max(most / low, 1.01)) / k_bins;
  Histogram histogram{.counts = std::vector<std::int64_t>(k_bins)};
  for (std::size_t i = 0; i <= k_bins; ++i)
    histogram.edges_ms.push_back(low * std::exp(step * static_cast<double>(i)));
  for (const double value : sample) {
    const auto bin = static_cast<std::size_t>(std::log(std::max(value / low, 1.0)) / step);
    ++histogram.counts[std::min(bin, k_bins - 1)];
  }
  return histogram;
}

/// Requests that overlap share their luck, so a batch holds at least as many as were in flight at once.
std::vector<Records> batches_of(Records records, double seconds) {
  double busy_s = 0;
  for (const Record* record : records) busy_s += record->ended_s - record->sent_s;
  const auto in_flight = static_cast<std::size_t>(std::max(1.0, std::ceil(busy_s / seconds)));
  const std::size_t count = std::min(k_most_batches, records.size() / in_flight);
  std::vector<Records> batches;
  for (std::size_t i = 0; i < count && count > 1; ++i) {
    const std::size_t from = i * records.size() / count;
    batches.push_back(records.subspan(from, (i + 1) * records.size() / count - from));
  }
  return batches;
}

std::optional<Distribution> distribution_of(Records records, std::span<const Records> batches,
                                            Latency latency) {
  const std::vector<double> sample = sample_of(records, latency);
  if (sample.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(sample);
  Distribution result{.count = std::ssize(sample),
                      .mean = mean(sample),
                      .median = median(sample),
                      .p90 = quantile(sample, 0.9),
                      .p95 = quantile(sample, 0.95),
                      .p99 = quantile(sample, 0.99),
                      .deviation = std::sqrt(sum_of_squares(sample) / static_cast<double>(sample.size())),
                      .least = least,
                      .most = most,
                      .histogram = histogram_of(sample, least, most)};
  std::vector<double> means;
  for (const Records batch : batches) {
    if (const std::vector<double> part = sample_of(batch, latency); !part.empty())
      means.push_back(mean(part));
  }
  if (means.size() > 1) result.mean_error = standard_error(means);
  return result;
}

/// At a fixed concurrency the rate is that concurrency times one stream's (Little's law), whose batches
/// are free of the run's ramps. Under Poisson arrivals the count of arrivals is the noise.
std::optional<double> relative_error_of_rate(Records records, std::span<const Records> batches,
                                             const Pace& pace) {
  if (batches.empty()) return std::nullopt;
  if (pace.requests_per_second) return 1 / std::sqrt(static_cast<double>(records.size()));
  std::vector<double> rates;
  for (const Records batch : batches) {
    double tokens = 0;
    double seconds = 0;
    for (const Record* record : batch) {
      tokens += static_cast<double>(record->tokens());
      seconds += record->ended_s - record->sent_s;
    }
    rates.push_back(tokens / seconds);
  }
  return mean(rates) > 0 ? std::optional(standard_error(rates) / mean(rates)) : std::nullopt;
}

bool is_good(const Record& record, const Limits& limits) {
  const double longest_gap = record.gaps_ms.empty() ? 0 : std::ranges::max(record.gaps_ms);
  const std::array values{record.ttft_ms(), record.tpot_ms().value_or(0), longest_gap, record.e2el_ms()};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (limits.ms[i] && values[i] > *limits.ms[i]) return false;
  }
  return true;
}

Goodput goodput_of(Records records, std::int64_t ended, const Limits& limits) {
  Goodput goodput;
  for (const Record* record : records) {
    if (!is_good(*record, limits)) continue;
    ++goodput.requests;
    goodput.output_tokens += record->tokens();
  }
  goodput.pct = 100 * static_cast<double>(goodput.requests) / static_cast<double>(ended);
  goodput.meets_limits = goodput.pct >= limits.good_pct;
  return goodput;
}

Timeline timeline_of(const std::vector<Record>& records, double seconds) {
  const double interval = seconds / k_intervals;
  Timeline timeline{interval, std::vector<double>(k_intervals), std::vector<std::int64_t>(k_intervals),
                    std::vector<std::int64_t>(k_intervals), std::vector<double>(k_intervals)};
  const auto slot = [&](double time) {
    return std::min(static_cast<std::size_t>(time / interval), k_intervals - 1);
  };
  for (const Record& record : records) {
    for (std::size_t i = slot(record.sent_s); i <= slot(record.ended_s); ++i) {
      const auto from = static_cast<double>(i);
      timeline.in_flight[i] += std::max(
          0.0, std::min(record.ended_s / interval, from + 1) - std::max(record.sent_s / interval, from));
    }
    if (record.status != k_cancelled)
      ++(record.ok() ? timeline.completed : timeline.failed)[slot(record.ended_s)];
    if (!record.ok()) continue;
    const double rate = static_cast<double>(record.tokens()) / static_cast<double>(record.chunks) / interval;
    double time = record.first_chunk_s;
    timeline.output_tokens_per_second[slot(time)] += rate;
    for (const float gap : record.gaps_ms) timeline.output_tokens_per_second[slot(time += gap / 1e3)] += rate;
  }
  return timeline;
}

void count_failure(std::vector<Failures>& failures, const Record& record) {
  auto found = std::ranges::find(failures, record.status, &Failures::cause);
  if (found == failures.end()) found = failures.insert(found, {record.status, 0, record.error});
  ++found->count;
}

void warn_of_lengths(Records records, std::span<const Request> requests, Figures& figures) {
  const auto warn = [&](auto applies, std::string_view what) {
    const auto count = std::ranges::count_if(
        records, [&](const Record* record) { return applies(*record, requests[record->index]); });
    if (count > 0) figures.warnings.push_back(fmt::format("{} of {} {}", count, records.size(), what));
  };
  warn([](const Record& got, const Request&) { return !got.output_tokens; },
       "answers had no usage, so each chunk counted as one token: token rates and TPOT are estimates.");
  warn(
      [](const Record& got, const Request& sent) {
        return got.input_tokens && sent.input_tokens && got.input_tokens != sent.input_tokens;
      },
      "prompts did not have the length asked for, as the server counts; the figures use its counts.");
  warn([](const Record& got,
          const Request& sent) { return got.output_tokens.value_or(INT64_MAX) < sent.output_tokens; },
       "answers were shorter than asked for: the server did not ignore the end of text.");
}

void warn_of_client(const Load& load, Records records, Figures& figures) {
  const auto blame = [&](const std::string& why) {
    figures.client_was_limit = true;
    figures.warnings.push_back("The client was the limit, so the server may be faster than this: " + why +
                               ".");
  };
  const ClientUse& client = load.client;
  const double typical_gap_ms = figures.latency[tpot] ? figures.latency[tpot]->median : 0;
  if (client.most_streams) {
    blame(fmt::format("it could open only {} connections; raise `ulimit -n`", *client.most_streams));
  } else if (client.busy_pct > k_busiest_client_pct) {
    blame(fmt::format("it was busy {:.0f}% of the time", client.busy_pct));
  } else if (client.lag_p99_ms > std::max(k_harmless_lag_ms, typical_gap_ms)) {
    blame(fmt::format("it woke up to {:.0f} ms late; give it a core of its own", client.lag_p99_ms));
  }
  double queued_ms = 0;
  for (const Record* record : records) queued_ms += 1e3 * (record->sent_s - record->due_s);
  queued_ms /= static_cast<double>(records.size());
  if (load.pace.concurrency && queued_ms > std::max(1.0, 0.1 * figures.latency[ttft]->mean)) {
    figures.warnings.push_back(fmt::format(
        "Requests queued in the client for {:.0f} ms on average, because at most {} may be in flight. That "
        "time counts in TTFT and end-to-end latency.",
        queued_ms, *load.pace.concurrency));
  }
}

}  // namespace

bool Limits::any() const {
  return ms != ByLatency<double>();
}

bool Figures::too_many_failed() const {
  return 100 * static_cast<double>(failed) > k_most_failed_pct * static_cast<double>(failed + completed);
}

std::string Figures::failures_text() const {
  std::vector<std::string> parts;
  for (const Failures& each : failures) parts.push_back(fmt::format("{} {}", each.count, each.cause));
  return join(parts, ", ");
}

Figures figures_of(const Load& load, std::span<const Request> requests, const Limits& limits) {
  Figures figures;
  std::vector<const Record*> succeeded;
  Throughput throughput{.input_tokens = 0};
  for (const Record& record : load.records) {
    figures.chunks += record.chunks;
    if (record.status == k_cancelled) {
      ++figures.cancelled;
      continue;
    }
    throughput.seconds = std::max(throughput.seconds, record.ended_s);
    if (!record.ok()) {
      ++figures.failed;
      count_failure(figures.failures, record);
      continue;
    }
    succeeded.push_back(&record);
    throughput.output_tokens += record.tokens();
    const auto input = record.input_tokens ? record.input_tokens : requests[record.index].input_tokens;
    if (!input) throughput.input_tokens.reset();
    if (throughput.input_tokens) *throughput.input_tokens += *input;
  }
  std::ranges::sort(figures.failures, std::greater(), &Failures::count);
  figures.completed = std::ssize(succeeded);
  if (throughput.seconds == 0) return figures;
  figures.timeline = timeline_of(load.records, throughput.seconds);
  if (limits.any()) figures.goodput = goodput_of(succeeded, figures.completed + figures.failed, limits);
  if (succeeded.empty()) return figures;

  const std::vector<Records> batches = batches_of(succeeded, throughput.seconds);
  figures.batches = batches.size();
  throughput.relative_error = relative_error_of_rate(succeeded, batches, load.pace);
  figures.throughput = throughput;
  for (const Latency latency : {ttft, tpot, itl, e2el})
    figures.latency[latency] = distribution_of(succeeded, batches, latency);
  warn_of_lengths(succeeded, requests, figures);
  warn_of_client(load, succeeded, figures);
  return figures;
}

}  // namespace pinyon::serving
