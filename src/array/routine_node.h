#pragma once

#include <memory>
#include <vector>

#include "array/node.h"

/// How a use of a routine lies in the graph. One node holds the operands, and has no value. Each result is a
/// node with that one as its operand. To code that knows no better, all are calls of a library.
namespace tempe {

struct Routine {
  struct Result {
    int operand = -1;  ///< Of the caller's, if the formula hands that back.
    int value = -1;    ///< Or else of the program.
    double cost = 0;   ///< Of each element, in additions.
  };

  int64_t serial = 0;            ///< No other has it.
  std::vector<int> used;         ///< Those of the caller's operands that it needs.
  Program program;               ///< Its first values are those operands...
  std::vector<Dense> constants;  ///< ...and these are its other inputs.
  std::vector<Result> results;
  int operations = 0;
};

struct RoutineUse {
  std::shared_ptr<const Routine> routine;
  std::vector<std::weak_ptr<Node>> results;
};

inline bool is_of_routine(const Recipe& recipe) {
  return recipe.primitive.kind == Primitive::Kind::Call && recipe.primitive.callee.empty();
}

/// Null unless it is the node that holds the operands.
inline const RoutineUse* routine_use(const Recipe& recipe) {
  return is_of_routine(recipe) ? static_cast<const RoutineUse*>(recipe.primitive.loan.get()) : nullptr;
}

/// Null unless it is a result.
inline const Routine::Result* routine_result(const Recipe& recipe) {
  if (!is_of_routine(recipe) || recipe.primitive.loan) return nullptr;
  return &routine_use(*recipe.operands[0]->recipe)->routine->results[recipe.primitive.axes[0]];
}

}  // namespace tempe
