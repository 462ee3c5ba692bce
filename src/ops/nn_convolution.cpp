#include "ops/nn_convolution.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "array/primitives.h"
#include "array/tape.h"
#include "base/error.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "catalog/convolution.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/nn_images.h"

namespace tempe::ops {
namespace {

using catalog::Convolution;
using Pass = Convolution::Pass;

/// The packed forms of filters that are still in use. Holding a filter's buffer keeps it from being updated
/// in place, so an entry cannot go out of date.
class PackedFilters {
 public:
  Array find(const std::string& packer, const Dense& filter) {
    const Key key = {packer, filter.data, filter.type, filter.strides};
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (const auto forms = forms_.find(filter.buffer); forms != forms_.end() && forms->second.contains(key))
        return Array(forms->second.at(key));
    }
    const auto operation = catalog::find_operation(packer);
    const ArrayType type = operation->result_types(std::array{ArrayType{filter.type, filter.shape}})[0];
    const Dense packed = Dense::allocate(type.type, type.shape);
    catalog::invoke(*operation, {&filter, 1}, {&packed, 1});

    const std::lock_guard<std::mutex> lock(mutex_);
    std::erase_if(forms_, [](const auto& entry) { return entry.first.use_count() == 1; });
    if (bytes() < std::min(kMostBytes, settings().memory / 8)) forms_[filter.buffer].emplace(key, packed);
    return Array(packed);
  }

 private:
  using Key = std::tuple<std::string, const std::byte*, DType, Strides>;
  static constexpr int64_t kMostBytes = int64_t{1} << 30;

  int64_t bytes() const {
    int64_t total = 0;
    for (const auto& [buffer, forms] : forms_) {
      for (const auto& [key, packed] : forms) total += packed.size() * size_of(packed.type);
    }
    return total;
  }

  ForkSafeMutex mutex_;
  std::map<std::shared_ptr<Buffer>, std::map<Key, Dense>> forms_;
};

Array packed(Convolution layer, const Array& filter) {
  static auto* const known = new PackedFilters;
  const tape::Pause pause;  // The filter's gradient comes from the convolution, which takes it too.
  layer.packs = true;
  if (filter.is_computed() && !filter.elements().buffer->borrowed())
    return known->find(layer.name(), filter.elements());
  return prim::call(layer.name(), {&filter, 1})[0];
}

Convolution for_pass(Convolution layer, Pass pass, const Array& images) {
  layer.pass = pass;
  layer.winograd = settings().optimise &&
                   catalog::convolution_library().prefers_winograd(layer, images.type(), images.shape()[0]);
  return layer;
}

// The three passes, on images that are channels last.

Array forward(const Convolution& geometry, const Array& x, const Array& filter) {
  if (x.size() == 0) return zeros(geometry.output_shape(0), x.type());
  const Convolution layer = for_pass(geometry, Pass::Forward, x);
  return prim::call(layer.name(), std::array{x, filter, packed(layer, filter)})[0];
}

Array backward_data(const Convolution& geometry, const Array& gradient, const Array& filter) {
  if (gradient.size() == 0) return zeros(geometry.image_shape(0), gradient.type());
  // Without strides it is a convolution by the mirrored filter.
  Convolution mirrored = geometry;
  std::swap(mirrored.channels, mirrored.filters);
  for (const int axis : {0, 1}) {
    mirrored.size[axis] = geometry.outputs(axis);
    mirrored.padding[axis] = geometry.reach(axis) - 1 - geometry.padding[axis];
  }
  if (geometry.stride == catalog::Pair{1, 1} && geometry.groups == 1 && mirrored.is_valid())
    return forward(mirrored, gradient, flip(prim::transpose(filter, {1, 0, 2, 3}), Axes{2, 3}));
  const Convolution layer = for_pass(geometry, Pass::BackwardData, gradient);
  return prim::call(layer.name(), std::array{gradient, filter, packed(layer, filter)})[0];
}

Array backward_filter(const Convolution& geometry, const Array& x, const Array& gradient) {
  if (x.size() == 0) return zeros(geometry.filter_shape(), x.type());
  const Convolution layer = for_pass(geometry, Pass::BackwardFilter, x);
  return prim::transpose(prim::call(layer.name(), std::array{x, gradient})[0], {3, 2, 0, 1});
}

Convolution checked_layer(std::string_view name, const Shape& images, const Shape& filter,
                          const ConvolutionOptions& options) {
  nn::check_images(name, images);
  check_shape(images);
  check_shape(filter);
  const auto refuse = [&](std::string_view cause, std::string help = {}) {
    throw Error(ErrorKind::Shape,
                fmt::format("{}: the filter {} does not suit the images {}: {}", name, to_string(filter),
                            to_string(images), cause),
                std::move(help));
  };
  if (filter.size() != 4 || element_count(filter) == 0)
    refuse("it must be outputs x channels x height x width");
  const Convolution layer{.channels = images[1],
                          .size = {images[2], images[3]},
                          .filters = filter[0],
                          .window = {filter[2], filter[3]},
                          .stride = nn::checked_pair(name, "stride", options.stride, 1),
                          .padding = nn::checked_pair(name, "padding", options.padding, 0),
                          .dilation = nn::checked_pair(name, "dilation", options.dilation, 1),
                          .groups = nn::checked_pair(name, "number of groups", {options.groups}, 1)[0]};
  if (std::max({images[1], images[2], images[3], filter[0], filter[1], filter[2], filter[3]}) >
      catalog::kLargestConvolution) {
    refuse("the limit of a side, and of the channels, is 2^30");
  }
  const int64_t taken = filter[1] * layer.groups;
  if (taken != layer.channels) {
    refuse(fmt::format("it takes {} channels, and they have {}", taken, layer.channels),
           taken == images[3] ? "the channels must be axis 1, as in permute_dims(x, (0, 3, 1, 2))" : "");
  }
  if (layer.filters % layer.groups != 0)
    refuse(fmt::format("its {} outputs make no {} equal groups", layer.filters, layer.groups));
  if (!layer.is_valid()) refuse("it reaches further than their height or width, padding included");
  check_shape(layer.output_shape(images[0]));
  return layer;
}

/// The gradient of a layer's result, channels last.
Array checked_gradient(std::string_view name, const Convolution& layer, int64_t images,
                       const Array& gradient) {
  const Shape wanted = {images, layer.filters, layer.outputs(0), layer.outputs(1)};
  if (gradient.shape() != wanted) {
    fail(ErrorKind::Shape, "{}: the gradient is {}, but the layer gives {}", name,
         to_string(gradient.shape()), to_string(wanted));
  }
  return nn::channels_last(gradient);
}

}  // namespace

Array conv2d(const Array& x, const Array& filter, const std::optional<Array>& bias,
             const ConvolutionOptions& options) {
  constexpr std::string_view kName = "conv2d";
  const Convolution layer = checked_layer(kName, x.shape(), filter.shape(), options);
  const DType type = nn::working_type(kName, {x.type(), filter.type(), bias.value_or(filter).type()});
  const Array result =
      nn::channels_first(forward(layer, astype(nn::channels_last(x), type), astype(filter, type)));
  return bias ? result + nn::per_channel(kName, "the bias", *bias, result) : result;
}

Shape conv2d_shape(std::string_view layer, const Shape& images, const Shape& filter,
                   const ConvolutionOptions& options) {
  const Convolution geometry = checked_layer(layer, images, filter, options);
  return extents(geometry.output_shape(images[0]), {0, 3, 1, 2});
}

Array conv2d_backward_data(const Array& gradient, const Array& filter, const Shape& image_shape,
                           const ConvolutionOptions& options) {
  constexpr std::string_view kName = "conv2d_backward_data";
  const Convolution layer = checked_layer(kName, image_shape, filter.shape(), options);
  const DType type = nn::working_type(kName, {gradient.type(), filter.type()});
  return nn::channels_first(backward_data(
      layer, astype(checked_gradient(kName, layer, image_shape[0], gradient), type), astype(filter, type)));
}

Array conv2d_backward_filter(const Array& x, const Array& gradient, const Shape& filter_shape,
                             const ConvolutionOptions& options) {
  constexpr std::string_view kName = "conv2d_backward_filter";
  const Convolution layer = checked_layer(kName, x.shape(), filter_shape, options);
  const DType type = nn::working_type(kName, {x.type(), gradient.type()});
  return backward_filter(layer, astype(nn::channels_last(x), type),
                         astype(checked_gradient(kName, layer, x.shape()[0], gradient), type));
}

bool is_convolution(std::string_view callee) {
  const std::optional<Convolution> layer = Convolution::named(callee);
  return layer && !layer->packs;
}

Array convolution_gradient(std::string_view callee, std::span<const Array> operands, int position,
                           const Array& cotangent) {
  const Convolution layer = Convolution::named(callee).value_or(Convolution());
  expect(layer.is_valid() && layer.steps.empty(), "a convolution as it is recorded");
  if (layer.pass == Pass::Forward) {
    return position == 0 ? backward_data(layer, cotangent, operands[1])
                         : backward_filter(layer, operands[0], cotangent);
  }
  if (layer.pass == Pass::BackwardData) {
    return position == 0 ? forward(layer, cotangent, operands[1])
                         : backward_filter(layer, cotangent, operands[0]);
  }
  const Array filter = prim::transpose(cotangent, {3, 2, 0, 1});
  return position == 0 ? backward_data(layer, operands[1], filter) : forward(layer, operands[0], filter);
}

}  // namespace tempe::ops
