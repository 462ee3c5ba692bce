#include "io/safetensors.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <nlohmann/json.hpp>
#include <ranges>
#include <system_error>

#include "base/error.h"
#include "base/spans.h"
#include "data/half.h"
#include "io/stored_array.h"
#include "io/utf8.h"

namespace tempe::io::safetensors {
namespace {

using nlohmann::json;

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kMostHeaderBytes = 16 << 20;
constexpr std::string_view kMetadata = "__metadata__";

float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

struct Code {
  std::string_view name;
  DType stored;
  float (*widen)(uint16_t) = nullptr;
};

constexpr auto kCodes = std::to_array<Code>({
    {"BOOL", DType::Bool},
    {"I8", DType::I8},
    {"I16", DType::I16},
    {"I32", DType::I32},
    {"I64", DType::I64},
    {"U8", DType::U8},
    {"U16", DType::U16},
    {"U32", DType::U32},
    {"U64", DType::U64},
    {"F32", DType::F32},
    {"F64", DType::F64},
    {"C64", DType::C64},
    {"F16", DType::U16, from_half},
    {"BF16", DType::U16, from_bfloat},
});

int64_t bytes_of(const StoredArray& array) { return element_count(array.shape) * size_of(array.type); }

struct Entry {
  std::string name;
  const Code* code;
  StoredArray array;
};

class Tensor : public BlockSource {
 public:
  Tensor(std::shared_ptr<const InputFile> file, Entry entry)
      : file_(std::move(file)), entry_(std::move(entry)) {}

  ArrayType type() const override {
    return {entry_.code->widen != nullptr ? DType::F32 : entry_.array.type, entry_.array.shape};
  }

  Dense read(std::span<const Range> ranges) const override {
    const Span span(Activity::Read, file_->name());
    Dense stored = read_box(*file_, entry_.array, {ranges.begin(), ranges.end()});
    file_->check_unchanged();
    if (stored.type == DType::Bool) {
      for (uint8_t& byte : std::span(stored.as<uint8_t>(), stored.size())) byte = std::min<uint8_t>(byte, 1);
    }
    span.gives(stored.buffer);
    if (entry_.code->widen == nullptr) return stored;
    Dense wide = Dense::allocate(DType::F32, stored.shape);
    std::ranges::transform(std::span(stored.as<uint16_t>(), stored.size()), wide.as<float>(),
                           entry_.code->widen);
    span.gives(wide.buffer);
    return wide;
  }

  void read_ahead(std::span<const Range> ranges) const override {
    read_box_ahead(*file_, entry_.array, {ranges.begin(), ranges.end()});
  }

 private:
  std::shared_ptr<const InputFile> file_;
  Entry entry_;
};

class Header {
 public:
  explicit Header(const InputFile& file) : file_(file) {
    const json fields = read_fields();
    for (const auto& [name, field] : fields.items()) {
      name == kMetadata ? read_metadata(field) : entries.push_back(read_entry(name, field));
    }
    check_layout();
  }

  std::vector<Entry> entries;  ///< By name.
  Attributes metadata;

 private:
  [[noreturn]] void refuse(const std::string& cause, std::string help = {}) const {
    throw Error(ErrorKind::File, fmt::format("{}: {}", file_.name(), cause), std::move(help));
  }

  json read_fields() {
    const std::string start = file_.read(0, 32);
    if (std::ssize(start) < kLengthBytes)
      refuse(fmt::format("it is cut short, with only {} bytes", start.size()));
    uint64_t length = 0;
    file_.read(0, kLengthBytes, &length);
    if (length > kMostHeaderBytes) {
      if (start.starts_with("version https://git-lfs"))
        refuse("it is a Git LFS pointer", "run `git lfs pull`");
      if (start.starts_with("PK") || start.starts_with("\x80\x02"))
        refuse("it is an archive or a pickle, as torch.save writes", "use safetensors.torch.save_file");
      refuse(fmt::format("it is not safetensors, or its header is over the limit of {}",
                         format_bytes(kMostHeaderBytes)));
    }
    data_start_ = kLengthBytes + static_cast<int64_t>(length);
    if (data_start_ > file_.size())
      refuse(fmt::format("it is cut short: its header ends at byte {}, but it has {}", data_start_,
                         file_.size()));
    json fields = json::parse(file_.read(kLengthBytes, data_start_ - kLengthBytes), nullptr, false);
    if (!fields.is_object()) refuse("its header is not a valid JSON object");
    return fields;
  }

  void read_metadata(const json& field) {
    if (field.is_null()) return;
    if (!field.is_object() || !std::ranges::all_of(field, &json::is_string))
      refuse("its metadata is not all text");
    for (const auto& [name, text] : field.items()) metadata.push_back({name, text.get<std::string>()});
  }

  std::vector<int64_t> counts(const std::string& name, const json& field, const char* key) const {
    const auto is_count = [](const json& x) {
      return x.is_number_unsigned() && x.get<uint64_t>() <= kMaxElements;
    };
    const auto list = field.find(key);
    if (list == field.end() || !list->is_array() || !std::ranges::all_of(*list, is_count))
      refuse(fmt::format("{} needs a list of counts as its `{}`", excerpt(name), key));
    return list->get<std::vector<int64_t>>();
  }

  Entry read_entry(const std::string& name, const json& field) const {
    const auto type = field.find("dtype");
    if (type == field.end() || !type->is_string()) refuse(fmt::format("{} has no `dtype`", excerpt(name)));
    const auto& spelling = type->get_ref<const std::string&>();
    const auto* code = std::ranges::find(kCodes, spelling, &Code::name);
    if (code == kCodes.end())
      refuse(fmt::format("{} has the type {}, which cannot be read", excerpt(name), excerpt(spelling)));
    const Shape shape = counts(name, field, "shape");
    try {
      check_shape(shape);
    } catch (const Error& error) {
      refuse(fmt::format("{}: {}", excerpt(name), error.what()));
    }
    const std::vector<int64_t> ends = counts(name, field, "data_offsets");
    if (ends.size() != 2) refuse(fmt::format("{} needs two `data_offsets`", excerpt(name)));
    const StoredArray array = {data_start_ + ends[0], code->stored, shape};
    if (ends[1] - ends[0] != bytes_of(array)) {
      refuse(fmt::format("{} is {} {} and so takes {} bytes, but its offsets span {}", excerpt(name),
                         to_string(shape), code->name, bytes_of(array), ends[1] - ends[0]));
    }
    return {name, code, array};
  }

  /// The arrays must cover the rest of the file exactly.
  void check_layout() const {
    std::vector<const Entry*> in_order;
    in_order.reserve(entries.size());
    for (const Entry& entry : entries) in_order.push_back(&entry);
    std::ranges::sort(in_order, {},
                      [](const Entry* x) { return std::pair(x->array.offset, bytes_of(x->array)); });
    int64_t end = data_start_;
    for (const Entry* entry : in_order) {
      if (entry->array.offset != end) {
        refuse(fmt::format(
            "{} {}", excerpt(entry->name),
            entry->array.offset < end ? "overlaps another array" : "follows bytes that no array has"));
      }
      end += bytes_of(entry->array);
    }
    if (end > file_.size())
      refuse(fmt::format("it is cut short: its arrays end at byte {}, but it has {}", end, file_.size()));
    if (end < file_.size()) refuse(fmt::format("{} bytes follow its last array", file_.size() - end));
  }

  const InputFile& file_;
  int64_t data_start_ = 0;
};

/// Several files are the shards of one model.
catalog::Contents open_all(std::span<const std::filesystem::path> paths) {
  catalog::Contents contents;
  for (const auto& path : paths) {
    const auto file = std::make_shared<const InputFile>(path);
    file->wait_until_changes_show();
    Header header(*file);
    if (contents.attrs.empty()) contents.attrs = std::move(header.metadata);
    for (const Entry& entry : header.entries)
      contents.variables.emplace_back(entry.name, std::make_shared<Tensor>(file, entry));
  }
  const auto name = [](const auto& variable) -> const std::string& { return variable.first; };
  std::ranges::sort(contents.variables, {}, name);
  if (const auto twice = std::ranges::adjacent_find(contents.variables, {}, name);
      twice != contents.variables.end())
    fail(ErrorKind::File, "more than one of the files holds {}", excerpt(twice->first));
  return contents;
}

std::shared_ptr<const BlockSource> open_one(std::span<const std::filesystem::path> paths,
                                            const std::string& variable) {
  constexpr size_t kMostShown = 8;
  const catalog::Contents contents = open_all(paths);
  std::vector<std::string> shown;
  for (const auto& [name, source] : contents.variables) {
    if (name == variable || (variable.empty() && contents.variables.size() == 1)) return source;
    if (shown.size() <= kMostShown) shown.push_back(shown.size() < kMostShown ? excerpt(name) : "...");
  }
  const std::string problem = variable.empty()
                                  ? fmt::format("holds {} arrays, so name one", contents.variables.size())
                                  : fmt::format("has no array {}", excerpt(variable));
  throw Error(ErrorKind::Name, fmt::format("{} {}", paths[0].string(), problem),
              fmt::format("it has: {}", fmt::join(shown, ", ")));
}

class NewFile : public catalog::Draft {
 public:
  NewFile(const std::filesystem::path& path, std::span<const catalog::Variable> variables)
      : name_(path.string()), file_(path) {
    // The widest go first, which aligns them all.
    Axes order = all_axes(variables.size());
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return size_of(variables[i].type.type); });
    for (const catalog::Variable& x : variables)
      parts_.emplace_back(file_, StoredArray{0, x.type.type, x.type.shape});
    json fields = json::object();
    int64_t end = 0;
    for (const int i : order) {
      StoredArray& array = parts_[i].array;
      array.offset = end;
      end += bytes_of(array);
      fields[checked_name(variables[i].name, fields)] = {
          {"dtype", code_of(variables[i])}, {"shape", array.shape}, {"data_offsets", {array.offset, end}}};
    }
    std::string header = fields.dump();
    const int64_t length = round_up(std::ssize(header), kLengthBytes);
    if (length > kMostHeaderBytes)
      fail(ErrorKind::Limit, "the header of {} would be over the limit of {}", name_,
           format_bytes(kMostHeaderBytes));
    header.resize(length, ' ');
    for (Part& part : parts_) part.array.offset += kLengthBytes + length;
    file_.reserve(kLengthBytes + length + end);
    file_.write(0, kLengthBytes, &length);
    file_.write(kLengthBytes, length, header.data());
  }

  BlockSink& sink(int variable) override { return parts_[variable]; }

  /// A checkpoint replaces hours of work, so not even a power cut may leave it half written.
  void commit() override {
    const Descriptor draft(::open(file_.draft().c_str(), O_WRONLY | O_CLOEXEC));
    if (draft.number() < 0 || ::fsync(draft.number()) != 0)
      fail(ErrorKind::File, "cannot write {}: {}", name_, std::generic_category().message(errno));
    file_.commit();
  }

 private:
  struct Part : BlockSink {
    Part(OutputFile& file, StoredArray array) : file(file), array(std::move(array)) {}

    void write(std::span<const Range> ranges, const Dense& elements) override {
      write_box(file, array, {ranges.begin(), ranges.end()}, elements);
    }

    OutputFile& file;
    StoredArray array;
  };

  std::string checked_name(const std::string& name, const json& fields) const {
    if (name.empty()) fail(ErrorKind::Value, "each array in {} needs a name", name_);
    if (name == kMetadata || !is_utf8(name) || fields.contains(name))
      fail(ErrorKind::Value, "{} cannot have an array named {}, or two of them", name_, excerpt(name));
    return name;
  }

  std::string_view code_of(const catalog::Variable& variable) const {
    const auto* code = std::ranges::find(kCodes, variable.type.type, &Code::stored);
    if (code == kCodes.end())
      fail(ErrorKind::Type, "{} cannot hold {}, which is {}", name_, excerpt(variable.name),
           name_of(variable.type.type));
    return code->name;
  }

  std::string name_;
  OutputFile file_;
  std::deque<Part> parts_;
};

std::unique_ptr<catalog::Draft> create(const std::filesystem::path& path,
                                       std::span<const catalog::Variable> variables, int compression) {
  if (compression != 0) fail(ErrorKind::Value, "{} cannot be compressed", path.string());
  return std::make_unique<NewFile>(path, variables);
}

}  // namespace

catalog::Format format() { return {"safetensors", {".safetensors"}, open_one, create, open_all}; }

}  // namespace tempe::io::safetensors
