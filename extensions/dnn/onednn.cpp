#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include <algorithm>
#include <cstring>
#include <exception>
#include <map>
#include <tuple>
#include <utility>

#include "method.h"
#include "tempe/base/error.h"
#include "tempe/base/mutex.h"
#include "tempe/base/parallel.h"

namespace tempe::dnn {
namespace {

using Description = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;

/// A packed filter starts with its layout. oneDNN chooses that by the CPU's caches too, and the filter may go
/// to another machine.
constexpr size_t kLayoutBytes = 1024;

/// Our pool, as so many threads. oneDNN cuts its sums by their number, so that follows from the layer alone.
class Team : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Team(int size) : size_(size) { dnnl_threadpool_interop_set_max_concurrency(size); }

  int get_num_threads() const override { return size_; }
  bool get_in_parallel() const override { return is_working; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    try {
      tempe::parallel_for(interrupt_ ? 0 : count, [&](int64_t i) {
        const bool was_working = std::exchange(is_working, true);
        task(static_cast<int>(i), count);
        is_working = was_working;
      });
    } catch (...) {
      interrupt_ = std::current_exception();
    }
  }

  /// No exception may pass through oneDNN, so one waits until it has returned.
  void check() const {
    if (interrupt_) std::rethrow_exception(interrupt_);
  }

 private:
  static inline thread_local bool is_working = false;
  int size_;
  std::exception_ptr interrupt_;
};

int team_size(const Convolution& layer) {
  return layer.pass == Pass::BackwardFilter
             ? 1
             : static_cast<int>(std::clamp(layer.multiplications() / kTaskWork, 1.0, 64.0));
}

const dnnl::engine& engine() {
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *cpu;
}

dnnl::memory memory(const Description& description, const void* data) {
  return {description, engine(), const_cast<void*>(data)};
}

/// Of a filter whose OIHW axes have these strides, or else in the format that oneDNN likes.
Description filter_description(const Convolution& layer, Strides strides = {}) {
  Shape shape = layer.filter_shape();
  if (layer.groups > 1) {
    shape[0] /= layer.groups;
    if (!strides.empty()) strides.insert(strides.begin(), shape[0] * strides[0]);
    shape.insert(shape.begin(), layer.groups);
  }
  return strides.empty() ? Description(shape, kFloat, Format::any) : Description(shape, kFloat, strides);
}

/// A pass over so many images, compiled.
struct Compiled {
  Compiled(const Convolution& layer, int64_t count)
      : images({count, layer.channels, layer.size[0], layer.size[1]}, kFloat, Format::nhwc),
        outputs({count, layer.filters, layer.outputs(0), layer.outputs(1)}, kFloat, Format::nhwc) {
    const Team team(team_size(layer));
    const Shape stride = {layer.stride[0], layer.stride[1]};
    const Shape gaps = {layer.dilation[0] - 1, layer.dilation[1] - 1};
    const Shape padding = {layer.padding[0], layer.padding[1]};
    const Description any = filter_description(layer);
    constexpr auto kDirectly = dnnl::algorithm::convolution_direct;
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);  // The environment could choose bfloat16.
    const dnnl::convolution_forward::primitive_desc forward(engine(), dnnl::prop_kind::forward_training,
                                                            kDirectly, images, any, outputs, stride, gaps,
                                                            padding, padding, attributes);
    dnnl::primitive_desc chosen = forward;
    if (layer.pass == Pass::BackwardData) {
      chosen = dnnl::convolution_backward_data::primitive_desc(
          engine(), kDirectly, images, any, outputs, stride, gaps, padding, padding, forward, attributes);
    } else if (layer.pass == Pass::BackwardFilter) {
      chosen = dnnl::convolution_backward_weights::primitive_desc(
          engine(), kDirectly, images, any, outputs, stride, gaps, padding, padding, forward, attributes);
    }
    primitive = dnnl::primitive(chosen);
    filter = layer.pass == Pass::BackwardFilter ? chosen.diff_weights_desc(0) : chosen.weights_desc(0);
    scratch = chosen.scratchpad_desc();
    layout = filter.get_blob();
    expect(layout.size() <= kLayoutBytes, "room for a filter's layout");
    layout.resize(kLayoutBytes);
  }

  Description images;
  Description outputs;
  Description filter;
  std::vector<uint8_t> layout;  ///< Of the filter.
  Description scratch;
  dnnl::primitive primitive;
};

/// Gives oneDNN's own errors as ours.
template <class F>
auto checked(const Convolution& layer, const F& work) {
  try {
    return work();
  } catch (const dnnl::error& error) {
    fail(error.status == dnnl_out_of_memory ? ErrorKind::Memory : ErrorKind::Limit, "cannot compute {}: {}",
         layer.name(), error.what());
  }
}

std::shared_ptr<const Compiled> compiled(const Convolution& layer, int64_t images = 1) {
  constexpr size_t kMostKept = 1024;
  const auto key = std::tuple(layer.pass, images, layer.channels, layer.size, layer.filters, layer.window,
                              layer.stride, layer.padding, layer.dilation, layer.groups);
  static auto* const mutex = new ForkSafeMutex;
  static auto* const known = new std::map<decltype(key), std::shared_ptr<const Compiled>>;
  const std::lock_guard<std::mutex> lock(*mutex);
  if (known->size() == kMostKept) known->clear();
  std::shared_ptr<const Compiled>& entry = (*known)[key];
  if (!entry) entry = checked(layer, [&] { return std::make_shared<Compiled>(layer, images); });
  return entry;
}

void reorder(const Convolution& layer, const Description& from, const void* source, const Description& to,
             void* target) {
  checked(layer, [&] {
    Team team(1);
    dnnl::memory input = memory(from, source);
    dnnl::memory output = memory(to, target);
    dnnl::reorder(input, output)
        .execute(dnnl::threadpool_interop::make_stream(engine(), &team), input, output);
    team.check();
  });
}

int64_t packed_size(const Convolution& layer, DType /*type*/) {
  return static_cast<int64_t>((kLayoutBytes + compiled(layer)->filter.get_size()) / sizeof(float));
}

void pack(const Convolution& layer, const Dense& filter, void* packed) {
  const Dense plain = row_major(filter);
  const std::shared_ptr<const Compiled> pass = compiled(layer);
  reorder(layer, filter_description(layer, row_major_strides(plain.shape)), plain.data, pass->filter,
          std::ranges::copy(pass->layout, static_cast<uint8_t*>(packed)).out);
}

/// One image at a time, so that its steps find it in the cache.
void apply_to(const Job& job, const Compiled& pass, const void* filter, int64_t first, int64_t last) {
  const Convolution& layer = job.layer;
  const bool forward = layer.pass == Pass::Forward;
  const Shape from = forward ? layer.image_shape(1) : layer.output_shape(1);
  const Shape to = forward ? layer.output_shape(1) : layer.image_shape(1);
  Team team(team_size(layer));
  const dnnl::stream stream = dnnl::threadpool_interop::make_stream(engine(), &team);
  const dnnl::memory input = memory(forward ? pass.images : pass.outputs, job.first);
  const dnnl::memory output = memory(forward ? pass.outputs : pass.images, job.result);
  const std::unordered_map<int, dnnl::memory> arguments = {
      {forward ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST, input},
      {forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC, output},
      {DNNL_ARG_WEIGHTS, memory(pass.filter, filter)},
      {DNNL_ARG_SCRATCHPAD,
       memory(pass.scratch, scratch_bytes(static_cast<int64_t>(pass.scratch.get_size())))}};
  for (int64_t image = first; image < last; ++image) {
    input.set_data_handle(const_cast<float*>(static_cast<const float*>(job.first)) +
                          (image * element_count(from)));
    output.set_data_handle(static_cast<float*>(job.result) + (image * element_count(to)));
    pass.primitive.execute(stream, arguments);
    team.check();
    finish_in_place(job, image * to[1] * to[2], to[1] * to[2]);
  }
}

void apply(const Job& job) {
  const std::shared_ptr<const Compiled> pass = compiled(job.layer);
  const auto* const packed = static_cast<const uint8_t*>(job.second);
  const void* filter = packed + kLayoutBytes;
  Dense own;
  if (std::memcmp(packed, pass->layout.data(), kLayoutBytes) != 0) {
    own = Dense::allocate(DType::U8, {static_cast<int64_t>(pass->filter.get_size())});
    reorder(job.layer, Description(std::vector(packed, packed + kLayoutBytes)), filter, pass->filter,
            own.data);
    filter = own.data;
  }
  in_tasks(job.images, job.layer.multiplications(), [&](int64_t first, int64_t last) {
    checked(job.layer, [&] { apply_to(job, *pass, filter, first, last); });
  });
}

void correlate(const Job& job) {
  const Convolution& layer = job.layer;
  const std::shared_ptr<const Compiled> pass = compiled(layer, job.images);
  const int64_t filter_bytes = round_up(static_cast<int64_t>(pass->filter.get_size()), 64);
  auto* const filter = scratch<std::byte>(filter_bytes + static_cast<int64_t>(pass->scratch.get_size()));
  checked(layer, [&] {
    Team team(team_size(layer));
    pass->primitive.execute(dnnl::threadpool_interop::make_stream(engine(), &team),
                            {{DNNL_ARG_SRC, memory(pass->images, job.first)},
                             {DNNL_ARG_DIFF_DST, memory(pass->outputs, job.second)},
                             {DNNL_ARG_DIFF_WEIGHTS, memory(pass->filter, filter)},
                             {DNNL_ARG_SCRATCHPAD, memory(pass->scratch, filter + filter_bytes)}});
    team.check();
  });
  const int64_t tap = layer.filters * (layer.channels / layer.groups);
  reorder(layer, pass->filter, filter,
          filter_description(layer, {1, layer.filters, layer.window[1] * tap, tap}), job.result);
}

}  // namespace

const Method kOneDnn = {packed_size, pack, apply, correlate};

}  // namespace tempe::dnn
