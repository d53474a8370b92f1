// The transpose of a sum over pairs of nodes, in the form that a kernel computes line by line: each pair
// once, and all that it gives to either node through a product along the line.
#pragma once

#include <opflow/core/compile/cotangents.hpp>

namespace opflow {

class PairCotangents {
 public:
  explicit PairCotangents(Workspace& graph) : graph_(graph) {}

  /// Whether a collocated element's `value` depends on a partner.
  bool is_of_pairs(Id value) { return selection_in(value) >= 0; }
  /// For such a value, from the cotangent of its product with `matrix`.
  Cotangent opened(Id value, int matrix, const Cotangent& of_product);
  /// What a pair gives to its own node, or with the partners' matrix, to the other.
  Cotangent closed(const Cotangent& part, std::optional<int> partners = {});

 private:
  /// The matrix of a partner that it reads, or -1.
  int selection_in(Id root);

  Workspace& graph_;
  std::unordered_map<Id, int> selections_;
};

}  // namespace opflow
