#include "prim/kernel_body.h"

#include "prim/key_writer.h"

namespace tempe {

std::string KernelBody::key() const {
  KeyWriter key;
  key.add(loops.size(), accesses.size(), instructions.size(), stores.size(), vector_loop, lanes,
          always_masked, upper_triangle, lookaheads.size(), runs.offsets, runs.origin);
  for (const Lookahead& ahead : lookaheads) key.add(ahead.load, ahead.loop, ahead.bytes);
  for (const Loop& loop : loops) key.add(loop.extent, loop.reduces, loop.unroll);
  for (const Access& access : accesses) key.add(access.strides, access.ahead, access.group, access.place);
  for (const Instruction& i : instructions) key.add(i.kind, i.type, i.op, i.access, i.operands, i.bits);
  for (const Store& store : stores)
    key.add(store.access, store.value, store.reduced, store.interleaved, store.streaming, store.moved_by);
  for (const Prefetch& prefetch : prefetches) key.add(prefetch.access, prefetch.most_bytes);
  return key.take();
}

}  // namespace tempe
