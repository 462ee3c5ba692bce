#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/mutex.h"

namespace tempe {

/// The values that were used last, by their keys. Its owner guards it.
template <class Value>
class Recent {
 public:
  explicit Recent(size_t most) : most_(most) {}

  /// Null if it has none. Valid until the next `add`.
  const Value* find(std::string_view key) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  /// A known key keeps its value. Gives the one that had to go, if any, to be freed outside the lock.
  Value add(std::string key, Value value) {
    if (by_key_.contains(key)) return value;
    entries_.emplace_front(std::move(key), std::move(value));
    by_key_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() <= most_) return {};
    Value oldest = std::move(entries_.back().second);
    by_key_.erase(entries_.back().first);
    entries_.pop_back();
    return oldest;
  }

 private:
  using Entries = std::list<std::pair<std::string, Value>>;

  size_t most_;
  Entries entries_;  ///< The latest used first.
  std::unordered_map<std::string_view, typename Entries::iterator> by_key_;
};

/// The same for any number of threads, of things that take long to make. It must never be destroyed.
template <class T>
class SharedRecent {
 public:
  explicit SharedRecent(size_t most) : things_(most) {}

  /// The thing with that key, or else the pointer that `make` gives, which may be null.
  std::shared_ptr<const T> find(std::string key, const auto& make) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (const auto* found = things_.find(key)) return *found;
    lock.unlock();
    std::shared_ptr<const T> thing = make();
    lock.lock();
    const auto oldest = things_.add(std::move(key), thing);
    lock.unlock();
    return thing;
  }

 private:
  ForkSafeMutex mutex_;
  Recent<std::shared_ptr<const T>> things_;
};

}  // namespace tempe
