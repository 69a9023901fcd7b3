#pragma once

#include <span>
#include <vector>

namespace pinyon {

/// An estimate and its 95% interval.
struct Interval {
  double estimate = 0;
  double low = 0;
  double high = 0;
};

// None of these takes an empty sample.
double mean(std::span<const double> sample);
double median(std::vector<double> sample);
/// The sum of squared distances from the mean.
double sum_of_squares(std::span<const double> sample);
/// Of the mean of independent values, at least two.
double standard_error(std::span<const double> sample);
/// Interpolates between ranks; `fraction` is from 0 to 1.
double quantile(std::vector<double> sample, double fraction);

/// The 97.5th percentile of Student's t.
double student_t_975(double degrees_of_freedom);

/// The noise in a sum or difference of independent means, by Welch's method.
class WelchNoise {
 public:
  /// One mean, of at least two values.
  void add(double standard_error, double count);
  /// Half of the 95% interval.
  double margin() const;

 private:
  double m_variance = 0;
  double m_squares = 0;
};

/// The centre of independent measurements, at least two: their mean without the outer fifths, with
/// Tukey and McLaughlin's interval. A few wild values move neither.
Interval trimmed_mean_interval(std::vector<double> sample);

}  // namespace pinyon
