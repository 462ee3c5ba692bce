#include "decoding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace tempe::netcdf {
namespace {

/// So many elements go through all the steps at a time, and stay in the first cache.
constexpr int64_t kStrip = 1024;

DType unsigned_type(DType type) {
  constexpr int kDistance = static_cast<int>(DType::U8) - static_cast<int>(DType::I8);
  return is_signed(type) ? static_cast<DType>(static_cast<int>(type) + kDistance) : type;
}

/// None if no stored number could equal it.
std::optional<Scalar> as_stored(Scalar number, DType stored) {
  if (is_signed(number.type()) && unsigned_type(number.type()) == stored) return number.to(stored);
  return std::isnan(number.as<double>()) ? std::nullopt : converted(number, stored);
}

/// Some writers give a number as text.
std::vector<Scalar> numbers(const Attributes& attrs, std::string_view name) {
  const std::string text = text_of(attrs, name);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() ? std::vector<Scalar>{number} : numbers_of(attrs, name);
}

}  // namespace

Scalar default_fill(DType type) {
  return visit(type, []<class T>(T) {
    constexpr int kFromTheEnd = sizeof(T) == 8 ? 1 : 0;
    if constexpr (std::is_floating_point_v<T>) {
      return Scalar(static_cast<T>(9.9692099683868690e36));
    } else if constexpr (std::is_signed_v<T>) {
      return Scalar(static_cast<T>(std::numeric_limits<T>::min() + 1 + kFromTheEnd));
    } else {
      return Scalar(static_cast<T>(std::numeric_limits<T>::max() - kFromTheEnd));
    }
  });
}

Decoding::Decoding(const Header& header, const Storage& storage) : stored_(storage.type) {
  const Attributes& attrs = header.attrs;
  const std::string is_unsigned = text_of(attrs, "_Unsigned");
  if (is_unsigned == "true" || is_unsigned == "True") stored_ = unsigned_type(stored_);
  const bool is_bool = stored_ == DType::Bool || (stored_ == DType::I8 && text_of(attrs, "dtype") == "bool");
  if (is_bool) {
    stored_ = DType::U8;
    decoded_ = type_ = DType::Bool;
    return;
  }

  std::optional<DType> unpacked;
  for (const auto& [name, number] : {std::pair("scale_factor", &scale_), std::pair("add_offset", &offset_)}) {
    const std::vector<Scalar> given = numbers(attrs, name);
    if (given.empty()) continue;
    *number = given[0].as<double>();
    unpacked = given[0].type() == DType::F32 && unpacked != DType::F64 ? DType::F32 : DType::F64;
  }
  is_packed_ = unpacked.has_value();

  std::vector<Scalar> marks = numbers(attrs, "_FillValue");
  // By NetCDF's conventions, bytes have too few values to spare one unasked.
  if (marks.empty() && header.has_default_fill && stored_ == storage.type && size_of(stored_) > 1 &&
      (is_packed_ || is_float(stored_)))
    marks.push_back(default_fill(stored_));
  std::ranges::copy(numbers(attrs, "missing_value"), std::back_inserter(marks));
  for (const Scalar mark : marks) {
    const std::optional<Scalar> stored = as_stored(mark, stored_);
    if (stored && std::ranges::count(marks_, *stored) == 0) marks_.push_back(*stored);
  }
  find_limits(attrs);

  decoded_ = stored_;
  if (is_integer(stored_) && (!marks.empty() || lowest_ || highest_))
    decoded_ = size_of(stored_) <= 2 ? DType::F32 : DType::F64;
  if (unpacked && stored_ != DType::F64) decoded_ = *unpacked;
  type_ = decoded_;
}

void Decoding::find_limits(const Attributes& attrs) {
  std::vector<Scalar> low = numbers(attrs, "valid_min");
  std::vector<Scalar> high = numbers(attrs, "valid_max");
  if (const std::vector<Scalar> range = numbers(attrs, "valid_range"); range.size() == 2) {
    low = {range[0]};
    high = {range[1]};
  }
  const auto is_fraction = [](Scalar limit) { return limit.as<double>() != std::floor(limit.as<double>()); };
  // A limit with a fraction cannot be meant for packed integers, so it is a value.
  const bool are_values = is_packed_ && is_integer(stored_) &&
                          (std::ranges::any_of(low, is_fraction) || std::ranges::any_of(high, is_fraction));
  if (are_values && scale_ < 0) std::swap(low, high);
  const auto limit = [&](const std::vector<Scalar>& given, bool is_low) -> std::optional<Scalar> {
    if (given.empty()) return {};
    const auto number = given[0].as<double>();
    if (are_values) return as_stored(std::round((number - offset_) / scale_), stored_);
    if (is_float(stored_) || !is_fraction(given[0])) return as_stored(given[0], stored_);
    return as_stored(is_low ? std::ceil(number) : std::floor(number), stored_);
  };
  lowest_ = limit(low, true);
  highest_ = limit(high, false);
}

void Decoding::rescale(double scale, double offset) {
  later_scale_ = scale;
  later_offset_ = offset;
  type_ = DType::F64;
}

template <class Stored, class Value>
void Decoding::mark_and_scale(const Stored* __restrict from, int64_t count, Value* __restrict out) const {
  constexpr Value kMissing = std::numeric_limits<Value>::quiet_NaN();
  const auto scale = static_cast<Value>(scale_);
  const auto offset = static_cast<Value>(offset_);
  const auto mark_where = [&](auto is_missing) {
    for (int64_t i = 0; i < count; ++i) out[i] = is_missing(from[i]) ? kMissing : out[i];
  };
  // Nearly every variable has one mark and no limits, and takes the first loop alone.
  const bool has_mark = !marks_.empty();
  const Stored first = has_mark ? marks_[0].as<Stored>() : Stored{};
  for (int64_t i = 0; i < count; ++i) {
    const Value value = (static_cast<Value>(from[i]) * scale) + offset;
    out[i] = has_mark && from[i] == first ? kMissing : value;
  }
  for (size_t i = 1; i < marks_.size(); ++i)
    mark_where([mark = marks_[i].as<Stored>()](Stored x) { return x == mark; });
  if (lowest_) mark_where([limit = lowest_->as<Stored>()](Stored x) { return x < limit; });
  if (highest_) mark_where([limit = highest_->as<Stored>()](Stored x) { return x > limit; });
}

void Decoding::convert(const std::byte* from, int64_t count, std::byte* out) const {
  if (decoded_ == DType::Bool) {
    std::transform(from, from + count, out, [](std::byte x) { return std::byte{x != std::byte{}}; });
    return;
  }
  visit(stored_, [&]<class T>(T) {
    const T* stored = reinterpret_cast<const T*>(from);
    if (decoded_ == DType::F32) return mark_and_scale(stored, count, reinterpret_cast<float*>(out));
    mark_and_scale(stored, count, reinterpret_cast<double*>(out));
  });
}

void Decoding::run(const StoredElements& from, int64_t first, int64_t step, int64_t count,
                   std::byte* out) const {
  const bool converts = decoded_ != stored_ || is_packed_ || !marks_.empty() || lowest_ || highest_;
  const bool widens = type_ != decoded_ || later_scale_ != 1 || later_offset_ != 0;
  if (!converts && !widens) return assemble(from, first, step, count, out);

  const bool is_whole = from.plane == 0 && !from.swapped && step == 1;
  alignas(64) std::array<std::byte, kStrip * 8>
      assembled;                                          // NOLINT(*-member-init): written before it is read.
  alignas(64) std::array<std::byte, kStrip * 8> decoded;  // NOLINT(*-member-init)
  for (int64_t done = 0; done < count; done += kStrip) {
    const int64_t length = std::min(kStrip, count - done);
    std::byte* const target = out + (done * size_of(type_));
    const std::byte* strip = is_whole ? from.data + ((first + done) * from.size) : assembled.data();
    if (!is_whole) assemble(from, first + (done * step), step, length, assembled.data());
    if (converts) convert(strip, length, widens ? decoded.data() : target);
    if (!widens) continue;
    if (converts) strip = decoded.data();
    visit(decoded_, [&]<class T>(T) {
      const T* values = reinterpret_cast<const T*>(strip);
      if (type_ == DType::I64) {
        std::copy_n(values, length, reinterpret_cast<int64_t*>(target));
      } else {
        std::transform(values, values + length, reinterpret_cast<double*>(target),
                       [&](T x) { return (static_cast<double>(x) * later_scale_) + later_offset_; });
      }
    });
  }
}

Attributes without_encoding(Attributes attrs) {
  constexpr std::array kNames = {"_FillValue", "missing_value", "valid_range", "valid_min",   "valid_max",
                                 "_Unsigned",  "scale_factor",  "add_offset",  "coordinates", "bounds"};
  if (text_of(attrs, "dtype") == "bool") attrs.erase(std::ranges::find(attrs, "dtype", &Attribute::name));
  std::erase_if(attrs,
                [&](const Attribute& attribute) { return std::ranges::count(kNames, attribute.name) > 0; });
  return attrs;
}

}  // namespace tempe::netcdf
