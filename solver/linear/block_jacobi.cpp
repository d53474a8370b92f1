#include <opflow/solver/linear/block_jacobi.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/colouring.hpp>

namespace opflow {
namespace {

constexpr const char* kPlace = "the block Jacobi preconditioner";

using Block = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

/// A singular block becomes NaN.
void invert(Block block) {
  // Pivoting needs rows of like size, whatever the units of the equations and of the fields.
  const Eigen::MatrixXd sizes = block.cwiseAbs();
  Eigen::VectorXd rows = sizes.rowwise().sum().cwiseInverse();
  for (int round = 0; round < 3; ++round)
    rows = (sizes * (sizes.transpose() * rows).cwiseInverse()).cwiseInverse();
  const Eigen::MatrixXd inverse =
      Eigen::PartialPivLU<Eigen::MatrixXd>(rows.asDiagonal() * block).inverse() * rows.asDiagonal();
  // No change of units changes this measure.
  const double condition = inverse.cwiseAbs().cwiseProduct(sizes.transpose()).rowwise().sum().maxCoeff();
  block = inverse;
  if (!inverse.allFinite() || !(condition < 1e14)) block.setConstant(std::nan(""));
}

std::string name_of_rows(int entry) { return numbered("blocks", entry); }

Type type_of_rows(const Packing& packing) {
  return {packing.dtype(), Domain::volume(),
          Shape{packing.discretization().nodes_per_element() * packing.size()}};
}

void require_room_for_blocks(const Discretization& dg, double rows) {
  const double entries = static_cast<double>(dg.mesh().element_count()) * rows * rows;
  const double bytes = entries * size_of(dg.precision());
  if (bytes > static_cast<double>(dg.device().memory()) ||
      entries * sizeof(double) > static_cast<double>(host_memory()))
    throw InputError(
        kPlace, fmt::format("its blocks of {0} × {0} need {1}, more than there is", rows, size_text(bytes)),
        "lower the order, or solve without a preconditioner");
}

}  // namespace

JacobiBlocks::JacobiBlocks(const Packing& packing, int depth)
    : packing_(packing),
      arguments_(number_unknowns(depth)),
      unit_vector_({{"unit", cast(equal(input("number"), input("chosen")), packing.dtype())}},
                   packing.discretization(), arguments_),
      merge_({{"column", where(input("number") < input("chosen"), input("earlier"), input("image"))}},
             packing.discretization(), arguments_) {}

/// By colour, then by row. Gives the arguments of the routines.
Fields JacobiBlocks::number_unknowns(int depth) {
  const Discretization& dg = packing_.discretization();
  if (packing_.domain() != Domain::volume())
    throw InputError(kPlace, "the unknowns are not on the volume", "solve without a preconditioner");
  dg.mesh().communicator().agree([&] { require_room_for_blocks(dg, static_cast<double>(rows_)); });
  std::vector<double> numbers(dg.mesh().element_count() * rows_);
  for (const std::vector<std::int64_t>& members : colour(dg.mesh(), depth)) {
    for (const std::int64_t e : members)
      std::iota(&numbers[e * rows_], &numbers[e * rows_] + rows_, colours_ * rows_);
    ++colours_;
  }
  const Field number = dg.field(numbers, packing_.type());
  return {{"number", number}, {"image", number}, {"earlier", number}, {"chosen", 0.0}};
}

/// By element, row and column. A column is put together on the device, and comes to the host once.
std::vector<double> JacobiBlocks::blocks_of(const Apply& apply) const {
  std::vector<double> blocks(packing_.discretization().mesh().element_count() * rows_ * rows_);
  for (std::int64_t column = 0; column < rows_; ++column) {
    Field found = arguments_.at("earlier");
    for (std::int64_t first = 0; first < colours_ * rows_; first += rows_) {
      const Field image = apply(unit_vector_({{"chosen", static_cast<double>(first + column)}})["unit"]);
      found =
          merge_({{"image", image}, {"earlier", found}, {"chosen", static_cast<double>(first)}})["column"];
    }
    const std::vector<double> entries = found.values();
    for (std::size_t row = 0; row < entries.size(); ++row) blocks[row * rows_ + column] = entries[row];
  }
  return blocks;
}

Fields JacobiBlocks::inverses(const Apply& apply) const {
  const Discretization& dg = packing_.discretization();
  const std::int64_t elements = dg.mesh().element_count();
  std::vector<double> blocks = blocks_of(apply);
  dg.mesh().communicator().agree([&] {
    parallel_for(elements, [&](std::int64_t e) { invert({&blocks[e * rows_ * rows_], rows_, rows_}); });
    for (std::int64_t e = 0; e < elements; ++e)
      if (std::isnan(blocks[e * rows_ * rows_]))
        throw RunError(
            kPlace,
            fmt::format("the block of element {} is singular or not finite", dg.mesh().original_index(e)),
            "solve without a preconditioner, or give the operator a penalty or an upwind flux");
  });
  Fields inverses;
  std::vector<double> of_entry(blocks.size() / packing_.size());
  for (int entry = 0; entry < packing_.size(); ++entry) {
    for (std::int64_t node = 0; node < elements * dg.nodes_per_element(); ++node)
      std::copy_n(&blocks[(node * packing_.size() + entry) * rows_], rows_, &of_entry[node * rows_]);
    inverses.emplace(name_of_rows(entry), dg.field(of_entry, type_of_rows(packing_)));
  }
  return inverses;
}

Fields placeholder_blocks(const Packing& packing) {
  Fields blocks;
  for (int entry = 0; entry < packing.size(); ++entry)
    blocks.emplace(name_of_rows(entry), placeholder(packing.discretization(), type_of_rows(packing)));
  return blocks;
}

Expr apply_blocks(const Packing& packing, const Expr& vector) {
  std::vector<Expr> column;
  for (int node = 0; node < packing.discretization().nodes_per_element(); ++node)
    for (int entry = 0; entry < packing.size(); ++entry) column.push_back(nodal_values(vector[entry])[node]);
  const Expr values = stack(std::move(column));
  std::vector<Expr> image;
  image.reserve(packing.size());
  for (int entry = 0; entry < packing.size(); ++entry)
    image.push_back(dot(input(name_of_rows(entry)), values));
  return stack(std::move(image));
}

}  // namespace opflow
