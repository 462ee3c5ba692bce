#include "run/processor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <fstream>

#include "tempe/base/environment.h"
#include "tempe/base/error.h"
#include "tempe/base/parallel.h"
#include "tempe/base/settings.h"
#include "tempe/base/shape.h"
#include "tempe/base/spans.h"

namespace tempe::device {
namespace {

constexpr int kMostCopiers = 12;  // Enough to keep any link busy.
constexpr int64_t kPoolSlack = 16 << 20;

/// Sizes within a sixteenth of each other share their blocks.
int64_t size_class(int64_t bytes) {
  return round_up(
      bytes, std::clamp<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(bytes)) / 16, 512, 32 << 20));
}

void write_source(const Launch& launch, Language language, const std::string& source) {
  const std::optional<std::filesystem::path> folder = kernel_folder();
  if (!folder) return;
  const std::filesystem::path file = *folder / (launch.name + (language == Language::Cuda ? ".cu" : ".cl"));
  if (!(std::ofstream(file) << source << std::flush))
    fail(ErrorKind::File, "TEMPE_KERNELS: cannot write {:?}", file.string());
}

}  // namespace

std::optional<std::filesystem::path> kernel_folder() {
  std::filesystem::path folder = environment_variable("TEMPE_KERNELS");
  if (folder.empty()) return std::nullopt;
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem)
    fail(ErrorKind::File, "TEMPE_KERNELS: cannot make the folder {:?}: {}", folder.string(),
         problem.message());
  return folder;
}

Block::~Block() {
  if (is_forked) return;
  if (lender) {
    try {
      processor.wait(turn);   // Its owner may use it for something else at once.
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next use of the device says so.
    }
    return;
  }
  const std::scoped_lock lock(processor.mutex_);
  processor.in_use_ -= bytes;
  processor.pool_.emplace(bytes, std::pair(memory, turn.load()));
}

int64_t Processor::capacity() {
  sized_([&] {
    const auto [free, largest] = driver.memory();
    const int64_t allowed = with_environment_variable("TEMPE_DEVICE_MEMORY", [](std::string_view limit) {
      return limit.empty() ? INT64_MAX : parse_bytes(limit);
    });
    capacity_ = std::min(free - (free / 16), allowed);
    largest_ = std::min(largest, capacity_);
  });
  return capacity_;
}

int64_t Processor::largest() {
  capacity();
  return largest_;
}

void Processor::empty_pool() {
  if (!pool_.empty()) wait();
  wait_for_borrowers();
  for (; !pool_.empty(); pool_.erase(pool_.begin())) {
    held_ -= pool_.begin()->first;
    driver.release(pool_.begin()->second.first);
  }
}

void Processor::trim() {
  const std::scoped_lock lock(mutex_);
  empty_pool();
}

std::shared_ptr<Block> Processor::allocate(int64_t bytes) {
  if (bytes > largest()) return nullptr;
  bytes = std::min(size_class(bytes), largest_);
  const std::scoped_lock lock(mutex_);
  std::pair<Memory, uint64_t> found;
  if (const auto pooled = pool_.lower_bound(bytes); pooled != pool_.end() && pooled->first == bytes) {
    found = pool_.extract(pooled).mapped();
  } else {
    if (in_use_ + bytes > capacity_) return nullptr;
    // Sizes that change would fill the device with blocks that nothing fits, and other programs need it too.
    const int64_t most_held = (2 * std::max(most_in_use_, in_use_ + bytes)) + kPoolSlack;
    if (held_ + bytes <= std::min(capacity_, most_held)) found.first = driver.allocate(bytes);
    if (found.first == 0) {
      empty_pool();
      found.first = driver.allocate(bytes);
    }
    if (found.first == 0) return nullptr;
    held_ += bytes;
  }
  most_in_use_ = std::max(most_in_use_, in_use_ += bytes);
  return std::make_shared<Block>(*this, found.first, bytes, found.second);
}

/// One thread's copies. It has two under way, so that it packs or unpacks one while the link moves the other.
class Processor::Lane {
 public:
  explicit Lane(Processor& processor) : processor_(processor) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// After an error, a copy that is still under way must not land in the block's next holder.
  ~Lane() {
    arrival_ = {};
    try {
      complete();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is on its way.
    }
  }

  void start(std::byte* host, Address there, int64_t bytes, bool to_device) {
    std::unique_ptr<Channel> channel = take_channel();
    if (to_device) std::memcpy(channel->data(), host, bytes);
    channel->copy(there, bytes, to_device);
    complete();
    channel_ = std::move(channel);
    arrival_ = {to_device ? nullptr : host, to_device ? 0 : static_cast<size_t>(bytes)};
  }

  void complete() {
    if (!channel_) return;
    channel_->wait();
    std::copy_n(channel_->data(), arrival_.size(), arrival_.data());
    const std::scoped_lock lock(processor_.mutex_);
    processor_.channels_.push_back(std::move(channel_));
  }

 private:
  std::unique_ptr<Channel> take_channel() {
    std::unique_lock lock(processor_.mutex_);
    if (processor_.channels_.empty()) {
      lock.unlock();
      return processor_.driver.open_channel();
    }
    std::unique_ptr<Channel> channel = std::move(processor_.channels_.back());
    processor_.channels_.pop_back();
    return channel;
  }

  Processor& processor_;
  std::unique_ptr<Channel> channel_;
  std::span<std::byte> arrival_;
};

void Processor::transfer(std::byte* host, const Located& there, int64_t bytes, bool to_device,
                         bool on_threads) {
  wait(there.block->turn);
  if (to_device) wait_for_borrowers();
  const Span span([&] {
    Subject subject{.activity = Activity::Copy,
                    .name = to_device ? "from the host" : "to the host",
                    .device = driver.name};
    (to_device ? subject.work.written : subject.work.read) = static_cast<double>(bytes);
    return subject;
  });
  const InterruptPause pause;  // The caller may hold a lock, and half a copy is of no use.
  const int64_t pieces = ceil_div(bytes, Channel::kBytes);
  const int threads = on_threads ? std::min(settings().num_threads, kMostCopiers) : 1;
  std::deque<Lane> lanes;
  while (std::ssize(lanes) < std::min<int64_t>(threads, pieces)) lanes.emplace_back(*this);
  const auto move = [&](int64_t piece, int lane) {
    const int64_t first = piece * Channel::kBytes;
    lanes[lane].start(host + first, {there.block->memory, there.offset + first},
                      std::min(Channel::kBytes, bytes - first), to_device);
  };
  if (lanes.size() > 1) {
    parallel_for(pieces, static_cast<int>(lanes.size()), move);
    return parallel_for(std::ssize(lanes), [&](int64_t lane) { lanes[lane].complete(); });
  }
  for (int64_t piece = 0; piece < pieces; ++piece) move(piece, 0);
  std::ranges::for_each(lanes, &Lane::complete);
}

void Processor::upload(const std::byte* from, const Located& to, int64_t bytes) {
  transfer(const_cast<std::byte*>(from), to, bytes, true, true);
}

void Processor::download(const Located& from, std::byte* to, int64_t bytes, bool on_threads) {
  transfer(to, from, bytes, false, on_threads);
}

void* Processor::load(const Launch& launch) {
  const std::scoped_lock lock(loading_);
  void*& kernel = kernels_[launch.name];
  if (kernel != nullptr) return kernel;
  const Span span(Activity::Compile, "building kernels for a device");
  const Language language = driver.traits().language;
  const std::string source = std::string(prelude(language)) + launch.text;
  write_source(launch, language, source);
  return kernel = driver.load(launch, source);
}

bool Processor::has_loaded(const Launch& launch) {
  const std::scoped_lock lock(loading_);
  const auto found = kernels_.find(launch.name);
  return found != kernels_.end() && found->second != nullptr;
}

void Processor::launch(const Launch& launch, int64_t groups, std::span<const Located> buffers,
                       std::vector<int64_t> numbers) {
  void* kernel = load(launch);
  std::vector<Memory> memories;
  for (size_t i = 0; i < buffers.size(); ++i) {
    memories.push_back(buffers[i].block->memory);
    numbers[launch.buffers[i].number] = buffers[i].offset;
  }
  take_turn(buffers, [&] { driver.launch(kernel, groups, launch.threads, memories, numbers); });
}

void Processor::take_turn(std::span<const Located> buffers, const std::function<void()>& start) {
  wait_for_borrowers();
  const std::scoped_lock lock(launching_);
  const auto count = [&] {
    const uint64_t turn = ++started_;
    for (const Located& buffer : buffers) buffer.block->turn = turn;
  };
  try {
    start();
  } catch (...) {
    count();  // A library may have queued part of its work.
    throw;
  }
  count();
}

void Processor::wait(uint64_t turn) {
  const uint64_t started = started_;
  uint64_t finished = finished_;
  if (std::min(turn, started) <= finished) return;
  driver.finish();
  while (finished < started && !finished_.compare_exchange_weak(finished, started)) continue;
}

std::shared_ptr<void> Processor::lend(std::shared_ptr<Block> block) {
  wait(block->turn);
  return {this, [block = std::move(block)](Processor* processor) { ++processor->returned_; }};
}

void Processor::wait_for_borrowers() {
  const uint64_t returned = returned_;
  if (returned == settled_) return;
  driver.finish_others();
  settled_ = returned;
}

}  // namespace tempe::device
