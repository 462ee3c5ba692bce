#include "io/npy_header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>

#include "base/error.h"
#include "base/text.h"

namespace tempe::io::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kMaxHeaderBytes = 1 << 20;
constexpr int64_t kAlignment = 64;

[[noreturn]] void fail_in(const InputFile& file, std::string_view cause) {
  fail(ErrorKind::File, "{}: {}", file.name(), cause);
}

/// "f8", without the byte order.
std::string code_of(DType type) { return fmt::format("{}{}", name_of(type).front(), size_of(type)); }

/// Parses the Python literal `{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  HeaderParser(const InputFile& file, std::string_view text) : file_(file), rest_(text) {}

  Header parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    require("{");
    parse_list("}", [&] {
      const std::string_view key = parse_string();
      if (std::erase(missing, key) == 0) {
        fail_in(file_, fmt::format("the header has an unknown or repeated key {}", excerpt(key)));
      }
      require(":");
      if (key == "descr") parse_type();
      if (key == "fortran_order") parse_order();
      if (key == "shape") parse_shape();
    });
    skip_spaces();
    if (!rest_.empty()) fail_expecting("its end");
    if (!missing.empty()) fail_in(file_, fmt::format("the header lacks {:?}", missing.front()));
    return header_;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    return consume(rest_, token);
  }

  void require(std::string_view token) {
    if (!accept(token)) fail_expecting(excerpt(token));
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail_in(file_, fmt::format("the header is malformed: expected {} at {}", what, excerpt(rest_)));
  }

  void parse_list(std::string_view close, const std::function<void()>& parse_item) {
    while (!accept(close)) {
      parse_item();
      if (accept(",")) continue;
      require(close);
      return;
    }
  }

  std::string_view parse_string() {
    skip_spaces();
    const bool quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const size_t end = quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail_expecting("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_type() {
    if (accept("[")) fail_in(file_, "it holds a structured array, not plain numbers");
    const std::string_view description = parse_string();
    std::string_view code = description;
    header_.big_endian = code.starts_with('>');
    if (!code.empty() && contains("<>|=", code.front())) code.remove_prefix(1);
    if (code == code_of(DType::C64) || code == code_of(DType::C128)) {
      header_.type = code == code_of(DType::C64) ? DType::C64 : DType::C128;
      return;
    }
    const auto* type = std::ranges::find(kDTypes, code, code_of);
    if (type == kDTypes.end()) {
      fail_in(file_,
              fmt::format(
                  "its element type {} is not bool, an integer, float32, float64, complex64 or complex128",
                  excerpt(description)));
    }
    header_.type = *type;
  }

  void parse_order() {
    header_.fortran_order = accept("True");
    if (!header_.fortran_order && !accept("False")) fail_expecting("True or False");
  }

  void parse_shape() {
    require("(");
    parse_list(")", [&] {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) fail_expecting("an extent");
      rest_.remove_prefix(end - rest_.data());
      consume(rest_, "L");  // Python 2's long integers.
      header_.shape.push_back(extent);
    });
    try {
      check_shape(header_.shape);
    } catch (const Error& error) {
      fail_in(file_, error.what());
    }
  }

  const InputFile& file_;
  std::string_view rest_;
  Header header_;
};

/// Returns the header's text, and sets `end` to where the elements begin.
std::string read_header(const InputFile& file, int64_t& end) {
  const std::string start = file.read(0, 12);
  if (!start.starts_with(kMagic)) fail_in(file, "it is not a .npy file: it lacks NumPy's signature");
  if (start.size() < 12) fail_in(file, "it is cut off inside its header");
  const int major = static_cast<uint8_t>(start[6]);
  const int minor = static_cast<uint8_t>(start[7]);
  if (major < 1 || major > 3 || minor != 0) {
    fail_in(file, fmt::format("its format version {}.{} is unknown; 1.0 to 3.0 are read", major, minor));
  }
  const int64_t length_bytes = major == 1 ? 2 : 4;
  int64_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  if (length > kMaxHeaderBytes) {
    fail_in(file, fmt::format("its header of {} bytes is over the limit of {}", length,
                              format_bytes(kMaxHeaderBytes)));
  }
  end = 8 + length_bytes + length;
  if (end > file.size()) fail_in(file, "it is cut off inside its header");
  return file.read(end - length, length);
}

}  // namespace

Header checked_header(const InputFile& file) {
  int64_t offset = 0;
  const std::string text = read_header(file, offset);
  Header header = HeaderParser(file, text).parse();
  header.offset = offset;
  const int64_t bytes = element_count(header.shape) * size_of(header.type);
  if (bytes != file.size() - offset) {
    fail_in(file, fmt::format("its header describes {} {} values, which take {} bytes, but {} bytes follow",
                              to_string(header.shape), name_of(header.type), bytes, file.size() - offset));
  }
  return header;
}

std::string header_of(const ArrayType& array) {
  const std::string fields = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                         size_of(array.type) == 1 ? '|' : '<', code_of(array.type),
                                         fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  constexpr int64_t kStartBytes = 10;
  const int64_t length = round_up(kStartBytes + std::ssize(fields) + 1, kAlignment) - kStartBytes;
  return fmt::format("{}{}{}{}{}{:<{}}\n", kMagic, '\1', '\0', static_cast<char>(length & 0xff),
                     static_cast<char>(length >> 8), fields, length - 1);
}

}  // namespace tempe::io::npy
