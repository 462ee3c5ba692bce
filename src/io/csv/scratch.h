#pragma once

#include <cstdint>
#include <memory>

namespace tempe::io::csv {

/// Reusable space that is never initialised, so that the pages of its unused part are never touched.
template <class T>
class Scratch {
 public:
  /// Earlier contents may be lost.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      data_ = std::make_unique_for_overwrite<T[]>(count + count / 4);
      capacity_ = count + count / 4;
    }
    return data_.get();
  }

 private:
  std::unique_ptr<T[]> data_;
  int64_t capacity_ = 0;
};

}  // namespace tempe::io::csv
