#include "runtime/pipeline_run.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <optional>

#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/scheduler.h"
#include "runtime/blas_stage.h"
#include "runtime/deal.h"
#include "runtime/fold_runs.h"
#include "runtime/merge_tree.h"
#include "runtime/tile_caller.h"

namespace tempe::runtime {
namespace {

/// A point of a pipeline's space. A product has one loop more than its result has axes.
using Point = std::array<int64_t, kMaxRank + 1>;

constexpr int64_t kPiece = int64_t{1} << 16;

int64_t number(const std::byte* pointer) { return std::bit_cast<int64_t>(pointer); }

/// Runs `work(first, count)` over pieces of `total` elements, in parallel if there are enough.
template <class Work>
void in_pieces(int64_t total, const Work& work, int64_t piece = kPiece) {
  if (total <= piece) return work(0, total);
  parallel_for(ceil_div(total, piece),
               [&](int64_t i) { work(i * piece, std::min(piece, total - (i * piece))); });
}

/// Copies the upper triangle of a square matrix to the lower, in bands whose columns stay in the cache.
template <class T>
void mirror(T* matrix, int64_t order) {
  constexpr int64_t kBand = 16;
  constexpr int64_t kWorthThreads = 512;
  parallel_for(ceil_div(order, kBand), order < kWorthThreads ? 1 : settings().num_threads,
               [&](int64_t band, int) {
                 const int64_t end = std::min(order, (band + 1) * kBand);
                 for (int64_t j = 0; j < end; ++j) {
                   for (int64_t i = std::max(j + 1, band * kBand); i < end; ++i)
                     matrix[(i * order) + j] = matrix[(j * order) + i];
                 }
               });
}

}  // namespace

int64_t Pipeline::block_count() const {
  int64_t count = 1;
  for (size_t d = 0; d < extents.size(); ++d) count *= ceil_div(extents[d], block[d]);
  return count;
}

/// What one thread needs to run blocks: its scratch memory and its own copy of every stage's arguments.
class PipelineRun::Worker {
 public:
  explicit Worker(const PipelineRun& run)
      : run_(run), pipeline_(run.pipeline_), scratch_(Buffer::allocate(pipeline_.scratch_bytes)) {
    size_t arguments = 0;
    for (const Stage& stage : pipeline_.stages) arguments += stage.arguments.size();
    arguments_.reserve(arguments);
    bases_.reserve(arguments / 2);
    for (const Stage& stage : pipeline_.stages) {
      arguments_.insert(arguments_.end(), stage.arguments.begin(), stage.arguments.end());
      if (stage.kind == Stage::Kind::Call)
        callers_.try_emplace(&stage, stage, run.slots_, scratch_, run.sites_);
    }
  }

  void run_block(int64_t index) {
    block_ = index;
    rows_.assign(pipeline_.stages.size(), 0);
    const size_t rank = pipeline_.extents.size();
    Point coordinates;
    Point begin;
    Point end;
    for (size_t d = rank; d-- > 0;) {
      const int64_t blocks = ceil_div(pipeline_.extents[d], pipeline_.block[d]);
      coordinates[d] = index % blocks;
      index /= blocks;
      begin[d] = coordinates[d] * pipeline_.block[d];
      end[d] = std::min(begin[d] + pipeline_.block[d], pipeline_.extents[d]);
    }
    bases_.clear();
    for (const Stage& stage : pipeline_.stages) {
      for (const Address& address : stage.addresses)
        bases_.push_back(base(address, coordinates) + address.offset);
    }

    Point origin;
    std::copy_n(begin.begin(), rank, origin.begin());
    while (true) {
      run_tile(origin);
      size_t d = rank;
      for (; d > 0 && (origin[d - 1] += pipeline_.tile[d - 1]) >= end[d - 1]; --d)
        origin[d - 1] = begin[d - 1];
      if (d == 0) break;
      check_interrupt();
    }
  }

 private:
  int64_t base(const Address& address, const Point& block) const {
    switch (address.space) {
      case Address::Space::Slot: return number(run_.slots_[address.id].data);
      case Address::Space::Scratch: return number(scratch_->data());
      case Address::Space::Number: return 0;
      case Address::Space::Partial: break;
    }
    const Accumulator& accumulator = pipeline_.accumulators[address.id];
    const Dense& field = run_.slots_[accumulator.fields[address.field].slot];
    int64_t copy = 0;
    for (size_t d = 0; d < accumulator.copy_step.size(); ++d) copy += block[d] * accumulator.copy_step[d];
    return number(field.data) + (copy * accumulator.pitch * size_of(field.type));
  }

  void run_tile(const Point& origin) {
    int64_t* arguments = arguments_.data();
    const int64_t* bases = bases_.data();
    for (const Stage& stage : pipeline_.stages) {
      if (place(stage, origin, bases, arguments)) {
        if (stage.runs) {
          RunFolder(pipeline_, stage, *stage.runs, run_.kernels_, run_.slots_)
              .fold_tile(arguments, block_, rows_[&stage - pipeline_.stages.data()]);
        } else if (stage.kind == Stage::Kind::Kernel) {
          (*run_.kernels_[stage.kernel])(arguments);
        } else if (stage.kind == Stage::Kind::Call) {
          callers_.at(&stage).call(arguments);
        } else {
          run_blas(stage, arguments, origin.data(),
                   ceil_div(settings().num_threads, pipeline_.block_count()));
        }
      }
      arguments += stage.arguments.size();
      bases += stage.addresses.size();
    }
  }

  /// Points a stage's arguments at the tile. False if the stage has no part in it.
  bool place(const Stage& stage, const Point& origin, const int64_t* bases, int64_t* arguments) const {
    const size_t rank = stage.windows.size();
    Point first;
    for (size_t d = 0; d < rank; ++d) {
      const Window& window = stage.windows[d];
      first[d] = std::max(origin[d], window.begin);
      const int64_t count = std::min(origin[d] + pipeline_.tile[d], window.end) - first[d];
      if (count <= 0) return false;
      if (window.loop >= 0) arguments[window.loop] = count * window.scale;
    }
    int64_t* out = arguments + stage.loops;
    for (const Address& address : stage.addresses) {
      int64_t position = *bases++;
      for (size_t d = 0; d < rank; ++d)
        position += (first[d] * address.step[d]) - (origin[d] * address.rewind[d]);
      *out++ = position;
    }
    return true;
  }

  const PipelineRun& run_;
  const Pipeline& pipeline_;
  std::shared_ptr<Buffer> scratch_;
  std::vector<int64_t> arguments_;
  std::vector<int64_t> bases_;
  std::map<const Stage*, TileCaller> callers_;
  int64_t block_ = 0;
  std::vector<int64_t> rows_;  ///< For each stage that folds runs, where it left off.
};

void PipelineRun::run_blocks(const Plan& plan, Progress& progress) const {
  for (const Accumulator& accumulator : pipeline_.accumulators) reset(accumulator);
  run_dealt(pipeline_.block_count(), progress, [&](int threads, const RunBlock& run_block) {
    deal(plan, pipeline_, slots_, threads, run_block);
  });
}

void PipelineRun::run_blocks(const Box& blocks) const {
  const int64_t count = element_count(shape_of(blocks));
  Progress progress;
  run_dealt(count, progress, [&](int threads, const RunBlock& run_block) {
    catalog::deal_blocks(count, threads, [&](int64_t index, int thread) {
      int64_t block = 0;
      for (int64_t d = std::ssize(blocks), step = 1; d-- > 0; index /= blocks[d].count) {
        block += (blocks[d].start + (index % blocks[d].count)) * step;
        step *= ceil_div(pipeline_.extents[d], pipeline_.block[d]);
      }
      run_block(block, thread);
    });
  });
}

void PipelineRun::run_dealt(int64_t blocks, Progress& progress,
                            const std::function<void(int, const RunBlock&)>& deal) const {
  progress.start_step(blocks);
  const Settings limits = settings();
  // Scratch memory takes at most a quarter of the budget; past that, fewer threads work.
  const int64_t room = std::max<int64_t>(1, limits.memory / 4 / (pipeline_.scratch_bytes + 1));
  std::vector<std::optional<Worker>> workers(std::min<int64_t>({blocks, limits.num_threads, room}));
  deal(static_cast<int>(workers.size()), [&](int64_t block, int thread) {
    std::optional<Worker>& worker = workers[thread];
    (worker ? *worker : worker.emplace(*this)).run_block(block);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Streaming stores are not ordered otherwise.
    progress.finish_block();
  });
}

void PipelineRun::reset(const Accumulator& accumulator) const {
  for (const Accumulator::Field& field : accumulator.fields) {
    const Dense& slot = slots_[field.slot];
    in_pieces(slot.size(), [&](int64_t first, int64_t count) {
      visit(slot.type, [&]<class T>(T) { std::fill_n(slot.as<T>() + first, count, field.initial.as<T>()); });
    });
  }
}

void PipelineRun::merge() const {
  for (const Accumulator& accumulator : pipeline_.accumulators) {
    if (accumulator.copies > 1) fold(accumulator, std::vector<int64_t>(accumulator.copies, 1));
    finish(accumulator);
  }
  for (const Stage& stage : pipeline_.stages) {
    if (stage.runs)
      RunFolder(pipeline_, stage, *stage.runs, kernels_, slots_).merge_blocks([](int64_t) { return true; });
  }
}

void PipelineRun::fold(const Accumulator& accumulator, std::vector<int64_t> covers) const {
  constexpr int64_t kLeastRun = 512;
  const std::vector<std::pair<int64_t, int64_t>> merges = take_merges(covers);
  if (merges.empty()) return;
  const auto fold_run = [&](int64_t first, int64_t count) {
    std::vector<int64_t> arguments;
    for (const auto& [target, source] : merges) {
      arguments.assign(1, count);
      for (const int64_t copy : {target, source}) {
        for (const Accumulator::Field& field : accumulator.fields) {
          arguments.push_back(number(slots_[field.slot].data) +
                              (((copy * accumulator.pitch) + first) * size_of(field.initial.type())));
        }
      }
      (*kernels_[accumulator.merge_kernel])(arguments.data());
    }
  };
  in_pieces(accumulator.pitch, fold_run, round_up(ceil_div(kPiece, std::ssize(merges)), kLeastRun));
}

void PipelineRun::finish(const Accumulator& accumulator) const {
  const Dense& result = slots_[accumulator.result];
  const Dense& merged = slots_[accumulator.fields[0].slot];
  visit(result.type, [&]<class T>(T) {
    T* out = result.as<T>();
    in_pieces(merged.data == result.data ? 0 : accumulator.elements,
              [&](int64_t first, int64_t count) { std::copy_n(merged.as<T>() + first, count, out + first); });
    mirror(out, accumulator.mirror);
  });
}

}  // namespace tempe::runtime
