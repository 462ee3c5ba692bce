#pragma once

#include <optional>
#include <vector>

#include "container.h"
#include "shuffle.h"

namespace tempe::netcdf {

/// From stored numbers to values, by the CF conventions: missing ones become NaN, and packed ones are scaled.
class Decoding {
 public:
  Decoding(const Header& header, const Storage& storage);

  DType type() const { return type_; }

  /// Makes it give float64, or int64 if it gave integers, as other files of a series do.
  void widen(DType type) { type_ = type; }

  /// Maps its values further, as from one unit of time to another. They become float64.
  void rescale(double scale, double offset);

  /// Decodes the elements `first`, `first + step`, ... to `out`.
  void run(const StoredElements& from, int64_t first, int64_t step, int64_t count, std::byte* out) const;

 private:
  template <class Stored, class Value>
  void mark_and_scale(const Stored* from, int64_t count, Value* out) const;
  void find_limits(const Attributes& attrs);
  void convert(const std::byte* from, int64_t count, std::byte* out) const;

  DType stored_;
  DType decoded_;
  DType type_;
  std::vector<Scalar> marks_;  ///< These three are of the stored type.
  std::optional<Scalar> lowest_;
  std::optional<Scalar> highest_;
  double scale_ = 1;
  double offset_ = -0.0;  ///< Adding it changes no number.
  bool is_packed_ = false;
  double later_scale_ = 1;
  double later_offset_ = -0.0;
};

/// What NetCDF puts where nothing was written.
Scalar default_fill(DType type);

/// Without those that say how the numbers were stored, which do not hold for the values.
Attributes without_encoding(Attributes attrs);

}  // namespace tempe::netcdf
