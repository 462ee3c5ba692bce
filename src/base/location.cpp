#include "base/location.h"

#include <utility>

namespace tempe {
namespace {

thread_local const Location* innermost = nullptr;

}  // namespace

LocationScope::LocationScope(const Location& location) : outer_(std::exchange(innermost, &location)) {}

LocationScope::~LocationScope() { innermost = outer_; }

Location LocationScope::current() { return innermost != nullptr ? *innermost : Location{}; }

}  // namespace tempe
