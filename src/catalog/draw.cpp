// Variates that are drawn by rejection, and so need an unknown number of random bits each.

#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/mix.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

/// One element's own random numbers.
class Stream {
 public:
  Stream(uint64_t key, int64_t position) : state_(mix(key + position * kGoldenStep)) {}

  /// In (0, 1).
  double uniform() {
    return (static_cast<double>(static_cast<int64_t>(mix(state_ += kGoldenStep) >> 12)) + 0.5) * 0x1p-52;
  }

  /// Leva's ratio of uniforms (1992), which seldom needs the logarithm.
  double normal() {
    while (true) {
      const double u = uniform();
      const double v = 1.7156 * (uniform() - 0.5);
      const double x = u - 0.449871;
      const double y = std::abs(v) + 0.386595;
      const double q = x * x + y * (0.196 * y - 0.25472 * x);
      if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * std::log(u))) return v / u;
    }
  }

 private:
  uint64_t state_;
};

double log_factorial(double k) {
  int sign = 0;
  return lgamma_r(k + 1, &sign);
}

/// log(k! / m!). The logarithms of large factorials would cancel.
double log_factorial_ratio(double k, double m) {
  if (std::min(k, m) < 100) return log_factorial(k) - log_factorial(m);
  return (k - m) * (std::log(m) - 1) + (k + 0.5) * std::log1p((k - m) / m) + (1 / k - 1 / m) / 12;
}

/// Marsaglia and Tsang (2000).
double gamma(Stream& stream, double shape, double /*unused*/) {
  if (shape == 0 || !std::isfinite(shape)) return shape;
  if (shape < 1) {
    const double factor = std::pow(stream.uniform(), 1 / shape);
    return gamma(stream, shape + 1, 0) * factor;
  }
  const double d = shape - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = stream.normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = stream.uniform();
    if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

/// Walks up a distribution from 0, whose chance is `chance`; `ratio(k)` is the chance of k over that of k
/// - 1.
double invert(Stream& stream, double chance, auto ratio) {
  double k = 0;
  for (double u = stream.uniform(); u > chance && chance > 0; chance *= ratio(++k)) u -= chance;
  return chance > 0 ? k : k - 1;
}

/// The hat of Hörmann's transformed rejection (1993).
struct Hat {
  double a;
  double b;
  double centre;
  double squeeze;
  double scale;
};

/// `log_chance(k)` is in the hat's scale, for k from 0 to `last`.
double reject(Stream& stream, Hat hat, double last, auto log_chance) {
  while (true) {
    const double u = stream.uniform() - 0.5;
    const double v = stream.uniform();
    const double margin = 0.5 - std::abs(u);
    const double k = std::floor((2 * hat.a / margin + hat.b) * u + hat.centre);
    if (k < 0 || k > last) continue;
    if (margin >= 0.07 && v <= hat.squeeze) return k;
    if (std::log(v * hat.scale / (hat.a / (margin * margin) + hat.b)) <= log_chance(k)) return k;
  }
}

double poisson(Stream& stream, double mean, double /*unused*/) {
  if (!(mean >= 10))
    return mean > 0 ? invert(stream, std::exp(-mean), [=](double k) { return mean / k; }) : 0;
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const Hat hat = {-0.059 + 0.02483 * b, b, mean + 0.43, 0.9277 - 3.6224 / (b - 2),
                   1.1239 + 1.1328 / (b - 3.4)};
  return reject(stream, hat, HUGE_VAL, [=](double k) {
    if (k < 100) return k * std::log(mean) - mean - log_factorial(k);
    return k - mean - k * std::log1p((k - mean) / mean) - std::log(2 * std::numbers::pi * k) / 2 -
           1 / (12 * k);
  });
}

double binomial(Stream& stream, double n, double p) {
  if (p > 0.5) return n - binomial(stream, n, 1 - p);
  if (!(n > 0 && p > 0)) return 0;
  const double odds = p / (1 - p);
  if (n * p < 10) {
    return invert(stream, std::exp(n * std::log1p(-p)), [=](double k) { return odds * (n - k + 1) / k; });
  }
  const double deviation = std::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5, 0.92 - 4.2 / b,
                   (2.83 + 5.1 / b) * deviation};
  return reject(stream, hat, n, [=](double k) {
    const double mode = std::floor((n + 1) * p);
    return (k - mode) * std::log(odds) - log_factorial_ratio(k, mode) - log_factorial_ratio(n - k, n - mode);
  });
}

template <double (*kVariate)(Stream&, double, double)>
void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const uint64_t key = *operands[0].as<uint64_t>();
  const Dense& first = operands[1];
  const Dense& second = operands.back();
  parallel_runs(first.size(), 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Stream stream(key, i);
      results[0].as<double>()[i] = kVariate(stream, first.as<double>()[i * first.strides[0]],
                                            second.as<double>()[i * second.strides[0]]);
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
  return {{"draw_gamma", result_types, run<gamma>},
          {"draw_poisson", result_types, run<poisson>},
          {"draw_binomial", result_types, run<binomial>}};
}

}  // namespace tempe::catalog
