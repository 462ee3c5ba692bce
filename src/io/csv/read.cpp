#include <algorithm>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "io/csv/csv.h"
#include "io/csv/dialect.h"
#include "io/csv/layout.h"
#include "io/csv/number.h"
#include "io/csv/plain_number.h"
#include "io/csv/records.h"
#include "io/meta.h"

namespace tempe::io::csv {
namespace {

/// Thrown when a field that was empty throughout the head turns out to be a column.
struct LateColumn : std::exception {};

/// Turns records into rows of a matrix.
class Converter {
 public:
  Converter(const InputFile& file, const Layout& layout, char decimal, DType type)
      : file_(file), layout_(layout), decimal_(decimal), type_(type) {}

  /// Returns the number of rows, which is at most `capacity`.
  template <class T>
  int64_t convert(const Records& records, T* out, int64_t capacity) const {
    const int64_t first = layout_.first_field;
    const int64_t end = layout_.end_field;
    const char decimal = decimal_;
    int64_t rows = 0;
    for (int64_t index = 0; index < records.size(); ++index) {
      const Record record = records[index];
      if (record.size() != end || !starts_number(record[0])) [[unlikely]] {
        if (record.size() == 1 && record[0].empty()) continue;
        if (!is_row(records, record)) continue;
      }
      if (rows++ == capacity) file_.fail_changed();
      for (int64_t field = first; field < end; ++field, ++out) {
        if (!parse_plain_number(record[field], decimal, *out)) [[unlikely]] {
          convert_field(records, record, field, out);
        }
      }
    }
    return rows;
  }

 private:
  /// Signs, marks, digits and letters all lie between the quote and the bytes of other scripts.
  static bool starts_number(std::string_view field) { return !field.empty() && static_cast<int8_t>(field[0]) > '"'; }

  /// False for a blank record. Raises an error for a ragged one.
  [[gnu::noinline]] bool is_row(const Records& records, Record record) const {
    const int64_t filled = record.filled_size();
    if (filled == 0 && (record.size() > 1 || layout_.end_field > 1 || is_blank(record[0]))) return false;
    if (record.size() >= layout_.end_field && filled <= layout_.end_field) return true;
    if (record.size() >= layout_.end_field && filled <= layout_.fields) throw LateColumn();

    // A stray quote swallows separators, and is the better thing to name.
    for (int64_t field = 0; field < record.size(); ++field) {
      if (content_of(record[field]).find('"') == std::string_view::npos) continue;
      fail_field(records, record, field, Fault::NotNumber);
    }
    const std::string_view last = record[record.size() - 1];
    fail_at(file_, records.offset_of(record[0]), 0,
            fmt::format("{} has {} field{}, but line {} has {}", excerpt({record[0].data(), last.data() + last.size()}),
                        record.size(), record.size() == 1 ? "" : "s", line_at(file_, layout_.shape_offset),
                        layout_.fields));
  }

  [[gnu::noinline]] void convert_field(const Records& records, Record record, int64_t field, void* out) const {
    Scalar value;
    const Fault fault = parse_number(content_of(record[field]), decimal_, type_, value);
    if (fault != Fault::None) fail_field(records, record, field, fault);
    value.store(out);
  }

  [[noreturn]] void fail_field(const Records& records, Record record, int64_t field, Fault fault) const {
    Explanation explanation = explain(fault, content_of(record[field]), decimal_, type_);
    if (fault == Fault::NotNumber && explanation.help.empty() && records.offset_of(record[0]) == layout_.shape_offset) {
      explanation.help = "if this row names the columns, start each name with a letter or say that there is a header";
    }
    fail_at(file_, records.offset_of(record[field]), field + 1, explanation.cause, std::move(explanation.help));
  }

  const InputFile& file_;
  const Layout& layout_;
  char decimal_;
  DType type_;
};

/// The rows of the result that one chunk fills.
struct Share {
  int64_t first = 0;
  int64_t capacity = 0;
  int64_t rows = 0;  ///< Fewer than `capacity` if some records were blank.
};

void move_rows(Dense& matrix, int64_t from, int64_t to, int64_t rows) {
  const int64_t row_bytes = matrix.shape[1] * size_of(matrix.type);
  if (from != to) std::memmove(matrix.data + to * row_bytes, matrix.data + from * row_bytes, rows * row_bytes);
}

Dense read_rows(const InputFile& file, const Layout& layout, std::span<const Chunk> chunks, char decimal, DType type) {
  std::vector<Share> shares;
  int64_t capacity = 0;
  for (const Chunk& chunk : chunks) {
    // A row takes a byte for each field, so a long header over short rows cannot ask for more than the file holds.
    shares.push_back({capacity, std::min(chunk.records, (chunk.bytes + 1) / layout.end_field)});
    capacity += shares.back().capacity;
  }
  const int64_t columns = layout.end_field - layout.first_field;
  Dense matrix = Dense::allocate(type, {capacity, columns});

  const Converter converter(file, layout, decimal, type);
  const int workers = settings().num_threads;
  std::vector<Records> scratch(workers);
  parallel_for(std::ssize(chunks), workers, [&](int64_t index, int worker) {
    Records& records = scratch[worker];
    Share& share = shares[index];
    records.load(file, chunks[index], layout.separator);
    share.rows = visit(type, [&]<class T>(T) {
      return converter.convert(records, matrix.as<T>() + share.first * columns, share.capacity);
    });
  });

  matrix.shape[0] = 0;
  for (const Share& share : shares) {
    move_rows(matrix, share.first, matrix.shape[0], share.rows);
    matrix.shape[0] += share.rows;
  }
  return matrix;
}

Dense read_data(const InputFile& file, Layout layout, std::optional<char> given_decimal, DType type) {
  if (layout.fields == 0) return Dense::allocate(type, {0, 0});
  const std::vector<Chunk> chunks = split_into_chunks(file, layout.data_offset);
  const char decimal = given_decimal ? *given_decimal : detect_decimal(file, chunks, layout.separator);
  try {
    return read_rows(file, layout, chunks, decimal, type);
  } catch (const LateColumn&) {
    layout.end_field = layout.fields;
    return read_rows(file, layout, chunks, decimal, type);
  }
}

Dense reconcile(const InputFile& file, const Layout& layout, const Meta& meta, Dense matrix) {
  const Shape stated = {meta.rows, meta.columns};
  if (layout.fields == 0 && (meta.rows == 0 || meta.columns == 0)) return Dense::allocate(matrix.type, stated);
  if (layout.numbered_first_row && matrix.shape == Shape{meta.rows + 1, meta.columns}) {
    move_rows(matrix, 1, 0, meta.rows);
    matrix.shape = stated;
  }
  if (matrix.shape != stated) {
    throw Error(ErrorKind::File,
                fmt::format("{} holds {} values{}, but {} says {}", file.name(), to_string(matrix.shape),
                            layout.has_header ? " under its header" : "", meta_path(file.name()).string(),
                            to_string(stated)),
                "correct or delete the .meta file");
  }
  return matrix;
}

}  // namespace

Dense read(const InputFile& file, char usual_separator, const ReadOptions& options) {
  const std::optional<Meta> meta = read_meta(file.name());
  const DType type = options.type.value_or(meta ? meta->type.value_or(DType::F64) : DType::F64);
  const Layout layout = detect_layout(file, usual_separator, options, meta);
  Dense matrix = read_data(file, layout, options.decimal, type);
  if (meta) return reconcile(file, layout, *meta, std::move(matrix));
  if (matrix.shape[0] > 0 || (layout.has_header && options.header == true)) return matrix;
  if (!layout.has_header) fail(ErrorKind::File, "{} is empty: it holds no numbers", file.name());
  fail_at(file, layout.shape_offset, 0, "the row is not numeric, and no rows of numbers follow it");
}

}  // namespace tempe::io::csv
