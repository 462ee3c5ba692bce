#include "ops/files/parquet_step.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "ops/files/files_step.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

using std::filesystem::path;

class ParquetStep : public FilesStep {
 public:
  ParquetStep(const io::TableFiles& found, const std::map<std::string, ColumnType>& types)
      : FilesStep(found) {
    for (const path& file : found.files) stamps_.emplace_back(file);
    stored_ = catalog::query_engine().describe({"SELECT * FROM " + reader()});
    for (Field& field : stored_) {
      // A long decimal keeps its digits only if it goes straight to text.
      if (const auto given = types.find(field.name);
          given != types.end() && given->second == ColumnType::string())
        field.type = given->second;
      if (field.name == "file_row_number" || field.name == "file_index")
        throw Error(ErrorKind::File,
                    fmt::format("{} has a column {:?}, which hides the order of its rows",
                                found.files[0].string(), field.name),
                    "read it with read_parquet in SQL");
    }
    if (stamps_.size() > 1) check_no_rounding();
  }

  Schema schema() const override {
    Schema fields = stored_;
    for (const Field& field : folder_fields()) fields.push_back(field);
    return fields;
  }

  Select select(Planner& planner) const override {
    planner.statement.is_reusable = false;
    planner.checks.emplace_back([stamps = stamps_] { std::ranges::for_each(stamps, &io::FileStamp::check); });
    std::string items;
    size_t place = 0;
    for (const Field& field : stored_)
      items += fmt::format("CAST(t.{} AS {}) AS c{}, ", catalog::sql_name(field.name),
                           catalog::sql_type(field.type), place++);
    for (const Field& field : folder_fields())
      items += fmt::format("{}[file_index::BIGINT + 1] AS c{}, ", values_of(field), place++);
    std::string some = chosen().size() == stamps_.size() ? "" : " WHERE " + among(chosen());
    if (planner.part) some = " WHERE " + *planner.part;
    return {fmt::format("SELECT {}{}file_row_number AS o0 FROM {} t{}", items,
                        stamps_.size() == 1 ? "" : "(file_index::BIGINT << 36) + ", reader(), some)};
  }

  std::vector<path> files() const override {
    std::ranges::for_each(stamps_, &io::FileStamp::check);
    std::vector<path> all;
    std::ranges::transform(stamps_, std::back_inserter(all), &io::FileStamp::path);
    return all;
  }

  /// The engine skips whole files by their numbers, and row groups by a range of rows in one file.
  std::vector<std::vector<std::string>> parts(size_t count) const override {
    const std::vector<std::vector<int64_t>> edges = row_group_edges();
    int64_t total = 1;
    for (const int64_t file : chosen()) total += edges[file].back();
    std::vector<std::vector<std::string>> parts(count);
    std::vector<int64_t> whole_files;
    size_t last_part = 0;
    int64_t before = 0;
    for (const int64_t file : chosen()) {
      const std::vector<int64_t>& edge = edges[file];
      const auto part_of = [&](size_t group) {
        return static_cast<size_t>(before + std::midpoint(edge[group], edge[group + 1])) * count / total;
      };
      for (size_t first = 0, end = 1; end < edge.size(); first = end++) {
        const size_t part = part_of(first);
        while (end + 1 < edge.size() && part_of(end) == part) ++end;
        const bool is_whole = first == 0 && end + 1 == edge.size();
        if (std::exchange(last_part, part) != part || !is_whole) whole_files.clear();
        if (is_whole) {
          if (!whole_files.empty()) parts[part].pop_back();
          whole_files.push_back(file);
        }
        parts[part].push_back(
            is_whole ? among(whole_files)
                     : fmt::format("file_index = {} AND file_row_number >= {} AND file_row_number < {}", file,
                                   edge[first], edge[end]));
      }
      before += edge.back();
    }
    return parts;
  }

  std::vector<RowGroup> row_groups(int column) const override {
    if (column >= std::ssize(stored_) || chosen().size() != stamps_.size()) return {};
    const Field& field = stored_[column];
    if (field.type.kind != ColumnKind::Number || !is_integer(field.type.element)) return {};
    const std::string query = fmt::format(
        "SELECT min(row_group_num_rows), min(TRY_CAST(stats_min_value AS BIGINT)) FILTER ({0}), "
        "max(TRY_CAST(stats_max_value AS BIGINT)) FILTER ({0}) FROM parquet_metadata({1}) "
        "WHERE row_group_num_rows > 0 GROUP BY file_name, row_group_id",
        "path_in_schema = $name AND stats_null_count = 0 AND type IN ('INT32', 'INT64')", patterns());
    std::ranges::for_each(stamps_, &io::FileStamp::check);
    const Batch found = sql(query, {.parameters = {{"name", Expression::literal(field.name)}}}).collect();
    std::ranges::for_each(stamps_, &io::FileStamp::check);
    std::vector<RowGroup> groups;
    for (int64_t row = 0; row < found.rows; ++row) {
      const auto at = [&](int i) { return found.columns[i].values.as<int64_t>()[row]; };
      if (found.columns[1].is_missing(row) || found.columns[2].is_missing(row) || at(1) > at(2)) return {};
      groups.push_back({at(0), at(1), at(2)});
    }
    return groups;
  }

 private:
  std::shared_ptr<FilesStep> copy() const override { return std::make_shared<ParquetStep>(*this); }

  static std::string among(std::span<const int64_t> files) {
    return files.empty() ? "false" : fmt::format("file_index IN ({})", fmt::join(files, ", "));
  }

  /// For each file, 0 and the row at which each of its row groups ends.
  std::vector<std::vector<int64_t>> row_group_edges() const {
    const std::string query = fmt::format(
        "SELECT file_name, row_group_id, min(row_group_num_rows) FROM parquet_metadata({}) "
        "WHERE row_group_num_rows > 0 GROUP BY 1, 2",
        patterns());
    const Batch found = sql(query, {}).collect();
    std::map<std::string_view, std::map<int64_t, int64_t>> groups;
    for (int64_t row = 0; row < found.rows; ++row)
      groups[found.columns[0].string(row)][found.columns[1].values.as<int64_t>()[row]] =
          found.columns[2].values.as<int64_t>()[row];
    std::vector<std::vector<int64_t>> edges;
    for (const io::FileStamp& stamp : stamps_) {
      std::vector<int64_t>& edge = edges.emplace_back(1, 0);
      for (const auto& [number, rows] : groups[stamp.path().native()]) edge.push_back(edge.back() + rows);
      // The engine may spell the name otherwise, and then the file is one group.
      if (edge.size() == 1) edge.push_back(1);
    }
    return edges;
  }

  /// A column with integers in one file and floats in another is read as floats.
  void check_no_rounding() const {
    const std::string query = fmt::format(
        "SELECT path_in_schema, min(file_name) FILTER (type = 'INT64' AND greatest(TRY_CAST(stats_max_value "
        "AS HUGEINT), "
        "-TRY_CAST(stats_min_value AS HUGEINT)) > {}) AS whole, min(file_name) FILTER (type IN ('FLOAT', "
        "'DOUBLE')) AS "
        "real FROM parquet_metadata({}) GROUP BY 1 HAVING whole IS NOT NULL AND real IS NOT NULL",
        int64_t{1} << 53, patterns());
    const Batch found = sql(query, {}).collect();
    if (found.rows == 0) return;
    throw Error(
        ErrorKind::File,
        fmt::format("the column {:?} has long integers in {}, which would lose digits among the floats in {}",
                    found.columns[0].string(0), found.columns[1].string(0), found.columns[2].string(0)),
        "read the files apart, and cast the column to one type");
  }

  std::string patterns() const {
    std::vector<std::string> names;
    for (const io::FileStamp& stamp : stamps_) {
      std::string pattern;
      for (const char c : stamp.path().string())
        pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
      names.push_back(catalog::sql_string(pattern));
    }
    return fmt::format("[{}]", fmt::join(names, ", "));
  }

  std::string reader() const {
    // Most writers leave NaN out of the statistics.
    return fmt::format("read_parquet({}, can_have_nan = true, hive_partitioning = false, union_by_name = {})",
                       patterns(), stamps_.size() > 1);
  }

  /// Some writers keep a folder's column in its files too.
  Schema folder_fields() const {
    Schema fields = partitions().schema();
    std::erase_if(fields, [&](const Field& field) {
      return std::ranges::count(stored_, field.name, &Field::name) > 0;
    });
    return fields;
  }

  /// An SQL list, with the value of each file.
  std::string values_of(const Field& field) const {
    const Column column = partitions().column(find_column(partitions().schema(), field.name));
    std::vector<std::string> values;
    for (int64_t row = 0; row < column.rows; ++row) {
      if (column.is_missing(row))
        values.emplace_back("NULL");
      else if (field.type.kind == ColumnKind::String)
        values.push_back(catalog::sql_string(column.string(row)));
      else if (field.type.kind == ColumnKind::Date)
        values.push_back(fmt::format("DATE '1970-01-01' + ({})", column.values.as<int32_t>()[row]));
      else
        values.push_back(fmt::format("({})", column.values.as<int64_t>()[row]));
    }
    return fmt::format("([{}]::{}[])", fmt::join(values, ", "), catalog::sql_type(field.type));
  }

  std::vector<io::FileStamp> stamps_;
  Schema stored_;
};

}  // namespace

std::shared_ptr<const Step> parquet_step(const io::TableFiles& found,
                                         const std::map<std::string, ColumnType>& types) {
  return std::make_shared<ParquetStep>(found, types);
}

}  // namespace tempe::ops
