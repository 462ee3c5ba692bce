#include "io/csv/dialect.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {
namespace {

/// The digits in cells that are numbers, and to break a tie, the lines of names that the separator splits.
std::pair<int64_t, int64_t> score(std::span<const Line> lines, char separator, bool usual) {
  constexpr size_t kJudgedBytes = 1 << 10;
  int64_t digits = 0;
  int64_t headers = 0;
  for (const Line& line : lines) {
    const std::string_view text = std::string_view(line.text).substr(0, kJudgedBytes);
    if (!usual && !contains(text, separator)) continue;
    const std::vector<std::string_view> cells = split_cells(text, separator);
    for (const std::string_view cell : cells) {
      // 1.234,5 is refused later, but should be refused as what it is.
      const bool grouped =
          cells.size() > 1 && cell.find_first_not_of("0123456789-.,") == std::string_view::npos;
      if (grouped || is_value(cell)) digits += std::ranges::count_if(cell, is_digit);
    }
    headers += cells.size() > 1 && is_name(cells[1]) ? 1 : 0;
  }
  return {digits, headers};
}

/// "1,234" or "-12.000": one to three digits, the mark, and three digits.
bool could_be_thousands(std::string_view cell, size_t mark) {
  const size_t first = cell.find_first_of("0123456789");
  return first < mark && mark - first <= 3 && cell[first] != '0' && cell.size() == mark + 4 &&
         std::ranges::all_of(cell.substr(mark + 1), is_digit);
}

/// Finds the first cell that settles the decimal mark, and remembers the first that leaves it open.
class DecimalSearch {
 public:
  DecimalSearch(const InputFile& file, char separator) : file_(file), separator_(separator) {}

  std::optional<char> search(const Chunk& chunk) {
    records_.load(file_, chunk, separator_);
    for (const Record record : records_.all()) {
      for (int64_t field = 0; field < record.size(); ++field) {
        if (const auto mark = judge(content_of(record[field]), field)) return mark;
      }
    }
    return std::nullopt;
  }

  void fail_if_doubtful() const {
    if (doubtful_.empty()) return;
    fail_at(file_, offset_, column_,
            fmt::format("{} is ambiguous: its mark may set off decimals or thousands", excerpt(doubtful_)),
            "give the decimal mark, or save the file with commas between fields and a point for decimals");
  }

  bool doubtful() const { return !doubtful_.empty(); }

 private:
  std::optional<char> judge(std::string_view cell, int64_t field) {
    const size_t at = cell.find_last_of(".,");
    if (at == std::string_view::npos || !is_value(cell)) return std::nullopt;
    // Semicolons are the sign of a locale in which points set off thousands.
    if (!could_be_thousands(cell, at) || (cell[at] == '.' && separator_ != ';')) return cell[at];
    if (doubtful_.empty()) {
      doubtful_ = cell;
      offset_ = records_.offset_of(cell);
      column_ = field + 1;
    }
    return std::nullopt;
  }

  const InputFile& file_;
  char separator_;
  Records records_;
  std::string doubtful_;
  int64_t offset_ = 0;
  int64_t column_ = 0;
};

}  // namespace

char detect_separator(std::span<const Line> lines, char usual, std::optional<char> decimal) {
  if (usual == decimal) usual = ';';
  char best = usual;
  auto best_score = score(lines, usual, true);
  for (const char separator : kSeparators) {
    if (separator == usual || separator == decimal) continue;
    if (const auto other = score(lines, separator, false); other > best_score) {
      best = separator;
      best_score = other;
    }
  }
  return best;
}

char detect_decimal(const InputFile& file, std::span<const Chunk> chunks, char separator) {
  const bool between_commas = separator == ',';
  DecimalSearch search(file, separator);
  for (const Chunk& chunk : chunks) {
    check_interrupt();
    // A file of integers is searched to its end, so most chunks are passed over without finding their fields.
    const std::string text =
        file.read(chunk.offset, chunk.may_have_marks ? std::min(chunk.bytes, kMaxRecordBytes) : 0);
    if (contains(text, between_commas ? '"' : ',') || (!between_commas && contains(text, '.'))) {
      if (const auto mark = search.search(chunk)) return *mark;
    }
    // Between commas a decimal comma needs quotes, which is too rare to look further for.
    if (between_commas && !search.doubtful()) break;
  }
  search.fail_if_doubtful();
  return '.';
}

void check_dialect(const InputFile& file, char separator, std::optional<char> decimal) {
  if (is_digit(separator) || is_letter(separator) || contains("\"\r\n+-.", separator) ||
      static_cast<int8_t>(separator) <= 0) {
    fail(ErrorKind::Value, "cannot read {}: {:?} cannot be a separator", file.name(), separator);
  }
  if (decimal && !contains(".,", *decimal)) {
    fail(ErrorKind::Value, "cannot read {}: the decimal mark must be '.' or ',', not {:?}", file.name(),
         *decimal);
  }
}

}  // namespace tempe::io::csv
