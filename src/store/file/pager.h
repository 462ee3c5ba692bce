#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "store/file/page_file.h"
#include "store/file/page_map.h"
#include "store/file/page_pool.h"

namespace tempe::stores {

/// Hands out the checked pages of values, from the pool or the disk, on all threads. One thread at a time may
/// call it; but without a pool, any number may `read`.
///
/// If an error leaves a change half made, all changes since the last commit are dropped.
class Pager {
 public:
  Pager(std::unique_ptr<PageFile> file, bool has_pool);

  PageFile& file() { return *file_; }
  const Header& header() const { return file_->header(); }
  const Layout& layout() const { return layout_; }

  /// Goes up whenever a value may have changed.
  int64_t edits() const { return edits_; }

  bool has_uncommitted_edits() const { return edits_ != settled_edits_; }

  /// Fits the pool to the budget. A store that takes up to a third of what is free may stay in it whole.
  void fit_pool();
  /// Gives up the pool, unless that would take writing.
  PagePool take_clean_pool() { return pool_.has_changes() ? PagePool() : std::exchange(pool_, {}); }
  /// Whether work on so many pages should leave them in the pool. A larger sweep would only flush it.
  bool keeps(int64_t pages) const { return std::min(pages, layout_.data_pages()) <= capacity_; }

  /// The pages ascend, and `i` is a position among them. `values` is null for one that was never written.
  using Reader = std::function<void(int64_t i, const std::byte* values)>;
  void read(std::span<const int64_t> pages, bool keep, const Reader& reader);

  /// The editor says whether it changed anything.
  using Editor = std::function<bool(int64_t i, std::byte* values)>;
  void edit(std::span<const int64_t> pages, bool keep, const Editor& editor);

  bool has_written_pages() { return !map_.is_empty(); }
  /// As `PageMap::walk`, where damage is an error.
  void for_written(const std::function<void(std::span<const int64_t> pages)>& written);

  /// Reads all that was ever written. Gives the number of pages of values, and a message for each fault.
  int64_t check(const std::function<void(const std::string& message)>& damaged);

  void commit(const Position& position = {});
  void rollback();

  /// Runs the work, and rolls back if it fails.
  void or_roll_back(const std::function<void()>& work);

  /// The values as they are now, whatever happens to them later.
  std::unique_ptr<Pager> snapshot();

  /// Writes a new store with the same values.
  void copy_to(const std::filesystem::path& path);

 private:
  struct Visit;

  void sweep(std::span<const int64_t> pages, bool keep, const Reader* reader, const Editor* editor);
  std::vector<Visit> fetch(std::span<const int64_t> pages, bool keep, bool edits, std::vector<Page>& buffer);
  void put_back(std::span<const int64_t> pages, std::span<const Visit> visits);
  void flush_pool();
  void empty_pool();
  std::string damage_of(int64_t page) const;

  std::unique_ptr<PageFile> file_;
  Layout layout_;
  bool has_pool_;
  int64_t capacity_ = 0;
  int64_t edits_ = 0;
  int64_t settled_edits_ = 0;  ///< At the last commit or rollback.

  std::mutex mutex_;  ///< Guards these two during a sweep.
  PageMap map_;
  PagePool pool_;
};

}  // namespace tempe::stores
