#include "cluster/share.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/settings.h"

namespace tempe::cluster {
namespace {

constexpr int64_t kLine = 64;  // Kernels take an array to begin on a cache line.

}  // namespace

Space::Space(std::shared_ptr<Buffer> buffer, std::byte* origin, Interval span)
    : buffer_(std::move(buffer)), origin_(origin), span_(span) {}

std::shared_ptr<Space> Space::in_memory(Interval span) {
  span = {(span.begin & -kLine) - kLine, span.end + kLine};
  std::shared_ptr<Buffer> buffer = Buffer::allocate(span.size());
  auto* origin = std::bit_cast<std::byte*>(std::bit_cast<int64_t>(buffer->data()) - span.begin);
  return std::make_shared<Space>(std::move(buffer), origin, span);
}

std::shared_ptr<Space> Space::with_margin(Interval span) {
  const int64_t margin = span.size() / 32;
  return in_memory({span.begin - margin, span.end + margin});
}

std::shared_ptr<Space> Space::make(Interval span, int64_t reserve) {
  // Many shares in a row must still leave room to work on them.
  const int64_t budget = settings().memory;
  const int64_t free = budget - memory_use().current - reserve;
  if (span.size() <= std::min(free / 3 * 2, std::max(free - (budget / 4), budget / 1024)))
    return with_margin(span);
  return in_file(span);
}

std::shared_ptr<Space> Space::in_file(Interval span) {
  // Holes in a file cost nothing, so it has room for whatever comes later, and is never copied.
  auto space =
      std::make_shared<Space>(nullptr, nullptr, Interval{std::min<int64_t>(span.begin, 0), INT64_MAX});
  space->file_ = std::make_unique<io::ScratchFile>();
  return space;
}

std::byte* Space::at(int64_t offset) const {
  return file_ ? nullptr : std::bit_cast<std::byte*>(std::bit_cast<int64_t>(origin_) + offset);
}

void Space::read(int64_t offset, int64_t bytes, void* target) const {
  if (file_) return file_->read(offset - span_.begin, bytes, target);
  std::memcpy(target, at(offset), bytes);
}

void Space::read_ahead(int64_t offset, int64_t bytes) const {
  if (file_) file_->read_ahead(offset - span_.begin, bytes);
}

void Space::write(int64_t offset, int64_t bytes, const void* source) {
  if (file_) return file_->write(offset - span_.begin, bytes, source);
  std::memcpy(at(offset), source, bytes);
}

Share Share::widened(const Intervals& more) const {
  Share wider{space, joined(held, more)};
  if (space && space->covers(span_of(wider.held))) return wider;
  wider.space = Space::make(span_of(wider.held));
  if (space) copy(*space, held, *wider.space);
  return wider;
}

Dense Share::view(int64_t offset, Dense layout) const {
  std::shared_ptr<Space> memory = space;
  if (!space || !space->is_in_memory()) {
    memory = Space::in_memory(span_of(held));
    if (space) copy(*space, held, *memory);
  }
  layout.data = memory->at(offset);
  layout.buffer = Buffer::borrow(layout.data, std::move(memory));
  return layout;
}

void in_batches(const Intervals& bytes, const std::function<void(const Intervals&)>& work, int64_t most) {
  Intervals batch;
  int64_t room = most;
  for (Interval rest : bytes) {
    while (rest.size() > 0) {
      batch.push_back({rest.begin, std::min(rest.end, rest.begin + room)});
      rest.begin = batch.back().end;
      room -= batch.back().size();
      if (room > 0) continue;
      work(std::exchange(batch, {}));
      room = most;
    }
  }
  if (!batch.empty()) work(batch);
}

std::string pack(const Space& from, const Intervals& bytes) {
  std::string packed(count_of(bytes), '\0');
  char* next = packed.data();
  for (const Interval& part : bytes)
    from.read(part.begin, part.size(), std::exchange(next, next + part.size()));
  return packed;
}

void unpack(std::string_view packed, const Intervals& bytes, Space& into) {
  const char* next = packed.data();
  for (const Interval& part : bytes)
    into.write(part.begin, part.size(), std::exchange(next, next + part.size()));
}

void copy(const Space& from, const Intervals& bytes, Space& into) {
  if (!from.is_in_memory())
    return in_batches(bytes, [&](const Intervals& batch) { unpack(pack(from, batch), batch, into); });
  for (const Interval& part : bytes) into.write(part.begin, part.size(), from.at(part.begin));
}

}  // namespace tempe::cluster
