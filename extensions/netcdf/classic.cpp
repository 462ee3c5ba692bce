// NetCDF-3 in its three forms: classic, 64-bit offset and 64-bit data. A big-endian header lists the
// dimensions, the attributes and the variables. Variables along the unlimited dimension take turns, one
// record at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "container.h"

namespace tempe::netcdf {
namespace {

constexpr uint64_t kText = 2;

class HeaderReader {
 public:
  explicit HeaderReader(const io::InputFile& file) : file_(file), version_(take(4)[3]) {
    if (version_ != 1 && version_ != 2 && version_ != 5) damaged();
  }

  [[noreturn]] void damaged() const {
    fail_reading(file_.name(), "its header is damaged before byte {}", position_);
  }

  uint64_t integer(int64_t bytes) {
    uint64_t value = 0;
    for (const char byte : take(bytes)) value = (value << 8) | static_cast<uint8_t>(byte);
    return value;
  }

  /// All ones if a writer that streams has left the number of records open.
  std::optional<int64_t> open_count() {
    const int64_t bytes = version_ == 5 ? 8 : 4;
    const uint64_t value = integer(bytes);
    if (value == ~uint64_t{0} >> (64 - (8 * bytes))) return {};
    return bounded(value);
  }

  int64_t count() { return open_count().value_or(kMaxElements); }
  int64_t offset() { return bounded(integer(version_ == 1 ? 4 : 8)); }
  std::string name() { return padded(count()); }

  /// The length of a list.
  int64_t list(uint64_t tag) {
    const uint64_t found = integer(4);
    const int64_t length = count();
    if (found != tag && (found != 0 || length != 0)) damaged();
    return length;
  }

  /// None for text.
  std::optional<DType> type() {
    constexpr std::array kTypes = {DType::I8, DType::I8,  DType::I16, DType::I32, DType::F32, DType::F64,
                                   DType::U8, DType::U16, DType::U32, DType::I64, DType::U64};
    const uint64_t code = integer(4);
    if (code < 1 || code > kTypes.size()) damaged();
    return code == kText ? std::nullopt : std::optional(kTypes[code - 1]);
  }

  Attributes attributes() {
    constexpr uint64_t kTag = 12;
    Attributes attrs;
    for (int64_t left = list(kTag); left > 0; --left) {
      Attribute& attribute = attrs.emplace_back(name());
      const std::optional<DType> kind = type();
      const int64_t size = kind ? size_of(*kind) : 1;
      std::string bytes = padded(count() * size);
      if (!kind) {
        attribute.value = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
        continue;
      }
      std::vector<Scalar> numbers;
      for (auto number = bytes.begin(); number != bytes.end(); number += size) {
        std::reverse(number, number + size);
        numbers.push_back(Scalar::load(*kind, &*number));
      }
      attribute.value = std::move(numbers);
    }
    return attrs;
  }

 private:
  int64_t bounded(uint64_t value) const {
    if (value > kMaxElements) damaged();
    return static_cast<int64_t>(value);
  }

  std::string padded(int64_t bytes) { return std::string(take(round_up(bytes, 4)).substr(0, bytes)); }

  std::string_view take(int64_t bytes) {
    if (bytes > file_.size() - position_)
      fail_reading(file_.name(), "it is truncated or damaged within its header");
    const int64_t have = std::ssize(start_);
    if (position_ + bytes > have) start_ += file_.read(have, std::max<int64_t>({bytes, have, 8192}));
    position_ += bytes;
    return std::string_view(start_).substr(position_ - bytes, bytes);
  }

  const io::InputFile& file_;
  std::string start_;
  int64_t position_ = 0;
  char version_;
};

class ClassicFile : public Container {
 public:
  explicit ClassicFile(const std::shared_ptr<const io::InputFile>& file)
      : file_(std::make_shared<const SourceFile>(file)) {
    constexpr uint64_t kDimensions = 10;
    constexpr uint64_t kVariables = 11;
    name = file->name();
    HeaderReader reader(*file);
    const std::optional<int64_t> records = reader.open_count();
    Dimensions dimensions;
    for (int64_t left = reader.list(kDimensions); left > 0; --left) {
      std::string dimension = reader.name();
      dimensions.emplace_back(std::move(dimension), reader.count());
    }
    attrs = reader.attributes();
    for (int64_t left = reader.list(kVariables); left > 0; --left) {
      variables_.push_back(reader.name());
      if (!entries_.emplace(variables_.back(), read_entry(reader, dimensions)).second) reader.damaged();
    }
    lay_out_records(records);
  }

  std::vector<std::string> variables() const override { return variables_; }
  bool has(const std::string& variable) const override { return entries_.contains(variable); }
  Header header(const std::string& variable) const override { return entries_.at(variable).header; }

  Storage storage(const std::string& variable) const override {
    const Entry& entry = entries_.at(variable);
    Storage storage = {.file = name,
                       .variable = variable,
                       .type = entry.type,
                       .swapped = std::endian::native == std::endian::little,
                       .shape = entry.header.shape,
                       .chunk = entry.header.shape};
    const bool takes_turns = entry.has_records && record_bytes_ != entry.bytes;
    if (takes_turns || element_count(storage.shape) == 0) storage.chunk[0] = 1;
    check_extents(storage);
    storage.strides = row_major_strides(storage.chunk);
    storage.locate = [file = file_, begin = entry.begin, step = record_bytes_,
                      bytes = element_count(storage.chunk) *
                              size_of(entry.type)](std::span<const int64_t> position) {
      return Place{file->open(), begin + (position.empty() ? 0 : position[0] * step), bytes};
    };
    return storage;
  }

 private:
  using Dimensions = std::vector<std::pair<std::string, int64_t>>;

  struct Entry {
    Header header;
    DType type = DType::I8;
    bool has_records = false;
    int64_t begin = 0;
    int64_t bytes = 1;  ///< Of one record, if it has them.
  };

  static Entry read_entry(HeaderReader& reader, const Dimensions& dimensions) {
    Entry entry;
    for (int64_t left = reader.count(); left > 0; --left) {
      const int64_t id = reader.count();
      if (id >= std::ssize(dimensions)) reader.damaged();
      const auto& [dimension, length] = dimensions[id];
      if (length == 0 && !entry.header.shape.empty()) reader.damaged();
      if (length > kMaxElements / entry.bytes) reader.damaged();
      entry.has_records |= length == 0;
      entry.bytes *= std::max<int64_t>(length, 1);
      entry.header.dims.push_back(dimension);
      entry.header.shape.push_back(length);
    }
    entry.header.attrs = reader.attributes();
    const std::optional<DType> type = reader.type();
    entry.header.is_numeric = type.has_value();
    entry.type = type.value_or(DType::I8);
    entry.bytes *= size_of(entry.type);
    reader.count();  // Its size again, which is wrong from 4 GiB on.
    entry.begin = reader.offset();
    return entry;
  }

  void lay_out_records(std::optional<int64_t> records) {
    const auto takers =
        std::ranges::count_if(entries_, [](const auto& entry) { return entry.second.has_records; });
    int64_t first_record = file_->size();
    for (const auto& [variable, entry] : entries_) {
      if (!entry.has_records) continue;
      record_bytes_ = std::min(kMaxElements, record_bytes_ + round_up(entry.bytes, takers == 1 ? 1 : 4));
      first_record = std::min(first_record, entry.begin);
    }
    const int64_t count =
        records.value_or((file_->size() - first_record) / std::max<int64_t>(record_bytes_, 1));
    double needed = 0;
    for (auto& [variable, entry] : entries_) {
      const int64_t turns = entry.has_records ? count : 1;
      if (entry.has_records) entry.header.shape[0] = count;
      const double later = static_cast<double>(turns - 1) * static_cast<double>(record_bytes_);
      if (turns > 0) needed = std::max(needed, static_cast<double>(entry.begin + entry.bytes) + later);
    }
    if (needed > static_cast<double>(file_->size()))
      fail_reading(name, "it is truncated: it has {} bytes, and its header calls for {:.0f}", file_->size(),
                   needed);
  }

  std::shared_ptr<const SourceFile> file_;
  std::vector<std::string> variables_;
  std::map<std::string, Entry> entries_;
  int64_t record_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Container> open_classic(const std::shared_ptr<const io::InputFile>& file) {
  return std::make_unique<ClassicFile>(file);
}

}  // namespace tempe::netcdf
