#include "io/csv/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"
#include "io/csv/dialect.h"
#include "io/csv/head.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {
namespace {

constexpr const char* kSayHeader = "say whether the file has a header, or give its size in a .meta file";

enum class RowKind : uint8_t { Blank, Names, Data };

struct Row {
  int64_t offset = 0;
  std::vector<std::string_view> cells;
  RowKind kind = RowKind::Data;

  int64_t size() const { return std::ssize(cells); }

  int64_t filled_size() const {
    return cells.rend() - std::ranges::find_if_not(cells.rbegin(), cells.rend(), &std::string_view::empty);
  }

  /// A title fills its first cell alone.
  bool is_title() const { return filled_size() == 1; }
};

bool has_digit(std::string_view cell) { return std::ranges::any_of(cell, is_digit); }
bool is_numeral(std::string_view cell) { return has_digit(cell) && is_value(cell); }

Row make_row(const Line& line, char separator) {
  Row row{line.offset, split_cells(line.text, separator)};
  if (row.filled_size() == 0) {
    row.kind = row.size() > 1 || is_blank(line.text) ? RowKind::Blank : RowKind::Data;
  } else if (std::ranges::none_of(row.cells, is_numeral) && std::ranges::any_of(row.cells, is_name)) {
    row.kind = RowKind::Names;
  }
  return row;
}

/// Whether the cells are 0, 1, 2, ..., as pandas names columns that have no names.
bool counts_from_zero(std::span<const std::string_view> cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return !cells.empty();
}

/// Whether the first column counts up from 0, as pandas numbers rows, or from 1, as R does.
bool has_row_numbers(std::span<const Row> data) {
  const size_t start = !data.empty() && data[0].cells[0] == "1" ? 1 : 0;
  for (size_t i = 0; i < data.size(); ++i) {
    if (data[i].cells[0] != std::to_string(start + i)) return false;
  }
  return !data.empty();
}

/// Whether a first row of 0, 1, 2, ... is unlike the rows below it. A short one is often real, so it takes
/// more.
bool stands_out(const Row& first, std::span<const Row> below) {
  const auto has_fractions = [&](size_t column) {
    return std::ranges::all_of(below, [&](const Row& row) {
      return column < row.cells.size() && row.cells[column].find_first_of(".,e") != std::string_view::npos;
    });
  };
  int64_t fractional = 0;
  for (size_t column = 0; column < first.cells.size(); ++column) fractional += has_fractions(column) ? 1 : 0;
  return first.size() > 2 ? !below.empty() && fractional > 0
                          : below.size() >= 8 && fractional == first.size();
}

class LayoutDetector {
 public:
  LayoutDetector(const InputFile& file, const Head& head, char separator, const ReadOptions& options,
                 const std::optional<Meta>& meta)
      : file_(file), head_(head), options_(options), meta_(meta), layout_{.separator = separator} {
    bool after_blank = false;
    bool in_data = false;
    bool may_skip = options.skips_labels;
    for (const Line& line : head.lines) {
      Row row = make_row(line, separator);
      if (row.kind == RowKind::Blank) {
        after_blank = true;
        continue;
      }
      if (std::exchange(may_skip, false) && std::ranges::any_of(row.cells, is_name)) continue;
      in_data = in_data || row.kind == RowKind::Data || options.header == false;
      if (!in_data) {
        if (after_blank) last_paragraph_ = rows_.size();
        ++first_data_;
      }
      rows_.push_back(std::move(row));
      after_blank = false;
    }
  }

  Layout detect() {
    if (rows_.empty()) return detect_without_rows();
    const std::optional<size_t> header = find_header();
    const std::span<const Row> data = std::span(rows_).subspan(header ? *header + 1 : first_data_);
    const Row& shape = header ? rows_[*header] : data.front();
    layout_.has_header = header.has_value();
    layout_.shape_offset = shape.offset;
    layout_.shape_end = end_of(shape);
    layout_.data_offset = data.empty() ? layout_.shape_end : data.front().offset;
    layout_.fields = shape.size();
    layout_.end_field = std::max<int64_t>(shape.filled_size(), 1);
    for (const Row& row : data)
      layout_.end_field = std::clamp(row.filled_size(), layout_.end_field, shape.size());

    if (!data.empty() && (header || first_data_ == 0)) take_missing_rows_above();
    layout_.values_end = end_of_values();

    if (header) {
      check_lone_name(shape);
      check_row_numbers(shape, data);
    } else {
      check_title(shape);
      check_numbered_row(shape, data.subspan(1));
    }
    if (meta_)
      layout_.end_field = std::clamp(layout_.first_field + meta_->columns, layout_.end_field, layout_.fields);
    return layout_;
  }

 private:
  Layout detect_without_rows() {
    layout_.data_offset = head_.end;
    if (head_.end < file_.size())
      fail_at(file_, head_.end, 0, fmt::format("the data must start within {} rows", head_.lines.size()));
    return layout_;
  }

  void take_missing_rows_above() {
    auto line = std::ranges::lower_bound(head_.lines, layout_.data_offset, {}, &Line::offset);
    while (line != head_.lines.begin()) {
      const Row row = make_row(*--line, layout_.separator);
      if (row.kind != RowKind::Blank) return;
      if (row.size() > 1) layout_.data_offset = row.offset;
    }
  }

  /// A pair of quotes counts as a value, as it does in a table.
  int64_t end_of_values() const {
    constexpr int64_t kStep = 4096;
    const std::string padding = {' ', '\t', '\r', '\n', layout_.separator};
    for (int64_t end = file_.size(); end > 0; end -= kStep) {
      const int64_t start = std::max<int64_t>(end - kStep, 0);
      const size_t last = file_.read(start, end - start).find_last_not_of(padding);
      if (last != std::string::npos) return start + static_cast<int64_t>(last) + 1;
    }
    return 0;
  }

  /// Where the line after a row starts.
  int64_t end_of(const Row& row) const {
    const auto next = std::ranges::upper_bound(head_.lines, row.offset, {}, &Line::offset);
    return next == head_.lines.end() ? head_.end : next->offset;
  }

  /// Rows of names below the header are left in the data, where they raise an error: they may be spoilt data.
  std::optional<size_t> find_header() const {
    if (first_data_ == rows_.size()) return 0;
    const Row& data = rows_[first_data_];
    std::optional<size_t> other_width;
    for (size_t index = last_paragraph_; index < first_data_; ++index) {
      const Row& row = rows_[index];
      if (row.is_title() && data.filled_size() > 1) continue;
      if (row.size() == data.size() || row.filled_size() == data.filled_size()) return index;
      if (!row.is_title()) other_width = index;
    }
    if (other_width) return other_width;
    if (options_.header == false) return std::nullopt;
    if (options_.header == true)
      return has_commented_header(data) ? std::nullopt : std::optional(first_data_);
    const bool from_pandas = data.cells[0].empty() && counts_from_zero(std::span(data.cells).subspan(1)) &&
                             has_row_numbers(std::span(rows_).subspan(first_data_ + 1));
    return from_pandas ? std::optional(first_data_) : std::nullopt;
  }

  /// NumPy writes its header as a comment.
  bool has_commented_header(const Row& data) const {
    return !head_.last_comment.empty() && std::ranges::all_of(data.cells, is_value) &&
           std::ssize(split_cells(head_.last_comment, layout_.separator)) == data.size();
  }

  /// With no other cell beside it, "about 12.5" may be a name or a spoilt number.
  void check_lone_name(const Row& header) const {
    if (layout_.end_field > 1 || meta_ || options_.header) return;
    const std::string_view name = header.cells[0];
    const std::string_view last_word = name.substr(name.rfind(' ') + 1);
    if (!is_numeral(last_word) || std::ranges::all_of(last_word, is_digit)) return;
    fail_at(file_, header.offset, 1,
            fmt::format("{} is not a number, and may be a name or data", excerpt(name)), kSayHeader);
  }

  void check_row_numbers(const Row& header, std::span<const Row> data) {
    if (layout_.end_field < 2 || data.empty() ||
        !(header.cells[0].empty() || header.cells[0] == "Unnamed: 0"))
      return;
    if (meta_) {
      layout_.first_field = meta_->columns == layout_.end_field - 1 ? 1 : 0;
    } else if (has_row_numbers(data)) {
      layout_.first_field = 1;
    } else if (!options_.header) {
      fail_at(file_, header.offset, 1, "the column has no name, and may hold row labels or data",
              "name the column to keep it, or save the file without its index");
    }
  }

  /// "price" over "1,5" may be a title over two columns, or a name over one with a decimal comma.
  void check_title(const Row& data) const {
    if (first_data_ == 0 || meta_ || options_.separator || options_.decimal || head_.separator) return;
    const Row& title = rows_[first_data_ - 1];
    if (layout_.separator != ',' || title.size() != 1 || data.size() != 2 || end_of(title) != data.offset)
      return;
    const std::string_view second = data.cells[1];
    if (contains(data.cells[0], '.') || second.empty() || !is_digit(second.front())) return;
    fail_at(file_, data.offset, 0, "the row has 2 fields under 1 name, so its comma may be part of a number",
            "name both columns, or give the separator or the decimal mark");
  }

  void check_numbered_row(const Row& first, std::span<const Row> below) {
    if (options_.header || !counts_from_zero(first.cells)) return;
    layout_.numbered_first_row = true;
    if (!meta_ && stands_out(first, below)) {
      fail_at(file_, first.offset, 0,
              "the row counts from 0, and may be data or the column numbers that pandas writes", kSayHeader);
    }
  }

  const InputFile& file_;
  const Head& head_;
  const ReadOptions& options_;
  const std::optional<Meta>& meta_;
  Layout layout_;
  std::vector<Row> rows_;      ///< Those that are not blank.
  size_t first_data_ = 0;      ///< All rows before it hold names.
  size_t last_paragraph_ = 0;  ///< The first of those with no blank row between it and the last.
};

}  // namespace

Layout detect_layout(const InputFile& file, char usual_separator, const ReadOptions& options,
                     const std::optional<Meta>& meta) {
  const Head head = read_head(file);
  const std::optional<char> given = options.separator ? options.separator : head.separator;
  const char separator = given ? *given : detect_separator(head.lines, usual_separator, options.decimal);
  check_dialect(file, separator, options.decimal);
  return LayoutDetector(file, head, separator, options, meta).detect();
}

}  // namespace tempe::io::csv
