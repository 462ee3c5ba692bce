#include "lang/source_file.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/error.h"
#include "base/shape.h"

namespace tempe::lang {

std::shared_ptr<const Source> read_source(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, size_t{1} << 14> piece;
  while (file && text.size() <= kMaxSourceBytes) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (text.size() > kMaxSourceBytes) {
    fail(ErrorKind::Limit, "{} is longer than a program may be, {}", path, format_bytes(kMaxSourceBytes));
  }
  if (!file.eof()) fail(ErrorKind::File, "cannot read {}: {}", path, std::generic_category().message(errno));
  return std::make_shared<const Source>(path, std::move(text));
}

}  // namespace tempe::lang
