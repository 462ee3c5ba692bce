#include "store/file/pager.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/spans.h"

namespace tempe::stores {
namespace {

/// The pages of one task, whose requests are in flight together.
constexpr int64_t kTaskPages = 256;
/// More threads than this would add buffers, and no speed to one disk.
constexpr int kMostSweepers = 16;
constexpr std::string_view kRolledBack = "the store is back at its last commit";

/// Calls `task(first, count, buffer)` in parallel, for runs that cover `pages`.
void for_tasks(int64_t pages, const std::function<void(int64_t, int64_t, std::vector<Page>&)>& task) {
  const int sweepers = std::min(settings().num_threads, kMostSweepers);
  std::vector<std::vector<Page>> buffers(sweepers);
  parallel_for(ceil_div(pages, kTaskPages), sweepers, [&](int64_t index, int sweeper) {
    task(index * kTaskPages, std::min(kTaskPages, pages - (index * kTaskPages)), buffers[sweeper]);
  });
}

}  // namespace

struct Pager::Visit {
  Page* page = nullptr;
  bool is_pooled = false;
  bool is_changed = false;
};

Pager::Pager(std::unique_ptr<PageFile> file, bool has_pool)
    : file_(std::move(file)), layout_(file_->header()), has_pool_(has_pool), map_(*file_) {}

std::string Pager::damage_of(int64_t page) const {
  const std::string start = fmt::format("{}: page {} is damaged", file_->name(), page);
  if (page < kHeaderPages) return start + " (it is one of two copies of the header)";
  if (page < layout_.first_data_page()) return start + " (it says which pages were written)";
  const int64_t first = (page - layout_.first_data_page()) * layout_.values_per_page();
  const int64_t last = (first + layout_.values_per_page() - 1) / header().width();
  return fmt::format("{} (it holds dimensions {} to {})", start, first / header().width(),
                     std::min(last, header().rows - 1));
}

void Pager::or_roll_back(const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    rollback();
    if (error.help.empty()) error.help = kRolledBack;
    throw;
  } catch (...) {
    rollback();
    throw;
  }
}

void Pager::flush_pool() {
  const std::vector<Transfer> changed = pool_.take_changed();
  or_roll_back([&] {
    for_tasks(std::ssize(changed), [&](int64_t first, int64_t count, std::vector<Page>& /*buffer*/) {
      file_->write(std::span(changed).subspan(first, count));
    });
  });
}

void Pager::empty_pool() {
  const InterruptPause pause;  // Ctrl-C in a mere read must not cost the changes.
  flush_pool();
  pool_ = {};
}

void Pager::fit_pool() {
  if (!has_pool_) return;
  const int64_t room = ((settings().memory - memory_use().current) / kPageBytes) + pool_.size();
  const int64_t all = layout_.data_pages();
  capacity_ = all <= room / 3 ? all : std::max<int64_t>(0, room / 8);
  // Some slack, so that the pool does not come and go with each array that the user makes.
  if (pool_.size() > 2 * capacity_ && pool_.size() > room / 2) empty_pool();
}

std::vector<Pager::Visit> Pager::fetch(std::span<const int64_t> pages, bool keep, bool edits,
                                       std::vector<Page>& buffer) {
  std::vector<Visit> visits(pages.size());
  std::vector<Transfer> stored;
  std::vector<Transfer> fresh;
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < pages.size(); ++i) {
    if (Page* const pooled = pool_.find(pages[i])) {
      visits[i] = {pooled, true};
      continue;
    }
    const bool is_written = map_.is_written(pages[i]);
    if (!is_written && !edits) continue;
    if (!keep && buffer.size() < pages.size()) buffer.resize(pages.size());
    visits[i] = {keep ? pool_.new_frame(capacity_) : &buffer[i], keep};
    (is_written ? stored : fresh).push_back({pages[i], visits[i].page});
  }
  lock.unlock();

  file_->read(stored);
  for (const auto [number, page] : stored) {
    if (!page->is_sound(header().identity, number)) throw Error(ErrorKind::File, damage_of(number));
  }
  for (const auto [number, page] : fresh) {
    const int64_t first = (number - layout_.first_data_page()) * layout_.values_per_page();
    const int64_t count = std::min(layout_.values_per_page(), (header().rows * header().width()) - first);
    if (count < layout_.values_per_page()) *page = {};
    header().initial_values(first, count, page->bytes.data());
  }
  if (keep) {
    lock.lock();
    for (const auto& arrived : {std::span(stored), std::span(fresh)}) {
      for (const auto [number, page] : arrived) pool_.add(number, page);
    }
  }
  return visits;
}

void Pager::put_back(std::span<const int64_t> pages, std::span<const Visit> visits) {
  std::vector<Transfer> leaving;
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < pages.size(); ++i) {
    if (!visits[i].is_changed) continue;
    map_.mark_written(pages[i]);
    if (visits[i].is_pooled) {
      pool_.mark_changed(pages[i]);
    } else {
      leaving.push_back({pages[i], visits[i].page});
    }
  }
  lock.unlock();
  file_->write(leaving);
}

void Pager::sweep(std::span<const int64_t> pages, bool keep, const Reader* reader, const Editor* editor) {
  if (keep) {
    const int64_t absent =
        std::ranges::count_if(pages, [&](int64_t page) { return pool_.find(page) == nullptr; });
    if (absent > 0 && pool_.size() + absent > capacity_) empty_pool();
    // A window may have taken the room since the pool was fitted.
    keep = pool_.size() + absent <= capacity_ &&
           (2 * absent) + std::min(pool_.size(), PagePool::kLargestSlab) + PagePool::kSmallestSlab <
               (settings().memory - memory_use().current) / kPageBytes;
  }
  for_tasks(std::ssize(pages), [&](int64_t first, int64_t count, std::vector<Page>& buffer) {
    const auto part = pages.subspan(first, count);
    std::vector<Visit> visits = fetch(part, keep, editor != nullptr, buffer);
    for (int64_t i = 0; i < count; ++i) {
      std::byte* const values = visits[i].page != nullptr ? visits[i].page->bytes.data() : nullptr;
      if (editor != nullptr) {
        visits[i].is_changed = (*editor)(first + i, values);
      } else {
        (*reader)(first + i, values);
      }
    }
    if (editor != nullptr) put_back(part, visits);
  });
}

void Pager::read(std::span<const int64_t> pages, bool keep, const Reader& reader) {
  sweep(pages, keep, &reader, nullptr);
}

void Pager::edit(std::span<const int64_t> pages, bool keep, const Editor& editor) {
  ++edits_;
  or_roll_back([&] { sweep(pages, keep, nullptr, &editor); });
}

void Pager::for_written(const std::function<void(std::span<const int64_t>)>& written) {
  map_.walk(written, [&](int64_t page) { throw Error(ErrorKind::File, damage_of(page)); });
}

int64_t Pager::check(const std::function<void(const std::string&)>& damaged) {
  if (file_->damaged_header() >= 0) damaged(damage_of(file_->damaged_header()));
  int64_t checked = 0;
  const auto check_pages = [&](std::span<const int64_t> pages) {
    std::vector<char> is_sound(pages.size());
    for_tasks(std::ssize(pages), [&](int64_t first, int64_t count, std::vector<Page>& buffer) {
      buffer.resize(count);
      std::vector<Transfer> transfers(count);
      for (int64_t i = 0; i < count; ++i) transfers[i] = {pages[first + i], &buffer[i]};
      file_->read(transfers);
      for (int64_t i = 0; i < count; ++i)
        is_sound[first + i] = static_cast<char>(buffer[i].is_sound(header().identity, pages[first + i]));
    });
    for (size_t i = 0; i < pages.size(); ++i) {
      if (is_sound[i] == 0) damaged(damage_of(pages[i]));
    }
    checked += std::ssize(pages);
  };
  map_.walk(check_pages, [&](int64_t page) { damaged(damage_of(page)); });
  return checked;
}

void Pager::commit(const Position& position) {
  const Span span(Activity::Call, "store commit");
  flush_pool();
  or_roll_back([&] {
    map_.flush();
    file_->commit(position);
  });
  settled_edits_ = edits_;
  file_->shorten_journal();
}

void Pager::rollback() {
  settled_edits_ = ++edits_;
  pool_ = {};
  map_.forget();
  file_->rollback();
}

std::unique_ptr<Pager> Pager::snapshot() {
  const InterruptPause pause;
  flush_pool();
  or_roll_back([&] { map_.flush(); });
  return std::make_unique<Pager>(file_->snapshot(), false);
}

void Pager::copy_to(const std::filesystem::path& path) {
  const auto fill = [&](const Disk& disk, const Header& copy) {
    std::map<int64_t, Page> map;
    const auto mark = [&](int64_t page) {
      for (; page != Layout::kRoot; page = layout_.parent(page).page) {
        const auto [parent, bit] = layout_.parent(page);
        map[parent].bytes[bit / 8] |= std::byte{1} << (bit % 8);
      }
    };
    for_written([&](std::span<const int64_t> pages) {
      for_tasks(std::ssize(pages), [&](int64_t first, int64_t count, std::vector<Page>& buffer) {
        const auto part = pages.subspan(first, count);
        const std::vector<Visit> visits = fetch(part, false, true, buffer);
        buffer.resize(std::max(buffer.size(), part.size()));
        std::vector<Transfer> transfers;
        for (int64_t i = 0; i < count; ++i) {
          if (visits[i].is_pooled) buffer[i] = *visits[i].page;
          buffer[i].seal(copy.identity, part[i]);
          transfers.push_back({part[i], &buffer[i]});
        }
        disk.write(transfers);
      });
      std::ranges::for_each(pages, mark);
    });
    for (auto& [number, page] : map) {
      page.seal(copy.identity, number);
      disk.write(number, page);
    }
  };
  PageFile::create(path, header(), fill, file_->mode() | S_IWUSR);
}

}  // namespace tempe::stores
