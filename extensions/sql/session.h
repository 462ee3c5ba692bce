#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <string>

#include "duckdb_api.h"
#include "functions.h"

namespace tempe::sql {

struct Instance;

using OwnedConnection = duck::Owned<duck::Connection, duck::duckdb_disconnect>;
using OwnedPrepared = duck::Owned<duck::Prepared, duck::duckdb_destroy_prepare>;

/// What DuckDB may use.
enum class Share : uint8_t {
  Usual,      ///< Half of the free memory, and as many threads as that serves.
  OneThread,  ///< The same memory.
  Utmost,     ///< Nearly all of the free memory, for one thread.
};

/// The use of this process's one DuckDB. Sessions take turns, since each may use all threads and memory.
class Session {
 public:
  /// `database` is a file whose tables can then be read, or empty.
  explicit Session(const std::filesystem::path& database = {});
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Exchange exchange;
  bool is_reusable = false;  ///< Whether `run` may keep its plan, and use one that was kept.

  duck::Connection* connection() const { return connection_.get(); }

  /// Gives DuckDB its share of the threads, the memory and the disk, until the session ends.
  void take_resources(Share share);

  /// Undoes something that would outlast the session.
  void at_end(std::string command) { last_command_ = std::move(command); }

  /// The columns of a SELECT. An error's line numbers leave out the first `skipped_lines`.
  Schema describe(const std::string& text, int64_t skipped_lines = 0);

  /// Runs a short SELECT of one string.
  std::string string_of(const std::string& text);

  /// Runs a statement until it ends or is interrupted. `take` gets its result in order, unless it is empty.
  void run(const std::string& text, const std::function<void(duck::Chunk*)>& take = {});

 private:
  void connect();
  OwnedPrepared prepare(const std::string& text, int64_t skipped_lines = 0);
  void execute(duck::Prepared* prepared, const std::function<void(duck::Chunk*)>& take);
  void command(const std::string& text);
  void set(const std::string& name, const std::string& value);
  [[noreturn]] void fail_with(const char* message, int64_t skipped_lines = 0);

  Instance& instance_;
  std::unique_lock<std::timed_mutex> turn_;
  OwnedConnection connection_;
  std::string last_command_;
};

}  // namespace tempe::sql
