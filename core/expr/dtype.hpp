// Facts about dtypes.
#pragma once

#include <string_view>

#include <opflow/core/expr/type.hpp>

namespace opflow {

constexpr bool is_signed(DType t) { return t >= DType::Int8 && t <= DType::Int64; }
constexpr bool is_unsigned(DType t) { return t >= DType::UInt8 && t <= DType::UInt64; }
constexpr bool is_integer(DType t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_real(DType t) { return t == DType::Float32 || t == DType::Float64; }
constexpr bool is_complex(DType t) { return t == DType::Complex64 || t == DType::Complex128; }
constexpr bool is_user(DType t) { return t > DType::Complex128; }

/// The real or whole numbers that make up one value.
constexpr int parts_of(DType t) { return is_complex(t) ? 2 : 1; }

/// Bytes of one value of a built-in dtype.
int size_of(DType dtype);

/// The built-in dtype that to_string() calls `name`.
std::optional<DType> find_dtype(std::string_view name);
std::vector<std::string> dtype_names();

/// The dtype that user_dtype() has made for `name`.
std::optional<DType> find_user_dtype(std::string_view name);

}  // namespace opflow
