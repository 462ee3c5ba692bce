#include "compiler/stage/tile_program.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/stage/memory_hints.h"
#include "compiler/stage/schedule.h"
#include "compiler/stage/schedule_fold.h"

namespace tempe::compiler {
namespace {

using runtime::Address;

bool is_scratch(const Storage& storage) { return storage.space == Address::Space::Scratch; }

void drop_unread(TileProgram& program) {
  std::set<int> read;
  for (TileProgram::Stage& stage : std::views::reverse(program.stages)) {
    Nest& nest = stage.nest;
    std::erase_if(nest.stores, [&](const Store& store) {
      return is_scratch(nest.accesses[store.access]) && !read.contains(nest.accesses[store.access].id);
    });
    if (stage.kind == runtime::Stage::Kind::Kernel) nest.prune();
    for (const Storage& access : nest.accesses) {
      if (is_scratch(access)) read.insert(access.id);
    }
  }
  std::erase_if(program.stages, [](const TileProgram::Stage& stage) { return stage.nest.stores.empty(); });
}

/// Whether a stage may write `target` over the buffer `id`: each point then writes the very element that it
/// has read.
bool can_overwrite(const TileProgram& program, int stage, int id, const Storage& target) {
  const auto& [nest, kind, runs, call] = program.stages[stage];
  Storage alike = target;
  alike.id = id;
  const auto count_of = [&](int buffer) {
    return std::ranges::count_if(nest.accesses,
                                 [&](const Storage& a) { return is_scratch(a) && a.id == buffer; });
  };
  return kind == runtime::Stage::Kind::Kernel &&
         program.scratch_bytes[id] == program.scratch_bytes[target.id] && count_of(id) == 1 &&
         count_of(target.id) == 1 && std::ranges::count(nest.accesses, alike) == 1 &&
         std::ranges::count(target.layout.strides, 0) == 0;
}

/// The offset of each scratch buffer: the first gap that is free from its first stage to its last.
std::vector<int64_t> place_scratch(const TileProgram& program, int64_t& total) {
  std::map<int, int> last_stage;
  for (const int s : all_axes(program.stages.size())) {
    for (const Storage& access : program.stages[s].nest.accesses) {
      if (is_scratch(access)) last_stage[access.id] = s;
    }
  }
  std::vector<int64_t> offsets(program.scratch_bytes.size(), -1);
  std::map<int64_t, int> live;
  for (const int s : all_axes(program.stages.size())) {
    std::erase_if(live, [&](const auto& entry) { return last_stage[entry.second] < s; });
    for (const Storage& access : program.stages[s].nest.accesses) {
      if (!is_scratch(access) || offsets[access.id] >= 0) continue;
      const auto dying = std::ranges::find_if(live, [&](const auto& entry) {
        return last_stage[entry.second] == s && can_overwrite(program, s, entry.second, access);
      });
      if (dying != live.end()) {
        offsets[access.id] = dying->first;
        dying->second = access.id;
        continue;
      }
      int64_t offset = 0;
      for (const auto& [start, id] : live) {
        if (start - offset >= program.scratch_bytes[access.id]) break;
        offset = start + round_up(program.scratch_bytes[id], 64);
      }
      offsets[access.id] = offset;
      live[offset] = access.id;
      total = std::max(total, offset + program.scratch_bytes[access.id]);
    }
  }
  return offsets;
}

Address address_of(const Storage& access, const Space& space, const std::vector<int64_t>& scratch_offsets) {
  const int64_t unit = access.space == Address::Space::Number ? 1 : size_of(access.type);
  Address address{
      .space = access.space, .id = access.id, .field = access.field, .offset = access.layout.offset * unit};
  if (is_scratch(access)) address.offset += scratch_offsets[access.id];
  for (size_t d = 0; d < space.windows.size(); ++d) {
    const runtime::Window& window = space.windows[d];
    address.step.push_back(
        window.loop < 0 || access.is_ahead ? 0 : access.layout.strides[window.loop] * window.scale * unit);
    address.rewind.push_back(access.rewind.empty() ? 0 : access.rewind[d] * unit);
    address.offset -= window.begin * address.step.back();
  }
  return address;
}

}  // namespace

void lower_stages(TileProgram program, const Target& target, const std::function<int(KernelBody)>& add_kernel,
                  runtime::Pipeline& pipeline) {
  drop_unread(program);
  const std::vector<int64_t> scratch_offsets = place_scratch(program, pipeline.scratch_bytes);
  std::vector<Scheduled> nests;
  nests.reserve(program.stages.size());
  for (const auto& [nest, kind, runs, call] : program.stages) {
    if (kind == runtime::Stage::Kind::Kernel) {
      nests.push_back((is_fold(nest) ? schedule_fold : schedule)(nest, pipeline.tile, target));
      look_ahead_for_gathers(nests.back());
    } else {
      nests.push_back({.space = nest.space, .accesses = nest.accesses});
    }
  }
  stream_large_results(nests, pipeline, target);
  prefetch_along_rows(nests, pipeline);
  prefetch_beside_gathers(nests, pipeline);
  prefetch_next_tile(nests, pipeline);

  for (size_t i = 0; i < nests.size(); ++i) {
    auto& [body, space, accesses, vectors, cost] = nests[i];
    runtime::Stage& stage = pipeline.stages.emplace_back();
    stage.kind = program.stages[i].kind;
    stage.call = program.stages[i].call;
    stage.runs = program.stages[i].runs;
    if (stage.runs) {
      stage.runs->result = body.stores[0].access;
      stage.runs->offsets = body.runs.offsets;
      stage.runs->origin = body.runs.origin;
    }
    if (stage.kind == runtime::Stage::Kind::Kernel) stage.kernel = add_kernel(std::move(body));
    stage.type = accesses[0].type;
    stage.loops = static_cast<int>(space.extents.size());
    stage.windows = space.windows;
    stage.arguments = space.extents;
    stage.arguments.resize(stage.loops + accesses.size());
    for (const Storage& access : accesses) {
      stage.arguments.insert(stage.arguments.end(), access.layout.strides.begin(),
                             access.layout.strides.end());
      stage.addresses.push_back(address_of(access, space, scratch_offsets));
    }
  }
}

}  // namespace tempe::compiler
