#include "zarr_metadata.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>
#include <utility>

namespace tempe::netcdf::zarr {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int64_t kMostMetadataBytes = 64 << 20;
constexpr int kMostNesting = 64;

/// Python writes NaN and the infinities bare, which JSON does not allow.
std::string with_quoted_specials(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    size_t length = in_string && text[0] == '\\' ? 2 : 1;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    in_string ^= text[0] == '"';
    const std::string_view quote = length > 2 ? "\"" : "";
    quoted.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return quoted;
}

/// Null if there is no such file.
Json read_json(const fs::path& path) {
  if (std::error_code absent; !fs::exists(path, absent)) return {};
  const io::InputFile file(path);
  if (file.size() > kMostMetadataBytes) fail_reading(file.name(), "metadata may take at most 64 MiB");
  return Json::parse(with_quoted_specials(file.read(0, file.size())),
                     [&](int depth, auto /*event*/, auto& /*value*/) {
                       if (depth > kMostNesting)
                         fail_reading(file.name(), "metadata may nest at most {} deep", kMostNesting);
                       return true;
                     });
}

/// Calls `action` with the metadata of either version, which is null if there is none.
template <class Action>
auto with_metadata(const fs::path& folder, const Action& action) {
  try {
    Json metadata = read_json(folder / "zarr.json");
    if (!metadata.is_null()) return action(metadata, 3);
    metadata = read_json(folder / ".zarray");
    if (metadata.is_null()) metadata = read_json(folder / ".zgroup");
    if (!metadata.is_null()) metadata["attributes"] = read_json(folder / ".zattrs");
    return action(metadata, 2);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail_reading(folder.string(), "its metadata is damaged: {}", cause.substr(cause.find(' ') + 1));
  }
}

/// The library would take any number for an integer, and cut it to fit.
template <class List>
List counts_of(const Json& list) {
  for (const Json& item : list) {
    if (!item.is_number_unsigned() || !std::in_range<typename List::value_type>(item.get<uint64_t>()))
      throw Json::type_error::create(0, fmt::format("{} is not a count", io::excerpt(item.dump())), &item);
  }
  return list.get<List>();
}

std::optional<DType> type_of(const Json& metadata, int version) {
  const Json& given = metadata.at(version == 3 ? "data_type" : "dtype");
  const std::string name = given.is_string() ? given.get<std::string>() : "?";
  for (const DType type : kDTypes) {
    const std::string code = fmt::format("{}{}", name_of(type)[0], size_of(type));
    if (version == 3 ? name == name_of(type) : name.size() == 3 && name.ends_with(code)) return type;
  }
  return {};
}

std::optional<Scalar> number_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) return value.get<uint64_t>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value == "NaN") return double{NAN};
  if (value == "Infinity" || value == "-Infinity") return (value == "Infinity" ? 1 : -1) * double{INFINITY};
  return {};
}

/// xarray writes a float's `_FillValue` as the Base64 of a float64.
std::optional<Scalar> decode_base64(const std::string& text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (text.size() != 12 || text.find_first_not_of(kDigits) != 11) return {};
  uint64_t bits = 0;
  for (int i = 0; i < 10; ++i) bits = (bits << 6) | kDigits.find(text[i]);
  return std::bit_cast<double>(__builtin_bswap64((bits << 4) | (kDigits.find(text[10]) >> 2)));
}

Attribute attribute_of(const std::string& name, const Json& value) {
  if (name == "_FillValue" && value.is_string()) {
    if (const std::optional<Scalar> fill = decode_base64(value)) return {name, std::vector{*fill}};
  }
  const Json list = value.is_array() ? value : Json::array({value});
  if (std::ranges::all_of(list, [](const Json& item) { return number_of(item).has_value(); })) {
    std::vector<Scalar> numbers;
    for (const Json& item : list) numbers.push_back(number_of(item).value_or(0));
    const bool is_mixed =
        std::ranges::adjacent_find(numbers, std::not_equal_to(), &Scalar::type) != numbers.end();
    for (Scalar& number : numbers) number = is_mixed ? number.to(DType::F64) : number;
    return {name, std::move(numbers)};
  }
  if (value.is_string()) return {name, value.get<std::string>()};
  if (std::ranges::all_of(list, &Json::is_string)) return {name, value.get<std::vector<std::string>>()};
  return {name, value.dump()};
}

std::optional<Scalar> fill_of(const Json& metadata, DType type) {
  const Json given = metadata.value("fill_value", Json());
  if (given.is_string() && given.get<std::string>().starts_with("0x")) {
    const uint64_t bits = std::strtoull(given.get<std::string>().c_str(), nullptr, 16);
    return Scalar::load(type, &bits);
  }
  return converted(number_of(given).value_or(0), type);
}

Node node_of(const Json& metadata, int version) {
  Node node = {.is_array = metadata.contains("shape"), .header = {.has_default_fill = false}};
  Header& header = node.header;
  Json dims = metadata.value("dimension_names", Json());
  const Json attributes = metadata.value("attributes", Json());
  for (const auto& [name, value] : attributes.items()) {
    if (name == "_ARRAY_DIMENSIONS") dims = value;
    if (name != "_ARRAY_DIMENSIONS") header.attrs.push_back(attribute_of(name, value));
  }
  if (!node.is_array) return node;
  header.shape = counts_of<Shape>(metadata.at("shape"));
  header.dims.resize(header.shape.size());
  for (size_t axis = 0; axis < header.dims.size() && dims.size() == header.dims.size(); ++axis)
    header.dims[axis] = dims.at(axis).is_null() ? "" : dims.at(axis).get<std::string>();
  const std::optional<DType> type = type_of(metadata, version);
  header.is_numeric = type.has_value();
  // In version 2, xarray keeps the mark for missing values here. To other writers it is a value, mostly 0.
  if (type && version == 2 && !dims.is_null() && !metadata.value("fill_value", Json()).is_null()) {
    if (const std::optional<Scalar> fill = fill_of(metadata, *type))
      set_attribute(header.attrs, {"_FillValue", std::vector{*fill}});
  }
  return node;
}

void add_codec(Storage& storage, std::string name, const Json& options) {
  const std::map<std::string, Codec> known = {{"zlib", Codec::Zlib},
                                              {"gzip", Codec::Gzip},
                                              {"zstd", Codec::Zstd},
                                              {"blosc", Codec::Blosc},
                                              {"shuffle", Codec::Shuffle},
                                              {"crc32c", Codec::Crc32c},
                                              {"fletcher32", Codec::Fletcher32}};
  if (name.starts_with("numcodecs.")) name.erase(0, name.find('.') + 1);
  if (name == "bitround") return;  // It rounds what is written, and leaves nothing to undo.
  const bool fits = name != "shuffle" || options.value("elementsize", Json(4)) == size_of(storage.type);
  if (!known.contains(name) || !fits) {
    fail_reading(storage.file, "it is stored with the codec {:?}; Tempe reads {}", name,
                 fmt::join(known | std::views::keys, ", "));
  }
  storage.codecs.push_back(known.at(name));
}

/// `order` lists the axes as a chunk stores them, from the slowest to the fastest.
void read_codecs(const Json& codecs, Layout& layout, Axes& order) {
  Storage& storage = layout.storage;
  for (const Json& codec : codecs) {
    const std::string name = codec.is_string() ? codec : codec.at("name");
    const Json options = codec.is_string() ? Json::object() : codec.value("configuration", Json::object());
    if (name == "bytes") {
      storage.swapped = options.value("endian", "little") == "big";
    } else if (name == "transpose") {
      Axes moved = counts_of<Axes>(options.at("order"));
      if (!std::ranges::is_permutation(moved, order))
        fail_reading(storage.file, "its order of axes is damaged");
      for (int& axis : moved) axis = order[axis];
      order = std::move(moved);
    } else if (name == "sharding_indexed" && codecs.size() == 1 && !layout.shards) {
      const Shape shard = std::exchange(storage.chunk, counts_of<Shape>(options.at("chunk_shape")));
      check_extents(storage);
      layout.shards = {.chunks = chunk_grid(shard, storage.chunk),
                       .index_is_first = options.value("index_location", "end") == "start",
                       .has_checksum = options.at("index_codecs").size() > 1};
      read_codecs(options.at("codecs"), layout, order);
    } else {
      add_codec(storage, name, options);
    }
  }
}

Layout layout_of(const fs::path& folder, const Json& metadata, int version) {
  Layout layout = {.storage = {.file = folder.string(), .variable = folder.filename().string()}};
  Storage& storage = layout.storage;
  storage.type = type_of(metadata, version).value_or(DType::F64);
  storage.shape = counts_of<Shape>(metadata.at("shape"));
  const std::optional<Scalar> fill = fill_of(metadata, storage.type);
  if (!fill) fail_reading(storage.file, "its fill value is no {}", name_of(storage.type));
  storage.fill = *fill;
  storage.chunk = counts_of<Shape>(
      version == 3 ? metadata.at("chunk_grid").at("configuration").at("chunk_shape") : metadata.at("chunks"));
  check_extents(storage);
  Axes order(storage.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (version == 3) {
    const Json& keys = metadata.at("chunk_key_encoding");
    layout.has_prefix = keys.at("name") == "default";
    layout.separator =
        keys.value("configuration", Json::object()).value("separator", layout.has_prefix ? "/" : ".");
    // Any other could lead out of the store.
    if (layout.separator != "/" && layout.separator != ".")
      fail_reading(storage.file, "the separator in its chunks' names must be \"/\" or \".\"");
    read_codecs(metadata.at("codecs"), layout, order);
  } else {
    layout.separator = metadata.value("dimension_separator", Json()) == "/" ? "/" : ".";
    storage.swapped = metadata.at("dtype").get<std::string>().starts_with('>');
    if (metadata.at("order") == "F") std::ranges::reverse(order);
    for (const Json& filter : metadata.value("filters", Json())) add_codec(storage, filter.at("id"), filter);
    if (const Json last = metadata.value("compressor", Json()); !last.is_null())
      add_codec(storage, last.at("id"), last);
  }
  if (storage.codecs.size() > 32) fail_reading(storage.file, "it has more than 32 codecs");
  storage.strides.resize(order.size());
  int64_t stride = 1;
  for (const int axis : order | std::views::reverse)
    storage.strides[axis] = std::exchange(stride, stride * storage.chunk[axis]);
  return layout;
}

}  // namespace

std::optional<Node> read_node(const fs::path& folder) {
  return with_metadata(folder, [](const Json& metadata, int version) {
    return metadata.is_null() ? std::nullopt : std::optional(node_of(metadata, version));
  });
}

Layout read_layout(const fs::path& folder) {
  return with_metadata(
      folder, [&](const Json& metadata, int version) { return layout_of(folder, metadata, version); });
}

std::string Layout::key_of(const Shape& position) const {
  if (position.empty()) return has_prefix ? "c" : "0";
  return fmt::format("{}{}", has_prefix ? "c" + separator : "", fmt::join(position, separator));
}

}  // namespace tempe::netcdf::zarr
