#pragma once

#include <exception>
#include <vector>

#include "io/csv/layout.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {

/// Thrown when a field that was empty throughout the head turns out to be a column.
struct LateColumn : std::exception {};

/// Turns chunks into rows of a matrix. Each thread needs its own.
class Converter {
 public:
  Converter(const InputFile& file, const Layout& layout, char decimal, DType type)
      : file_(file), layout_(layout), decimal_(decimal), type_(type) {}

  /// Returns the number of rows, for `capacity` of which there is room. Raises an error for the first bad
  /// record.
  int64_t convert(const Chunk& chunk, std::byte* out, int64_t capacity);

 private:
  /// Converts the `count` fields that are noted in `before_` and `ends_`, and returns the end of their
  /// values.
  std::byte* convert_noted(int64_t count, std::byte* out) const;
  void convert_unusual(int64_t noted, void* out) const;

  bool is_blank_row(Record record) const;
  bool has_all_columns(Record record) const;
  [[noreturn]] void fail_ragged(Record record) const;
  [[noreturn]] void fail_field(std::string_view field, int64_t index, Fault fault) const;

  const InputFile& file_;
  const Layout& layout_;
  char decimal_;
  DType type_;
  Records records_;
  // The bounds of the fields of some whole rows, without blank records and without the fields that are no
  // columns.
  std::vector<uint32_t> before_;
  std::vector<uint32_t> ends_;
};

}  // namespace tempe::io::csv
