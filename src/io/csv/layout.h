#pragma once

#include "io/file.h"
#include "io/matrix_file.h"
#include "io/meta.h"

namespace tempe::io::csv {

/// Where the data lies in a file, as far as its head shows.
struct Layout {
  char separator = ',';
  int64_t data_offset = 0;  ///< The first record after the titles, comments and header.
  int64_t shape_offset =
      0;  ///< The record that sets the number of fields: the header, or else the first of the data.
  int64_t shape_end = 0;
  int64_t fields = 0;       ///< In that record.
  int64_t first_field = 0;  ///< 1 if each record starts with its row number.
  int64_t end_field = 0;    ///< The fields from here on are empty throughout the head: trailing separators.
  int64_t values_end = 0;   ///< Rows of only separators from here on pad the file, and are no rows.
  bool has_header = false;
  bool numbered_first_row =
      false;  ///< The data starts with 0, 1, 2, ..., and only its length can show a header.
};

/// A row is only passed over if it holds no number. Where the head can be read in two ways and neither
/// `options` nor `meta` decides, this raises an error that names the line.
Layout detect_layout(const InputFile& file, char usual_separator, const ReadOptions& options,
                     const std::optional<Meta>& meta);

}  // namespace tempe::io::csv
