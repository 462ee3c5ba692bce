#include "io/array_format.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "catalog/extension.h"
#include "io/npy.h"
#include "io/safetensors.h"

namespace tempe::io {

const catalog::Format* find_array_format(const std::filesystem::path& path) {
  static const auto* const npy = new catalog::Format(npy::format());
  static const auto* const weights = new catalog::Format(safetensors::format());
  constexpr std::array<std::string_view, 5> kOfNetcdf = {".nc", ".nc4", ".h5", ".hdf5", ".zarr"};

  // A folder may be named with a slash at its end.
  const std::string extension = (path.has_filename() ? path : path.parent_path()).extension().string();
  const auto is_its = [&](std::string_view known) { return equals_in_any_case(extension, known); };
  const auto find = [&]() -> const catalog::Format* {
    std::vector<const catalog::Format*> formats = catalog::formats();
    formats.insert(formats.end(), {npy, weights});
    const auto found = std::ranges::find_if(formats, [&](const catalog::Format* format) {
      return std::ranges::any_of(format->extensions, is_its);
    });
    return found == formats.end() ? nullptr : *found;
  };
  if (find() == nullptr && std::ranges::any_of(kOfNetcdf, is_its)) catalog::require_extension("netcdf");
  return find();
}

bool is_own_format(const catalog::Format& format) {
  constexpr std::array<std::string_view, 4> kOwn = {"npy", "safetensors", "NetCDF", "Zarr"};
  return std::ranges::count(kOwn, format.name) > 0;
}

}  // namespace tempe::io
