#pragma once

#include <vector>

#include "io/file.h"

namespace tempe::io::csv {

/// A range of a file that holds whole records.
struct Chunk {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t records = 0;  ///< Those that are not empty.
};

/// Cuts the file, from the record at `offset` on, into chunks that fit the cache unless a record does not.
/// Line ends inside quotes are respected. It takes one parallel pass, and the cuts do not depend on the
/// number of threads.
std::vector<Chunk> split_into_chunks(const InputFile& file, int64_t offset);

}  // namespace tempe::io::csv
