#include "hdf5_storage.h"

#include <algorithm>
#include <array>
#include <map>

#include "decoding.h"

namespace tempe::netcdf::hdf5 {
namespace {

/// Whether the bytes are those of `type`, in one order or the other.
bool is_ordinary(hid_t stored, DType type) {
  const Id reordered = H5Tget_class(stored) == H5T_ENUM ? H5Tget_super(stored) : H5Tcopy(stored);
  check(H5Tset_order(reordered, H5Tget_order(native_type(type))));
  return check(H5Tequal(reordered, native_type(type))) > 0;
}

Scalar fill_of(hid_t creation, hid_t stored, DType type) {
  alignas(8) std::array<std::byte, 8> fill{};
  H5D_fill_value_t status{};
  check(H5Pfill_value_defined(creation, &status));
  if (status != H5D_FILL_VALUE_UNDEFINED)
    check(H5Pget_fill_value(creation, memory_type(stored, type), fill.data()));
  return Scalar::load(type == DType::Bool ? DType::U8 : type, fill.data());
}

/// NetCDF's own fill value, if the data set ends before its unlimited dimension and HDF5 does not fill it so.
std::optional<Scalar> fill_past_end(const Storage& storage, hid_t dataset, hid_t creation) {
  H5D_fill_value_t status{};
  H5D_fill_time_t time{};
  check(H5Pfill_value_defined(creation, &status));
  check(H5Pget_fill_time(creation, &time));
  const bool is_filled = status == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER;
  if (is_filled || shape_of(Id(H5Dget_space(dataset))) == storage.shape) return {};
  const std::vector<Scalar> given = numbers_attribute(dataset, "_FillValue");
  return given.empty() ? default_fill(storage.type) : converted(given[0], storage.type);
}

/// False if one of the filters is left to HDF5.
bool find_codecs(Storage& storage, hid_t creation) {
  constexpr H5Z_filter_t kBlosc = 32001;
  constexpr H5Z_filter_t kZstd = 32015;
  const std::map<H5Z_filter_t, Codec> known = {{H5Z_FILTER_SHUFFLE, Codec::Shuffle},
                                               {H5Z_FILTER_DEFLATE, Codec::Zlib},
                                               {H5Z_FILTER_FLETCHER32, Codec::Fletcher32},
                                               {kBlosc, Codec::Blosc},
                                               {kZstd, Codec::Zstd}};
  const int count = check(H5Pget_nfilters(creation));
  for (int i = 0; i < count; ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        check(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr));
    if (known.contains(filter)) {
      storage.codecs.push_back(known.at(filter));
    } else if (H5Zfilter_avail(filter) <= 0) {
      fail_reading(storage.file, "{:?} is stored with the filter {} ({:?}), for which HDF5 finds no plug-in",
                   storage.variable, filter, name.data());
    }
  }
  return std::ssize(storage.codecs) == count;
}

/// Whether `H5Dchunk_iter` tells where the chunks are and how to decode them.
bool has_listable_chunks(hid_t dataset, hid_t creation) {
  unsigned options = 0;
  check(H5Pget_chunk_opts(creation, &options));
  // It gives wrong positions from an extensible array whose unlimited axis is not the first.
  H5D_chunk_index_t index{};
  check(H5Dget_chunk_index_type(dataset, &index));
  std::array<hsize_t, H5S_MAX_RANK> limits{};
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, limits.data()));
  return options == 0 && (index != H5D_CHUNK_IDX_EARRAY || limits[0] == H5S_UNLIMITED);
}

void load_chunk(const Storage& storage, hid_t dataset, std::span<const int64_t> position, std::byte* out) {
  const int rank = static_cast<int>(position.size());
  const Id type = memory_type(Id(H5Dget_type(dataset)), storage.type);
  if (rank == 0) return void(check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out)));

  for (int64_t i = 0; i < element_count(storage.chunk); ++i)
    storage.fill.store(out + (i * size_of(storage.type)));
  const Id source = H5Dget_space(dataset);
  const Shape stored = shape_of(source);
  std::vector<hsize_t> start(rank);
  std::vector<hsize_t> count(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t first = position[axis] * storage.chunk[axis];
    if (first >= stored[axis]) return;
    start[axis] = first;
    count[axis] = std::min(storage.chunk[axis], stored[axis] - first);
  }
  const std::vector<hsize_t> extents(storage.chunk.begin(), storage.chunk.end());
  const Id target = H5Screate_simple(rank, extents.data(), nullptr);
  check(H5Sselect_hyperslab(source, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  check(H5Sselect_hyperslab(target, H5S_SELECT_SET, std::vector<hsize_t>(rank).data(), nullptr, count.data(),
                            nullptr));
  check(H5Dread(dataset, type, target, source, H5P_DEFAULT, out));
}

void leave_to_library(Storage& storage, const std::shared_ptr<const SourceFile>& file,
                      const std::string& path) {
  storage.codecs.clear();
  storage.load = [storage, file, path](std::span<const int64_t> position, std::byte* out) {
    const std::shared_ptr<const io::InputFile> input = file->open();
    const OpenFile open(input);
    open.use([&] {
      const std::optional<Id> dataset = open.dataset(path);
      if (!dataset) input->fail_changed();
      load_chunk(storage, *dataset, position, out);
    });
    input->check_unchanged();
  };
}

}  // namespace

OpenFile::OpenFile(std::shared_ptr<const io::InputFile> input)
    : input_(std::move(input)),
      channel_{.input = input_.get()},
      id_(use([&] { return open_file(channel_); })) {}

void OpenFile::fail_with(const Failure& failure) const {
  if (channel_.failure) std::rethrow_exception(channel_.failure);
  input_->check_unchanged();
  const bool is_short = std::string_view(failure.what()).starts_with("truncated");
  fail_reading(input_->name(), "it is {} ({})", is_short ? "truncated" : "damaged, or still being written",
               failure.what());
}

std::optional<Id> OpenFile::dataset(const std::string& path) const {
  const Id access = H5Pcreate(H5P_DATASET_ACCESS);
  check(H5Pset_elink_cb(access, [](auto...) { return -1; }, nullptr));
  if (path.find('\0') != std::string::npos || H5Oexists_by_name(id_, path.c_str(), access) <= 0) return {};
  Id object = H5Oopen(id_, path.c_str(), access);
  if (H5Iget_type(object) != H5I_DATASET) return {};
  return object;
}

void find_chunks(Storage& storage, hid_t dataset, const std::shared_ptr<const SourceFile>& file,
                 const std::string& path) {
  const Id creation = H5Dget_create_plist(dataset);
  const Id stored = H5Dget_type(dataset);
  const H5D_layout_t layout = check(H5Pget_layout(creation));
  if (layout == H5D_VIRTUAL || check(H5Pget_external_count(creation)) > 0)
    fail_reading(storage.file, "the elements of {:?} lie in other files, which must be read themselves",
                 storage.variable);
  storage.type = element_type(stored).value_or(DType::F64);
  const std::optional<Scalar> padding = fill_past_end(storage, dataset, creation);
  storage.fill = padding.value_or(fill_of(creation, stored, storage.type));

  bool is_direct = is_ordinary(stored, storage.type) && layout != H5D_COMPACT && !padding;
  if (layout == H5D_CHUNKED) {
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank = check(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()));
    storage.chunk.assign(extents.begin(), extents.begin() + rank);
    is_direct &= find_codecs(storage, creation) && has_listable_chunks(dataset, creation);
  } else {
    const bool is_one_run = is_direct && std::ranges::count(storage.shape, 0) == 0;
    storage.chunk = is_one_run ? storage.shape : plain_chunk({storage.type, storage.shape});
  }
  check_extents(storage);
  storage.strides = row_major_strides(storage.chunk);
  if (!is_direct) return leave_to_library(storage, file, path);

  storage.swapped = H5Tget_order(stored) != H5Tget_order(native_type(storage.type));
  std::vector<StoredChunk> chunks;
  if (layout == H5D_CHUNKED) {
    chunks = list_chunks(dataset, storage.shape, storage.chunk);
  } else if (const hsize_t bytes = H5Dget_storage_size(dataset); bytes > 0) {
    chunks = {{.offset = static_cast<int64_t>(H5Dget_offset(dataset)), .bytes = static_cast<int64_t>(bytes)}};
  }
  storage.locate = [file, chunks = std::move(chunks), grid = chunk_grid(storage.shape, storage.chunk)](
                       std::span<const int64_t> position) -> std::optional<Place> {
    const int64_t index = linear_index(position, grid);
    const auto found = std::ranges::lower_bound(chunks, index, {}, &StoredChunk::index);
    if (found == chunks.end() || found->index != index) return {};
    return Place{file->open(), found->offset, found->bytes, found->skipped};
  };
}

}  // namespace tempe::netcdf::hdf5
