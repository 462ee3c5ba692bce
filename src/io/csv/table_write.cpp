#include <fmt/compile.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/text.h"
#include "io/compression.h"
#include "io/csv/guess.h"
#include "io/csv/head.h"
#include "io/csv/scratch.h"
#include "io/csv/table.h"

namespace tempe::io {
namespace csv {
namespace {

constexpr int64_t kMaxValueBytes = sizeof "-5877641-12-31T23:59:59.999999999Z,";
constexpr int64_t kPieceBytes = 256 << 10;  ///< Of the columns in memory.
constexpr int64_t kPiecesPerThread = 4;
constexpr int64_t kMaxPiecesPerRound = 32;

char* put(std::string_view text, char* out) { return std::copy_n(text.data(), text.size(), out); }

/// Takes at most three bytes more than twice the text.
char* put_string(std::string_view text, bool quoted, char* out) {
  if (quoted) *out++ = '"';
  if (is_formula(text)) *out++ = '\'';
  for (size_t at = 0; quoted && (at = text.find('"')) != std::string_view::npos; text.remove_prefix(at + 1))
    out = put("\"", put(text.substr(0, at + 1), out));
  out = put(text, out);
  if (quoted) *out++ = '"';
  return out;
}

template <class T>
char* put_number(const Column& column, int64_t row, char* out) {
  const T value = column.values.as<T>()[row];
  if (out == nullptr) __builtin_unreachable();  // GCC otherwise warns of a path in fmt that tests for it.
  char* const end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  // A whole number would be read back as an integer.
  if (std::is_floating_point_v<T> && std::all_of(out + 1, end, is_digit)) return put(".0", end);
  return end;
}

char* put_digits(uint64_t value, int count, char* out) {
  for (int i = count; i-- > 0; value /= 10) out[i] = static_cast<char>('0' + value % 10);
  return out + count;
}

char* put_day(int64_t days, char* out) {
  // The calendar repeats, and chrono's years end at 32767.
  constexpr int64_t kDaysIn400Years = 146'097;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days % kDaysIn400Years))};
  const int64_t year = static_cast<int>(date.year()) + days / kDaysIn400Years * 400;
  out = year >= 0 && year <= 9999 ? put_digits(year, 4, out) : put(std::to_string(year), out);
  out = put_digits(static_cast<unsigned>(date.month()), 2, put("-", out));
  return put_digits(static_cast<unsigned>(date.day()), 2, put("-", out));
}

char* put_date(const Column& column, int64_t row, char* out) {
  return put_day(column.values.as<int32_t>()[row], out);
}

template <int Digits>
char* put_timestamp(const Column& column, int64_t row, char* out) {
  constexpr int64_t kPerSecond = Digits == 9 ? 1'000'000'000 : 1'000'000;
  constexpr int64_t kPerDay = kPerSecond * kSecondsPerDay;
  const int64_t ticks = column.values.as<int64_t>()[row];
  const int64_t borrowed = ticks % kPerDay < 0 ? 1 : 0;
  const int64_t in_day = ticks % kPerDay + borrowed * kPerDay;
  const int64_t seconds = in_day / kPerSecond;
  out = put_digits(seconds / 3600, 2, put(" ", put_day(ticks / kPerDay - borrowed, out)));
  out = put_digits(seconds / 60 % 60, 2, put(":", out));
  out = put_digits(seconds % 60, 2, put(":", out));
  if (in_day % kPerSecond != 0) out = put_digits(in_day % kPerSecond, Digits, put(".", out));
  return column.type.kind == ColumnKind::TimestampUtc ? put("Z", out) : out;
}

using PutValue = char* (*)(const Column& column, int64_t row, char* out);

/// Null for strings.
PutValue writer_of(const Field& field) {
  switch (field.type.kind) {
    case ColumnKind::Number:
      return visit(field.type.element, []<class T>(T) -> PutValue { return put_number<T>; });
    case ColumnKind::String: return nullptr;
    case ColumnKind::Date: return put_date;
    case ColumnKind::Timestamp:
    case ColumnKind::TimestampUtc: return put_timestamp<6>;
    case ColumnKind::TimestampNanos: return put_timestamp<9>;
    case ColumnKind::List: break;
  }
  throw Error(ErrorKind::Type,
              fmt::format("a text file cannot hold column {:?}, of {}", field.name, name_of(field.type)),
              "Parquet and Arrow files hold lists");
}

class CsvSink : public TableSink {
 public:
  CsvSink(const std::filesystem::path& path, const Schema& schema, char separator, bool has_header)
      : file_(path),
        compression_(compression_named(path)),
        separator_(separator),
        // With one column, nothing else shows which character is the separator.
        quoting_(schema.size() == 1 ? std::string(kSeparators) + separator : std::string(1, separator)) {
    if (schema.empty()) fail(ErrorKind::Value, "cannot write {}: the frame has no columns", path.string());
    const Quoting name_quoting(std::string(kSeparators) + separator);
    std::string header;
    for (const Field& field : schema) {
      writers_.push_back(writer_of(field));
      const bool quoted = name_quoting.is_needed(field.name);
      std::string cell(2 * field.name.size() + 3, '\0');
      header.append(cell.data(), put_string(field.name, quoted, cell.data())) += separator;
    }
    header.back() = '\n';
    file_.append(compress(compression_, has_header ? header : ""));
  }

  void write(std::span<const Batch> batches) override {
    std::vector<Piece> pieces;
    for (const Batch& batch : batches) {
      int64_t bytes = 1;
      for (const Column& column : batch.columns) bytes += column.bytes();
      const int64_t step = std::max<int64_t>(batch.rows * kPieceBytes / bytes, 1);
      for (int64_t first = 0; first < batch.rows; first += step)
        pieces.push_back({batch.columns, first, std::min(first + step, batch.rows)});
    }
    const int64_t per_round = std::min(settings().num_threads * kPiecesPerThread, kMaxPiecesPerRound);
    for (int64_t done = 0; done < std::ssize(pieces); done += per_round) {
      filling_.resize(std::max<size_t>(filling_.size(), per_round));
      // One task writes the last round while the others encode this one.
      parallel_for(1 + std::min(per_round, std::ssize(pieces) - done), [&](int64_t task) {
        task == 0 ? flush() : encode(pieces[done + task - 1], filling_[task - 1]);
      });
      std::swap(filling_, filled_);
    }
  }

  void commit() override {
    flush();
    file_.commit();
  }

 private:
  struct Piece {
    std::span<const Column> columns;
    int64_t first = 0;
    int64_t end = 0;
  };

  struct Encoded {
    Scratch<char> text;
    std::string packed;
    std::string_view bytes;
  };

  void flush() {
    for (Encoded& piece : filled_) file_.append(std::exchange(piece.bytes, {}));
  }

  void encode(const Piece& piece, Encoded& encoded) const {
    int64_t room = (piece.end - piece.first) * std::ssize(piece.columns) * kMaxValueBytes;
    for (const Column& column : piece.columns) {
      if (column.type.has_offsets())
        room += 2 * (column.offsets.as<int64_t>()[piece.end] - column.offsets.as<int64_t>()[piece.first]);
    }
    char* const start = encoded.text.reserve(room);
    char* out = start;
    std::string missing;
    for (int64_t row = piece.first; row < piece.end; ++row) {
      char* const end = put_row(piece, row, out);
      const bool is_blank = end - out == std::ssize(writers_);
      if (is_blank && missing.empty()) missing = missing_row(piece);
      out = is_blank ? put(missing, out) : end;
    }
    encoded.bytes = {start, out};
    if (compression_ != Compression::None)
      encoded.bytes = encoded.packed = compress(compression_, encoded.bytes);
  }

  /// A last row of nothing but separators would be passed over. Most programs take "" as missing.
  std::string missing_row(const Piece& piece) const {
    std::string text = std::string(writers_.size() - 1, separator_) + '\n';
    for (size_t i = 0; i < writers_.size(); ++i) {
      for (int64_t row = piece.first; row < piece.end && writers_[i] != nullptr; ++row) {
        if (!piece.columns[i].is_missing(row)) return text.insert(i, "\"\"");
      }
    }
    return "NULL" + text;
  }

  char* put_row(const Piece& piece, int64_t row, char* out) const {
    for (size_t i = 0; i < writers_.size(); ++i) {
      const Column& column = piece.columns[i];
      if (!column.is_missing(row)) {
        out = writers_[i] != nullptr
                  ? writers_[i](column, row, out)
                  : put_string(column.string(row), quoting_.is_needed(column.string(row)), out);
      }
      *out++ = separator_;
    }
    out[-1] = '\n';
    return out;
  }

  OutputFile file_;
  Compression compression_;
  char separator_;
  Quoting quoting_;
  std::vector<PutValue> writers_;
  std::vector<Encoded> filling_;
  std::vector<Encoded> filled_;
};

}  // namespace
}  // namespace csv

std::unique_ptr<TableSink> create_csv_table(const std::filesystem::path& path, const Schema& schema,
                                            char separator, bool header) {
  return std::make_unique<csv::CsvSink>(path, schema, separator, header);
}

}  // namespace tempe::io
