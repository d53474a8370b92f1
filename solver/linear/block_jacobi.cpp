#include <opflow/solver/linear/block_jacobi.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/colouring.hpp>
#include <opflow/solver/discretization_impl.hpp>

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

int most_rows(const Packing& packing) {
  return space_of(packing.discretization()).most_nodes() * packing.size();
}

Type type_of_rows(const Packing& packing) {
  return {packing.dtype(), Domain::volume(), Shape{most_rows(packing)}};
}

void require_room_for_blocks(const Packing& packing) {
  const Discretization& dg = packing.discretization();
  const double rows = most_rows(packing),
               entries = static_cast<double>(dg.node_count()) * packing.size() * rows;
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
      rows_(most_rows(packing)),
      arguments_(number_unknowns(depth)),
      unit_vector_({{"unit", cast(equal(input("number"), input("chosen")), packing.dtype())}},
                   packing.discretization(), arguments_),
      merge_({{"column", where(input("number") < input("chosen"), input("earlier"), input("image"))}},
             packing.discretization(), arguments_) {}

std::vector<JacobiBlocks::Share> JacobiBlocks::shares_of(const Packing& packing) {
  std::vector<Share> shares{{}};
  for (const Space::Block& block : space_of(packing.discretization()).blocks)
    for (std::int32_t e = 0; e < block.elements; ++e) {
      const std::int64_t rows = shares.back().rows = block.element.nodes * packing.size();
      shares.push_back({shares.back().first_row + rows, 0, shares.back().first_entry + rows * rows});
    }
  return shares;
}

/// By colour, then by row. Gives the arguments of the routines.
Fields JacobiBlocks::number_unknowns(int depth) {
  const Discretization& dg = packing_.discretization();
  if (packing_.domain() != Domain::volume())
    throw InputError(kPlace, "the unknowns are not on the volume", "solve without a preconditioner");
  dg.mesh().communicator().agree([&] { require_room_for_blocks(packing_); });
  shares_ = shares_of(packing_);
  std::vector<double> numbers(shares_.back().first_row);
  for (const std::vector<std::int64_t>& members : colour(dg.mesh(), depth)) {
    for (const std::int64_t e : members)
      std::iota(numbers.begin() + shares_[e].first_row, numbers.begin() + shares_[e + 1].first_row,
                colours_ * rows_);
    ++colours_;
  }
  const Field number = dg.field(numbers, packing_.type());
  return {{"number", number}, {"image", number}, {"earlier", number}, {"chosen", 0.0}};
}

/// By element, row and column. A column is put together on the device, and comes to the host once.
std::vector<double> JacobiBlocks::blocks_of(const Apply& apply) const {
  std::vector<double> blocks(shares_.back().first_entry);
  for (std::int64_t column = 0; column < rows_; ++column) {
    Field found = arguments_.at("earlier");
    for (std::int64_t first = 0; first < colours_ * rows_; first += rows_) {
      const Field image = apply(unit_vector_({{"chosen", static_cast<double>(first + column)}})["unit"]);
      found =
          merge_({{"image", image}, {"earlier", found}, {"chosen", static_cast<double>(first)}})["column"];
    }
    const std::vector<double> entries = found.values();
    for (const auto& [first_row, rows, first_entry] : shares_)
      for (std::int64_t row = 0; row < rows && column < rows; ++row)
        blocks[first_entry + row * rows + column] = entries[first_row + row];
  }
  return blocks;
}

Fields JacobiBlocks::inverses(const Apply& apply) const {
  const Discretization& dg = packing_.discretization();
  const std::int64_t elements = dg.mesh().element_count();
  std::vector<double> blocks = blocks_of(apply);
  dg.mesh().communicator().agree([&] {
    parallel_for(elements, [&](std::int64_t e) {
      invert({&blocks[shares_[e].first_entry], shares_[e].rows, shares_[e].rows});
    });
    for (std::int64_t e = 0; e < elements; ++e)
      if (std::isnan(blocks[shares_[e].first_entry]))
        throw RunError(
            kPlace,
            fmt::format("the block of element {} is singular or not finite", dg.mesh().original_index(e)),
            "solve without a preconditioner, or give the operator a penalty or an upwind flux");
  });
  Fields inverses;
  const int size = packing_.size();
  std::vector<double> of_entry(dg.node_count() * rows_);
  for (int entry = 0; entry < size; ++entry) {
    for (const auto& [first_row, rows, first_entry] : shares_)
      for (std::int64_t row = entry; row < rows; row += size)
        std::copy_n(&blocks[first_entry + row * rows], rows, &of_entry[(first_row + row) / size * rows_]);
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
  for (int node = 0; node < space_of(packing.discretization()).most_nodes(); ++node)
    for (int entry = 0; entry < packing.size(); ++entry)
      column.push_back(padded_nodal_values(vector[entry])[node]);
  const Expr values = stack(std::move(column));
  std::vector<Expr> image;
  image.reserve(packing.size());
  for (int entry = 0; entry < packing.size(); ++entry)
    image.push_back(dot(input(name_of_rows(entry)), values));
  return stack(std::move(image));
}

}  // namespace opflow
