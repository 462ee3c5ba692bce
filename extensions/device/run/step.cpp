#include "run/step.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "run/residents.h"
#include "tempe/data/residence.h"

namespace tempe::device {
namespace {

struct NoRoom {};

class StepRun {
 public:
  StepRun(Processor& processor, const Lowered& lowered, std::span<const Dense> slots, const Axes& results,
          bool is_brief)
      : processor_(processor), lowered_(lowered), slots_(slots), results_(results), is_brief_(is_brief) {}

  bool run() {
    const auto succeeds = [&](const auto& work) { return std::visit(*this, work); };
    if (!std::ranges::all_of(lowered_.work, succeeds)) return false;
    for (const int slot : results_) adopt(slots_[slot], located_.at(slot).block);
    return true;
  }

  bool operator()(const Launch& launch) {
    std::vector<Located> buffers;
    buffers.reserve(launch.buffers.size());
    for (const Launch::Late& late : launch.buffers) buffers.push_back(locate(late.buffer));
    std::vector<int64_t> numbers = launch.numbers;
    for (const auto [slot, number] : launch.scalars) {
      to_host(slots_[slot]);
      numbers[number] = static_cast<int64_t>(Scalar::load(slots_[slot].type, slots_[slot].data).bits());
    }
    processor_.launch(launch, launch.groups, buffers, std::move(numbers));
    return true;
  }

  bool operator()(const Product& product) {
    const std::array all = {locate(product.a.buffer), locate(product.b.buffer), locate(product.c.buffer)};
    processor_.take_turn(
        all, [&] { libraries().multiply(product, all[0].address(), all[1].address(), all[2].address()); });
    return true;
  }

  bool operator()(const Factorisation& work) {
    const Located matrix = locate(work.matrix);
    int64_t bytes = 0;
    processor_.take_turn({}, [&] { bytes = libraries().factor_room(work, matrix.address()); });
    if (bytes == 0) return false;
    const std::array all = {matrix, work.sides > 0 ? locate(work.solutions) : matrix, allocate(bytes)};
    processor_.take_turn(
        all, [&] { libraries().factor(work, all[0].address(), all[1].address(), all[2].address()); });
    return read<int>(all[2]) == 0;
  }

  bool operator()(const RatioCheck& check) {
    const auto [least, greatest] = read<std::array<double, 2>>(locate(check.buffer));
    return std::isfinite(greatest) && greatest / check.ratio <= least;
  }

 private:
  Libraries& libraries() const { return dynamic_cast<Libraries&>(processor_.driver); }

  template <class T>
  T read(const Located& from) {
    T value{};
    processor_.download(from, reinterpret_cast<std::byte*>(&value), sizeof value);
    return value;
  }

  Located allocate(int64_t bytes) {
    Located room{allocate_or_evict(processor_, bytes)};
    if (!room.block) throw NoRoom();
    return room;
  }

  const Located& locate(int buffer) {
    Located& place = located_[buffer];
    if (place.block) return place;
    if (buffer < 0) return place = allocate(lowered_.temporaries[-1 - buffer]);
    const Dense& slot = slots_[buffer];
    if (std::ranges::count(results_, buffer) > 0) return place = allocate(slot.size() * size_of(slot.type));
    place = bring(processor_, slot, is_brief_);
    if (!place.block) throw NoRoom();
    return place;
  }

  Processor& processor_;
  const Lowered& lowered_;
  std::span<const Dense> slots_;
  const Axes& results_;
  bool is_brief_;
  std::map<int, Located> located_;
};

}  // namespace

bool run_step(Processor& processor, const Lowered& lowered, std::span<const Dense> slots, const Axes& results,
              bool is_brief) {
  try {
    return StepRun(processor, lowered, slots, results, is_brief).run();
  } catch (const NoRoom&) {
    return false;
  } catch (const Full&) {
    vacate(processor);
    return false;
  }
}

std::vector<const Launch*> launches_of(const Lowered& lowered) {
  std::vector<const Launch*> launches;
  for (const auto& work : lowered.work) {
    if (const auto* launch = std::get_if<Launch>(&work)) launches.push_back(launch);
  }
  return launches;
}

}  // namespace tempe::device
