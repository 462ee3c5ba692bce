#include "io/matrix_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/spans.h"
#include "base/text.h"
#include "io/csv/csv.h"
#include "io/file.h"
#include "io/npy.h"
#include "prim/box.h"

namespace tempe::io {
namespace {

struct Format {
  std::string_view extension;
  char separator = 0;  ///< Of text.
};

constexpr std::array kFormats = {Format{".csv", ','}, Format{".tsv", '\t'}, Format{".npy"}};

const Format& format_of(const std::filesystem::path& path) {
  const std::string extension = path.extension().string();
  for (const Format& format : kFormats) {
    if (equals_in_any_case(extension, format.extension)) return format;
  }
  const std::string cause = extension.empty()
                                ? "it has no extension"
                                : fmt::format("the extension {} is unknown", excerpt(extension));
  throw Error(ErrorKind::File, fmt::format("cannot tell the format of {:?}: {}", path.string(), cause),
              fmt::format("the formats are {}",
                          fmt::join(kFormats | std::views::transform(&Format::extension), ", ")));
}

Matrix read_file(const InputFile& file, const Format& format, const ReadOptions& options, int64_t most_bytes,
                 csv::Passes& passes) {
  if (format.separator == 0) return npy::read(file, options, most_bytes);
  if (options.type && is_complex(*options.type)) refuse_complex(*options.type, "a text file");
  return csv::read(file, format.separator, options, most_bytes, passes);
}

void write_text(const ArrayType& matrix, const std::function<Dense(const Range&)>& rows_of,
                int64_t band_bytes, const std::filesystem::path& path, const WriteOptions& options) {
  const char separator = format_of(path).separator;
  expect(separator != 0, "a text file");
  if (is_complex(matrix.type)) refuse_complex(matrix.type, "a text file");
  csv::write(matrix, rows_of, band_bytes, path, separator, options);
}

}  // namespace

Matrix open_matrix(const std::filesystem::path& path, const ReadOptions& options, int64_t most_bytes) {
  csv::Passes here;
  return open_matrix(path, options, most_bytes, here);
}

Matrix open_matrix(const std::filesystem::path& path, const ReadOptions& options, int64_t most_bytes,
                   csv::Passes& passes) {
  const Format& format = format_of(path);
  const InputFile file(path);
  const Progress progress;
  const Span span([&] {
    if (format.separator == 0) return Subject{Activity::Read, file.name()};
    // Text is read twice, but comes from the disk once.
    return Subject{Activity::Read, file.name(), {.file = static_cast<double>(file.size())}, kParsingCycles};
  });
  Matrix matrix;
  try {
    matrix = read_file(file, format, options, most_bytes, passes);
  } catch (const Error&) {
    file.check_unchanged();  // A writer at work is the real cause of what looks malformed.
    throw;
  }
  file.check_unchanged();
  span.gives(matrix.elements.buffer);
  return matrix;
}

Dense read_matrix(const std::filesystem::path& path, const ReadOptions& options) {
  return open_matrix(path, options, INT64_MAX).elements;
}

void write_matrix(const Dense& matrix, const std::filesystem::path& path, const WriteOptions& options) {
  const Span span(Activity::Write, path.native(), format_of(path).separator != 0 ? kPrintingCycles : 0);
  span.takes(matrix.buffer, matrix.size() * size_of(matrix.type));
  const Progress progress;
  if (format_of(path).separator == 0) return npy::write(matrix, path);
  write_text({matrix.type, matrix.shape}, [&](const Range&) { return matrix; }, INT64_MAX, path, options);
}

void write_matrix(const BlockSource& matrix, const std::filesystem::path& path, const WriteOptions& options) {
  constexpr int64_t kBandBytes = 32 << 20;
  const Progress progress;
  const Span span(Activity::Write, path.native(), kPrintingCycles);
  const ArrayType type = matrix.type();
  const auto rows_of = [&](const Range& rows) {
    Box box = whole_box(type.shape);
    if (!box.empty()) box[0] = rows;
    return matrix.read(box);
  };
  write_text(type, rows_of, std::min(kBandBytes, (settings().memory - memory_use().current) / 4), path,
             options);
}

}  // namespace tempe::io
