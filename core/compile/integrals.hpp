// The operators that integrate over elements and faces, for one scalar value at a time.
#pragma once

#include <opflow/core/compile/resampling.hpp>
#include <opflow/core/compile/tensor.hpp>

namespace opflow {

Id lift(Workspace& graph, Resampling& resample, Id value);
Id project(Workspace& graph, Id value);
Id mass(Workspace& graph, Id value);
Id inverse_mass(Workspace& graph, Id value);

/// Terms whose sums over `points` are the integrals over an element or its faces.
struct IntegralTerms {
  Tensor values;
  Extent points;
};
/// `extent` is that of the values' type.
IntegralTerms weighted(Workspace& graph, Resampling& resample, const Tensor& values, Extent extent);
/// One term, for the squares of all entries.
IntegralTerms squares(Workspace& graph, const Tensor& values, Extent extent);

}  // namespace opflow
