#include "compiler/stage/memory_hints.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

namespace tempe::compiler {
namespace {

using runtime::Address;

constexpr int64_t kLine = 64;
constexpr int64_t kStreamedBytes = 16 << 20;
constexpr int64_t kPrefetchedBytes = 1 << 20;  // Less than a piece of a large array.
constexpr int kLoopCost = 4;
constexpr int kKeepsUp = 8;  // A lone loop cheaper than this runs far enough ahead, if it reads in order.
constexpr size_t kMostStreams = 3;
constexpr int kMostBytesPerVector = 512;

/// The elements that an access touches in a whole tile.
int64_t touched(const Scheduled& nest, const Storage& access) {
  int64_t count = 1;
  for (size_t l = 0; l < nest.space.extents.size(); ++l)
    count *= access.layout.strides[l] != 0 ? nest.space.extents[l] : 1;
  return count;
}

int64_t tile_count(const runtime::Pipeline& pipeline) {
  int64_t count = 1;
  for (size_t d = 0; d < pipeline.tile.size(); ++d) count *= ceil_div(pipeline.extents[d], pipeline.tile[d]);
  return count;
}

/// Whether an access reads a slot. Those of a BLAS stage, which has no instructions, are all taken to.
bool is_loaded(const Scheduled& nest, int access) {
  const std::vector<Instruction>& instructions = nest.body.instructions;
  return nest.accesses[access].space == Address::Space::Slot &&
         (instructions.empty() ||
          std::ranges::find(instructions, access, &Instruction::access) != instructions.end());
}

bool is_aligned(const Scheduled& nest, const Store& store, const runtime::Pipeline& pipeline) {
  const Storage& access = nest.accesses[store.access];
  const auto whole_lines = [&](int64_t elements) { return elements * size_of(access.type) % kLine == 0; };
  const Strides& strides = access.layout.strides;
  for (const int loop : all_axes(strides.size())) {
    if (loop == nest.body.vector_loop ? strides[loop] != store.interleaved : !whole_lines(strides[loop]))
      return false;
  }
  for (size_t d = 0; d < pipeline.tile.size(); ++d) {
    const runtime::Window& window = nest.space.windows[d];
    const int64_t step = window.loop < 0 ? 0 : strides[window.loop] * window.scale;
    if (!whole_lines(step * pipeline.tile[d]) || !whole_lines(step * window.begin)) return false;
  }
  return whole_lines(access.layout.offset);
}

/// An input of which each tile is one run of memory, and the next tile's follows it.
struct Stream {
  Storage start;
  int64_t bytes = 0;
};

std::vector<Stream> find_streams(std::span<const Scheduled> nests, const runtime::Pipeline& pipeline) {
  std::vector<Stream> streams;
  std::set<int> seen;
  for (const Scheduled& nest : nests) {
    for (const int a : all_axes(nest.accesses.size())) {
      const Storage& access = nest.accesses[a];
      if (access.space != Address::Space::Slot || !seen.insert(access.id).second || !is_loaded(nest, a))
        continue;
      Storage start{.space = access.space, .id = access.id, .type = DType::U8, .is_ahead = true};
      start.layout.offset = access.layout.offset * size_of(access.type);
      for (const runtime::Window& window : nest.space.windows) {
        const int64_t step =
            window.loop < 0 ? 0 : access.layout.strides[window.loop] * window.scale * size_of(access.type);
        start.rewind.push_back(-step);
        start.layout.offset -= window.begin * step;
      }
      const int64_t bytes = -start.rewind.back() * pipeline.tile.back();
      const bool is_grouped = a < std::ssize(nest.body.accesses) && nest.body.accesses[a].group >= 0;
      const int64_t used = touched(nest, access) * size_of(access.type) *
                           (is_grouped ? access.layout.strides[nest.body.vector_loop] : 1);
      if (used <= bytes && 4 * used >= 3 * bytes && bytes * tile_count(pipeline) >= kPrefetchedBytes)
        streams.push_back({start, bytes});
    }
  }
  std::ranges::stable_sort(streams, std::greater(), &Stream::bytes);
  streams.resize(std::min(streams.size(), kMostStreams));
  if (!streams.empty())
    std::erase_if(streams, [most = streams[0].bytes](const Stream& s) { return 8 * s.bytes < most; });
  return streams;
}

/// Whether it works on several rows at once, and so does not read them in order.
bool alternates_rows(const Scheduled& nest) {
  const KernelBody& body = nest.body;
  const int along = body.vector_loop;
  if (along + 1 == std::ssize(body.loops)) return along > 0 && body.loops[along - 1].unroll > 1;
  return nest.space.extents[along] > int64_t{body.lanes} * body.loops[along].unroll;
}

/// Whether an instruction takes few steps, and none that waits for memory, so that it may be computed twice.
bool is_cheap(const Scheduled& nest, std::span<const LoopSet> varies, int last) {
  constexpr size_t kMostSteps = 20;
  std::vector<int> steps = {last};
  for (size_t i = 0; i < steps.size(); ++i) {
    const Instruction& step = nest.body.instructions[steps[i]];
    if (steps.size() > kMostSteps || (step.access >= 0 && nest.accesses[step.access].is_far)) return false;
    for (const int operand : step.operands) {
      if (operand >= 0 && varies[operand] != 0 && std::ranges::count(steps, operand) == 0)
        steps.push_back(operand);
    }
  }
  return true;
}

}  // namespace

void stream_large_results(std::span<Scheduled> nests, const runtime::Pipeline& pipeline,
                          const Target& target) {
  std::set<int> loaded;
  for (const Scheduled& nest : nests) {
    for (const int a : all_axes(nest.accesses.size())) {
      if (is_loaded(nest, a)) loaded.insert(nest.accesses[a].id);
    }
  }
  std::map<int, int64_t> stored_bytes;
  for (const Scheduled& nest : nests) {
    for (const Store& store : nest.body.stores) {
      const Storage& access = nest.accesses[store.access];
      if (access.space == Address::Space::Slot)
        stored_bytes[access.id] += touched(nest, access) * tile_count(pipeline) * size_of(access.type);
    }
  }
  for (Scheduled& nest : nests) {
    for (Store& store : nest.body.stores) {
      const Storage& access = nest.accesses[store.access];
      const int64_t bytes = size_of(access.type);
      // A store in a nest that reduces over an outer loop jumps from row to row, and leaves lines half
      // written.
      const bool in_order = nest.body.vector_loop + 1 == std::ssize(nest.body.loops) && !store.reduced;
      store.streaming = in_order && access.space == Address::Space::Slot && !loaded.contains(access.id) &&
                        stored_bytes[access.id] >= kStreamedBytes &&
                        nest.body.lanes * bytes >= target.vector_bytes / 2 &&
                        is_aligned(nest, store, pipeline);
    }
  }
}

void prefetch_along_rows(std::span<Scheduled> nests, const runtime::Pipeline& pipeline) {
  constexpr int64_t kFollowedRows = 16;  // Half as many, if they come from beyond the caches.
  constexpr int64_t kNearest = 256;
  constexpr int64_t kFarthest = 1024;
  std::set<int> seen;
  for (Scheduled& nest : nests) {
    KernelBody& body = nest.body;
    if (nest.vectors == 0 || pipeline.tile.empty()) continue;
    const int64_t run = nest.space.extents[body.vector_loop];
    const bool is_innermost = body.vector_loop + 1 == std::ssize(body.loops);
    const bool goes_on = nest.space.windows.back().loop == body.vector_loop;  // In the next tile.
    for (const int a : all_axes(nest.accesses.size())) {
      const Storage& access = nest.accesses[a];
      const int64_t bytes = size_of(access.type);
      const int64_t total = touched(nest, access) * tile_count(pipeline) * bytes;
      if (!goes_on && (is_innermost || run * bytes < kFarthest || total < 4 * kPrefetchedBytes)) continue;
      const int64_t followed = total < kStreamedBytes ? kFollowedRows : kFollowedRows / 2;
      if (!is_loaded(nest, a) || access.layout.strides[body.vector_loop] != 1 ||
          touched(nest, access) <= followed * run || total < kPrefetchedBytes ||
          !seen.insert(access.id).second) {
        continue;
      }
      const int64_t round = is_innermost ? run : int64_t{body.lanes} * body.loops[body.vector_loop].unroll;
      // A round that is not aligned reaches into one more line. An odd number of lines can slow aligned
      // rows by a quarter on a Zen 5.
      if (round * bytes <= kFarthest)
        body.accesses[a].ahead = static_cast<int>(round_up(round * bytes, kNearest) + (2 * kLine));
    }
  }
}

void prefetch_beside_gathers(std::span<Scheduled> nests, const runtime::Pipeline& pipeline) {
  constexpr int kAhead = 4096;
  if (pipeline.tile.empty()) return;
  for (Scheduled& nest : nests) {
    const auto is_gather = [](const Instruction& load) { return load.access >= 0 && load.operands[0] >= 0; };
    const int loop = nest.space.windows.back().loop;
    if (loop < 0 || std::ranges::none_of(nest.body.instructions, is_gather)) continue;
    for (const Instruction& load : nest.body.instructions) {
      if (load.access < 0 || is_gather(load) || !is_loaded(nest, load.access)) continue;
      const Storage& access = nest.accesses[load.access];
      if (access.layout.strides[loop] == 1 &&
          pipeline.extents.back() * size_of(access.type) >= kPrefetchedBytes)
        nest.body.accesses[load.access].ahead = kAhead;
    }
  }
}

void look_ahead_for_gathers(Scheduled& nest) {
  constexpr int64_t kMostBytes = 1024;  // The hardware follows a longer row by itself.
  KernelBody& body = nest.body;
  std::vector<LoopSet> varies;
  for (const Instruction& instruction : body.instructions) {
    LoopSet loops = instruction.kind == Instruction::Kind::Reduce ? ~LoopSet{0} : 0;
    for (const int operand : instruction.operands) loops |= operand < 0 ? 0 : varies[operand];
    if (instruction.access >= 0) {
      const Storage& access = nest.accesses[instruction.access];
      const Strides& strides = access.layout.strides;
      const int64_t row = nest.space.extents[body.vector_loop] * size_of(access.type);
      const bool is_row = loops != loop_bit(body.vector_loop) && strides[body.vector_loop] == 1 && row >= 16;
      if (access.is_far && std::has_single_bit(loops) &&
          (is_row || is_cheap(nest, varies, instruction.operands[0]))) {
        const int64_t bytes = is_row ? std::min(round_up(row, kLine), kMostBytes) : kLine;
        body.lookaheads.push_back(
            {static_cast<int>(varies.size()), std::countr_zero(loops), static_cast<int>(bytes)});
      }
      for (const int loop : all_axes(strides.size())) loops |= strides[loop] != 0 ? loop_bit(loop) : 0;
    }
    varies.push_back(loops);
  }
}

void prefetch_next_tile(std::span<Scheduled> nests, const runtime::Pipeline& pipeline) {
  if (pipeline.tile.empty()) return;
  const auto time_of = [](const Scheduled& nest) { return nest.vectors * (nest.cost + kLoopCost); };
  double total = 0;
  for (const Scheduled& nest : nests) total += time_of(nest);
  std::vector<Scheduled*> helping;
  double shared = 0;
  for (Scheduled& nest : nests) {
    if (nest.vectors == 0 || 32 * time_of(nest) < total) continue;
    helping.push_back(&nest);
    shared += time_of(nest);
  }

  const bool is_light = helping.size() == 1 && helping[0]->cost < kKeepsUp;
  for (const auto& [start, bytes] : find_streams(nests, pipeline)) {
    if (is_light && (!alternates_rows(*helping[0]) || bytes * tile_count(pipeline) < kStreamedBytes))
      continue;
    auto ahead = static_cast<double>(bytes);
    for (Scheduled* nest : helping) {
      const double part = static_cast<double>(bytes) * time_of(*nest) / shared;
      const double step = std::min<double>(part / nest->vectors, kMostBytesPerVector);
      Storage& access = nest->accesses.emplace_back(start);
      access.layout.offset += static_cast<int64_t>(ahead);
      access.layout.strides.resize(nest->body.loops.size());
      access.layout.strides[0] = static_cast<int64_t>(std::ceil(step * 256));
      // Few different bounds, so that few different kernels are compiled.
      const int64_t bound = round_up(static_cast<int64_t>(std::ceil(step)), step <= 4 ? 2 : 8);
      nest->body.prefetches.push_back(
          {static_cast<int>(nest->body.accesses.size()), static_cast<int>(bound)});
      nest->body.accesses.push_back({Strides(nest->body.loops.size())});
      ahead += part;
    }
  }
}

}  // namespace tempe::compiler
