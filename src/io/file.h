#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tempe::io {

/// An open file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

  /// False, with `errno` set, if a delayed write failed.
  bool close();

 private:
  int number_;
};

/// A regular file that any number of threads read at once. It is never mapped, so one that shrinks gives an
/// error and no signal, and no part of it stays resident.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  int64_t size() const { return opened_.st_size; }

  /// The range must lie within `size()`.
  void read(int64_t offset, int64_t bytes, void* target) const;

  /// As much of the range as lies within `size()`.
  std::string read(int64_t offset, int64_t bytes) const;

  /// Raises an error if the file was written to since it was opened. Replacing it by a rename does not count.
  void check_unchanged() const;

  /// File times move in ticks of some milliseconds, so a write in the tick of the last one would go unseen.
  void wait_until_changes_show() const;

  [[noreturn]] void fail_changed() const;

 private:
  std::string name_;
  Descriptor descriptor_;
  struct stat opened_{};
};

/// A file that is written beside its target and takes its place on `commit`. Until then the target is
/// untouched. Symbolic links are followed, and the permissions of an existing target are kept.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void append(std::string_view bytes);

  /// The last step that can run out of space. Files that belong together are all closed before any is
  /// committed.
  void close();
  void commit();

 private:
  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty once committed.
  Descriptor descriptor_;
};

/// Text from a file as a message shows it: quoted, escaped and shortened.
std::string excerpt(std::string_view text);

}  // namespace tempe::io
