#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "array/frame.h"
#include "array/frame/stored.h"

/// Steps on frames that lie in memory run as array operations, without the query engine. Filters, sorts and
/// joins only work out positions, and a value is gathered or computed once it is known to be needed.
namespace tempe {

class Step;

/// The int64 positions of some rows, or null for all of them in order.
using Picks = std::shared_ptr<const Dense>;

/// Leaves the whole query to the engine. For what shows only in the data, such as an overflow.
struct LeftToEngine : std::exception {};

/// A frame within one query. Making it does no work.
class Rows {
 public:
  virtual ~Rows() = default;

  virtual int64_t count() = 0;

  /// It is kept for the next call with those very picks.
  const Column& column(int position, const Picks& picks = nullptr);

  /// The column of an earlier step that one of these is taken from, and which of its rows.
  struct Origin {
    Rows* rows;
    int position;
    Picks picks;
    /// Only then does it reach past joins and sorts. Each origin needs positions of its own at each step.
    bool is_source = false;
  };
  virtual Origin origin(int position) { return {this, position, nullptr}; }

 private:
  /// The very same column in the step before, which then keeps it for both.
  virtual std::optional<Origin> copied(int /*position*/) { return std::nullopt; }
  virtual Column make(int position, const Picks& picks) = 0;

  std::map<std::pair<int, Picks>, Column> made_;
};

/// The rows that `make` gives, when they are first needed.
std::shared_ptr<Rows> rows_from(std::function<Batch()> make);

Column take(const Column& column, const Picks& picks);

/// What the steps of one query share.
struct MemoryQuery {
  /// Null unless all of the frame's steps and sources suit. Computes the frame if it `runs_once`.
  std::shared_ptr<Rows> rows_of(const Frame& frame);

  /// Counts a step that chooses or orders rows. Each earlier run of steps that compute columns may need its
  /// own positions for it.
  void narrow() {
    computing_runs += std::exchange(is_computing, false) ? 1 : 0;
    positions += computing_runs;
  }

  int64_t most_rows = 0;    ///< Of a computed frame that it reads.
  int64_t kept = 0;         ///< About how many positions and values it keeps for each row.
  int engine_formulas = 0;  ///< Each takes a statement of its own.
  bool is_computing = false;
  int computing_runs = 0;
  int positions = 0;  ///< They grow with the square of the steps, where the two kinds take turns.
};

/// Those columns of the step's result; nothing if the engine must find them, or would be quicker.
std::optional<StoredTable> run_in_memory(const Step& step, const Schema& schema,
                                         std::span<const int> columns);

}  // namespace tempe
