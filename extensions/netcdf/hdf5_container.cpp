// NetCDF-4 is HDF5 in which each dimension is a data set, a "scale", that the variables refer to.

#include <algorithm>
#include <array>
#include <map>

#include "hdf5_storage.h"

namespace tempe::netcdf {
namespace hdf5 {
namespace {

int64_t id_of(Scalar number) { return converted(number, DType::I64).value_or(-1).as<int64_t>(); }

std::string text_attribute(hid_t object, const char* name) {
  std::optional<Attribute> attribute = read_attribute(object, name);
  return attribute ? text_of({std::move(*attribute)}, name) : "";
}

size_t leaf_start(const std::string& path) { return path.rfind('/') + 1; }

haddr_t address_of(hid_t object) {
  H5O_info2_t info{};
  check(H5Oget_info3(object, &info, H5O_INFO_BASIC));
  haddr_t address = 0;
  check(H5VLnative_token_to_addr(object, info.token, &address));
  return address;
}

/// The address of each axis's scale, or `HADDR_UNDEF`. Empty if none has one.
std::vector<haddr_t> scales_of(hid_t dataset, size_t rank) {
  std::vector<haddr_t> scales(rank, HADDR_UNDEF);
  if (rank > 0 && text_attribute(dataset, "CLASS") == "DIMENSION_SCALE") {
    scales[0] = address_of(dataset);
    return scales;
  }
  if (check(H5Aexists(dataset, "DIMENSION_LIST")) == 0) return {};
  const Id attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT);
  if (std::cmp_not_equal(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))), rank)) return {};
  std::vector<hvl_t> lists(rank);
  check(H5Aread(attribute, Id(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()));
  for (size_t axis = 0; axis < rank; ++axis) {
    if (lists[axis].len > 0) scales[axis] = *static_cast<const hobj_ref_t*>(lists[axis].p);
    H5free_memory(lists[axis].p);
  }
  return scales;
}

class File : public Container {
 public:
  explicit File(const std::shared_ptr<const io::InputFile>& input)
      : file_(std::make_shared<const SourceFile>(input)), open_(input) {
    name = input->name();
    attrs = open_.use([&] { return read_attributes(open_.root()); });
    std::erase_if(attrs, is_reserved);
  }

  std::vector<std::string> variables() const override {
    return open_.use([&] { return survey().variables; });
  }

  bool has(const std::string& variable) const override {
    return open_.use([&] { return !path_of(variable).empty(); });
  }

  Header header(const std::string& variable) const override {
    return open_.use([&] {
      const Id dataset = open(path_of(variable));
      Header header = axes_of(dataset);
      header.attrs = read_attributes(dataset);
      std::erase_if(header.attrs, is_reserved);
      header.is_numeric = element_type(Id(H5Dget_type(dataset))) &&
                          H5Sget_simple_extent_type(Id(H5Dget_space(dataset))) != H5S_NULL;
      return header;
    });
  }

  Storage storage(const std::string& variable) const override {
    return open_.use([&] {
      const std::string path = path_of(variable);
      const Id dataset = open(path);
      Storage storage = {.file = name, .variable = variable, .shape = axes_of(dataset).shape};
      find_chunks(storage, dataset, file_, path);
      return storage;
    });
  }

 private:
  struct Dimension {
    std::string name;
    bool is_unlimited = false;  ///< Then it is as long as the longest of its variables, and so are they.
    int64_t length = 0;
  };

  struct Survey {
    std::vector<std::string> variables;
    std::map<haddr_t, Dimension> dimensions;
    std::map<int64_t, haddr_t> numbered;  ///< The dimensions by NetCDF's numbers.
  };

  Id open(const std::string& path) const {
    std::optional<Id> dataset = open_.dataset(path);
    if (!dataset) throw Failure();
    return std::move(*dataset);
  }

  /// Empty if there is no such variable.
  std::string path_of(const std::string& variable) const {
    for (const std::string& path :
         {variable, std::string(variable).insert(leaf_start(variable), kNotCoordinate)}) {
      const std::optional<Id> dataset = open_.dataset(path);
      if (dataset && !text_attribute(*dataset, "NAME").starts_with(kBareDimension)) return path;
    }
    return {};
  }

  Header axes_of(hid_t dataset) const {
    Header header = {.shape = shape_of(Id(H5Dget_space(dataset)))};
    header.dims.resize(header.shape.size());
    if (const std::optional<Attribute> labels = read_attribute(dataset, "DIMENSION_LABELS")) {
      const auto* several = std::get_if<std::vector<std::string>>(&labels->value);
      std::vector<std::string> names = several ? *several : std::vector{text_of({*labels}, labels->name)};
      if (names.size() == header.dims.size()) header.dims = std::move(names);
    }
    std::vector<haddr_t> scales = scales_of(dataset, header.shape.size());
    if (!scales.empty()) complete(scales, dataset, survey());
    for (size_t axis = 0; axis < scales.size(); ++axis) {
      const auto found = survey().dimensions.find(scales[axis]);
      if (found == survey().dimensions.end() || found->second.name.empty()) continue;
      header.dims[axis] = found->second.name;
      if (found->second.is_unlimited) header.shape[axis] = found->second.length;
    }
    return header;
  }

  /// A scale can have no scales of its own, so one with several axes gives the numbers of their dimensions.
  static void complete(std::vector<haddr_t>& scales, hid_t dataset, const Survey& survey) {
    if (std::ranges::count(scales, HADDR_UNDEF) == 0) return;
    const std::vector<Scalar> numbers = numbers_attribute(dataset, "_Netcdf4Coordinates");
    for (size_t axis = 0; axis < std::min(scales.size(), numbers.size()); ++axis) {
      const auto found = survey.numbered.find(id_of(numbers[axis]));
      if (scales[axis] == HADDR_UNDEF && found != survey.numbered.end()) scales[axis] = found->second;
    }
  }

  /// It opens every data set, so a plain one is read without it.
  const Survey& survey() const {
    if (survey_) return *survey_;
    std::vector<std::pair<int64_t, std::string>> links;
    const auto note = [](hid_t /*group*/, const char* path, const H5L_info2_t* info, void* data) {
      static_cast<decltype(links)*>(data)->emplace_back(info->corder_valid ? info->corder : 0, path);
      return 0;
    };
    check(H5Lvisit2(open_.root(), H5_INDEX_NAME, H5_ITER_NATIVE, note, &links));
    std::ranges::sort(links);
    Survey survey;
    std::vector<std::string> later;
    for (const auto& [order, path] : links) {
      const std::optional<Id> dataset = open_.dataset(path);
      if (dataset && !add(survey, path, *dataset)) later.push_back(path);
    }
    for (const std::string& path : later) {
      const Id dataset = open(path);
      const Shape shape = shape_of(Id(H5Dget_space(dataset)));
      std::vector<haddr_t> scales = scales_of(dataset, shape.size());
      complete(scales, dataset, survey);
      stretch(survey, scales, shape);
    }
    return survey_.emplace(std::move(survey));
  }

  static void stretch(Survey& survey, const std::vector<haddr_t>& scales, const Shape& shape) {
    for (size_t axis = 0; axis < scales.size(); ++axis) {
      int64_t& length = survey.dimensions[scales[axis]].length;
      length = std::max(length, shape[axis]);
    }
  }

  /// False if some of its dimensions are still to be found.
  static bool add(Survey& survey, std::string path, hid_t dataset) {
    const Id space = H5Dget_space(dataset);
    const Shape shape = shape_of(space);
    const std::vector<haddr_t> scales = scales_of(dataset, shape.size());
    const size_t leaf = leaf_start(path);
    if (!scales.empty() && scales[0] == address_of(dataset)) {
      std::array<hsize_t, H5S_MAX_RANK> limits{};
      check(H5Sget_simple_extent_dims(space, nullptr, limits.data()));
      Dimension& dimension = survey.dimensions[scales[0]];
      dimension.name = path.substr(leaf);
      for (const Scalar number : numbers_attribute(dataset, "_Netcdf4Dimid")) {
        dimension.is_unlimited = limits[0] == H5S_UNLIMITED;
        survey.numbered[id_of(number)] = scales[0];
      }
    }
    stretch(survey, scales, shape);
    if (text_attribute(dataset, "NAME").starts_with(kBareDimension)) return true;
    if (path.substr(leaf).starts_with(kNotCoordinate)) path.erase(leaf, kNotCoordinate.size());
    survey.variables.push_back(std::move(path));
    return std::ranges::count(scales, HADDR_UNDEF) == 0;
  }

  std::shared_ptr<const SourceFile> file_;
  OpenFile open_;
  mutable std::optional<Survey> survey_;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<Container> open_hdf5(const std::shared_ptr<const io::InputFile>& file) {
  return std::make_unique<hdf5::File>(file);
}

}  // namespace tempe::netcdf
