// What a load's records come to: arithmetic alone.
#pragma once

#include <array>

#include "serving/load.hpp"

namespace pinyon::serving {

enum Latency : std::size_t { ttft, tpot, itl, e2el };
inline constexpr std::array<const char*, 4> k_latency_names{"ttft", "tpot", "itl", "e2el"};
template <class T>
using ByLatency = std::array<std::optional<T>, k_latency_names.size()>;

/// More failures than this make a run fail.
inline constexpr double k_most_failed_pct = 5;

struct Histogram {
  std::vector<double> edges_ms;
  std::vector<std::int64_t> counts;
};

/// In milliseconds. Percentiles interpolate between ranks, and the deviation is the population's.
struct Distribution {
  std::int64_t count = 0;
  double mean = 0, median = 0, p90 = 0, p95 = 0, p99 = 0, deviation = 0, least = 0, most = 0;
  std::optional<double> mean_error;  ///< The standard error.
  Histogram histogram;
};

struct Failures {
  std::string cause;
  std::int64_t count = 0;
  std::string example;
};

struct Throughput {
  double seconds = 0;
  std::optional<std::int64_t> input_tokens;
  std::int64_t output_tokens = 0;
  std::optional<double> relative_error;  ///< The standard error of each rate, over that rate.
};

/// What a good request stays within. The limit on ITL is on its longest gap.
struct Limits {
  ByLatency<double> ms;
  double good_pct = 95;  ///< A load meets the limits if this share of its requests does.

  bool any() const;
};

struct Goodput {
  std::int64_t requests = 0;
  std::int64_t output_tokens = 0;
  double pct = 0;  ///< Of the requests that ended, failed ones too.
  bool meets_limits = false;
};

struct Timeline {
  double interval_seconds = 0;
  std::vector<double> output_tokens_per_second;
  std::vector<std::int64_t> completed;
  std::vector<std::int64_t> failed;
  std::vector<double> in_flight;  ///< The mean.
};

struct Figures {
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  std::int64_t chunks = 0;
  std::vector<Failures> failures;        ///< The most frequent first.
  std::optional<Throughput> throughput;  ///< Empty if no request succeeded.
  ByLatency<Distribution> latency;
  std::size_t batches = 0;  ///< The parts of the run whose differences give the standard errors.
  std::optional<Goodput> goodput;
  Timeline timeline;
  bool client_was_limit = false;
  std::vector<std::string> warnings;

  bool too_many_failed() const;
  /// "3 http_429, 1 stalled".
  std::string failures_text() const;
};

/// `requests` are those that the load was given.
Figures figures_of(const Load& load, std::span<const Request> requests, const Limits& limits);

}  // namespace pinyon::serving
