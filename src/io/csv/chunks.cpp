#include "io/csv/chunks.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/settings.h"
#include "base/shape.h"
#include "base/text.h"
#include "io/csv/scratch.h"

namespace tempe::io::csv {
namespace {

constexpr int64_t kBlockBytes = 128 << 10;

}  // namespace

int64_t count_blocks(const InputFile& file, int64_t offset) {
  return ceil_div(file.size() - offset, kBlockBytes);
}

std::vector<Block> summarise_blocks(const InputFile& file, int64_t offset, int64_t first, int64_t count) {
  std::vector<Block> blocks(count);
  const int workers = settings().num_threads;
  std::vector<Scratch<char>> scratch(workers);
  parallel_for(count, workers, [&](int64_t index, int worker) {
    const int64_t block = first + index;
    const int64_t begin = offset + block * kBlockBytes;
    const int64_t bytes = std::min(kBlockBytes, file.size() - begin);
    const int64_t before = block == 0 ? 0 : 1;
    char* text = scratch[worker].reserve(before + bytes + kScanPadding);
    file.read(begin - before, before + bytes, text);
    std::fill_n(text + before + bytes, kScanPadding, '\0');
    const std::string_view own(text + before, bytes);
    blocks[index] = {summarise_block(own, block == 0 || is_line_end(text[0])),
                     contains(own, ',') || contains(own, '.')};
  });
  return blocks;
}

std::vector<Chunk> split_into_chunks(const InputFile& file, int64_t offset, std::span<const Block> blocks) {
  std::vector<Chunk> chunks;
  int64_t block_begin = offset;
  size_t in_quotes = 0;
  bool marks_before = false;
  for (const auto& [block, has_marks] : blocks) {
    marks_before |= has_marks;
    int64_t end = block_begin + block.last_end[in_quotes];
    int64_t records = block.records[in_quotes];
    if (block_begin + kBlockBytes >= file.size() && end < file.size()) {  // The last record has no line end.
      end = file.size();
      ++records;
    }
    if (end > block_begin) {
      chunks.push_back({offset, end - offset, records, marks_before});
      offset = end;
      marks_before = has_marks;
    }
    in_quotes ^= block.odd_quotes ? 1 : 0;
    block_begin += kBlockBytes;
  }
  return chunks;
}

}  // namespace tempe::io::csv
