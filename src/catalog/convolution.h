#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/operation.h"

namespace tempe::catalog {

/// Down an image, and across it.
using Pair = std::array<int64_t, 2>;

/// One pass of one layer, for any number of images. Each is an operation of the catalog, and its name says
/// all that is here. Images lie channels last, as [n, height, width, channels], and filters are OIHW.
///
///     pass              operands                                   result
///     Forward           images, filter, packed filter, steps...    outputs
///     BackwardData      outputs, filter, packed filter, steps...   images
///     BackwardFilter    images, outputs                            the filter, as HWIO
///
/// Only gradients look at the filter that is not packed.
struct Convolution {
  enum class Pass : uint8_t { Forward, BackwardData, BackwardFilter };

  /// Element-wise work on a result that is still in registers, each with one operand.
  enum class Step : uint8_t {
    Shift,     ///< Adds a number for each channel.
    Scale,     ///< Multiplies by a number for each channel.
    Residual,  ///< Adds an array of the result's shape.
    Floor      ///< The maximum with one number.
  };
  static constexpr size_t kMostSteps = 8;
  static constexpr size_t kFirstStep = 3;  ///< Among the operands.

  int64_t channels = 1;  ///< Of the images, in all groups.
  Pair size{};
  int64_t filters = 1;
  Pair window{};
  Pair stride{};
  Pair padding{};
  Pair dilation{};
  int64_t groups = 1;

  Pass pass = Pass::Forward;
  bool winograd = false;
  bool packs = false;  ///< The operation that makes the packed filter for this pass, from the filter.
  std::vector<Step> steps;

  /// The rows or columns of an image that one output looks at.
  int64_t reach(int axis) const { return (dilation[axis] * (window[axis] - 1)) + 1; }
  int64_t outputs(int axis) const {
    return ((size[axis] + (2 * padding[axis]) - reach(axis)) / stride[axis]) + 1;
  }

  Shape image_shape(int64_t count) const { return {count, size[0], size[1], channels}; }
  Shape output_shape(int64_t count) const { return {count, outputs(0), outputs(1), filters}; }
  Shape filter_shape() const { return {filters, channels / groups, window[0], window[1]}; }

  /// Of the pass, for one image, by its method.
  double multiplications() const;

  /// Whether every number is within its limits, and the window fits the padded image.
  bool is_valid() const;

  /// As in "conv2d(16x32x32,32x3x3,s2x2,p1x1,d1x1,g1)+scale+floor".
  std::string name() const;
  static std::optional<Convolution> named(std::string_view name);
};

/// The most that a stride, a padding or a dilation can be, and a side or the channels of an image.
inline constexpr int64_t kLargestConvolution = int64_t{1} << 30;

/// What computes convolutions. Operands have any strides, and results are row-major. The bits of a result
/// may not depend on the number of threads, nor on which other images come with it.
class ConvolutionLibrary {
 public:
  virtual ~ConvolutionLibrary() = default;

  /// Whether Winograd's method applies to a pass, and is the faster for so many images.
  virtual bool prefers_winograd(const Convolution& layer, DType type, int64_t images) = 0;

  /// How many images it likes to get at once.
  virtual int64_t batch(const Convolution& layer) = 0;

  /// In elements.
  virtual int64_t packed_size(const Convolution& layer, DType type) = 0;

  virtual void run(const Convolution& layer, std::span<const Dense> operands, const Dense& result) = 0;

  /// The filter's gradient is the sum, by `add_in_pairs`, of one for each share of so many of the images.
  virtual int64_t share(const Convolution& layer, DType type, int64_t images) = 0;

  /// That pass with a given share, so that a subtree of the sum can be made elsewhere.
  virtual void correlate(const Convolution& layer, const Dense& images, const Dense& outputs, int64_t share,
                         const Dense& result) = 0;
};

/// Adds neighbours, then neighbouring pairs, and so on, and overwrites the terms meanwhile. Each is as large
/// as the result. A null one has been added to an earlier one already.
void add_in_pairs(std::span<std::byte* const> terms, const Dense& result);

/// The library lives as long as the process.
void set_convolution_library(ConvolutionLibrary* library);

/// Loads Tempe's own if there is none.
ConvolutionLibrary& convolution_library();

/// Null unless it is the name of a `Convolution`. None is kept, since each size of image has its own.
std::shared_ptr<const Operation> find_convolution(std::string_view name);

}  // namespace tempe::catalog
