#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tempe {

/// The type of an array's elements. A bool is one byte that holds 0 or 1. A complex number is two floats, the
/// real part first.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C64, C128 };

/// The real types: those that scalars, kernels and `visit` know.
inline constexpr std::array kDTypes = {DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64, DType::U8,
                                       DType::U16,  DType::U32, DType::U64, DType::F32, DType::F64};

/// Raises the type error of an operation that has no meaning for complex numbers.
[[noreturn]] void refuse_complex(DType type, std::string_view operation = "this operation");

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
    case DType::C64:
    case DType::C128: refuse_complex(type);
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
  if (type >= DType::C64) return type == DType::C64 ? 8 : 16;
  return visit(type, []<class T>(T) { return int64_t{sizeof(T)}; });
}
constexpr bool is_float(DType type) { return type == DType::F32 || type == DType::F64; }
constexpr bool is_signed(DType type) { return type >= DType::I8 && type <= DType::I64; }
constexpr bool is_unsigned(DType type) { return type >= DType::U8 && type <= DType::U64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_complex(DType type) { return type >= DType::C64; }
constexpr bool is_inexact(DType type) { return is_float(type) || is_complex(type); }

/// The type of a complex type's parts. Any other type stays.
constexpr DType real_type(DType type) {
  if (!is_complex(type)) return type;
  return type == DType::C64 ? DType::F32 : DType::F64;
}

/// complex64 for float32 and itself, and complex128 for the rest.
constexpr DType complex_type(DType type) { return real_type(type) == DType::F32 ? DType::C64 : DType::C128; }

/// NumPy's name: "bool", "int8", ... "complex128".
constexpr std::string_view name_of(DType type) {
  constexpr std::array names = {"bool",   "int8",   "int16",   "int32",   "int64",     "uint8",     "uint16",
                                "uint32", "uint64", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<size_t>(type)];
}

}  // namespace tempe
