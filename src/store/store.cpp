#include "store/store.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/mutex.h"
#include "base/parallel.h"
#include "base/spans.h"
#include "data/reclaim.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "store/window.h"

namespace tempe::stores {
namespace {

constexpr int64_t kLocatedAtOnce = 1 << 14;
/// A push of up to so many rows ends within a second, and Ctrl-C waits for it rather than roll back.
constexpr int64_t kBriefPush = 1 << 16;

struct LiveStores {
  ForkSafeMutex mutex;
  std::set<Store*> all;
};

LiveStores& live_stores() {
  static auto* const instance = new LiveStores;
  return *instance;
}

Header header_for(const Creation& creation) {
  const auto& [shape, type, scale, seed] = creation;
  if (shape.empty() || shape.size() > 2 || shape[0] < 0 || shape.back() < (shape.size() == 2 ? 1 : 0))
    fail(ErrorKind::Shape, "a store has the shape (n,) or (n, rank), not {}", to_string(shape));
  if (!is_float(type)) fail(ErrorKind::Type, "a store holds float32 or float64, not {}", name_of(type));
  // No draw is beyond 13.
  if (!(scale >= 0 && scale * 13 <= (type == DType::F32 ? 3e38 : 1e308)))
    fail(ErrorKind::Value, "the scale must be finite and not negative, but it is {}", scale);
  const Header header{
      .type = type, .rows = shape[0], .rank = shape.size() == 2 ? shape[1] : 0, .scale = scale, .seed = seed};
  if (!header.is_within_limits())
    fail(ErrorKind::Limit, "a store of {} {} would take over 16 TiB", to_string(shape), name_of(type));
  return header;
}

Dense part_of(const Dense& vector, int64_t first, int64_t count) {
  return {vector.buffer, vector.data + (first * size_of(vector.type)), vector.type, {count}, {1}};
}

/// Takes the rows a window at a time. `use` gets a position among the rows, and the slots from there on.
void for_windows(Pager& pager, const Dense& rows, const std::function<void(const Window&)>& leave,
                 const std::function<void(const Window&, int64_t, std::span<const int32_t>)>& use) {
  Window window = Window::within_budget(pager.header(), rows.size());
  std::vector<int32_t> buffer;
  for (int64_t first = 0, last = 0; first < rows.size(); first = last) {
    window.rows.clear();
    do {
      const int64_t count = std::min(window.rows.room(), rows.size() - last);
      window.rows.add(rows, last, count);
      last += count;
    } while (last < rows.size() && window.rows.make_room());
    window.rows.seal();
    window.gather(pager);
    for (int64_t at = first; at < last; at += kLocatedAtOnce) {
      const int64_t count = std::min(kLocatedAtOnce, last - at);
      use(window, at, {window.rows.locate(part_of(rows, at, count), buffer), static_cast<size_t>(count)});
      check_interrupt();
    }
    leave(window);
  }
}

void patch(Window& target, const Window& source, int64_t row_bytes) {
  for (int64_t from = 0; from < source.rows.size(); ++from) {
    if (const int64_t to = target.rows.find(source.rows.row(from)); to >= 0)
      std::memcpy(target.values.data + (to * row_bytes), source.values.data + (from * row_bytes), row_bytes);
  }
}

}  // namespace

Store::Store(std::unique_ptr<Pager> pager)
    : name_(pager->file().name()),
      shape_(pager->header().shape()),
      type_(pager->header().type),
      version_(pager->header().commit),
      writer_(pager->file().access() == Access::Read ? 0 : getpid()),
      traffic_(pager->file().traffic()),
      pager_(std::move(pager)) {
  const std::scoped_lock lock(live_stores().mutex);
  live_stores().all.insert(this);
  set_reclaim_hook(reclaim);
}

Store::~Store() {
  // A commit here could keep the half of some work that an error has ended.
  if (pager_ && pager_->has_uncommitted_edits() && pager_->file().access() == Access::Write &&
      writer_ == getpid() && std::uncaught_exceptions() == 0) {
    const std::string warning =
        "warning: the last changes to " + name_ + " were never committed, and are dropped\n";
    std::fputs(warning.c_str(), stderr);
  }
  const std::scoped_lock lock(live_stores().mutex);
  live_stores().all.erase(this);
}

void Store::reclaim() {
  std::vector<PagePool> pools;  // Freed outside the lock.
  const std::scoped_lock lock(live_stores().mutex);
  for (Store* store : live_stores().all) {
    if (store->user_ == std::this_thread::get_id()) continue;
    const std::unique_lock turn(store->mutex_, std::try_to_lock);
    if (turn && store->pager_) pools.push_back(store->pager_->take_clean_pool());
  }
}

std::shared_ptr<Store> Store::create(const std::filesystem::path& path, const Creation& creation, Mode mode) {
  const Header header = header_for(creation);
  auto file = mode == Mode::Rehearse ? PageFile::scratch(header, std::make_shared<Traffic>())
                                     : PageFile::create(path, header);
  return std::make_shared<Store>(std::make_unique<Pager>(std::move(file), true));
}

std::shared_ptr<Store> Store::open(const std::filesystem::path& path, Mode mode) {
  constexpr std::array kAccess = {Access::Read, Access::Write, Access::Rehearse};
  return std::make_shared<Store>(
      std::make_unique<Pager>(PageFile::open(path, kAccess[static_cast<int>(mode)]), true));
}

void Store::wait_for_turn() {
  if (writer_ != 0 && writer_ != getpid()) {
    throw Error(ErrorKind::File, fmt::format("{} was opened to write by another process", name_),
                "open it again in this one");
  }
  if (user_ == std::this_thread::get_id())
    fail(ErrorKind::Value, "{} cannot be used from inside an operation on it", name_);
  while (!mutex_.try_lock_for(std::chrono::milliseconds(50))) check_interrupt();
  user_ = std::this_thread::get_id();
}

void Store::end_turn() {
  if (pager_) version_ = pager_->header().commit;
  user_ = std::thread::id();
  mutex_.unlock();
}

Store::Turn::Turn(Store& store, bool changes) : store_(store) {
  store.wait_for_turn();
  try {
    if (!store.pager_) fail(ErrorKind::Value, "{} is closed", store.name_);
    if (changes && store.writer_ == 0) {
      throw Error(ErrorKind::File, fmt::format("{} is open only to read", store.name_),
                  R"(the mode "r+" opens it to write)");
    }
    store.pager_->fit_pool();
  } catch (...) {
    store.end_turn();
    throw;
  }
}

Store::Turn::~Turn() { store_.end_turn(); }

Stats Store::stats() const {
  return {traffic_->pages_read, traffic_->pages_written, traffic_->requests,
          static_cast<double>(traffic_->nanoseconds) * 1e-9};
}

Dense Store::checked_rows(const Array& index) const {
  if (!is_integer(index.type()) && index.size() > 0)
    fail(ErrorKind::Type, "dimensions are integers, not {}", name_of(index.type()));
  const bool is_narrow = index.type() == DType::I32;
  const Dense rows = ops::astype(ops::flatten(index), is_narrow ? DType::I32 : DType::I64).row_major();
  with_indices(rows, [&](const auto* all) {
    const auto* const end = all + rows.size();
    const auto* const bad = std::find_if(all, end, [&](int64_t row) { return row < 0 || row >= shape_[0]; });
    if (bad == end) return;
    const std::string shown =
        index.type() == DType::U64 ? std::to_string(static_cast<uint64_t>(*bad)) : std::to_string(*bad);
    fail(ErrorKind::Index, "the dimension {} at position {} is out of range: {} has {}", shown, bad - all,
         name_, shape_[0]);
  });
  return rows;
}

Dense Store::row_values(const Array& values, const Shape& index_shape) const {
  if (is_complex(values.type())) fail(ErrorKind::Type, "a store cannot hold {}", name_of(values.type()));
  Shape shape = index_shape;
  const int64_t width = shape_.size() == 2 ? shape_[1] : 1;
  if (shape_.size() == 2) shape.push_back(width);
  // A float32 row takes in a float64 as NumPy's does: the sum is rounded, and not the term.
  const Array terms = ops::astype(values, values.type() == DType::F32 ? DType::F32 : DType::F64);
  return Array(ops::reshape(ops::broadcast_to(terms, shape), {element_count(index_shape), width})).elements();
}

Array Store::pull(const Array& index) {
  const Span span(Activity::Call, "store pull");
  const Dense rows = checked_rows(index);
  Shape shape = index.shape();
  if (shape_.size() == 2) shape.push_back(shape_[1]);
  check_shape(shape);
  const Turn turn(*this, false);
  Dense result = Dense::allocate(type_, shape);
  const int64_t width = turn.pager().header().width();
  const auto copy_out = [&](const Window& window, int64_t first, std::span<const int32_t> slots) {
    with_values(type_, [&]<class T>(T) {
      T* to = result.as<T>() + (first * width);
      for (const int64_t slot : slots) to = std::copy_n(window.values.as<T>() + (slot * width), width, to);
    });
  };
  for_windows(turn.pager(), rows, [](const Window&) {}, copy_out);
  return Array(std::move(result));
}

void Store::push_rows(Pager& pager, const Dense& rows, const Dense& values, bool adds) {
  const Span span(Activity::Call, "store push");
  const int64_t width = pager.header().width();
  const auto take_in = [&](const Window& window, int64_t first, std::span<const int32_t> slots) {
    with_values(type_, [&]<class T>(T) {
      with_values(values.type, [&]<class U>(U) {
        for (int64_t i = 0; i < std::ssize(slots); ++i) {
          T* const row = window.values.as<T>() + (slots[i] * width);
          const U* const terms = values.as<U>() + ((first + i) * values.strides[0]);
          for (int64_t c = 0; c < width; ++c) {
            const U term = terms[c * values.strides[1]];
            row[c] = static_cast<T>(adds ? row[c] + term : term);
          }
        }
      });
    });
  };
  const auto put_back = [&](const Window& window) {
    const int64_t before = pager.edits();
    window.scatter(pager);
    std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
    for (const auto& watcher : watchers_) {
      const std::shared_ptr<Window> other = watcher.lock();
      if (!other || other->edits != before) continue;
      patch(*other, window, pager.header().row_bytes());
      other->edits = pager.edits();
    }
  };
  const int64_t before = pager.edits();
  try {
    for_windows(pager, rows, put_back, take_in);
  } catch (...) {
    if (pager.edits() != before) pager.or_roll_back([] { throw; });
    throw;
  }
}

void Store::push(const Array& index, const Array& values, bool adds) {
  const Dense rows = checked_rows(index);
  const Dense terms = row_values(values, index.shape());
  const Turn turn(*this, true);
  std::optional<InterruptPause> pause;
  if (rows.size() <= kBriefPush) pause.emplace();
  push_rows(turn.pager(), rows, terms, adds);
}

void Store::commit() { Turn(*this, true).pager().commit(); }

void Store::rollback() { Turn(*this, true).pager().rollback(); }

void Store::checkpoint(const std::filesystem::path& path) {
  const Turn turn(*this, false);
  turn.pager().commit();
  turn.pager().copy_to(path);
}

void Store::close(bool commits) {
  if (writer_ != 0 && writer_ != getpid()) return;
  wait_for_turn();
  const std::unique_ptr<Pager> pager = std::move(pager_);
  is_closed_ = true;
  try {
    if (pager && commits) pager->commit();
    if (pager) version_ = pager->header().commit;
    if (pager) pager->file().close();
  } catch (...) {
    end_turn();
    throw;
  }
  end_turn();
}

std::string Store::describe() {
  const Turn turn(*this, false);
  const Header& header = turn.pager().header();
  int64_t written = 0;
  turn.pager().for_written([&](std::span<const int64_t> pages) { written += std::ssize(pages); });
  const auto size = [](int64_t pages) { return format_bytes(static_cast<double>(pages * kPageBytes)); };
  const int64_t pages = turn.pager().layout().data_pages();
  std::string text = fmt::format(
      "shape: {}\ntype: {}\nversion: {}\nformat: {}\nstarts as: {}\npages: {} ({})\nwritten: {} ({})\n",
      to_string(shape_), name_of(type_), header.commit, header.format,
      header.scale == 0 ? "zeros" : fmt::format("normal, scale {}, seed {}", header.scale, header.seed),
      pages, size(pages), written, size(written));
  if (header.journal_pages > 0)
    text += fmt::format("journal: {} ({})\n", header.journal_pages, size(header.journal_pages));
  if (header.position.job != 0)
    text += fmt::format("epochs trained: {}\nexamples of the next: {}\n", header.position.epochs,
                        header.position.examples);
  return text;
}

int64_t Store::check(const std::function<void(const std::string&)>& damaged) {
  return Turn(*this, false).pager().snapshot()->check(damaged);
}

}  // namespace tempe::stores
