#pragma once

#include <algorithm>

#include "compiler/compile_loop.h"
#include "lang/loops/recorder.h"
#include "runtime/accelerator.h"

namespace tempe::lang {

/// What a loop starts from: the values that it reads, flattened.
struct LoopEntry {
  struct Leaf {
    Value* value;
    bool is_assigned = false;  ///< Its variable is, somewhere in the loop.
    bool is_input = false;     ///< A number that the code takes as an argument, and does not build in.
    std::string_view name;
  };

  const Statement& loop;
  std::span<Value> frame;
  std::vector<Slot> slots;
  std::array<Value, 3> range;  ///< Of a `for`: the first value, the count and the step.
  bool tests_first = true;
  std::vector<Leaf> leaves;  ///< Those of the slots in order, and then the range.
};

/// A loop as machine code, for entries of one signature.
class CompiledLoop {
 public:
  /// Raises `Unrecordable`, with the place of the cause in `where`.
  CompiledLoop(const Language& language, const RunOptions& options, const LoopEntry& entry, Location& where);

  enum class Readiness : uint8_t {
    Ready,
    Changed,  ///< An array has moved, so another variant may be the one that fits.
    Apart,    ///< Two names of an array that it writes to cannot share their elements.
  };

  /// Computes the arrays, and makes those that it writes to its own.
  Readiness prepare(const LoopEntry& entry) const;

  /// Updates the frame, or gives what the loop's function returns.
  std::optional<Value> run(const LoopEntry& entry) const;

  /// Whether it changes an array that it is given.
  bool writes(const LoopEntry& entry) const;

  std::string description() const;

 private:
  /// How a value comes out of the loop.
  struct Result {
    Value known;  ///< With the mark of any other.
    int leaf = -1;
    int memory = -1;
    int output = -1;  ///< The first of its parts.
    ArrayType type;
    std::optional<std::vector<Result>> items;
  };

  Value import(Recorder& recorder, const LoopEntry& entry, const Value& value, std::vector<Value>& imported);
  Value import_array(Recorder& recorder, const LoopEntry& entry, size_t leaf,
                     std::span<const Value> imported);
  Result export_value(Recorder& recorder, const Value& value, std::span<const Value> imported);
  Value fetch(const Result& result, const LoopEntry& entry, std::span<const Scalar> outputs,
              std::span<Dense> memories) const;
  std::vector<Scalar> execute(std::span<const Scalar> inputs, std::span<Dense> memories) const;

  const Recording& recording_;
  std::vector<int> memory_of_;    ///< For each leaf, or -1.
  std::vector<bool> is_written_;  ///< For each leaf.
  std::vector<std::pair<int, Dense>> tables_;
  size_t memories_ = 0;
  std::vector<int> kept_;
  std::vector<std::pair<Slot, Result>> results_;
  std::optional<Result> returned_;
  std::optional<runtime::LoopExecutable> executable_;
  runtime::LoopSource source_;
  loops::Program optimised_;
};

/// Equal for entries that one `CompiledLoop` serves. Integers that are built in are in `numbers` instead,
/// with a 0 for every other leaf.
std::string signature_of(const LoopEntry& entry, std::vector<int64_t>& numbers);

}  // namespace tempe::lang
