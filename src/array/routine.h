#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "array/array.h"
#include "prim/key_writer.h"

/// Formulas of the library that loops record again and again: a layer, a backward pass, an optimiser's step.
/// On small arrays that takes longer than the arithmetic. So such a formula is recorded once, on stand-ins
/// for its operands, as a *routine*. A use of it adds one node to the graph, and one for each result. The
/// compiler sees its primitives in their place, so it fuses like any other formula.
namespace tempe {

using ArrayFormula = std::function<std::vector<Array>(std::span<const Array> operands)>;

/// As `formula(operands)`, which must have no effects, and depend on nothing but the operands and what is
/// in `key`. The key starts with a name of its own.
///
/// Nothing if the caller is to run the formula itself: if the operands are large, small enough for work at
/// once, or anything but plain real arrays, or if the formula reads elements or calls a library. That never
/// depends on what has run before, so neither do the bits of a result.
std::optional<std::vector<Array>> try_routine(KeyWriter key, std::span<const Array> operands,
                                              const ArrayFormula& formula);

inline std::vector<Array> by_routine(KeyWriter key, std::span<const Array> operands,
                                     const ArrayFormula& formula) {
  std::optional<std::vector<Array>> results = try_routine(std::move(key), operands, formula);
  return results ? std::move(*results) : formula(operands);
}

inline KeyWriter key_of(std::string_view name, const auto&... fields) {
  KeyWriter key;
  key.add(name, fields...);
  return key;
}

/// Whether its columns are contiguous where it is stored. A stand-in says so for its operand.
bool lies_by_columns(const Array& x);

/// Puts their primitives in the place of the routines behind these arrays, for code that reads the graph.
void unfold_routines(std::span<const Array> arrays);

}  // namespace tempe
