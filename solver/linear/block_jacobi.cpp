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
#include <opflow/solver/routine.hpp>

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

std::string name_of_rows(int entry) { return fmt::format("(blocks {})", entry); }

Type type_of_rows(const Packing& packing) {
  return {packing.dtype(), Domain::volume(),
          Shape{packing.discretization().nodes_per_element() * packing.size()}};
}

/// By element, row and column. A column is put together on the device, and comes to the host once.
std::vector<double> probe_blocks(const Packing& packing, int depth,
                                 const std::function<Field(const Field&)>& apply) {
  const Discretization& dg = packing.discretization();
  const std::int64_t rows = type_of_rows(packing).shape->size();
  const std::vector<std::vector<std::int64_t>> colours = colour(dg.mesh(), depth);
  const std::int64_t end = std::ssize(colours) * rows;
  // Numbers the unknowns by colour, then by row.
  std::vector<double> numbers(dg.mesh().element_count() * rows);
  for (std::int64_t first = 0; first < end; first += rows)
    for (const std::int64_t e : colours[first / rows])
      std::iota(&numbers[e * rows], &numbers[e * rows] + rows, first);
  const Field numbering = dg.field(numbers, packing.type());

  const Expr number = input("number"), chosen = input("chosen");
  const Fields types{{"number", numbering}, {"image", numbering}, {"earlier", numbering}, {"chosen", 0.0}};
  const Routine unit({{"probe", cast(equal(number, chosen), packing.dtype())}}, dg, types);
  const Routine merge({{"column", where(number < chosen, input("earlier"), input("image"))}}, dg, types);
  std::vector<double> blocks(numbers.size() * rows);
  for (std::int64_t column = 0; column < rows; ++column) {
    Field found = numbering;
    for (std::int64_t first = 0; first < end; first += rows) {
      const Field image = apply(unit({{"chosen", static_cast<double>(first + column)}})["probe"]);
      found = merge({{"image", image}, {"earlier", found}, {"chosen", static_cast<double>(first)}})["column"];
    }
    const std::vector<double> entries = found.values();
    for (std::size_t row = 0; row < entries.size(); ++row) blocks[row * rows + column] = entries[row];
  }
  return blocks;
}

}  // namespace

Fields placeholder_blocks(const Packing& packing) {
  const Discretization& dg = packing.discretization();
  if (packing.type().domain != Domain::volume())
    throw InputError(kPlace, "the unknowns are not on the volume", "solve without a preconditioner");
  dg.mesh().communicator().agree([&] {
    const double rows = type_of_rows(packing).shape->size();
    const double entries = static_cast<double>(dg.mesh().element_count()) * rows * rows;
    const double bytes = entries * size_of(packing.dtype());
    if (bytes > static_cast<double>(dg.device().memory()) ||
        entries * sizeof(double) > static_cast<double>(host_memory()))
      throw InputError(
          kPlace, fmt::format("its blocks of {0} × {0} need {1}, more than there is", rows, size_text(bytes)),
          "lower the order, or solve without a preconditioner");
  });
  Fields blocks;
  for (int entry = 0; entry < packing.size(); ++entry)
    blocks.emplace(name_of_rows(entry), placeholder(dg, type_of_rows(packing)));
  return blocks;
}

Fields inverse_blocks(const Packing& packing, int depth, const std::function<Field(const Field&)>& apply) {
  const Discretization& dg = packing.discretization();
  const std::int64_t rows = std::int64_t{dg.nodes_per_element()} * packing.size();
  const std::int64_t elements = dg.mesh().element_count();
  std::vector<double> blocks = probe_blocks(packing, depth, apply);
  dg.mesh().communicator().agree([&] {
    parallel_for(elements, [&](std::int64_t e) { invert({&blocks[e * rows * rows], rows, rows}); });
    for (std::int64_t e = 0; e < elements; ++e)
      if (std::isnan(blocks[e * rows * rows]))
        throw RunError(
            kPlace,
            fmt::format("the block of element {} is singular or not finite", dg.mesh().original_index(e)),
            "solve without a preconditioner, or give the operator a penalty or an upwind flux");
  });
  Fields inverses;
  std::vector<double> of_entry(blocks.size() / packing.size());
  for (int entry = 0; entry < packing.size(); ++entry) {
    for (std::int64_t node = 0; node < elements * dg.nodes_per_element(); ++node)
      std::copy_n(&blocks[(node * packing.size() + entry) * rows], rows, &of_entry[node * rows]);
    inverses.emplace(name_of_rows(entry), dg.field(of_entry, type_of_rows(packing)));
  }
  return inverses;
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
