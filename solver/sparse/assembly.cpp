#include <opflow/solver/sparse/assembly.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/colouring.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

/// Those who take a matrix make copies of it.
constexpr double kShareOfMemory = 0.25;

void allocate(BlockMatrix& matrix, int largest) {
  const Stencil& stencil = matrix.stencil;
  const std::size_t reals = matrix.row_entries * matrix.column_entries * (matrix.is_complex ? 2 : 1);
  for (const Stencil::Block& block : stencil.blocks)
    matrix.starts.push_back(matrix.starts.back() + reals * stencil.nodes(stencil.first_element + block.row) *
                                                       stencil.nodes(block.column));
  if (const double bytes = sizeof(double) * static_cast<double>(matrix.starts.back());
      bytes > kShareOfMemory * static_cast<double>(host_memory()))
    throw InputError(
        current_place(),
        fmt::format("the matrix's blocks of {} × {} need {}, more than there is room for",
                    largest * matrix.row_entries, largest * matrix.column_entries, size_text(bytes)),
        "lower the order, or take a solver that forms no blocks, such as multigrid");
  matrix.values.resize(matrix.starts.back());
}

/// Takes one column of some blocks from the image of its unit vectors.
void copy_column(BlockMatrix& matrix, std::span<const std::size_t> blocks, int column,
                 const std::vector<double>& image) {
  const Stencil& stencil = matrix.stencil;
  const std::int64_t reals = matrix.row_entries * (matrix.is_complex ? 2 : 1);
  parallel_ranges(std::ssize(blocks), 1024, [&](std::int64_t begin, std::int64_t end) {
    for (const std::size_t b : blocks.subspan(begin, end - begin)) {
      if (column >= stencil.nodes(stencil.blocks[b].column) * matrix.column_entries) continue;
      const std::int64_t row = stencil.first_element + stencil.blocks[b].row,
                         height = stencil.nodes(row) * reals;
      std::copy_n(&image[(stencil.first_nodes[row] - stencil.first_nodes[stencil.first_element]) * reals],
                  height, &matrix.values[matrix.starts[b] + column * height]);
    }
  });
}

}  // namespace

Stencil::Stencil(const Discretization& dg, int depth, int kept) : colours(colour(dg.mesh(), depth + kept)) {
  const Mesh& mesh = dg.mesh();
  std::vector<std::int16_t> own;
  for (const Space::Block& block : space_of(dg).blocks)
    own.insert(own.end(), block.elements, block.element.nodes);
  for (int rank = 0; const auto& sizes : all_gather_lists(mesh.communicator(), own)) {
    if (rank++ == mesh.communicator().rank()) first_element = std::ssize(first_nodes) - 1;
    for (const int size : sizes) first_nodes.push_back(first_nodes.back() + size);
  }
  for (int c = 0; c < std::ssize(colours); ++c) {
    std::vector<std::uint64_t> members(mesh.element_count());
    for (const std::int64_t e : colours[c]) members[e] = first_element + e + 1;
    members = highest_within(mesh, std::move(members), kept);
    for (std::int64_t e = 0; e < mesh.element_count(); ++e)
      if (members[e] != 0) blocks.push_back({e, static_cast<std::int64_t>(members[e] - 1), c});
  }
  std::ranges::sort(blocks);
}

std::pair<std::size_t, std::size_t> Stencil::blocks_in(std::int64_t row) const {
  const auto found = std::ranges::equal_range(blocks, row, {}, &Block::row);
  return {found.begin() - blocks.begin(), found.end() - blocks.begin()};
}

SparseMatrix BlockMatrix::compressed() const {
  SparseMatrix matrix{.columns = stencil.first_nodes.back() * column_entries,
                      .first_row = stencil.first_nodes[stencil.first_element] * row_entries,
                      .is_complex = is_complex};
  const int parts = is_complex ? 2 : 1;
  const std::size_t most = values.size() - std::ranges::count(values, 0.0);
  matrix.column_indices.reserve(most + matrix.columns);
  matrix.values.reserve((most + matrix.columns) * parts);
  for (std::size_t first = 0, end = 0; first < stencil.blocks.size(); first = end) {
    end = stencil.blocks_in(stencil.blocks[first].row).second;
    const int height = stencil.nodes(stencil.first_element + stencil.blocks[first].row) * row_entries;
    for (int row = 0; row < height; ++row, end_row(matrix))
      for (std::size_t b = first; b < end; ++b) {
        std::int64_t column = stencil.first_nodes[stencil.blocks[b].column] * column_entries;
        for (std::size_t at = starts[b] + row * parts; at < starts[b + 1]; at += height * parts, ++column)
          if (const std::complex value(values[at], is_complex ? values[at + 1] : 0);
              value != 0.0 || (row_entries == column_entries && column == matrix.first_row + matrix.rows))
            append(matrix, column, value);
      }
  }
  return matrix;
}

ProbeNumbers::ProbeNumbers(const Packing& packing, const std::vector<std::vector<std::int64_t>>& colours)
    : per_colour(space_of(packing.discretization()).most_nodes() * packing.size()), numbers(0) {
  const Discretization& dg = packing.discretization();
  std::vector<double> values(dg.node_count() * packing.size());
  for (std::size_t c = 0; c < colours.size(); ++c)
    for (const std::int64_t e : colours[c])
      std::iota(values.begin() + dg.first_node(e) * packing.size(),
                values.begin() + dg.first_node(e + 1) * packing.size(), c * per_colour);
  numbers = dg.field(values, packing.factor_type(Domain::volume()));
}

Expr ProbeNumbers::is_chosen() { return equal(input(kNumbers), input(kChosen)); }

Fields ProbeNumbers::inputs(const Packing& packing) {
  return {{kNumbers, placeholder(packing.discretization(), packing.factor_type(Domain::volume()))},
          {kChosen, 0.0}};
}

Assembler::Assembler(const LinearSystem& system, int row_entries)
    : packing_(system.packing),
      row_entries_(row_entries),
      probe_(system.routine({{"image", system.apart().linear(stored(
                                           cast(ProbeNumbers::is_chosen(), packing_.dtype()), "unit"))}},
                            {}, ProbeNumbers::inputs(packing_))) {}

BlockMatrix Assembler::operator()(const Stencil& stencil, const Fields& given) const {
  const ProbeNumbers probes(packing_, stencil.colours);
  const auto image_of = [&](std::int64_t number) {
    return probe_(merged(given, {{ProbeNumbers::kNumbers, probes.numbers},
                                 {ProbeNumbers::kChosen, static_cast<double>(number)}}))["image"];
  };
  Field next = image_of(0);
  BlockMatrix matrix{stencil, row_entries_, packing_.size(), is_complex(*next.type().dtype)};
  const Space& space = space_of(packing_.discretization());
  space.ranks.agree([&] { allocate(matrix, space.most_nodes()); });
  std::vector<std::vector<std::size_t>> by_colour(stencil.colours.size());
  for (std::size_t b = 0; b < stencil.blocks.size(); ++b) by_colour[stencil.blocks[b].colour].push_back(b);
  for (std::int64_t number = 0, count = std::ssize(by_colour) * probes.per_colour; number < count; ++number) {
    const Field image = next;
    if (number + 1 < count) next = image_of(number + 1);  // The device goes on while the host copies.
    copy_column(matrix, by_colour[number / probes.per_colour], static_cast<int>(number % probes.per_colour),
                image.values());
  }
  return matrix;
}

}  // namespace opflow
