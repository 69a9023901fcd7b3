#include "base/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace pinyon {

double mean(std::span<const double> sample) {
  return std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
}

double sum_of_squares(std::span<const double> sample) {
  const double centre = mean(sample);
  double squares = 0;
  for (const double value : sample) squares += (value - centre) * (value - centre);
  return squares;
}

double standard_error(std::span<const double> sample) {
  const auto count = static_cast<double>(sample.size());
  return std::sqrt(sum_of_squares(sample) / count / (count - 1));
}

double median(std::vector<double> sample) {
  return quantile(std::move(sample), 0.5);
}

double quantile(std::vector<double> sample, double fraction) {
  const double rank = fraction * static_cast<double>(sample.size() - 1);
  const auto below = sample.begin() + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(sample.begin(), below, sample.end());
  if (below + 1 == sample.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, sample.end()), rank - std::floor(rank));
}

double student_t_975(double degrees_of_freedom) {
  constexpr std::array k_exact{12.706, 4.303, 3.182, 2.776};
  const double n = std::max(degrees_of_freedom, 1.0);
  if (n < 5) return k_exact[static_cast<std::size_t>(n) - 1];
  // Fisher's expansion about the normal quantile, good to 0.002 from here on.
  return 1.959964 + (2.372272 + (2.822499 + (2.555850 + 1.589535 / n) / n) / n) / n;
}

void WelchNoise::add(double standard_error, double count) {
  const double variance = standard_error * standard_error;
  m_variance += variance;
  m_squares += variance * variance / (count - 1);
}

double WelchNoise::margin() const {
  const double freedom = m_variance * m_variance / m_squares;
  return freedom > 0 ? student_t_975(freedom) * std::sqrt(m_variance) : std::sqrt(m_variance);
}

Interval trimmed_mean_interval(std::vector<double> sample) {
  std::sort(sample.begin(), sample.end());
  const std::size_t cut = sample.size() / 5;
  const std::size_t kept = sample.size() - 2 * cut;
  const double centre = mean(std::span(sample).subspan(cut, kept));
  const double least = sample[cut];
  const double most = sample[cut + kept - 1];
  for (double& value : sample) value = std::clamp(value, least, most);
  const auto count = static_cast<double>(kept);
  const double margin = student_t_975(count - 1) * std::sqrt(sum_of_squares(sample) / (count * (count - 1)));
  return {centre, centre - margin, centre + margin};
}

}  // namespace pinyon
