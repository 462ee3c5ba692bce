#include "functions.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "tempe/base/error.h"
#include "tempe/base/settings.h"
#include "tempe/base/spans.h"
#include "tempe/data/ordered_scan.h"
#include "vectors.h"

namespace tempe::sql {
namespace {

constexpr int kRowBits = 24;
constexpr int kRowNumber = -1;
constexpr double kCyclesPerCell = 20;  // About what a query with a join or a group takes.

/// One use of a table in a running statement.
struct Reading {
  Schema schema;            ///< Of the batches.
  std::vector<int> places;  ///< In a batch, of each column that DuckDB wants; or `kRowNumber`.
  std::unique_ptr<TableScan> any_order;
  std::unique_ptr<OrderedScan> in_order;
  std::deque<Batch> ahead;

  std::optional<Batch> next() {
    if (any_order) return any_order->next();
    if (ahead.empty()) std::ranges::move(in_order->next(), std::back_inserter(ahead));
    if (ahead.empty()) return std::nullopt;
    Batch batch = std::move(ahead.front());
    ahead.pop_front();
    return batch;
  }
};

/// The batch that one thread is passing on.
struct Cursor {
  Batch batch;
  int64_t row = 0;
};

template <class T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

/// Exceptions must not pass through DuckDB.
template <class Info, class Work>
void guarded(Info* info, void* current, void (*set_error)(Info*, const char*), const Work& work) {
  Exchange& exchange = **static_cast<Exchange**>(current);
  try {
    const Span span(exchange.span);
    work(exchange);
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    const std::scoped_lock lock(exchange.mutex);
    if (!exchange.failure) exchange.failure = std::current_exception();
    set_error(info, "a table cannot be read");
  }
}

void bind_scan(duck::BindInfo* info) {
  guarded(info, duckdb_bind_get_extra_info(info), duck::duckdb_bind_set_error, [&](Exchange& exchange) {
    const duck::Owned<duck::Value, duck::duckdb_destroy_value> number(duckdb_bind_get_parameter(info, 0));
    const auto index = static_cast<size_t>(duckdb_get_int64(number.get()));
    if (index >= exchange.tables.size()) fail(ErrorKind::Name, "a query cannot call tempe_scan");
    const catalog::ScannedTable& table = exchange.tables[index];
    // First, because DuckDB asks for the first column when it needs only the count of rows.
    duckdb_bind_add_result_column(info, "o0", duck_type(ColumnType::number(DType::I64)).get());
    for (size_t i = 0; i < table.schema.size(); ++i)
      duckdb_bind_add_result_column(info, fmt::format("c{}", i).c_str(),
                                    duck_type(table.schema[i].type).get());
    duckdb_bind_set_cardinality(info, std::max<int64_t>(1, table.source->estimated_rows()), false);
    duckdb_bind_set_bind_data(info, new size_t(index), destroy<size_t>);
  });
}

void start_scan(duck::InitInfo* info) {
  guarded(info, duckdb_init_get_extra_info(info), duck::duckdb_init_set_error, [&](Exchange& exchange) {
    const catalog::ScannedTable& table =
        exchange.tables[*static_cast<size_t*>(duckdb_init_get_bind_data(info))];
    auto reading = std::make_unique<Reading>();
    std::vector<int> columns;
    for (duck::Index i = 0; i < duckdb_init_get_column_count(info); ++i) {
      const duck::Index wanted = duckdb_init_get_column_index(info, i);
      const bool is_column = wanted >= 1 && wanted <= table.schema.size();
      reading->places.push_back(is_column ? static_cast<int>(columns.size()) : kRowNumber);
      if (is_column) columns.push_back(static_cast<int>(wanted) - 1);
    }
    reading->schema = fields_at(table.schema, columns);
    if (table.in_order)
      reading->in_order = std::make_unique<OrderedScan>(*table.source, columns);
    else
      reading->any_order = table.source->scan(columns);
    const bool is_small = table.source->estimated_rows() <= duck::kVectorRows;
    duckdb_init_set_max_threads(info, table.in_order || is_small ? 1 : kMaxThreads);
    duckdb_init_set_init_data(info, reading.release(), destroy<Reading>);
  });
}

void start_thread(duck::InitInfo* info) { duckdb_init_set_init_data(info, new Cursor, destroy<Cursor>); }

void scan(duck::CallInfo* info, duck::Chunk* chunk) {
  guarded(info, duckdb_function_get_extra_info(info), duck::duckdb_function_set_error,
          [&](Exchange& exchange) {
            Reading& reading = *static_cast<Reading*>(duckdb_function_get_init_data(info));
            auto& [batch, row] = *static_cast<Cursor*>(duckdb_function_get_local_init_data(info));
            while (row == batch.rows) {
              if (exchange.is_stopped) fail(ErrorKind::Value, "the query was stopped");
              batch = {};  // DuckDB has copied any strings of it that it still needs.
              row = 0;
              std::optional<Batch> next = reading.next();
              if (!next) return duckdb_data_chunk_set_size(chunk, 0);
              check_types(*next, reading.schema);
              count_work(
                  {.cycles = kCyclesPerCell * static_cast<double>(next->rows * std::ssize(next->columns))});
              batch = std::move(*next);
            }
            const int64_t count = std::min(duck::kVectorRows, batch.rows - row);
            for (size_t i = 0; i < reading.places.size(); ++i) {
              duck::Vector* const vector = duckdb_data_chunk_get_vector(chunk, i);
              if (reading.places[i] == kRowNumber) {
                auto* const numbers = static_cast<int64_t*>(duckdb_vector_get_data(vector));
                std::iota(numbers, numbers + count, (batch.index << kRowBits) + row);
              } else {
                to_vector(batch.columns[reading.places[i]], row, count, vector);
              }
            }
            duckdb_data_chunk_set_size(chunk, count);
            row += count;
          });
}

void emit(duck::CallInfo* info, duck::Chunk* chunk, duck::Vector* result) {
  guarded(info, duckdb_scalar_function_get_extra_info(info), duck::duckdb_scalar_function_set_error,
          [&](Exchange& exchange) {
            if (exchange.take == nullptr) fail(ErrorKind::Name, "a query cannot call tempe_emit");
            const duck::Index rows = duckdb_data_chunk_get_size(chunk);
            std::memset(duckdb_vector_get_data(result), 0, rows);
            if (rows > 0) (*exchange.take)(to_batch(chunk, *exchange.emitted));
          });
}

}  // namespace

void register_functions(duck::Connection* connection, Exchange** current) {
  const duck::Owned<duck::TableFunction, duck::duckdb_destroy_table_function> table(
      duck::duckdb_create_table_function());
  duckdb_table_function_set_name(table.get(), "tempe_scan");
  duckdb_table_function_add_parameter(table.get(), duck_type(ColumnType::number(DType::I64)).get());
  duckdb_table_function_set_extra_info(table.get(), static_cast<void*>(current), nullptr);
  duckdb_table_function_set_bind(table.get(), bind_scan);
  duckdb_table_function_set_init(table.get(), start_scan);
  duckdb_table_function_set_local_init(table.get(), start_thread);
  duckdb_table_function_set_function(table.get(), scan);
  duckdb_table_function_supports_projection_pushdown(table.get(), true);
  expect(duckdb_register_table_function(connection, table.get()) == duck::State::Success,
         "a new table function");

  const duck::Owned<duck::ScalarFunction, duck::duckdb_destroy_scalar_function> scalar(
      duck::duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(scalar.get(), "tempe_emit");
  duckdb_scalar_function_set_varargs(scalar.get(),
                                     duck::OwnedType(duckdb_create_logical_type(duck::TypeId::Any)).get());
  duckdb_scalar_function_set_return_type(scalar.get(), duck_type(ColumnType::number(DType::Bool)).get());
  duckdb_scalar_function_set_special_handling(scalar.get());
  duckdb_scalar_function_set_volatile(scalar.get());
  duckdb_scalar_function_set_extra_info(scalar.get(), static_cast<void*>(current), nullptr);
  duckdb_scalar_function_set_function(scalar.get(), emit);
  expect(duckdb_register_scalar_function(connection, scalar.get()) == duck::State::Success, "a new function");
}

}  // namespace tempe::sql
