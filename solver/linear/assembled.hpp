// The sparse matrix of an operator, for other libraries' solvers.
#pragma once

#include <opflow/solver/bind.hpp>
#include <opflow/solver/sparse/sparse_matrix.hpp>

OPFLOW_BEGIN_API

/// Assembles an operator on the volume by colouring. Rows, columns and `unknowns` are as for dense_matrix().
/// A nonlinear operator is linearised, at the values that `arguments` has for the unknowns. Throws an
/// InputError if it couples distant elements, as integral(u) does. Collective.
SparseMatrix sparse_matrix(const BoundOperator& op, const std::vector<std::pair<std::string, Type>>& unknowns,
                           const Fields& arguments = {});

OPFLOW_END_API
