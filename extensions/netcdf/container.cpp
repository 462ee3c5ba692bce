#include "container.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tempe::netcdf {
namespace {

/// HDF5's signature follows a user block of 512 bytes, 1024, 2048 and so on, if there is one.
bool is_hdf5(const io::InputFile& file) {
  for (int64_t offset = 0; offset < file.size(); offset = std::max<int64_t>(512, 2 * offset)) {
    if (file.read(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

std::string likely_kind(const std::string& start) {
  if (start.empty()) return "it is empty";
  if (start.starts_with("\x1f\x8b")) return "it is compressed with gzip, and must be unpacked first";
  if (start.starts_with("PK\x03\x04")) return "it is a ZIP archive, and must be unpacked first";
  if (start.starts_with("\x0e\x03\x13\x01")) return "it is HDF4, which Tempe does not read";
  if (start.starts_with("GRIB")) return "it is GRIB, which Tempe does not read";
  return fmt::format("it is neither NetCDF nor HDF5, and starts with {}", io::excerpt(start));
}

}  // namespace

std::unique_ptr<Container> open_container(const std::filesystem::path& path) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) return open_zarr(path);
  const auto file = std::make_shared<const io::InputFile>(path);
  const std::string start = file->read(0, 64);
  if (start.starts_with("CDF")) return open_classic(file);
  if (is_hdf5(*file)) return open_hdf5(file);
  fail_reading(file->name(), "{}", likely_kind(start));
}

std::optional<Scalar> converted(Scalar number, DType type) {
  const auto exact = number.as<long double>();
  const bool fits = visit(type, [&]<class T>(T) {
    return std::is_floating_point_v<T> ||
           (exact == std::floor(exact) && exact >= std::numeric_limits<T>::lowest() &&
            exact <= std::numeric_limits<T>::max());
  });
  return fits ? std::optional(number.to(type)) : std::nullopt;
}

void check_extents(const Storage& storage) {
  try {
    check_shape(storage.shape);
    check_shape(storage.chunk);
  } catch (const Error& error) {
    fail_reading(storage.file, "{:?} is too large: {}", storage.variable, error.what());
  }
  if (storage.chunk.size() != storage.shape.size() || element_count(storage.chunk) == 0) {
    fail_reading(storage.file, "{:?} has shape {} but chunks of {}", storage.variable,
                 to_string(storage.shape), to_string(storage.chunk));
  }
}

Shape plain_chunk(const ArrayType& type) {
  constexpr int64_t kSmallPlane = 16 << 10;
  int64_t room = (1 << 20) / size_of(type.type);
  Shape chunk(type.shape.size(), 1);
  for (size_t axis = chunk.size(); axis-- > 0 && room > 1;) {
    if (axis + 2 < chunk.size() && element_count(chunk) >= kSmallPlane) break;
    const int64_t extent = std::max<int64_t>(type.shape[axis], 1);
    chunk[axis] = ceil_div(extent, ceil_div(extent, room));
    room = chunk[axis] < extent ? 1 : room / extent;
  }
  return chunk;
}

Shape chunk_grid(const Shape& shape, const Shape& chunk) {
  Shape grid(shape.size());
  std::ranges::transform(shape, chunk, grid.begin(), ceil_div);
  return grid;
}

int64_t linear_index(std::span<const int64_t> position, const Shape& grid) {
  int64_t index = 0;
  for (size_t axis = 0; axis < grid.size(); ++axis) index = (index * grid[axis]) + position[axis];
  return index;
}

bool next_position(std::span<int64_t> position, std::span<const int64_t> grid) {
  for (size_t axis = position.size(); axis-- > 0;) {
    if (++position[axis] < grid[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

}  // namespace tempe::netcdf
