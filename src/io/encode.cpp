#include "io/encode.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "base/settings.h"

namespace tempe::io {
namespace {

constexpr int64_t kPieceElements = 16 << 10;
constexpr int64_t kPiecesPerThread = 8;
constexpr int64_t kMaxPiecesPerRound = 128;

struct Piece {
  std::unique_ptr<char[]> storage;
  std::string_view bytes;
};

void append_pieces(OutputFile& file, std::vector<Piece>& pieces) {
  for (Piece& piece : pieces) file.append(std::exchange(piece.bytes, {}));
}

}  // namespace

void gather(const Dense& array, int64_t first, int64_t count, std::byte* out) {
  const int64_t width = array.shape.back();
  const int64_t size = size_of(array.type);
  const int64_t step = array.strides.back() * size;
  while (count > 0) {
    const std::byte* in = array.data;
    int64_t rest = first;
    for (int axis = array.rank(); axis-- > 0; rest /= array.shape[axis]) {
      in += rest % array.shape[axis] * array.strides[axis] * size;
    }
    const int64_t run = std::min(count, width - first % width);
    const auto copy = [&]<class T>(T) {
      for (int64_t i = 0; i < run; ++i) std::memcpy(out + i * sizeof(T), in + i * step, sizeof(T));
    };
    size == 16 ? copy(std::array<double, 2>())
               : visit(array.type == DType::C64 ? DType::U64 : array.type, copy);
    out += run * size;
    first += run;
    count -= run;
  }
}

void append_elements(OutputFile& file, const Dense& array, int64_t max_bytes, const Encoder& encode) {
  const int64_t total = array.size();
  const int64_t size = size_of(array.type);
  const int64_t pieces = ceil_div(total, kPieceElements);
  const int threads = pieces > 1 ? settings().num_threads : 1;
  const int64_t per_round = std::min({pieces, threads * kPiecesPerThread, kMaxPiecesPerRound});
  std::vector<Piece> filling(per_round);
  std::vector<Piece> filled(per_round);
  std::vector<std::vector<std::byte>> gathered(threads);

  const auto fill = [&](Piece& piece, int64_t first, int worker) {
    const int64_t count = std::min(kPieceElements, total - first);
    const std::byte* elements = nullptr;
    if (array.is_row_major()) {
      elements = array.data + first * size;
    } else {
      gathered[worker].resize(count * size);
      gather(array, first, count, gathered[worker].data());
      elements = gathered[worker].data();
    }
    // Only the last piece is short, so the first use of a buffer is its largest.
    if (!piece.storage) piece.storage = std::make_unique_for_overwrite<char[]>(count * max_bytes);
    piece.bytes = {piece.storage.get(), encode(elements, first, count, piece.storage.get())};
  };

  for (int64_t done = 0; done < pieces; done += per_round) {
    // One task writes the last round while the others encode this one.
    parallel_for(1 + std::min(per_round, pieces - done), threads, [&](int64_t task, int worker) {
      if (task == 0) {
        append_pieces(file, filled);
      } else {
        fill(filling[task - 1], (done + task - 1) * kPieceElements, worker);
      }
    });
    std::swap(filling, filled);
  }
  append_pieces(file, filled);
}

}  // namespace tempe::io
