#include <opflow/core/types/promotion.hpp>

#include <algorithm>

namespace opflow {
namespace {

DType signed_with_unsigned(DType with_sign, DType without) {
  if (size_of(with_sign) > size_of(without)) return with_sign;
  switch (without) {
    case DType::UInt8: return DType::Int16;
    case DType::UInt16: return DType::Int32;
    case DType::UInt32: return DType::Int64;
    default: return DType::Float64;
  }
}

/// Whether single precision holds every value of the dtype, or of its parts.
bool fits_float32(DType dtype) { return size_of(real_part(dtype)) <= (is_integer(dtype) ? 2 : 4); }

}  // namespace

std::optional<DType> promote(DType a, DType b) {
  // DType runs from bool through the signed, unsigned, real and complex ones to the users'.
  const DType low = std::min(a, b), high = std::max(a, b);
  if (low == high || low == DType::Bool) return high;
  if (is_user(high)) return is_user(low) ? std::nullopt : std::optional(high);
  if (is_integer(high)) return is_signed(low) && is_unsigned(high) ? signed_with_unsigned(low, high) : high;
  if (low == DType::Int32 && high == DType::Float32) return high;
  const DType real = fits_float32(low) && fits_float32(high) ? DType::Float32 : DType::Float64;
  return is_complex(high) ? complex_of(real) : real;
}

DType real_part(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

DType complex_of(DType real) { return real == DType::Float32 ? DType::Complex64 : DType::Complex128; }

DType precision_of(const std::vector<DType>& dtypes) {
  const auto has = [&](DType real) { return std::ranges::count(dtypes, real, real_part) > 0; };
  return has(DType::Float32) && !has(DType::Float64) ? DType::Float32 : DType::Float64;
}

}  // namespace opflow
