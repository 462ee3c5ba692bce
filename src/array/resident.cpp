#include "array/resident.h"

#include <unordered_set>

#include "array/node.h"
#include "array/primitives.h"
#include "array/small_work.h"
#include "array/sparse/rules.h"
#include "array/tape.h"
#include "cluster/spread.h"
#include "data/residence.h"
#include "prim/box.h"
#include "runtime/accelerator.h"
#include "runtime/device.h"

namespace tempe {
namespace {

/// Making all of `x` anew on a device takes as long as fetching about this share of it.
constexpr int64_t kWorthRemaking = 16;

bool is_large_part(const Array& x, int64_t written) {
  return written > kSmallWork && written * kWorthRemaking >= x.size() && !is_complex(x.type());
}

bool is_one_piece(std::span<const Range> ranges) {
  return std::ranges::all_of(ranges, [](const Range& range) { return range.step == 1; });
}

Array remade(const Array& x, std::span<const Range> ranges, const Array& value) {
  Box box(ranges.begin(), ranges.end());
  Array joined = prim::broadcast(value, shape_of(box));
  for (int axis = x.rank(); axis-- > 0;) {
    const auto part = [&](int64_t begin, int64_t end) {
      box[axis] = {begin, end - begin};
      return prim::slice(x, box);
    };
    const int64_t extent = x.shape()[axis];
    const std::array parts = {part(0, ranges[axis].start), joined,
                              part(ranges[axis].start + ranges[axis].count, extent)};
    joined = prim::concatenate(parts, axis);
    box[axis] = {0, extent};
  }
  return Array(Dense(placed_elements(joined)));
}

bool is_worth_remaking(const Array& x, int64_t written) {
  if (!has_residents || !is_large_part(x, written)) return false;
  const runtime::Accelerator* chosen = runtime::chosen_accelerator();
  const Residence* residence = x.is_computed() ? residence_of(x.node()->elements) : nullptr;
  if (const std::string_view home = home_of(x); !home.empty()) return home != "cpu";
  return chosen != nullptr && (chosen->room() > 0 || (residence != nullptr && residence->is_stale));
}

}  // namespace

const Dense& placed_elements(const Array& x) {
  tape::check_untraced(x, "an operation that takes the numbers out of an array");
  if (!x.is_computed()) x.node()->sparse ? sparse::store_elements(x) : compute_in_memory({&x, 1});
  return x.node()->elements;
}

std::string_view home_of(const Array& x) {
  if (!has_residents) return {};
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending = {x.node().get()};
  const std::unique_lock lock = lock_graph();
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    if (!node.is_computed) {
      for (const auto& operand : node.recipe->operands) pending.push_back(operand.get());
    } else if (const std::string_view home = runtime::home_of(node.elements); !home.empty()) {
      return home;
    }
  }
  return {};
}

Array to_device(const Array& x, std::string_view device) {
  const std::string_view home = home_of(x);
  const bool is_free_to_move = runtime::chosen_accelerator() != nullptr;
  const runtime::DeviceScope scope(device);
  const std::string name = runtime::chosen_device();
  if (home.empty() ? name == "cpu" && !is_free_to_move : home == name) return x;
  if (sparse::has_form(x) || x.size() == 0) {
    compute({&x, 1});
    return x;
  }
  const Array copy = prim::map(ScalarOp::Copy, x);
  Array moved(Dense(placed_elements(copy)));
  runtime::set_home(moved.node()->elements, name);
  moved.set_labels(x.labels());
  return moved;
}

bool update_on_device(Array& x, std::span<const Range> ranges, const Array& value) {
  if (!is_one_piece(ranges) || !is_worth_remaking(x, element_count(shape_of({ranges.begin(), ranges.end()}))))
    return false;
  x = remade(x, ranges, value);
  return true;
}

bool update_on_cluster(Array& x, std::span<const Range> ranges, const Array& value) {
  const int64_t written = element_count(shape_of({ranges.begin(), ranges.end()}));
  if (!cluster::Cluster::current() || !is_one_piece(ranges) || !is_large_part(x, written)) return false;
  // What is computed together, and how a result is laid out, decide later roundings. Both stay as they would
  // be.
  compute(std::array{value, x});
  const bool is_away = cluster::is_away(placed_elements(value));
  if (!placed_elements(x).is_row_major() || !(is_away || cluster::is_away(placed_elements(x)))) return false;
  const Array result = remade(x, ranges, value);
  if (!placed_elements(result).is_row_major()) return false;
  x = result;
  return true;
}

bool scatter_on_device(Array& x, std::span<const Array> indices, const Array& value) {
  using enum ScalarOp;
  const Shape row(x.shape().begin() + std::ssize(indices), x.shape().end());
  const int64_t count = indices[0].size();
  const int64_t width = element_count(row);
  if (!is_worth_remaking(x, count * width)) return false;
  // The last of equal indices wins, so each row looks for the last that names it.
  const int64_t rows = x.size() / width;
  const Array last =
      prim::fold_into(Reduction::Max, prim::iota(count), prim::merged_indices(indices, x.shape()), rows);
  const Array zero(Scalar(int64_t{0}));
  Shape given = indices[0].shape();
  given.insert(given.end(), row.begin(), row.end());
  const std::array positions = {prim::map(Max, last, zero)};
  const Array written = prim::gather(prim::reshape(prim::broadcast(value, given), {count, width}), positions);
  const Array chosen = prim::select(prim::reshape(prim::map(Le, zero, last), {rows, 1}), written,
                                    prim::reshape(x, {rows, width}));
  x = Array(Dense(placed_elements(prim::reshape(chosen, x.shape()))));
  return true;
}

}  // namespace tempe
