#include "io/meta.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/shape.h"
#include "io/file.h"

namespace tempe::io {
namespace {

using nlohmann::json;

constexpr int64_t kMaxBytes = 64 << 20;
constexpr int kMaxDepth = 16;

/// In the order of `DType`. DAPHNE itself has no bool, si16 or ui16.
constexpr std::array<std::string_view, kDTypes.size()> kTypeNames = {
    "bool", "si8", "si16", "si32", "si64", "ui8", "ui16", "ui32", "ui64", "f32", "f64"};

json parse(const InputFile& file) {
  if (file.size() > kMaxBytes)
    fail(ErrorKind::File, "{} is over the limit of {}", file.name(), format_bytes(kMaxBytes));
  const auto limit_depth = [&](int depth, json::parse_event_t, json&) {
    if (depth > kMaxDepth) fail(ErrorKind::File, "{} is nested more than {} deep", file.name(), kMaxDepth);
    return true;
  };
  const std::string text = file.read(0, file.size());
  try {
    return json::parse(text, limit_depth);
  } catch (const json::parse_error& error) {
    const std::string_view before = std::string_view(text).substr(0, error.byte - 1);
    fail(ErrorKind::File, "{}: line {}: this is not valid JSON", file.name(),
         std::ranges::count(before, '\n') + 1);
  } catch (const json::out_of_range&) {
    fail(ErrorKind::File, "{} holds a number that is too large", file.name());
  }
}

int64_t extent_in(const InputFile& file, const json& object, const char* key) {
  if (!object.contains(key)) fail(ErrorKind::File, "{} lacks {:?}", file.name(), key);
  const json& value = object[key];
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kMaxElements) {
    fail(ErrorKind::File, "{}: {:?} must be a count, not {}", file.name(), key, excerpt(value.dump()));
  }
  return value.get<int64_t>();
}

/// None if the key is absent, null or empty.
std::optional<DType> type_in(const InputFile& file, const json& object) {
  const auto value = object.find("valueType");
  if (value == object.end() || value->is_null()) return std::nullopt;
  const std::string name = value->is_string() ? value->get<std::string>() : value->dump();
  if (name.empty()) return std::nullopt;
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) {
    throw Error(ErrorKind::File,
                fmt::format("{}: the value type {} is not a type of number", file.name(), excerpt(name)),
                fmt::format("the types are {}", fmt::join(kTypeNames, ", ")));
  }
  return kDTypes[found - kTypeNames.begin()];
}

std::optional<DType> schema_type(const InputFile& file, const json& root, int64_t columns) {
  const json& schema = root["schema"];
  if (!schema.is_array() || std::ssize(schema) != columns || !std::ranges::all_of(schema, &json::is_object)) {
    fail(ErrorKind::File, "{}: \"schema\" must list one object for each of the {} columns", file.name(),
         columns);
  }
  std::optional<DType> common;
  for (const json& column : schema) {
    std::optional<DType> type = type_in(file, column);
    if (!type) type = type_in(file, root);
    common = !common || common == type ? type.value_or(DType::F64) : DType::F64;
  }
  return common;
}

}  // namespace

std::filesystem::path meta_path(const std::filesystem::path& data) { return data.native() + ".meta"; }

bool has_meta(const std::filesystem::path& data) {
  std::error_code ignored;
  return std::filesystem::exists(meta_path(data), ignored);
}

std::optional<Meta> read_meta(const std::filesystem::path& data) {
  if (!has_meta(data)) return std::nullopt;
  const InputFile file(meta_path(data));
  const json root = parse(file);
  Meta meta{extent_in(file, root, "numRows"), extent_in(file, root, "numCols")};
  meta.type = root.contains("schema") ? schema_type(file, root, meta.columns) : type_in(file, root);
  return meta;
}

std::string format_meta(int64_t rows, int64_t columns, DType type) {
  return fmt::format(R"({{"numCols":{},"numRows":{},"valueType":"{}"}})", columns, rows,
                     kTypeNames[static_cast<size_t>(type)]);
}

}  // namespace tempe::io
