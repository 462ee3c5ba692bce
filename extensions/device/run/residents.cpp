#include "run/residents.h"

#include <pthread.h>

#include <algorithm>
#include <list>

#include "tempe/base/error.h"
#include "tempe/data/overlap.h"
#include "tempe/data/residence.h"

namespace tempe::device {
namespace {

class Resident;

/// Its mutex is taken after a resident's, or else that one is only tried.
struct Registry {
  std::mutex mutex;
  std::list<Resident*> by_use;  ///< Those that have a block, the one used longest ago first.
};

Registry& registry() {
  static auto* const all = new Registry;
  return *all;
}

class Resident : public DeviceCopy {
 public:
  Resident(Residence& residence, std::byte* host) : residence_(residence), host_(host) {}
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;

  ~Resident() override {
    if (is_forked) return;
    const std::scoped_lock lock(mutex);
    hold(nullptr);
  }

  void fetch() override {
    if (is_forked) fail(ErrorKind::Value, "this array is on a device of the parent process");
    const std::scoped_lock lock(mutex);
    write_back();
  }

  // The rest need the mutex.

  void write_back(bool on_threads = true) {
    if (!residence_.is_stale) return;
    block->processor.download({block}, host_, residence_.bytes, on_threads);
    residence_.is_stale = false;
  }

  /// It counts as a use.
  void hold(std::shared_ptr<Block> other) {
    const std::scoped_lock lock(registry().mutex);
    std::list<Resident*>& all = registry().by_use;
    if (block) all.erase(place_);
    std::swap(block, other);
    if (block) place_ = all.insert(all.end(), this);
  }

  std::mutex mutex;
  std::shared_ptr<Block> block;  ///< It changes only under the registry's mutex too.
  double rent = 0;

 private:
  Residence& residence_;
  std::byte* host_;
  std::list<Resident*>::iterator place_;
};

Resident& resident_of(Residence& residence, const Dense& x) {
  const std::scoped_lock lock(registry().mutex);
  if (!residence.copy) residence.copy = std::make_unique<Resident>(residence, x.buffer->data());
  return static_cast<Resident&>(*residence.copy);
}

/// False if all are in use.
bool evict_one(Processor& processor) {
  std::unique_lock listed(registry().mutex);
  for (Resident* resident : registry().by_use) {
    if (&resident->block->processor != &processor || resident->block->lender) continue;
    const std::unique_lock lock(resident->mutex, std::try_to_lock);
    if (!lock || resident->block.use_count() > 1) continue;
    listed.unlock();
    resident->write_back();
    resident->hold(nullptr);
    return true;
  }
  return false;
}

Located copy_span(Processor& processor, const Dense& x) {
  to_host(x);
  const std::span<std::byte> span = memory_span(x);
  Located copy{allocate_or_evict(processor, std::max<int64_t>(1, std::ssize(span)))};
  if (copy.block) processor.upload(span.data(), copy, std::ssize(span));
  copy.offset = x.data - span.data();
  return copy;
}

void before_fork() {
  registry().mutex.lock();
  for (Resident* resident : registry().by_use) {
    const std::unique_lock lock(resident->mutex, std::try_to_lock);
    try {
      if (lock && !is_forked) resident->write_back(false);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever reads the array is told.
    }
  }
}

}  // namespace

std::shared_ptr<Block> allocate_or_evict(Processor& processor, int64_t bytes) {
  std::shared_ptr<Block> block = processor.allocate(bytes);
  while (!block && bytes <= processor.largest() && evict_one(processor)) block = processor.allocate(bytes);
  return block;
}

void vacate(Processor& processor) {
  while (evict_one(processor)) continue;
  processor.trim();
}

Located bring(Processor& processor, const Dense& x, bool is_brief) {
  Residence* residence = residence_of(x);
  if (residence == nullptr || residence->bytes == 0) return copy_span(processor, x);
  Resident& resident = resident_of(*residence, x);
  std::unique_lock lock(resident.mutex);
  std::shared_ptr<Block> block = resident.block;
  if (!block || &block->processor != &processor) {
    const bool is_whole = 2 * std::ssize(memory_span(x)) > residence->bytes;
    const bool has_room = processor.in_use() + residence->bytes <= processor.capacity() / 2;
    const bool stays =
        !block && (is_whole || has_room || (!is_brief && residence->bytes <= processor.capacity() / 2));
    block = stays ? allocate_or_evict(processor, residence->bytes) : nullptr;
    if (!block) {
      lock.unlock();
      return copy_span(processor, x);
    }
    processor.upload(x.buffer->data(), {block}, residence->bytes);
  }
  resident.hold(block);
  return {std::move(block), x.data - x.buffer->data()};
}

Located bring_to_change(Processor& processor, const Dense& x) {
  if (Residence* residence = residence_of(x)) {
    const Resident& resident = resident_of(*residence, x);
    std::unique_lock lock(registry().mutex);
    const bool is_unfit =
        resident.block && (resident.block->lender || &resident.block->processor != &processor);
    lock.unlock();
    if (is_unfit) to_host_alone(x);
  }
  return bring(processor, x);
}

void take_changes(const Dense& x, const Located& changed) {
  if (Residence* residence = residence_of(x)) {
    Resident& resident = resident_of(*residence, x);
    const std::scoped_lock lock(resident.mutex);
    if (resident.block == changed.block) {
      residence->is_stale = true;
      return;
    }
  }
  const std::span<std::byte> span = memory_span(x);
  changed.block->processor.download({changed.block}, span.data(), std::ssize(span));
}

bool can_be_changed(const Dense& x) {
  return residence_of(x) != nullptr || std::ssize(memory_span(x)) == x.size() * size_of(x.type);
}

bool spans_meet(const Dense& a, const Dense& b) {
  const std::span<std::byte> x = memory_span(a);
  const std::span<std::byte> y = memory_span(b);
  return std::less()(x.data(), y.data() + y.size()) && std::less()(y.data(), x.data() + x.size());
}

void adopt(const Dense& x, std::shared_ptr<Block> block) {
  Residence* residence = residence_of(x);
  if (residence == nullptr) return block->processor.download({block}, x.data, x.size() * size_of(x.type));
  Resident& resident = resident_of(*residence, x);
  const std::scoped_lock lock(resident.mutex);
  residence->is_stale = true;
  resident.hold(std::move(block));
}

Whereabouts whereabouts(const Dense& x) {
  const Residence* residence = residence_of(x);
  if (residence == nullptr) return {.bytes = std::ssize(memory_span(x))};
  const std::scoped_lock lock(registry().mutex);
  const auto* resident = static_cast<const Resident*>(residence->copy.get());
  Processor* processor = resident != nullptr && resident->block ? &resident->block->processor : nullptr;
  return {processor, residence->is_stale, true, residence->bytes};
}

double charge_rent(const Dense& x, double seconds) {
  Resident& resident = resident_of(*residence_of(x), x);
  const std::scoped_lock lock(resident.mutex);
  return resident.rent += seconds;
}

void prepare_for_forks() {
  static const int registered = pthread_atfork(
      before_fork, [] { registry().mutex.unlock(); },
      [] {
        is_forked = true;
        registry().mutex.unlock();
      });
  expect(registered == 0, "room for a handler of forks");
}

}  // namespace tempe::device
