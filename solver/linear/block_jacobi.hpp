// The element-block Jacobi preconditioner of an operator that is known only by its action.
#pragma once

#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {

/// Finds the blocks by applying the operator to unit vectors, at once on all elements of one colour.
class JacobiBlocks {
 public:
  using Apply = std::function<Field(const Field&)>;

  /// The operator reaches across `depth` faces. Throws an InputError if the blocks cannot be had.
  JacobiBlocks(const Packing& packing, int depth);

  /// By their names as inputs: a field for each entry of the packed vector, in which each node holds its row
  /// of its element's inverse, padded to the longest of any shape. Throws a RunError if a block is singular.
  Fields inverses(const Apply& apply) const;

 private:
  /// Where an element's rows lie in a packed vector, and its block among all blocks.
  struct Share {
    std::int64_t first_row;
    std::int64_t rows;
    std::int64_t first_entry;
  };

  static std::vector<Share> shares_of(const Packing& packing);
  Fields number_unknowns(int depth);
  std::vector<double> blocks_of(const Apply& apply) const;

  Packing packing_;
  /// Of the largest block.
  std::int64_t rows_;
  /// By element, and one more for the ends.
  std::vector<Share> shares_;
  std::int64_t colours_ = 0;
  Fields arguments_;
  Routine unit_vector_;
  Routine merge_;
};

/// Stand-ins for the inverse blocks.
Fields placeholder_blocks(const Packing& packing);

/// Each element's matrix times its part of a packed vector.
Expr apply_blocks(const Packing& packing, const Expr& vector);

}  // namespace opflow
