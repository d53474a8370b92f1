#include <opflow/solver/linear/assembled.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/linear/linearity.hpp>
#include <opflow/solver/noise.hpp>
#include <opflow/solver/sparse/assembly.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

Packing packing_of(const Discretization& dg, const std::vector<std::pair<std::string, Type>>& parts) {
  Packing::FieldShapes shapes;
  bool has_complex = false;
  for (const auto& [name, type] : parts) {
    if (type.domain != Domain::volume())
      throw InputError("sparse_matrix",
                       fmt::format("'{}' is on {}, and not on the volume", name, to_string(*type.domain)),
                       "dense_matrix takes any domain");
    shapes.emplace_back(name, *type.shape);
    has_complex = has_complex || is_complex(*type.dtype);
  }
  return {dg, std::move(shapes), Domain::volume(), has_complex};
}

/// For each position in a packed vector through all ranks, that in one which has each rank's fields in turn.
std::vector<std::int64_t> field_by_field(const Packing& packing) {
  const Discretization& dg = packing.discretization();
  std::vector<std::int64_t> positions;
  for (const std::int64_t nodes : dg.mesh().communicator().all_gather(dg.node_count()))
    for (std::int64_t node = 0, first = std::ssize(positions); node < nodes; ++node)
      for (std::int64_t start = first; const auto& [name, shape] : packing.fields()) {
        for (int i = 0; i < shape.size(); ++i) positions.push_back(start + node * shape.size() + i);
        start += nodes * shape.size();
      }
  return positions;
}

SparseMatrix renumbered(const SparseMatrix& packed, const std::vector<std::int64_t>& rows,
                        const std::vector<std::int64_t>& columns) {
  std::vector<std::int64_t> source(packed.rows), entries;
  for (std::int64_t i = 0; i < packed.rows; ++i) source[rows[packed.first_row + i] - packed.first_row] = i;
  SparseMatrix matrix{
      .columns = packed.columns, .first_row = packed.first_row, .is_complex = packed.is_complex};
  matrix.column_indices.reserve(packed.column_indices.size());
  matrix.values.reserve(packed.values.size());
  const auto column_of = [&](std::int64_t k) { return columns[packed.column_indices[k]]; };
  for (const std::int64_t row : source) {
    entries.resize(columns_in(packed, row).size());
    std::iota(entries.begin(), entries.end(), packed.row_starts[row]);
    if (!std::ranges::is_sorted(entries, {}, column_of)) std::ranges::sort(entries, {}, column_of);
    for (const std::int64_t k : entries)
      if (const std::complex<double> value = entry_of(packed, k); value != 0.0)
        append(matrix, column_of(k), value);
    end_row(matrix);
  }
  return matrix;
}

/// Colouring misses what lies beyond its stencil, but a random vector does not.
void require_same_action(const SparseMatrix& matrix, const LinearSystem& system) {
  const Discretization& dg = system.dg();
  const Type real = system.packing.factor_type(Domain::volume());
  const std::vector<double> own = noise_like(dg, zero_field(dg, real), 1);
  const std::vector<double> whole = all_gather_joined(dg.mesh().communicator(), own);
  const Expr vector = stored(cast(input("(trial)"), system.packing.dtype()), "trial");
  const std::vector<double> image =
      system.routine({{"image", system.linear(vector)}}, {}, {{"(trial)", dg.field(own, real)}})({})["image"]
          .values();
  dg.mesh().communicator().agree([&] {
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      std::complex<double> rest =
          matrix.is_complex ? std::complex(image[2 * row], image[2 * row + 1]) : image[row];
      double size = 0;
      for (std::int64_t k = matrix.row_starts[row]; k < matrix.row_starts[row + 1]; ++k) {
        rest -= entry_of(matrix, k) * whole[matrix.column_indices[k]];
        size += std::abs(entry_of(matrix, k));
      }
      if (std::abs(rest) > 1e4 * epsilon(dg.precision()) * size)
        throw InputError("sparse_matrix",
                         "the operator couples distant elements, so its matrix is not sparse",
                         "leave out reductions such as integral(u), and kernels that read other elements; "
                         "dense_matrix and LinearSolver take them");
    }
  });
}

}  // namespace

SparseMatrix sparse_matrix(const BoundOperator& op, const std::vector<std::pair<std::string, Type>>& unknowns,
                           const Fields& arguments) {
  const PlaceScope scope(Place{"sparse_matrix"});
  const Discretization& dg = op.impl().dg;
  const NamedExprs& results = op.impl().results;
  const std::vector<std::string> names = names_of(unknowns);
  Fields others = arguments;
  std::erase_if(others, [&](const auto& named) { return std::ranges::count(names, named.first) > 0; });
  Fields at = zero_unknowns(op, unknowns, others, "sparse_matrix");
  for (auto& [name, value] : at)
    if (arguments.contains(name))
      value = dg.interpolate(input(name), {{name, arguments.at(name)}});
    else if (!is_linear_in(results, names))
      throw InputError("sparse_matrix",
                       fmt::format("the operator is not linear, and there is no value of '{}'", name),
                       "give the values to linearise it at among the arguments");

  std::vector<std::pair<std::string, Type>> inputs, outputs;
  NamedExprs parts;
  for (const std::string& name : names) {
    inputs.emplace_back(name, at.at(name).type());
    parts.emplace_back(name, input(name));
  }
  const Types types = infer_types(results, type_context(dg, merged(others, at)));
  for (const auto& [name, e] : results) outputs.emplace_back(name, stored_type(types.at(e), dg.precision()));
  const Packing in = packing_of(dg, inputs), out = packing_of(dg, outputs);
  require_linear_calls(results, in, others);
  const Field point = dg.evaluate(in.pack(parts), at);
  const auto jacobian = jacobian_of(results, in, out);
  const LinearSystem system{
      in, jacobian, jacobian,
      merged(others, {{LinearSystem::kPoint, point}, {LinearSystem::kFrozenPoint, point}}),
      Routine::Runs::Seldom};
  const LinearSystem local = system.local_part();
  const Stencil stencil(dg, local.depth(), local.depth());
  const SparseMatrix packed = Assembler(local, out.size())(stencil, {}).compressed();
  require_same_action(packed, system);
  return renumbered(packed, field_by_field(out), field_by_field(in));
}

}  // namespace opflow
