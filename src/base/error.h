#pragma once

#include <fmt/format.h>

#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/location.h"

namespace tempe {

/// What a front end needs to pick its own exception.
enum class ErrorKind : uint8_t {
  Syntax,
  Name,
  Type,
  Value,
  Shape,
  Axis,
  Index,
  Singular,
  File,
  Memory,
  Limit,
  Overflow
};

/// A mistake in the user's program or data. The message speaks of their values and names no internals.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string help = {}, Location location = {})
      : std::runtime_error(message), kind(kind), help(std::move(help)), location(std::move(location)) {}

  ErrorKind kind;
  std::string help;   ///< A likely fix, or empty.
  Location location;  ///< Filled in by the innermost caller that knows it.
};

/// A bug in Tempe.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message,
                         std::source_location where = std::source_location::current())
      : std::logic_error(fmt::format("internal error: {} (in {})", message, where.function_name())) {}
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

/// States what the calling code must have made true.
inline void expect(bool condition, const char* what,
                   std::source_location where = std::source_location::current()) {
  if (!condition) throw InternalError(fmt::format("expected {}", what), where);
}

}  // namespace tempe
