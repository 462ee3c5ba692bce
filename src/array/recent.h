#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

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

}  // namespace tempe
