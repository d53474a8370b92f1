// The matrix of a small linear operator, for direct solvers, spectra and tests.
#pragma once

#include <complex>

#include <opflow/solver/bind.hpp>

OPFLOW_BEGIN_API

struct DenseMatrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool is_complex = false;
  /// Row by row. A complex entry is its real part and then its imaginary part.
  std::vector<double> values;

  std::complex<double> operator()(std::int64_t row, std::int64_t column) const;
};

/// Applies a small linear operator to each unit vector. Columns go through `unknowns`, and rows through the
/// results, each in the order of Field::values(). An unknown is by default a real scalar on the volume, and
/// `arguments` are the other inputs. Constant terms are left out. Throws an InputError if `op` is nonlinear
/// or too large.
DenseMatrix dense_matrix(const BoundOperator& op, const std::vector<std::pair<std::string, Type>>& unknowns,
                         const Fields& arguments = {});

OPFLOW_END_API
