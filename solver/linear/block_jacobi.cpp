#include <opflow/solver/linear/block_jacobi.hpp>

#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/colouring.hpp>

namespace opflow {
namespace {

constexpr int kLargestTensor = 4096;
constexpr const char* kPlace = "the block Jacobi preconditioner";

using Block = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

void invert(Block block, const Mesh& mesh, std::int64_t element) {
  // Pivoting needs rows of like size, whatever the units of the equations and of the fields.
  const Eigen::MatrixXd sizes = block.cwiseAbs();
  Eigen::VectorXd rows = sizes.rowwise().sum().cwiseInverse();
  for (int round = 0; round < 3; ++round)
    rows = (sizes * (sizes.transpose() * rows).cwiseInverse()).cwiseInverse();
  const Eigen::MatrixXd inverse =
      Eigen::PartialPivLU<Eigen::MatrixXd>(rows.asDiagonal() * block).inverse() * rows.asDiagonal();
  // No change of units changes this measure.
  const double condition = inverse.cwiseAbs().cwiseProduct(sizes.transpose()).rowwise().sum().maxCoeff();
  if (!inverse.allFinite() || !(condition < 1e14))
    throw RunError(
        kPlace,
        fmt::format("the block of element {} is singular or not finite", mesh.original_index(element)),
        "solve without a preconditioner, or give the operator a penalty or an upwind flux");
  block = inverse;
}

}  // namespace

Type block_type(const Packing& packing) {
  const int size = packing.size(), nodes = packing.discretization().nodes_per_element();
  if (packing.type().domain != Domain::volume())
    throw InputError(kPlace, "the unknowns are not on the volume", "solve without a preconditioner");
  if (std::int64_t{size} * size * nodes > kLargestTensor)
    throw InputError(kPlace,
                     fmt::format("{} components on {} nodes need {} numbers a node, and the limit is {}",
                                 size, nodes, std::int64_t{size} * size * nodes, kLargestTensor),
                     "lower the order, or solve without a preconditioner");
  return {*packing.type().dtype, Domain::volume(), Shape{size, nodes * size}};
}

Field inverse_blocks(const Packing& packing, int depth, const std::function<Field(const Field&)>& apply) {
  const Discretization& dg = packing.discretization();
  const std::int64_t rows = std::int64_t{dg.nodes_per_element()} * packing.size();
  const std::int64_t elements = dg.mesh().element_count();
  std::vector<double> blocks(elements * rows * rows);
  for (const std::vector<std::int64_t>& members : colour(dg.mesh(), depth))
    for (std::int64_t column = 0; column < rows; ++column) {
      std::vector<double> probe(elements * rows);
      for (const std::int64_t e : members) probe[e * rows + column] = 1;
      const std::vector<double> image = apply(dg.field(probe, packing.type())).values();
      for (const std::int64_t e : members)
        for (std::int64_t row = e * rows; row < (e + 1) * rows; ++row)
          blocks[row * rows + column] = image[row];
    }
  dg.mesh().communicator().agree([&] {
    for (std::int64_t e = 0; e < elements; ++e) invert({&blocks[e * rows * rows], rows, rows}, dg.mesh(), e);
  });
  return dg.field(blocks, block_type(packing));
}

Expr apply_blocks(const Packing& packing, const Expr& blocks, const Expr& vector) {
  std::vector<Expr> column;
  for (int node = 0; node < packing.discretization().nodes_per_element(); ++node)
    for (int entry = 0; entry < packing.size(); ++entry) column.push_back(nodal_values(vector[entry])[node]);
  return dot(blocks, stack(std::move(column)));
}

}  // namespace opflow
