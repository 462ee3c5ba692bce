#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/dtype.h"

namespace tempe::io {

/// What DAPHNE's `x.csv.meta` says of `x.csv`.
struct Meta {
  int64_t rows = 0;
  int64_t columns = 0;
  std::optional<DType> type;  ///< float64 for a schema of mixed types.
};

std::filesystem::path meta_path(const std::filesystem::path& data);
bool has_meta(const std::filesystem::path& data);

/// None if the data has no `.meta` file.
std::optional<Meta> read_meta(const std::filesystem::path& data);

std::string format_meta(int64_t rows, int64_t columns, DType type);

}  // namespace tempe::io
