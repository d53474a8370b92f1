// How two dtypes combine.
#pragma once

#include <opflow/core/expr/dtype.hpp>

namespace opflow {

/// NumPy's promotion, except that int32 with float32 is float32. A user's dtype absorbs a built-in one;
/// two different ones give nothing.
std::optional<DType> promote(DType a, DType b);

/// The dtype of a complex number's parts; any other dtype is its own.
DType real_part(DType dtype);
/// The complex dtype whose parts are `real`.
DType complex_of(DType real);

/// The widest real dtype among these and their parts; float64 if there is none.
DType precision_of(const std::vector<DType>& dtypes);

}  // namespace opflow
