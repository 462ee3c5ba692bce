#include "io/partitions.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "io/compression.h"
#include "io/csv/moment.h"
#include "io/file.h"
#include "io/utf8.h"

namespace tempe::io {
namespace {

using std::filesystem::path;
using Labels = std::vector<std::pair<std::string, std::string>>;

constexpr std::array<std::pair<std::string_view, TableFormat>, 16> kExtensions = {{
    {".csv", TableFormat::Csv},
    {".txt", TableFormat::Csv},
    {".tbl", TableFormat::Csv},
    {".tsv", TableFormat::Tsv},
    {".jsonl", TableFormat::JsonLines},
    {".ndjson", TableFormat::JsonLines},
    {".json", TableFormat::JsonLines},
    {".parquet", TableFormat::Parquet},
    {".pq", TableFormat::Parquet},
    {".arrow", TableFormat::Arrow},
    {".arrows", TableFormat::Arrow},
    {".feather", TableFormat::Arrow},
    {".ipc", TableFormat::Arrow},
    {".svm", TableFormat::Libsvm},
    {".libsvm", TableFormat::Libsvm},
    {".svmlight", TableFormat::Libsvm},
}};

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t code = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], text.data() + i + 3, code, 16).ptr == text.data() + i + 3;
    plain += is_escape ? static_cast<char>(code) : text[i];
    i += is_escape ? 2 : 0;
  }
  if (!is_utf8(plain)) fail(ErrorKind::File, "the folder's name {} is not UTF-8", excerpt(text));
  return plain;
}

/// Of the folders after the first `skipped`.
Labels labels_of(const path& file, int64_t skipped) {
  Labels labels;
  for (const path& folder : file.parent_path()) {
    const std::string_view name = folder.native();
    const size_t mark = name.find('=');
    if (--skipped < 0 && mark > 0 && mark != std::string_view::npos)
      labels.emplace_back(unescaped(name.substr(0, mark)), unescaped(name.substr(mark + 1)));
  }
  return labels;
}

std::optional<int64_t> parse_whole(const std::string& text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text ? std::optional(value) : std::nullopt;
}

Column column_of(const std::vector<std::string>& texts, bool stays_text) {
  const auto is_missing = [](const std::string& text) {
    return text.empty() || text == "__HIVE_DEFAULT_PARTITION__";
  };
  const auto all_are = [&](const auto& parse) {
    return !stays_text && std::ranges::all_of(texts, [&](const std::string& text) {
      return is_missing(text) || parse(text);
    });
  };
  const auto filled = [&]<class T>(ColumnType type, std::optional<T> (*parse)(const std::string&)) {
    Column column = Column::allocate(type, std::ssize(texts));
    std::ranges::transform(texts, column.values.as<T>(),
                           [&](const std::string& text) { return parse(text).value_or(0); });
    return column;
  };
  const auto parse_date =
      +[](const std::string& text) { return text.size() == 10 ? csv::parse_iso_date(text) : std::nullopt; };
  Column column = Column::of_strings(texts);
  if (all_are(parse_whole))
    column = filled(ColumnType::number(DType::I64), parse_whole);
  else if (all_are(parse_date))
    column = filled(ColumnType::date(), parse_date);
  for (int64_t row = 0; row < column.rows; ++row) {
    if (is_missing(texts[row])) column.set_missing(row);
  }
  return column;
}

std::vector<int64_t> marks_of(const path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace

std::optional<TableFormat> table_format(const path& name) {
  const std::string extension = without_compression(name).extension().string();
  for (const auto& [known, format] : kExtensions) {
    const bool may_be_packed = format != TableFormat::Parquet && format != TableFormat::Arrow;
    if (equals_in_any_case(extension, known) &&
        (may_be_packed || compression_named(name) == Compression::None))
      return format;
  }
  return std::nullopt;
}

std::vector<path> tables_under(const path& folder) {
  std::vector<path> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator
           entry(folder, std::filesystem::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    const bool is_folder = entry->is_directory(ignored);
    if (name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos))
      entry.disable_recursion_pending();
    else if (!is_folder && table_format(name))
      files.push_back(entry->path());
  }
  if (error) fail(ErrorKind::File, "cannot list the files under {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

TableFiles find_tables(std::span<const path> paths, const std::map<std::string, ColumnType>& given) {
  TableFiles found;
  std::vector<Labels> labels;
  for (const path& pattern : paths) {
    const auto is_wild = [](const path& part) {
      return part.native().find_first_of("*?[") != std::string::npos || part.empty();
    };
    const int64_t fixed =
        std::distance(pattern.begin(), std::find_if(pattern.begin(), pattern.end(), is_wild));
    for (const path& match : matching_files(pattern)) {
      std::error_code ignored;
      const std::vector<path> files =
          std::filesystem::is_directory(match, ignored) ? tables_under(match) : std::vector{match};
      if (files.empty()) fail(ErrorKind::File, "there is no table file under {}", match.string());
      for (const path& file : files) labels.push_back(labels_of(found.files.emplace_back(file), fixed));
    }
  }
  if (found.files.empty()) fail(ErrorKind::Value, "the list of files to read is empty");

  const path& first = found.files[0];
  found.format = table_format(first).value_or(TableFormat::Csv);
  for (size_t i = 0; i < found.files.size(); ++i) {
    const path& file = found.files[i];
    if (table_format(file).value_or(TableFormat::Csv) != found.format)
      fail(ErrorKind::Value, "{} and {} have different formats", first.string(), file.string());
    if (!std::ranges::equal(labels[i], labels[0], {}, &Labels::value_type::first, &Labels::value_type::first))
      fail(ErrorKind::File, "the folders of {} and {} name different columns", first.string(), file.string());
  }

  found.values.rows = std::ssize(found.files);
  for (size_t k = 0; k < labels[0].size(); ++k) {
    const std::string& name = labels[0][k].first;
    std::vector<std::string> texts;
    texts.reserve(labels.size());
    for (const Labels& own : labels) texts.push_back(own[k].second);
    const bool stays_text = given.contains(name) && given.at(name) == ColumnType::string();
    found.fields.push_back({name, found.values.columns.emplace_back(column_of(texts, stays_text)).type});
  }
  return found;
}

FileStamp::FileStamp(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {
  InputFile(path).wait_until_changes_show();
  marks_ = marks_of(path_);
}

void FileStamp::check() const {
  if (marks_of(path_) != marks_)
    throw Error(ErrorKind::File, fmt::format("{} has changed since it was opened", path_.string()),
                "read it again");
}

}  // namespace tempe::io
