#pragma once

#include <cstdint>
#include <memory>

#include "data/table_source.h"

// The structures of Arrow's C data and stream interfaces, under the guards that its specification names.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}
// NOLINTEND(readability-identifier-naming)

namespace tempe {

/// Arrow's formats for the real types, in the order of `DType`.
inline constexpr std::string_view kArrowNumbers = "bcsilCSILfg";

/// A string in Arrow's view layout. A short one lies in the last 12 bytes.
struct ArrowView {
  static constexpr int32_t kMostInline = 12;

  int32_t length;
  int32_t prefix;
  int32_t buffer;
  int32_t offset;
};

std::string arrow_format(ColumnType type);

/// The type of the column that holds an Arrow field's values. Raises an error that names the field if there
/// is none.
ColumnType column_type(const ArrowSchema& field);

/// A copy of the values. Dictionaries are decoded, and decimals become the nearest float64.
Column import_column(const ArrowSchema& field, const ArrowArray& array);

/// The entries at the positions that a column of integers gives.
Column decode_dictionary(const Column& entries, const Column& codes);

/// A record batch, which the caller releases.
ArrowArray export_batch(const Batch& batch);

/// A stream of record batches that shares the source's columns where their layout is Arrow's. The source's
/// types must be final.
ArrowArrayStream export_stream(std::shared_ptr<const TableSource> source);

/// Raises the error that a stream from `export_stream` has met, if any. Its reader got only the text.
void rethrow_failure(const ArrowArrayStream& stream);

}  // namespace tempe
