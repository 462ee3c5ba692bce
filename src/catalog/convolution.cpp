#include "catalog/convolution.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <ranges>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/extension.h"

namespace tempe::catalog {
namespace {

using Pass = Convolution::Pass;
using Step = Convolution::Step;

constexpr std::array<std::string_view, 3> kPasses = {"conv2d", "conv2d_backward_data",
                                                     "conv2d_backward_filter"};
constexpr std::array<std::string_view, 4> kSteps = {"shift", "scale", "residual", "floor"};

std::atomic<ConvolutionLibrary*> current_library;

Shape operand_shape(Step step, const Shape& result) {
  if (step == Step::Residual) return result;
  return step == Step::Floor ? Shape{} : Shape{result.back()};
}

/// The shapes of the operands, and then the result's.
std::vector<Shape> signature(const Convolution& layer, DType type, int64_t images) {
  const Shape filter = layer.filter_shape();
  Shape from = layer.image_shape(images);
  Shape to = layer.output_shape(images);
  check_shape({1, from[1] + (2 * layer.padding[0]), from[2] + (2 * layer.padding[1]), from[3]});
  check_shape(from);
  check_shape(to);
  check_shape(filter);
  if (layer.pass == Pass::BackwardFilter) return {from, to, {filter[2], filter[3], filter[1], filter[0]}};
  const Shape packed = {convolution_library().packed_size(layer, type)};
  if (layer.packs) return {filter, packed};
  if (layer.pass == Pass::BackwardData) std::swap(from, to);
  std::vector<Shape> shapes = {from, filter, packed};
  for (const Step step : layer.steps) shapes.push_back(operand_shape(step, to));
  shapes.push_back(to);
  return shapes;
}

std::vector<ArrayType> result_types(const Convolution& layer, std::span<const ArrayType> operands) {
  expect(!operands.empty() && operands[0].shape.size() == 4 && is_float(operands[0].type),
         "images of floats");
  const DType type = operands[0].type;
  expect(!layer.winograd || convolution_library().prefers_winograd(layer, type, INT32_MAX),
         "a method that suits");
  std::vector<ArrayType> types;
  for (Shape& shape : signature(layer, type, layer.packs ? 1 : operands[0].shape[0]))
    types.push_back({type, std::move(shape)});
  expect(std::ranges::equal(operands, std::span(types).first(types.size() - 1)), "the layer's operands");
  return {types.back()};
}

std::vector<Split> splits(const Convolution& layer) {
  Axes cut = {0, -1, -1};
  for (const Step step : layer.steps) cut.push_back(step == Step::Residual ? 0 : -1);
  return {{0, cut, convolution_library().batch(layer)}};
}

Operation operation_of(const Convolution& layer) {
  Operation operation{
      .name = layer.name(),
      .result_types = [layer](std::span<const ArrayType> operands) { return result_types(layer, operands); },
      .run = [layer](
                 std::span<const Dense> operands,
                 std::span<const Dense> results) { convolution_library().run(layer, operands, results[0]); }};
  if (!layer.packs && layer.pass != Pass::BackwardFilter)
    operation.splits = [layer](std::span<const ArrayType>) { return splits(layer); };
  return operation;
}

template <class T>
void add_in_pairs(std::span<std::byte* const> terms, int64_t first, int64_t count, T* total) {
  const auto term = [&](size_t i) { return reinterpret_cast<T*>(terms[i]) + first; };
  for (size_t step = 1; step < terms.size(); step *= 2) {
    for (size_t left = 0; left + step < terms.size(); left += 2 * step) {
      if (terms[left + step] == nullptr) continue;
      T* __restrict sums = term(left);
      const T* __restrict right = term(left + step);
      for (int64_t i = 0; i < count; ++i) sums[i] += right[i];
    }
  }
  std::copy_n(term(0), count, total + first);
}

}  // namespace

void add_in_pairs(std::span<std::byte* const> terms, const Dense& result) {
  constexpr int64_t kRun = 1024;
  parallel_for(ceil_div(result.size(), kRun), [&](int64_t run) {
    const int64_t count = std::min(kRun, result.size() - (run * kRun));
    result.type == DType::F32 ? add_in_pairs(terms, run * kRun, count, result.as<float>())
                              : add_in_pairs(terms, run * kRun, count, result.as<double>());
  });
}

double Convolution::multiplications() const {
  // Winograd's method takes 4 for each weight and each tile of 4 x 4.
  const auto uses = [&](int axis) {
    return static_cast<double>(winograd ? 2 * ceil_div(outputs(axis), 4) : outputs(axis));
  };
  return static_cast<double>(element_count(filter_shape())) * uses(0) * uses(1);
}

bool Convolution::is_valid() const {
  const auto within = [](int64_t n) { return n >= 1 && n <= kLargestConvolution; };
  const auto fits = [&](int axis) {
    return std::ranges::all_of(
               std::array{size[axis], window[axis], stride[axis], dilation[axis], padding[axis] + 1},
               within) &&
           reach(axis) <= size[axis] + (2 * padding[axis]);
  };
  return within(channels) && within(filters) && within(groups) && channels % groups == 0 &&
         filters % groups == 0 && fits(0) && fits(1) && steps.size() <= kMostSteps &&
         (pass != Pass::BackwardFilter || (!packs && steps.empty()));
}

std::string Convolution::name() const {
  std::string text = fmt::format("{}{}({}x{}x{},{}x{}x{},s{}x{},p{}x{},d{}x{},g{}{})", packs ? "pack_" : "",
                                 kPasses[static_cast<size_t>(pass)], channels, size[0], size[1], filters,
                                 window[0], window[1], stride[0], stride[1], padding[0], padding[1],
                                 dilation[0], dilation[1], groups, winograd ? ",winograd" : "");
  for (const Step step : steps) text += fmt::format("+{}", kSteps[static_cast<size_t>(step)]);
  return text;
}

std::optional<Convolution> Convolution::named(std::string_view name) {
  Convolution layer{.winograd = name.find("winograd") != std::string_view::npos,
                    .packs = name.starts_with("pack_")};
  std::string_view rest = name.substr(layer.packs ? 5 : 0);
  const auto* pass = std::ranges::find(kPasses, rest.substr(0, rest.find('(')));
  if (pass == kPasses.end()) return std::nullopt;
  layer.pass = static_cast<Pass>(pass - kPasses.begin());
  rest.remove_prefix(pass->size());
  const auto number = [&] {
    int32_t value = -1;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_of("0123456789")));
    rest = {std::from_chars(rest.begin(), rest.end(), value).ptr, rest.end()};
    return int64_t{value};
  };
  layer.channels = number();
  layer.size = {number(), number()};
  layer.filters = number();
  for (Pair* pair : {&layer.window, &layer.stride, &layer.padding, &layer.dilation})
    *pair = {number(), number()};
  layer.groups = number();
  for (const auto word : std::views::split(rest, '+')) {
    const auto* step = std::ranges::find(kSteps, std::string_view(word.begin(), word.end()));
    if (step != kSteps.end()) layer.steps.push_back(static_cast<Step>(step - kSteps.begin()));
  }
  return layer.is_valid() && layer.name() == name ? std::optional(layer) : std::nullopt;
}

void set_convolution_library(ConvolutionLibrary* library) { current_library = library; }

ConvolutionLibrary& convolution_library() {
  if (current_library == nullptr) require_extension("dnn");
  return *current_library;
}

std::shared_ptr<const Operation> find_convolution(std::string_view name) {
  const std::optional<Convolution> layer = Convolution::named(name);
  return layer ? std::make_shared<Operation>(operation_of(*layer)) : nullptr;
}

}  // namespace tempe::catalog
