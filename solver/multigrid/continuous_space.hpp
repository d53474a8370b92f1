// The continuous functions among a discretization's. They have no jumps, so an operator's penalties do not
// act on them.
#pragma once

#include <opflow/solver/discretization.hpp>
#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

/// For each rank, positions in a vector that both have.
using SharedEntries = std::vector<std::vector<std::int64_t>>;

/// A continuous *node* stands for all nodes of elements at its point.
struct ContinuousSpace {
  /// Collective. Functions may jump across the mesh's interfaces with the names `cuts`.
  ContinuousSpace(const Discretization& dg, const std::vector<std::string>& cuts);

  /// By node of an element.
  std::vector<std::int64_t> node_of;
  std::int64_t nodes = 0;
  /// In the same order on both sides.
  SharedEntries shared_nodes;
  /// By node. No two of one element have the same, on any rank.
  std::vector<int> colours;
  int colour_count = 0;

  // The space of order 1, whose unknowns lie at vertices. All ranks have all of it.
  std::vector<Point> vertices;
  /// By rank: the vertices of its elements.
  SharedEntries vertices_on;
  /// Nodes × vertices.
  SparseMatrix interpolation;
  /// The pattern of the vertices that share an element.
  SparseMatrix neighbours;
};

/// Gives a colour to each column of a pattern that has none yet, which -1 says. No two in one row are alike.
/// Returns the number of colours.
int colour_columns(const SparseMatrix& pattern, std::vector<int>& colours);

}  // namespace opflow
