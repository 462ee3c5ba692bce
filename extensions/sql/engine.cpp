#include <fmt/ranges.h>

#include <atomic>
#include <set>

#include "session.h"
#include "syntax.h"
#include "tempe/base/error.h"
#include "tempe/base/stack.h"
#include "tempe/catalog/extension.h"
#include "translate.h"
#include "vectors.h"

namespace tempe::sql {
namespace {

/// Lends an Arrow stream to DuckDB, which releases neither it nor its schemas, and keeps only an error's
/// text.
class LentStream {
 public:
  explicit LentStream(ArrowArrayStream stream) : stream_(stream) {
    expect(stream_.get_schema(&stream_, &schema_) == 0, "a schema");
  }
  ~LentStream() {
    schema_.release(&schema_);
    stream_.release(&stream_);
  }
  LentStream(const LentStream&) = delete;
  LentStream& operator=(const LentStream&) = delete;

  ArrowArrayStream borrow() {
    return {[](ArrowArrayStream* lent, ArrowSchema* out) {
              *out = owner(lent).schema_;
              return 0;
            },
            [](ArrowArrayStream* lent, ArrowArray* out) {
              return owner(lent).stream_.get_next(&owner(lent).stream_, out);
            },
            [](ArrowArrayStream* lent) { return owner(lent).stream_.get_last_error(&owner(lent).stream_); },
            [](ArrowArrayStream* lent) { lent->release = nullptr; }, this};
  }

  void rethrow_failure() const { tempe::rethrow_failure(stream_); }

 private:
  static LentStream& owner(ArrowArrayStream* lent) { return *static_cast<LentStream*>(lent->private_data); }

  ArrowArrayStream stream_;
  ArrowSchema schema_{};
};

template <class Work>
auto in_session(const std::filesystem::path& database, const Work& work) {
  return with_ample_stack([&] {
    Session session(database);
    return work(session);
  });
}

using Take = std::function<void(Batch)>;

/// Some of DuckDB's memory cannot be spilled, and how much is not known beforehand. So a statement that runs
/// short before it has given any rows starts again, with all that can be spared.
void run_within_budget(const catalog::Statement& statement, const Take& take,
                       const std::function<void(Session&, const Take&)>& work) {
  std::atomic<bool> has_given = false;
  const Take noting = [&](Batch batch) {
    has_given = true;
    take(std::move(batch));
  };
  const auto attempt = [&](Share share) {
    in_session(statement.database, [&](Session& session) {
      session.exchange.tables = statement.tables;
      session.is_reusable = statement.is_reusable;
      session.take_resources(share);
      work(session, noting);
    });
  };
  try {
    return attempt(statement.one_thread ? Share::OneThread : Share::Usual);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Memory || has_given) throw;
  }
  attempt(Share::Utmost);
}

class DuckEngine : public catalog::QueryEngine {
 public:
  Schema describe(const catalog::Statement& statement) override {
    return in_session(statement.database, [&](Session& session) {
      session.exchange.tables = statement.tables;
      return session.describe(statement.text);
    });
  }

  catalog::Translation translate(const catalog::UserQuery& query) override {
    return in_session(query.database, [&](Session& session) { return sql::translate(session, query); });
  }

  void run(const catalog::Statement& statement, const Schema& schema, const Take& take) override {
    std::vector<std::string> columns;
    columns.reserve(schema.size());
    for (size_t i = 0; i < schema.size(); ++i) columns.push_back(fmt::format("c{}", i));
    if (columns.empty()) columns.emplace_back("true");
    run_within_budget(statement, take, [&](Session& session, const Take& noting) {
      session.exchange.emitted = &schema;
      session.exchange.take = &noting;
      session.run(
          fmt::format("SELECT bool_or(tempe_emit({})) FROM ({})", fmt::join(columns, ", "), statement.text));
    });
  }

  void run_in_order(const catalog::Statement& statement, const Schema& schema, const Take& take) override {
    run_within_budget(statement, take, [&](Session& session, const Take& noting) {
      session.run(statement.text, [&](duck::Chunk* chunk) { noting(to_batch(chunk, schema)); });
    });
  }

  /// An Arrow stream, unlike our own scan, lets DuckDB keep the order while it writes on all threads.
  void write(std::shared_ptr<const TableSource> table, const std::filesystem::path& file,
             std::string_view options) override {
    std::set<std::string> names;
    for (const Field& field : table->schema()) {
      if (field.name.empty() || !names.insert(folded(field.name)).second)
        fail(ErrorKind::Value,
             "in this format a column's name must differ from others by more than case, and not be empty: "
             "{:?}",
             field.name);
    }
    if (names.empty()) fail(ErrorKind::Value, "in this format a table must have a column");
    LentStream lent(export_stream(std::move(table)));
    ArrowArrayStream stream = lent.borrow();
    in_session({}, [&](Session& session) {
      session.take_resources(Share::Usual);
      session.at_end("DROP VIEW IF EXISTS tempe_written");
      expect(duckdb_arrow_scan(session.connection(), "tempe_written", &stream) == duck::State::Success,
             "a view of Arrow data");
      try {
        session.run(fmt::format("COPY tempe_written TO {} ({}, USE_TMP_FILE false)",
                                catalog::sql_string(std::filesystem::absolute(file).string()), options));
      } catch (const Error&) {
        lent.rethrow_failure();
        throw;
      }
    });
  }
};

}  // namespace
}  // namespace tempe::sql

TEMPE_EXTENSION { tempe::catalog::set_query_engine(new tempe::sql::DuckEngine); }
