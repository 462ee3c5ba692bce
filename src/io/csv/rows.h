#pragma once

#include <exception>
#include <string>

#include "io/csv/records.h"
#include "io/csv/table_layout.h"

namespace tempe::io::csv {

/// A mistake in the text. Finding its line takes a pass over the file, which waits until the mistake is known
/// to be real: a block may have been read from a wrong start.
struct Flaw : std::exception {
  enum class Kind : uint8_t {
    Ragged,  ///< `cause` is the record, and `field` its number of fields.
    Cell,
    Misfit,  ///< More evidence may give the column a plan that takes the cell.
  };

  Flaw(Kind kind, int64_t offset, int64_t field, std::string cause, std::string help = {})
      : kind(kind), offset(offset), field(field), cause(std::move(cause)), help(std::move(help)) {}

  [[noreturn]] void raise(const InputFile& file, const TableLayout& layout) const;

  Kind kind;
  int64_t offset;
  int64_t field;
  std::string cause;
  std::string help;
};

/// The rows of a table in one piece of its text. Each has a field for every column.
class Rows {
 public:
  Records& records() { return records_; }
  const Records& records() const { return records_; }

  /// Takes the loaded records that start before `limit`, but for blank ones, and returns where the next
  /// starts. Throws a `Flaw` for a ragged one.
  int64_t select(TextFile& file, const TableLayout& layout, int64_t limit);

  int64_t size() const { return size_; }

  /// As `Record::ends`.
  const uint32_t* ends(int64_t row) const { return rows_[row]; }

  std::string_view field(int64_t row, int64_t column) const {
    return Record(records_.text(), rows_[row], column + 1)[column];
  }

 private:
  bool is_row(Record record, TextFile& file, const TableLayout& layout);
  bool has_value_after(int64_t offset, TextFile& file, char separator);
  void check_quotes(Record record) const;

  Records records_;
  Scratch<const uint32_t*> space_;
  const uint32_t** rows_ = nullptr;
  int64_t size_ = 0;

  /// The last stretch that was found to hold no value, so that a long one is gone over once.
  struct {
    int64_t begin = 0;
    int64_t end = 0;
    bool ends_text = false;
  } padding_;
};

}  // namespace tempe::io::csv
