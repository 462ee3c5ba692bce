#include "array/stream/pieces_job.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "array/stream/shared.h"
#include "array/stream/sweep.h"

namespace tempe::stream {
namespace {

/// Empty if memory is short.
cluster::Share load(const BlockSource& source, const Box& box) {
  const int64_t bytes = element_count(shape_of(box)) * size_of(source.type().type);
  if (bytes > free_memory() / 2) return {};
  const Dense elements = in_row_major(source.read(box));
  const cluster::Interval all = {0, bytes};
  return {std::make_shared<cluster::Space>(elements.buffer, elements.data, all), {all}};
}

Input input_of(const PiecesJob::Supply& supply, cluster::Workplace& workplace) {
  const cluster::Operand& operand = supply.operand;
  if (!supply.is_source) return {.elements = operand.view(workplace)};
  if (!supply.origin) {
    const ArrayType type = {operand.type, operand.shape};
    return {.source = std::make_shared<ShareSource>(type, operand.share(workplace), operand.offset),
            .ranges = supply.ranges};
  }
  const std::shared_ptr<const BlockSource> files = supply.origin->open();
  cluster::Share share = operand.input >= 0 ? operand.share(workplace) : cluster::Share();
  if (supply.keeps) share = workplace.outputs.emplace_back(load(*files, supply.kept));
  if (!share.space) return {.source = files, .ranges = supply.ranges};
  Box ranges = supply.ranges;
  for (size_t axis = 0; axis < ranges.size(); ++axis) ranges[axis].start -= supply.kept[axis].start;
  const ArrayType type = {files->type().type, shape_of(supply.kept)};
  return {.source = std::make_shared<ShareSource>(type, std::move(share)), .ranges = std::move(ranges)};
}

PiecesJob::Partial packed(const Collector::Partial& partial) {
  PiecesJob::Partial result{partial.box, partial.pieces};
  for (const Dense& field : partial.fields) {
    const Dense plain = in_row_major(field);
    result.fields.push_back(
        {{plain.type, plain.shape},
         {plain.as<const char>(), static_cast<size_t>(plain.size() * size_of(plain.type))}});
  }
  return result;
}

}  // namespace

std::vector<PiecesJob::Made> PiecesJob::run(cluster::Workplace& workplace) const {
  const Graph graph(program, inputs, Sizes(piece_bytes));
  std::vector<Place> places(graph.size());
  for (int v = 0; v < graph.size(); ++v) places[v].site = cluster::Workplace::site(v);
  for (size_t i = 0; i < supplies.size(); ++i)
    places[pass.leaves[i].value].input = input_of(supplies[i], workplace);
  Pass own = pass;
  std::deque<ShareSink> sinks;
  for (Root& root : own.roots) {
    Box box = box_in(graph, root, positions).value_or(whole_box(graph.shape(root.value)));
    box.resize(graph.rank(root.value));
    places[root.value].output.sinks = {&sinks.emplace_back(graph.type(root.value), box)};
    root.is_held = false;
  }
  // The sweep shares out all the memory that it finds.
  int64_t decoding = 0;
  for (const Leaf& leaf : pass.leaves)
    decoding = std::max(decoding, Reader(places[leaf.value].input).decoding_bytes());
  for (const int i : staying) sinks[i].open(decoding);

  const std::vector<std::vector<Collector::Partial>> partials = sweep_part(graph, own, positions, places);
  std::vector<Made> made(sinks.size());
  for (const int i : all_axes(made.size())) {
    const cluster::Share share = sinks[i].finish();
    made[i].bytes = share.held;
    if (std::ranges::count(staying, i) > 0) {
      workplace.outputs.push_back(share);
    } else if (share.space) {
      made[i].packed = cluster::pack(*share.space, share.held);
    }
    std::ranges::transform(partials[i], std::back_inserter(made[i].partials), packed);
  }
  return made;
}

}  // namespace tempe::stream
