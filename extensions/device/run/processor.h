#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "drivers/driver.h"
#include "tempe/base/once.h"

namespace tempe::device {

class Processor;

/// Memory on a device. It goes back to the pool with its last holder.
struct Block {
  Block(Processor& processor, Memory memory, int64_t bytes, uint64_t turn,
        std::shared_ptr<void> lender = nullptr)
      : processor(processor), memory(memory), bytes(bytes), turn(turn), lender(std::move(lender)) {}
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  Processor& processor;
  Memory memory;
  int64_t bytes;
  std::atomic<uint64_t> turn;    ///< Of the last launch that has used it.
  std::shared_ptr<void> lender;  ///< If it is another library's.
};

/// Where an array's first element is, with what keeps it there.
struct Located {
  std::shared_ptr<Block> block;
  int64_t offset = 0;  ///< In bytes.

  Address address() const { return {block->memory, offset}; }
};

/// One device: its pool of memory, its copies and its kernels. Launches return at once, and whoever needs a
/// block waits for that block's last. Any thread may call it.
class Processor {
 public:
  explicit Processor(Driver& driver) : driver(driver) {}

  /// The bytes that Tempe may take: `TEMPE_DEVICE_MEMORY`, or most of what was free at the start.
  int64_t capacity();
  /// The most that one allocation can have.
  int64_t largest();
  /// Leaves out what waits in the pool.
  int64_t in_use() const { return in_use_; }

  /// Null if there is no room.
  std::shared_ptr<Block> allocate(int64_t bytes);

  /// Gives the driver back what waits in the pool.
  void trim();

  /// Both return when it is done. Threads pack pinned buffers while others are under way.
  void upload(const std::byte* from, const Located& to, int64_t bytes);
  void download(const Located& from, std::byte* to, int64_t bytes, bool on_threads = true);

  /// Compiles it, unless it is there.
  void* load(const Launch& launch);
  bool has_loaded(const Launch& launch);

  /// `numbers` is complete but for where the `buffers` start.
  void launch(const Launch& launch, int64_t groups, std::span<const Located> buffers,
              std::vector<int64_t> numbers);
  /// Has `start` put work on these buffers into the queue of the kernels.
  void take_turn(std::span<const Located> buffers, const std::function<void()>& start);
  void wait(uint64_t turn = UINT64_MAX);

  /// Keeps a block for another library. That lets go as soon as it has started its kernels, on any queue, so
  /// whatever Tempe next writes to the device waits for them.
  std::shared_ptr<void> lend(std::shared_ptr<Block> block);

  Driver& driver;

 private:
  friend struct Block;
  class Lane;

  void transfer(std::byte* host, const Located& there, int64_t bytes, bool to_device, bool on_threads);
  void empty_pool();
  void wait_for_borrowers();

  Once sized_;
  int64_t capacity_ = 0;
  int64_t largest_ = 0;
  std::atomic<int64_t> in_use_ = 0;

  std::mutex mutex_;
  int64_t held_ = 0;  ///< In use, or in the pool.
  int64_t most_in_use_ = 0;
  std::multimap<int64_t, std::pair<Memory, uint64_t>> pool_;  ///< By size, each with its last turn.
  std::vector<std::unique_ptr<Channel>> channels_;

  std::mutex loading_;
  std::unordered_map<std::string, void*> kernels_;

  std::mutex launching_;
  std::atomic<uint64_t> started_ = 0;
  std::atomic<uint64_t> finished_ = 0;

  std::atomic<uint64_t> returned_ = 0;  ///< Loans that have ended.
  std::atomic<uint64_t> settled_ = 0;   ///< Those whose borrowers' kernels are known to be done.
};

/// Whether this is the child of a process that had opened a device. No driver works there.
inline std::atomic<bool> is_forked = false;

}  // namespace tempe::device
