// The order of the work that needs a whole element: matrix products and folds.
#pragma once

#include <opflow/backends/opencl/layout.hpp>

namespace opflow::opencl {

/// One matrix times one vector, as a term of a product.
struct ProductTerm {
  Id product;
  int matrix;
  Id operand;
};

/// Values that need none of one another.
struct Level {
  std::vector<Id> products;
  /// Their terms, by where the operands live: grids, then nodes, then face nodes.
  std::map<Extent, std::vector<ProductTerm>, std::greater<>> terms;
  std::vector<Id> own_products;
  std::vector<Id> folds;

  std::vector<Id> operands_on(Extent extent) const;
  /// The vectors of the own products, each once.
  std::vector<Id> own_operands(const kernel::Graph& graph) const;
};

/// In the order of computation. Pointwise code may lie between one and the next. Products on grids are in
/// none: there is no room for all their rows, so a sweep computes some of them at a time.
std::vector<Level> product_levels(const kernel::Kernel& kernel);
/// The products that pointwise `roots` read.
Level products_under(const kernel::Graph& graph, const std::vector<Id>& roots);

/// Where the rows of its products lie. Products onto face nodes have a kernel to themselves.
Extent product_rows(const kernel::Kernel& kernel);
/// Those on nodes.
int count_products(std::span<const Level> levels);
/// The most on any one grid.
int count_grid_products(const kernel::Kernel& kernel);
bool uses_grids(const kernel::Kernel& kernel);

/// Each once, in order of appearance.
std::vector<Id> operands_of(const std::vector<ProductTerm>& terms);
std::vector<int> matrices_of(const std::vector<ProductTerm>& terms);

}  // namespace opflow::opencl
