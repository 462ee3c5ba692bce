#include "runtime/blas_stage.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/parallel.h"
#include "catalog/blas.h"

namespace tempe::runtime {
namespace {

/// Shares the rows among so many threads. The BLAS kernels sum an element alike wherever its row lies, which
/// is not so for its column.
void gemm_by_rows(int64_t threads, DType type, const int64_t* extents, std::array<catalog::MatrixRef, 3> abc,
                  bool accumulate) {
  constexpr int64_t kFewestRows = 192;
  constexpr int64_t kUnit = 48;
  const int64_t parts = std::clamp<int64_t>(extents[0] / kFewestRows, 1, threads);
  const auto first_row = [&](int64_t part) {
    return part == parts ? extents[0] : extents[0] * part / parts / kUnit * kUnit;
  };
  parallel_for(parts, [&](int64_t part) {
    const auto from_first = [&](catalog::MatrixRef matrix) {
      matrix.data =
          static_cast<std::byte*>(matrix.data) + (first_row(part) * matrix.row_stride * size_of(type));
      return matrix;
    };
    catalog::gemm(type, first_row(part + 1) - first_row(part), extents[1], extents[2], from_first(abc[0]),
                  abc[1], from_first(abc[2]), accumulate);
  });
}

}  // namespace

void run_blas(const Stage& stage, const int64_t* arguments, const int64_t* origin, int64_t threads) {
  constexpr int64_t kWorthSharing =
      128 * 128;  // Far above where BLAS takes other kernels for small matrices.
  const int batch_loops = stage.loops - 3;
  const int64_t* extents = arguments + batch_loops;
  const bool accumulate = stage.addresses[2].space == Address::Space::Partial;
  std::array<int64_t, 2> corner{};  // Of the tile, in the result.
  for (size_t d = 0; stage.kind == Stage::Kind::Syrk && d < stage.windows.size(); ++d) {
    if (stage.windows[d].loop < 2) corner[stage.windows[d].loop] = origin[d];
  }
  if (corner[0] >= corner[1] + extents[1]) return;
  const bool on_diagonal =
      stage.kind == Stage::Kind::Syrk && corner[0] == corner[1] && extents[0] == extents[1];
  const int64_t count = std::accumulate(arguments, extents, int64_t{1}, std::multiplies());
  for (int64_t batch = 0; batch < count; ++batch) {
    const auto matrix = [&](int access, int rows, int columns) {
      const int64_t* strides = arguments + stage.loops + 3 + (int64_t{access} * stage.loops);
      auto* data = std::bit_cast<std::byte*>(arguments[stage.loops + access]);
      for (int64_t loop = 0, rest = batch; loop < batch_loops; rest /= arguments[loop++]) {
        data += rest % arguments[loop] * strides[loop] * size_of(stage.type);
      }
      return catalog::MatrixRef{data, strides[batch_loops + rows], strides[batch_loops + columns]};
    };
    if (on_diagonal) {
      catalog::syrk(stage.type, extents[0], extents[2], matrix(0, 0, 2), matrix(2, 0, 1), accumulate);
    } else {
      gemm_by_rows(extents[1] * extents[2] >= kWorthSharing ? threads : 1, stage.type, extents,
                   {matrix(0, 0, 2), matrix(1, 2, 1), matrix(2, 0, 1)}, accumulate);
    }
  }
}

}  // namespace tempe::runtime
