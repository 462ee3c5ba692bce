#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "array/array.h"
#include "base/location.h"
#include "data/block_source.h"
#include "prim/program.h"

namespace tempe {

struct SparseForm;
namespace sparse {
struct Factors;
}
namespace catalog {
class Storage;
}

/// What the graph behind a lazy value amounts to.
struct History {
  int weight = 1;                   ///< Its operations, and more for each large input.
  double bytes = 0;                 ///< The inputs that it keeps alive.
  int64_t since = INT64_MAX;        ///< The weight of all that had been recorded before its first operation.
  int64_t bytes_since = INT64_MAX;  ///< Likewise, the bytes of all the inputs that had been taken.
  int depth = 0;                    ///< The operations on its longest path.
};

/// How a value that is not computed yet comes from others.
struct Recipe {
  Primitive primitive;
  std::vector<std::shared_ptr<Node>> operands;
  Location site;                     ///< Of a call, which may fail when it runs.
  int line = 0;                      ///< Where it was recorded, if that was while profiling.
  History history;                   ///< An upper bound.
  int chain = 0;                     ///< The element-wise steps on modest values that end here, in a row.
  int64_t recorded_at = INT64_MAX;   ///< As `History::since`, for this operation.
  int64_t bytes_before = INT64_MAX;  ///< As `History::bytes_since`, likewise.
  int computed_before = 0;           ///< How often a plan has computed it on the way to something else.
  bool has_slices = false;           ///< Whether part of a lazy value is taken, here or behind it.
  int64_t charged = 0;               ///< What its parts have cost so far, in elements.

  const char* rewrite = nullptr;  ///< The rule that made it in place of what the user wrote, for `explain`.
  std::shared_ptr<const sparse::Factors> factors;  ///< Of a sparse matrix times a dense one.

  std::shared_ptr<const BlockSource> source;  ///< Of an input that is not read yet...
  std::vector<Range> ranges;                  ///< ...and which part of it this is.
};

/// A value of the lazy graph. It turns from a recipe into elements once, and then forgets its history.
struct Node {
  explicit Node(Dense computed) : elements(std::move(computed)), is_computed(true) {}
  Node(ArrayType type, Recipe lazy)
      : elements{.type = type.type, .shape = std::move(type.shape)},
        recipe(std::make_unique<Recipe>(std::move(lazy))) {}

  Dense elements;  ///< The type and shape are always there, and the rest once `is_computed`.
  std::atomic<bool> is_computed = false;
  std::unique_ptr<Recipe> recipe;  ///< Guarded by `lock_graph`.
  std::shared_ptr<const SparseForm>
      sparse;  ///< The same value by its stored entries, or null. Never changes.
  std::shared_ptr<const catalog::Storage> storage;  ///< Likewise, in the form of a data type.
};

/// Held while recipes are read or dropped, and never while anything is computed.
std::unique_lock<std::mutex> lock_graph();

/// Broadcasts `shape` with another.
void widen(Shape& shape, const Shape& other);

/// Adds an operation to the graph. A graph that has grown too large is computed, so that no program builds up
/// unbounded history, whether in nodes or in the inputs that they keep alive.
Array record(ArrayType type, Primitive primitive, std::span<const Array> operands);

/// Turns the nodes into these elements, unless they are computed already.
void store(std::span<const std::shared_ptr<Node>> nodes, std::span<Dense> results);

/// As `compute`, but the elements are then in memory, however many they are.
void compute_in_memory(std::span<const Array> arrays);

/// Part of a source, which is read when it is first needed.
Array record_read(std::shared_ptr<const BlockSource> source, std::vector<Range> ranges);

/// Whether there is memory to spare for keeping a value that nobody has asked to keep: it takes no more than
/// one of so many parts of what is free.
bool is_affordable(const Dense& value, int parts = 4);

}  // namespace tempe
