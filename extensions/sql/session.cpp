#include "session.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <chrono>
#include <exception>
#include <list>
#include <map>
#include <random>
#include <thread>
#include <utility>

#include "tempe/base/error.h"
#include "tempe/base/mutex.h"
#include "tempe/base/parallel.h"
#include "tempe/base/settings.h"
#include "tempe/io/file.h"
#include "tempe/io/leftover.h"
#include "vectors.h"
#include "watch.h"

namespace tempe::sql {

/// Planning a query of a few thousand rows takes several times as long as running it.
struct KeptPlan {
  std::string key;
  OwnedConnection connection;
  OwnedPrepared prepared;
};

/// Never destroyed, so that the process can exit whatever DuckDB's threads are doing.
struct Instance {
  pid_t process = getpid();
  std::timed_mutex turns;
  std::atomic<std::thread::id> user;
  duck::Database* database = nullptr;
  int64_t sessions = 0;
  Exchange* exchange = nullptr;
  std::map<std::string, std::string> settings;
  std::filesystem::path spill_folder;
  std::list<KeptPlan> plans;  ///< The latest used first.
};

namespace {

using duck::State;
using namespace std::chrono_literals;

constexpr int64_t kMebibyte = 1 << 20;
/// With less, DuckDB cannot spill a join that feeds an aggregate.
constexpr int64_t kLeastMebibytes = 128;

/// A forked child has none of the parent's threads, so it leaves that instance alone and makes its own.
Instance& this_instance() {
  static auto* const mutex = new ForkSafeMutex;
  static Instance* instance = nullptr;
  const std::lock_guard<std::mutex> lock(*mutex);
  if (instance == nullptr || instance->process != getpid()) instance = new Instance;
  return *instance;
}

std::filesystem::path random_folder() {
  std::random_device random;
  return fmt::format("{}/tempe-{:08x}{:08x}", io::scratch_folder(), random(), random());
}

duck::Database* open_database() {
  duck::Config* made = nullptr;
  duck::duckdb_create_config(&made);
  const duck::Owned<duck::Config, duck::duckdb_destroy_config> config(made);
  constexpr std::array<std::pair<const char*, const char*>, 8> kOptions = {{
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"allow_persistent_secrets", "false"},
      // It holds no data to protect, and would refuse every query after one internal error.
      {"disable_database_invalidation", "true"},
      {"enable_external_file_cache", "false"},
      {"pin_threads", "off"},
      {"temp_directory", ""},
      {"threads", "1"},
  }};
  for (const auto& [name, value] : kOptions)
    expect(duckdb_set_config(config.get(), name, value) == State::Success, "an option that DuckDB knows");
  duck::Database* database = nullptr;
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, &database, config.get(), &error) != State::Success)
    fail(ErrorKind::File, "DuckDB cannot start: {}", error);
  return database;
}

/// DuckDB's eviction queues keep some 240 bytes for each buffer that it has freed, up to tens of MB. Opening
/// it again costs as much as a few dozen small queries.
void close_if_worn(Instance& instance) {
  constexpr int64_t kMostSessions = 2048;
  if (++instance.sessions % kMostSessions != 0) return;
  instance.plans.clear();
  instance.settings.clear();
  duck::duckdb_close(&instance.database);
}

/// "LINE 7: ..." and the caret under it, as if the first lines were not there.
std::string renumbered(std::string message, int64_t skipped_lines) {
  const size_t label = message.rfind("\nLINE ");
  if (label == std::string::npos || skipped_lines == 0) return message;
  const size_t first = label + 6;
  int64_t line = 0;
  const size_t digits =
      std::from_chars(&message[first], message.data() + message.size(), line).ptr - &message[first];
  return message.replace(first, digits, fmt::format("{:>{}}", line - skipped_lines, digits));
}

Error to_error(std::string message) {
  constexpr std::array<std::pair<std::string_view, ErrorKind>, 6> kKinds = {{
      {"Parser", ErrorKind::Syntax},
      {"Binder", ErrorKind::Type},
      {"Catalog", ErrorKind::Name},
      {"IO", ErrorKind::File},
      {"Out of Memory", ErrorKind::Memory},
      {"Out of Range", ErrorKind::Overflow},
  }};
  ErrorKind kind = ErrorKind::Value;
  constexpr std::string_view kMark = " Error: ";
  if (const size_t end = message.find(kMark); end < 20) {
    for (const auto& [name, known] : kKinds) {
      if (message.starts_with(name)) kind = known;
    }
    message.erase(0, end + kMark.size());
  }
  if (kind == ErrorKind::Type && message.find("No function matches") == std::string::npos &&
      (message.starts_with("Referenced ") || message.find("does not have a column") != std::string::npos))
    kind = ErrorKind::Name;
  if (message.find("is out of range for the destination") != std::string::npos) kind = ErrorKind::Overflow;
  if (message.starts_with("Max expression depth") || message.starts_with("memory exhausted"))
    return {ErrorKind::Limit, "the query is nested more than 1000 deep"};
  // Dozens of signatures would push the place in the query out of sight.
  if (const size_t list = message.find("\n\tCandidate functions:"); list != std::string::npos)
    message.erase(list, message.find("\n\nLINE ", list) - list);
  // Tempe's own statements number their columns.
  constexpr std::string_view kNumbered = " when casting from source column c";
  if (const size_t tail = message.rfind(kNumbered);
      tail != std::string::npos &&
      message.find_first_not_of("0123456789", tail + kNumbered.size()) == std::string::npos)
    message.erase(tail);
  if (kind != ErrorKind::Memory) return {kind, message};
  return {kind, "the query needs more memory: " + message.substr(0, message.find('\n')),
          "raise TEMPE_MEMORY"};
}

/// The text, with the types and the rough sizes of its tables.
std::string plan_key(const std::string& text, std::span<const catalog::ScannedTable> tables) {
  std::string key = text;
  for (const catalog::ScannedTable& table : tables) {
    key += fmt::format("\n{}", std::bit_width(static_cast<uint64_t>(table.source->estimated_rows())));
    for (const Field& field : table.schema) key += ' ' + name_of(field.type);
  }
  return key;
}

struct OwnedResult : duck::Result {
  OwnedResult() = default;
  ~OwnedResult() { duckdb_destroy_result(this); }
  OwnedResult(const OwnedResult&) = delete;
  OwnedResult& operator=(const OwnedResult&) = delete;
};

}  // namespace

Session::Session(const std::filesystem::path& database)
    : instance_(this_instance()), turn_(instance_.turns, std::defer_lock) {
  if (instance_.user == std::this_thread::get_id())
    fail(ErrorKind::Value, "a query cannot start while this thread runs another");
  while (!turn_.try_lock_for(20ms)) check_interrupt();
  close_if_worn(instance_);
  const bool is_first = instance_.database == nullptr;
  if (is_first) instance_.database = open_database();
  connect();
  instance_.exchange = &exchange;
  if (is_first) {
    register_functions(connection(), &instance_.exchange);
    set("TimeZone", "UTC");
    set("Calendar", "gregorian");  // It would follow the locale.
  }
  if (!database.empty()) {
    const io::InputFile readable(database);
    command(fmt::format("ATTACH {} AS attached (TYPE duckdb, READ_ONLY); USE attached",
                        catalog::sql_string(database.string())));
    at_end("DETACH attached");
  }
  instance_.user = std::this_thread::get_id();
}

Session::~Session() {
  // While an exception is in flight, a connection that ends leaves its tasks running. A new statement waits
  // for them to stop.
  if (std::uncaught_exceptions() > 0) {
    duckdb_interrupt(connection());
    duckdb_query(connection(), "SELECT 1", nullptr);
  }
  connection_.reset();
  duck::Connection* other = nullptr;
  if (!last_command_.empty() && duckdb_connect(instance_.database, &other) == State::Success) {
    connection_.reset(other);
    duckdb_query(other, last_command_.c_str(), nullptr);
  }
  io::remove_leftover(instance_.spill_folder);
  instance_.user = std::thread::id();
}

void Session::connect() {
  duck::Connection* made = nullptr;
  expect(duckdb_connect(instance_.database, &made) == State::Success, "a connection");
  connection_.reset(made);
}

void Session::take_resources(Share share) {
  // The folder lasts only as long as the session, but DuckDB cannot take another name once it has used one.
  if (instance_.spill_folder.empty()) instance_.spill_folder = random_folder();
  instance_.spill_folder = io::mark_leftover(instance_.spill_folder);
  const bool has_folder = mkdir(instance_.spill_folder.c_str(), S_IRWXU) == 0;
  set("temp_directory", has_folder ? instance_.spill_folder : "");
  const Settings limits = settings();
  // The result needs room too. A coarse figure seldom has to be set again.
  const int64_t half = (limits.memory - memory_use().current) / 2 / kMebibyte;
  const int64_t coarse = half - (half % std::max<int64_t>(1, limits.memory / 32 / kMebibyte));
  const int64_t memory = std::max<int64_t>(kLeastMebibytes, coarse) * (share == Share::Utmost ? 7 : 4) / 4;
  set("memory_limit", fmt::format("{}MiB", memory));
  // Each thread's hash tables need some memory that cannot be spilled.
  set("threads",
      std::to_string(share != Share::Usual ? 1 : std::min<int64_t>(limits.num_threads, memory / 96)));
}

void Session::set(const std::string& name, const std::string& value) {
  if (instance_.settings[name] == value) return;
  instance_.plans.clear();
  command(fmt::format("SET GLOBAL {} = {}", name, catalog::sql_string(value)));
  instance_.settings[name] = value;
}

void Session::command(const std::string& text) {
  OwnedResult result;
  if (duckdb_query(connection(), text.c_str(), &result) != State::Success)
    fail_with(duckdb_result_error(&result));
}

void Session::fail_with(const char* message, int64_t skipped_lines) {
  const std::scoped_lock lock(exchange.mutex);
  if (exchange.failure) std::rethrow_exception(std::exchange(exchange.failure, nullptr));
  std::string text = message != nullptr ? message : "the query failed";
  // A place in a statement that Tempe wrote would mean little to the user, and a syntax error has it twice.
  constexpr std::string_view kPlace = "\n\nLINE ";
  const size_t place = text.find(kPlace);
  if (place != std::string::npos)
    text.erase(std::min(text.size(), skipped_lines == 0 ? place : text.find(kPlace, place + 1)));
  throw to_error(renumbered(std::move(text), skipped_lines));
}

OwnedPrepared Session::prepare(const std::string& text, int64_t skipped_lines) {
  duck::Prepared* made = nullptr;
  const State state = duckdb_prepare(connection(), text.c_str(), &made);
  OwnedPrepared prepared(made);
  if (state != State::Success) fail_with(duckdb_prepare_error(made), skipped_lines);
  return prepared;
}

Schema Session::describe(const std::string& text, int64_t skipped_lines) {
  const OwnedPrepared prepared = prepare(text, skipped_lines);
  Schema schema;
  for (duck::Index i = 0; i < duckdb_prepared_statement_column_count(prepared.get()); ++i) {
    const char* const name = duckdb_prepared_statement_column_name(prepared.get(), i);
    const duck::OwnedType type(duckdb_prepared_statement_column_logical_type(prepared.get(), i));
    schema.push_back({name, column_type(type.get())});
    duck::duckdb_free(const_cast<char*>(name));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  }
  return schema;
}

std::string Session::string_of(const std::string& text) {
  OwnedResult result;
  if (duckdb_query(connection(), text.c_str(), &result) != State::Success)
    fail_with(duckdb_result_error(&result));
  const duck::OwnedChunk chunk(duckdb_fetch_chunk(result));
  return std::string(to_batch(chunk.get(), {{"", ColumnType::string()}}).columns[0].string(0));
}

void Session::run(const std::string& text, const std::function<void(duck::Chunk*)>& take) {
  constexpr size_t kMostPlans = 16;
  constexpr auto kQuick = 10ms;
  // A plan holds its last run's hash tables. So only quick ones are kept, and none outlasts a statement that
  // might have spilled them to the session's folder.
  std::list<KeptPlan> plans = std::exchange(instance_.plans, {});
  KeptPlan plan{is_reusable ? plan_key(text, exchange.tables) + (take ? " in order" : "") : ""};
  if (const auto kept = std::ranges::find(plans, plan.key, &KeptPlan::key); kept != plans.end()) {
    connection_ = std::move(kept->connection);
    plan.prepared = std::move(kept->prepared);
    plans.erase(kept);
  } else {
    if (take) command("SET streaming_buffer_size = '8MiB'");
    plan.prepared = prepare(text);
  }
  const auto start = std::chrono::steady_clock::now();
  execute(plan.prepared.get(), take);
  if (std::chrono::steady_clock::now() - start > kQuick) return;
  if (is_reusable) {
    plan.connection = std::move(connection_);
    plans.push_front(std::move(plan));
    if (plans.size() > kMostPlans) plans.pop_back();
    connect();
  }
  instance_.plans = std::move(plans);
}

void Session::execute(duck::Prepared* prepared, const std::function<void(duck::Chunk*)>& take) {
  const auto work = [&](const ChunkSink& put) {
    OwnedResult result;
    const auto start = take ? duck::duckdb_execute_prepared_streaming : duck::duckdb_execute_prepared;
    if (start(prepared, &result) != State::Success) fail_with(duckdb_result_error(&result));
    if (!take) return;
    while (duck::OwnedChunk chunk{duckdb_fetch_chunk(result)}) put(std::move(chunk));
    if (const char* const error = duckdb_result_error(&result)) fail_with(error);
  };
  const auto stop = [&] {
    exchange.is_stopped = true;
    duckdb_interrupt(connection());
  };
  run_watched(work, stop, take);
}

}  // namespace tempe::sql
