#pragma once

#include <memory>
#include <span>
#include <vector>

#include "array/frame/rows.h"
#include "ops/in_memory/formula.h"
#include "ops/relational.h"

/// The relational operations on `Rows`. Those that may give null leave some cases to the query engine.
namespace tempe::ops::in_memory {

using Input = std::shared_ptr<Rows>;

/// The rows at the positions that `choose` gives, when they are first needed.
Input chosen(Input input, std::function<Picks(Rows&)> choose);

Input selected(Input input, std::vector<Formula> columns, MemoryQuery& query);
/// By all the parts, from the last to the first.
Input filtered(Input input, std::vector<Expression> parts, const Schema& schema, MemoryQuery& query);
Input limited(Input input, int64_t count, int64_t first);
Input distinct(Input input, std::vector<int> keys, MemoryQuery& query);
Input sorted(Input input, std::vector<Formula> keys, std::vector<bool> descending, MemoryQuery& query);

/// `values` are the keys and then the aggregates, and `schema` has their types.
Input grouped(const Frame& frame, std::span<const Expression> values, size_t keys, const Schema& schema,
              MemoryQuery& query);

Input joined(const Frame& left, const Frame& right, const Expression& condition, JoinKind kind,
             MemoryQuery& query);

}  // namespace tempe::ops::in_memory
