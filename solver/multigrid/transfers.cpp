#include <opflow/solver/multigrid/transfers.hpp>

#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

const Communicator& ranks_of(const Packing& packing) {
  return packing.discretization().mesh().communicator();
}

}  // namespace

Transfers::Transfers(const DeviceAlgebra& algebra, const PackedLayout& layout, const ContinuousSpace& space,
                     const Packing& packing)
    : algebra_(algebra),
      size_(layout.size()),
      node_sum_(algebra, ranks_of(packing), space.nodes, packing.size(), space.shared_nodes,
                space.shared_nodes),
      vertex_sum_(algebra, ranks_of(packing), std::ssize(space.vertices), packing.size(),
                  SharedEntries(space.vertices_on.size(), space.vertices_on[ranks_of(packing).rank()]),
                  space.vertices_on) {
  const SparseMatrix copies = for_each_entry(selection(space.node_of, space.nodes), packing.size());
  std::vector<std::int64_t> picks(size_, -1);
  for (std::int64_t i = 0; i < copies.rows; ++i) picks[layout.positions()[i]] = copies.column_indices[i];
  picks_ = algebra.upload(picks);
  SparseMatrix sums = transposed(copies);
  for (std::int64_t& column : sums.column_indices) column = layout.positions()[column];
  sum_copies_ = algebra.upload(sums);
  const SparseMatrix interpolation = for_each_entry(space.interpolation, packing.size());
  interpolation_ = algebra.upload(interpolation);
  restriction_ = algebra.upload(transposed(interpolation));
}

DeviceVector Transfers::to_nodes(const DeviceVector& fine, const DeviceVector& scales) const {
  return node_sum_(algebra_.multiply(sum_copies_, fine, {.scales = scales}));
}

DeviceVector Transfers::to_vertices(const DeviceVector& fine) const {
  return vertex_sum_(algebra_.multiply(restriction_, algebra_.multiply(sum_copies_, fine)));
}

DeviceAlgebra::Combination Transfers::plus_interpolant(const DeviceVector& fine,
                                                       const DeviceVector& coarse) const {
  return {.first = {1, fine}, .picks = picks_, .picked = {1, algebra_.multiply(interpolation_, coarse)}};
}

DeviceVector Transfers::add_from_vertices(const DeviceVector& fine, const DeviceVector& coarse) const {
  return algebra_.combine(size_, plus_interpolant(fine, coarse), fine);
}

DeviceVector Transfers::from_vertices(const DeviceVector& coarse, const DeviceVector& zeros) const {
  return algebra_.combine(size_, plus_interpolant(zeros, coarse));
}

}  // namespace opflow
