#include <opflow/solver/linear/dense_matrix.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

using Unknowns = std::vector<std::pair<std::string, Type>>;

int reals_per_entry(const Field& field) { return parts_of(*field.type().dtype); }
std::int64_t entry_count(const Field& field) { return std::ssize(field.values()) / reals_per_entry(field); }

DenseMatrix sized_for(const Fields& unknowns, const Fields& results) {
  DenseMatrix matrix;
  for (const auto& [name, field] : unknowns) matrix.columns += entry_count(field);
  for (const auto& [name, field] : results) {
    matrix.rows += entry_count(field);
    matrix.is_complex = matrix.is_complex || reals_per_entry(field) == 2;
  }
  const double reals = static_cast<double>(matrix.rows) * matrix.columns * (matrix.is_complex ? 2 : 1);
  if (reals * sizeof(double) > static_cast<double>(host_memory()) / 2)
    throw InputError("dense_matrix",
                     fmt::format("{} rows by {} columns take {}, which is more than half the memory",
                                 matrix.rows, matrix.columns, size_text(reals * sizeof(double))),
                     "take a coarser problem; LinearSolver needs no matrix");
  matrix.values.resize(static_cast<std::size_t>(reals));
  return matrix;
}

void set_column(DenseMatrix& matrix, std::int64_t column, const NamedExprs& results, const Fields& image) {
  std::int64_t row = 0;
  for (const auto& [name, e] : results) {
    const std::vector<double> values = image.at(name).values();
    const int reals = reals_per_entry(image.at(name));
    for (auto entry = values.begin(); entry != values.end(); entry += reals, ++row)
      std::copy_n(entry, reals,
                  &matrix.values[(row * matrix.columns + column) * (matrix.is_complex ? 2 : 1)]);
  }
}

}  // namespace

std::complex<double> DenseMatrix::operator()(std::int64_t row, std::int64_t column) const {
  if (row < 0 || row >= rows || column < 0 || column >= columns)
    throw InputError(
        "DenseMatrix",
        fmt::format("there is no entry ({}, {}) in {} rows by {} columns", row, column, rows, columns),
        "count both from 0");
  const std::int64_t entry = row * columns + column;
  return is_complex ? std::complex(values[2 * entry], values[2 * entry + 1]) : values[entry];
}

DenseMatrix dense_matrix(const BoundOperator& op, const Unknowns& unknowns, const Fields& arguments) {
  const NamedExprs& results = op.impl().results;
  const Discretization& dg = op.impl().dg;
  const Fields zeros = zero_unknowns(op, unknowns, arguments, "dense_matrix"),
               given = merged(arguments, zeros);
  for (const auto& [name, zero] : zeros)
    if (const int ranks = ranks_sharing(dg, *zero.type().domain).size(); ranks > 1)
      throw InputError("dense_matrix", fmt::format("'{}' is spread over {} ranks", name, ranks),
                       "make the mesh without a communicator, or use sparse_matrix or LinearSolver");
  const LinearPart part =
      linear_part(results, names_of(unknowns), "pass the nonlinear factor as an argument");
  const BoundOperator linear = bind_template(part.results, dg);
  infer_types(results, type_context(dg, given));  // Errors then speak of the operator as it was written.
  LinearityTest(part, dg, zeros).require(arguments);

  DenseMatrix matrix = sized_for(zeros, linear(given));
  std::int64_t column = 0;
  for (const auto& [name, type] : unknowns) {
    const Field& zero = zeros.at(name);
    std::vector<double> unit = zero.values();
    for (std::size_t i = 0; i < unit.size(); i += reals_per_entry(zero)) {
      unit[i] = 1;
      set_column(matrix, column++, results, linear(merged(given, {{name, dg.field(unit, zero.type())}})));
      unit[i] = 0;
    }
  }
  return matrix;
}

}  // namespace opflow
