#pragma once

#include <filesystem>
#include <memory>

#include "data/table_source.h"
#include "io/meta.h"

/// Tables as DAPHNE keeps them: CSV with no header, and a `.meta` file that has the labels and the types.
namespace tempe::io {

/// A scan that reaches the end raises an error unless it met as many rows as `meta` says.
std::shared_ptr<const TableSource> open_described_csv(const std::filesystem::path& path, const Meta& meta);

/// For a matrix of strings, the `.meta` file gives one type in place of the labels.
std::unique_ptr<TableSink> create_described_csv(const std::filesystem::path& path, const Schema& schema,
                                                bool is_matrix);

}  // namespace tempe::io
