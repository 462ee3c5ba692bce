#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tempe {

/// The type of an array's elements. A bool is one byte that holds 0 or 1.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64 };

inline constexpr std::array kDTypes = {DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64, DType::U8,
                                       DType::U16,  DType::U32, DType::U64, DType::F32, DType::F64};

/// Calls `f` with a zero of the C++ type: `visit(type, []<class T>(T) { ... })`.
template <class F>
constexpr decltype(auto) visit(DType type, F&& f) {
  switch (type) {
    case DType::Bool: return f(bool{});
    case DType::I8: return f(int8_t{});
    case DType::I16: return f(int16_t{});
    case DType::I32: return f(int32_t{});
    case DType::I64: return f(int64_t{});
    case DType::U8: return f(uint8_t{});
    case DType::U16: return f(uint16_t{});
    case DType::U32: return f(uint32_t{});
    case DType::U64: return f(uint64_t{});
    case DType::F32: return f(float{});
    case DType::F64: break;
  }
  return f(double{});
}

template <class T>
consteval DType dtype_of() {
  for (const DType type : kDTypes) {
    if (visit(type, []<class U>(U) { return std::is_same_v<T, U>; })) return type;
  }
  throw "not an element type";
}

constexpr int64_t size_of(DType type) {
  return visit(type, []<class T>(T) { return int64_t{sizeof(T)}; });
}
constexpr bool is_float(DType type) { return type == DType::F32 || type == DType::F64; }
constexpr bool is_signed(DType type) { return type >= DType::I8 && type <= DType::I64; }
constexpr bool is_unsigned(DType type) { return type >= DType::U8 && type <= DType::U64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }

/// NumPy's name: "bool", "int8", ... "float64".
constexpr std::string_view name_of(DType type) {
  constexpr std::array names = {"bool",   "int8",   "int16",  "int32",   "int64",  "uint8",
                                "uint16", "uint32", "uint64", "float32", "float64"};
  return names[static_cast<size_t>(type)];
}

}  // namespace tempe
