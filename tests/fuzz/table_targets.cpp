// Files that hold tables.
#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "io/csv/table.h"
#include "io/described_csv.h"
#include "io/ipc/ipc.h"
#include "io/json_lines.h"
#include "io/libsvm.h"
#include "io/utf8.h"
#include "target.h"

namespace tempe::fuzz {
namespace {

/// What the query engine takes on trust.
void check_column(const Column& column, const Field& field, int64_t rows) {
  expect(column.type == field.type && column.rows == rows, "a column that fits its batch");
  expect(!column.may_be_missing() || column.missing.size() >= rows, "a mark for each row");
  if (!column.type.has_offsets()) return expect(column.values.size() >= rows, "a value for each row");
  const std::span offsets(column.offsets.as<const int64_t>(), rows + 1);
  expect(offsets.front() >= 0 && std::ranges::is_sorted(offsets) && offsets.back() <= column.values.size(),
         "offsets that rise within the values");
  for (int64_t row = 0; row < rows && column.type.kind == ColumnKind::String; ++row)
    expect(column.is_missing(row) || io::is_utf8(column.string(row)), "strings in UTF-8");
}

void scan_once(const TableSource& source) {
  const Schema schema = source.schema();
  std::vector<int> columns(schema.size());
  std::iota(columns.begin(), columns.end(), 0);
  const std::unique_ptr<TableScan> scan = source.scan(columns);
  // Columns with no values let a small file have any number of rows.
  for (int64_t rows = 0; rows < 100'000;) {
    const std::optional<Batch> batch = scan->next();
    if (!batch) return;
    rows += batch->rows;
    for (const int i : columns) check_column(batch->columns.at(i), schema[i], batch->rows);
  }
}

void scan(const TableSource& source) {
  source.estimated_rows();
  for (;;) {
    try {
      return scan_once(source);
    } catch (const SchemaWidened&) {
      continue;
    }
  }
}

/// The parts after the file are the type of the column `a`, a format of dates, the spelling of a missing
/// value, and the separator with the decimal mark.
TableOptions options_in(std::span<const std::string_view> parts) {
  TableOptions options{.date_format = std::string(parts[2])};
  if (!parts[1].empty()) options.types["a"] = parse_column_type(parts[1]);
  if (!parts[3].empty()) options.missing = {std::string(parts[3])};
  if (!parts[4].empty()) options.separator = parts[4][0];
  if (parts[4].size() > 1) options.decimal = parts[4][1];
  return options;
}

void csv_table(std::string_view input) {
  const std::vector parts = parts_of(input, 5);
  scan(*io::open_csv_table(file_of("x.csv", parts[0]), options_in(parts)));
}

void described_csv(std::string_view input) {
  const std::vector parts = parts_of(input, 2);
  const std::filesystem::path file = file_of("x.csv", parts[0]);
  file_of("x.csv.meta", parts[1]);
  if (const std::optional<io::Meta> meta = io::read_any_meta(file))
    scan(*io::open_described_csv(file, *meta));
}

void json_lines(std::string_view input) {
  const std::vector parts = parts_of(input, 5);
  scan(*io::open_json_lines(file_of("x.jsonl", parts[0]), options_in(parts)));
}

void libsvm(std::string_view input) {
  scan(*io::open_libsvm(file_of("x.svm", input), {.zero_based = input.size() % 2 == 1}));
}

void arrow(std::string_view input) { scan(*io::open_arrow_table(file_of("x.arrow", input))); }

constexpr auto kTargets = std::to_array<Target>({{"csv_table", csv_table},
                                                 {"described_csv", described_csv},
                                                 {"json_lines", json_lines},
                                                 {"libsvm", libsvm},
                                                 {"arrow", arrow}});

}  // namespace

std::span<const Target> table_targets() { return kTargets; }

}  // namespace tempe::fuzz
