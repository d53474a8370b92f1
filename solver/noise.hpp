// Vectors with which to try out an operator.
#pragma once

#include <opflow/solver/discretization.hpp>

namespace opflow {

/// `type` is complete.
Field zero_field(const Discretization& dg, const Type& type);

/// Values between -1 and 1 without any smoothness, as many as `like` has, and the same in every run.
std::vector<double> noise_like(const Discretization& dg, const Field& like, unsigned seed);

}  // namespace opflow
