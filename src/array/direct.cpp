#include "array/direct.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "array/small_work.h"
#include "base/spans.h"
#include "catalog/complex_arithmetic.h"
#include "compiler/single_kernels.h"

namespace tempe::direct {
namespace {

using compiler::SingleKernel;

constexpr int kKernelLoops = 3;
constexpr int kMostAccesses = 4;

/// Loops over some arrays. The kernel runs the last three, and `run` the others.
class Loops {
 public:
  using Steps = std::array<int64_t, kMostAccesses>;

  explicit Loops(std::span<const Dense* const> arrays) : arrays_(arrays) {}

  void add(int64_t extent, const Steps& strides) { loops_[count_++] = {extent, strides}; }

  /// As `add`, but leaves out a loop of one round, and joins one that continues the last.
  void merge(int64_t extent, const Steps& strides) {
    if (extent == 1) return;
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * extent; };
    if (count_ > kKernelLoops && std::ranges::equal(loops_[count_ - 1].strides, strides, continues)) {
      extent *= loops_[--count_].extent;
    }
    add(extent, strides);
  }

  /// Of the innermost loop.
  const Steps& last_strides() const { return loops_[count_ - 1].strides; }
  int64_t last_extent() const { return loops_[count_ - 1].extent; }

  void run(SingleKernel kernel) {
    const size_t accesses = arrays_.size();
    const Loop& vector = loops_[count_ - kKernelLoops + kernel.vector_loop];
    for (size_t a = 0; a < accesses; ++a) {
      using enum SingleKernel::Stride;
      const bool folded =
          kernel.kind != SingleKernel::Kind::Map && kernel.vector_loop == 2 && a + 1 == accesses;
      kernel.strides[a] = vector.strides[a] == 0 ? Zero : Any;
      if (!folded && (vector.strides[a] == 1 || vector.extent == 1)) kernel.strides[a] = One;
    }
    call(compiler::find_single_kernel(kernel));
  }

  /// The arguments of `code` are the extents, the arrays' addresses, and each array's strides.
  void call(const auto& code) {
    const Loop* inner = &loops_[count_ - kKernelLoops];
    const size_t accesses = arrays_.size();
    std::array<int64_t, kKernelLoops + (kMostAccesses * (1 + kKernelLoops))> arguments;
    int64_t* addresses = &arguments[kKernelLoops];
    for (int loop = 0; loop < kKernelLoops; ++loop) {
      arguments[loop] = inner[loop].extent;
      for (size_t a = 0; a < accesses; ++a)
        addresses[accesses + (a * kKernelLoops) + loop] = inner[loop].strides[a];
    }

    int64_t calls = 1;
    for (const Loop* loop = loops_.data(); loop != inner; ++loop) calls *= loop->extent;
    for (int64_t call = 0; call < calls; ++call) {
      for (size_t a = 0; a < accesses; ++a) addresses[a] = std::bit_cast<int64_t>(arrays_[a]->data);
      int64_t rest = call;
      for (const Loop* loop = loops_.data(); rest > 0; rest /= (loop++)->extent) {
        for (size_t a = 0; a < accesses; ++a)
          addresses[a] += rest % loop->extent * loop->strides[a] * size_of(arrays_[a]->type);
      }
      code(arguments.data());
    }
  }

 private:
  struct Loop {
    int64_t extent;
    Steps strides;
  };

  static std::array<Loop, kKernelLoops + kMaxRank + 1> padding() {
    std::array<Loop, kKernelLoops + kMaxRank + 1> loops;
    std::fill_n(loops.begin(), kKernelLoops, Loop{1, {}});
    return loops;
  }

  std::span<const Dense* const> arrays_;
  std::array<Loop, kKernelLoops + kMaxRank + 1> loops_ = padding();
  int count_ = kKernelLoops;
};

/// Takes a kernel's arguments. Generated code is slower than `memcpy` on long rows, and than scalar stores on
/// strided ones.
template <class T>
void copy_loops(const int64_t* arguments) {
  const auto* from = std::bit_cast<const T*>(arguments[kKernelLoops]);
  auto* to = std::bit_cast<T*>(arguments[kKernelLoops + 1]);
  const int64_t* from_strides = arguments + kKernelLoops + 2;
  const int64_t* to_strides = from_strides + kKernelLoops;
  const int64_t count = arguments[2];
  const int64_t from_step = from_strides[2];
  const int64_t to_step = to_strides[2];
  for (int64_t i = 0; i < arguments[0]; ++i) {
    for (int64_t j = 0; j < arguments[1]; ++j) {
      const T* source = from + (i * from_strides[0]) + (j * from_strides[1]);
      T* target = to + (i * to_strides[0]) + (j * to_strides[1]);
      if (from_step == 1 && to_step == 1) {
        std::copy_n(source, count, target);
        continue;
      }
      for (int64_t k = 0; k < count; ++k) target[k * to_step] = source[k * from_step];
    }
  }
}

template <class T>
void complex_loops(ScalarOp op, const int64_t* arguments) {
  using Complex = std::complex<T>;
  constexpr int kAccesses = 3;
  const int64_t* const strides = arguments + kKernelLoops + kAccesses;
  const auto rows = [&](auto f) {
    for (int64_t i = 0; i < arguments[0]; ++i) {
      for (int64_t j = 0; j < arguments[1]; ++j) {
        const auto row = [&](int a) {
          return std::bit_cast<Complex*>(arguments[kKernelLoops + a]) + (i * strides[a * kKernelLoops]) +
                 (j * strides[(a * kKernelLoops) + 1]);
        };
        const Complex* x = row(0);
        const Complex* y = row(1);
        Complex* const out = row(2);
        const int64_t x_step = strides[2];
        const int64_t y_step = strides[kKernelLoops + 2];
        for (int64_t k = 0, count = arguments[2]; k < count; ++k) out[k] = f(x[k * x_step], y[k * y_step]);
      }
    }
  };
  if (op == ScalarOp::Add) return rows(std::plus());
  if (op == ScalarOp::Sub) return rows(std::minus());
  rows([](Complex z, Complex w) { return catalog::times(z, w); });
}

Dense mapped(ScalarOp op, DType type, std::initializer_list<const Dense*> operands, const Shape& shape) {
  Dense result = Dense::allocate(type, shape);
  map(op, operands, result);
  return result;
}

Dense fold(ScalarOp op, const Dense& x, DType type);

/// One long running sum would lose digits in proportion to its length.
Dense sum_in_blocks(const Dense& x, DType type) {
  constexpr int64_t kBlock = 1024;
  const int64_t count = (x.shape.back() - 1) / kBlock;
  const int64_t step = x.strides.back();
  Dense blocks = x;
  blocks.shape.back() = count;
  blocks.strides.back() = kBlock * step;
  blocks.shape.push_back(kBlock);
  blocks.strides.push_back(step);
  Dense tail = x;
  tail.data += count * kBlock * step * size_of(x.type);
  tail.shape.back() -= count * kBlock;
  const Dense most = fold(ScalarOp::Add, fold(ScalarOp::Add, blocks, type), type);
  const Dense rest = fold(ScalarOp::Add, tail, type);
  return mapped(ScalarOp::Add, type, {&most, &rest}, most.shape);
}

/// Folds the last axis.
Dense fold(ScalarOp op, const Dense& x, DType type) {
  if (op == ScalarOp::Add && is_float(type) && x.shape.back() > kSteppedWork) return sum_in_blocks(x, type);
  Dense result = Dense::allocate(type, {x.shape.begin(), x.shape.end() - 1});
  const std::array<const Dense*, 2> arrays = {&x, &result};
  Loops loops(arrays);
  int64_t last_stride = 0;
  for (int axis = 0; axis < result.rank(); ++axis) {
    loops.merge(x.shape[axis], {x.strides[axis], result.strides[axis]});
    if (x.shape[axis] > 1) last_stride = x.strides[axis];
  }
  loops.add(x.shape.back(), {x.strides.back(), 0});
  const uint8_t vector_loop = last_stride == 1 && x.strides.back() != 1 ? 1 : 2;
  loops.run({SingleKernel::Kind::Reduce, op, x.type, type, vector_loop});
  return result;
}

/// The reduced axes as one, after the others.
Dense with_axes_last(const Dense& x, const Axes& axes) {
  Dense moved{.buffer = x.buffer, .data = x.data, .type = x.type};
  const auto append = [&](int axis) {
    moved.shape.push_back(x.shape[axis]);
    moved.strides.push_back(x.strides[axis]);
  };
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) append(axis);
  }
  Shape shape = moved.shape;
  shape.push_back(x.size() / element_count(shape));
  std::ranges::for_each(axes, append);
  if (axes.size() == 1) return moved;
  std::optional<Strides> strides = reshaped_strides(moved.shape, moved.strides, shape);
  if (!strides) moved = mapped(ScalarOp::Copy, x.type, {&moved}, moved.shape);
  moved.strides = strides ? std::move(*strides) : row_major_strides(shape);
  moved.shape = std::move(shape);
  return moved;
}

Dense with_last_axis(Dense x) {
  x.shape.push_back(1);
  x.strides.push_back(0);
  return x;
}

Dense deviations(Dense x) {
  if (x.type != DType::F64) x = mapped(ScalarOp::Cast, DType::F64, {&x}, x.shape);
  const Dense sum = with_last_axis(fold(ScalarOp::Add, x, x.type));
  const Dense count = Dense::of(static_cast<double>(x.shape.back()));
  const Dense mean = mapped(ScalarOp::Div, x.type, {&sum, &count}, sum.shape);
  const Dense gap = mapped(ScalarOp::Sub, x.type, {&x, &mean}, x.shape);
  return fold(ScalarOp::Add, mapped(ScalarOp::Mul, x.type, {&gap, &gap}, x.shape), x.type);
}

Dense position_of(ScalarOp extreme, const Dense& x) {
  const Dense best = with_last_axis(fold(extreme, x, x.type));
  Dense found = mapped(ScalarOp::Eq, DType::Bool, {&x, &best}, x.shape);
  if (is_float(x.type)) {
    const Dense is_nan = mapped(ScalarOp::Ne, DType::Bool, {&x, &x}, x.shape);
    found = mapped(ScalarOp::Or, DType::Bool, {&found, &is_nan}, x.shape);
  }
  const Dense positions = iota(x.shape.back());
  const Dense never = Dense::of(std::numeric_limits<int64_t>::max());
  return fold(ScalarOp::Min, mapped(ScalarOp::Select, DType::I64, {&found, &positions, &never}, x.shape),
              DType::I64);
}

}  // namespace

void map(ScalarOp op, std::span<const Dense* const> operands, const Dense& result) {
  if (is_complex(result.type) && op == ScalarOp::Copy) {
    if (operands[0]->shape == result.shape && operands[0]->is_row_major() && result.is_row_major()) {
      std::copy_n(operands[0]->data, result.size() * size_of(result.type), result.data);
      return;
    }
    const Dense source = operands[0]->as_reals();
    return map(ScalarOp::Copy, std::array{&source}, result.as_reals());
  }
  const Span span(is_profiling() ? result.size() : 0, result.type);
  std::array<const Dense*, kMostAccesses> arrays{};
  *std::ranges::copy(operands, arrays.begin()).out = &result;
  Loops loops({arrays.data(), operands.size() + 1});
  for (int axis = 0; axis < result.rank(); ++axis) {
    Loops::Steps strides{};
    for (size_t a = 0; a <= operands.size(); ++a) {
      const int own = axis - (result.rank() - arrays[a]->rank());
      if (own >= 0 && arrays[a]->shape[own] != 1) strides[a] = arrays[a]->strides[own];
    }
    loops.merge(result.shape[axis], strides);
  }
  if (is_complex(result.type)) {
    const auto code = result.type == DType::C64 ? complex_loops<float> : complex_loops<double>;
    return loops.call([&](const int64_t* arguments) { code(op, arguments); });
  }
  constexpr int64_t kLongRow = 64;
  const Loops::Steps& steps = loops.last_strides();
  if (op == ScalarOp::Copy && (steps[1] != 1 || (steps[0] == 1 && loops.last_extent() >= kLongRow))) {
    return visit(result.type, [&]<class T>(T) { loops.call(copy_loops<T>); });
  }
  loops.run({SingleKernel::Kind::Map, op, operands.back()->type, result.type});
}

Dense reduce(Reduction kind, const Dense& x, const Axes& axes) {
  const Span span(x.size(), x.type);
  const Dense rows = with_axes_last(x, axes);
  if (kind == Reduction::Deviations) return deviations(rows);
  return finds_position(kind) ? position_of(combiner(kind), rows)
                              : fold(combiner(kind), rows, result_type(kind, x.type));
}

Dense contract(const Dense& x, const Dense& y) {
  const Span span(x.size(), x.type);
  const int m = x.rank() - 2;
  const int n = m + 1;
  Shape shape = x.shape;
  shape[n] = y.shape[n];
  Dense result = Dense::allocate(x.type, std::move(shape));
  const std::array<const Dense*, 3> arrays = {&x, &y, &result};
  Loops loops(arrays);
  for (int axis = 0; axis < m; ++axis)
    loops.merge(x.shape[axis], {x.strides[axis], y.strides[axis], result.strides[axis]});

  // Vectors run along a row of the result if the operand that feeds it is contiguous, and else along the sum.
  const Loops::Steps rows = {x.strides[m], 0, result.strides[m]};
  const Loops::Steps columns = {0, y.strides[n], 1};
  const bool one_column = y.shape[n] == 1;
  loops.add(result.shape[one_column ? n : m], one_column ? columns : rows);
  loops.add(result.shape[one_column ? m : n], one_column ? rows : columns);
  loops.add(x.shape[n], {x.strides[n], y.strides[m], 0});
  const bool along_result = one_column ? x.strides[m] == 1 && x.shape[m] > 1 : y.strides[n] == 1;
  loops.run({SingleKernel::Kind::Product, ScalarOp::Add, x.type, x.type,
             static_cast<uint8_t>(along_result ? 1 : 2)});
  return result;
}

Dense iota(int64_t count) {
  Dense result = Dense::allocate(DType::I64, {count});
  std::iota(result.as<int64_t>(), result.as<int64_t>() + count, 0);
  return result;
}

}  // namespace tempe::direct
