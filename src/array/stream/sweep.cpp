#include "array/stream/sweep.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <deque>
#include <set>
#include <utility>

#include "array/plan_cache.h"
#include "array/stream/bands.h"
#include "array/stream/collector.h"
#include "array/stream/piece.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/spans.h"
#include "data/residence.h"
#include "runtime/accelerator.h"
#include "runtime/device.h"
#include "runtime/run_into.h"

namespace tempe::stream {
namespace {

/// How far the device is asked to be ahead of the threads.
constexpr int64_t kAheadBytes = 32 << 20;
constexpr int64_t kMostAhead = 64;

std::string size_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Deals out pieces in order, but never far past one that is not finished, whose partial results the others'
/// would have to wait for.
class Dealer {
 public:
  Dealer(int64_t pieces, int64_t window) : pieces_(pieces), window_(window) {}

  /// Runs `work(piece)` until none are left, or until it has failed on any thread.
  void work(const std::function<void(int64_t)>& work) {
    constexpr std::chrono::milliseconds kPatience(50);
    try {
      for (;;) {
        check_interrupt();
        std::unique_lock lock(mutex_);
        if (next_ >= pieces_) return;
        if (!running_.empty() && next_ >= *running_.begin() + window_) {
          finished_.wait_for(lock, kPatience);
          continue;
        }
        const int64_t piece = *running_.insert(next_++).first;
        lock.unlock();
        work(piece);
        lock.lock();
        running_.erase(piece);
        finished_.notify_all();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      next_ = pieces_;
      finished_.notify_all();
      throw;
    }
  }

 private:
  int64_t pieces_;
  int64_t window_;
  std::mutex mutex_;
  std::condition_variable finished_;
  int64_t next_ = 0;
  std::set<int64_t> running_;
};

/// The most that a plan allocates at once.
int64_t peak_bytes(const runtime::Plan& plan) {
  const auto bytes = [&](int slot) {
    return element_count(plan.slots[slot].shape) * size_of(plan.slots[slot].type);
  };
  int64_t live = 0;
  int64_t peak = 0;
  for (const runtime::Step& step : plan.steps) {
    for (const int slot : step.writes) live += bytes(slot);
    const auto* pipeline = std::get_if<runtime::Pipeline>(&step.work);
    // A library needs about as much again for itself.
    peak = std::max(peak, pipeline != nullptr ? live + pipeline->scratch_bytes : 2 * live);
    for (const int slot : step.release) live -= bytes(slot);
  }
  return peak;
}

class Sweep {
 public:
  Sweep(const Graph& graph, const Pass& pass, std::span<const Place> places, std::span<const Pass> later = {})
      : Sweep(graph, pass, whole_box(pass.grid), places, later) {}

  Sweep(const Graph& graph, const Pass& pass, Box positions, std::span<const Place> places,
        std::span<const Pass> later)
      : graph_(graph), pass_(pass), positions_(std::move(positions)), places_(places), later_(later) {
    for (const Leaf& leaf : pass.leaves) readers_.emplace_back(places[leaf.value].input);
    measure(prepare(0).piece);
  }

  int64_t piece_bytes() const { return piece_bytes_; }

  /// The error names a limit that will do for the later passes too, however it is rounded.
  void check_room() const {
    if (least_bytes() <= free_memory()) return;
    int64_t needed = least_bytes();
    int64_t kept = kept_bytes();
    std::string cause = uses_of_memory();
    for (const Pass& pass : later_) {
      const Sweep next(graph_, pass, places_);
      if (!pass.is_long && kept + next.least_bytes() > needed) {
        needed = kept + next.least_bytes();
        cause = next.uses_of_memory();
      }
      kept += next.kept_bytes();
    }
    const int64_t in_use = memory_use().current;
    needed += in_use;
    throw Error(
        ErrorKind::Memory,
        fmt::format("this needs a memory limit of at least {}, and the limit is {}: {}, and {} in use",
                    size_text(needed + (needed / 8)), size_text(settings().memory), cause, size_text(in_use)),
        "raise the limit with --memory, TEMPE_MEMORY or tp.config");
  }

  std::vector<std::shared_ptr<Store>> run(int64_t reserve, Progress& progress) {
    if (pass_.is_long) {
      progress.start_step(0);
      run_long(reserve, progress);
    } else {
      check_room();
      share_memory(reserve);
      progress.start_step(pieces());
      run_pieces(progress);
    }
    std::vector<std::shared_ptr<Store>> stores;
    stores.reserve(collectors_.size());
    for (const auto& collector : collectors_) stores.push_back(collector->store());
    return stores;
  }

  std::vector<std::vector<Collector::Partial>> waiting() const {
    std::vector<std::vector<Collector::Partial>> all;
    all.reserve(collectors_.size());
    for (const auto& collector : collectors_) all.push_back(collector->waiting());
    return all;
  }

 private:
  struct Task {
    Axes roots;
    std::vector<Want> wants;
    Piece piece;
  };

  Reader& reader(int value) {
    return readers_[std::ranges::lower_bound(pass_.leaves, value, {}, &Leaf::value) - pass_.leaves.begin()];
  }

  int64_t pieces() const { return element_count(shape_of(positions_)); }

  Shape position_of(int64_t index) const {
    Shape position(positions_.size());
    for (size_t d = position.size(); d-- > 0; index /= positions_[d].count)
      position[d] = positions_[d].start + (index % positions_[d].count);
    return position;
  }

  Task prepare(int64_t index) const {
    Task task;
    task.wants = wants_at(graph_, pass_, position_of(index), &task.roots);
    task.piece = make_piece(graph_, pass_, task.wants);
    return task;
  }

  /// The first piece is as large as any. Its kernels are compiled here, while all threads are free to help.
  void measure(const Piece& piece) {
    for (const Piece::Input& input : piece.inputs) {
      if (input.leaf < 0 || graph_.stays_in_memory(input.leaf)) continue;
      const bool is_shared =
          places_[input.leaf].input.is_in_memory() && shape_of(input.box) == graph_.shape(input.leaf);
      if (!is_shared)
        read_bytes_ += element_count(shape_of(input.box)) * size_of(graph_.type(input.leaf).type);
      decoding_bytes_ = std::max(decoding_bytes_, reader(input.leaf).decoding_bytes());
    }
    for (const int result : piece.program.results) {
      const ArrayType& type = piece.program.values[result].type;
      result_bytes_ += element_count(type.shape) * size_of(type.type);
    }
    piece_bytes_ = read_bytes_ + peak_bytes(find_executable(piece.program)->plan);
    if (pass_.pieces() > 1) piece_bytes_ += result_bytes_;
  }

  bool must_be_in_memory(const Root& root) const {
    return places_[root.value].output.keep == Output::Keep::InMemory || graph_.is_small(root.value);
  }

  bool is_stored(const Root& root) const {
    return root.is_held || places_[root.value].output.keep != Output::Keep::No;
  }

  /// Of the roots that cannot go to a file, and that are put together from parts.
  int64_t kept_bytes() const {
    int64_t bytes = 0;
    for (const Root& root : pass_.roots) {
      if (is_stored(root) && must_be_in_memory(root) && (pass_.pieces() > 1 || pass_.is_long))
        bytes += graph_.bytes(root.value);
    }
    return bytes;
  }

  int64_t least_bytes() const { return piece_bytes_ + decoding_bytes_ + (pass_.is_long ? 0 : kept_bytes()); }

  std::string uses_of_memory() const {
    std::string text = fmt::format("{} for one piece of the data", size_text(piece_bytes_));
    if (decoding_bytes_ > 0) text += fmt::format(", {} to decode one chunk", size_text(decoding_bytes_));
    if (kept_bytes() > 0) text += fmt::format(", {} for results", size_text(kept_bytes()));
    return text;
  }

  /// The threads come first, then what is needed again soonest, and what only later passes read comes last.
  void share_memory(int64_t reserve) {
    const int threads = settings().num_threads;
    int64_t room = free_memory() - kept_bytes();
    // A thread may be a few results ahead, and the estimate may be low.
    const int64_t each = piece_bytes_ + (piece_bytes_ / 4) + (2 * result_bytes_) + decoding_bytes_ + 1;
    workers_ =
        static_cast<int>(std::clamp<int64_t>(room / 2 / each, 1, std::min<int64_t>(threads, pieces())));
    decoders_ =
        static_cast<int>(std::clamp<int64_t>(room / 4 / workers_ / (decoding_bytes_ + 1), 1, threads));
    room -= (workers_ * (each + ((decoders_ - 1) * decoding_bytes_))) + (room / 16);
    const auto grant = [&](int64_t bytes) {
      bytes = std::clamp<int64_t>(bytes, 0, std::max<int64_t>(room, 0));
      room -= bytes;
      return bytes;
    };

    std::vector<Collector::Allowances> allowances(pass_.roots.size());
    for (size_t i = 0; i < allowances.size(); ++i) {
      const Root& root = pass_.roots[i];
      const int64_t levels =
          merges_in_order(graph_, root) ? 1 : std::bit_width<uint64_t>(pieces()) + workers_;
      if (root.is_partial)
        allowances[i].partial =
            grant((levels * root.waiting) + (workers_ * result_bytes_ / std::ssize(allowances)));
    }
    std::vector<Leaf> leaves = pass_.leaves;
    std::erase_if(leaves, [&](const Leaf& leaf) { return !reader(leaf.value).decodes(); });
    std::ranges::stable_sort(leaves, std::greater(),
                             [&](const Leaf& leaf) { return element_count(graph_.shape(leaf.value)); });
    for (const Leaf& leaf : leaves) {
      // Threads are at different places, and a piece may straddle chunks.
      const int64_t slack = (leaf.waiting / 4) + (2 * workers_ * reader(leaf.value).decoding_bytes());
      const int64_t bytes = graph_.bytes(leaf.value);
      const int64_t allowance = grant(std::min(leaf.waiting + slack, bytes));
      if (allowance == bytes && leaf.waiting >= bytes) {
        reader(leaf.value).load();
      } else {
        reader(leaf.value).set_allowance(allowance);
      }
    }
    for (size_t i = 0; i < allowances.size(); ++i) {
      const Root& root = pass_.roots[i];
      const std::vector<BlockSink*>& sinks = places_[root.value].output.sinks;
      if (std::ranges::any_of(sinks, [](const BlockSink* sink) { return !sink->chunk().empty(); }))
        allowances[i].chunks = grant(std::min(graph_.bytes(root.value), room / 2));
    }
    // Half is left for whatever comes after.
    room = std::min(room, (free_memory() - kept_bytes() - reserve) / 2);
    for (size_t i = 0; i < allowances.size(); ++i) {
      const Root& root = pass_.roots[i];
      if (must_be_in_memory(root) || (is_stored(root) && graph_.bytes(root.value) <= room))
        allowances[i].whole =
            must_be_in_memory(root) ? graph_.bytes(root.value) : grant(graph_.bytes(root.value));
      collect(root, allowances[i]);
    }
  }

  void collect(const Root& root, const Collector::Allowances& allowances) {
    collectors_.push_back(std::make_unique<Collector>(graph_, root, places_[root.value].output.sinks,
                                                      is_stored(root), allowances));
  }

  std::vector<Dense> run_piece(const Piece& piece, std::span<const Dense> targets = {}) {
    std::vector<Dense> inputs;
    inputs.reserve(piece.inputs.size());
    for (const Piece::Input& input : piece.inputs)
      inputs.push_back(input.leaf < 0 ? Dense::of(input.number)
                                      : reader(input.leaf).read(input.box, decoders_));
    std::vector<Location> sites;
    sites.reserve(piece.calls.size());
    for (const int call : piece.calls) sites.push_back(places_[call].site);
    if (piece.program.values.size() == 1 && piece.program.results.size() == 1) return inputs;
    std::vector<int> lines;
    for (size_t i = 0; is_profiling() && i < piece.origins.size(); ++i)
      lines.push_back(places_[piece.origins[i]].line);
    const runtime::DeviceScope scope(device_);
    std::vector<Dense> results =
        runtime::run_into(*find_executable(piece.program), inputs, sites, targets, lines);
    std::ranges::for_each(results, to_host);
    return results;
  }

  void run_task(const Task& task) {
    std::vector<Dense> targets;
    for (size_t i = 0; i < task.wants.size(); ++i)
      targets.insert(targets.end(), task.piece.fields[i],
                     collectors_[task.roots[i]]->place_of(task.wants[i].box));
    const std::vector<Dense> results = run_piece(task.piece, targets);
    auto field = results.begin();
    for (size_t i = 0; i < task.wants.size(); field += task.piece.fields[i++])
      collectors_[task.roots[i]]->take(task.wants[i].box, {field, field + task.piece.fields[i]});
  }

  void announce(const Task& task) {
    for (const Piece::Input& input : task.piece.inputs) {
      if (input.leaf >= 0) reader(input.leaf).read_ahead(input.box);
    }
  }

  void run_pieces(Progress& progress) {
    const int64_t pieces = this->pieces();
    if (pieces > 1 && std::ranges::any_of(readers_, &Reader::decodes)) {
      parallel_for(pieces, [&](int64_t index) {
        for (const Piece::Input& input :
             reads_of_piece(graph_, pass_, wants_at(graph_, pass_, position_of(index))))
          reader(input.leaf).expect(input.box);
      });
    }
    // Each task prepares a later one, and tells the sources what that will read.
    const int64_t ahead = workers_ + std::min(kAheadBytes / (read_bytes_ + 1), kMostAhead);
    std::mutex mutex;
    std::map<int64_t, std::optional<Task>> prepared;
    Dealer dealer(pieces, int64_t{3} * workers_);
    const auto work = [&](int64_t index) {
      std::optional<Task> task;
      {
        const std::scoped_lock lock(mutex);
        // An empty entry tells the thread that is still preparing it not to bother.
        if (const auto [entry, is_new] = prepared.try_emplace(index); !is_new)
          task = std::move(prepared.extract(entry).mapped());
      }
      if (!task) announce(task.emplace(prepare(index)));
      for (int64_t later = index == 0 ? workers_ : index + ahead; later <= index + ahead && later < pieces;
           ++later) {
        Task next = prepare(later);
        announce(next);
        const std::scoped_lock lock(mutex);
        if (!prepared.try_emplace(later, std::move(next)).second) prepared.erase(later);
      }
      run_task(*task);
      progress.finish_block();
    };
    parallel_for(workers_, workers_, [&](int64_t, int) { dealer.work(work); });
  }

  void run_long(int64_t reserve, Progress& progress) {
    const Root& root = pass_.roots[0];
    const int64_t bytes = graph_.bytes(root.value);
    const int64_t whole = must_be_in_memory(root) || bytes <= (free_memory() - reserve) / 2 ? bytes : 0;
    const int64_t needed = piece_bytes_ + decoding_bytes_;
    const int64_t room = free_memory() - (is_stored(root) ? whole : 0);
    collect(root, {.chunks = room / 8, .whole = whole});
    const auto read = [&](int operand, const Box& box) {
      const Want want{graph_[root.value].operands[operand].value, box};
      return run_piece(make_piece(graph_, pass_, {&want, 1}))[0];
    };
    if (run_in_bands({graph_, root.value, read, *collectors_[0], (room / 2) - decoding_bytes_,
                      needed + (needed / 2) <= free_memory(), decoding_bytes_ > 0})) {
      return;
    }
    check_room();
    run_pieces(progress);
  }

  const Graph& graph_;
  const Pass& pass_;
  Box positions_;
  std::span<const Place> places_;
  std::span<const Pass> later_;
  std::string device_ = runtime::chosen_device();  ///< For the threads of the pool.
  std::deque<Reader> readers_;
  std::vector<std::unique_ptr<Collector>> collectors_;

  int64_t read_bytes_ = 0;
  int64_t result_bytes_ = 0;
  int64_t piece_bytes_ = 0;
  int64_t decoding_bytes_ = 0;
  int workers_ = 1;
  int decoders_ = 1;
};

/// Whether it goes from memory to memory in one order, and has the same bits however it is cut.
bool needs_no_pieces(const Graph& graph, const Pass& pass, std::span<const Place> places) {
  const auto is_plain = [&](int v) {
    return !graph[v].is_anchor && (graph.primitive(v).kind != Primitive::Kind::View ||
                                   std::ranges::is_sorted(graph[v].operands[0].links, {}, &Link::loop));
  };
  return !pass.is_long && pass.pieces() > 1 && std::ranges::all_of(pass.operations, is_plain) &&
         std::ranges::all_of(pass.leaves,
                             [&](const Leaf& leaf) { return places[leaf.value].input.is_in_memory(); }) &&
         std::ranges::all_of(pass.roots, [&](const Root& root) {
           return !graph[root.made].is_anchor && places[root.value].output.sinks.empty();
         });
}

Pass in_one_piece(const Graph& graph, Pass pass) {
  std::ranges::fill(pass.grid, 1);
  for (Root& root : pass.roots) root.piece = graph[root.made].loops;
  return pass;
}

}  // namespace

int64_t free_memory() { return settings().memory - memory_use().current; }

std::vector<std::shared_ptr<Store>> sweep(const Graph& graph, std::span<const Pass> passes,
                                          std::span<const Place> places, int64_t reserve,
                                          Progress& progress) {
  const Pass& pass = passes[0];
  const runtime::Accelerator* device = runtime::chosen_accelerator();
  if ((device == nullptr || device->room() == 0) && needs_no_pieces(graph, pass, places)) {
    // A plan that sees how large its results are writes them past the caches.
    constexpr int64_t kAmple = 8;
    const Pass whole = in_one_piece(graph, pass);
    Sweep at_once(graph, whole, places);
    if (at_once.piece_bytes() <= (free_memory() - reserve) / kAmple) return at_once.run(reserve, progress);
  }
  return Sweep(graph, pass, places, passes.subspan(1)).run(reserve, progress);
}

std::vector<std::vector<Collector::Partial>> sweep_part(const Graph& graph, const Pass& pass,
                                                        const Box& positions, std::span<const Place> places) {
  Progress progress;
  Sweep part(graph, pass, positions, places, {});
  part.run(0, progress);
  return part.waiting();
}

void check_room(const Graph& graph, std::span<const Pass> passes, std::span<const Place> places) {
  Sweep(graph, passes[0], places, passes.subspan(1)).check_room();
}

}  // namespace tempe::stream
