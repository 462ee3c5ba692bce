#pragma once

#include <span>

#include "io/csv/chunks.h"
#include "io/csv/head.h"

namespace tempe::io::csv {

/// The separator that leaves the most digits in cells that are numbers. `decimal` is never chosen.
char detect_separator(std::span<const Line> lines, char usual, std::optional<char> decimal);

/// The decimal mark of the first number that can only be read one way, however far into the file it lies.
/// If there is none, a number such as 1,234 is an error, and so is 1.234 between semicolons.
char detect_decimal(const InputFile& file, std::span<const Chunk> chunks, char separator);

/// Raises an error if no file could be written that way.
void check_dialect(const InputFile& file, char separator, std::optional<char> decimal);

}  // namespace tempe::io::csv
