#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "emit/emit_kernel.h"
#include "emit/lower.h"

namespace tempe::device {
namespace {

using runtime::View;

constexpr int64_t kLeastOrder = 256;  // Below it, a factorisation takes less time than its launches.
constexpr int kScanned = 8;           // Neighbouring elements that one thread takes.

Access access_of(const View& view) { return {view.slot, view.layout.offset, view.layout.strides}; }

/// Runs along the middle axis of [outer, n, inner]. Groups take chunks of it, so a long one needs the total
/// of each chunk first, and a scan of those.
class Scan {
 public:
  Scan(ScalarOp op, DType total, Shape shape, const Traits& traits, Lowered& lowered)
      : op_(op), total_(total), shape_(std::move(shape)), traits_(traits), lowered_(lowered) {
    const auto lanes_for = [](int64_t extent, int most) {
      return static_cast<int>(std::min<uint64_t>(std::bit_ceil<uint64_t>(extent), most));
    };
    lanes_[2] = lanes_for(shape_[2], std::min(32, traits.threads));
    const bool has_enough = shape_[2] >= 32 && shape_[0] * shape_[2] >= int64_t{1024} * traits.units;
    lanes_[1] = has_enough ? 1 : lanes_for(ceil_div(shape_[1], kScanned), traits.threads / lanes_[2]);
    lanes_[2] = lanes_for(shape_[2], traits.threads / lanes_[1]);
    lanes_[0] = traits.threads / lanes_[1] / lanes_[2];
    groups_ = ceil_div(shape_[0], lanes_[0]) * ceil_div(shape_[2], lanes_[2]);
  }

  void add(const Access& from, DType type, int to, bool may_split) {
    const int64_t round = int64_t{lanes_[1]} * kScanned;
    const int64_t wanted =
        may_split && shape_[1] > 16 * round ? ceil_div(int64_t{8} * traits_.units, groups_) : 1;
    length_ = round_up(ceil_div(shape_[1], wanted), round);
    chunks_ = ceil_div(shape_[1], length_);
    if (chunks_ == 1) return emit(from, type, to, {}, false);
    const Shape of_totals = {shape_[0], chunks_, shape_[2]};
    const int totals = lowered_.add_temporary(total_, element_count(of_totals));
    const int carries = lowered_.add_temporary(total_, element_count(of_totals));
    emit(from, type, totals, {}, true);
    Scan(op_, total_, of_totals, traits_, lowered_)
        .add({totals, 0, row_major_strides(of_totals)}, total_, carries, false);
    emit(from, type, to, carries, false);
  }

 private:
  void emit(const Access& from, DType type, int to, std::optional<int> carries, bool only_totals) {
    Source s(traits_);
    const std::string_view total = s.type(total_);
    const auto fold = [&](const std::string& x, const std::string& y) { return s.apply(op_, total_, x, y); };
    // Adding -0 changes nothing, not even -0.
    const Scalar nothing = op_ == ScalarOp::Add && is_float(total_) ? Scalar(-0.0) : identity(op_, total_);
    s.line("const {} nothing = {};", total, s.constant(nothing));
    s.line("const i64 n = {}, width = {}, length = {};", s.number(shape_[1]), s.number(shape_[2]),
           s.number(length_));
    s.line("const u32 across = {}, chunks = {};", s.number(ceil_div(shape_[2], lanes_[2])),
           s.number(chunks_));
    s.line("const int lane = THREAD / {} % {};", lanes_[2], lanes_[1]);
    s.line("const i64 column = (i64)(GROUP % across) * {0} + THREAD % {0}, chunk = GROUP / across % chunks;",
           lanes_[2]);
    s.line("const i64 outer = (i64)(GROUP / across / chunks) * {} + THREAD / {};", lanes_[0],
           lanes_[1] * lanes_[2]);
    s.line("const int inside = column < width && outer < {};", s.number(shape_[0]));
    s.line("const i64 first = {} + outer * {} + column * {};", s.number(from.offset),
           s.number(from.strides[0]), s.number(from.strides[2]));
    s.line("const i64 own = (outer * chunks + chunk) * width + column;");
    s.line("{} carry = nothing;", total);
    if (carries)
      s.line("if (inside && chunk > 0) carry = {}[own - width];", s.pointer(*carries, total_, false));
    s.open("ROLLED for (i64 start = chunk * length; start < (chunk + 1) * length && start < n; start += {})",
           lanes_[1] * kScanned);
    s.line("const i64 at = start + lane * {};", kScanned);
    s.line("{} held[{}], before = carry;", total, kScanned);
    s.line(
        "UNROLL for (int i = 0; i < {}; ++i) held[i] = inside && at + i < n ? {}[first + (at + i) * {}] : "
        "nothing;",
        kScanned, s.pointer(from.buffer, type, false), s.number(from.strides[1]));
    s.line("UNROLL for (int i = 1; i < {}; ++i) held[i] = {};", kScanned, fold("held[i - 1]", "held[i]"));
    s.line("{} sum = held[{}];", total, kScanned - 1);
    if (lanes_[1] > 1) scan_lanes(s);
    s.line("carry = {};", fold("carry", "sum"));
    const std::string result = s.pointer(to, only_totals ? total_ : type, true);
    if (!only_totals) {
      s.line(
          "UNROLL for (int i = 0; i < {}; ++i) if (inside && at + i < n) {}[(outer * n + at + i) * width + "
          "column] = {};",
          kScanned, result, fold("before", "held[i]"));
    }
    s.close();
    if (only_totals) s.line("if (inside && lane == 0) {}[own] = carry;", result);
    lowered_.work.emplace_back(s.finish(groups_ * chunks_, traits_.threads));
  }

  /// Adds what the earlier lanes hold to `before`, and makes `sum` that of all.
  void scan_lanes(Source& s) const {
    s.shared("sums", total_, traits_.threads);
    s.line("BARRIER; sums[THREAD] = sum; BARRIER;");
    s.open("ROLLED for (int back = 1; back < {}; back *= 2)", lanes_[1]);
    s.line("if (lane >= back) sum = {};",
           s.apply(op_, total_, fmt::format("sums[THREAD - back * {}]", lanes_[2]), "sum"));
    s.line("BARRIER; sums[THREAD] = sum; BARRIER;");
    s.close();
    s.line("if (lane > 0) before = {};",
           s.apply(op_, total_, "before", fmt::format("sums[THREAD - {}]", lanes_[2])));
    s.line("sum = sums[THREAD + ({} - lane) * {}];", lanes_[1] - 1, lanes_[2]);
  }

  ScalarOp op_;
  DType total_;
  Shape shape_;
  const Traits& traits_;
  Lowered& lowered_;
  std::array<int, 3> lanes_{};
  int64_t groups_ = 1;  ///< For each chunk.
  int64_t length_ = 0;  ///< Of a chunk.
  int64_t chunks_ = 1;
};

void copy_matrix(const ArrayType& type, Access from, Access to, bool only_lower, const Traits& traits,
                 Lowered& lowered) {
  Kernel kernel(type.shape);
  int element = kernel.load(type.type, std::move(from));
  if (only_lower) {
    const int is_lower = kernel.map(ScalarOp::Le, {kernel.index({0, {0, 1}}), kernel.index({0, {1, 0}})});
    element = kernel.map(ScalarOp::Select, {is_lower, element, kernel.constant(Scalar(0.0).to(type.type))});
  }
  kernel.outputs.push_back({element, std::move(to), loop_bit(0) | loop_bit(1)});
  add_kernel(std::move(kernel), traits, lowered);
}

/// Leaves a matrix whose pivots are not finite, or are far apart, to the CPU.
void check_diagonal(const Factorisation& done, double ratio, const Traits& traits, Lowered& lowered) {
  const int sizes = lowered.add_temporary(DType::F64, 2);
  Kernel kernel({done.order});
  const int pivot = kernel.load(done.type, {done.matrix, 0, {done.order + 1}});
  const int size = kernel.map(ScalarOp::Cast, {kernel.map(ScalarOp::Abs, {pivot})}, DType::F64);
  for (const Reduction kind : {Reduction::Min, Reduction::Max}) {
    const int extreme = kernel.add({.kind = Term::Kind::Reduce,
                                    .type = DType::F64,
                                    .reduction = kind,
                                    .operands = {size},
                                    .reduced = 1});
    kernel.outputs.push_back({extreme, {sizes, kind == Reduction::Max ? 1 : 0, {0}}});
  }
  add_kernel(std::move(kernel), traits, lowered);
  lowered.work.emplace_back(RatioCheck{sizes, ratio});
}

/// A lower triangle that lies by rows is an upper one that lies by columns. The other triangle is cleared
/// last, since cuSOLVER does not promise to leave it alone.
void add_cholesky(const runtime::Call& call, const Traits& traits, Lowered& lowered) {
  const View& matrix = call.operands[0];
  const auto& [type, shape] = matrix.type;
  const Access copy{lowered.add_temporary(type, element_count(shape)), 0, row_major_strides(shape)};
  copy_matrix(matrix.type, access_of(matrix), copy, false, traits, lowered);
  const Factorisation work{type, shape[0], copy.buffer};
  lowered.work.emplace_back(work);
  check_diagonal(work, std::numeric_limits<double>::max(), traits, lowered);
  copy_matrix(matrix.type, copy, access_of(call.result), true, traits, lowered);
}

void add_solve(const runtime::Call& call, const Traits& traits, Lowered& lowered) {
  const auto by_columns = [&](const View& view) {
    const Access copy{
        lowered.add_temporary(view.type.type, element_count(view.type.shape)), 0, {1, view.type.shape[0]}};
    copy_matrix(view.type, access_of(view), copy, false, traits, lowered);
    return copy;
  };
  const auto& [type, shape] = call.result.type;
  const Access matrix = by_columns(call.operands[0]);
  const Access solutions = by_columns(call.operands[1]);
  const Factorisation work{type, shape[0], matrix.buffer, shape[1], solutions.buffer};
  lowered.work.emplace_back(work);
  const double epsilon =
      type == DType::F32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  check_diagonal(work, 1 / std::sqrt(epsilon), traits, lowered);
  copy_matrix(call.result.type, solutions, access_of(call.result), false, traits, lowered);
}

}  // namespace

Lowered lower(const runtime::Call& call, const Traits& traits) {
  using enum ScalarOp;
  constexpr std::array<std::pair<std::string_view, ScalarOp>, 4> kScans = {
      {{"cumsum", Add}, {"cumprod", Mul}, {"cummin", Min}, {"cummax", Max}}};
  Lowered lowered;
  const auto& [type, shape] = call.result.type;
  for (const auto& [name, op] : kScans) {
    if (name != call.operation) continue;
    const DType total = op == Add && is_float(type) ? DType::F64 : type;
    Scan(op, total, shape, traits, lowered).add(access_of(call.operands[0]), type, call.result.slot, true);
    return lowered;
  }
  if (!traits.has_lapack || (call.operation != "cholesky" && call.operation != "solve"))
    throw Declined(fmt::format("only the CPU has `{}`", call.operation));
  if (shape.size() != 2 || shape[0] < kLeastOrder || element_count(shape) > INT32_MAX ||
      shape[0] * shape[0] > INT32_MAX)
    throw Declined(fmt::format("it takes one matrix of order {} to 46,340", kLeastOrder));
  (call.operation == "solve" ? add_solve : add_cholesky)(call, traits, lowered);
  return lowered;
}

}  // namespace tempe::device
