#include "cluster/assignment.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/fold_runs.h"
#include "runtime/merge_tree.h"

namespace tempe::cluster {
namespace {

using runtime::Address;
using runtime::Stage;

constexpr int64_t kSmallResult = 64 << 10;

/// How a stage uses one of its accesses.
struct Role {
  bool reads = false;
  bool is_moved = false;  ///< By data, so anywhere.
  int writes = 0;         ///< Elements at each point.
};

std::vector<Role> roles_of(const runtime::Plan& plan, const Stage& stage) {
  std::vector<Role> roles(stage.addresses.size(), {.reads = stage.kind != Stage::Kind::Kernel});
  if (stage.kind != Stage::Kind::Kernel) {
    roles.back() = {.writes = 1};
    return roles;
  }
  const KernelBody& body = plan.kernels[stage.kernel];
  for (const Instruction& instruction : body.instructions) {
    if (instruction.kind != Instruction::Kind::Load) continue;
    roles[instruction.access].reads = true;
    roles[instruction.access].is_moved |= instruction.operands[0] >= 0;
  }
  for (const Store& store : body.stores)
    roles[store.access].writes = std::max(roles[store.access].writes, store.interleaved);
  if (stage.runs) {
    roles[stage.runs->offsets] = {.reads = true, .is_moved = true};
    roles[stage.runs->result] = {};
  }
  return roles;
}

class Assigner {
 public:
  Assigner(const runtime::Plan& plan, const runtime::Step& step, std::span<const Dense> slots,
           const Box& blocks)
      : plan_(plan),
        step_(step),
        pipeline_(std::get<runtime::Pipeline>(step.work)),
        slots_(slots),
        result_{.blocks = blocks} {}

  std::optional<Assignment> run() && {
    for (const runtime::Accumulator& accumulator : pipeline_.accumulators) add_accumulator(accumulator);
    for (const Stage& stage : pipeline_.stages) {
      // Runs are dealt along the first dimension, and a pipeline of one tile may have none.
      if (!add_stage(stage) || (stage.runs && pipeline_.extents.empty())) return std::nullopt;
      if (stage.runs) add_runs(stage, *stage.runs);
    }
    for (const runtime::Accumulator& accumulator : pipeline_.accumulators) {
      for (const runtime::Accumulator::Field& field : accumulator.fields) {
        SlotUse& use = uses_[field.slot];
        if (!is_finished(accumulator) && use.returned.empty()) use.returned = use.written;
        if (!is_finished(accumulator) || field.slot != accumulator.result) partial_.insert(field.slot);
      }
    }
    for (auto& [slot, use] : uses_) {
      use.slot = slot;
      if (!partial_.contains(slot)) {
        if (slots_[slot].size() * size_of(slots_[slot].type) <= kSmallResult) use.returned = use.written;
        use.kept = without(use.written, use.returned);
      }
      result_.uses.push_back(std::move(use));
    }
    return std::move(result_);
  }

 private:
  static void add(Intervals& bytes, const Intervals& more) { bytes = joined(bytes, more); }

  std::set<int64_t> copies_of(const runtime::Accumulator& accumulator) const {
    std::set<int64_t> copies = {0};
    for (size_t d = 0; d < accumulator.copy_step.size(); ++d) {
      std::set<int64_t> more;
      for (int64_t i = 0; i < result_.blocks[d].count; ++i) {
        for (const int64_t copy : copies)
          more.insert(copy + ((result_.blocks[d].start + i) * accumulator.copy_step[d]));
      }
      copies = std::move(more);
    }
    return copies;
  }

  void add_accumulator(const runtime::Accumulator& accumulator) {
    std::vector<int64_t>& covers = result_.covers.emplace_back();
    const Shape grid = grid_of(pipeline_);
    for (size_t d = 0; d < grid.size(); ++d) {
      if (result_.blocks[d].count < grid[d] && accumulator.copy_step[d] == 0) return;
    }
    covers.resize(accumulator.copies);
    for (const int64_t copy : copies_of(accumulator)) covers[copy] = 1;
    std::vector<int64_t> folded = covers;
    runtime::take_merges(folded);
    for (const runtime::Accumulator::Field& field : accumulator.fields) {
      const int64_t bytes = accumulator.pitch * size_of(field.initial.type());
      for (int64_t copy = 0; copy < accumulator.copies; ++copy) {
        if (covers[copy] > 0) add(uses_[field.slot].written, {{copy * bytes, (copy + 1) * bytes}});
        if (folded[copy] > 0) add(uses_[field.slot].returned, {{copy * bytes, (copy + 1) * bytes}});
      }
    }
  }

  bool add_stage(const Stage& stage) {
    Shape extents(stage.arguments.begin(), stage.arguments.begin() + stage.loops);
    Shape first;
    for (size_t d = 0; d < stage.windows.size(); ++d) {
      const runtime::Window& window = stage.windows[d];
      const Range& blocks = result_.blocks[d];
      first.push_back(std::max(blocks.start * pipeline_.block[d], window.begin));
      const int64_t count =
          std::min((blocks.start + blocks.count) * pipeline_.block[d], window.end) - first[d];
      if (count <= 0) return true;
      if (window.loop >= 0) extents[window.loop] = count * window.scale;
    }
    const std::vector<Role> roles = roles_of(plan_, stage);
    auto strides = stage.arguments.begin() + stage.loops + std::ssize(roles);
    for (size_t i = 0; i < roles.size(); ++i, strides += stage.loops) {
      const Address& address = stage.addresses[i];
      const bool is_partial = address.space == Address::Space::Partial;
      if (is_partial ? !result_.covers[address.id].empty() : address.space != Address::Space::Slot) continue;
      const int slot =
          is_partial ? pipeline_.accumulators[address.id].fields[address.field].slot : address.id;
      const int64_t size = size_of(slots_[slot].type);
      Lattice lattice{
          address.offset, size * std::max(1, roles[i].writes), extents, {strides, strides + stage.loops}};
      for (int64_t& stride : lattice.strides) stride *= size;
      for (size_t d = 0; d < first.size(); ++d) lattice.offset += first[d] * address.step[d];
      if (roles[i].reads && std::ranges::count(step_.writes, slot) == 0)
        add(uses_[slot].read, (roles[i].is_moved ? Lattice::of(slots_[slot]) : lattice).at_least());
      if (roles[i].writes == 0) continue;
      const std::optional<Intervals> written = lattice.exactly();
      if (!written || roles[i].is_moved) return false;
      if (!is_partial) {
        add(uses_[slot].written, *written);
        continue;
      }
      const runtime::Accumulator& accumulator = pipeline_.accumulators[address.id];
      for (const int64_t copy : copies_of(accumulator))
        add(uses_[slot].written, shifted(*written, copy * accumulator.pitch * size));
    }
    return true;
  }

  void add_runs(const Stage& stage, const runtime::Runs& runs) {
    const Range& blocks = result_.blocks[0];
    const int64_t all = pipeline_.block_count();
    const Range rows = slots_[stage.addresses[runs.offsets].id].buffer
                           ? runtime::rows_started_in(pipeline_, stage, slots_, blocks)
                           : Range{runs.rows * blocks.start / all, runs.rows * blocks.count / all};
    result_.rows.push_back(rows);
    const Address& result = stage.addresses[runs.result];
    const int64_t size = size_of(slots_[result.id].type);
    const auto bytes_from = [&](int64_t row) {
      return tidied({{result.offset + (row * runs.columns * size),
                      result.offset + ((rows.start + rows.count) * runs.columns * size)}});
    };
    uses_[result.id].written = bytes_from(rows.start);
    uses_[result.id].returned = bytes_from(rows.start + std::max<int64_t>(0, rows.count - 1));
    const int64_t each = 2 * slots_[runs.carries].shape[2] * size;
    SlotUse& carries = uses_[runs.carries];
    carries.written = carries.returned = {{blocks.start * each, (blocks.start + blocks.count) * each}};
    partial_.insert(runs.carries);
  }

  const runtime::Plan& plan_;
  const runtime::Step& step_;
  const runtime::Pipeline& pipeline_;
  std::span<const Dense> slots_;
  Assignment result_;
  std::map<int, SlotUse> uses_;
  std::set<int> partial_;  ///< Slots that nobody needs afterwards.
};

}  // namespace

Shape grid_of(const runtime::Pipeline& pipeline) {
  Shape grid(pipeline.extents.size());
  std::ranges::transform(pipeline.extents, pipeline.block, grid.begin(), ceil_div);
  return grid;
}

std::optional<Assignment> assign(const runtime::Plan& plan, const runtime::Step& step,
                                 std::span<const Dense> slots, const Box& blocks) {
  return Assigner(plan, step, slots, blocks).run();
}

}  // namespace tempe::cluster
