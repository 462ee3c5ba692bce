#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "data/arrow.h"
#include "data/half.h"

namespace tempe {
namespace {

constexpr int64_t kMillisPerDay = 86'400'000;

std::string_view name_of(const ArrowSchema& field) { return field.name != nullptr ? field.name : ""; }

bool bit_at(const void* bits, int64_t i) {
  return ((static_cast<const uint8_t*>(bits)[i / 8] >> (i % 8)) & 1) != 0;
}

/// Arrow's buffers need not be aligned.
template <class T>
T value_at(const void* buffer, int64_t i) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(buffer) + (i * sizeof(T)), sizeof value);
  return value;
}

struct Decimal {
  int precision = 0;
  int scale = 0;
  int bits = 128;

  /// From "d:precision,scale" or "d:precision,scale,bits".
  explicit Decimal(std::string_view format) {
    const char* at = format.data() + 1;
    const char* const end = format.data() + format.size();
    for (int* part : {&precision, &scale, &bits}) {
      if (at < end) at = std::from_chars(at + 1, end, *part).ptr;
    }
  }
};

Column all_missing(ColumnType type, int64_t rows) {
  Column column = Column::allocate(type, rows);
  const Dense& cleared = type.has_offsets() ? column.offsets : column.values;
  std::fill_n(cleared.data, cleared.size() * size_of(cleared.type), std::byte{});
  for (int64_t row = 0; row < rows; ++row) column.set_missing(row);
  return column;
}

class Importer {
 public:
  Importer(const ArrowSchema& field, const ArrowArray& array)
      : field_(field), array_(array), format_(field.format), type_(column_type(field)) {}

  Column run() {
    const int64_t rows = array_.length;
    if (format_ == "n" || rows == 0) return all_missing(type_, rows);
    if (array_.null_count != 0 && array_.buffers[0] != nullptr) {
      missing_ = Dense::allocate(DType::Bool, {rows});
      for (int64_t row = 0; row < rows; ++row)
        missing_.as<bool>()[row] = !bit_at(array_.buffers[0], array_.offset + row);
      if (std::memchr(missing_.data, 1, rows) == nullptr) missing_ = {};
    }
    Column column = values();
    column.missing = missing_;
    return column;
  }

 private:
  bool is_missing(int64_t row) const { return missing_.buffer && missing_.as<bool>()[row]; }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorKind::Value, "the column {:?} {}", name_of(field_), cause);
  }

  template <class From, class Convert>
  Column converted(const Convert& convert) const {
    Column column = Column::allocate(type_, array_.length);
    using To = decltype(convert(From{}));
    for (int64_t row = 0; row < column.rows; ++row)
      column.values.as<To>()[row] =
          is_missing(row) ? To{} : convert(value_at<From>(array_.buffers[1], array_.offset + row));
    return column;
  }

  Column values() const {
    if (format_ == "u") return with_offsets<int32_t>();
    if (format_ == "U" || format_ == "+L") return with_offsets<int64_t>();
    if (format_ == "+l") return with_offsets<int32_t>();
    if (format_.starts_with("+w:")) return fixed_lists();
    if (format_ == "vu") return views();
    if (format_ == "e") return converted<uint16_t>(from_half);
    if (format_ == "tdm")
      return converted<int64_t>([](int64_t millis) { return static_cast<int32_t>(millis / kMillisPerDay); });
    if (format_.starts_with("d:")) return decimals();
    if (format_.starts_with("ts") && format_[2] != 'u' && type_.kind != ColumnKind::TimestampNanos)
      return micros();

    Column column = Column::allocate(type_, array_.length);
    const int64_t width = size_of(type_.element);
    if (format_ == "b") {
      for (int64_t row = 0; row < column.rows; ++row)
        column.values.as<bool>()[row] = bit_at(array_.buffers[1], array_.offset + row);
    } else {
      std::memcpy(column.values.data,
                  static_cast<const std::byte*>(array_.buffers[1]) + (array_.offset * width),
                  column.rows * width);
    }
    return column;
  }

  Column micros() const {
    return converted<int64_t>([&](int64_t ticks) {
      if (format_[2] == 'n') {
        if (ticks % 1000 != 0)
          refuse("has both nanoseconds and a time zone; round it to microseconds, or drop the zone");
        return ticks / 1000;
      }
      if (__builtin_mul_overflow(ticks, format_[2] == 's' ? 1'000'000 : 1000, &ticks))
        refuse("has a time too far from the present");
      return ticks;
    });
  }

  Column decimals() const {
    const Decimal decimal(format_);
    const auto from = [&]<class T>(T) {
      if (decimal.scale != 0)
        return converted<T>(
            [unit = std::pow(10.0, decimal.scale)](T digits) { return static_cast<double>(digits) / unit; });
      return converted<T>([&](T digits) {
        if (digits != static_cast<int64_t>(digits))
          refuse("has a whole number that int64 cannot hold; cast it to text");
        return static_cast<int64_t>(digits);
      });
    };
    if (decimal.bits == 32) return from(int32_t{});
    return decimal.bits == 64 ? from(int64_t{}) : from(__int128_t{});
  }

  /// The numbers of some lists.
  Dense items(int64_t first, int64_t count, const Column& lists) const {
    ArrowArray part = *array_.children[0];
    part.offset += first;
    part.length = count;
    const Column numbers = import_column(*field_.children[0], part);
    for (int64_t row = 0; numbers.may_be_missing() && row < lists.rows; ++row) {
      for (int64_t i = lists.offsets.as<int64_t>()[row]; i < lists.offsets.as<int64_t>()[row + 1]; ++i) {
        if (!numbers.is_missing(i) || is_missing(row)) continue;
        if (!is_float(type_.element)) refuse("has a missing value within a list, which only floats can hold");
        Scalar(std::numeric_limits<double>::quiet_NaN())
            .to(type_.element)
            .store(numbers.values.data + (i * size_of(type_.element)));
      }
    }
    return numbers.values;
  }

  template <class Offset>
  Column with_offsets() const {
    Column column = Column::allocate(type_, array_.length);
    const int64_t first = value_at<Offset>(array_.buffers[1], array_.offset);
    auto* const offsets = column.offsets.as<int64_t>();
    for (int64_t row = 0; row <= column.rows; ++row)
      offsets[row] = value_at<Offset>(array_.buffers[1], array_.offset + row) - first;
    const int64_t count = offsets[column.rows];
    column.values =
        type_.kind == ColumnKind::List ? items(first, count, column) : Dense::allocate(DType::U8, {count});
    if (type_.kind == ColumnKind::String && count > 0)
      std::memcpy(column.values.data, static_cast<const char*>(array_.buffers[2]) + first, count);
    return column;
  }

  Column fixed_lists() const {
    const int64_t size = std::stoll(std::string(format_.substr(3)));
    Column column = Column::allocate(type_, array_.length);
    for (int64_t row = 0; row <= column.rows; ++row) column.offsets.as<int64_t>()[row] = row * size;
    column.values = items(array_.offset * size, column.rows * size, column);
    return column;
  }

  Column views() const {
    const auto* const views =
        static_cast<const char*>(array_.buffers[1]) + (array_.offset * int64_t{sizeof(ArrowView)});
    Column column = Column::allocate(type_, array_.length);
    auto* const offsets = column.offsets.as<int64_t>();
    for (int64_t row = 0; row < column.rows; ++row)
      offsets[row + 1] = offsets[row] + (is_missing(row) ? 0 : value_at<ArrowView>(views, row).length);
    column.values = Dense::allocate(DType::U8, {offsets[column.rows] + ArrowView::kMostInline});
    for (int64_t row = 0; row < column.rows; ++row) {
      char* const to = column.values.as<char>() + offsets[row];
      const int64_t length = offsets[row + 1] - offsets[row];
      if (length <= ArrowView::kMostInline) {
        std::memcpy(to, views + (row * sizeof(ArrowView)) + 4, ArrowView::kMostInline);
      } else {
        const auto view = value_at<ArrowView>(views, row);
        std::memcpy(to, static_cast<const char*>(array_.buffers[2 + view.buffer]) + view.offset, length);
      }
    }
    return column;
  }

  const ArrowSchema& field_;
  const ArrowArray& array_;
  std::string_view format_;
  ColumnType type_;
  Dense missing_;
};

}  // namespace

ColumnType column_type(const ArrowSchema& field) {
  if (field.dictionary != nullptr) return column_type(*field.dictionary);
  const std::string_view format = field.format;
  if (const size_t place = kArrowNumbers.find(format); format.size() == 1 && place != std::string_view::npos)
    return ColumnType::number(static_cast<DType>(place));
  if (format == "n") return ColumnType::number(DType::F64);
  if (format == "e") return ColumnType::number(DType::F32);
  if (format == "u" || format == "U" || format == "vu") return ColumnType::string();
  if (format.starts_with("td")) return ColumnType::date();
  if (format.starts_with("ts") && format.size() > 4) return ColumnType::timestamp_utc();
  if (format.starts_with("ts"))
    return format == "tsn:" ? ColumnType::timestamp_nanos() : ColumnType::timestamp();
  if (format.starts_with("d:") && Decimal(format).bits <= 128)
    return ColumnType::number(Decimal(format).scale == 0 ? DType::I64 : DType::F64);
  if ((format == "+l" || format == "+L" || format.starts_with("+w:")) &&
      field.children[0]->format[0] != '+') {
    const ColumnType item = column_type(*field.children[0]);
    if (item.kind == ColumnKind::Number) return ColumnType::list(item.element);
  }
  throw Error(ErrorKind::Type,
              fmt::format("the column {:?} has a type that a frame cannot hold (Arrow's {:?})",
                          name_of(field), format),
              "a frame holds numbers, booleans, text, dates, timestamps and lists of numbers");
}

Column import_column(const ArrowSchema& field, const ArrowArray& array) {
  if (field.dictionary == nullptr) return Importer(field, array).run();
  ArrowSchema codes = field;
  codes.dictionary = nullptr;
  return decode_dictionary(import_column(*field.dictionary, *array.dictionary), Importer(codes, array).run());
}

Column decode_dictionary(const Column& entries, const Column& codes) {
  std::vector<int64_t> positions(codes.rows);
  visit(codes.type.element, [&]<class T>(T) {
    for (int64_t row = 0; row < codes.rows; ++row) {
      if (codes.is_missing(row)) continue;
      positions[row] =
          static_cast<int64_t>(codes.values.as<T>()[row]);  // NOLINT(bugprone-signed-char-misuse)
      if (positions[row] < 0 || positions[row] >= entries.rows)
        fail(ErrorKind::Value, "a column has a code that its dictionary lacks");
    }
  });
  if (entries.rows == 0) return all_missing(entries.type, codes.rows);
  Column column = take(entries, positions);
  for (int64_t row = 0; codes.may_be_missing() && row < codes.rows; ++row) {
    if (codes.is_missing(row)) column.set_missing(row);
  }
  return column;
}

}  // namespace tempe
