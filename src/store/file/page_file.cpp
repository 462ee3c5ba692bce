#include "store/file/page_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "store/file/draft.h"

namespace tempe::stores {
namespace {

namespace fs = std::filesystem;

/// A shorter journal waits, so that small commits share the cost of copying it home.
constexpr int64_t kLongJournal = (64 << 20) / kPageBytes;
/// So does one up to this length, until half of it is out of date.
constexpr int64_t kVeryLongJournal = (1 << 30) / kPageBytes;
constexpr int64_t kReservedFrom = 64;
constexpr int64_t kMostReserved = 4096;
constexpr int64_t kCopiedAtOnce = 512;
constexpr int64_t kListedAtOnce = 1 << 16;
constexpr int kMostCopiers = 4;

uint64_t random_bits() {
  std::random_device device;
  return (uint64_t{device()} << 32) | device();
}

/// Every name of a store must lead to one journal, whatever the working folder becomes.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::absolute(path, error);
  if (!error) result = fs::weakly_canonical(result, error);
  if (error) fail(ErrorKind::File, "cannot open {:?}: {}", path.string(), error.message());
  return result;
}

}  // namespace

PageFile::PageFile(fs::path path, Access access, std::shared_ptr<Traffic> traffic)
    : path_(std::move(path)),
      access_(access),
      traffic_(std::move(traffic)),
      process_(getpid()),
      copy_home_from_(kLongJournal) {}

PageFile::~PageFile() {
  const InterruptPause pause;
  try {
    close();
  } catch (const Error&) {
    return;  // What is committed is safe in the journal.
  }
}

std::unique_ptr<PageFile> PageFile::create(const fs::path& path, Header header,
                                           const std::function<void(const Disk&, const Header&)>& fill,
                                           mode_t mode) {
  auto file = std::make_unique<PageFile>(resolved(path), Access::Write, std::make_shared<Traffic>());
  if (::access(file->path_.c_str(), F_OK) == 0) {
    throw Error(ErrorKind::File, fmt::format("cannot create {}: it exists already", file->name()),
                "a store is never overwritten: open it, or remove it first");
  }
  header.identity = random_bits();
  header.sequence = header.generation = 0;
  header.journal_pages = 0;
  const Draft draft(file->path_, header.identity, mode);
  const auto home = std::make_shared<Disk>(draft.path(), O_RDWR, file->traffic_);
  home->rename(file->path_);
  auto lock = Lock::to_write(*home, draft.path());
  home->resize(Layout(header).end());
  Page root{};
  root.seal(header.identity, Layout::kRoot);
  home->write(Layout::kRoot, root);
  if (fill) fill(*home, header);
  for (int copy = 0; copy < kHeaderPages; ++copy) home->write(copy, header.encode(copy));
  home->sync();
  draft.publish();
  file->start_from(header);
  file->home_ = home;
  file->lock_ = std::move(lock);
  return file;
}

std::unique_ptr<PageFile> PageFile::open(const fs::path& path, Access access) {
  auto file = std::make_unique<PageFile>(resolved(path), access, std::make_shared<Traffic>());
  file->home_ =
      std::make_shared<Disk>(file->path_, access == Access::Write ? O_RDWR : O_RDONLY, file->traffic_);
  if (access != Access::Write) {
    file->open_as_reader();
    return file;
  }
  auto lock = Lock::to_write(*file->home_, file->path_);
  if (!lock) {
    throw Error(ErrorKind::File, fmt::format("cannot write to {}: another writer has it open", file->name()),
                "close that one first, or open this one to read");
  }
  file->open_as_writer(std::move(lock));
  return file;
}

std::unique_ptr<PageFile> PageFile::scratch(const Header& header, std::shared_ptr<Traffic> traffic) {
  auto file = std::make_unique<PageFile>("a scratch store", Access::Rehearse, std::move(traffic));
  file->start_from(header);
  file->home_ = Disk::scratch(file->traffic_);
  Page root{};
  root.seal(header.identity, Layout::kRoot);
  file->home_->write(Layout::kRoot, root);
  return file;
}

void PageFile::start_from(const Header& header) {
  header_ = header;
  committed_ = changed_ = PageIndex(Layout(header).end());
}

Header PageFile::read_header() {
  // A writer may be changing the one copy as it is read, and then the other.
  constexpr int kTries = 3;
  for (int tries = 1;; ++tries) {
    const std::array pages = {home_->read(0), home_->read(1)};
    const std::array formats = {Header::format_of(pages[0]), Header::format_of(pages[1])};
    if (!formats[0] && !formats[1]) fail(ErrorKind::File, "{} is not a store", name());
    if (const uint32_t format = std::max(formats[0], formats[1]).value_or(0); format > kFormatVersion) {
      throw Error(ErrorKind::File,
                  fmt::format("{} has the newer format version {}; this Tempe reads up to version {}", name(),
                              format, kFormatVersion),
                  "upgrade Tempe");
    }
    const std::array copies = {Header::decode(pages[0], 0), Header::decode(pages[1], 1)};
    const auto age = [&](int copy) {
      return copies[copy] ? std::optional(copies[copy]->sequence) : std::nullopt;
    };
    const int newer = age(0) >= age(1) ? 0 : 1;
    if (const std::optional<Header>& header = copies[newer]) {
      stale_header_ = age(0) == age(1) ? -1 : 1 - newer;
      damaged_header_ = copies[1 - newer] ? -1 : 1 - newer;
      return *header;
    }
    if (tries == kTries)
      fail(ErrorKind::File, "{}: page 0, the header, is damaged, and so is its copy", name());
  }
}

void PageFile::write_header(Header next) {
  ++next.sequence;
  is_in_doubt_ = true;
  try {
    for (int copy = 0; copy < kHeaderPages; ++copy) {
      home_->write(copy, next.encode(copy));
      home_->sync();
    }
  } catch (Error& error) {
    error.help = "open the store again: its version tells which commit was the last";
    throw;
  }
  is_in_doubt_ = false;
  header_ = next;
}

void PageFile::open_as_reader() {
  auto lock = Lock::to_read(*home_, path_);
  for (;;) {
    start_from(read_header());
    if (header_.journal_pages == 0) break;
    // Meanwhile a writer may have copied that journal home, and even have started another.
    try {
      open_journal();
    } catch (const Error&) {
      if (read_header().generation == header_.generation) throw;
    }
    if (read_header().generation == header_.generation) break;
  }
  lock->keep_only(header_.commit);
  read_directories();
  lock_ = std::move(lock);
}

void PageFile::open_as_writer(std::unique_ptr<Lock> lock) {
  start_from(read_header());
  if (header_.journal_pages > 0) {
    open_journal();
    read_directories();
    changes_ = journal_;
    // A snapshot may have outlived the last writer, and be reading what that never committed.
    next_slot_ = header_.journal_pages;
    if (lock->has_reader_before(header_.commit + 1))
      kept_pages_ = next_slot_ = std::max(next_slot_, ceil_div(journal_->status().st_size, kPageBytes));
  }
  // Nothing may build on a header that a power cut could still take back.
  if (stale_header_ >= 0 || header_.journal_pages > 0 || ::access(journal_path().c_str(), F_OK) == 0)
    home_->sync();
  if (stale_header_ >= 0) {
    home_->write(stale_header_, header_.encode(stale_header_));
    home_->sync();
  }
  lock_ = std::move(lock);
}

void PageFile::open_journal() {
  try {
    journal_ = std::make_shared<Disk>(journal_path(), access_ == Access::Write ? O_RDWR : O_RDONLY, traffic_);
  } catch (Error& error) {
    error.help = fmt::format("it holds the last commits of {}, so the two must stay together", name());
    throw;
  }
}

void PageFile::read_directories() {
  for (int64_t end = header_.journal_pages; end > 0;) {
    check_interrupt();
    const std::optional<Directory> directory = Directory::decode(journal_->read(end - 1), header_, end - 1);
    if (!directory) {
      fail(ErrorKind::File, "{}: page {} is damaged, or this is not the journal of commit {}",
           journal_path().string(), end - 1, header_.commit);
    }
    for (const auto [page, slot] : directory->entries) {
      if (committed_.find(page) < 0) committed_.set(page, slot);
    }
    end = directory->earlier_pages;
  }
}

void PageFile::check_in_place() const {
  if (is_in_doubt_) fail(ErrorKind::File, "an earlier write to {} failed: open it again", name());
  if (!home_->is_at(path_)) fail(ErrorKind::File, "{} was moved or removed while it was open", name());
  if (journal_ && !journal_->is_at(journal_path()))
    fail(ErrorKind::File, "{} was moved or removed while it was open", journal_path().string());
}

void PageFile::start_journal() {
  if (access_ == Access::Rehearse) {
    changes_ = Disk::scratch(traffic_);
    return;
  }
  check_in_place();
  unlink(journal_path().c_str());  // A reader may still have it open, so it is not reused.
  changes_ = journal_ = std::make_shared<Disk>(journal_path(), O_RDWR | O_CREAT | O_EXCL, traffic_,
                                               home_->status().st_mode & ACCESSPERMS);
}

void PageFile::read(std::span<const Transfer> pages) const {
  std::vector<Transfer> changed;
  std::vector<Transfer> committed;
  std::vector<Transfer> at_home;
  std::unique_lock lock(mutex_);
  for (const auto [number, page] : pages) {
    if (const int64_t slot = changed_.find(number); slot >= 0) {
      changed.push_back({slot, page});
    } else if (const int64_t older = committed_.find(number); older >= 0) {
      committed.push_back({older, page});
    } else {
      at_home.push_back({number, page});
    }
  }
  lock.unlock();
  if (!changed.empty()) changes_->read(changed);
  if (!committed.empty()) journal_->read(committed);
  home_->read(at_home);
}

void PageFile::write(std::span<const Transfer> pages) {
  if (pages.empty()) return;
  for (const auto [number, page] : pages) page->seal(header_.identity, number);
  std::vector<Transfer> slots;
  std::unique_lock lock(mutex_);
  if (is_in_doubt_) check_in_place();
  if (!changes_) start_journal();
  const int64_t frozen = frozen_pages();
  for (const auto [number, page] : pages) {
    int64_t slot = changed_.find(number);
    if (slot < frozen) {
      if (next_slot_ >= kMostPages) fail(ErrorKind::Limit, "the journal of {} has reached 16 TiB", name());
      changed_.set(number, slot = next_slot_++);
    }
    slots.push_back({slot, page});
  }
  // Writes that lengthen a file go one at a time. If there is no room, they will say so themselves.
  if (std::ssize(pages) >= kReservedFrom && next_slot_ > reserved_pages_) {
    const int64_t first = std::max(reserved_pages_, next_slot_ - std::ssize(pages));
    reserved_pages_ = next_slot_ + std::min(next_slot_, kMostReserved);
    std::ignore =
        fallocate(changes_->descriptor(), 0, first * kPageBytes, (reserved_pages_ - first) * kPageBytes);
  }
  lock.unlock();
  changes_->write(slots);
}

void PageFile::commit(const Position& position) {
  if (!has_changes() || access_ != Access::Write) return;
  check_in_place();
  Header next = header_;
  changed_.for_runs(Directory::kMostEntries, [&](std::span<const PageIndex::Cell> cells) {
    Directory directory{next.journal_pages};
    for (const auto [page, slot] : cells) directory.entries.push_back({page, slot});
    journal_->write(next_slot_, directory.encode(header_, next_slot_));
    next.journal_pages = ++next_slot_;
  });
  if (next_slot_ > kMostPages) fail(ErrorKind::Limit, "the journal of {} has reached 16 TiB", name());
  journal_->sync();
  if (header_.journal_pages == 0) sync_folder_of(path_);
  ++next.commit;
  next.position = position;
  write_header(next);

  if (committed_.size() == 0) {
    committed_ = std::move(changed_);
  } else {
    changed_.for_runs(kCopiedAtOnce, [&](std::span<const PageIndex::Cell> cells) {
      for (const auto [page, slot] : cells) committed_.set(page, slot);
    });
  }
  changed_.clear();
}

void PageFile::shorten_journal() {
  const int64_t due = std::max(copy_home_from_, std::min(2 * committed_.size(), kVeryLongJournal));
  if (header_.journal_pages < due || has_changes()) return;
  try {
    copy_home();
  } catch (const Error&) {
    copy_home_from_ = 2 * header_.journal_pages;  // The commit stands. `close` tries again, and tells.
  }
}

void PageFile::rollback() {
  changed_.clear();
  if (!changes_ || is_in_doubt_) return;
  next_slot_ = std::max({access_ == Access::Write ? header_.journal_pages : 0, frozen_pages(), kept_pages_});
  reserved_pages_ = next_slot_;
  // This only gives space back, so a failure does no harm.
  std::ignore = ftruncate(changes_->descriptor(), next_slot_ * kPageBytes);
}

void PageFile::copy_home() {
  if (header_.journal_pages == 0 || lock_->has_reader_before(header_.commit)) return;
  const int copiers = std::min(settings().num_threads, kMostCopiers);
  std::vector<std::vector<Page>> buffers(copiers);
  // A damaged page goes as it is, and stays known by its checksum.
  const auto copy = [&](std::span<const PageIndex::Cell> part, std::vector<Page>& pages) {
    pages.resize(std::min(std::ssize(part), kCopiedAtOnce));
    std::vector<Transfer> from;
    std::vector<Transfer> to;
    for (size_t i = 0; i < pages.size(); ++i) {
      from.push_back({part[i].slot, &pages[i]});
      to.push_back({part[i].page, &pages[i]});
    }
    journal_->read(from);
    home_->write(to);
  };
  committed_.for_runs(kListedAtOnce, [&](std::span<const PageIndex::Cell> cells) {
    parallel_for(ceil_div(std::ssize(cells), kCopiedAtOnce), copiers, [&](int64_t task, int copier) {
      copy(cells.subspan(task * kCopiedAtOnce), buffers[copier]);
    });
  });
  home_->sync();
  Header next = header_;
  ++next.generation;
  next.journal_pages = 0;
  write_header(next);
  remove_journal();
}

void PageFile::remove_journal() {
  if (home_->is_at(path_)) unlink(journal_path().c_str());  // Or else it is another store's.
  journal_ = changes_ = nullptr;
  committed_.clear();
  next_slot_ = reserved_pages_ = frozen_pages_ = kept_pages_ = 0;
  copy_home_from_ = kLongJournal;
}

std::unique_ptr<PageFile> PageFile::snapshot() {
  auto copy = std::make_unique<PageFile>(path_, Access::Read, traffic_);
  copy->header_ = header_;
  copy->damaged_header_ = damaged_header_;
  copy->home_ = home_;
  copy->journal_ = journal_;
  copy->changes_ = changes_;
  copy->committed_ = committed_;
  copy->changed_ = changed_;
  copy->lock_ = access_ == Access::Write ? Lock::to_read(*home_, path_) : lock_;
  if (access_ == Access::Write) copy->lock_->keep_only(header_.commit);
  if (has_changes()) {
    copy->snapshots_ = snapshots_;
    frozen_pages_ = next_slot_;
  }
  return copy;
}

void PageFile::tidy_after_writer() {
  try {
    const Header latest = read_header();
    if (latest.journal_pages == 0 || latest.commit == header_.commit || !home_->is_at(path_)) return;
    PageFile writer(path_, Access::Write, traffic_);
    writer.home_ = std::make_shared<Disk>(path_, O_RDWR, traffic_);
    if (auto lock = Lock::to_tidy(*writer.home_, path_)) writer.open_as_writer(std::move(lock));
  } catch (const Error&) {
    return;  // It may have no right to write. The next writer does the job.
  }
}

void PageFile::close() {
  if (!lock_ || process_ != getpid()) return;
  if (access_ != Access::Write) {
    lock_ = nullptr;
    return tidy_after_writer();
  }
  try {
    rollback();
    if (!is_in_doubt_) copy_home();
    if (!is_in_doubt_ && header_.journal_pages == 0) remove_journal();
  } catch (Error& error) {
    error.help =
        fmt::format("commit {} is safe; keep {} beside the store", header_.commit, journal_path().string());
    lock_ = nullptr;
    throw;
  } catch (...) {
    lock_ = nullptr;
    throw;
  }
  lock_ = nullptr;
}

}  // namespace tempe::stores
