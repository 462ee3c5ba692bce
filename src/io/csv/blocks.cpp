#include "io/csv/blocks.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tempe::io::csv {
namespace {

constexpr int64_t kPieceBytes = 128 << 10;
constexpr int64_t kBlockBytes = 2 << 20;
/// Each column of a piece has a fixed cost, which many rows must share.
constexpr int64_t kPieceBytesPerColumn = 1 << 10;
constexpr int64_t kMaxPieceBytes = 8 << 20;
/// How far past its block a piece is read, to find the end of the last row.
constexpr int64_t kOverhang = 2 << 10;
constexpr int64_t kGuessBytes = 8 << 10;

/// Whether the text starts inside quotes, by the first run of quotes that can only open or only close.
bool starts_in_quotes(std::string_view text, char separator) {
  const auto is_stop = [&](char c) { return c == separator || is_line_end(c); };
  bool flipped = false;
  for (size_t at = text.find('"'); at != std::string_view::npos;) {
    const size_t after = text.find_first_not_of('"', at);
    if (after == std::string_view::npos) break;
    if ((after - at) % 2 == 1) {
      if (at > 0 && is_stop(text[at - 1]) != is_stop(text[after])) return is_stop(text[after]) != flipped;
      flipped = !flipped;
    }
    at = text.find('"', after);
  }
  return false;
}

/// The offset past the first line end that seems to lie outside quotes.
std::optional<int64_t> guess_record_start(std::string_view text, char separator) {
  bool in_quotes = starts_in_quotes(text, separator);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_quotes = !in_quotes;
    if (!in_quotes && is_line_end(text[i])) return i + 1;
  }
  return std::nullopt;
}

}  // namespace

BlockReader::BlockReader(const InputFile& file, const TableLayout& layout, int64_t columns,
                         const Stretch& stretch)
    : text_(file),
      layout_(layout),
      piece_bytes_(std::clamp(columns * kPieceBytesPerColumn, kPieceBytes, kMaxPieceBytes)),
      block_bytes_(std::max(kBlockBytes, piece_bytes_)),
      start_(stretch.is_sure ? stretch.begin : guess_start(stretch.begin).value_or(stretch.limit)),
      limit_(stretch.limit),
      last_settled_{.end = start_, .is_last = start_ >= limit_} {}

std::optional<int64_t> BlockReader::end() {
  const std::scoped_lock lock(mutex_);
  return last_settled_.is_last ? std::optional(last_settled_.end) : std::nullopt;
}

std::optional<int64_t> BlockReader::read_next(RowConsumer& consumer) {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (last_settled_.is_last) return std::nullopt;
  if (idle_.empty()) idle_.push_back(std::make_unique<Rows>());
  std::unique_ptr<Rows> rows = std::move(idle_.back());
  idle_.pop_back();
  const int64_t index = claimed_++;
  lock.unlock();
  try {
    const std::optional<int64_t> result = read_block(index, *rows, consumer);
    const std::scoped_lock returning(mutex_);
    idle_.push_back(std::move(rows));
    return result;
  } catch (...) {
    lock.lock();
    if (!failure_) failure_ = std::current_exception();
    turn_.notify_all();
    throw;
  }
}

std::optional<int64_t> BlockReader::read_block(int64_t index, Rows& rows, RowConsumer& consumer) {
  const int64_t begin = start_ + index * block_bytes_;
  std::optional<Extent> extent;
  std::unique_lock lock(mutex_);
  if (settled_ < index) {
    lock.unlock();
    extent = read_from_guess(begin, rows, consumer);
    lock.lock();
    turn_.wait(lock, [&] { return settled_ == index || last_settled_.is_last || failure_; });
  }
  if (failure_) std::rethrow_exception(failure_);
  if (last_settled_.is_last) return std::nullopt;
  const int64_t start = last_settled_.end;
  lock.unlock();

  if (!extent || extent->start != start) {
    consumer.forget();
    extent = read(start, limit_of(begin), true, rows, consumer);
  }
  text_.file().check_unchanged();
  text_.release(begin + block_bytes_ - 1);
  lock.lock();
  last_settled_ = extent.value();
  last_settled_.is_last |= last_settled_.end >= limit_;
  ++settled_;
  turn_.notify_all();
  return index;
}

std::optional<int64_t> BlockReader::guess_start(int64_t begin) {
  for (const int64_t bytes : {kGuessBytes, piece_bytes_}) {
    if (const auto start = guess_record_start(text_.read(begin - 1, bytes), layout_.style.separator))
      return begin - 1 + *start;
  }
  return std::nullopt;
}

std::optional<BlockReader::Extent> BlockReader::read_from_guess(int64_t begin, Rows& rows,
                                                                RowConsumer& consumer) {
  const std::optional<int64_t> start = guess_start(begin);
  try {
    return start ? read(*start, limit_of(begin), false, rows, consumer) : std::nullopt;
  } catch (const Flaw&) {
    return std::nullopt;
  }
}

/// Unless it is `sure` of the start, it gives up on a long record, which may be no more than a misread quote.
std::optional<BlockReader::Extent> BlockReader::read(int64_t start, int64_t limit, bool sure, Rows& rows,
                                                     RowConsumer& consumer) {
  Records& records = rows.records();
  Extent extent{start, start};
  while (extent.end < limit && !extent.is_last) {
    const int64_t bytes = std::min(piece_bytes_, limit - extent.end + kOverhang);
    if (sure) {
      records.load_some(text_, extent.end, bytes, layout_.style.separator);
    } else {
      records.load(text_, extent.end, bytes, layout_.style.separator);
      if (records.size() == 0) records.load(text_, extent.end, block_bytes_, layout_.style.separator);
      if (records.size() == 0) return std::nullopt;
    }
    const int64_t begin = std::exchange(extent.end, rows.select(text_, layout_, limit));
    extent.is_last = records.reaches_end_of_text() && extent.end == records.end();
    const int64_t left = extent.is_last ? 0 : std::max<int64_t>(limit - extent.end, 0);
    if (rows.size() > 0)
      consumer.take(rows,
                    static_cast<double>(left) / static_cast<double>(std::max(extent.end - begin, bytes / 2)));
  }
  return extent;
}

}  // namespace tempe::io::csv
