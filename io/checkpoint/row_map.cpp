#include <opflow/io/checkpoint/row_map.hpp>

#include <algorithm>
#include <numeric>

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

std::vector<std::vector<std::int64_t>> rows_in_file(const Mesh& mesh, const Communicator& ranks) {
  const std::vector<ElementBlock>& blocks = mesh.blocks();
  if (blocks.size() == 1) return {original_indices(mesh)};

  // Each rank numbers the elements in its slab of the mesh file, after those in the slabs before it.
  const RowMap whole(ranks, mesh.total_element_count(), original_indices(mesh));
  std::vector<double> block_numbers(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) block_numbers[e] = mesh.block_of(e);
  std::vector<double> slab = whole.to_slab(block_numbers, 1);
  std::vector<std::int64_t> next;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const auto counts = ranks.all_gather(std::ranges::count(slab, static_cast<double>(b)));
    next.push_back(std::reduce(counts.begin(), counts.begin() + ranks.rank()));
  }
  for (double& entry : slab) entry = static_cast<double>(next[static_cast<std::size_t>(entry)]++);

  const std::vector<double> all = whole.to_elements(slab, 1);
  std::vector<std::vector<std::int64_t>> rows;
  rows.reserve(blocks.size());
  for (const ElementBlock& block : blocks)
    rows.emplace_back(all.begin() + block.first, all.begin() + block.end);
  return rows;
}

RowMap::RowMap(Communicator ranks, std::int64_t total, std::span<const std::int64_t> rows)
    : ranks_(std::move(ranks)),
      element_count_(std::ssize(rows)),
      slab_(slab_of(total, ranks_)),
      elements_(ranks_.size()),
      slab_rows_(ranks_.size()) {
  const std::int64_t length = longest_slab(total, ranks_);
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
