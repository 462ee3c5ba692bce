#pragma once

#include <optional>

#include "array/array.h"
#include "ops/axes.h"

/// Discrete Fourier transforms, as in NumPy. They run at once, in single precision for float32 and complex64,
/// and otherwise in double precision.
namespace tempe::ops {

/// Which direction divides by the length. `Ortho` divides both by its square root.
enum class FftNorm : uint8_t { Backward, Ortho, Forward };

// `n` is the length of the signal. The input is cut or padded with zeros to suit it.
Array fft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});
Array ifft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});
/// Between a real signal and the `n / 2 + 1` frequencies that are not negative.
Array rfft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});
Array irfft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});
/// Between half of a signal with Hermitian symmetry and its real spectrum.
Array hfft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});
Array ihfft(const Array& x, std::optional<int64_t> n = {}, int axis = -1, FftNorm norm = {});

// One length for each axis, where -1 is its extent. The axes are by default the last, one for each length, or
// all. The last of them is the real one.
Array fftn(const Array& x, const std::optional<Shape>& lengths = {}, const OptionalAxes& axes = {},
           FftNorm norm = {});
Array ifftn(const Array& x, const std::optional<Shape>& lengths = {}, const OptionalAxes& axes = {},
            FftNorm norm = {});
Array rfftn(const Array& x, const std::optional<Shape>& lengths = {}, const OptionalAxes& axes = {},
            FftNorm norm = {});
Array irfftn(const Array& x, const std::optional<Shape>& lengths = {}, const OptionalAxes& axes = {},
             FftNorm norm = {});

/// The frequencies of `fft` and `rfft`, for `n` samples that lie `spacing` apart.
Array fftfreq(int64_t n, double spacing = 1, DType type = DType::F64);
Array rfftfreq(int64_t n, double spacing = 1, DType type = DType::F64);

/// Moves the frequency zero to the middle, and back.
Array fftshift(const Array& x, const OptionalAxes& axes = {});
Array ifftshift(const Array& x, const OptionalAxes& axes = {});

}  // namespace tempe::ops
