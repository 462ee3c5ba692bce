#include "tempe/catalog/extension.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "method.h"
#include "tempe/base/parallel.h"

namespace tempe::dnn {
namespace {

const Method& method_for(const Convolution& layer, DType type) {
  constexpr double kWorthCalling = 1 << 22;
  constexpr int64_t kCachedFilter = 32 << 10;
  if (layer.winograd) return kWinograd;
  // The direct method takes one group at a time, and goes through the whole filter for each row.
  const bool is_simple = layer.groups == 1 && element_count(layer.filter_shape()) <= kCachedFilter;
  return type == DType::F32 && (layer.multiplications() >= kWorthCalling || !is_simple) ? kOneDnn : kDirect;
}

/// What a pipeline keeps in the cache comes as borrowed, and a copy has just been made.
bool is_far(const Dense& x) { return x.rank() == 4 && !x.buffer->borrowed() && x.is_row_major(); }

void apply(const Convolution& layer, std::span<const Dense> operands, const Dense& result) {
  using Kind = Convolution::Step;
  std::array<Step, Convolution::kMostSteps> steps{};
  std::vector<Dense> copies;
  for (size_t i = 0; i < layer.steps.size(); ++i) {
    const Dense& operand = operands[Convolution::kFirstStep + i];
    steps[i] = {layer.steps[i], operand.data, is_far(operand)};
    if (steps[i].kind == Kind::Floor && std::isnan(Scalar::load(operand.type, operand.data).as<double>())) {
      // The maximum is then NaN, which no comparison gives.
      const Dense spread = {operand.buffer, operand.data, operand.type, {result.shape[3]}, {0}};
      steps[i] = {Kind::Shift, copies.emplace_back(row_major(spread)).data};
    } else if (!operand.is_row_major()) {
      steps[i].values = copies.emplace_back(row_major(operand)).data;
    }
  }
  const Dense images = row_major(operands[0]);
  const Dense packed = row_major(operands[2]);
  method_for(layer, result.type)
      .apply({layer,
              result.type,
              images.shape[0],
              images.data,
              packed.data,
              result.data,
              std::span(steps).first(layer.steps.size()),
              {is_far(operands[0]), is_far(result)}});
}

class Library : public catalog::ConvolutionLibrary {
 public:
  bool prefers_winograd(const Convolution& layer, DType type, int64_t images) override {
    constexpr catalog::Pair kOnes = {1, 1};
    if (type != DType::F32 || layer.pass == Pass::BackwardData || layer.window != catalog::Pair{3, 3} ||
        layer.stride != kOnes || layer.dilation != kOnes || layer.groups > 1 ||
        std::max(layer.padding[0], layer.padding[1]) > 2) {
      return false;
    }
    // The transforms are shared by the channels, and the transformed filter, four times as large, by the
    // tiles.
    const int64_t tiles = winograd_tiles(layer);
    const int64_t if_large = layer.pass == Pass::BackwardFilter ? 128 : 16;
    const int64_t least_tiles = layer.channels * layer.filters > int64_t{128} * 128 ? if_large : 4;
    return std::min(layer.channels, layer.filters) >= 8 &&
           2 * layer.outputs(0) * layer.outputs(1) >= 16 * tiles && images >= ceil_div(least_tiles, tiles);
  }

  int64_t batch(const Convolution& layer) override {
    if (!layer.winograd) return 1;
    return static_cast<int64_t>(
        std::bit_ceil<uint64_t>(ceil_div(winograd_batch(layer), winograd_tiles(layer))));
  }

  int64_t packed_size(const Convolution& layer, DType type) override {
    return method_for(layer, type).packed_size(layer, type);
  }

  void run(const Convolution& layer, std::span<const Dense> operands, const Dense& result) override {
    if (layer.packs) return method_for(layer, result.type).pack(layer, operands[0], result.data);
    if (layer.pass == Pass::BackwardFilter)
      return correlate(layer, operands[0], operands[1], share(layer, result.type, operands[0].shape[0]),
                       result);
    apply(layer, operands, result);
  }

  int64_t share(const Convolution& layer, DType type, int64_t images) override {
    constexpr double kLeastOutputs = 1024;  // Of a share, to outweigh writing and adding its gradient.
    constexpr double kLeastWork = kTaskWork / 8;
    constexpr double kMostBytes = 64 << 20;
    const int64_t outputs = images * layer.outputs(0) * layer.outputs(1);
    const int64_t bytes = element_count(layer.filter_shape()) * size_of(type);
    const double wanted = std::min({layer.multiplications() * static_cast<double>(images) / kLeastWork,
                                    std::max(2.0, static_cast<double>(outputs) / kLeastOutputs),
                                    kMostBytes / static_cast<double>(bytes), 64.0});
    return ceil_div(images,
                    static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max(1.0, wanted)))));
  }

  void correlate(const Convolution& layer, const Dense& strided_images, const Dense& strided_gradient,
                 int64_t share, const Dense& result) override {
    const Dense images = row_major(strided_images);
    const Dense gradient = row_major(strided_gradient);
    const int64_t count = images.shape[0];
    const int64_t size = size_of(result.type);
    const int64_t shares = ceil_div(count, share);
    const Dense parts = shares == 1 ? result : Dense::allocate(result.type, {shares, result.size()});
    std::vector<std::byte*> terms(shares);
    parallel_for(shares, [&](int64_t i) {
      const auto part = [&](const Dense& x) { return x.data + (i * share * (x.size() / count) * size); };
      terms[i] = parts.data + (i * result.size() * size);
      method_for(layer, result.type)
          .correlate({layer, result.type, std::min(share, count - (i * share)), part(images), part(gradient),
                      terms[i]});
    });
    if (shares > 1) catalog::add_in_pairs(terms, result);
  }
};

/// A packed filter follows the width of the vectors, on which the machines of a cluster must agree.
void hold_to(std::string_view isa) {
  if (isa.empty()) return;
  // Highway gives the better sets the lower bits.
  hwy::DisableTargets(isa == "avx2" ? HWY_AVX2 - 1 : HWY_STATIC_TARGET - 1);
  dnnl_set_max_cpu_isa(isa == "avx2" ? dnnl_cpu_isa_avx2 : dnnl_cpu_isa_sse41);
}

}  // namespace
}  // namespace tempe::dnn

TEMPE_EXTENSION {
  const char* isa = std::getenv("TEMPE_ISA");  // NOLINT(concurrency-mt-unsafe)
  tempe::dnn::hold_to(isa != nullptr ? isa : "");
  tempe::catalog::set_convolution_library(new tempe::dnn::Library);
}
