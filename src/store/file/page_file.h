#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "store/file/disk.h"
#include "store/file/lock.h"
#include "store/file/page_index.h"

namespace tempe::stores {

enum class Access : uint8_t {
  Read,
  Write,
  Rehearse,  ///< It takes changes, which go to a scratch file and are never committed.
};

/// The numbered pages of a store as of one commit, with any changes since. This is what makes a store
/// durable:
///
///     write      pages go to the journal's end, and over themselves there until they are committed
///     commit     a directory of them follows; sync; the header takes in the longer journal; sync
///     copy home  the journal's pages go to their places; sync; the header drops the journal; sync
///
/// So the header alone says what is committed, and there is nothing to recover. `read` and `write` may run on
/// several threads at once, for different pages.
class PageFile {
 public:
  /// Makes a store, whole or not at all, and opens it to write. `fill` may write pages to their places first.
  static std::unique_ptr<PageFile> create(const std::filesystem::path& path, Header header,
                                          const std::function<void(const Disk&, const Header&)>& fill = {},
                                          mode_t mode = DEFFILEMODE);
  mode_t mode() const { return home_->status().st_mode & ACCESSPERMS; }
  static std::unique_ptr<PageFile> open(const std::filesystem::path& path, Access access);
  /// A rehearsal of a new store.
  static std::unique_ptr<PageFile> scratch(const Header& header, std::shared_ptr<Traffic> traffic);

  PageFile(std::filesystem::path path, Access access, std::shared_ptr<Traffic> traffic);
  /// As `close`, but silent.
  ~PageFile();
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;

  std::string name() const { return path_.string(); }
  const Header& header() const { return header_; }
  Access access() const { return access_; }
  const std::shared_ptr<Traffic>& traffic() const { return traffic_; }
  bool has_changes() const { return changed_.size() > 0; }
  /// The copy of the header that was damaged when it was opened, or -1.
  int damaged_header() const { return damaged_header_; }

  /// A transfer's place is the number of its page. Nothing is checked.
  void read(std::span<const Transfer> pages) const;
  /// Gives the pages their checksums first. After an error, only `rollback` is of use.
  void write(std::span<const Transfer> pages);

  /// After an error, likewise.
  void commit(const Position& position);
  void rollback();
  /// Copies a long journal home, if nothing is changed and no reader has an older commit.
  void shorten_journal();

  /// A reader of the pages as they are now, committed or not.
  std::unique_ptr<PageFile> snapshot();

  /// Drops what is not committed, and leaves one file unless a reader still needs the journal.
  void close();

 private:
  std::filesystem::path journal_path() const { return path_.string() + "-journal"; }

  /// As of that header, whose journal is yet to be read.
  void start_from(const Header& header);
  Header read_header();
  void write_header(Header next);
  void open_as_reader();
  void open_as_writer(std::unique_ptr<Lock> lock);
  void open_journal();
  void read_directories();
  void check_in_place() const;
  void start_journal();
  int64_t frozen_pages() const { return snapshots_.use_count() > 1 ? frozen_pages_ : 0; }
  void copy_home();
  void remove_journal();
  void tidy_after_writer();

  std::filesystem::path path_;
  Access access_;
  std::shared_ptr<Traffic> traffic_;
  pid_t process_;  ///< A fork of it must leave the files alone.
  Header header_;
  int damaged_header_ = -1;
  int stale_header_ = -1;     ///< The copy that was not like the other.
  bool is_in_doubt_ = false;  ///< Writing a header failed, so the disk may have the old one or the new.

  std::shared_ptr<Lock> lock_;  ///< Null once closed.
  std::shared_ptr<Disk> home_;
  std::shared_ptr<Disk> journal_;
  std::shared_ptr<Disk> changes_;  ///< A writer's is the journal.

  mutable std::mutex mutex_;
  PageIndex committed_;  ///< Slots of `journal_`.
  PageIndex changed_;    ///< Slots of `changes_`.
  int64_t next_slot_ = 0;
  int64_t reserved_pages_ = 0;  ///< Of `changes_`.
  int64_t kept_pages_ = 0;      ///< Of the journal, for the snapshots of an earlier writer.
  int64_t copy_home_from_;      ///< A length of the journal.

  std::shared_ptr<int> snapshots_ = std::make_shared<int>();  ///< Each of them shares this.
  int64_t frozen_pages_ = 0;  ///< They may read the slots below, which must then stay as they are.
};

}  // namespace tempe::stores
