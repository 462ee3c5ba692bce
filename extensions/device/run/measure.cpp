#include "run/measure.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>

#include "emit/emit_kernel.h"
#include "run/residents.h"
#include "run/step.h"
#include "tempe/base/error.h"
#include "tempe/base/settings.h"

namespace tempe::device {
namespace {

constexpr int kChain = 128;  // Additions and multiplications for each element, in the test of arithmetic.

/// The least of a few, after one that warms up.
template <class F>
double seconds_of(const F& f) {
  double least = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < 4; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    f();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (trial > 0) least = std::min(least, taken.count());
  }
  return least;
}

class Meter {
 public:
  explicit Meter(Processor& processor)
      : processor_(processor),
        bytes_(std::min({int64_t{processor.driver.traits().units} << 22, processor.capacity() / 4,
                         settings().memory / 8}) /
               8 * 8),
        data_(Dense::allocate(DType::U8, {bytes_})) {
    std::memset(data_.data, 0, bytes_);
  }

  throughput::Limits run() {
    const Located there = bring(processor_, data_);
    need_room(there.block != nullptr);
    const auto bytes = static_cast<double>(bytes_);
    throughput::Limits limits{.memory = static_cast<double>(processor_.capacity())};
    limits.to_device = bytes / seconds_of([&] { processor_.upload(data_.data, there, bytes_); });
    limits.from_device = bytes / seconds_of([&] { processor_.download(there, data_.data, bytes_); });
    limits.latency = time(DType::U64, 1, 0, false);
    limits.copy_bandwidth = 2 * bytes / time(DType::U64, bytes_ / 8, 0, false);
    limits.read_bandwidth = bytes / time(DType::U64, bytes_ / 8, 0, true);
    // Each operation takes as long as a multiply-add, which counts as two.
    const int64_t count = bytes_ / 32;
    const auto rate = [&](DType type) {
      return 4.0 * kChain * static_cast<double>(count) / time(type, count, kChain, false);
    };
    limits.f32_rate = rate(DType::F32);
    if (processor_.driver.traits().has_f64) limits.f64_rate = rate(DType::F64);
    return limits;
  }

 private:
  void need_room(bool has_room) const {
    if (!has_room) fail(ErrorKind::Memory, "{} has no memory to be measured with", processor_.driver.name);
  }

  double time(DType type, int64_t count, int chain, bool sums) {
    Kernel kernel({count});
    const int element = kernel.load(type, {0, 0, {1}});
    int value = element;
    for (int link = 0; link < chain; ++link)
      value = kernel.map(ScalarOp::Add, {kernel.map(ScalarOp::Mul, {value, value}), element});
    if (sums)
      value = kernel.add({.kind = Term::Kind::Reduce, .type = type, .operands = {value}, .reduced = 1});
    Lowered lowered;
    kernel.outputs.push_back(
        {value, {lowered.add_temporary(type, count), 0, {sums ? 0 : 1}}, sums ? LoopSet{0} : 1});
    add_kernel(std::move(kernel), processor_.driver.traits(), lowered);
    return seconds_of([&] {
      need_room(run_step(processor_, lowered, {&data_, 1}, {}, false));
      processor_.wait();
    });
  }

  Processor& processor_;
  int64_t bytes_;
  Dense data_;
};

}  // namespace

throughput::Limits limits_of(Processor& processor) {
  const Driver& driver = processor.driver;
  return throughput::cached_limits(
      fmt::format("{} {}, {} threads", driver.name, driver.description, settings().num_threads),
      [&] { return Meter(processor).run(); });
}

}  // namespace tempe::device
