#include <algorithm>
#include <functional>
#include <limits>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "base/once.h"
#include "base/spans.h"
#include "io/csv/consumers.h"
#include "io/csv/shared_table.h"
#include "io/csv/table.h"

namespace tempe::io {
namespace csv {
namespace {

constexpr int64_t kSampleBytes = 64 << 10;

/// What is known of all columns at one time.
struct Knowledge {
  std::vector<Evidence> evidence;
  std::vector<uint8_t> complete;  ///< The evidence is that of every row.
  std::vector<ColumnPlan> plans;
};

class CsvTable : public TableSource, public Shareable {
 public:
  CsvTable(const std::filesystem::path& path, const TableOptions& options)
      : file_(path), path_(std::filesystem::absolute(path)), options_(options) {
    const Span span(Activity::Read, file_.name(), kParsingCycles);
    file_.wait_until_changes_show();
    TextFile text(file_);
    explaining([&] {
      layout_ = detect_table_layout(text, usual_separator(path), options);
      take_types(options);
      sample(text);
    });
  }

  Schema schema() const override {
    const std::shared_ptr<const Knowledge> known = knowledge();
    Schema schema;
    for (size_t i = 0; i < layout_.names.size(); ++i)
      schema.push_back({layout_.names[i], known->plans[i].type});
    return schema;
  }

  int64_t estimated_rows() const override { return estimated_rows_; }

  std::unique_ptr<TableScan> scan(std::span<const int> columns) const override {
    return std::make_unique<Scan>(*this, columns);
  }

  std::optional<SharedFiles> share() const override {
    struct stat named{};
    if (stat(path_.c_str(), &named) != 0 || named.st_ino != file_.status().st_ino ||
        named.st_dev != file_.status().st_dev)
      return std::nullopt;
    file_.check_unchanged();
    const std::shared_ptr<const Knowledge> known = knowledge();
    return SharedFiles{{{path_, options_, layout_.names, known->plans, known->complete, layout_.data_offset,
                         Unpacker::open(file_) != nullptr}},
                       schema()};
  }

  std::string learn(size_t /*file*/, const Misfit& misfit,
                    std::span<const Evidence> evidence) const override {
    add_evidence(misfit.columns, evidence);
    // Finding the line would read the file here, and numbers that stay numbers need no explaining.
    return knowledge()->plans[misfit.field].type.kind == ColumnKind::Number ? "" : describe(misfit);
  }

 private:
  class Scan : public TableScan {
   public:
    Scan(const CsvTable& table, std::span<const int> columns)
        : table_(table),
          columns_(columns.begin(), columns.end()),
          known_(table.knowledge()),
          reader_(table.file_, table.layout_, std::ssize(columns), {table.layout_.data_offset}) {}

    std::optional<Batch> next() override {
      const Span span(Activity::Read, table_.file_.name(), kParsingCycles);
      BatchBuilder builder(columns_, known_->plans, table_.layout_.style);
      std::optional<int64_t> index;
      table_.explaining([&] {
        try {
          index = reader_.read_next(builder);
        } catch (const Flaw& flaw) {
          if (flaw.kind != Flaw::Kind::Misfit || known_->complete[flaw.field] != 0) throw;
          widening_([&] { widened_ = table_.widen(columns_, flaw); });
          throw SchemaWidened(widened_);
        }
      });
      return index ? std::optional(builder.finish(*index)) : std::nullopt;
    }

   private:
    const CsvTable& table_;
    std::vector<int> columns_;
    std::shared_ptr<const Knowledge> known_;
    BlockReader reader_;
    Once widening_;
    std::string widened_;
  };

  /// Turns a flaw into an error. A writer at work is the real cause of what looks malformed.
  void explaining(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Flaw& flaw) {
      file_.check_unchanged();
      flaw.raise(file_, layout_);
    } catch (const Error&) {
      file_.check_unchanged();
      throw;
    }
  }

  void take_types(const TableOptions& options) {
    Schema named;
    for (const std::string& name : layout_.names) named.push_back({name});
    size_t found = 0;
    for (const std::string& name : layout_.names) {
      const auto given = options.types.find(name);
      given_.push_back(given == options.types.end() ? std::nullopt : std::optional(given->second));
      found += given_.back() ? 1 : 0;
    }
    for (const auto& [name, type] : options.types) {
      if (found < options.types.size()) find_column(named, name);
      if (type.kind == ColumnKind::List) fail(ErrorKind::Type, "a text file cannot hold {}", name_of(type));
    }
  }

  void sample(TextFile& text) {
    Rows rows;
    rows.records().load(text, layout_.data_offset, kSampleBytes, layout_.style.separator);
    int64_t end = rows.select(text, layout_, std::numeric_limits<int64_t>::max());
    while (rows.size() == 0 && !rows.records().reaches_end_of_text()) {
      text.release(end);
      rows.records().load_some(text, end, kSampleBytes, layout_.style.separator);
      end = rows.select(text, layout_, std::numeric_limits<int64_t>::max());
    }
    std::vector<int> columns(layout_.names.size());
    std::iota(columns.begin(), columns.end(), 0);
    Surveyor surveyor(columns, layout_.style);
    surveyor.take(rows, 0);
    const bool whole = rows.records().reaches_end_of_text();
    known_ = planned({std::move(surveyor.evidence), std::vector<uint8_t>(columns.size(), whole ? 1 : 0)});
    estimated_rows_ =
        whole ? rows.size() : text.estimated_size() / ((end - layout_.data_offset) / rows.size());
  }

  std::shared_ptr<const Knowledge> planned(Knowledge known) const {
    const Planner planner(known.evidence, layout_.style.separator, options_.decimal);
    known.plans.resize(given_.size());
    for (size_t i = 0; i < given_.size(); ++i) {
      // A type never narrows, and text stays as it has been read.
      if (known.plans[i].type != ColumnType::string())
        known.plans[i] = planner.plan(known.evidence[i], given_[i]);
    }
    return std::make_shared<const Knowledge>(std::move(known));
  }

  /// Looks at every row of those columns, so that none of them needs to widen again. Returns what to say of
  /// the misfit.
  std::string widen(const std::vector<int>& scanned, const Flaw& flaw) const {
    const std::shared_ptr<const Knowledge> before = knowledge();
    const Misfit misfit{open_columns(scanned, before->plans, before->complete), flaw.offset, flaw.field,
                        flaw.cause};
    BlockReader reader(file_, layout_, std::ssize(misfit.columns), {layout_.data_offset});
    add_evidence(misfit.columns, survey_rows(reader, misfit.columns, layout_.style));
    return describe(misfit);
  }

  std::string describe(const Misfit& misfit) const {
    return fmt::format("{}: line {}: in column {}, {}", file_.name(), line_at(file_, misfit.offset),
                       excerpt(layout_.names[misfit.field]), misfit.cause);
  }

  /// That of all rows.
  void add_evidence(std::span<const int> columns, std::span<const Evidence> found) const {
    const std::scoped_lock lock(mutex_);
    Knowledge known = *known_;
    for (size_t i = 0; i < columns.size(); ++i) {
      known.evidence[columns[i]].merge(found[i]);
      known.complete[columns[i]] = 1;
    }
    known_ = planned(std::move(known));
  }

  std::shared_ptr<const Knowledge> knowledge() const {
    const std::scoped_lock lock(mutex_);
    return known_;
  }

  InputFile file_;
  std::filesystem::path path_;
  TableOptions options_;
  TableLayout layout_;
  std::vector<std::optional<ColumnType>> given_;
  int64_t estimated_rows_ = 0;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Knowledge> known_;
};

}  // namespace
}  // namespace csv

std::shared_ptr<const TableSource> open_csv_table(const std::filesystem::path& path,
                                                  const TableOptions& options) {
  return std::make_shared<csv::CsvTable>(path, options);
}

}  // namespace tempe::io
