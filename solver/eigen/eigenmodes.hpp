// Eigenvalues of an equation's rates.
#pragma once

#include <complex>

#include <opflow/solver/linear/linear_solver.hpp>

OPFLOW_BEGIN_API

struct EigenOptions {
  int count = 6;
  std::complex<double> near = 0;

  // For opflow's own use.
  OPFLOW_INTERNAL static constexpr int kMaxCount = 500;
};

/// A small disturbance that changes in time as exp(value × t). Its largest value is 1, and is in the real
/// part. If all fields are complex and the rates linear, `real` is the whole mode, and `imag` is -i times
/// that.
struct Eigenmode {
  std::complex<double> value;
  State real;
  State imag;
};

struct Spectrum {
  /// The nearest comes first. A multiple eigenvalue has a mode for each time that it counts.
  std::vector<Eigenmode> modes;
  /// Counts the iterations of all linear solves.
  SolveReport report;
};

/// Finds the eigenvalues of `rates`, linearised at the state, that are nearest to a point. Collective.
Spectrum eigenmodes(const Operator& rates, const State& state, const EigenOptions& options = {},
                    const Fields& arguments = {});

OPFLOW_END_API
