#include <opflow/io/checkpoint/row_map.hpp>

#include <algorithm>

#include <opflow/core/base/collectives.hpp>

namespace opflow {
namespace {

std::int64_t longest_slab(std::int64_t rows, const Communicator& ranks) {
  return (rows + ranks.size() - 1) / ranks.size();
}

std::vector<std::int64_t> original_indices(const Mesh& mesh) {
  std::vector<std::int64_t> indices(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) indices[e] = mesh.original_index(e);
  return indices;
}

}  // namespace

Slab slab_of(std::int64_t rows, const Communicator& ranks) {
  const std::int64_t length = longest_slab(rows, ranks), first = std::min(rows, ranks.rank() * length);
  return {first, std::min(length, rows - first)};
}

RowMap::RowMap(const Mesh& mesh) : RowMap(mesh, original_indices(mesh)) {}

RowMap::RowMap(const Mesh& mesh, std::span<const std::int64_t> rows)
    : ranks_(mesh.communicator()),
      element_count_(mesh.element_count()),
      slab_(slab_of(mesh.total_element_count(), ranks_)),
      elements_(ranks_.size()),
      slab_rows_(ranks_.size()) {
  const std::int64_t length = longest_slab(mesh.total_element_count(), ranks_);
  for (std::int32_t e = 0; e < element_count_; ++e) {
    elements_[rows[e] / length].push_back(e);
    slab_rows_[rows[e] / length].push_back(static_cast<std::int32_t>(rows[e] % length));
  }
  slab_rows_ = all_to_all(ranks_, std::move(slab_rows_));
}

std::vector<double> RowMap::to_slab(std::span<const double> by_element, std::int64_t width) const {
  return pass(by_element, width, elements_, slab_rows_, slab_.count);
}

std::vector<double> RowMap::to_elements(std::span<const double> slab, std::int64_t width) const {
  return pass(slab, width, slab_rows_, elements_, element_count_);
}

std::vector<double> RowMap::pass(std::span<const double> values, std::int64_t width, const Positions& from,
                                 const Positions& to, std::int64_t count) const {
  const int self = ranks_.rank();
  std::vector<std::vector<double>> parcels(ranks_.size());
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    if (rank == self) continue;
    parcels[rank].resize(from[rank].size() * width);
    for (std::int64_t i = 0; i < std::ssize(from[rank]); ++i)
      std::copy_n(&values[from[rank][i] * width], width, &parcels[rank][i * width]);
  }
  parcels = all_to_all(ranks_, std::move(parcels));

  std::vector<double> passed(count * width);
  for (int rank = 0; rank < ranks_.size(); ++rank)
    for (std::int64_t i = 0; i < std::ssize(to[rank]); ++i)
      std::copy_n(rank == self ? &values[from[self][i] * width] : &parcels[rank][i * width], width,
                  &passed[to[rank][i] * width]);
  return passed;
}

}  // namespace opflow
