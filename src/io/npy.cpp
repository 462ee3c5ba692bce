#include "io/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/spans.h"
#include "io/npy_header.h"
#include "io/stored_array.h"

namespace tempe::io::npy {
namespace {

static_assert(std::endian::native == std::endian::little);

void make_native(const Header& header, std::byte* begin, std::byte* end) {
  if (header.type == DType::Bool) {
    std::transform(begin, end, begin,
                   [](std::byte value) { return static_cast<std::byte>(value != std::byte{}); });
  } else if (header.big_endian) {
    visit(real_type(header.type), [&]<class T>(T) {
      for (std::byte* element = begin; element < end; element += sizeof(T)) {
        uint64_t bits = 0;
        std::memcpy(&bits, element, sizeof(T));
        bits = __builtin_bswap64(bits) >> (64 - 8 * sizeof(T));
        std::memcpy(element, &bits, sizeof(T));
      }
    });
  }
}

/// The array as it lies in the file, and the box within that.
StoredArray as_stored(const Header& header, Box& box) {
  StoredArray stored = {header.offset, header.type, header.shape};
  if (header.fortran_order) {
    std::ranges::reverse(stored.shape);
    std::ranges::reverse(box);
  }
  return stored;
}

Dense read_ranges(const InputFile& file, const Header& header, Box box) {
  const StoredArray stored = as_stored(header, box);
  Dense array =
      read_box(file, stored, box, [&](std::byte* begin, std::byte* end) { make_native(header, begin, end); });
  if (header.fortran_order) {
    std::ranges::reverse(array.shape);
    std::ranges::reverse(array.strides);
  }
  return array;
}

bool is_long_stretch(const StoredArray& array, const Box& box) {
  constexpr int64_t kLongBytes = 1 << 20;
  const Strides strides = row_major_strides(array.shape);
  int64_t span = 1;
  for (size_t axis = 0; axis < box.size(); ++axis)
    span += (box[axis].count - 1) * box[axis].step * strides[axis];
  return span == element_count(shape_of(box)) && span * size_of(array.type) >= kLongBytes;
}

class File : public BlockSource {
 public:
  explicit File(const std::filesystem::path& path) : file_(path), header_(checked_header(file_)) {
    file_.wait_until_changes_show();
  }

  ArrayType type() const override { return {header_.type, header_.shape}; }

  Dense read(std::span<const Range> ranges) const override {
    const Span span(Activity::Read, file_.name());
    Dense array = read_ranges(file_, header_, {ranges.begin(), ranges.end()});
    span.gives(array.buffer);
    file_.check_unchanged();
    return array;
  }

  void read_ahead(std::span<const Range> ranges) const override {
    Box box(ranges.begin(), ranges.end());
    const StoredArray stored = as_stored(header_, box);
    // The system reads ahead of long stretches by itself, and into larger pages than when it is asked to.
    if (!is_long_stretch(stored, box)) read_box_ahead(file_, stored, box);
  }

  bool is_column_major() const override { return header_.fortran_order; }

 private:
  InputFile file_;
  Header header_;
};

class NewFile : public catalog::Draft, public BlockSink {
 public:
  NewFile(const std::filesystem::path& path, const ArrayType& type) : file_(path) {
    const std::string header = header_of(type);
    array_ = {std::ssize(header), type.type, type.shape};
    file_.reserve(array_.offset + (element_count(type.shape) * size_of(type.type)));
    file_.append(header);
  }

  BlockSink& sink(int /*variable*/) override { return *this; }
  void commit() override { file_.commit(); }

  void write(std::span<const Range> ranges, const Dense& elements) override {
    write_box(file_, array_, {ranges.begin(), ranges.end()}, elements);
  }

 private:
  OutputFile file_;
  StoredArray array_;
};

std::shared_ptr<const BlockSource> open_file(std::span<const std::filesystem::path> files,
                                             const std::string& variable) {
  if (files.size() > 1) {
    throw Error(ErrorKind::Value, fmt::format("cannot read {} .npy files as one array", files.size()),
                "read each, and join them with concat or stack");
  }
  if (!variable.empty())
    fail(ErrorKind::Value, "{} holds one array, and no variable {:?}", files[0].string(), variable);
  return std::make_shared<File>(files[0]);
}

std::unique_ptr<catalog::Draft> create_file(const std::filesystem::path& file,
                                            std::span<const catalog::Variable> variables, int compression) {
  if (variables.size() != 1 || !variables[0].name.empty() || compression != 0) {
    throw Error(ErrorKind::Value,
                fmt::format("{} can hold only one array, with no name and no compression", file.string()),
                "a .nc file holds named arrays, and can be compressed");
  }
  return std::make_unique<NewFile>(file, variables[0].type);
}

}  // namespace

Matrix read(const InputFile& file, const ReadOptions& options, int64_t most_bytes) {
  if (options.separator || options.header || options.decimal) {
    fail(ErrorKind::Value, "{} is not text, so it takes no separator, header or decimal mark", file.name());
  }
  const Header header = checked_header(file);
  if (options.type && options.type != header.type) {
    fail(ErrorKind::Type, "{} holds {}, not {}", file.name(), name_of(header.type), name_of(*options.type));
  }
  if (file.size() - header.offset <= most_bytes) return {read_ranges(file, header, whole_box(header.shape))};
  return {{.type = header.type, .shape = header.shape}, std::make_shared<File>(file.name())};
}

void write(const Dense& array, const std::filesystem::path& path) {
  NewFile file(path, {array.type, array.shape});
  file.write(whole_box(array.shape), array);
  file.commit();
}

catalog::Format format() { return {"npy", {".npy"}, open_file, create_file}; }

}  // namespace tempe::io::npy
