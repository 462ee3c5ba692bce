#include "runtime/work.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "catalog/convolution.h"

namespace tempe::runtime {
namespace {

/// For each element of the images on either side, which are padded, packed and transformed.
constexpr double kConvolutionCycles = 1.25;

double bytes_of(const ArrayType& type) {
  return static_cast<double>(element_count(type.shape) * size_of(type.type));
}

/// A stage over the whole of its pipeline. A set of its loops is a mask, in which one more bit stands for
/// the tiles that it is merely repeated in.
class Nest {
 public:
  using Loops = uint64_t;
  static constexpr int kMostLoops = 63;

  Nest(const Pipeline& pipeline, const Stage& stage)
      : stage_(stage), loops_(std::min(stage.loops, kMostLoops)) {
    for (int loop = 0; loop < loops_; ++loop) extents_[loop] = static_cast<double>(stage.arguments[loop]);
    extents_[loops_] = 1;
    for (size_t d = 0; d < stage.windows.size(); ++d) {
      const Window& window = stage.windows[d];
      if (window.loop < 0) {
        extents_[loops_] *= static_cast<double>(ceil_div(window.end - window.begin, pipeline.tile[d]));
      } else if (window.loop < loops_) {
        extents_[window.loop] = static_cast<double>((window.end - window.begin) * window.scale);
      }
    }
    if (stage.runs) extents_[0] = 1;  // Each entry is in one run.
  }

  Loops all() const { return ~Loops{0} >> (kMostLoops - loops_); }
  Loops repeats() const { return Loops{1} << loops_; }

  Loops moving(int access) const {
    const Address& address = stage_.addresses[access];
    const size_t strides = stage_.loops + stage_.addresses.size() + (int64_t{access} * stage_.loops);
    Loops loops = 0;
    for (int loop = 0; loop < loops_; ++loop) loops |= Loops{stage_.arguments[strides + loop] != 0} << loop;
    for (size_t d = 0; d < stage_.windows.size(); ++d)
      loops |= stage_.windows[d].loop < 0 && address.step[d] != 0 ? repeats() : 0;
    return loops;
  }

  double points(Loops loops) const {
    double points = 1;
    for (; loops != 0; loops &= loops - 1) points *= extents_[std::countr_zero(loops)];
    return points;
  }

 private:
  const Stage& stage_;
  int loops_;
  std::array<double, kMostLoops + 1> extents_;
};

class Counter {
 public:
  explicit Counter(const Plan& plan) : plan_(plan) {}

  Work count(const Pipeline& pipeline) {
    touched_.assign(plan_.slots.size(), {});
    for (const Stage& stage : pipeline.stages) {
      const Nest nest(pipeline, stage);
      if (stage.kind == Stage::Kind::Kernel) {
        count_kernel(stage, nest, plan_.kernels[stage.kernel]);
        continue;
      }
      const auto last = static_cast<int>(stage.addresses.size()) - 1;
      for (int access = 0; access <= last; ++access)
        touch(stage.addresses[access], nest.points(nest.moving(access)), access == last);
      if (const auto layer = catalog::Convolution::named(stage.call.operation)) {
        const double images = nest.points(Nest::Loops{1} << stage.call.loops.back()[0]);
        work_.add_multiply_adds(images * layer->multiplications(), stage.type);
        work_.cycles += kConvolutionCycles * (nest.points(nest.moving(0)) + nest.points(nest.moving(last)));
      }
      if (stage.kind != Stage::Kind::Call)
        work_.add_multiply_adds(nest.points(nest.all()) / (stage.kind == Stage::Kind::Syrk ? 2 : 1),
                                stage.type);
    }
    for (size_t slot = 0; slot < touched_.size(); ++slot) {
      const auto [read, written] = touched_[slot];
      if (read == 0 && written == 0) continue;
      const ArrayType& type = plan_.slots[slot];
      const double bytes = (written > 0 ? written : read) * static_cast<double>(size_of(type.type));
      (written > 0 ? work_.written : work_.read) += std::min(bytes, bytes_of(type));
    }
    for (const Accumulator& accumulator : pipeline.accumulators) {
      work_.written += static_cast<double>(accumulator.elements * accumulator.copies *
                                           size_of(plan_.slots[accumulator.result].type));
    }
    return work_;
  }

 private:
  struct Touched {
    double read = 0;  ///< Elements.
    double written = 0;
  };

  void touch(const Address& address, double elements, bool writes) {
    if (address.space == Address::Space::Slot)
      (writes ? touched_[address.id].written : touched_[address.id].read) += elements;
  }

  /// Of picking from an array, against one that stays near the core.
  double slowdown_of(const Address& address) const {
    constexpr double kNear = 2 << 20;
    return address.space == Address::Space::Slot && bytes_of(plan_.slots[address.id]) > kNear ? 1.4 : 1;
  }

  /// A value is computed once for each point of the loops that it changes with.
  void count_kernel(const Stage& stage, const Nest& nest, const KernelBody& body) {
    using Kind = Instruction::Kind;
    const double part = body.upper_triangle ? 0.5 : 1;
    Nest::Loops parallel = nest.repeats();
    for (size_t loop = 0; loop < body.loops.size() && loop < Nest::kMostLoops; ++loop)
      parallel |= Nest::Loops{!body.loops[loop].reduces} << loop;
    changes_.clear();
    for (const Instruction& instruction : body.instructions) {
      Nest::Loops loops = instruction.access >= 0 ? nest.moving(instruction.access) : 0;
      for (const int operand : instruction.operands) loops |= operand >= 0 ? changes_[operand] : 0;
      const DType type = instruction.operands[0] >= 0 && instruction.type == DType::Bool
                             ? body.instructions[instruction.operands[0]].type
                             : instruction.type;
      if (instruction.kind == Kind::Load) {
        touch(stage.addresses[instruction.access], nest.points(loops), false);
        if (instruction.operands[0] >= 0) {
          const double cycles =
              (kGatherCycles * nest.points(changes_[instruction.operands[0]])) +
              (nest.points(loops) * static_cast<double>(size_of(type)) / kGatheredBytesPerCycle);
          work_.cycles += cycles * slowdown_of(stage.addresses[instruction.access]);
        }
      } else if (instruction.kind == Kind::Map) {
        work_.add_operations(part * info(instruction.op).cost * nest.points(loops | nest.repeats()), type);
      } else if (instruction.kind == Kind::Reduce) {
        const Instruction& term = body.instructions[instruction.operands[0]];
        const double count = part * nest.points(nest.all());
        if (instruction.op == ScalarOp::Add && term.kind == Kind::Map && term.op == ScalarOp::Mul) {
          work_.operations += count;  // It comes free with the multiplication.
        } else {
          work_.add_operations(info(instruction.op).cost * count, type);
        }
        loops = parallel;
      }
      changes_.push_back(loops);
    }
    for (const Store& store : body.stores) {
      if (store.moved_by >= 0) work_.cycles += kGatherCycles * nest.points(changes_[store.moved_by]);
      const bool is_runs = stage.runs && store.access == stage.runs->result;
      touch(stage.addresses[store.access],
            is_runs ? static_cast<double>(stage.runs->rows * stage.runs->columns)
                    : nest.points(nest.moving(store.access) |
                                  (store.moved_by >= 0 ? changes_[store.moved_by] : 0)),
            true);
    }
  }

  /// Each lane of a gather is a load of its own.
  static constexpr double kGatherCycles = 3;
  static constexpr double kGatheredBytesPerCycle = 32;

  const Plan& plan_;
  Work work_;
  std::vector<Touched> touched_;
  std::vector<Nest::Loops> changes_;
};

constexpr double kCallCycles = 0.5;  // For each byte of the operands.

/// Multiply-adds, in units of the elements of a matrix times its shorter side.
constexpr auto kFactorisations = std::to_array<std::pair<std::string_view, double>>({{"cholesky", 1.0 / 6},
                                                                                     {"det", 1.0 / 3},
                                                                                     {"slogdet", 1.0 / 3},
                                                                                     {"solve", 1.0 / 3},
                                                                                     {"inv", 1},
                                                                                     {"qr", 1},
                                                                                     {"lstsq", 1},
                                                                                     {"eig", 2},
                                                                                     {"svd", 2}});

}  // namespace

Work work_of(const Plan& plan, const Pipeline& pipeline) { return Counter(plan).count(pipeline); }

Work work_of(std::string_view operation, std::span<const ArrayType> operands, const ArrayType& result) {
  Work work{.written = bytes_of(result)};
  for (const ArrayType& operand : operands) work.read += bytes_of(operand);
  work.cycles = kCallCycles * work.read;
  if (operands.empty() || operands[0].shape.empty()) return work;
  const auto& [type, shape] = operands[0];
  if (const auto layer = catalog::Convolution::named(operation); layer && !layer->packs) {
    work.cycles = kConvolutionCycles * (work.read + work.written) / static_cast<double>(size_of(type));
    work.add_multiply_adds(static_cast<double>(shape[0]) * layer->multiplications(), type);
  }
  if (operation == "sort" || operation == "argsort")
    work.cycles *= std::max(1.0, std::log2(static_cast<double>(shape.back() + 1)) / 4);
  const auto elements = static_cast<double>(element_count(shape));
  const auto row =
      std::ranges::find_if(kFactorisations, [&](const auto& r) { return operation.starts_with(r.first); });
  if (row != kFactorisations.end() && shape.size() >= 2)
    work.add_multiply_adds(
        row->second * elements * static_cast<double>(std::min(shape.back(), shape.rbegin()[1])), type);
  return work;
}

Work work_of(const Plan& plan, const Step& step) {
  const auto* call = std::get_if<Call>(&step.work);
  if (call == nullptr) return work_of(plan, std::get<Pipeline>(step.work));
  std::vector<ArrayType> operands;
  operands.reserve(call->operands.size());
  for (const View& operand : call->operands) operands.push_back(operand.type);
  return work_of(call->operation, operands, call->result.type);
}

}  // namespace tempe::runtime
