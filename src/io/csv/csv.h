#pragma once

#include "io/file.h"
#include "io/matrix_file.h"

// Reading has four steps, of which only the last knows that the result is a matrix:
//
//     layout.h    finds the separator, the header and the first row of data in the head of the file
//     chunks.h    cuts the rest into chunks of whole records, and counts the records in each
//     records.h   loads one chunk and finds its fields
//     convert.h   turns the fields into values, through decimals.h and number.h
namespace tempe::io::csv {

/// `usual_separator` is the one that the extension stands for. It wins unless the text speaks for another.
Dense read(const InputFile& file, char usual_separator, const ReadOptions& options);

void write(const Dense& matrix, const std::filesystem::path& path, char separator,
           const WriteOptions& options);

}  // namespace tempe::io::csv
