#include "array/tape.h"

#include <array>
#include <utility>

#include "array/node.h"
#include "array/primitives.h"
#include "base/error.h"
#include "base/mutex.h"

namespace tempe::tape {
namespace {

using Kind = Primitive::Kind;

struct OpenTapes {
  ForkSafeMutex mutex;  ///< Guards the tapes' contents too.
  std::vector<Tape*> all;
  int64_t made = 0;
};

OpenTapes& open_tapes() {
  static auto* const tapes = new OpenTapes;
  return *tapes;
}

thread_local int pauses = 0;

constexpr uint32_t kAll = ~uint32_t{0};
constexpr uint32_t kAllButFirst = kAll << 1;
constexpr uint32_t kResult = 4;

constexpr bool mentions(std::string_view formula, char name) {
  const auto is_letter = [&](size_t i) {
    return i < formula.size() && formula[i] >= 'a' && formula[i] <= 'z';
  };
  for (size_t i = 0; i < formula.size(); ++i) {
    if (formula[i] == name && !is_letter(i - 1) && !is_letter(i + 1)) return true;
  }
  return false;
}

/// For each scalar operation and operand, which values its derivative reads: the first two operands, and
/// `kResult`.
constexpr auto kReads = [] {
  std::array<std::array<uint32_t, 3>, kScalarOps.size()> reads{};
  const auto add = [&](ScalarOp op, int operand, std::string_view formula) {
    reads[static_cast<size_t>(op)][operand] = (mentions(formula, 'x') ? 1 : 0) |
                                              (mentions(formula, 'y') ? 2 : 0) |
                                              (mentions(formula, 'r') ? kResult : 0);
  };
#define TEMPE_DERIVATIVE(op, operand, formula) add(ScalarOp::op, operand, #formula);
#include "prim/scalar_derivatives.def"
  return reads;
}();

/// A node of its own for the same value. A lazy copy fuses away, and unlike a view it is not looked through.
Array with_new_node(const Array& x) {
  const Pause pause;
  const bool is_plain = x.is_computed() && !x.node()->sparse && !x.node()->storage;
  Array result = is_plain ? Array(Dense(x.elements())) : prim::map(ScalarOp::Copy, x);
  expect(result.node() != x.node(), "a new node");
  result.set_labels(x.labels());
  return result;
}

}  // namespace

std::atomic<int> open_count = 0;

Tape::Tape() {
  constexpr size_t kFirstSteps = 32;
  steps_.reserve(kFirstSteps);
  marks_.reserve(kFirstSteps);
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  serial_ = open_tapes().made++;
  open_tapes().all.push_back(this);
  ++open_count;
}

Tape::~Tape() { close(); }

std::vector<Step> Tape::close() {
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  open_count -= static_cast<int>(std::erase(open_tapes().all, this));
  return std::move(steps_);
}

Array Tape::watch(const Array& x) {
  Array argument = is_traced(x) ? Note(x).of(with_new_node(x)) : with_new_node(x);
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  add({}, argument);
  return argument;
}

int Tape::step_of(const Array& x) const {
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  return find(x);
}

int Tape::find(const Array& x) const {
  const auto found = marks_.find(x.node().get());
  return found == marks_.end() ? -1 : found->second.step;
}

void Tape::add(Step step, const Array& result) {
  marks_[result.node().get()] = {result.node(), static_cast<int>(steps_.size())};
  steps_.push_back(std::move(step));
}

bool is_on_a_tape(const Array& x) {
  if (pauses > 0 || !is_inexact(x.type())) return false;
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  return std::ranges::any_of(open_tapes().all, [&](const Tape* tape) { return tape->find(x) >= 0; });
}

Pause::Pause() { ++pauses; }
Pause::~Pause() { --pauses; }

Note::Note(const Primitive& primitive, std::span<const Array> operands) {
  const bool reads_values = primitive.kind == Kind::Contract ||
                            (primitive.kind == Kind::Reduce && primitive.reduction != Reduction::Sum);
  keeps_results_ = reads_values && primitive.kind == Kind::Reduce;
  const bool reads_indices =
      primitive.kind == Kind::Gather || primitive.kind == Kind::FoldInto || primitive.kind == Kind::FoldRuns;
  start(primitive, operands, (reads_values ? kAll : 0) | (reads_indices ? kAllButFirst : 0));
}

Note::Note(std::string_view operation, std::span<const Array> operands, Keep keep)
    : keeps_results_(keep == Keep::Results || keep == Keep::Everything) {
  uint32_t kept = keep == Keep::Operands || keep == Keep::Everything ? kAll : 0;
  if (keep == Keep::Indices) kept = kAll << 2;
  start({.kind = Kind::Call, .callee = std::string(operation)}, operands, kept);
}

void Note::start(const Primitive& primitive, std::span<const Array> operands, uint32_t kept) {
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  for (const Tape* tape : open_tapes().all) {
    Step step{.primitive = primitive};
    step.operands.reserve(operands.size());
    for (const Array& x : operands) step.operands.push_back({{x.type(), x.shape()}, tape->find(x)});
    if (std::ranges::all_of(step.operands, [](const Step::Operand& x) { return x.step < 0; })) continue;
    for (size_t i = 0; primitive.kind == Kind::Map && i < operands.size(); ++i) {
      const uint32_t reads = step.operands[i].step < 0 ? 0 : kReads[static_cast<size_t>(primitive.op)][i];
      kept |= reads & ~kResult;
      keeps_results_ |= (reads & kResult) != 0;
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((kept >> std::min<size_t>(i, 31) & 1) != 0) step.operands[i].value.emplace(operands[i].node());
    }
    steps_.emplace_back(tape->serial_, std::move(step));
  }
}

Array Note::of(Array result) {
  mark({&result, 1});
  return result;
}

std::vector<Array> Note::of(std::vector<Array> results) {
  mark(results);
  return results;
}

void Note::mark(std::span<Array> results) {
  const auto has_gradient = [](const Array& x) { return is_inexact(x.type()) && x.size() > 0; };
  if (steps_.empty()) return;
  for (Array& result : results) {
    // The operation has handed back a value that others know, and that may be a constant to them.
    if (has_gradient(result) && result.node().use_count() > 1) result = with_new_node(result);
  }
  const std::lock_guard<std::mutex> lock(open_tapes().mutex);
  for (auto& [serial, step] : steps_) {
    const auto tape = std::ranges::find(open_tapes().all, serial, &Tape::serial_);
    if (tape == open_tapes().all.end()) continue;
    for (size_t i = 0; keeps_results_ && i < results.size(); ++i)
      step.results.emplace_back(results[i].node());
    for (; step.position + 1 < std::ssize(results); ++step.position) {
      if (has_gradient(results[step.position])) (*tape)->add(step, results[step.position]);
    }
    if (!results.empty() && has_gradient(results.back())) (*tape)->add(std::move(step), results.back());
  }
}

Array untraced(const Array& x) { return is_traced(x) ? with_new_node(x) : x; }

const Dense& peek(const Array& x) {
  const Pause pause;
  return x.elements();
}

void refuse(std::string_view operation) {
  throw Error(ErrorKind::Type, fmt::format("cannot differentiate {}", operation),
              "stop_gradient makes a value a constant");
}

}  // namespace tempe::tape
