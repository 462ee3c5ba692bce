#include "io/stored_array.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/settings.h"
#include "io/encode.h"

namespace tempe::io {
namespace {

constexpr int64_t kPieceBytes = 1 << 20;
constexpr int64_t kSkippedGap = 4096;

/// What one call reads: some rows along `axis`, with everything inside them.
struct Piece {
  int axis = 0;
  int64_t rows = 1;
  int64_t row_span = 1;  ///< Elements of the file, from a row's first to its last.
};

Piece choose_piece(const Shape& shape, const Strides& strides, int64_t size) {
  for (Piece piece = {.axis = static_cast<int>(shape.size()) - 1};; --piece.axis) {
    const int64_t stride = strides[piece.axis];
    const bool is_sparse = (stride - piece.row_span) * size > kSkippedGap;
    const int64_t most = is_sparse ? 1 : kPieceBytes / size / std::max<int64_t>(stride, 1);
    piece.rows = std::clamp<int64_t>(most, 1, shape[piece.axis]);
    if (piece.rows < shape[piece.axis] || piece.axis == 0) return piece;
    piece.row_span += (piece.rows - 1) * stride;
  }
}

}  // namespace

Dense read_box(const InputFile& file, const StoredArray& array, const Box& box,
               const std::function<void(std::byte*, std::byte*)>& decode) {
  Dense result = Dense::allocate(array.type, shape_of(box));
  if (result.size() == 0) return result;
  Shape shape = result.shape;
  Layout layout = IndexMap::slice(box).apply({.strides = row_major_strides(array.shape)});
  if (shape.empty()) shape = layout.strides = {1};
  const int64_t size = size_of(array.type);
  const Piece piece = choose_piece(shape, layout.strides, size);
  const int64_t extent = shape[piece.axis];
  const int64_t row_size = row_major_strides(shape)[piece.axis];
  const int64_t per_line = ceil_div(extent, piece.rows);
  const int64_t pieces = result.size() / row_size / extent * per_line;

  Progress progress;
  progress.start_step(pieces);
  const int threads = settings().num_threads;
  std::vector<std::vector<std::byte>> scratch(threads);
  parallel_for(pieces, threads, [&](int64_t index, int thread) {
    const int64_t row = index % per_line * piece.rows;
    const int64_t rows = std::min(piece.rows, extent - row);
    int64_t first = layout.offset + (row * layout.strides[piece.axis]);
    for (int64_t axis = piece.axis, line = index / per_line; axis-- > 0; line /= shape[axis]) {
      first += line % shape[axis] * layout.strides[axis];
    }
    const int64_t span = piece.row_span + ((rows - 1) * layout.strides[piece.axis]);
    const int64_t count = rows * row_size;
    std::byte* const out = result.data + (((index / per_line * extent) + row) * row_size * size);
    if (span == count) {
      file.read(array.offset + (first * size), count * size, out);
    } else {
      scratch[thread].resize(span * size);
      file.read(array.offset + (first * size), span * size, scratch[thread].data());
      const Dense wanted{nullptr,
                         scratch[thread].data(),
                         array.type,
                         {shape.begin() + piece.axis, shape.end()},
                         {layout.strides.begin() + piece.axis, layout.strides.end()}};
      const int64_t parts = is_complex(array.type) ? 2 : 1;
      gather(parts == 2 ? wanted.as_reals() : wanted, 0, count * parts, out);
    }
    decode(out, out + (count * size));
    progress.finish_block();
  });
  return result;
}

}  // namespace tempe::io
