#include "ops/fft.h"

#include <array>
#include <cmath>
#include <ranges>

#include "array/primitives.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"

namespace tempe::ops {
namespace {

enum class Kind : uint8_t { Complex, FromReal, ToReal };

void check_length(int64_t n) {
  if (n < 1) fail(ErrorKind::Value, "a Fourier transform needs at least one point, not {}", n);
  check_shape({n});
}

/// Cut, or padded with zeros.
Array resized(const Array& x, int axis, int64_t extent) {
  if (extent == x.shape()[axis]) return x;
  if (extent < x.shape()[axis]) return slice_along(x, axis, {0, extent});
  Shape padding = x.shape();
  padding[axis] = extent - padding[axis];
  return concat(std::array{x, zeros(padding, x.type())}, axis);
}

double scale_of(FftNorm norm, bool forward, int64_t n) {
  if (norm == FftNorm::Ortho) return 1 / std::sqrt(static_cast<double>(n));
  return forward == (norm == FftNorm::Forward) ? 1 / static_cast<double>(n) : 1;
}

Array transform(Kind kind, bool forward, const Array& x, std::optional<int64_t> length, int axis,
                FftNorm norm) {
  if (kind == Kind::FromReal && is_complex(x.type()))
    refuse_complex(x.type(), "a transform of a real signal");
  axis = checked_axis(axis, x.rank());
  const auto at = x.shape().begin() + axis;
  const int64_t n = length.value_or(kind == Kind::ToReal ? 2 * (*at - 1) : *at);
  check_length(n);
  const int64_t half = (n / 2) + 1;
  Shape shape = x.shape();
  shape[axis] = kind == Kind::FromReal ? half : n;
  check_shape(shape);

  const DType type = complex_type(x.type());
  const Array input = astype(resized(x, axis, kind == Kind::ToReal ? half : n),
                             kind == Kind::FromReal ? real_type(type) : type);
  const auto lines = [&](int64_t extent) {
    return Shape{element_count({x.shape().begin(), at}), extent, element_count({at + 1, x.shape().end()})};
  };
  const std::array operands = {prim::reshape(input, lines(input.shape()[axis])),
                               zeros(lines(shape[axis]), kind == Kind::ToReal ? real_type(type) : type),
                               Array(Scalar(forward)), Array(Scalar(scale_of(norm, forward, n)))};
  return prim::reshape(prim::call("fourier", operands).front(), shape);
}

struct Step {
  int axis;
  std::optional<int64_t> length;
};

/// As in NumPy, an axis may come up twice.
std::vector<Step> steps_of(const Array& x, const std::optional<Shape>& lengths, const OptionalAxes& axes) {
  if (lengths && axes && lengths->size() != axes->size()) {
    fail(ErrorKind::Value, "{} axes need as many lengths, not {}", axes->size(), lengths->size());
  }
  const int count = static_cast<int>(axes ? axes->size() : lengths.value_or(x.shape()).size());
  std::vector<Step> steps;
  for (int i = 0; i < count; ++i) {
    const int axis = checked_axis(axes ? (*axes)[i] : i - count, x.rank());
    steps.push_back({.axis = axis});
    if (lengths) steps.back().length = (*lengths)[i] == -1 ? x.shape()[axis] : (*lengths)[i];
  }
  return steps;
}

Array along_each(bool forward, Array x, std::span<const Step> steps, FftNorm norm) {
  for (const Step& step : std::views::reverse(steps))
    x = transform(Kind::Complex, forward, x, step.length, step.axis, norm);
  return x;
}

Step take_real_step(std::vector<Step>& steps) {
  if (steps.empty()) fail(ErrorKind::Axis, "a transform of a real signal needs at least one axis");
  const Step last = steps.back();
  steps.pop_back();
  return last;
}

Array frequencies(const Array& cycles, int64_t n, double spacing, DType type) {
  if (!is_float(type)) fail(ErrorKind::Type, "frequencies are float32 or float64, not {}", name_of(type));
  return astype(cycles * (1 / (static_cast<double>(n) * spacing)), type);
}

Array shifted(Array x, const OptionalAxes& axes, int direction) {
  for (const int axis : checked_axes(axes, x.rank())) x = roll(x, direction * (x.shape()[axis] / 2), axis);
  return x;
}

}  // namespace

Array fft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::Complex, true, x, n, axis, norm);
}

Array ifft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::Complex, false, x, n, axis, norm);
}

Array rfft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::FromReal, true, x, n, axis, norm);
}

Array irfft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::ToReal, false, x, n, axis, norm);
}

Array hfft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::ToReal, true, x, n, axis, norm);
}

Array ihfft(const Array& x, std::optional<int64_t> n, int axis, FftNorm norm) {
  return transform(Kind::FromReal, false, x, n, axis, norm);
}

Array fftn(const Array& x, const std::optional<Shape>& lengths, const OptionalAxes& axes, FftNorm norm) {
  return along_each(true, astype(x, complex_type(x.type())), steps_of(x, lengths, axes), norm);
}

Array ifftn(const Array& x, const std::optional<Shape>& lengths, const OptionalAxes& axes, FftNorm norm) {
  return along_each(false, astype(x, complex_type(x.type())), steps_of(x, lengths, axes), norm);
}

Array rfftn(const Array& x, const std::optional<Shape>& lengths, const OptionalAxes& axes, FftNorm norm) {
  std::vector<Step> steps = steps_of(x, lengths, axes);
  const Step real = take_real_step(steps);
  return along_each(true, rfft(x, real.length, real.axis, norm), steps, norm);
}

Array irfftn(const Array& x, const std::optional<Shape>& lengths, const OptionalAxes& axes, FftNorm norm) {
  std::vector<Step> steps = steps_of(x, lengths, axes);
  const Step real = take_real_step(steps);
  return irfft(along_each(false, x, steps, norm), real.length, real.axis, norm);
}

Array fftfreq(int64_t n, double spacing, DType type) {
  check_length(n);
  const Array cycles = arange(n);
  return frequencies(where(cycles < (n + 1) / 2, cycles, cycles - n), n, spacing, type);
}

Array rfftfreq(int64_t n, double spacing, DType type) {
  check_length(n);
  return frequencies(arange((n / 2) + 1), n, spacing, type);
}

Array fftshift(const Array& x, const OptionalAxes& axes) { return shifted(x, axes, 1); }
Array ifftshift(const Array& x, const OptionalAxes& axes) { return shifted(x, axes, -1); }

}  // namespace tempe::ops
