#include "data/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/prefetch.h"
#include "base/text.h"

namespace tempe {
namespace {

constexpr std::array<std::pair<std::string_view, ColumnType>, 5> kNamedTypes = {{
    {"string", ColumnType::string()},
    {"date", ColumnType::date()},
    {"timestamp", ColumnType::timestamp()},
    {"timestamp_ns", ColumnType::timestamp_nanos()},
    {"timestamp_utc", ColumnType::timestamp_utc()},
}};

/// Less than this is copied sooner than another thread wakes.
constexpr int64_t kParallelRows = 1 << 16;
/// Gathering a row costs about as much as a pass over so many elements.
constexpr int64_t kGatherCost = 4;
constexpr int64_t kTaskRows = kTaskElements / kGatherCost;

Dense part_of(Dense whole, int64_t first, int64_t count) {
  whole.data += first * size_of(whole.type);
  whole.shape[0] = count;
  return whole;
}

int64_t element_count(const Column& column) {
  if (!column.type.has_offsets()) return column.rows;
  return column.offsets.as<int64_t>()[column.rows] - column.offsets.as<int64_t>()[0];
}

std::string suggestion(const Schema& schema, std::string_view name) {
  constexpr size_t kLongest = 100;
  constexpr size_t kMostListed = 20;
  std::vector<std::string_view> names;
  std::string closest;
  size_t least = (name.size() / 3) + 1;
  for (const Field& field : schema) {
    if (names.size() < kMostListed) names.emplace_back(field.name);
    if (std::max(name.size(), field.name.size()) > kLongest) continue;
    if (const size_t edits = edit_distance(name, field.name); edits < least) {
      least = edits;
      closest = fmt::format("did you mean {:?}?", field.name);
    }
  }
  if (!closest.empty() || names.empty()) return closest;
  return fmt::format("the columns are {:?}{}", fmt::join(names, ", "),
                     schema.size() > kMostListed ? ", ..." : "");
}

/// How many rows ahead a gather asks for memory.
constexpr int64_t kAhead = 48;

template <class T>
void gather(const T* from, std::span<const int64_t> positions, T* to) {
  parallel_runs(std::ssize(positions), kGatherCost, [&](int64_t begin, int64_t end) {
    const T* const values = from;
    const int64_t* position = &positions[begin];
    T* next = to + begin;
    for (int64_t i = begin + kAhead; i < end; ++i) {
      prefetch(values + position[kAhead]);
      *next++ = values[*position++];
    }
    for (T* const last = to + end; next < last;) *next++ = values[*position++];
  });
}

void gather(const Dense& from, std::span<const int64_t> positions, const Dense& to) {
  switch (size_of(from.type)) {
    case 1: return gather(from.as<uint8_t>(), positions, to.as<uint8_t>());
    case 2: return gather(from.as<uint16_t>(), positions, to.as<uint16_t>());
    case 4: return gather(from.as<uint32_t>(), positions, to.as<uint32_t>());
    default: return gather(from.as<uint64_t>(), positions, to.as<uint64_t>());
  }
}

/// The values and offsets of strings or lists.
void gather_runs(const Column& column, std::span<const int64_t> positions, Column& taken) {
  const int64_t* const from = column.offsets.as<int64_t>();
  auto* const ends = taken.offsets.as<int64_t>() + 1;
  const Dense sources = Dense::allocate(DType::I64, {taken.rows});
  auto* const source = sources.as<int64_t>();
  std::vector<int64_t> starts(ceil_div(taken.rows, kTaskRows) + 1);
  parallel_runs(taken.rows, kGatherCost,
                [&starts, positions, from, ends, source](int64_t begin, int64_t end) {
                  int64_t total = 0;
                  for (int64_t i = begin; i < end; ++i) {
                    prefetch(from + positions[std::min(i + kAhead, end - 1)]);
                    source[i] = from[positions[i]];
                    ends[i] = total += from[positions[i] + 1] - source[i];
                  }
                  starts[(begin / kTaskRows) + 1] = total;
                });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  taken.values = Dense::allocate(column.type.element, {starts.back()});

  parallel_runs(taken.rows, kGatherCost, [&, ends, source](int64_t begin, int64_t end) {
    constexpr int64_t kShort =
        32;  // Copying so many bytes at once needs no call, and no branch on the length.
    const int64_t width = size_of(column.type.element);
    const std::byte* const values = column.values.data;
    const int64_t last_short = (column.values.size() * width) - kShort;
    const int64_t start = starts[begin / kTaskRows];
    const int64_t room = ends[end - 1] * width;
    std::byte* const to = taken.values.data + (start * width);
    for (int64_t i = begin, done = 0; i < end; ++i) {
      prefetch(values + (source[std::min(i + kAhead, end - 1)] * width));
      const int64_t at = source[i] * width;
      const int64_t bytes = (ends[i] * width) - done;
      if (bytes <= kShort && at <= last_short && done + kShort <= room)
        std::memcpy(to + done, values + at, kShort);
      else
        std::copy_n(values + at, bytes, to + done);
      done += bytes;
      ends[i] += start;
    }
  });
}

}  // namespace

std::string name_of(ColumnType type) {
  for (const auto& [name, named] : kNamedTypes) {
    if (named == type) return std::string(name);
  }
  const std::string_view element = name_of(type.element);
  return type.kind == ColumnKind::List ? fmt::format("list<{}>", element) : std::string(element);
}

ColumnType parse_column_type(std::string_view name) {
  for (const auto& [known, type] : kNamedTypes) {
    if (known == name) return type;
  }
  for (const DType element : kDTypes) {
    for (const ColumnType type : {ColumnType::number(element), ColumnType::list(element)}) {
      if (name_of(type) == name) return type;
    }
  }
  throw Error(
      ErrorKind::Type, fmt::format("a column cannot have the type {:?}", name),
      "the types are bool, int8 to int64, uint8 to uint64, float32, float64, string, date, timestamp, "
      "timestamp_ns and timestamp_utc");
}

int find_column(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end())
    throw Error(ErrorKind::Name, fmt::format("there is no column {:?}", name), suggestion(schema, name));
  return static_cast<int>(found - schema.begin());
}

Column Column::allocate(ColumnType type, int64_t rows, int64_t elements) {
  Column column{type, rows, Dense::allocate(type.element, {type.has_offsets() ? elements : rows})};
  if (type.has_offsets()) {
    column.offsets = Dense::allocate(DType::I64, {rows + 1});
    column.offsets.as<int64_t>()[0] = 0;
  }
  return column;
}

Column Column::of_strings(std::span<const std::string> strings) {
  size_t bytes = 0;
  for (const std::string& text : strings) bytes += text.size();
  Column column = allocate(ColumnType::string(), std::ssize(strings), static_cast<int64_t>(bytes));
  auto* end = column.offsets.as<int64_t>();
  for (const std::string& text : strings) {
    std::ranges::copy(text, column.values.as<char>() + *end);
    end[1] = end[0] + std::ssize(text);
    ++end;
  }
  return column;
}

Column Column::of_numbers(Dense values) {
  if (is_complex(values.type)) refuse_complex(values.type, "a frame");
  expect(values.rank() == 1 && values.is_row_major(), "consecutive elements");
  return {ColumnType::number(values.type), values.shape[0], std::move(values)};
}

void Column::set_missing(int64_t row) {
  if (!may_be_missing()) {
    missing = Dense::allocate(DType::Bool, {rows});
    std::memset(missing.data, 0, rows);
  }
  missing.as<bool>()[row] = true;
}

Column Column::slice(int64_t first, int64_t count) const {
  Column part{type, count, type.has_offsets() ? values : part_of(values, first, count)};
  if (type.has_offsets()) part.offsets = part_of(offsets, first, count + 1);
  if (may_be_missing()) part.missing = part_of(missing, first, count);
  return part;
}

int64_t Column::bytes() const {
  return (element_count(*this) * size_of(type.element)) + (type.has_offsets() ? 8 * rows : 0) +
         (may_be_missing() ? rows : 0);
}

Column concatenate(ColumnType type, std::span<const Column> parts) {
  if (parts.size() == 1) return parts[0];
  std::vector<int64_t> rows = {0};
  std::vector<int64_t> elements = {0};
  for (const Column& part : parts) {
    expect(part.type == type, "parts of one type");
    rows.push_back(rows.back() + part.rows);
    elements.push_back(elements.back() + element_count(part));
  }
  Column whole = Column::allocate(type, rows.back(), elements.back());
  if (std::ranges::any_of(parts, &Column::may_be_missing))
    whole.missing = Dense::allocate(DType::Bool, {whole.rows});

  const int64_t width = size_of(type.element);
  const auto copy = [&](int64_t i) {
    const Column& part = parts[i];
    const int64_t first = type.has_offsets() ? part.offsets.as<int64_t>()[0] : 0;
    std::copy_n(part.values.data + (first * width), element_count(part) * width,
                whole.values.data + (elements[i] * width));
    if (type.has_offsets()) {
      const int64_t* const from = part.offsets.as<int64_t>() + 1;
      std::transform(from, from + part.rows, whole.offsets.as<int64_t>() + rows[i] + 1,
                     [shift = elements[i] - first](int64_t offset) { return offset + shift; });
    }
    if (part.may_be_missing())
      std::copy_n(part.missing.data, part.rows, whole.missing.data + rows[i]);
    else if (whole.may_be_missing())
      std::fill_n(whole.missing.data + rows[i], part.rows, std::byte{});
  };
  if (whole.rows >= kParallelRows) {
    parallel_for(std::ssize(parts), copy);
  } else {
    for (int64_t i = 0; i < std::ssize(parts); ++i) copy(i);
  }
  return whole;
}

Column take(const Column& column, std::span<const int64_t> positions) {
  Column taken = Column::allocate(column.type, std::ssize(positions));
  if (column.may_be_missing()) {
    taken.missing = Dense::allocate(DType::Bool, {taken.rows});
    gather(column.missing, positions, taken.missing);
  }
  if (column.type.has_offsets())
    gather_runs(column, positions, taken);
  else
    gather(column.values, positions, taken.values);
  return taken;
}

Batch Batch::slice(int64_t first, int64_t count) const {
  Batch part{count, {}, index};
  part.columns.reserve(columns.size());
  for (const Column& column : columns) part.columns.push_back(column.slice(first, count));
  return part;
}

}  // namespace tempe
