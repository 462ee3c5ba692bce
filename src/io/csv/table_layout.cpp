#include "io/csv/table_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "data/column_limit.h"
#include "io/csv/dialect.h"
#include "io/csv/guess.h"
#include "io/csv/head.h"
#include "io/csv/records.h"
#include "io/utf8.h"

namespace tempe::io::csv {
namespace {

constexpr int64_t kFirstRead = 16 << 10;
constexpr int64_t kLastRead = 16 << 20;
constexpr size_t kEnoughRows = 100;
constexpr size_t kFewestRows = 4;
constexpr size_t kRowsBelow = 20;

struct Row {
  Record record;
  int64_t offset = 0;
  int64_t end = 0;
  int64_t filled = 0;  ///< How many cells are not empty.
  bool after_blank = false;

  int64_t size() const { return record.size(); }
  CellText cell(int64_t column) const { return CellText(column < size() ? record[column] : ""); }
  bool is_comment() const { return record[0].starts_with('#'); }

  bool has_broken_quotes() const {
    for (int64_t column = 0; column < size(); ++column) {
      const CellText text = cell(column);
      if (!text.quoted && text.text.starts_with('"') && std::ranges::count(text.text, '"') % 2 == 1)
        return true;
    }
    return false;
  }
};

/// The first records that are not blank, as one separator splits them.
class Top {
 public:
  Top(TextFile& text, int64_t start, char separator) {
    for (int64_t bytes = kFirstRead;; bytes *= 4) {
      records_.load_some(text, start, bytes, separator);
      collect(text.file());
      const size_t uncommented =
          std::ranges::count_if(rows, [](const Row& row) { return !row.is_comment(); });
      if (uncommented >= kFewestRows || records_.reaches_end_of_text() || bytes >= kLastRead) break;
    }
    std::map<int64_t, int64_t> counts;
    for (const Row& row : rows) {
      if (row.size() == 1 || row.has_broken_quotes() || ++counts[row.size()] <= agreeing_) continue;
      width = row.size();
      agreeing_ = counts[width];
    }
  }

  /// The share of the rows that have the commonest number of several fields.
  double agreement() const {
    const auto judged =
        std::ranges::count_if(rows, [&](const Row& row) { return row.size() == width || !row.is_comment(); });
    return static_cast<double>(agreeing_) / static_cast<double>(std::max<int64_t>(judged, 1));
  }

  std::vector<Row> rows;
  int64_t width = 1;

 private:
  void collect(const InputFile& file) {
    rows.clear();
    bool after_blank = false;
    size_t uncommented = 0;
    for (const Record record : records_.all()) {
      const std::string_view line = record.whole();
      if (line.empty() && line.data()[-1] == '\r' && *line.data() == '\n') continue;
      check_column_count(record.size(), file.name());
      Row row{record, records_.offset_of(line), records_.offset_of(line) + std::ssize(line), 0, after_blank};
      for (int64_t column = 0; column < record.size(); ++column)
        row.filled += content_of(record[column]).empty() ? 0 : 1;
      after_blank = row.filled == 0;
      if (!after_blank) rows.push_back(row);
      if (!after_blank && !row.is_comment() && ++uncommented == kEnoughRows) break;
    }
  }

  Records records_;
  int64_t agreeing_ = 0;
};

/// Commas come last among equals, since they are also decimal marks.
char likeliest_separator(TextFile& text, int64_t start, char usual, std::optional<char> decimal) {
  constexpr double kLeastAgreement = 0.4;
  if (usual == decimal) usual = ';';
  const std::string sample = text.read(start, kFirstRead);
  char best = usual;
  double most = Top(text, start, usual).agreement();
  for (const char separator : kSeparators) {
    if (separator == usual || separator == decimal || !contains(sample, separator)) continue;
    const Top top(text, start, separator);
    const double agreement = top.agreement();
    const bool wins_tie = best == ',' && separator != '|' && agreement == most && top.width > 1;
    if (agreement < kLeastAgreement || (agreement <= most && !wins_tie)) continue;
    best = separator;
    most = agreement;
  }
  return best;
}

bool has_needless_quotes(std::span<const Row> rows, char separator) {
  const Quoting quoting(std::string(kSeparators) + separator);
  return std::ranges::any_of(rows, [&](const Row& row) {
    for (int64_t column = 0; column < row.size(); ++column) {
      const CellText cell = row.cell(column);
      if (cell.quoted && !quoting.is_needed(cell.text)) return true;
    }
    return false;
  });
}

bool is_year(const CellText& cell) {
  return cell.text.size() == 4 && is_spelt_whole(cell.text) && cell.text >= "1800" && cell.text <= "2200";
}

class TableDetector {
 public:
  TableDetector(const InputFile& file, const Top& top, const TableOptions& options, const CellStyle& style)
      : file_(file), rows_(top.rows), width_(top.width), options_(options), style_(style) {}

  /// The rows were collected from `start` on.
  TableLayout detect(int64_t start) const {
    const size_t first = options_.header == false && !options_.names.empty() ? 0 : first_of_table();
    const Row& shape = rows_[first];
    const bool has_header = options_.header.value_or(is_header(first));
    if (has_header && !options_.header) check_units(first + 1);

    int64_t columns = std::max<int64_t>(shape.record.filled_size(), 1);
    for (const Row& row : rows_.subspan(first))
      columns = std::clamp(row.record.filled_size(), columns, shape.size());
    if (!has_header && rows_.size() >= kEnoughRows) columns = shape.size();  // A later row may fill the last.
    const int64_t first_row = first == 0 ? start : shape.offset;  // Wholly missing rows may come first.
    return {style_, names(shape, columns, has_header), has_header ? shape.end : first_row, shape.offset};
  }

 private:
  /// How a row stands to those below it.
  struct Contrast {
    int64_t values = 0;  ///< Its numbers, dates and truth values.
    int64_t labels = 0;  ///< Those of them that are years or dates above something else.
    int64_t words = 0;
    int64_t headings = 0;  ///< Its words above values.
  };

  Contrast contrast(size_t index) const {
    const std::span<const Row> below =
        rows_.subspan(index + 1, std::min(kRowsBelow, rows_.size() - index - 1));
    Contrast found;
    for (int64_t column = 0; column < rows_[index].size(); ++column) {
      const CellText cell = rows_[index].cell(column);
      Evidence own;
      Evidence others;
      own.add(cell, style_);
      if (own.is_empty()) continue;
      for (const Row& row : below) others.add(row.cell(column), style_);
      if (!own.is_typed()) {
        ++found.words;
        found.headings += others.is_typed() ? 1 : 0;
        continue;
      }
      const auto has_year = [&](const Row& row) { return is_year(row.cell(column)); };
      const bool label =
          own.is_dated() ? !others.is_dated() : is_year(cell) && std::ranges::none_of(below, has_year);
      ++found.values;
      found.labels += label && !others.is_empty() ? 1 : 0;
    }
    return found;
  }

  bool is_header(size_t index) const {
    const Contrast row = contrast(index);
    return row.words > 0 && (row.headings > 0 || row.values == row.labels);
  }

  /// A header may start with a #, as in "#,name" or as NumPy writes it.
  bool is_comment(size_t index) const {
    if (!rows_[index].is_comment() || index + 1 == rows_.size()) return false;
    const Row& next = rows_[index + 1];
    if (rows_[index].size() != next.size() || rows_[index].filled < std::min<int64_t>(next.filled, 2))
      return true;
    // Among rows of one cell, only a space tells a comment from a name.
    if (next.size() == 1 && !rows_[index].record[0].starts_with("# ")) return false;
    return contrast(index + 1).headings > 0 || (next.is_comment() && next.record[0].starts_with("# "));
  }

  size_t first_of_table() const {
    size_t first = 0;
    while (is_comment(first)) ++first;
    if (contrast(first).values > 0 && rows_[first].filled == 1) return first;  // A number is no title.
    if (width_ == 1) {
      const bool titled = first + 1 < rows_.size() && rows_[first + 1].after_blank;
      return titled && contrast(first + 1).headings > 0 ? first + 1 : first;
    }

    // The first row of names that is fuller than all above it, and set off from them.
    int64_t fullest = rows_[first].filled;
    for (size_t index = first + 1; index < rows_.size() && fullest < width_; ++index) {
      const Row& row = rows_[index];
      if (row.filled <= fullest) continue;
      const Row& above = rows_[index - 1];
      const Contrast found = contrast(index);
      const bool below_titles = fullest == 1 && !rows_[first].cell(0).text.empty();
      const bool set_off = row.after_blank && (below_titles || above.size() != row.size());
      const bool plain_header = found.headings > 0 && found.values == found.labels;
      if (row.size() == width_ && (plain_header || set_off)) return index;
      if (row.size() == width_ && below_titles && above.size() == 1 && width_ > 2) return index;
      fullest = row.filled;
    }
    return first;
  }

  void check_units(size_t index) const {
    if (index + 2 >= rows_.size() || options_.missing || !options_.types.empty()) return;
    const Contrast row = contrast(index);
    if (row.values > 0 || row.headings == 0) return;
    // One stray word in a row of text is a value that makes its column text.
    if (row.headings == 1 && (row.words > 1 || rows_[index].size() == 1)) return;
    fail_at(file_, rows_[index].offset, 0,
            fmt::format("{} has words above numbers, so it may hold units or more of the header",
                        excerpt(rows_[index].record.whole())),
            "delete the row, or say that there is a header to keep it as data");
  }

  std::vector<std::string> names(const Row& shape, int64_t columns, bool has_header) const {
    if (!options_.names.empty()) return given_names(shape, columns);
    std::vector<std::string> names;
    for (int64_t column = 0; column < columns; ++column) {
      std::string name = has_header ? shape.cell(column).to_string() : "";
      if (column == 0 && shape.record[0].starts_with("# ")) name.erase(0, 2);
      if (!is_utf8(name))
        fail_at(file_, shape.offset, column + 1, fmt::format("{} is not UTF-8", excerpt(name)),
                "save the file as UTF-8");
      names.push_back(name.empty() ? fmt::format("c{}", column) : std::move(name));
    }
    std::set<std::string> taken(names.begin(), names.end());
    std::map<std::string, int64_t> repeats;
    for (std::string& name : names) {
      const auto [entry, is_first] = repeats.try_emplace(name, 0);
      if (is_first) continue;
      do name = fmt::format("{}_{}", entry->first, ++entry->second);
      while (!taken.insert(name).second);
    }
    return names;
  }

  std::vector<std::string> given_names(const Row& shape, int64_t columns) const {
    const auto count = std::ssize(options_.names);
    if (count < shape.record.filled_size() || count > shape.size()) {
      fail_at(file_, shape.offset, 0,
              fmt::format("{} has {} fields, but {} columns were named", excerpt(shape.record.whole()),
                          columns, count));
    }
    return options_.names;
  }

  const InputFile& file_;
  std::span<const Row> rows_;
  int64_t width_;
  const TableOptions& options_;
  const CellStyle& style_;
};

}  // namespace

char usual_separator(const std::filesystem::path& path) {
  return equals_in_any_case(without_compression(path).extension().string(), ".tsv") ? '\t' : ',';
}

TableLayout detect_table_layout(TextFile& text, char usual_separator, const TableOptions& options) {
  const InputFile& file = text.file();
  const std::string opening = text.read(0, 256);
  auto start = static_cast<int64_t>(byte_order_mark(file, opening));
  const std::string_view first_line =
      std::string_view(opening).substr(0, opening.find_first_of("\r\n")).substr(start);
  if (contains(first_line.substr(0, first_line.find('"')), '\0')) fail_not_text(file, 0, first_line);
  const std::optional<char> declared =
      options.separator && options.header == false ? std::nullopt : declared_separator(first_line);
  if (declared) start += std::ssize(first_line);

  const std::optional<char> given = options.separator ? options.separator : declared;
  const char separator = given ? *given : likeliest_separator(text, start, usual_separator, options.decimal);
  check_dialect(file, separator, options.decimal);
  check_date_format(options.date_format);
  CellStyle style(separator, options.date_format, options.missing);

  const Top top(text, start, separator);
  if (top.rows.empty()) {
    if (options.names.empty())
      fail(ErrorKind::File, "{} is empty: it has no header and no rows", file.name());
    return {style, options.names, start, start};
  }
  style.quotes_mark_text = !has_needless_quotes(top.rows, separator);
  return TableDetector(file, top, options, style).detect(start);
}

}  // namespace tempe::io::csv
