#include "ops/frame_files.h"

#include <array>
#include <utility>

#include "array/frame/step.h"
#include "base/error.h"
#include "base/spans.h"
#include "io/compression.h"
#include "io/csv/table.h"
#include "io/ipc/ipc.h"
#include "io/json_lines.h"
#include "io/libsvm.h"
#include "io/partitions.h"
#include "io/table_list.h"
#include "ops/examples.h"
#include "ops/files/files_step.h"
#include "ops/files/parquet_step.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

using io::TableFormat;
using std::filesystem::path;

class ListStep : public FilesStep {
 public:
  ListStep(const io::TableFiles& found, io::TableOpener open, const TableOptions& options)
      : FilesStep(found), list_(found.files, std::move(open), options, found.fields, found.values) {}

  Schema schema() const override { return list_.schema(); }
  Select select(Planner& planner) const override { return planner.scan(source()); }
  std::shared_ptr<const TableSource> source() const override { return list_.only(chosen()); }

 private:
  std::shared_ptr<FilesStep> copy() const override { return std::make_shared<ListStep>(*this); }

  io::TableList list_;
};

std::shared_ptr<const TableSource> open_arrow(const path& file, const TableOptions& options) {
  std::shared_ptr<const TableSource> source = io::open_arrow_table(file);
  if (options.types.empty()) return source;
  throw Error(ErrorKind::File,
              fmt::format("the type of {:?} differs among {} and the other files",
                          options.types.begin()->first, file.string()),
              "read them one by one, and stack the frames");
}

Frame with_types(const Frame& frame, const std::map<std::string, ColumnType>& types) {
  std::vector<NamedExpression> casts;
  casts.reserve(types.size());
  for (const auto& [name, type] : types) casts.push_back({name, Expression::column(name).cast(type)});
  return casts.empty() ? frame : with_columns(frame, casts);
}

}  // namespace

bool is_table_file(const path& name) {
  if (io::table_format(name)) return true;
  std::error_code ignored;
  const bool is_pattern = name.native().find_first_of("*?[") != std::string::npos;
  const path first = is_pattern && !name.has_extension() ? io::matching_files(name)[0] : name;
  const path folder = first.has_filename() ? first : first.parent_path();
  return io::table_format(first) || (std::filesystem::is_directory(folder, ignored) &&
                                     folder.extension() != ".zarr" && !io::tables_under(folder).empty());
}

Frame read_frame(std::span<const path> paths, const TableOptions& options) {
  TableOptions stored = options;
  const io::TableFiles found = io::find_tables(paths, stored.types);
  std::map<std::string, ColumnType> casts;
  for (const Field& field : found.fields) {
    if (auto given = stored.types.extract(field.name)) casts.insert(std::move(given));
  }

  io::TableOpener open = found.format == TableFormat::JsonLines ? io::open_json_lines : io::open_csv_table;
  const bool is_libsvm = found.format == TableFormat::Libsvm;
  if (stored.zero_based && !is_libsvm)
    fail(ErrorKind::Value, "{} is no libsvm file, so it cannot be zero_based", found.files[0].string());
  if (found.format == TableFormat::Parquet || found.format == TableFormat::Arrow || is_libsvm) {
    if (stored.separator || stored.decimal || stored.header || stored.missing || !stored.names.empty() ||
        !stored.date_format.empty())
      fail(ErrorKind::Value, "{} is no {} file, so only types can be given for it", found.files[0].string(),
           is_libsvm ? "CSV" : "text");
    casts.merge(stored.types);
    open = is_libsvm ? io::open_libsvm : open_arrow;
  }
  if (found.format == TableFormat::Parquet) return with_types(record(parquet_step(found, casts)), casts);
  if (found.files.size() == 1 && found.fields.empty())
    return with_types(Frame(open(found.files[0], stored)), casts);
  return with_types(record(std::make_shared<ListStep>(found, open, stored)), casts);
}

void write_frame(const Frame& frame, const path& name) {
  const std::optional<TableFormat> format = io::table_format(name);
  const bool is_text = format != TableFormat::Parquet && format != TableFormat::Arrow;
  const Span span(Activity::Write, name.native(), is_text ? io::kPrintingCycles : 0);
  if (!format) {
    throw Error(ErrorKind::Value,
                fmt::format("cannot write a frame to {:?}, by its extension", name.string()),
                "frames go in .csv, .tsv, .jsonl, .parquet and .arrow files");
  }
  if (*format == TableFormat::Libsvm) return write_libsvm(to_examples(frame), name);
  if (*format == TableFormat::Arrow)
    return frame.stream([&](const Schema& schema) { return io::create_arrow_table(name, schema); });
  if (*format == TableFormat::Csv || *format == TableFormat::Tsv) {
    return frame.stream([&](const Schema& schema) {
      return io::create_csv_table(name, schema, *format == TableFormat::Tsv ? '\t' : ',');
    });
  }
  constexpr std::array kCodecs = {"uncompressed", "gzip", "zstd"};
  const std::string json =
      fmt::format("FORMAT json, COMPRESSION {}", kCodecs[static_cast<size_t>(io::compression_named(name))]);
  io::OutputFile file(name);
  catalog::query_engine().write(frame.computed(), file.draft(),
                                *format == TableFormat::Parquet ? "FORMAT parquet" : json);
  if (span) {
    const auto bytes = static_cast<double>(std::filesystem::file_size(file.draft()));
    count_work({.read = bytes, .written = bytes, .file = bytes});
  }
  file.commit();
}

}  // namespace tempe::ops
