#include "compiler/stage/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "compiler/stage/expand.h"

namespace tempe::compiler {
namespace {

using Kind = Instruction::Kind;

/// Extents and strides up to this may be constants in the code.
constexpr int64_t kSmall = 128;
constexpr int64_t kMostInterleaved = 8;
constexpr double kShortLoopCost = 3;

struct Loop {
  int64_t extent = 1;  ///< In a whole tile.
  bool reduces = false;
  int dimension = -1;  ///< The pipeline's, if tiles cut the loop.
  int64_t scale = 1;
  Strides strides;            ///< Of each access.
  std::vector<bool> gathers;  ///< For each access, whether an index that moves along the loop picks from it.
  int unroll = 1;
  bool constant = false;

  int64_t reach() const {
    return std::accumulate(strides.begin(), strides.end(), int64_t{0},
                           [](int64_t sum, int64_t stride) { return sum + std::abs(stride); });
  }
};

int power_of_two_below(int64_t n) {
  return static_cast<int>(std::bit_floor<uint64_t>(std::max<int64_t>(n, 1)));
}

/// As many lanes as fill a register with the widest type that is loaded or stored at each point.
int native_lanes(const Nest& nest, const Target& target) {
  int64_t in_memory = 1;
  int64_t computed = 1;
  for (const Instruction& instruction : nest.instructions) {
    computed = std::max(computed, size_of(instruction.type));
    if (instruction.kind == Kind::Reduce)
      in_memory = std::max(in_memory, size_of(nest.type_of(instruction.operands[0])));
  }
  for (const Storage& access : nest.accesses) {
    bool moves = false;
    for (const int loop : all_axes(nest.space.extents.size())) {
      moves |=
          access.layout.strides[loop] != 0 && (nest.reduced == 0 || (nest.reduced & loop_bit(loop)) != 0);
    }
    if (moves && access.space != runtime::Address::Space::Number)
      in_memory = std::max(in_memory, size_of(access.type));
  }
  return static_cast<int>(target.vector_bytes / std::max(in_memory, computed / 2));
}

class Scheduler {
 public:
  Scheduler(const Nest& nest, const Shape& tile, const Target& target)
      : nest_(nest), target_(target), lanes_(native_lanes(nest, target)), folded_(nest.accesses.size()) {
    for (const int loop : all_axes(nest.space.extents.size())) add_loop(loop, tile);
    for (const Instruction& instruction : nest.instructions) {
      cost_ +=
          instruction.kind == Kind::Map || instruction.kind == Kind::Reduce ? info(instruction.op).cost : 1;
      if (instruction.kind == Kind::Load && instruction.operands[0] < 0)
        loaded_.push_back(instruction.access);
      if (instruction.kind == Kind::Reduce) {
        accumulators_ += static_cast<int>(ceil_div(size_of(instruction.type) * lanes_, target.vector_bytes));
      }
    }
    while (collapse_one()) {
    }
    if (loops_.empty()) {
      loops_.push_back({.strides = Strides(nest_.accesses.size(), 1),
                        .gathers = std::vector<bool>(nest_.accesses.size())});
    }
  }

  /// Instructions for each point, roughly.
  double cost() const {
    double least = HUGE_VAL;
    for (const Loop& loop : loops_) {
      // Each round of a short loop is a masked vector, with its own counting and addresses.
      const double ending = loop.extent < lanes_ ? kShortLoopCost / static_cast<double>(loop.extent) : 0;
      least = std::min(least, vector_cost(loop) + ending);
    }
    return least;
  }

  Scheduled run() {
    order_loops();
    if (accumulators_ == 0) {
      unroll_map();
    } else if (loops_[vector_].reduces) {
      unroll_across_lanes();
    } else {
      unroll_within_lanes();
    }
    return finish();
  }

 private:
  void add_loop(int index, const Shape& tile) {
    Loop loop{.extent = nest_.space.extents[index], .reduces = (nest_.reduced & loop_bit(index)) != 0};
    if (loop.extent == 1) return;
    for (const int d : all_axes(tile.size())) {
      if (nest_.space.windows[d].loop != index) continue;
      loop.dimension = d;
      loop.extent = std::min(loop.extent, tile[d]);
    }
    for (const Storage& access : nest_.accesses) loop.strides.push_back(access.layout.strides[index]);
    for (size_t a = 0; loop.reduces && a < loop.strides.size(); ++a)
      folded_[a] = folded_[a] || loop.strides[a] != 0;
    loop.gathers = gathered_along(index);
    loops_.push_back(std::move(loop));
  }

  std::vector<bool> gathered_along(int loop) const {
    std::vector<bool> gathers(nest_.accesses.size());
    std::vector<bool> varies;
    for (const Instruction& instruction : nest_.instructions) {
      const bool moved =
          std::ranges::any_of(instruction.operands, [&](int i) { return i >= 0 && varies[i]; });
      const int access = instruction.access;
      if (access >= 0 && moved) gathers[access] = true;
      varies.push_back(moved || (access >= 0 && nest_.accesses[access].layout.strides[loop] != 0));
    }
    return gathers;
  }

  bool collapse_one() {
    for (auto outer = loops_.begin(); outer != loops_.end(); ++outer) {
      for (auto inner = loops_.begin(); inner != loops_.end(); ++inner) {
        const auto continues = [&](int64_t far, int64_t near) { return far == near * inner->extent; };
        if (inner == outer || inner->dimension >= 0 || inner->reduces != outer->reduces ||
            !std::ranges::equal(outer->strides, inner->strides, continues)) {
          continue;
        }
        outer->extent *= inner->extent;
        outer->scale *= inner->extent;
        outer->strides = inner->strides;
        loops_.erase(inner);
        return true;
      }
    }
    return false;
  }

  /// Those of the accesses that together fill the gaps between one's elements, in order; none if gaps remain.
  std::vector<int> neighbours(int access, int64_t stride, const std::vector<int>& among) const {
    if (stride < 2 || stride > kMostInterleaved || std::ranges::count(among, access) == 0) return {};
    std::map<int64_t, int> by_offset;
    const Layout& own = nest_.accesses[access].layout;
    for (const int candidate : among) {
      Storage other = nest_.accesses[candidate];
      const int64_t offset = std::exchange(other.layout.offset, own.offset);
      if (other == nest_.accesses[access] && std::abs(offset - own.offset) < stride)
        by_offset[offset] = candidate;
    }
    if (std::ssize(by_offset) != stride || by_offset.rbegin()->first - by_offset.begin()->first != stride - 1)
      return {};
    const auto accesses = std::views::values(by_offset);
    return {accesses.begin(), accesses.end()};
  }

  std::vector<int> stored_neighbours(int access, int64_t stride) const {
    const auto store = std::ranges::find(nest_.stores, access, &Store::access);
    std::vector<int> alike;
    for (const Store& other : nest_.stores) {
      if (store != nest_.stores.end() && other.reduced == store->reduced) alike.push_back(other.access);
    }
    return neighbours(access, stride, alike);
  }

  std::vector<Store> interleaved_stores() const {
    std::vector<Store> stores;
    for (const Store& store : nest_.stores) {
      const bool in_vectors = !store.reduced || !loops_[vector_].reduces;
      const std::vector<int> group =
          stored_neighbours(store.access, in_vectors ? loops_[vector_].strides[store.access] : 0);
      if (group.empty()) stores.push_back(store);
      if (group.empty() || group[0] != store.access) continue;
      for (const int access : group) {
        stores.push_back({.access = store.access,
                          .value = std::ranges::find(nest_.stores, access, &Store::access)->value,
                          .reduced = store.reduced,
                          .interleaved = static_cast<int>(group.size())});
      }
    }
    return stores;
  }

  /// Instructions for each point, roughly, with vectors along this loop.
  double vector_cost(const Loop& loop) const {
    double points = 1;
    double reduced_points = 1;
    for (const Loop& other : loops_)
      (other.reduces ? reduced_points : points) *= static_cast<double>(other.extent);
    const double used = static_cast<double>(loop.extent) / static_cast<double>(ceil_div(loop.extent, lanes_));
    double cost = cost_ / used;
    for (size_t a = 0; a < nest_.accesses.size(); ++a) {
      const int64_t stride = loop.strides[a];
      if (loop.gathers[a]) {
        cost += 4;
        continue;
      }
      if (stride == 0 || stride == 1 || nest_.accesses[a].space == runtime::Address::Space::Number) continue;
      const bool stored =
          std::ranges::any_of(nest_.stores, [&](const Store& s) { return std::cmp_equal(s.access, a); });

      const auto access = static_cast<int>(a);
      const bool grouped =
          !(stored ? stored_neighbours(access, stride) : neighbours(access, stride, loaded_)).empty();
      const double shuffled = static_cast<double>(grouped ? stride - 1 : 2 * std::abs(stride)) / used;
      const bool shuffles = grouped || (!stored && stride >= -1 && stride <= 4);
      const double each = shuffles ? shuffled : (stored ? 6 : 4);
      cost += folded_[a] ? each : each / reduced_points;
    }
    return cost + (loop.reduces ? 4.0 * accumulators_ / reduced_points : 0);
  }

  /// Whether unrolling `loop` lets the copies share a vector that is loaded in the innermost loop.
  bool shares_loads(const Loop& loop, const Loop& vector) const {
    return std::ranges::any_of(all_axes(loop.strides.size()), [&](int a) {
      return loop.strides[a] == 0 && !loop.gathers[a] && vector.strides[a] != 0 && folded_[a];
    });
  }

  void order_loops() {
    const auto best = std::ranges::min_element(
        loops_, {}, [&](const Loop& loop) { return std::pair(vector_cost(loop), loop.reach()); });
    triangle_ = nest_.symmetric && loops_.size() == 3 && best == loops_.begin() + 1;
    const Loop chosen = std::move(*best);
    loops_.erase(best);
    std::ranges::stable_sort(loops_, {}, [&](const Loop& loop) {
      return std::tuple(loop.reduces, !loop.reduces && shares_loads(loop, chosen), -loop.reach());
    });
    parallel_ = static_cast<int>(std::ranges::count(loops_, false, &Loop::reduces));
    vector_ = chosen.reduces ? static_cast<int>(loops_.size()) : parallel_++;
    loops_.insert(loops_.begin() + vector_, chosen);

    // The outermost loop is as long as the user's data, so it is no constant.
    Loop& inner = loops_[vector_];
    inner.constant = is_small(inner) && loops_.size() > 1;
    if (inner.constant) lanes_ = std::min(lanes_, static_cast<int>(std::bit_ceil<uint64_t>(inner.extent)));
  }

  static bool is_small(const Loop& loop) { return loop.dimension < 0 && loop.extent <= kSmall; }

  int vectors() const {
    return static_cast<int>(std::min<int64_t>(ceil_div(loops_[vector_].extent, lanes_), 1024));
  }

  /// Copies of the body that keep the code small.
  int affordable(int budget, int most) const { return std::clamp(budget / cost_, 1, most); }

  void unroll_map() {
    Loop& inner = loops_[vector_];
    inner.unroll = inner.constant && vectors() <= affordable(128, 16)
                       ? vectors()
                       : (cost_ < 16 ? 1 : power_of_two_below(affordable(1024, 4)));
  }

  /// Each lane has its own result, which stays in a register while the reducing loops run.
  void unroll_within_lanes() {
    const int room = std::max(1, target_.vector_registers * 3 / 4 / accumulators_);
    Loop& inner = loops_[vector_];
    Loop* rows = vector_ > 0 && shares_loads(loops_[vector_ - 1], inner) ? &loops_[vector_ - 1] : nullptr;
    if (rows != nullptr && !shares_loads(inner, *rows)) {
      // More vectors would share no load, so all the registers go to rows.
      const int most = std::min(affordable(256, 12), room);
      rows->unroll = static_cast<int>(ceil_div(rows->extent, ceil_div(rows->extent, most)));
      rows->constant = is_small(*rows);
      if (rows->unroll < 4) inner.unroll = power_of_two_below(std::min(vectors(), most / rows->unroll));
    } else if (rows != nullptr) {
      inner.unroll = std::min(vectors(), room < 24 ? 2 : (vectors() == 4 ? 4 : 3));
      rows->unroll = std::min(affordable(256 / inner.unroll, 8), std::max(1, room / inner.unroll));
      rows->constant = is_small(*rows);
    } else {
      const int most = affordable(128, std::min(room, 16));
      inner.unroll = inner.constant ? static_cast<int>(ceil_div(vectors(), ceil_div(vectors(), most)))
                                    : power_of_two_below(std::min(most, 8));
    }
    // Too few accumulators to hide the latency of adding to them.
    if (loops_.back().reduces && rows == nullptr && inner.unroll <= 2)
      loops_.back().unroll = affordable(32, 4);
  }

  /// The lanes of an accumulator are folded into one result at the end. Several rows share that work.
  void unroll_across_lanes() {
    Loop& inner = loops_[vector_];
    int room = std::max(1, target_.vector_registers / 2 / accumulators_);
    Loop* rows = parallel_ > 0 ? &loops_[parallel_ - 1] : nullptr;
    if (parallel_ > 1 && shares_loads(loops_[parallel_ - 2], inner) && shares_loads(*rows, inner)) {
      Loop& columns = loops_[parallel_ - 2];
      columns.unroll = affordable(64, room >= 16 ? 4 : 2);
      columns.constant = is_small(columns);
      rows->unroll = power_of_two_below(affordable(64, 4));
      return;
    }
    inner.unroll = inner.constant && vectors() <= affordable(64, 16)
                       ? vectors()
                       : power_of_two_below(std::min(vectors(), affordable(128, 4)));
    if (rows == nullptr || (vectors() > 16 && !shares_loads(*rows, inner))) return;
    room = static_cast<int>(std::min<int64_t>({room, lanes_, rows->extent}));
    rows->unroll = power_of_two_below(affordable(256 / inner.unroll, room));
  }

  Scheduled finish() const {
    Scheduled result{.space = {.windows = nest_.space.windows}, .accesses = nest_.accesses};
    KernelBody& body = result.body;
    body = {.instructions = nest_.instructions,
            .stores = interleaved_stores(),
            .vector_loop = vector_,
            .lanes = lanes_};
    body.upper_triangle = triangle_;
    result.cost = cost_;
    result.vectors = triangle_ ? 0.5 + (0.5 / vectors()) : 1;
    body.accesses.resize(nest_.accesses.size());
    for (Storage& access : result.accesses) access.layout.strides.clear();
    for (runtime::Window& window : result.space.windows) window.loop = -1;

    for (const int l : all_axes(loops_.size())) {
      const Loop& loop = loops_[l];
      body.loops.push_back({loop.constant ? loop.extent : KernelBody::kDynamic, loop.reduces, loop.unroll});
      result.space.extents.push_back(loop.extent);
      result.vectors *= static_cast<double>(ceil_div(loop.extent, l == vector_ ? lanes_ : 1));
      if (loop.dimension >= 0) {
        result.space.windows[loop.dimension].loop = l;
        result.space.windows[loop.dimension].scale = loop.scale;
      }
      const int64_t constant_up_to =
          l == vector_ ? 4 : (loops_[vector_].constant || loop.unroll > 1 ? kSmall : 1);
      for (size_t a = 0; a < loop.strides.size(); ++a) {
        const int64_t stride = loop.strides[a];
        result.accesses[a].layout.strides.push_back(stride);
        body.accesses[a].strides.push_back(stride >= -1 && stride <= constant_up_to ? stride
                                                                                    : KernelBody::kDynamic);
      }
    }
    for (const int a : loaded_) {
      const std::vector<int> group = neighbours(a, loops_[vector_].strides[a], loaded_);
      if (group.empty()) continue;
      body.accesses[a].strides[vector_] = std::ssize(group);
      body.accesses[a].group = group[0];
      body.accesses[a].place = static_cast<int>(std::ranges::find(group, a) - group.begin());
    }
    return result;
  }

  const Nest& nest_;
  const Target& target_;
  int lanes_;
  std::vector<bool> folded_;  ///< For each access, whether it moves along a reducing loop.
  std::vector<int> loaded_;   ///< The accesses of plain loads.
  int cost_ = 1;
  int accumulators_ = 0;  ///< Registers for one vector of every reduction.
  std::vector<Loop> loops_;
  int parallel_ = 0;
  int vector_ = 0;
  bool triangle_ = false;
};

/// The nest with those of its short loops from `first` on written out that make it cheapest, and its cost for
/// each of the original's points. So many `copies` of the body are allowed.
std::pair<std::optional<Nest>, double> best_expansion(const Nest& nest, int first, int64_t copies,
                                                      const Shape& tile, const Target& target) {
  constexpr double kWorthMoreCode = 1.4;
  std::optional<Nest> best;
  double least = Scheduler(nest, tile, target).cost();
  for (int loop = first; loop < std::ssize(nest.space.extents); ++loop) {
    const int64_t extent = nest.space.extents[loop];
    std::optional<Nest> expanded = extent > 1 && extent <= copies ? expand_loop(nest, loop) : std::nullopt;
    if (!expanded) continue;
    auto [further, cost] = best_expansion(*expanded, loop + 1, copies / extent, tile, target);
    cost *= kWorthMoreCode / static_cast<double>(extent);
    if (cost >= least) continue;
    least = cost;
    best = further ? std::move(further) : std::move(expanded);
  }
  return {std::move(best), least};
}

}  // namespace

Scheduled schedule(const Nest& nest, const Shape& tile, const Target& target) {
  const std::optional<Nest> expanded = best_expansion(nest, 0, kMostInterleaved, tile, target).first;
  return Scheduler(expanded ? *expanded : nest, tile, target).run();
}

KernelBody compact_kernel(const Nest& nest, int vector_loop, const Target& target) {
  int64_t widest = 1;
  for (const Instruction& instruction : nest.instructions)
    widest = std::max(widest, size_of(instruction.type));
  KernelBody body{.instructions = nest.instructions,
                  .stores = nest.stores,
                  .vector_loop = vector_loop,
                  .lanes = static_cast<int>(target.vector_bytes / widest),
                  .always_masked = target.isa == Target::Isa::Avx512};
  for (const int loop : all_axes(nest.space.extents.size())) {
    body.loops.push_back({.reduces = (nest.reduced & loop_bit(loop)) != 0});
  }
  for (const Storage& access : nest.accesses) {
    Strides& strides = body.accesses.emplace_back(access.layout.strides).strides;
    std::ranges::replace_if(
        strides, [](int64_t stride) { return stride != 0 && stride != 1; }, KernelBody::kDynamic);
  }
  return body;
}

}  // namespace tempe::compiler
