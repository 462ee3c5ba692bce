#include "array/stream/remote.h"

#include <algorithm>
#include <cstring>

#include "array/stream/pieces_job.h"
#include "array/stream/remote_deal.h"
#include "array/stream/remote_decode.h"
#include "array/stream/remote_sort.h"
#include "array/stream/shared.h"
#include "cluster/partition.h"

namespace tempe::stream {
namespace {

using cluster::kHere;
using Sources = std::vector<std::shared_ptr<const BlockSource>>;

/// Another pass has other pieces, so its edges lie a little further on.
Box with_margin(Box box, const Shape& shape) {
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const auto [start, count, step] = box[axis];
    const int64_t first = std::max<int64_t>(0, start - (count / 16));
    box[axis] = {first, std::min(shape[axis], start + count + (count / 16)) - first};
  }
  return box;
}

class RemoteSweep {
 public:
  RemoteSweep(const cluster::Turn& turn, const Graph& graph, const Pass& pass, std::span<const Place> places)
      : turn_(turn), graph_(graph), pass_(pass), places_(places) {}

  Sources run(const std::vector<Portion>& portions) {
    PiecesJob job{graph_.program(), graph_.inputs(), graph_.sizes().piece, pass_};
    for (const Portion& portion : portions) add_task(job, portion);
    std::vector<Location> sites;
    std::ranges::transform(places_, std::back_inserter(sites), &Place::site);
    replies_ = turn_.run<std::vector<PiecesJob::Made>>(tasks_, sites);
    for (auto& [source, kept] : newly_kept_) {
      constexpr size_t kMostKept = 4;
      std::vector<PortableSource::Kept>& all = source->kept[kept.share->worker];
      all.insert(all.begin(), std::move(kept));
      all.resize(std::min(all.size(), kMostKept));
    }
    Sources roots;
    for (const int i : all_axes(pass_.roots.size())) roots.push_back(gather(i));
    return roots;
  }

 private:
  void add_task(PiecesJob& job, const Portion& portion) {
    cluster::Task& task = tasks_.emplace_back(portion.worker);
    job.positions = portion.positions;
    job.supplies.clear();
    for (size_t i = 0; i < pass_.leaves.size(); ++i)
      job.supplies.push_back(supply(task, places_[pass_.leaves[i].value].input, portion.reads[i]));
    job.staying.clear();
    std::vector<cluster::Handle>& shares = root_shares_.emplace_back(pass_.roots.size());
    for (const int i : all_axes(pass_.roots.size())) {
      if (!portion.makes[i] || graph_.is_small(pass_.roots[i].value)) continue;
      job.staying.push_back(i);
      shares[i] = task.outputs.emplace_back(turn_.new_share(task.worker));
    }
    task.assign(job);
  }

  PiecesJob::Supply supply(cluster::Task& task, const Input& input, const std::optional<Box>& box) {
    PiecesJob::Supply result{.is_source = input.source && box, .ranges = input.ranges};
    if (!box) return result;
    if (const Dense* memory = memory_of(input)) {
      result.operand = cluster::send(turn_, task, *memory, bytes_of(input, *box));
    } else if (const auto* source = dynamic_cast<const SpreadSource*>(input.source.get())) {
      result.operand = {
          .type = source->type().type,
          .shape = source->type().shape,
          .input = task.add_input(source->spread().bring(turn_, task.worker, bytes_of(input, *box), true))};
    } else {
      supply_files(task, static_cast<const PortableSource&>(*input.source), input.in_source(*box), result);
    }
    return result;
  }

  void supply_files(cluster::Task& task, const PortableSource& source, const Box& box,
                    PiecesJob::Supply& result) {
    result.origin = source.origin();
    if (source.keeper.lock() != turn_.cluster()) source.kept.clear();
    source.keeper = turn_.cluster();
    for (const auto& [kept, share] : source.kept[task.worker]) {
      if (!contains(kept, box)) continue;
      result.kept = kept;
      result.operand.input = task.add_input(share);
      return;
    }
    const auto is_whole = [](const Range& range) { return range.step == 1; };
    if (!source.is_worth_keeping || !std::ranges::all_of(box, is_whole)) return;
    result.kept = with_margin(box, source.type().shape);
    result.keeps = true;
    newly_kept_.emplace_back(
        &source, PortableSource::Kept{result.kept, task.outputs.emplace_back(turn_.new_share(task.worker))});
  }

  /// Merges the partial results of a root, and takes in what has been returned of it.
  cluster::Share finish_here(int i) const {
    const Root& root = pass_.roots[i];
    ShareSink sink(graph_.type(root.value), whole_box(graph_.shape(root.value)));
    BlockSink* const sinks = &sink;
    Collector collector(graph_, root, {&sinks, 1}, false, {.partial = free_memory() / 4});
    for (const std::vector<PiecesJob::Made>& reply : replies_) {
      for (const auto& [box, pieces, packed] : reply[i].partials) {
        std::vector<Dense> fields;
        for (const auto& [type, bytes] : packed)
          std::memcpy(fields.emplace_back(Dense::allocate(type.type, type.shape)).data, bytes.data(),
                      bytes.size());
        collector.take(box, std::move(fields), pieces);
      }
    }
    return sink.finish();
  }

  std::shared_ptr<const BlockSource> gather(int i) const {
    const int value = pass_.roots[i].value;
    const ArrayType& type = graph_.type(value);
    cluster::Share here = finish_here(i);
    std::optional<Dense> whole;
    if (graph_.is_small(value) || places_[value].output.keep == Output::Keep::InMemory) {
      whole = Dense::allocate(type.type, type.shape);
      const auto space =
          std::make_shared<cluster::Space>(nullptr, whole->data, cluster::Interval{0, graph_.bytes(value)});
      if (here.space) cluster::copy(*here.space, here.held, *space);
      here.space = space;
    }
    std::shared_ptr<cluster::Spread> spread = whole ? nullptr : cluster::Spread::make(turn_);
    for (size_t t = 0; t < tasks_.size(); ++t) {
      const PiecesJob::Made& made = replies_[t][i];
      const cluster::Handle& share = root_shares_[t][i];
      if (made.bytes.empty()) continue;
      if (!share) {
        here = here.widened(made.bytes);
        cluster::unpack(made.packed, made.bytes, *here.space);
      } else if (share->worker != kHere) {
        if (!spread) spread = cluster::Spread::of(turn_, *whole);
        spread->add(share, made.bytes);
        if (whole) spread->lose(made.bytes);
      } else if (here.space) {
        here = here.widened(made.bytes);
        cluster::copy(*share->local.space, made.bytes, *here.space);
      } else {
        here = share->local;
      }
    }
    if (whole) return std::make_shared<Store>(*whole);
    const cluster::Handle own = turn_.new_share(kHere);
    own->local = here;
    spread->add(own, here.held);
    return std::make_shared<SpreadSource>(type, std::move(spread));
  }

  const cluster::Turn& turn_;
  const Graph& graph_;
  const Pass& pass_;
  std::span<const Place> places_;
  std::vector<cluster::Task> tasks_;
  std::vector<std::vector<cluster::Handle>> root_shares_;  ///< For each task and root. Null unless it stays.
  std::vector<std::pair<const PortableSource*, PortableSource::Kept>> newly_kept_;
  std::vector<std::vector<PiecesJob::Made>> replies_;
};

}  // namespace

std::optional<Sources> sweep_on_cluster(const Graph& graph, std::span<const Pass> passes,
                                        std::span<const Place> places) {
  const Pass& pass = passes[0];
  const std::optional<cluster::Turn> turn = cluster::Turn::if_free();
  if (!turn) return std::nullopt;
  const auto lacking = [&](int worker, int leaf, const Box& box) {
    return cluster::count_of(lacking_now(*turn, worker, places[leaf].input, box));
  };
  const std::vector<Portion> portions = deal_out(*turn, graph, pass, places, lacking, true);
  if (portions.empty()) return std::nullopt;
  std::vector<Place> own(places.begin(), places.end());
  for (size_t i = 0; i < pass.leaves.size(); ++i) {
    Input& input = own[pass.leaves[i].value].input;
    if (shares_chunks(*turn, graph, pass, i, input, portions))
      input = decode_on_cluster(*turn, input, portions);
  }
  try {
    return RemoteSweep(*turn, graph, pass, own).run(portions);
  } catch (const Error& error) {
    // A task knows only its own pass, and so names a limit that the next might not fit.
    if (error.kind == ErrorKind::Memory && std::ranges::count(portions, kHere, &Portion::worker) > 0)
      check_room(graph, passes, own);
    throw;
  }
}

bool keep_on_cluster(const Input& input) {
  if (!cluster::Cluster::current()) return false;
  const PortableSource* source = PortableSource::of(input.source.get());
  if (source != nullptr) source->is_worth_keeping = true;
  return source != nullptr || dynamic_cast<const SpreadSource*>(input.source.get()) != nullptr;
}

std::string describe_on_cluster(const Graph& graph, std::span<const Pass> passes,
                                std::span<const Place> inputs) {
  const std::shared_ptr<cluster::Cluster> cluster = cluster::Cluster::current();
  if (!cluster || cluster::is_in_job()) return "";
  const cluster::Turn turn(cluster);
  if (!turn.transport().is_ready()) return cluster::kNoWorkers;
  std::vector<Place> places(inputs.begin(), inputs.end());
  std::map<std::pair<int, int>, cluster::Intervals> gained;  // By worker and value.
  const auto lacking = [&](int worker, int leaf, const Box& box) {
    return cluster::count_of(
        cluster::without(lacking_now(turn, worker, places[leaf].input, box), gained[{worker, leaf}]));
  };
  const auto gain = [&](int worker, int value, const std::optional<Box>& box) {
    cluster::Intervals& bytes = gained[{worker, value}];
    if (box) bytes = cluster::joined(bytes, bytes_of(places[value].input, *box));
  };
  std::string text;
  int number = 0;
  for (const Pass& pass : passes) {
    const std::vector<Portion> portions = deal_out(turn, graph, pass, places, lacking, false);
    int64_t moved = 0;
    int64_t returned = 0;
    for (const Leaf& leaf : pass.leaves)
      moved += portions.empty() ? lacking(kHere, leaf.value, whole_box(graph.shape(leaf.value))) : 0;
    for (const Root& root : pass.roots) {
      // Nobody has any of it, but for what is gained.
      const Box whole = whole_box(graph.shape(root.value));
      places[root.value].input = {
          .source = std::make_shared<SpreadSource>(graph.type(root.value), cluster::Spread::make(turn)),
          .ranges = whole};
      const auto makes_it = [&](const Portion& portion) {
        return portion.makes[&root - pass.roots.data()].has_value();
      };
      if (graph.is_small(root.value) || std::ranges::none_of(portions, makes_it))
        gain(kHere, root.value, whole);
    }
    for (size_t i = 0; i < pass.leaves.size() && !portions.empty(); ++i) {
      const int leaf = pass.leaves[i].value;
      if (shares_chunks(turn, graph, pass, i, places[leaf].input, portions))
        moved += graph.bytes(leaf) - (graph.bytes(leaf) / std::ssize(portions));
    }
    std::vector<Box> boxes;
    if (const std::optional<cluster::LineSort> sort = sort_of(turn, graph, pass, false)) {
      gained.erase({kHere, pass.roots[0].value});
      moved = sort->exchanged();
      for (size_t i = 0; i < sort->workers.size(); ++i) {
        boxes.push_back({sort->segment(i)});
        gain(sort->workers[i], pass.roots[0].value, Box{{0, 1}, sort->segment(i)});
      }
    }
    for (const Portion& portion : portions) {
      boxes.push_back(portion.positions);
      moved += portion.to_worker;
      returned += portion.returned;
      for (size_t i = 0; i < pass.leaves.size(); ++i)
        gain(portion.worker, pass.leaves[i].value, portion.reads[i]);
      for (size_t i = 0; i < pass.roots.size(); ++i)
        gain(portion.worker, pass.roots[i].value, portion.makes[i]);
    }
    text +=
        fmt::format("cluster: pass {} {}\n", ++number,
                    boxes.empty() ? cluster::here_text(moved) : cluster::deal_text(boxes, moved, returned));
  }
  return text;
}

}  // namespace tempe::stream
