#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cluster/intervals.h"
#include "io/file.h"

namespace tempe::cluster {

/// Room for a span of an array's bytes, which keep their offsets in the whole array.
class Space final : public io::Readable, public io::Writable {
 public:
  static std::shared_ptr<Space> in_memory(Interval span);
  /// Likewise, with room for the neighbours' edges.
  static std::shared_ptr<Space> with_margin(Interval span);
  /// Likewise if the budget less `reserve` allows, or else in a scratch file.
  static std::shared_ptr<Space> make(Interval span, int64_t reserve = 0);
  static std::shared_ptr<Space> in_file(Interval span);
  /// Memory in which offset 0 is at `origin`. Without a buffer, the caller keeps it alive.
  Space(std::shared_ptr<Buffer> buffer, std::byte* origin, Interval span);

  bool covers(Interval span) const { return span_.begin <= span.begin && span.end <= span_.end; }
  bool is_in_memory() const { return !file_; }
  /// Null in a file.
  std::byte* at(int64_t offset) const;

  void read(int64_t offset, int64_t bytes, void* target) const override;
  void read_ahead(int64_t offset, int64_t bytes) const override;
  void write(int64_t offset, int64_t bytes, const void* source) override;

 private:
  std::shared_ptr<Buffer> buffer_;
  std::byte* origin_;
  Interval span_;
  std::unique_ptr<io::ScratchFile> file_;
};

/// The bytes of an array that one process has. They never change, so shares may have one space.
struct Share {
  std::shared_ptr<Space> space;
  Intervals held;

  /// With room for more bytes too, which the caller then writes.
  Share widened(const Intervals& more) const;

  /// `layout`, with its first element at that offset. Bytes in a file are loaded.
  Dense view(int64_t offset, Dense layout) const;
};

/// Calls `work` on so many of the bytes at a time.
void in_batches(const Intervals& bytes, const std::function<void(const Intervals&)>& work,
                int64_t most = 4 << 20);

/// The bytes, with nothing between them.
std::string pack(const Space& from, const Intervals& bytes);
void unpack(std::string_view packed, const Intervals& bytes, Space& into);
void copy(const Space& from, const Intervals& bytes, Space& into);

}  // namespace tempe::cluster
