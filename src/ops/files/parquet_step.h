#pragma once

#include <map>
#include <memory>
#include <string>

#include "array/frame/step.h"
#include "io/partitions.h"

namespace tempe::ops {

/// Parquet files as one table. The query engine reads these itself, and skips columns and row groups.
/// `types` are those that the caller will cast the columns to.
std::shared_ptr<const Step> parquet_step(const io::TableFiles& found,
                                         const std::map<std::string, ColumnType>& types);

}  // namespace tempe::ops
