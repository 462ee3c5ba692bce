#pragma once

#include <cstdint>
#include <memory>

#include "tempe/data/arrow.h"

/// The part of DuckDB 1.5's C interface that Tempe uses. The library is packaged without its header.
namespace tempe::sql::duck {

struct Database;
struct Config;
struct Connection;
struct Prepared;
struct Chunk;
struct Vector;
struct Type;
struct Value;
struct TableFunction;
struct ScalarFunction;
struct BindInfo;
struct InitInfo;
struct CallInfo;

using Index = uint64_t;
inline constexpr int64_t kVectorRows = 2048;

// NOLINTBEGIN(performance-enum-size): the sizes are the library's.
enum class State : int { Success, Error };

enum class TypeId : int {
  Boolean = 1,
  Double = 11,  ///< Those between are the integers and float, in the order of `DType`.
  Timestamp = 12,
  Date = 13,
  HugeInt = 16,
  Varchar = 17,
  Decimal = 19,
  TimestampSeconds = 20,
  TimestampMillis = 21,
  TimestampNanos = 22,
  List = 24,
  TimestampTz = 31,
  UnsignedHugeInt = 32,
  Array = 33,
  Any = 34,
  Null = 36,
};
// NOLINTEND(performance-enum-size)

struct Result {
  uint64_t opaque[6] = {};
};

/// Up to 12 bytes lie in `bytes`, padded with zeros. A longer string has its first 4 there, and then a
/// pointer.
struct String {
  static constexpr uint32_t kMostInline = 12;

  uint32_t length;
  char bytes[kMostInline];
};

struct ListEntry {
  uint64_t offset;
  uint64_t length;
};

using Free = void (*)(void*);

extern "C" {

State duckdb_create_config(Config** config);
State duckdb_set_config(Config* config, const char* name, const char* value);
void duckdb_destroy_config(Config** config);
State duckdb_open_ext(const char* path, Database** database, Config* config, char** error);
void duckdb_close(Database** database);
State duckdb_connect(Database* database, Connection** connection);
void duckdb_disconnect(Connection** connection);
void duckdb_interrupt(Connection* connection);
void duckdb_free(void* memory);

State duckdb_query(Connection* connection, const char* text, Result* result);
State duckdb_prepare(Connection* connection, const char* text, Prepared** statement);
const char* duckdb_prepare_error(Prepared* statement);
void duckdb_destroy_prepare(Prepared** statement);
Index duckdb_prepared_statement_column_count(Prepared* statement);
const char* duckdb_prepared_statement_column_name(Prepared* statement, Index column);
Type* duckdb_prepared_statement_column_logical_type(Prepared* statement, Index column);

State duckdb_execute_prepared(Prepared* statement, Result* result);
State duckdb_execute_prepared_streaming(Prepared* statement, Result* result);

const char* duckdb_result_error(Result* result);
Chunk* duckdb_fetch_chunk(Result result);
void duckdb_destroy_result(Result* result);

Index duckdb_data_chunk_get_size(Chunk* chunk);
void duckdb_data_chunk_set_size(Chunk* chunk, Index size);
Vector* duckdb_data_chunk_get_vector(Chunk* chunk, Index column);
void duckdb_destroy_data_chunk(Chunk** chunk);

void* duckdb_vector_get_data(Vector* vector);
uint64_t* duckdb_vector_get_validity(Vector* vector);
void duckdb_vector_ensure_validity_writable(Vector* vector);
Vector* duckdb_list_vector_get_child(Vector* vector);
State duckdb_list_vector_reserve(Vector* vector, Index elements);
State duckdb_list_vector_set_size(Vector* vector, Index elements);

Type* duckdb_create_logical_type(TypeId id);
Type* duckdb_create_list_type(Type* element);
TypeId duckdb_get_type_id(Type* type);
uint8_t duckdb_decimal_scale(Type* type);
Type* duckdb_list_type_child_type(Type* type);
Type* duckdb_array_type_child_type(Type* type);
void duckdb_destroy_logical_type(Type** type);

int64_t duckdb_get_int64(Value* value);
void duckdb_destroy_value(Value** value);

TableFunction* duckdb_create_table_function();
void duckdb_table_function_set_name(TableFunction* function, const char* name);
void duckdb_table_function_add_parameter(TableFunction* function, Type* type);
void duckdb_table_function_set_extra_info(TableFunction* function, void* info, Free free);
void duckdb_table_function_set_bind(TableFunction* function, void (*bind)(BindInfo*));
void duckdb_table_function_set_init(TableFunction* function, void (*init)(InitInfo*));
void duckdb_table_function_set_local_init(TableFunction* function, void (*init)(InitInfo*));
void duckdb_table_function_set_function(TableFunction* function, void (*scan)(CallInfo*, Chunk*));
void duckdb_table_function_supports_projection_pushdown(TableFunction* function, bool supports);
State duckdb_register_table_function(Connection* connection, TableFunction* function);
void duckdb_destroy_table_function(TableFunction** function);

void* duckdb_bind_get_extra_info(BindInfo* info);
Value* duckdb_bind_get_parameter(BindInfo* info, Index parameter);
void duckdb_bind_add_result_column(BindInfo* info, const char* name, Type* type);
void duckdb_bind_set_bind_data(BindInfo* info, void* data, Free free);
void duckdb_bind_set_cardinality(BindInfo* info, Index rows, bool is_exact);
void duckdb_bind_set_error(BindInfo* info, const char* error);

void* duckdb_init_get_extra_info(InitInfo* info);
void* duckdb_init_get_bind_data(InitInfo* info);
Index duckdb_init_get_column_count(InitInfo* info);
Index duckdb_init_get_column_index(InitInfo* info, Index column);
void duckdb_init_set_init_data(InitInfo* info, void* data, Free free);
void duckdb_init_set_max_threads(InitInfo* info, Index threads);
void duckdb_init_set_error(InitInfo* info, const char* error);

void* duckdb_function_get_extra_info(CallInfo* info);
void* duckdb_function_get_init_data(CallInfo* info);
void* duckdb_function_get_local_init_data(CallInfo* info);
void duckdb_function_set_error(CallInfo* info, const char* error);

ScalarFunction* duckdb_create_scalar_function();
void duckdb_scalar_function_set_name(ScalarFunction* function, const char* name);
void duckdb_scalar_function_set_varargs(ScalarFunction* function, Type* type);
void duckdb_scalar_function_set_return_type(ScalarFunction* function, Type* type);
void duckdb_scalar_function_set_special_handling(ScalarFunction* function);
void duckdb_scalar_function_set_volatile(ScalarFunction* function);
void duckdb_scalar_function_set_extra_info(ScalarFunction* function, void* info, Free free);
void duckdb_scalar_function_set_function(ScalarFunction* function, void (*call)(CallInfo*, Chunk*, Vector*));
State duckdb_register_scalar_function(Connection* connection, ScalarFunction* function);
void duckdb_destroy_scalar_function(ScalarFunction** function);
void* duckdb_scalar_function_get_extra_info(CallInfo* info);
void duckdb_scalar_function_set_error(CallInfo* info, const char* error);

State duckdb_arrow_scan(Connection* connection, const char* view, ArrowArrayStream* stream);
}

template <class T, void (*Destroy)(T**)>
struct Destroyer {
  void operator()(T* handle) const { Destroy(&handle); }
};

template <class T, void (*Destroy)(T**)>
using Owned = std::unique_ptr<T, Destroyer<T, Destroy>>;

using OwnedType = Owned<Type, duckdb_destroy_logical_type>;
using OwnedChunk = Owned<Chunk, duckdb_destroy_data_chunk>;

}  // namespace tempe::sql::duck
