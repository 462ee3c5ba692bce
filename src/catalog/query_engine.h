#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/partial_groups.h"
#include "data/table_source.h"

namespace tempe::catalog {

/// What `tempe_scan(i)` reads: the columns `c0`, `c1`, ... and `o0`, an int64 that rises with the row.
struct ScannedTable {
  std::shared_ptr<const TableSource> source;
  Schema schema;          ///< As the statement takes it to be.
  bool in_order = false;  ///< The rows must enter the statement one after another.
};

/// One SELECT in DuckDB's dialect.
struct Statement {
  std::string text;
  std::vector<ScannedTable> tables;
  std::filesystem::path database;  ///< A file whose tables it may read, or empty.
  bool one_thread = false;         ///< Its result would depend on how threads take turns.
  bool is_reusable = true;  ///< It reads only its tables, so its plan serves any others of their types.
};

/// A query as the user wrote it.
struct UserQuery {
  std::string text;
  std::map<std::string, Schema> tables;
  std::vector<std::string> groupable;             ///< The tables that may be read through `partial_groups`.
  std::map<std::string, std::string> parameters;  ///< As SQL.
  std::filesystem::path database;
};

/// The name of `o0` in a user's table, for a `Translation` that asks for it.
inline constexpr std::string_view kRowColumn = "__tempe_row";

/// A user's query, rewritten so that its rows have a repeatable order.
struct Translation {
  enum class Order : uint8_t {
    RowWise,   ///< It maps and filters one table, and its last, extra column is that table's `kRowColumn`.
    Numbered,  ///< The rows are to be sorted by such a column.
    Sorted,    ///< It sorts its rows, with no ties.
    AsRead,    ///< The rows are in order if its tables' rows enter in order.
    None,      ///< The rows are to be sorted by `sort_columns`.
  };

  std::string text;
  Schema schema;
  Order order = Order::None;
  std::vector<int> sort_columns;
  std::vector<std::string> tables;  ///< Those that it reads.
  bool numbers_rows = false;        ///< They need a `kRowColumn`.
  bool one_thread = false;

  /// A table that it reads as `partial_groups` gives it.
  std::string grouped_table;
  Grouping grouping;
};

/// What runs SQL. Any thread may call it.
class QueryEngine {
 public:
  virtual ~QueryEngine() = default;

  /// The columns that the statement gives, in the types that can hold them.
  virtual Schema describe(const Statement& statement) = 0;

  /// Errors point into the query.
  virtual Translation translate(const UserQuery& query) = 0;

  /// Passes the rows to `take` in any order, on several threads at once. The statement's columns are `c0`,
  /// `c1`, ... and have exactly the types of `schema`.
  virtual void run(const Statement& statement, const Schema& schema,
                   const std::function<void(Batch)>& take) = 0;

  /// Likewise, but in order and on this thread.
  virtual void run_in_order(const Statement& statement, const Schema& schema,
                            const std::function<void(Batch)>& take) = 0;

  /// Writes the table, whose types are final, over an existing file. `options` are those of SQL's COPY.
  virtual void write(std::shared_ptr<const TableSource> table, const std::filesystem::path& file,
                     std::string_view options) = 0;
};

/// Replaces the engine. It must stay as long as the process.
void set_query_engine(QueryEngine* engine);

/// Loads the extension "sql" if no engine is set.
QueryEngine& query_engine();

/// Text as one SQL string or name, whatever it holds.
std::string sql_string(std::string_view text);
std::string sql_name(std::string_view name);

std::string sql_type(ColumnType type);

/// A SELECT of no table with those types, for `describe`. The columns are named by `names`.
std::string sql_stand_in(const Schema& schema, const std::function<std::string(size_t)>& names);

}  // namespace tempe::catalog
