// Products to and from the grids of tensor elements. They go one plane or face at a time, so that their
// memory stays small: the axis across the planes is summed at the nodes, and those within a plane in place.
#pragma once

#include <opflow/backends/opencl/axis_products.hpp>
#include <opflow/backends/opencl/team_memory.hpp>

namespace opflow::opencl {

class Planes {
 public:
  Planes(const FactoredKernel& kernel, ElementWriter& writer, TeamMemory& memory, const Team& team)
      : kernel_(kernel), writer_(writer), memory_(memory), team_(team) {}

  /// How many reals a kernel's planes take.
  static int room(const kernel::Kernel& kernel, const ReferenceElement& element);

  /// Computes the products on one plane or face of a grid.
  void to_grid(const Level& level, const Rows& rows);
  /// Adds the terms on one grid to their products.
  void from_grid(Extent grid, std::vector<ProductTerm> terms);

 private:
  /// Square planes, one for each term. They have room for the nodes and for the grid.
  struct Stack {
    Term start;
    int pitch;
    int plane_size;
    /// Those with one matrix are together.
    std::vector<ProductTerm> terms;

    /// A plane's point i, where its rows have `length` points.
    Term at(std::size_t plane, const Term& i, int length) const {
      return start[i % length + i / length * pitch + static_cast<int>(plane) * plane_size];
    }
  };

  Stack stack_for(Extent grid, std::vector<ProductTerm> terms, bool is_from_grid);
  void gather_from_nodes(const Stack& stack, const Term& plane);
  void transform(const Stack& stack);
  void spread_to_nodes(const Stack& stack, bool is_face, const Term& part);
  /// Entries of a matrix's factor across the planes, among the kernel's constants.
  Term across(int matrix);

  const FactoredKernel& kernel_;
  ElementWriter& writer_;
  TeamMemory& memory_;
  Team team_;
  code::Builder& code_ = writer_.code();
  const ReferenceElement& element_ = writer_.job().element;
  /// Along an axis.
  int nodes_ = element_.order + 1;
  std::map<int, Term> across_;
};

}  // namespace opflow::opencl
