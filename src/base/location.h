#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace tempe {

/// The text of a user's program.
struct Source {
  std::string name;
  std::string text;
};

/// A span of a program, in bytes, with the place inside it that a caret points at. Unknown if `source` is
/// null.
struct Location {
  std::shared_ptr<const Source> source;
  uint32_t begin = 0;
  uint32_t caret = 0;
  uint32_t end = 0;
};

/// While it lives, operations that this thread records remember `location`, for errors that only show when
/// they run.
class LocationScope {
 public:
  explicit LocationScope(const Location& location);
  ~LocationScope();
  LocationScope(const LocationScope&) = delete;
  LocationScope& operator=(const LocationScope&) = delete;

  static Location current();

 private:
  const Location* outer_;
};

}  // namespace tempe
