#pragma once

#include <cstdint>
#include <ranges>
#include <string>

namespace tempe {

/// Packs integers, enumerators and lists of them into a cache key. Different sequences give different keys.
class KeyWriter {
 public:
  template <class... Fields>
  void add(const Fields&... fields) {
    const size_t most = (0 + ... + count(fields)) * kLongestField;
    if (size_ + most > key_.size()) key_.resize((2 * (size_ + most)) + kFirstRoom);
    // Through a local, since a store of a byte may change any member for all the compiler knows.
    char* next = key_.data() + size_;
    (write(next, fields), ...);
    size_ = next - key_.data();
  }

  std::string take() {
    key_.resize(size_);
    return std::move(key_);
  }

 private:
  /// The numbers that it takes.
  template <class Field>
  static size_t count(const Field& field) {
    size_t total = 1;
    if constexpr (std::ranges::sized_range<Field>) {
      for (const auto& item : field) total += count(item);
    }
    return total;
  }

  template <class Field>
  static void write(char*& next, const Field& field) {
    if constexpr (std::ranges::sized_range<Field>) {
      write(next, std::ranges::size(field));
      for (const auto& item : field) write(next, item);
    } else {
      auto bits = static_cast<uint64_t>(field) + 1;  // Makes -1, which is common, one byte.
      for (; bits >= 0x80; bits >>= 7) *next++ = static_cast<char>(bits | 0x80);
      *next++ = static_cast<char>(bits);
    }
  }

  static constexpr size_t kLongestField = 10;
  static constexpr size_t kFirstRoom = 256;

  std::string key_;  ///< With room at its end, since `push_back` is a call for each byte.
  size_t size_ = 0;
};

}  // namespace tempe
