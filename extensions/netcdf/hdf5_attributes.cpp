#include <algorithm>
#include <array>

#include "hdf5_library.h"

namespace tempe::netcdf::hdf5 {
namespace {

/// More than this in one attribute is a sign of damage.
constexpr int64_t kMostBytes = 64 << 20;

std::vector<std::string> read_texts(hid_t attribute, hid_t type, int64_t count) {
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (check(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    check(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    for (char* pointer : pointers) {
      texts.emplace_back(pointer ? pointer : "");
      H5free_memory(pointer);
    }
    return texts;
  }
  const size_t size = H5Tget_size(type);
  std::string all(count * size, '\0');
  check(H5Aread(attribute, type, all.data()));
  for (int64_t i = 0; i < count; ++i) {
    std::string text = all.substr(i * size, size);
    if (H5Tget_strpad(type) == H5T_STR_SPACEPAD) text.erase(text.find_last_not_of(' ') + 1);
    texts.push_back(text.substr(0, text.find('\0')));
  }
  return texts;
}

std::vector<Scalar> read_numbers(hid_t attribute, hid_t stored, DType type, int64_t count) {
  std::vector<std::byte> bytes(count * size_of(type));
  if (count > 0) check(H5Aread(attribute, memory_type(stored, type), bytes.data()));
  std::vector<Scalar> numbers(count);
  const DType loaded = type == DType::Bool ? DType::I8 : type;
  for (int64_t i = 0; i < count; ++i) numbers[i] = Scalar::load(loaded, &bytes[i * size_of(type)]).to(type);
  return numbers;
}

void write(hid_t object, const std::string& name, hid_t type, hid_t space, const void* data) {
  const Id attribute = H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT);
  if (H5Sget_simple_extent_npoints(space) > 0) check(H5Awrite(attribute, type, data));
}

Id list_space(hsize_t count) {
  return count == 0 ? H5Screate(H5S_NULL) : H5Screate_simple(1, &count, nullptr);
}

Id text_type(size_t size) {
  Id type = H5Tcopy(H5T_C_S1);
  check(H5Tset_size(type, size));
  return type;
}

}  // namespace

std::optional<Attribute> read_attribute(hid_t object, const char* name) {
  if (check(H5Aexists(object, name)) == 0) return {};
  const Id attribute = H5Aopen(object, name, H5P_DEFAULT);
  const Id type = H5Aget_type(attribute);
  const int64_t count = check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  if (count > kMostBytes / std::max<int64_t>(1, static_cast<int64_t>(H5Tget_size(type)))) return {};
  if (H5Tget_class(type) == H5T_STRING) {
    std::vector<std::string> texts = read_texts(attribute, type, count);
    if (count > 1) return Attribute{name, std::move(texts)};
    return Attribute{name, count == 0 ? "" : texts[0]};
  }
  const std::optional<DType> numeric = element_type(type);
  if (!numeric) return {};
  return Attribute{name, read_numbers(attribute, type, *numeric, count)};
}

std::vector<Scalar> numbers_attribute(hid_t object, const char* name) {
  std::optional<Attribute> attribute = read_attribute(object, name);
  return attribute ? numbers_of({std::move(*attribute)}, name) : std::vector<Scalar>();
}

Attributes read_attributes(hid_t object) {
  std::vector<std::pair<int64_t, std::string>> names;
  const auto note = [](hid_t /*object*/, const char* name, const H5A_info_t* info, void* data) {
    static_cast<decltype(names)*>(data)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return 0;
  };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names));
  std::ranges::sort(names);
  Attributes attrs;
  for (const auto& [order, name] : names) {
    if (std::optional<Attribute> attribute = read_attribute(object, name.c_str()))
      attrs.push_back(std::move(*attribute));
  }
  return attrs;
}

void write_attribute(hid_t object, const Attribute& attribute) {
  if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    const Id space = H5Screate(text->empty() ? H5S_NULL : H5S_SCALAR);
    write(object, attribute.name, text_type(std::max<size_t>(text->size(), 1)), space, text->data());
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute.value)) {
    std::vector<const char*> pointers(texts->size());
    std::ranges::transform(*texts, pointers.begin(), &std::string::c_str);
    const Id type = text_type(H5T_VARIABLE);
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    write(object, attribute.name, type, list_space(texts->size()), static_cast<const void*>(pointers.data()));
  } else {
    const auto& numbers = std::get<std::vector<Scalar>>(attribute.value);
    const DType type = numbers.empty() ? DType::F64 : numbers[0].type();
    std::vector<std::byte> bytes(numbers.size() * size_of(type));
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i].to(type).store(&bytes[i * size_of(type)]);
    write(object, attribute.name, native_type(type), list_space(numbers.size()), bytes.data());
  }
}

bool is_reserved(const Attribute& attribute) {
  constexpr std::array kNames = {
      "CLASS",         "NAME",        "DIMENSION_LIST", "DIMENSION_LABELS",   "REFERENCE_LIST",
      "_NCProperties", "_nc3_strict", "_Netcdf4Dimid",  "_Netcdf4Coordinates"};
  return std::ranges::count(kNames, attribute.name) > 0;
}

}  // namespace tempe::netcdf::hdf5
