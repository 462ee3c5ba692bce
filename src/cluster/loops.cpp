#include "cluster/loops.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/recent.h"
#include "base/settings.h"
#include "cluster/partition.h"
#include "cluster/spread.h"
#include "compiler/compile_loop.h"
#include "loops/polyhedral.h"
#include "loops/slabs.h"
#include "loops/tidy.h"
#include "loops/work.h"

namespace tempe::cluster {
namespace {

using loops::Rows;
using loops::Slabs;

/// A `loops::Program` on its way.
struct Listing {
  static std::string of(const loops::Program& p, bool is_optimised) {
    return encode(
        Listing{p.expressions, p.variables, p.memories, p.sites, p.inputs, p.outputs, p.body, is_optimised});
  }

  runtime::LoopExecutable compile() const {
    loops::Program program;
    for (const loops::Expression& expression : expressions) program.add(expression);
    std::tie(program.variables, program.memories, program.sites, program.inputs, program.outputs,
             program.body) = std::tie(variables, memories, sites, inputs, outputs, body);
    for (size_t i = 0; i < sites.size(); ++i)
      program.sites[i].location = Workplace::site(static_cast<int>(i));
    return is_optimised ? compiler::load_loop(program) : compiler::compile_loop(program, {});
  }

  std::vector<loops::Expression> expressions;
  std::vector<DType> variables;
  std::vector<loops::Memory> memories;
  std::vector<loops::Site> sites;
  std::vector<int> inputs;
  std::vector<int> outputs;
  loops::Body body;
  bool is_optimised = false;
};

struct BandJob {
  struct Use {
    int memory = 0;
    Operand operand;
    int64_t origin = 0;  ///< The slab's, in bytes.
    bool is_written = false;
    Intervals kept;  ///< What is right afterwards.
    bool in_place = false;
  };

  std::vector<Scalar> run(Workplace& workplace) const {
    std::vector<Dense> views(memories);
    for (const Use& use : uses) {
      Share share = use.operand.share(workplace);
      if (use.is_written && !(use.in_place && share.space->is_in_memory())) {
        const std::shared_ptr<Space> own = Space::with_margin(span_of(use.operand.bytes));
        copy(*share.space, use.operand.bytes, *own);
        share.space = own;
      }
      if (use.is_written) workplace.outputs.push_back({share.space, use.kept});
      views[use.memory] = share.view(use.operand.offset + use.origin, {.type = use.operand.type});
    }
    // The analysis takes longer than a band, and its tiles follow the threads.
    static auto& recent = *new SharedRecent<runtime::LoopExecutable>(16);
    const auto compile = [&] {
      return std::make_shared<runtime::LoopExecutable>(decode<Listing>(listing).compile());
    };
    return recent.find(listing + encode(settings().num_threads), compile)->run(inputs, views);
  }

  std::string listing;
  std::vector<Scalar> inputs;
  size_t memories = 0;
  std::vector<Use> uses;
};

int64_t bytes_of(const Dense& x) { return x.size() * size_of(x.type); }

bool fills_own_buffer(const Dense& x) {
  const Residence* residence = residence_of(x);
  return residence != nullptr && residence->bytes == bytes_of(x) && x.data == x.buffer->data();
}

class SlabRun {
 public:
  SlabRun(const Turn& turn, const Slabs& slabs, std::span<const Dense> memories)
      : turn_(turn), slabs_(slabs), memories_(memories.begin(), memories.end()), workers_(turn.workers()) {
    workers_.resize(std::min(std::ssize(workers_), slabs.rows.count()));
    for (const int id : all_axes(slabs.grids.size())) {
      if (!slabs.grids[id].is_given || memories[id].size() == 0) continue;
      (slabs.grids[id].stored.count() > 0 ? written_ : read_).push_back(id);
    }
    // No copy is kept of a buffer of which only a part is written.
    for (const int id : written_) {
      if (fills_own_buffer(memories[id])) continue;
      for (Dense& x : memories_) {
        if (x.buffer == memories[id].buffer) x.buffer = Buffer::borrow(x.data, x.buffer);
      }
    }
  }

  /// Chooses the slabs, for a loop that takes so long in one process. Gives the line for `explain`, or none.
  std::optional<std::string> deal_out(double seconds) {
    choose_band(seconds);
    Estimate estimate{.workers = static_cast<int>(workers_.size())};
    int64_t edges = 0;
    int64_t returned = 0;
    int64_t lent = 0;  // Bytes that a next run would have to move again.
    double widest = 0;
    for (size_t i = 0; i < workers_.size(); ++i) {
      const Slabs::Slab& slab = parts_.emplace_back(slabs_.slab(own_rows(i), band_));
      widest = std::max(widest, slab.share);
      for (const std::vector<int>* ids : {&read_, &written_}) {
        for (const int id : *ids) {
          const int64_t lacks = count_of(lacking(turn_, workers_[i], memories_[id], needed(slab, id)));
          estimate.moved += lacks;
          if (residence_of(memories_[id]) == nullptr) lent += lacks;
          if (i == 0) estimate.fetched += count_of(lacking(turn_, kHere, memories_[id], all_of(id)));
        }
      }
      for (const int id : written_) {
        edges += count_of(halo(slab, id)) * (bands(band_) - 1);
        if (workers_[i] != kHere && residence_of(memories_[id]) == nullptr)
          returned += count_of(bytes(id, slab.own[id]));
      }
    }
    const int64_t sent = estimate.moved;
    estimate.moved -= lent;
    // Only what is left of the gain can pay for moving arrays that stay.
    const double gain = (seconds * (1 - (estimate.workers > 1 ? widest : 0.5))) -
                        turn_.seconds_for(lent + returned + edges) -
                        (static_cast<double>(bands(band_)) * turn_.transport().costs().round);
    estimate.seconds = gain / (1 - (1.0 / std::max(2, estimate.workers)));
    if (gain < 0) estimate.fetched = std::min(estimate.fetched, estimate.moved);
    if (!turn_.is_worth(estimate)) return std::nullopt;
    std::vector<Box> boxes;
    boxes.reserve(workers_.size());
    for (size_t i = 0; i < workers_.size(); ++i)
      boxes.push_back({{own_rows(i).first - slabs_.rows.first, own_rows(i).count()}});
    std::string text = "cluster: the loop " + deal_text(boxes, sent, returned);
    if (bands(band_) > 1) {
      text +=
          fmt::format(", and {} of halos between {} bands of {} step{}",
                      format_bytes(static_cast<double>(edges)), bands(band_), band_, band_ == 1 ? "" : "s");
    }
    return text + "\n";
  }

  std::vector<Scalar> run(const loops::Program& program, bool is_optimised, std::span<const Scalar> inputs) {
    std::vector<Location> sites;
    std::ranges::transform(program.sites, std::back_inserter(sites), &loops::Site::location);
    for (size_t i = 0; i < workers_.size(); ++i)
      hand_out(i, {Listing::of(slabs_.program(parts_[i], band_), is_optimised), {}, memories_.size()});
    std::vector<Scalar> outputs;
    std::vector<Scalar> carried;
    carried.reserve(slabs_.carried.size());
    for (const int id : slabs_.carried)
      visit(program.variables[id], [&]<class T>(T) { carried.emplace_back(T{}); });
    try {
      for (int64_t step = slabs_.steps.first; step < slabs_.steps.end; step += band_) {
        check_interrupt();
        if (step > slabs_.steps.first) exchange_halos();
        std::vector<Scalar> all(inputs.begin(), inputs.end());
        all.insert(all.end(), {Scalar(step), Scalar(std::min(step + band_, slabs_.steps.end))});
        all.insert(all.end(), carried.begin(), carried.end());
        outputs = run_band(all, sites);
        carried.assign(outputs.begin() + std::ssize(program.outputs), outputs.end());
      }
    } catch (...) {
      settle();  // Halos have been written to, so only the owners' rows count.
      throw;
    }
    settle();
    outputs.resize(program.outputs.size());
    return outputs;
  }

 private:
  int64_t bands(int64_t band) const { return ceil_div(slabs_.steps.count(), band); }

  Rows own_rows(size_t position) const {
    const auto edge = [&](int64_t i) {
      return slabs_.rows.first + (slabs_.rows.count() * i / std::ssize(workers_));
    };
    return {edge(static_cast<int64_t>(position)), edge(static_cast<int64_t>(position) + 1)};
  }

  int64_t row_bytes(int id) const {
    const int axis = slabs_.grids[id].axis;
    return axis < 0 ? 0 : memories_[id].strides[axis] * size_of(memories_[id].type);
  }

  Intervals bytes(int id, const Rows& rows) const {
    return rows.count() > 0 ? Intervals{{rows.first * row_bytes(id), rows.end * row_bytes(id)}} : Intervals();
  }

  Intervals all_of(int id) const { return Lattice::of(memories_[id]).at_least(); }

  Intervals needed(const Slabs::Slab& slab, int id) const {
    return slabs_.grids[id].axis < 0 ? all_of(id) : bytes(id, slab.needed[id]);
  }

  /// What it needs of the rows that others store to.
  Intervals halo(const Slabs::Slab& slab, int id) const {
    return without(bytes(id, slab.needed[id].within(slabs_.grids[id].stored)), bytes(id, slab.own[id]));
  }

  /// Longer bands need fewer rounds of tasks and passes over memory, but do more work twice.
  void choose_band(double seconds) {
    // Past about so many steps, time tiling takes another pass anyway.
    constexpr int64_t kCacheBytes = 256 << 10;
    int64_t row = 0;
    for (const int id : written_) row += row_bytes(id);
    const int64_t tiled = std::clamp<int64_t>(kCacheBytes / std::max<int64_t>(row, 1), 4, 64);
    const Rows own = own_rows(workers_.size() / 2);
    const double least_share = slabs_.slab(own, 1).share;
    const bool copies = turn_.transport().repeats_tasks();
    double least = std::numeric_limits<double>::infinity();
    for (int64_t wanted = 1; wanted < (slabs_.is_wary ? 2 : 2 * slabs_.steps.count()); wanted *= 2) {
      const int64_t band = ceil_div(slabs_.steps.count(), bands(wanted));
      const Slabs::Slab slab = slabs_.slab(own, band);
      if (slab.share > 1.5 * least_share) break;
      double held = 0;
      int64_t edges = 0;
      for (const int id : written_) {
        held += static_cast<double>(count_of(needed(slab, id)));
        edges += count_of(halo(slab, id));
      }
      const auto count = static_cast<double>(bands(band));
      const double passes = static_cast<double>(bands(std::min(band, tiled))) + (copies ? count : 0);
      const double time = (seconds * slab.share) + (passes * seconds_of({.read = held})) +
                          ((count - 1) * 2 * (turn_.transport().costs().round + turn_.seconds_for(edges)));
      if (time < least) std::tie(least, band_) = std::tie(time, band);
    }
  }

  void hand_out(size_t position, BandJob job) {
    const Slabs::Slab& slab = parts_[position];
    Task& task = tasks_.emplace_back(workers_[position]);
    for (const int id : written_) {
      const Dense& x = memories_[id];
      const Intervals wanted = needed(slab, id);
      if (wanted.empty()) continue;
      // A share that was there before may have its space in common with another array's.
      const std::shared_ptr<Spread> spread = Spread::of(turn_, x);
      const bool is_fresh = spread->held_by(task.worker).empty();
      const Operand operand{.type = x.type,
                            .input = task.add_input(spread->bring(turn_, task.worker, wanted)),
                            .bytes = wanted};
      job.uses.push_back({id, operand, slab.origin * row_bytes(id), true, without(wanted, halo(slab, id)),
                          task.worker == kHere || (is_fresh && !turn_.transport().repeats_tasks())});
    }
    for (const int id : read_) {
      const Intervals wanted = needed(slab, id);
      if (!wanted.empty())
        job.uses.push_back({id, send(turn_, task, memories_[id], wanted), slab.origin * row_bytes(id)});
    }
    jobs_.push_back(std::move(job));
  }

  std::vector<Scalar> run_band(const std::vector<Scalar>& inputs, std::span<const Location> sites) {
    for (size_t i = 0; i < tasks_.size(); ++i) {
      jobs_[i].inputs = inputs;
      tasks_[i].assign(jobs_[i]);
      tasks_[i].outputs.clear();
      for (const BandJob::Use& use : jobs_[i].uses) {
        if (use.is_written) tasks_[i].outputs.push_back(turn_.new_share(workers_[i]));
      }
    }
    std::vector<Scalar> outputs = turn_.run<std::vector<Scalar>>(tasks_, sites)[0];
    for (size_t i = 0; i < tasks_.size(); ++i) {
      auto output = tasks_[i].outputs.begin();
      for (BandJob::Use& use : jobs_[i].uses) {
        if (!use.is_written) continue;
        tasks_[i].inputs[use.operand.input] = std::move(*output++);
        use.in_place |= !turn_.transport().repeats_tasks();
      }
    }
    return outputs;
  }

  /// Where these stored bytes are now.
  std::vector<Part> owners_of(int id, const Intervals& wanted) const {
    std::vector<Part> parts;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      Intervals own = common(wanted, bytes(id, parts_[i].own[id]));
      if (own.empty()) continue;
      const auto use = std::ranges::find(jobs_[i].uses, id, &BandJob::Use::memory);
      parts.push_back({tasks_[i].inputs[use->operand.input], std::move(own)});
    }
    return parts;
  }

  void exchange_halos() {
    // All come from the band's own results, so that no worker waits for another's exchange.
    std::vector<std::pair<Handle*, Handle>> widened;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      for (const BandJob::Use& use : jobs_[i].uses) {
        const Intervals edges = use.is_written ? halo(parts_[i], use.memory) : Intervals();
        if (edges.empty()) continue;
        Handle& share = tasks_[i].inputs[use.operand.input];
        widened.emplace_back(&share, turn_.assemble(workers_[i], share, owners_of(use.memory, edges), true));
      }
    }
    for (auto& [place, share] : widened) *place = std::move(share);
  }

  /// Fetches the results, or notes where they are.
  void settle() {
    for (const int id : written_) {
      const Dense& x = memories_[id];
      const Intervals stored = bytes(id, slabs_.grids[id].stored);
      std::vector<Part> away = owners_of(id, stored);
      std::erase_if(away, [](const Part& part) { return part.from->worker == kHere; });
      Residence* residence = residence_of(x);
      if (residence == nullptr) {
        turn_.assemble(kHere, Spread::of(turn_, x)->bring(turn_, kHere, all_of(id)), away);
        continue;
      }
      Spread::of(turn_, x)->bring(turn_, kHere, without(all_of(id), stored));
      residence->copy = nullptr;
      residence->remote = nullptr;
      residence->is_away = false;
      const std::shared_ptr<Spread> spread = Spread::of(turn_, x);
      for (const Part& part : away) {
        spread->add(part.from, part.bytes);
        spread->lose(part.bytes);
      }
    }
  }

  const Turn& turn_;
  const Slabs& slabs_;
  std::vector<Dense> memories_;
  std::vector<int> workers_;
  std::vector<int> read_;
  std::vector<int> written_;
  int64_t band_ = 1;

  // For each worker.
  std::vector<Slabs::Slab> parts_;
  std::vector<Task> tasks_;
  std::vector<BandJob> jobs_;
};

/// The order of such a sum follows from how the loop is optimised.
bool folds_floats(const loops::Program& program) {
  bool found = false;
  loops::for_each_statement(program.body, [&](const loops::Statement& s) {
    found |= s.kind == loops::Statement::Kind::Fold && is_float(program.variables[s.id]);
  });
  return found;
}

}  // namespace

std::optional<std::vector<Scalar>> run_loop(const runtime::LoopSource& source,
                                            const loops::Program& optimised, std::span<const Scalar> inputs,
                                            std::span<const Dense> memories, std::string& remark) {
  constexpr int64_t kLeastBytes = 32 << 10;  // Spares small loops the counting.
  const auto is_large = [](const Dense& x) { return x.buffer && bytes_of(x) >= kLeastBytes; };
  const std::shared_ptr<Cluster> cluster = Cluster::current();
  if (!cluster || !(std::ranges::any_of(memories, is_large) || Turn::could_be_worth(0)) ||
      loops::ScopExchange::current() != nullptr)
    return std::nullopt;
  const double seconds = seconds_of(loops::count_run(*source.program, inputs));
  if (!Turn::could_be_worth(seconds) && std::ranges::none_of(memories, is_away)) return std::nullopt;

  // Tiles hide the sweeps. Each worker then tiles its own slab.
  std::optional<loops::Program> plain;
  std::optional<Slabs> slabs = Slabs::of(optimised, inputs);
  if (!slabs && !folds_floats(*source.program)) {
    loops::tidy(plain.emplace(*source.program), source.kept);
    slabs = Slabs::of(*plain, inputs);
  }
  remark = "cluster: the loop stays in this process, since it cannot be cut by rows\n";
  if (!slabs || !source.kept.empty()) return std::nullopt;

  for (size_t id = 0; id < slabs->grids.size(); ++id) {
    const Dense& x = memories[id];
    slabs->grids[id].stored.count() > 0 && !fills_own_buffer(x) ? to_host_alone(x) : leave_device(x);
  }
  std::optional<Turn> turn = Turn::if_free(cluster);
  remark = "cluster: the loop stays in this process, since moving would cost more than it saves\n";
  if (!turn) return std::nullopt;
  SlabRun run(*turn, *slabs, memories);
  const std::optional<std::string> deal = run.deal_out(seconds);
  if (!deal) return std::nullopt;
  remark = *deal;
  return run.run(plain ? *plain : optimised, !plain, inputs);
}

}  // namespace tempe::cluster
