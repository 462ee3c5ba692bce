#include "io/described_csv.h"

#include <mutex>

#include "base/error.h"
#include "data/column_limit.h"
#include "io/csv/shared_table.h"
#include "io/csv/table.h"
#include "io/file.h"

namespace tempe::io {
namespace {

class CountedScan : public TableScan {
 public:
  CountedScan(std::unique_ptr<TableScan> scan, const std::filesystem::path& path, int64_t rows)
      : scan_(std::move(scan)), path_(path), stated_(rows) {}

  std::optional<Batch> next() override {
    {
      const std::scoped_lock lock(mutex_);
      ++under_way_;
    }
    std::optional<Batch> batch = scan_->next();
    const std::scoped_lock lock(mutex_);
    --under_way_;
    has_ended_ |= !batch;
    if (batch) rows_ += batch->rows;
    if (has_ended_ && under_way_ == 0 && rows_ != stated_) {
      throw Error(ErrorKind::File,
                  fmt::format("{} holds {} rows, but {} says {}", path_.string(), rows_,
                              meta_path(path_).string(), stated_),
                  "correct or delete the .meta file");
    }
    return batch;
  }

 private:
  std::unique_ptr<TableScan> scan_;
  const std::filesystem::path& path_;
  int64_t stated_;
  std::mutex mutex_;
  int64_t rows_ = 0;
  int under_way_ = 0;
  bool has_ended_ = false;
};

class Described : public TableSource, public csv::Shareable {
 public:
  Described(std::filesystem::path path, const TableOptions& options, int64_t rows)
      : path_(std::move(path)), table_(open_csv_table(path_, options)), rows_(rows) {}

  Schema schema() const override { return table_->schema(); }
  int64_t estimated_rows() const override { return rows_; }

  std::unique_ptr<TableScan> scan(std::span<const int> columns) const override {
    return std::make_unique<CountedScan>(table_->scan(columns), path_, rows_);
  }

  std::optional<csv::SharedFiles> share() const override {
    std::optional<csv::SharedFiles> shared = files_of(*table_);
    if (shared) shared->stated_rows = rows_;
    return shared;
  }

  std::string learn(size_t file, const csv::Misfit& misfit,
                    std::span<const csv::Evidence> evidence) const override {
    return dynamic_cast<const Shareable&>(*table_).learn(file, misfit, evidence);
  }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const TableSource> table_;
  int64_t rows_;
};

class DescribedSink : public TableSink {
 public:
  DescribedSink(const std::filesystem::path& path, const Schema& schema, bool is_matrix)
      : table_(create_csv_table(path, schema, ',', false)),
        meta_file_(meta_path(path)),
        meta_{.columns = std::ssize(schema), .has_text = is_matrix, .schema = is_matrix ? Schema() : schema} {
  }

  void write(std::span<const Batch> batches) override {
    table_->write(batches);
    for (const Batch& batch : batches) meta_.rows += batch.rows;
  }

  void commit() override {
    meta_file_.append(format_meta(meta_));
    meta_file_.close();
    table_->commit();
    meta_file_.commit();
  }

 private:
  std::unique_ptr<TableSink> table_;
  OutputFile meta_file_;
  Meta meta_;
};

}  // namespace

std::shared_ptr<const TableSource> open_described_csv(const std::filesystem::path& path, const Meta& meta) {
  check_column_count(meta.columns, meta_path(path).string());
  const ColumnType usual =
      meta.has_text ? ColumnType::string() : ColumnType::number(meta.type.value_or(DType::F64));
  TableOptions options{
      .separator = ',', .decimal = '.', .header = false, .missing = std::vector<std::string>(1)};
  for (int64_t j = 0; j < meta.columns; ++j) {
    const Field field = meta.schema.empty() ? Field{default_label(j), usual} : meta.schema[j];
    if (!options.types.emplace(field.name, field.type).second) {
      fail(ErrorKind::File, "{} has the label {} twice", meta_path(path).string(), excerpt(field.name));
    }
    options.names.push_back(field.name);
  }
  return std::make_shared<Described>(path, options, meta.rows);
}

std::unique_ptr<TableSink> create_described_csv(const std::filesystem::path& path, const Schema& schema,
                                                bool is_matrix) {
  return std::make_unique<DescribedSink>(path, schema, is_matrix);
}

}  // namespace tempe::io
