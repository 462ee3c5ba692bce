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
    (write(fields), ...);
  }

  std::string take() { return std::move(key_); }

 private:
  template <class Field>
  void write(const Field& field) {
    if constexpr (std::ranges::sized_range<Field>) {
      write(std::ranges::size(field));
      for (const auto& item : field) write(item);
    } else {
      auto bits = static_cast<uint64_t>(field) + 1;  // Makes -1, which is common, one byte.
      for (; bits >= 0x80; bits >>= 7) key_.push_back(static_cast<char>(bits | 0x80));
      key_.push_back(static_cast<char>(bits));
    }
  }

  std::string key_;
};

}  // namespace tempe
