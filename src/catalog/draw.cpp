// Variates that are drawn by rejection, and so need an unknown number of random bits each.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/mix.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

double bell(double x) { return std::exp(-x * x / 2); }

/// Marsaglia and Tsang's cover of the bell curve by layers of equal area (2000). The lowest holds the tail.
struct Ziggurat {
  static constexpr int kLayers = 256;
  static constexpr double kTailStart = 3.6541528853610088;  ///< With which the top layer ends at the peak.

  Ziggurat() {
    const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(kTailStart / std::numbers::sqrt2);
    const double area = kTailStart * bell(kTailStart) + tail;
    widths[0] = area / bell(kTailStart);
    for (int layer = 1; layer < kLayers; ++layer) {
      heights[layer] = heights[layer - 1] + area / widths[layer - 1];
      widths[layer] = std::sqrt(-2 * std::log(heights[layer]));
    }
    heights[kLayers] = 1;
  }

  std::array<double, kLayers + 1> widths{};
  std::array<double, kLayers + 1> heights{};  ///< Of each layer's floor.
};

/// One element's own random numbers.
class Stream {
 public:
  Stream(uint64_t key, int64_t position) : state_(mix(key + position * kGoldenStep)) {}

  /// In (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12 & kFraction) + 0.5) * 0x1p-52; }

  double normal() {
    static const Ziggurat ziggurat;
    while (true) {
      const int64_t word = bits();
      const int64_t layer = word & (Ziggurat::kLayers - 1);
      const double x = static_cast<double>(word >> 11) * 0x1p-52 * ziggurat.widths[layer];
      if (std::abs(x) < ziggurat.widths[layer + 1]) return x;
      if (layer == 0) return std::copysign(normal_tail(), x);
      if (std::lerp(ziggurat.heights[layer], ziggurat.heights[layer + 1], uniform()) < bell(x)) return x;
    }
  }

 private:
  static constexpr int64_t kFraction = (int64_t{1} << 52) - 1;

  int64_t bits() { return static_cast<int64_t>(mix(state_ += kGoldenStep)); }

  double normal_tail() {
    while (true) {
      const double excess = -std::log(uniform()) / Ziggurat::kTailStart;
      if (excess * excess < -2 * std::log(uniform())) return Ziggurat::kTailStart + excess;
    }
  }

  uint64_t state_;
};

constexpr double kLeastForStirling = 30;

double log_factorial(double k) {
  int sign = 0;
  return lgamma_r(k + 1, &sign);
}

/// log(k! / m!). The logarithms of large factorials would cancel.
double log_factorial_ratio(double k, double m) {
  if (std::min(k, m) < kLeastForStirling) return log_factorial(k) - log_factorial(m);
  return (k - m) * (std::log(m) - 1) + (k + 0.5) * std::log1p((k - m) / m) + (1 / k - 1 / m) / 12;
}

/// Marsaglia and Tsang (2000).
class Gamma {
 public:
  Gamma(double shape, double /*unused*/)
      : shape_(shape), d_((shape < 1 ? shape + 1 : shape) - 1.0 / 3), c_(1 / std::sqrt(9 * d_)) {}

  double operator()(Stream& stream) const {
    if (!(shape_ > 0 && std::isfinite(shape_))) return shape_;
    if (shape_ == 1) return -std::log(stream.uniform());
    while (true) {
      const double x = stream.normal();
      const double root = 1 + c_ * x;
      if (root <= 0) continue;
      const double v = root * root * root;
      const double u = stream.uniform();
      if (u < 1 - 0.0331 * (x * x) * (x * x) || std::log(u) < x * x / 2 + d_ * (1 - v + std::log(v))) {
        return shape_ < 1 ? d_ * v * std::pow(stream.uniform(), 1 / shape_) : d_ * v;
      }
    }
  }

 private:
  double shape_;
  double d_;
  double c_;
};

/// Below this mean, counts are drawn by `invert`; from it on, under a `Hat`.
constexpr double kLeastMeanForHat = 10;

/// Walks up a distribution from 0, whose chance is `chance`; `ratio(k)` is the chance of k over that of k
/// - 1.
double invert(Stream& stream, double chance, auto ratio) {
  double k = 0;
  for (double u = stream.uniform(); u > chance && chance > 0; chance *= ratio(++k)) u -= chance;
  return chance > 0 ? k : k - 1;
}

/// Hörmann's transformed rejection (1993).
struct Hat {
  /// `log_chance(k)` is in the hat's scale, for k from 0 to `last`.
  double draw(Stream& stream, double last, auto log_chance) const {
    while (true) {
      const double u = stream.uniform() - 0.5;
      const double v = stream.uniform();
      const double margin = 0.5 - std::abs(u);
      const double k = std::floor((2 * a / margin + b) * u + centre);
      if (k < 0 || k > last) continue;
      if (margin >= 0.07 && v <= squeeze) return k;
      if (std::log(v * scale / (a / (margin * margin) + b)) <= log_chance(k)) return k;
    }
  }

  double a = 0;
  double b = 0;
  double centre = 0;
  double squeeze = 0;
  double scale = 0;
};

class Poisson {
 public:
  Poisson(double mean, double /*unused*/) : mean_(mean) {
    if (mean < kLeastMeanForHat) {
      chance_of_zero_ = std::exp(-mean);
      return;
    }
    const double b = 0.931 + 2.53 * std::sqrt(mean);
    hat_ = {-0.059 + 0.02483 * b, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2), 1.1239 + 1.1328 / (b - 3.4)};
  }

  double operator()(Stream& stream) const {
    if (!(mean_ > 0 && std::isfinite(mean_))) return 0;
    if (mean_ < kLeastMeanForHat) return invert(stream, chance_of_zero_, [&](double k) { return mean_ / k; });
    return hat_.draw(stream, HUGE_VAL, [&](double k) {
      if (k < kLeastForStirling) return k * std::log(mean_) - mean_ - log_factorial(k);
      return k - mean_ - k * std::log1p((k - mean_) / mean_) - std::log(2 * std::numbers::pi * k) / 2 -
             1 / (12 * k);
    });
  }

 private:
  double mean_;
  double chance_of_zero_ = 0;
  Hat hat_;
};

/// It counts the rarer outcome.
class Binomial {
 public:
  Binomial(double n, double chance)
      : n_(n), counts_failures_(chance > 0.5), p_(std::min(chance, 1 - chance)), odds_(p_ / (1 - p_)) {
    if (n * p_ < kLeastMeanForHat) {
      chance_of_zero_ = std::exp(n * std::log1p(-p_));
      return;
    }
    const double deviation = std::sqrt(n * p_ * (1 - p_));
    const double b = 1.15 + 2.53 * deviation;
    hat_ = {-0.0873 + 0.0248 * b + 0.01 * p_, b, n * p_ + 0.5, 0.92 - 4.2 / b, (2.83 + 5.1 / b) * deviation};
  }

  double operator()(Stream& stream) const { return counts_failures_ ? n_ - count(stream) : count(stream); }

 private:
  double count(Stream& stream) const {
    if (!(n_ > 0 && p_ > 0 && std::isfinite(n_))) return 0;
    if (n_ * p_ < kLeastMeanForHat) {
      return invert(stream, chance_of_zero_, [&](double k) { return odds_ * (n_ - k + 1) / k; });
    }
    return hat_.draw(stream, n_, [&](double k) {
      const double mode = std::floor((n_ + 1) * p_);
      return (k - mode) * std::log(odds_) - log_factorial_ratio(k, mode) -
             log_factorial_ratio(n_ - k, n_ - mode);
    });
  }

  double n_;
  bool counts_failures_;
  double p_;
  double odds_;
  double chance_of_zero_ = 0;
  Hat hat_;
};

template <class Distribution>
void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const uint64_t key = *operands[0].as<uint64_t>();
  const Dense& first = operands[1];
  const Dense& second = operands.back();
  const bool varies = first.strides[0] != 0 || second.strides[0] != 0;
  const auto distribution_at = [&](int64_t i) {
    return Distribution(first.as<double>()[i * first.strides[0]], second.as<double>()[i * second.strides[0]]);
  };
  parallel_runs(first.size(), 8, [&](int64_t begin, int64_t end) {
    Distribution distribution = distribution_at(begin);
    for (int64_t i = begin; i < end; ++i) {
      if (varies) distribution = distribution_at(i);
      Stream stream(key, i);
      results[0].as<double>()[i] = distribution(stream);
    }
  });
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() >= 2 && operands[0] == ArrayType{DType::U64, {}} && operands[1].type == DType::F64 &&
             operands[1].shape.size() == 1 && operands.back() == operands[1],
         "a key and vectors of parameters");
  return {operands[1]};
}

}  // namespace

std::vector<Operation> draw_operations() {
  return {{"draw_gamma", result_types, run<Gamma>},
          {"draw_poisson", result_types, run<Poisson>},
          {"draw_binomial", result_types, run<Binomial>}};
}

}  // namespace tempe::catalog
