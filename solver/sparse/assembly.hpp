// The matrix of an operator that is known only by its action. It is applied to unit vectors, at once on all
// elements of one colour, which lie so far apart that their images do not mix.
#pragma once

#include <opflow/solver/sparse/linear_system.hpp>
#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

/// Which blocks of a matrix are wanted. Elements are numbered through all ranks.
struct Stencil {
  /// Collective. Those within `kept` faces of the diagonal, for an operator that reaches across `depth`.
  Stencil(const Discretization& dg, int depth, int kept);

  struct Block {
    /// This rank's element.
    std::int64_t row;
    std::int64_t column;
    /// Of the column.
    int colour;

    auto operator<=>(const Block&) const = default;
  };

  int nodes(std::int64_t element) const {
    return static_cast<int>(first_nodes[element + 1] - first_nodes[element]);
  }
  /// Positions in `blocks`.
  std::pair<std::size_t, std::size_t> blocks_in(std::int64_t row) const;

  /// This rank's.
  std::int64_t first_element = 0;
  /// Of all elements, and one more for the end.
  std::vector<std::int64_t> first_nodes{0};
  std::vector<std::vector<std::int64_t>> colours;
  /// Sorted.
  std::vector<Block> blocks;
};

/// The blocks of a stencil, each column by column. Rows and columns go by node and then by entry.
struct BlockMatrix {
  const double* block(std::size_t number) const { return &values[starts[number]]; }
  /// It leaves out the zeros, but for those on the diagonal of a square matrix.
  SparseMatrix compressed() const;

  const Stencil& stencil;
  int row_entries;
  int column_entries;
  bool is_complex;
  std::vector<std::size_t> starts{0};
  std::vector<double> values = {};
};

/// Numbers the unknowns by their element's colour and then by their place in it, as a real vector.
struct ProbeNumbers {
  /// The names of inputs for unit().
  static constexpr const char* kNumbers = "(probe numbers)";
  static constexpr const char* kChosen = "(chosen probe)";

  ProbeNumbers(const Packing& packing, const std::vector<std::vector<std::int64_t>>& colours);

  /// Holds for the unknowns with the chosen number.
  static Expr is_chosen();
  /// Stand-ins for the two inputs.
  static Fields inputs(const Packing& packing);

  int per_colour;
  Field numbers;
};

class Assembler {
 public:
  /// The system's image is on the volume, and has `row_entries` entries at a node.
  Assembler(const LinearSystem& system, int row_entries);

  /// Collective. `given` replaces some of the system's arguments. Throws an InputError if memory is short.
  BlockMatrix operator()(const Stencil& stencil, const Fields& given) const;

 private:
  Packing packing_;
  int row_entries_;
  Routine probe_;
};

}  // namespace opflow
