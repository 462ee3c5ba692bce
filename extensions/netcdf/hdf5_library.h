#pragma once

#include <hdf5.h>

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "tempe/data/labels.h"
#include "tempe/io/file.h"

namespace tempe::netcdf::hdf5 {

/// Every call to HDF5 is made while one of these lives. They nest. It also keeps the library from printing
/// errors, and then gives back the handler of whoever else uses it in this process.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::unique_lock<std::mutex> lock_;
  H5E_auto2_t handler_ = nullptr;
  void* handler_data_ = nullptr;
};

/// The library's reason for the failure of the last call.
class Failure : public std::runtime_error {
 public:
  Failure();
};

/// Throws a `Failure` for a negative result.
template <class T>
T check(T result) {
  if (result < 0) throw Failure();
  return result;
}

/// Owns an identifier of any kind, which it checks.
class Id {
 public:
  Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&&) = delete;
  ~Id();

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// What HDF5 reads or writes in place of a file of its own. So it sees the very file whose chunks we read,
/// takes no locks, and shares nothing with netCDF4 or h5py if they have the same file open.
struct Channel {
  const io::InputFile* input = nullptr;
  io::OutputFile* output = nullptr;

  /// The first error of the file. A failed write is kept from HDF5, which could then never close the file.
  std::exception_ptr failure;
};

/// The channel must outlive the file.
Id open_file(Channel& channel);
Id create_file(Channel& channel);

/// The type in this machine's byte order. A bool is an int8.
hid_t native_type(DType type);

/// The type that holds the numbers of an integer, float or enumeration; none for any other.
std::optional<DType> element_type(hid_t type);

/// What to ask HDF5 for, to get the `element_type` of `stored`.
Id memory_type(hid_t stored, DType type);

Shape shape_of(hid_t space);

/// Text and numbers, in the order in which they were made. Those that only serve NetCDF-4 are among them.
Attributes read_attributes(hid_t object);
std::optional<Attribute> read_attribute(hid_t object, const char* name);
/// Empty if there is none, or if it is text.
std::vector<Scalar> numbers_attribute(hid_t object, const char* name);
void write_attribute(hid_t object, const Attribute& attribute);

/// Whether HDF5 or NetCDF-4 keeps its own records under this name.
bool is_reserved(const Attribute& attribute);

/// NetCDF-4 marks a dimension that has no coordinate with a `NAME` that starts so...
inline constexpr std::string_view kBareDimension = "This is a netCDF dimension but not a netCDF variable.";
/// ...and puts this before the name of a variable that has a dimension's name but is not its coordinate.
inline constexpr std::string_view kNotCoordinate = "_nc4_non_coord_";

struct StoredChunk {
  int64_t index = 0;  ///< In the grid of chunks, in row-major order.
  int64_t offset = 0;
  int64_t bytes = 0;
  uint32_t skipped = 0;
};

/// The chunks that were written, in order of index.
std::vector<StoredChunk> list_chunks(hid_t dataset, const Shape& shape, const Shape& chunk);

}  // namespace tempe::netcdf::hdf5
