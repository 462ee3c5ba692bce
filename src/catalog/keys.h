#pragma once

#include <fmt/format.h>
#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cmath>
#include <limits>

#include "base/library.h"
#include "catalog/builtin.h"

/// Elements as unsigned keys of the same order, which Highway's vector code sorts and selects from.
namespace tempe::catalog {

template <class Key>
struct Highway {
  static void* find(std::string_view function, std::string_view lengths) {
    const char* key = sizeof(Key) == 4 ? "j" : sizeof(Key) == 8 ? "m" : "NS_9uint128_tE";
    return library_symbol("libhwy_contrib.so.1", fmt::format("_ZN3hwy{}{}EP{}{}NS_13SortAscendingE",
                                                             function.size(), function, key, lengths));
  }

  using Sort = void (*)(Key* keys, size_t count, hwy::SortAscending);
  using Select = void (*)(Key* keys, size_t count, size_t split, hwy::SortAscending);
  Sort sort = reinterpret_cast<Sort>(find("VQSort", "m"));
  Select select = reinterpret_cast<Select>(find("VQSelect", "mm"));
};

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
constexpr KeyOf<T> kTopBit = KeyOf<T>{1} << (8 * sizeof(KeyOf<T>) - 1);

/// Both zeros have one key, and so have all NaNs.
template <class T>
KeyOf<T> to_key(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<KeyOf<T>>(x + T{0});
    const KeyOf<T> flipped = bits ^ (kTopBit<T> | -(bits / kTopBit<T>));
    return std::isnan(x) ? std::numeric_limits<KeyOf<T>>::max() : flipped;
  } else {
    return static_cast<KeyOf<T>>(x) ^ (std::is_signed_v<T> ? kTopBit<T> : 0);
  }
}

template <class T>
T from_key(KeyOf<T> key) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(key ^ (kTopBit<T> | -(~key / kTopBit<T>)));
  } else {
    return static_cast<T>(key ^ (std::is_signed_v<T> ? kTopBit<T> : 0));
  }
}

/// One row of the operand.
template <class T>
struct Row {
  T operator[](int64_t i) const { return data[i * stride]; }

  /// Calls `f(i)` for each position.
  void for_each(auto f) const {
    const auto run = [f](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) f(i);
    };
    size <= kTaskElements ? run(0, size) : parallel_runs(size, 1, run);
  }

  const T* data;
  int64_t stride;
  int64_t size;
};

}  // namespace tempe::catalog
