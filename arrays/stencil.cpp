#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/arrays/loop/extents.hpp>
#include <opflow/arrays/loop/read.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/core/kernel/mapping_choice.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

using loop::Names;
using loop::Nest;

constexpr int kStencilGroup = 256;
/// By the number of axes.
const std::array<std::vector<int>, 3> kStencilTiles{{{1024}, {32, 32}, {4, 8, 32}}};
/// On a CPU, so many rows of three planes stay in a core's cache.
constexpr int kRowsInCache = 16;
constexpr int kLongRow = 1 << 14;

std::string interior_points(const Names& indices, int ghosts) {
  Names bounds;
  for (const std::string& index : indices)
    bounds.push_back(fmt::format("{1} <= {0} < n_{0} - {1}", index, ghosts));
  return fmt::format("{{[{}]: {}}}", fmt::join(indices, ", "), fmt::join(bounds, " and "));
}

/// An array's axis whose subscripts all lie near one index of the grid.
struct GridAxis {
  std::size_t index;
  /// From the least offset to the greatest.
  std::int64_t reach;
};

std::optional<GridAxis> grid_axis(const Nest& nest, const Names& indices, const std::string& array,
                                  std::size_t axis) {
  loop::Set subscripts = loop::Set::nothing();
  const loop::Affine subscript = loop::Affine::named("@subscript");
  for (const loop::Use& use : nest.uses(array)) {
    const auto exact = loop::affine(use.access.operand(axis));
    if (!exact) return std::nullopt;
    subscripts = subscripts | (use.domain & same(subscript, *exact));
  }
  for (std::size_t k = 0; k < indices.size(); ++k)
    if (const auto offsets = subscripts.range(subscript - loop::Affine::named(indices[k])))
      return GridAxis{k, offsets->size() - 1};
  return std::nullopt;
}

/// An array that is only read, and at several points of the grid, which makes it worth staging.
struct Staged {
  std::string name;
  std::vector<GridAxis> axes;
  /// At one point of the grid.
  double bytes;
};

/// Gives the array the grid's extents, unless its own are declared, and tells whether it is worth staging.
std::optional<Staged> fit_to_grid(const Nest& nest, const Names& indices, loop::Variable& array) {
  // An undeclared dtype comes with the argument, and may be the widest.
  Staged staged{
      array.name,
      {},
      1.0 * size_of(array.dtype.value_or(DType::Complex128)) * array.entry.value_or(Shape{}).size()};
  for (std::size_t axis = 0; axis < array.extents->size(); ++axis) {
    Expr& extent = array.extents->at(axis);
    if (const auto along = grid_axis(nest, indices, array.name, axis)) {
      if (array.has_inferred_extents) extent = loop::integer("n_" + indices[along->index]);
      staged.axes.push_back(*along);
    } else {
      staged.bytes *= static_cast<double>(loop::literal_integer(extent).value_or(0));
    }
  }
  const bool is_shared =
      std::ranges::any_of(staged.axes, [](const GridAxis& axis) { return axis.reach > 0; });
  if (!is_shared || staged.bytes == 0 || array.memory || nest.writes(array.name) ||
      std::ranges::any_of(nest.uses(array.name), loop::is_indirect, &loop::Use::access))
    return std::nullopt;
  return staged;
}

/// Halves the usual tile, its rows last. If even the smallest is too much, the largest array stays in global
/// memory.
std::vector<int> fitting_tile(std::vector<Staged>& staged, std::size_t rank, const DeviceTraits& device) {
  constexpr int kShortestRow = 16;
  std::vector<int> tile = kStencilTiles.at(std::min<std::size_t>(rank, 3) - 1);
  const auto local_bytes = [&, first = rank - tile.size()](const Staged& array) {
    double bytes = array.bytes;
    for (const auto& [index, reach] : array.axes)
      bytes *= static_cast<double>(reach + (index < first ? 1 : tile[index - first]));
    return bytes;
  };
  while (std::transform_reduce(staged.begin(), staged.end(), 0.0, std::plus(), local_bytes) >
         static_cast<double>(device.local_bytes)) {
    const auto longest = std::max_element(tile.begin(), tile.end() - 1);
    if (tile.size() > 1 && *longest > 2) {
      *longest /= 2;
    } else if (tile.back() > kShortestRow) {
      tile.back() /= 2;
    } else {
      staged.erase(std::ranges::max_element(staged, {}, local_bytes));
      return fitting_tile(staged, rank, device);
    }
  }
  return tile;
}

/// Those of `loops` in which the array is read. A row of the grid may be read outside all of them.
Names loops_of_readers(const Nest& nest, const std::string& array, Names loops) {
  std::erase_if(loops, [&](const std::string& index) {
    return std::ranges::none_of(nest.users(array), [&](std::size_t user) {
      return loop::has(nest.statements[user].indices(), index);
    });
  });
  return loops;
}

/// Work-items cover a tile from its last axis on, and each takes several points of what is left.
LoopKernel in_tiles(LoopKernel kernel, const Names& indices, const std::vector<int>& tile,
                    const std::vector<Staged>& staged, const DeviceTraits& device) {
  Names unrolled;
  int room = std::min(kStencilGroup, device.max_group_size);
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    const std::string &index = indices[indices.size() - 1 - axis], inner = index + "_inner";
    const int points = tile[tile.size() - 1 - axis],
              items = std::min({points, room, device.max_group_shape.at(axis)});
    room /= items;
    kernel = kernel.split(index, points, loop::kGroupAxes.at(axis));
    if (items == 1 || items == points) {
      kernel = kernel.tag(inner, items == 1 ? LoopTag::Unroll : loop::kLocalAxes.at(axis));
      if (items == 1) unrolled.push_back(inner);
    } else {
      kernel = kernel.split(inner, items, LoopTag::Unroll, loop::kLocalAxes.at(axis));
      unrolled.push_back(inner + "_outer");
    }
  }
  for (const Staged& array : staged)
    kernel = kernel.prefetch(array.name, loops_of_readers(kernel.impl().nest, array.name, unrolled));
  return kernel;
}

LoopKernel in_rows(const LoopKernel& kernel, const Names& indices) {
  if (indices.size() == 1) return kernel.split(indices[0], kLongRow, LoopTag::Group0);
  const LoopKernel by_plane = kernel.tag(indices[0], LoopTag::Group0);
  return indices.size() == 2 ? by_plane
                             : by_plane.split(indices[indices.size() - 2], kRowsInCache, LoopTag::Group1);
}

/// Each device runs some axes in order, and would so let pass what is a race on another.
void require_independent_points(Nest nest, const Names& indices) {
  const loop::Scopes scopes = loop::find_scopes(nest);
  for (const std::string& index : indices) nest.tags[index] = LoopTag::Group0;
  for (loop::Statement& statement : nest.statements)
    std::erase_if(statement.loops, [&](const loop::Loop& one) { return loop::has(indices, one.index); });
  check_order(nest, scopes);
}

void check_stencil(const Names& indices, int ghosts, const std::vector<int>& tile, const Place& place) {
  if (indices.empty())
    loop::refuse(place, "the stencil has no indices", R"(name one for each axis, as in {"i", "j"})");
  for (const std::string& index : indices)
    if (index.empty() ||
        !std::ranges::all_of(index, [](unsigned char c) { return std::isalnum(c) || c == '_'; }))
      loop::refuse(place, fmt::format("an index cannot be called '{}'", index),
                   R"(give each a string of its own, as in {"i", "j"})");
  if (ghosts < 0)
    loop::refuse(place, fmt::format("the ghost depth is {}", ghosts), "give the stencil's reach, or more");
  if (tile.size() > std::min<std::size_t>(indices.size(), 3) ||
      std::ranges::any_of(tile, [](int n) { return n < 1; }))
    loop::refuse(place,
                 fmt::format("a grid of {} axes has no tile [{}]", indices.size(), fmt::join(tile, ", ")),
                 "give a positive extent for each of its last axes, up to three");
}

}  // namespace

LoopKernel stencil(const std::vector<std::string>& indices, int ghosts, std::string_view statements,
                   const StencilOptions& options, const Place& place) {
  check_stencil(indices, ghosts, options.tile, place);
  Nest nest = loop::read_nest(interior_points(indices, ghosts), statements, {}, place);
  std::vector<Staged> staged;
  for (loop::Variable& variable : nest.variables) {
    if (variable.is_temporary) continue;
    if (const auto array = fit_to_grid(nest, indices, variable)) staged.push_back(*array);
  }
  nest.requirements.clear();
  require_bounds(nest);
  require_written(nest);
  require_independent_points(nest, indices);

  const LoopKernel plain(std::make_shared<const LoopKernel::Impl>(nest, nest));
  const DeviceTraits& device = options.device.impl().processor().traits();
  if (!wants_tiles(device, options.mapping)) return in_rows(plain, indices);
  const std::vector<int> tile =
      options.tile.empty() ? fitting_tile(staged, indices.size(), device) : options.tile;
  return in_tiles(plain, indices, tile, staged, device);
}

}  // namespace opflow
