// Multiplies the vectors of a chunk by a constant matrix, at a cost that follows the matrix's structure.
#pragma once

#include <opflow/core/kernel/graph.hpp>

namespace opflow::host {

using kernel::Word;

/// Elements in a chunk: few enough that its values stay in cache and a row of sums in registers, and
/// enough to pay for interpreting each operation.
constexpr int kLanes = 16;

/// A sum of products of sparse matrices. On a tensor element each works along one axis, where that is
/// cheaper.
class FactoredMatrix {
 public:
  /// `rows` is the extent of the product.
  FactoredMatrix(const kernel::ElementMatrix& matrix, kernel::Extent rows, const ReferenceElement& element);

  /// sums += matrix * vectors. Both go by point, then by lane.
  void multiply_add(const Word* vectors, Word* sums) const;

 private:
  /// In compressed rows.
  struct Sparse {
    explicit Sparse(const Matrix& dense);
    /// The matrix along one axis of a grid, with `inner` points on the faster axes and `outer` on the slower.
    Sparse(const Matrix& factor, int inner, int outer);

    int rows() const { return static_cast<int>(starts.size()) - 1; }
    void multiply_add(const Word* vectors, Word* sums) const;

    std::vector<int> starts{0};
    std::vector<int> columns;
    std::vector<double> entries;
  };

  /// Some consecutive rows and columns.
  struct Part {
    int first_row;
    int first_column;
    /// In the order in which they act.
    std::vector<Sparse> factors;
  };

  static std::vector<Sparse> cheapest_form(const Matrix& part, const std::vector<int>& rows,
                                           std::vector<int> columns);

  std::vector<Part> parts_;
};

}  // namespace opflow::host
