#include "report/diff.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "base/names.hpp"
#include "base/statistics.hpp"
#include "report/reading/units.hpp"

namespace pinyon::report {
namespace {

constexpr double k_least_metric_change = 0.01;
constexpr double k_least_share_with_repeats = 0.9;

/// "void ns::f<(int)64, true>(float const*)" as "f<64,1>".
std::string plain_spelling(const std::string& name) {
  static const RE2 k_noise(
      R"(\bvoid |(?:\(anonymous namespace\)|<?unnamed>|\w+)::|\([\w :]+\)(-?\d)|\bconst\b|[ '{}[\]])");
  static const RE2 k_suffix(R"(\b(\d+)u?l*\b)");
  static const RE2 k_true(R"(\btrue\b)");
  static const RE2 k_false(R"(\bfalse\b)");
  std::string text(without_parameters(name));
  RE2::GlobalReplace(&text, k_true, "1");
  RE2::GlobalReplace(&text, k_false, "0");
  RE2::GlobalReplace(&text, k_noise, "\\1");
  RE2::GlobalReplace(&text, k_suffix, "\\1");
  return text;
}

/// Pairs the rows that are alone on each side with their key, and takes them off the lists.
/// With `one_bare`, one of the two must have no template arguments.
void match(Diff& diff, std::string (*key_of)(const std::string&), bool one_bare = false) {
  std::map<std::string, std::array<std::vector<const Row*>, 2>> by_key;
  for (const Row* row : diff.vanished) by_key[key_of(row->name)][0].push_back(row);
  for (const Row* row : diff.appeared) by_key[key_of(row->name)][1].push_back(row);
  std::unordered_set<const Row*> paired;
  for (const auto& [key, sides] : by_key) {
    if (key.empty() || sides[0].size() != 1 || sides[1].size() != 1) continue;
    if (one_bare && plain_spelling(sides[0][0]->name) != key && plain_spelling(sides[1][0]->name) != key)
      continue;
    diff.changes.push_back({sides[0][0], sides[1][0]});
    paired.insert({sides[0][0], sides[1][0]});
  }
  for (auto* rows : {&diff.vanished, &diff.appeared})
    std::erase_if(*rows, [&](const Row* row) { return paired.contains(row); });
}

/// The noise in a difference between rows.
class Noise {
 public:
  /// Adds that of `times` a mean.
  void add(const Spread& spread, double times) {
    const auto count = static_cast<double>(spread.count);
    m_noise.add(times * spread.deviation_us.value_or(0) / std::sqrt(count), count);
  }

  /// Adds that of B's mean less A's, or with `of_totals` that of their totals.
  void add(const Row& a, const Row& b, bool of_totals) {
    const double times_a = of_totals ? static_cast<double>(a.calls) : 1;
    const double times_b = of_totals ? static_cast<double>(b.calls) : 1;
    m_least += times_a * a.spread.least_change_us;
    const auto paired = paired_spread(a, b);
    if (paired &&
        paired->deviation_us < std::min(a.spread.deviation_us, b.spread.deviation_us).value_or(0) / 2) {
      return add(*paired, times_a);
    }
    add(a.spread, times_a);
    add(b.spread, times_b);
  }

  bool is_exceeded_by(double difference) const {
    return std::abs(difference) > std::max(m_noise.margin(), m_least);
  }

 private:
  /// One kernel often runs on inputs of many sizes, which is no noise. If the nth launches of two runs are
  /// alike, their differences vary much less than the launches do.
  static std::optional<Spread> paired_spread(const Row& a, const Row& b) {
    if (a.calls != b.calls || a.calls != std::ssize(a.units) || b.calls != std::ssize(b.units) || a.calls < 3)
      return std::nullopt;
    // In proportion, since a real change grows with the input too.
    const double ratio = a.total_us > 0 ? b.total_us.value_or(0) / *a.total_us : 1;
    std::vector<double> differences;
    for (std::size_t i = 0; i < a.units.size(); ++i) {
      differences.push_back(b.units[i]->duration_us.value_or(0) -
                            ratio * a.units[i]->duration_us.value_or(0));
    }
    return spread_of(std::move(differences));
  }

  WelchNoise m_noise;
  double m_least = 0;
};

bool has_repeats(const Row& row) {
  return row.mean_us && row.spread.count > 1 && row.spread.deviation_us;
}

/// Whether the term only repeats the row's time, or says when it ran.
bool is_about_time(const Term* term) {
  return term == &term::k_start_ms || term == &term::k_end_ms || term == &term::k_elapsed_ms ||
         term->name.ends_with("_ns");
}

double distance(const MetricChange& change) {
  return std::abs(change.b - change.a) / std::max(std::abs(change.a), std::abs(change.b));
}

bool is_timed(const Row& row) {
  return std::ranges::all_of(row.units, [](const Unit* unit) { return unit->duration_us.has_value(); });
}

bool is_comparable(const Change& change) {
  return is_timed(*change.a) && is_timed(*change.b);
}

void add_up(Diff& diff, const std::vector<Row>& a, const std::vector<Row>& b) {
  std::unordered_set<const Row*> left_out;
  for (const Change& change : diff.changes) {
    if (!is_comparable(change)) left_out.insert({change.a, change.b});
  }
  diff.untimed = left_out.size() / 2;
  for (const auto* rows : {&diff.vanished, &diff.appeared}) {
    for (const Row* row : *rows) {
      if (!is_timed(*row) && left_out.insert(row).second) ++diff.untimed;
    }
  }
  const auto total = [&](const std::vector<Row>& rows) {
    std::optional<double> sum;
    for (const Row& row : rows) {
      if (row.total_us && !left_out.contains(&row)) sum = sum.value_or(0) + *row.total_us;
    }
    return sum;
  };
  diff.total_us_a = total(a);
  diff.total_us_b = total(b);
}

void measure(Change& change) {
  const Row& a = *change.a;
  const Row& b = *change.b;
  if (is_comparable(change)) change.delta_us = b.total_us.value_or(0) - a.total_us.value_or(0);
  if (has_repeats(a) && has_repeats(b)) {
    Noise noise;
    noise.add(a, b, false);
    change.exceeds_noise = noise.is_exceeded_by(b.mean_us.value_or(0) - a.mean_us.value_or(0));
  }
  for (const auto& [term, value] : a.metrics) {
    const MetricChange moved{term, value, b.metrics.get(*term).value_or(value)};

    if (distance(moved) > k_least_metric_change && !is_about_time(term)) change.metrics.push_back(moved);
  }
  std::ranges::stable_sort(change.metrics, std::greater(), distance);
}

std::optional<bool> total_exceeds_noise(const std::vector<Change>& matched, double delta_us) {
  Noise noise;
  double all_us = 0;
  double repeated_us = 0;
  for (const Change& change : matched) {
    if (!is_comparable(change)) continue;
    const double both_us = change.a->total_us.value_or(0) + change.b->total_us.value_or(0);
    all_us += both_us;
    if (!has_repeats(*change.a) || !has_repeats(*change.b)) continue;
    noise.add(*change.a, *change.b, true);
    repeated_us += both_us;
  }
  if (repeated_us == 0 || repeated_us < k_least_share_with_repeats * all_us) return std::nullopt;
  return noise.is_exceeded_by(delta_us);
}

bool are_kernels(const std::vector<Row>& rows) {
  return !rows.empty() && rows[0].units[0]->domain == Domain::gpu_kernel;
}

std::string up_to(const std::string& name, const char* mark) {
  const std::string plain = plain_spelling(name);
  return plain.substr(0, plain.find(mark));
}

}  // namespace

Diff diff_rows(const std::vector<Row>& a, const std::vector<Row>& b) {
  Diff diff;
  for (const Row& row : a) diff.vanished.push_back(&row);
  for (const Row& row : b) diff.appeared.push_back(&row);
  match(diff, [](const std::string& name) { return name; });
  if (are_kernels(a) && are_kernels(b)) {
    match(diff, plain_spelling);
    match(diff, [](const std::string& name) { return up_to(name, "lambda"); });
    match(diff, [](const std::string& name) { return up_to(name, "<"); }, true);
  }
  diff.matched = diff.changes.size();
  add_up(diff, a, b);
  diff.exceeds_noise =
      total_exceeds_noise(diff.changes, diff.total_us_b.value_or(0) - diff.total_us_a.value_or(0));
  for (Change& change : diff.changes) measure(change);
  std::erase_if(diff.changes, [](const Change& change) {
    return change.a->total_us == change.b->total_us && change.metrics.empty() &&
           change.a->calls == change.b->calls;
  });
  std::ranges::stable_sort(diff.changes, std::greater(), [](const Change& change) {
    return std::pair(std::abs(change.delta_us.value_or(0)),
                     std::abs(concern(change.b->metrics) - concern(change.a->metrics)));
  });

  return diff;
}

}  // namespace pinyon::report
