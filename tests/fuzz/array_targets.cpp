// Files that hold arrays.
#include <algorithm>
#include <array>
#include <cstring>

#include "array/read.h"
#include "base/error.h"
#include "base/text.h"
#include "data/labels.h"
#include "io/array_format.h"
#include "ops/dbdf.h"
#include "ops/sparse.h"
#include "store/file/format.h"
#include "store/store.h"
#include "target.h"

namespace tempe::fuzz {
namespace {

/// A small file may rightly stand for a huge array, so this reads only the two far corners.
void read_corners(const BlockSource& source) {
  const Shape shape = source.type().shape;
  if (element_count(shape) == 0) return;
  const int64_t side = shape.size() <= 4 ? 5 : 1;
  for (const bool is_last : {false, true}) {
    std::vector<Range> ranges;
    for (const int64_t extent : shape) {
      const int64_t count = std::min(extent, side);
      ranges.push_back({.start = is_last ? extent - count : 0, .count = count});
    }
    expect(source.read(ranges).type == source.type().type, "elements of the source's type");
  }
}

void read_variables(std::span<const std::filesystem::path> files) {
  for (const auto& [name, source] : io::find_array_format(files[0])->open_all(files).variables) {
    read_corners(*source);
    if (const std::shared_ptr<const Labels> labels = source->labels()) {
      for (const Coordinate& coordinate : labels->coordinates) {
        read_corners(*coordinate.source);
        if (coordinate.bounds) read_corners(*coordinate.bounds);
      }
    }
  }
}

void use(const Array& x) {
  if (ops::is_sparse(x)) {
    ops::to_coo(x).values.elements();
  } else {
    x.elements();
  }
}

/// The file, and then its `.meta` if there is one.
void csv_matrix(std::string_view input) {
  const std::vector parts = parts_of(input, 2);
  if (!parts[1].empty()) file_of("x.csv.meta", parts[1]);
  const std::filesystem::path file = file_of("x.csv", parts[0]);
  io::open_matrix(file, {.skips_labels = true}, input.size() % 2 == 0 ? INT64_MAX : 0);
}

void npy(std::string_view input) {
  const std::filesystem::path file = file_of("x.npy", input);
  io::read_matrix(file);
  read_corners(*io::find_array_format(file)->open({&file, 1}, ""));
}

void matrix_market(std::string_view input) { use(ops::read_matrix_market(file_of("x.mtx", input))); }

void dbdf(std::string_view input) { use(ops::read_dbdf(file_of("x.dbdf", input))); }

void safetensors(std::string_view input) { read_variables(std::array{file_of("x.safetensors", input)}); }

/// A series of classic files. Later versions are HDF5's to parse.
void netcdf(std::string_view input) {
  std::vector<std::filesystem::path> files;
  for (std::string_view part : parts_of(input)) {
    consume(part, "CDF");
    files.push_back(file_of(fmt::format("{}.nc", files.size()), fmt::format("CDF{}", part)));
  }
  read_variables(files);
}

/// Each part is a line with one of these names, and then that file.
void zarr(std::string_view input) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {".zgroup", ".zattrs",      "zarr.json",    "x/.zarray",      "x/.zattrs", "x/zarr.json", "x/0",
       "x/0.0",   "x/0.1",        "x/1.0",        "x/1.1",          "x/c/0/0",   "x/c/0/1",     "x/c/1/0",
       "x/c/1/1", "time/.zarray", "time/.zattrs", "time/zarr.json", "time/0",    "time/c/0"});
  for (std::string_view part : parts_of(input)) {
    for (const std::string_view name : kNames) {
      if (consume(part, fmt::format("{}\n", name))) file_of(fmt::format("x.zarr/{}", name), part);
    }
  }
  read_variables(std::array{scratch("x.zarr")});
}

/// Few changes would get past the checksums. So each part is the start of a page, and its first byte the
/// number to seal it with: the top bit marks a directory, and the next a page of the journal.
void store(std::string_view input) {
  constexpr int64_t kIdentityAt = 56;
  std::array<std::string, 2> files;
  std::optional<uint64_t> identity;
  for (const std::string_view part : parts_of(input)) {
    if (part.empty()) continue;
    const uint64_t mark = static_cast<uint8_t>(part[0]);
    stores::Page page{};
    part.copy(reinterpret_cast<char*>(page.bytes.data()), stores::kPayloadBytes, 1);
    if (!identity) identity = page.get<uint64_t>(kIdentityAt);
    page.seal(*identity, (mark >> 7 << 63) | (mark & 0x3f));
    files[(mark >> 6) & 1].append(reinterpret_cast<const char*>(page.bytes.data()), stores::kPageBytes);
  }
  if (!files[1].empty()) file_of("x.store-journal", files[1]);
  const std::filesystem::path path = file_of("x.store", files[0]);
  for (const auto mode : {stores::Store::Mode::Read, stores::Store::Mode::Write}) {
    const std::shared_ptr<stores::Store> store = stores::Store::open(path, mode);
    store->describe();
    store->check([](const std::string& /*message*/) {});
    for (const int64_t row : {int64_t{0}, store->shape()[0] - 1}) store->pull(Array(Scalar(row))).elements();
    store->close();
  }
}

constexpr auto kTargets = std::to_array<Target>({{"csv_matrix", csv_matrix},
                                                 {"npy", npy},
                                                 {"matrix_market", matrix_market},
                                                 {"dbdf", dbdf},
                                                 {"safetensors", safetensors},
                                                 {"netcdf", netcdf},
                                                 {"zarr", zarr},
                                                 {"store", store}});

}  // namespace

std::span<const Target> array_targets() { return kTargets; }

}  // namespace tempe::fuzz
