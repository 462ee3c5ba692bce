#include "catalog/scheduler.h"

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "base/environment.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/names.h"
#include "catalog/schemes.h"
#include "catalog/table.h"
#include "catalog/topology.h"

namespace tempe::catalog {
namespace {

Table<Scheduler>& table() {
  static auto* const schedulers = [] {
    auto* all = new Table<Scheduler>;
    for (Scheduler& scheduler : builtin_schedulers()) all->add(std::move(scheduler));
    return all;
  }();
  return *schedulers;
}

std::string one_of(std::span<const std::string_view> choices, std::string_view kind,
                   const std::string& name) {
  std::string lower = lower_case(name);
  if (std::ranges::find(choices, lower) == choices.end())
    refuse_name(kind, name, {choices.begin(), choices.end()});
  return lower;
}

Scheduling checked(const Scheduling& wanted) {
  const Scheduler* scheduler = table().find(lower_case(wanted.scheduler));
  if (scheduler == nullptr) refuse_name("scheduler", wanted.scheduler, names_of(table().rows()));
  if (wanted.grain < 1) fail(ErrorKind::Value, "the grain size must be positive, not {}", wanted.grain);
  return {scheduler->name, one_of(kQueueLayouts, "queue layout", wanted.queues),
          one_of(kVictimChoices, "choice of victims", wanted.victims), wanted.grain, wanted.pin};
}

Scheduling from_environment() {
  return with_environment_variable("TEMPE_SCHEDULER", [](std::string_view name) {
    return name.empty() ? Scheduling() : checked({.scheduler = std::string(name)});
  });
}

struct Setting {
  ForkSafeMutex mutex;
  std::optional<Scheduling> value;
};

Setting& setting() {
  static auto* const only = new Setting;
  return *only;
}

/// The workers' places on the machine. A thread takes the free one nearest to where it runs, so that each
/// share of the blocks is run on the same node in every pass, which is the node that first wrote its pages.
class Seats {
 public:
  Seats(int count, bool placed) : cpus_(count), taken_(count), placed_(placed) {
    if (!placed) return;
    for (size_t seat = 0; seat < cpus_.size(); ++seat)
      cpus_[seat] = spread_cpus()[seat % spread_cpus().size()];
    std::ranges::stable_sort(cpus_, {}, &Cpu::node);
  }

  std::vector<int> nodes() const {
    std::vector<int> all(cpus_.size());
    std::ranges::transform(cpus_, all.begin(), &Cpu::node);
    return all;
  }

  int cpu(int seat) const { return cpus_[seat].number; }

  int take(int thread) {
    Cpu here;
    if (placed_) {
      const auto found = std::ranges::find(spread_cpus(), sched_getcpu(), &Cpu::number);
      if (found != spread_cpus().end()) here = *found;
    }
    for (int distance = 0;; ++distance) {
      for (size_t i = 0; i < cpus_.size(); ++i) {
        const size_t seat = (thread + i) % cpus_.size();
        const int away =
            (cpus_[seat].number != here.number ? 1 : 0) + (cpus_[seat].node != here.node ? 1 : 0);
        if (away <= distance && !taken_[seat].exchange(true)) return static_cast<int>(seat);
      }
    }
  }

 private:
  std::vector<Cpu> cpus_;
  std::vector<std::atomic<bool>> taken_;
  bool placed_;
};

/// Holds a scheduler to its promise, since a block that runs twice or never gives a wrong result.
class Ledger {
 public:
  Ledger(const std::string& scheduler, int64_t blocks) : scheduler_(scheduler), dealt_(blocks) {}

  void note(int64_t block) {
    if (block < 0 || block >= std::ssize(dealt_)) complain(block, "does not exist");
    if (dealt_[block].exchange(true, std::memory_order_relaxed)) complain(block, "was dealt twice");
  }

  void close() const {
    const auto missing = std::ranges::find_if(dealt_, [](const auto& dealt) { return !dealt; });
    if (missing != dealt_.end()) complain(missing - dealt_.begin(), "was never dealt");
  }

 private:
  [[noreturn]] void complain(int64_t block, std::string_view what) const {
    fail(ErrorKind::Value, "the scheduler `{}` is faulty: block {} of {} {}", scheduler_, block,
         dealt_.size(), what);
  }

  const std::string& scheduler_;
  std::vector<std::atomic<bool>> dealt_;
};

}  // namespace

void add(Scheduler scheduler) {
  check_row("scheduler", scheduler.name, scheduler.start != nullptr);
  scheduler.name = lower_case(scheduler.name);
  table().add(std::move(scheduler));
}

Scheduling scheduling() {
  const std::lock_guard<std::mutex> lock(setting().mutex);
  std::optional<Scheduling>& value = setting().value;
  return value ? *value : value.emplace(from_environment());
}

void configure(const Scheduling& scheduling) {
  Scheduling value = checked(scheduling);
  const std::lock_guard<std::mutex> lock(setting().mutex);
  setting().value = std::move(value);
}

void deal_blocks(int64_t blocks, int workers, const std::function<void(int64_t block, int worker)>& task) {
  if (blocks <= 1) return parallel_for(blocks, 1, task);
  // Placing smaller work would not repay the milliseconds that it takes to learn the topology.
  constexpr int64_t kWorthPlacing = 128;
  Workload work{.blocks = blocks, .scheduling = scheduling()};
  Seats seats(workers,
              work.scheduling.pin || (blocks >= kWorthPlacing && workers > 1 && has_several_nodes()));
  work.nodes = seats.nodes();
  const Dealer dealer = table().find(work.scheduling.scheduler)->start(work);
  Ledger ledger(work.scheduling.scheduler, blocks);

  std::atomic<bool> failed = false;
  parallel_for(workers, workers, [&](int64_t /*turn*/, int thread) {
    const int seat = seats.take(thread);
    std::optional<Pin> pin;
    // Other threads may be running pipelines on the CPUs that a smaller team would crowd onto.
    if (work.scheduling.pin)
      pin.emplace(workers >= settings().num_threads ? seats.cpu(seat) : sched_getcpu());
    try {
      for (Range chunk = dealer(seat); chunk.count > 0; chunk = dealer(seat)) {
        for (int64_t i = 0; i < chunk.count; ++i) {
          if (failed) return;
          check_interrupt();
          const int64_t block = chunk.start + (i * chunk.step);
          ledger.note(block);
          task(block, thread);
        }
      }
    } catch (...) {
      failed = true;
      throw;
    }
  });
  ledger.close();
}

}  // namespace tempe::catalog
