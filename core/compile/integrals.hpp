// The operators that integrate over elements and faces, for one scalar value at a time.
#pragma once

#include <opflow/core/compile/resampling.hpp>
#include <opflow/core/compile/tensor.hpp>

namespace opflow {

class Integrals {
 public:
  Integrals(Workspace& graph, Resampling& resample) : graph_(graph), resample_(resample) {}

  Id lift(Id value);
  Id project(Id value);
  Id mass(Id value);
  Id inverse_mass(Id value);

  /// Terms whose sums over `points` are the integrals over an element or its faces.
  struct Terms {
    Tensor values;
    Extent points;
  };
  /// `extent` is that of the values' type.
  Terms weighted(const Tensor& values, Extent extent);
  /// One term, for the squares of all entries.
  Terms squares(const Tensor& values, Extent extent);

 private:
  Id on_nodes(Kind kind, std::vector<Id> operands);
  Id times(const std::string& name, const Matrix& entries, Id value);
  Terms squares_on_flat_faces(const Tensor& values);

  Workspace& graph_;
  Resampling& resample_;
};

}  // namespace opflow
