#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codecs.h"
#include "source_file.h"
#include "tempe/data/labels.h"

/// What NetCDF-3, HDF5 and Zarr have in common: named variables, whose elements lie in chunks.
namespace tempe::netcdf {

/// Where one chunk's bytes are.
struct Place {
  std::shared_ptr<const io::InputFile> file;
  int64_t offset = 0;
  int64_t bytes = 0;
  uint32_t skipped = 0;  ///< Bit i says that codec i was not applied to it.
};

/// How a variable's elements are stored. Chunks at the edges are stored whole. Any thread may use it.
struct Storage {
  std::string file;
  std::string variable;
  DType type = DType::F64;
  bool swapped = false;  ///< Whether its byte order is not this machine's.
  Shape shape;
  Shape chunk;
  Strides strides;            ///< Within a chunk.
  std::vector<Codec> codecs;  ///< In the order in which the writer applied them.
  Scalar fill;                ///< What a chunk holds that was never written.

  /// Takes a chunk's position in the grid of chunks, and gives none if it was never written.
  std::function<std::optional<Place>(std::span<const int64_t> position)> locate;

  /// In place of `locate`, where only a library can undo the codecs. It fills a whole chunk.
  std::function<void(std::span<const int64_t> position, std::byte* chunk)> load;
};

/// What is known of a variable without looking for its elements.
struct Header {
  std::vector<std::string> dims;  ///< Empty where an axis has no name.
  Shape shape;
  Attributes attrs;
  bool is_numeric = true;
  bool has_default_fill = true;  ///< Whether NetCDF's mark for unwritten elements applies.
};

/// One open file, or one Zarr store.
class Container {
 public:
  virtual ~Container() = default;

  /// As "group/name" if they are in a group.
  virtual std::vector<std::string> variables() const = 0;
  virtual bool has(const std::string& variable) const = 0;

  virtual Header header(const std::string& variable) const = 0;

  /// The variable is numeric. The result outlives the container.
  virtual Storage storage(const std::string& variable) const = 0;

  std::string name;
  Attributes attrs;
};

/// By the file's first bytes. A folder is a Zarr store.
std::unique_ptr<Container> open_container(const std::filesystem::path& path);

std::unique_ptr<Container> open_classic(const std::shared_ptr<const io::InputFile>& file);
std::unique_ptr<Container> open_hdf5(const std::shared_ptr<const io::InputFile>& file);
std::unique_ptr<Container> open_zarr(const std::filesystem::path& folder);

/// A file's number in another type. None if that is an integer type which lacks it.
std::optional<Scalar> converted(Scalar number, DType type);

/// Raises an error that names the file unless both shapes are within the limits on an array.
void check_extents(const Storage& storage);

/// Chunks of about a mebibyte, which are runs of the array in row-major order and span only small planes.
Shape plain_chunk(const ArrayType& type);

/// The number of chunks along each axis.
Shape chunk_grid(const Shape& shape, const Shape& chunk);

/// The place of `position` among those of `grid`, in row-major order.
int64_t linear_index(std::span<const int64_t> position, const Shape& grid);

/// Steps through `grid` in row-major order. False once it is back at the start.
bool next_position(std::span<int64_t> position, std::span<const int64_t> grid);

}  // namespace tempe::netcdf
