#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/once.h"
#include "data/table.h"
#include "io/file.h"
#include "io/ipc/flatbuffer.h"

namespace tempe::io::ipc {

/// How the values of one field are stored.
struct Layout {
  std::string name;
  TypeId id = TypeId::Null;
  std::string format;  ///< As in Arrow's C interface.
  int64_t width = 0;   ///< The bytes of a value or an offset, or the items of a fixed list.
  std::vector<Layout> children;

  /// Raises an error if a frame cannot hold it.
  ColumnType type() const;
};

/// The metadata of a record batch.
struct RecordsHead {
  /// `body` is its place and its size in the file.
  RecordsHead(const TableReader& header, Pair body, std::span<const Layout> layouts);

  struct Start {
    size_t node = 0;
    size_t buffer = 0;
    size_t end = 0;  ///< Of its buffers.
  };

  int64_t rows;
  std::vector<Pair> nodes;
  std::vector<Pair> buffers;  ///< Places in the file.
  std::vector<Start> starts;  ///< Of each column.
  std::optional<int8_t> codec;
};

/// Reads parts of one record batch, on any threads. Packed buffers are unpacked once, and kept while it
/// lives.
class RecordsReader {
 public:
  RecordsReader(const InputFile& file, const RecordsHead& head)
      : file_(file), head_(head), unpacked_(head.codec ? head.buffers.size() : 0) {}

  Column read(const Layout& layout, size_t column, int64_t first, int64_t count);

  /// Some bytes of a buffer.
  Dense bytes(size_t buffer, int64_t begin, int64_t end);

  const RecordsHead& head() const { return head_; }

 private:
  Dense unpack(Pair buffer) const;

  const InputFile& file_;
  const RecordsHead& head_;
  std::vector<std::pair<Once, Dense>> unpacked_;
};

}  // namespace tempe::io::ipc
