#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/expression.h"
#include "array/frame.h"
#include "array/frame/rows.h"
#include "array/frame/stored.h"
#include "catalog/query_engine.h"
#include "data/block_source.h"

namespace tempe {

/// A frame as a SELECT whose columns are `c0`, `c1`, ... and have exactly the frame's types. SQL gives rows
/// no order, so the order travels in further columns, by which the result is sorted once, at the end.
struct Select {
  enum class Flow : uint8_t {
    Numbered,  ///< The rows are those of a scan, less some. The one key, `o0`, rises with them.
    Shuffled,  ///< The rows come in any order.
    Sorted,    ///< The text sorts them itself, and has no keys. Only for a step that `runs_once`.
  };

  struct Key {
    std::string column;
    ColumnType type = ColumnType::number(DType::I64);
    bool descending = false;
  };

  std::string text;
  Flow flow = Flow::Numbered;
  std::vector<Key> keys = {{"o0"}};  ///< Their columns are `o0`, `o1`, ... in some order.
  bool uses_top_bits = false;        ///< Of `o0`. A scan leaves those from 2^56 up free.

  bool follows_scan() const { return flow == Flow::Numbered; }
};

class Step;

/// Gathers what one statement reads.
class Planner {
 public:
  /// Computes the frame first if it `runs_once`.
  Select select(const Frame& frame);

  /// Likewise, and also unless it `follows_scan`.
  Select numbered(const Frame& frame);

  /// As `numbered`, and the rows come in their order.
  Select in_order(const Frame& frame);

  Select scan(std::shared_ptr<const TableSource> source);

  /// Runs the SELECT, and gives those of its columns.
  StoredTable store(const Select& select, const Schema& schema, std::span<const int> columns);

  /// Runs a SELECT that `follows_scan` or is sorted, and passes on the rows in order.
  void stream(const Select& select, const Schema& schema, std::span<const int> columns,
              const std::function<void(Batch)>& take);

  catalog::Statement statement;

  /// Set for a statement that another process will run. It then scans no source but that of the files. For
  /// files that the engine reads, it is a condition from `Step::parts`.
  std::optional<std::string> part;

  /// Called before and after the statement runs. They throw if a file that the engine reads has changed.
  std::vector<std::function<void()>> checks;

 private:
  void checked(const std::function<void()>& run);
};

/// What a file says about some rows of a column of integers, none of which is missing.
struct RowGroup {
  int64_t rows;
  int64_t least;
  int64_t greatest;
};

/// One recorded operation on frames.
class Step {
 public:
  explicit Step(std::vector<Frame> inputs = {}) : inputs_(std::move(inputs)) {}
  virtual ~Step() = default;

  const std::vector<Frame>& inputs() const { return inputs_; }

  /// Checks the step against the types that its inputs have now.
  virtual Schema schema() const = 0;

  virtual Select select(Planner& planner) const = 0;

  /// The same result without the engine, or null.
  virtual std::shared_ptr<Rows> rows(MemoryQuery& /*query*/) const { return nullptr; }

  /// Whether two runs might differ, if only in rounding. Then all columns are computed together and kept, and
  /// later steps read those.
  virtual bool runs_once() const { return false; }

  /// Whether finding a second column would repeat most of the work on the first.
  virtual bool is_costly() const { return false; }

  /// The same step without rows that cannot meet the condition, or null if it knows of none.
  virtual std::shared_ptr<const Step> narrowed(const Expression& /*condition*/) const { return nullptr; }

  /// The rows, if they need no query engine.
  virtual std::shared_ptr<const TableSource> source() const { return nullptr; }

  /// If it only chooses columns of its one input, their positions.
  virtual std::optional<std::vector<int>> picks() const { return std::nullopt; }

  /// Groups that hold each row once, or none. It reads no values.
  virtual std::vector<RowGroup> row_groups(int /*column*/) const { return {}; }

  /// Whether it can run on any consecutive rows of its one input by themselves.
  virtual bool is_row_wise() const { return false; }

  /// Whether it gives the rows of its one input, in another order.
  virtual bool only_reorders() const { return false; }

  /// Those that the query engine reads for it.
  virtual std::vector<std::filesystem::path> files() const { return {}; }

  /// Cuts their rows into that many nearly equal parts. Each is a list of values for `Planner::part`.
  virtual std::vector<std::vector<std::string>> parts(size_t /*count*/) const { return {}; }

  virtual StoredTable run(const Schema& schema, std::span<const int> columns) const;

 protected:
  const Frame& input() const { return inputs_.front(); }

 private:
  std::vector<Frame> inputs_;
};

Frame record(std::shared_ptr<const Step> step);

/// The names must be distinct.
Frame stored_frame(std::vector<std::string> names, StoredTable table);

/// Computes and keeps those columns.
StoredTable stored_columns(const Frame& frame, std::span<const int> columns);

bool is_kept(const Frame& frame, int column);

/// Columns of numbers as an array that lies on a cluster: a buffer, or else a source.
struct KeptArray {
  Dense elements;  ///< With a source, only their type and shape.
  std::shared_ptr<const BlockSource> source;
};

/// The frame keeps it under the columns' positions, and takes its rows as counted.
void keep_array(const Frame& frame, const std::vector<int>& columns, KeptArray array);
std::optional<KeptArray> kept_array(const Frame& frame, const std::vector<int>& columns);

/// Runs the work again whenever it throws `SchemaWidened`.
void with_settled_types(const std::function<void()>& work);

/// The frame's rows without the query engine, or null. A frame that `runs_once` is computed for it.
std::shared_ptr<const TableSource> direct_source(const Frame& frame);

/// Null once all columns are computed.
std::shared_ptr<const Step> pending_step(const Frame& frame);

/// The expression as SQL, over the columns `c0`, `c1`, ... that `schema` describes. `table` goes before each.
std::string to_sql(const Expression& expression, const Schema& schema, std::string_view table = "");

/// SQL for a value as a wider type, which raises an error where a long integer would lose digits as a float.
std::string widened_sql(const std::string& value, ColumnType from, ColumnType to);

/// Raises an error unless it gives a boolean for each row.
void check_condition(const Expression& condition, const Schema& schema);

/// The name, lengthened until no column has it.
std::string unused_name(const Schema& schema, std::string name);

/// Replaces each aggregate by a column of `found`, which names it.
Expression without_aggregates(const Expression& value, const Schema& taken,
                              std::vector<NamedExpression>& found);

/// Checks the expressions, and gives their types. Only if `grouped` may they hold aggregates.
std::vector<ColumnType> types_of(std::span<const Expression> expressions, const Schema& schema,
                                 bool grouped = false);

/// "o0, o1".
std::string key_list(const Select& select);

}  // namespace tempe
