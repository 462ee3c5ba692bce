#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

namespace tempe::stores {

/// A new file that gets its name once it is whole. Until then it has none, so that a killed process leaves
/// nothing behind; or a hidden one, where the file system cannot do that.
class Draft {
 public:
  /// `tag` is random, and goes into a hidden name.
  Draft(std::filesystem::path target, uint64_t tag, mode_t mode);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// It opens the file for as long as this lives.
  const std::filesystem::path& path() const { return path_; }

  /// Durably. It never overwrites.
  void publish() const;

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_;
  bool is_named_ = false;
};

}  // namespace tempe::stores
