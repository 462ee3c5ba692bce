#include "base/recording.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/mix.h"
#include "base/mutex.h"
#include "base/settings.h"

namespace tempe {
namespace {

using Clock = std::chrono::steady_clock;
using Slice = Recorded::Slice;

constexpr size_t kMostSlices = 200'000;
constexpr size_t kMostRows = 10'000;  // Later ones share one row for each activity.
constexpr size_t kMostThreads = 2048;

double bytes_from_disk() {
  constexpr double kBlock = 512;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_inblock) * kBlock;
}

/// False if it has joined the last slice.
bool append(std::vector<Slice>& slices, const Slice& slice, double resolution) {
  if (slices.empty() || slice.end - slices.back().begin >= resolution) {
    slices.push_back(slice);
    return true;
  }
  Slice& last = slices.back();
  if (slice.end - slice.begin > last.end - last.begin) last.row = slice.row;
  last.end = slice.end;
  return false;
}

size_t count_slices(const std::vector<std::vector<Slice>>& threads) {
  size_t count = 0;
  for (const std::vector<Slice>& slices : threads) count += slices.size();
  return count;
}

/// A thread's time in one row, so far.
struct Stretch {
  int row = -1;
  int weight = 1;
  double since = 0;
  double share_since = 0;
  bool waits_for_query = false;
};

struct ThreadState {
  const Span* innermost = nullptr;
  uint64_t recording = 0;  ///< To which the rest belongs.
  size_t number = 0;
  Stretch stretch;
  uint64_t small_operations = 0;
};

thread_local ThreadState this_thread;

}  // namespace

std::atomic<bool> profiling = false;

/// One lock guards it all: spans are long beside the time that it is held.
class Recorder {
 public:
  static Recorder& get() {
    static Recorder& recorder = *new Recorder;
    return recorder;
  }

  void start() {
    const std::scoped_lock<std::mutex> lock(mutex_);
    // A forked child has a copy of its parent's, which nobody will read.
    if (profiling && state_.process == getpid())
      throw Error(ErrorKind::Value, "a profile is being recorded already", "profiles do not nest");
    ++recording_;
    state_ = {.recorded = {.disk_read = bytes_from_disk()}, .process = getpid(), .started = Clock::now()};
    thread();
    profiling = true;
  }

  Recorded finish() {
    const std::scoped_lock<std::mutex> lock(mutex_);
    profiling = false;
    ++recording_;
    const double time = now();
    advance(time);
    for (size_t i = 0; i < state_.open.size(); ++i) close(state_.open[i], i, time);  // Other threads work on.
    Recorded recorded = std::move(state_.recorded);
    recorded.seconds = time;
    recorded.disk_read = bytes_from_disk() - recorded.disk_read;
    for (const auto& [ends, bytes] : state_.edges) recorded.edges.push_back({ends.first, ends.second, bytes});
    state_ = {};
    return recorded;
  }

  void begin(Span& span, Subject subject) {
    std::erase(subject.lines, 0);
    const bool has_place = subject.activity != Activity::Compile;
    if (subject.lines.empty() && has_place) {
      if (const int line = current_line(); line != 0) subject.lines.push_back(line);
    }
    std::ranges::sort(subject.lines);
    subject.lines.erase(std::ranges::unique(subject.lines).begin(), subject.lines.end());

    const std::scoped_lock<std::mutex> lock(mutex_);
    if (!profiling) return;
    const Span* const outer = is_live(this_thread.innermost) ? this_thread.innermost : nullptr;
    if (subject.lines.empty() && has_place && outer != nullptr) subject.lines = row(*outer).subject.lines;
    span.activity_ = subject.activity;
    span.enclosing_ = this_thread.innermost;
    const Work work = subject.work;
    span.row_ = find_row(std::move(subject));
    row(span).subject.work += work * span.weight_;
    row(span).count += span.weight_;
    if (work.file > 0) state_.with_own_files.insert(span.row_);
    // Tables pass from hand to hand in small batches, and not as memory that can be followed.
    const bool makes_table = span.activity_ == Activity::Read || span.activity_ == Activity::Sql;
    if (makes_table && outer != nullptr && outer->activity_ != Activity::Stream &&
        outer->activity_ != Activity::Read && outer->row_ != span.row_) {
      state_.edges.try_emplace({span.row_, outer->row_});
    }
    enter(span);
  }

  void resume(Span& span, const Span& other) {
    const std::scoped_lock<std::mutex> lock(mutex_);
    if (!is_live(&other)) return;
    span.row_ = other.row_;
    span.activity_ = other.activity_;
    span.enclosing_ = &other;
    enter(span);
  }

  void end(const Span& span) {
    const std::scoped_lock<std::mutex> lock(mutex_);
    this_thread.innermost = span.outer_;
    if (is_live(&span)) turn_to(is_live(span.outer_) ? span.outer_ : nullptr);
  }

  void count(Work work) {
    const std::scoped_lock<std::mutex> lock(mutex_);
    if (!is_live(this_thread.innermost)) return;
    if (state_.with_own_files.contains(this_thread.innermost->row_)) work.file = 0;
    row(*this_thread.innermost).subject.work += work;
  }

  void gives(const Span& span, const std::shared_ptr<const void>& memory) {
    const std::scoped_lock<std::mutex> lock(mutex_);
    if (is_live(&span)) find_memory(memory) = {memory, span.row_};
  }

  void takes(const Span& span, const std::shared_ptr<const void>& memory, int64_t bytes) {
    const std::scoped_lock<std::mutex> lock(mutex_);
    if (!is_live(&span)) return;
    Memory& known = find_memory(memory);
    if (known.alive.expired()) known = {memory};
    if (known.giver == span.row_ || std::ranges::count(known.takers, span.row_) > 0) return;
    known.takers.push_back(span.row_);
    (known.giver < 0 ? row(span).input_bytes : state_.edges[{known.giver, span.row_}]) +=
        static_cast<double>(bytes);
  }

 private:
  struct Memory {
    std::weak_ptr<const void> alive;
    int giver = -1;
    std::vector<int> takers;
  };

  struct State {
    Recorded recorded;
    pid_t process = 0;
    Clock::time_point started;
    std::vector<Stretch> open;                    ///< For each thread of the timeline.
    std::unordered_multimap<uint64_t, int> rows;  ///< By their hash.
    std::set<int> with_own_files;                 ///< Rows whose subjects state the bytes of their files.
    std::map<std::pair<int, int>, double> edges;
    std::unordered_map<const void*, Memory> memories;
    size_t most_memories = 0;

    int active = 0;    ///< Threads that are in a span.
    double share = 0;  ///< A clock that runs slower by that number.
    double last = 0;
    int query_row = -1;  ///< Of the one thread that counts as waiting for the query engine.
    size_t slices = 0;
    double resolution = 0;
  };

  bool is_live(const Span* span) const { return span != nullptr && span->recording_ == recording_; }
  Recorded::Row& row(const Span& span) { return state_.recorded.rows[span.row_]; }
  double now() const { return std::chrono::duration<double>(Clock::now() - state_.started).count(); }

  ThreadState& thread() {
    ThreadState& own = this_thread;
    if (own.recording == recording_) return own;
    std::vector<std::vector<Slice>>& threads = state_.recorded.threads;
    if (threads.size() < kMostThreads) threads.emplace_back();
    state_.open.resize(threads.size());
    return own = {.innermost = own.innermost, .recording = recording_, .number = threads.size() - 1};
  }

  int find_row(Subject subject) {
    std::vector<Recorded::Row>& rows = state_.recorded.rows;
    uint64_t hash = std::hash<std::string>()(subject.name) + static_cast<uint64_t>(subject.activity);
    for (const int line : subject.lines) hash = mix(hash + line);
    for (auto [entry, end] = state_.rows.equal_range(hash); entry != end; ++entry) {
      const Subject& known = rows[entry->second].subject;
      if (known.activity == subject.activity && known.name == subject.name && known.lines == subject.lines &&
          known.device == subject.device)
        return entry->second;
    }
    constexpr std::string_view kRest = "all others";
    if (rows.size() >= kMostRows && subject.name != kRest)
      return find_row({subject.activity, std::string(kRest)});
    subject.work = {};
    rows.push_back({std::move(subject)});
    return state_.rows.emplace(hash, rows.size() - 1)->second;
  }

  Memory& find_memory(const std::shared_ptr<const void>& memory) {
    constexpr size_t kFew = 32;  // A weak pointer keeps a small buffer's memory from being used again.
    if (state_.memories.size() > state_.most_memories) {
      std::erase_if(state_.memories, [](const auto& entry) { return entry.second.alive.expired(); });
      state_.most_memories = kFew + (2 * state_.memories.size());
    }
    return state_.memories[memory.get()];
  }

  void enter(Span& span) {
    span.recording_ = recording_;
    span.outer_ = std::exchange(this_thread.innermost, &span);
    turn_to(&span);
  }

  static bool is_query(const Span& span) {
    return span.activity_ == Activity::Sql &&
           (span.enclosing_ == nullptr || span.enclosing_->row_ != span.row_);
  }

  /// The query engine's own threads are in a span only while they call us, so a query gets the time of all
  /// threads that are in none.
  void advance(double time) {
    const double passed = time - std::exchange(state_.last, time);
    if (state_.query_row < 0) {
      if (state_.active > 0) state_.share += passed / state_.active;
      return;
    }
    const int others = state_.active - 1;
    const int threads = std::max(settings().num_threads, others);
    state_.share += passed / threads;
    state_.recorded.rows[state_.query_row].seconds += passed * (threads - others) / threads;
  }

  void close(const Stretch& stretch, size_t thread, double time) {
    if (stretch.row < 0) return;
    Recorded::Row& left = state_.recorded.rows[stretch.row];
    if (!stretch.waits_for_query) left.seconds += (state_.share - stretch.share_since) * stretch.weight;
    left.thread_seconds += (time - stretch.since) * stretch.weight;
    add_slice(thread, {stretch.row, stretch.since, time});
  }

  void turn_to(const Span* span) {
    ThreadState& own = thread();
    const double time = now();
    advance(time);
    close(own.stretch, own.number, time);
    state_.active += static_cast<int>(span != nullptr) - static_cast<int>(own.stretch.row >= 0);
    if (own.stretch.waits_for_query) state_.query_row = -1;
    own.stretch = {};
    if (span != nullptr) {
      own.stretch = {span->row_, span->weight_, time, state_.share, state_.query_row < 0 && is_query(*span)};
      if (own.stretch.waits_for_query) state_.query_row = span->row_;
    }
    state_.open[own.number] = own.stretch;
  }

  void add_slice(size_t thread, const Slice& slice) {
    std::vector<std::vector<Slice>>& threads = state_.recorded.threads;
    if (!append(threads[thread], slice, state_.resolution) || ++state_.slices < kMostSlices) return;
    state_.resolution = coarsen(threads, kMostSlices / 2);
    state_.slices = count_slices(threads);
  }

  ForkSafeMutex mutex_;
  uint64_t recording_ = 0;
  State state_;
};

double coarsen(std::vector<std::vector<Slice>>& threads, size_t most) {
  double last = 0;
  for (const std::vector<Slice>& slices : threads)
    last = std::max(last, slices.empty() ? 0 : slices.back().end);
  double resolution = 0;
  while (count_slices(threads) > std::max(most, threads.size())) {
    resolution = std::max(2 * resolution, last / static_cast<double>(most));
    for (std::vector<Slice>& slices : threads) {
      for (const Slice& slice : std::exchange(slices, {})) append(slices, slice, resolution);
    }
  }
  return resolution;
}

Recording::Recording() { Recorder::get().start(); }

Recording::~Recording() {
  if (!is_finished_) finish();
}

Recorded Recording::finish() {
  expect(!std::exchange(is_finished_, true), "a recording that is under way");
  return Recorder::get().finish();
}

void Span::begin(Subject subject) { Recorder::get().begin(*this, std::move(subject)); }

void Span::begin_unfused(int64_t points, DType type) {
  constexpr int64_t kSmall = 1 << 14;
  constexpr uint64_t kAllTimed = 256;
  constexpr int kOneIn = 128;
  ThreadState& own = this_thread;
  if (own.innermost != nullptr) return;
  if (points > kSmall) {
    const auto bytes = static_cast<double>(points * size_of(type));
    return begin({Activity::Call, "unfused operation", {.read = bytes, .written = bytes}});
  }
  if (++own.small_operations > kAllTimed) {
    if (mix(own.small_operations) % kOneIn != 0) return;
    weight_ = kOneIn;
  }
  begin({Activity::Small});
}

void Span::resume(const Span& other) { Recorder::get().resume(*this, other); }

void Span::end() const { Recorder::get().end(*this); }

void Span::gives(const std::shared_ptr<const void>& memory) const {
  if (*this && memory) Recorder::get().gives(*this, memory);
}

void Span::takes(const std::shared_ptr<const void>& memory, int64_t bytes) const {
  if (*this && memory) Recorder::get().takes(*this, memory, bytes);
}

const Span* Span::current() { return is_profiling() ? this_thread.innermost : nullptr; }

const Span* Span::current(Activity activity) {
  const Span* span = current();
  while (span != nullptr && span->activity_ != activity) span = span->enclosing_;
  return span;
}

void count_work(const Work& work) {
  if (Span::current() != nullptr) Recorder::get().count(work);
}

}  // namespace tempe
