#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/base/wording.hpp>
#include <opflow/core/mesh/box_parts.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/core/mesh/partition.hpp>

namespace opflow {
namespace {

constexpr std::string_view kAxes = "xyz";

using Index = BoxIndex;

[[noreturn]] void refuse(std::string_view cause, std::string_view fix) {
  throw InputError("box", cause, fix);
}

/// Checks the box, and fills in what it leaves out.
Box completed(Box box) {
  const std::size_t axes = shape_of(box).dimension();
  if (box.lower.empty()) box.lower.assign(axes, 0);
  if (box.upper.empty()) box.upper.assign(axes, 1);
  if (box.periodic.size() <= 1) box.periodic.assign(axes, !box.periodic.empty() && box.periodic[0]);
  for (const auto& [name, size] :
       {std::pair{"lower", box.lower.size()}, {"upper", box.upper.size()}, {"periodic", box.periodic.size()}})
    if (size != axes)
      refuse(fmt::format("'{}' has {} entries, but 'cells' has {}", name, size, axes),
             "give one for each axis");
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (box.cells[axis] < 1)
      refuse(fmt::format("there are {} cells along {}", box.cells[axis], kAxes[axis]), "give at least 1");
    const double width = box.upper[axis] - box.lower[axis];
    if (!std::isfinite(width) || width <= 0)
      refuse(fmt::format("{} runs from {} to {}", kAxes[axis], box.lower[axis], box.upper[axis]),
             "give finite corners, with 'lower' below 'upper'");
  }
  return box;
}

/// Refuses a box that is too large before any memory is taken for it.
void check_size(const Box& box, int ranks) {
  const ElementShape shape = shape_of(box);
  const std::int64_t most = most_elements(shape.faces());
  const double peak_bytes =
      (ranks == 1 ? 1 : 2) * (shape.is_always_affine() ? 150 : 300);  // for each element
  const double count = box.element_count() / ranks, memory = static_cast<double>(memory_share());
  const std::string elements = fmt::format("{:.3g} elements{}", count, ranks == 1 ? "" : " on each rank");
  if (count > static_cast<double>(most))
    refuse(fmt::format("{} are too many: the limit is {}", elements, most), "give fewer cells");
  if (count * peak_bytes > memory)
    refuse(fmt::format("{} are too many: building them takes {} of memory, and there are {}", elements,
                       size_text(count * peak_bytes), size_text(memory)),
           "give fewer cells");
}

/// Visits the indices below `counts`, the first axis fastest.
template <class Visit>
void for_each_index(const Index& counts, Visit visit) {
  for (int k = 0; k < counts[2]; ++k)
    for (int j = 0; j < counts[1]; ++j)
      for (int i = 0; i < counts[0]; ++i) visit(Index{i, j, k});
}

Index cell_counts(const Box& box) {
  Index counts{1, 1, 1};
  std::ranges::copy(box.cells, counts.begin());
  return counts;
}

/// The position at which for_each_index() visits it.
std::int64_t position_of(const Index& index, const Index& counts) {
  return index[0] + counts[0] * (index[1] + std::int64_t{counts[1]} * index[2]);
}

void sort_without_repeats(std::vector<Index>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

/// The elements of a cell, in terms of its corners.
struct Cell {
  explicit Cell(ElementShape shape) : shape(shape), elements(shape.cell_division()) {
    for (const VertexMap& element : elements)
      for (int face = 0; face < shape.faces(); ++face) {
        std::vector<int> corners(shape.face(face).vertices());
        for (int k = 0; k < std::ssize(corners); ++k) corners[k] = element[shape.face_vertex(face, k)];
        for (int side = 0; side < 2 * shape.dimension(); ++side)
          if (std::ranges::all_of(corners, [&](int corner) { return (corner >> side / 2 & 1) == side % 2; }))
            sides[side].push_back(corners);
      }
  }

  ElementShape shape;
  std::vector<VertexMap> elements;
  /// The faces at the lower and the upper end of each axis.
  std::array<std::vector<std::vector<int>>, 6> sides;
};

class BoxBuilder {
 public:
  explicit BoxBuilder(Box box)
      : box_(std::move(box)),
        dimension_(static_cast<int>(box_.cells.size())),
        cells_(cell_counts(box_)),
        cell_(shape_of(box_)) {
    mesh_.source = "box";
    mesh_.dimension = dimension_;
    mesh_.vertex_counts = {cell_.shape.vertices()};
    for (int axis = 0; axis < dimension_; ++axis) {
      planes_[axis] = cells_[axis] + 1;
      // The faces on one side are all alike.
      const auto corners = static_cast<int>(cell_.sides[2 * axis][0].size());
      for (const char* end : {"min", "max"})
        mesh_.faces.push_back({fmt::format("{}{}", kAxes[axis], end), {}, {corners}});
    }
    mesh_.periodic.resize(dimension_);
  }

  MeshDescription build() && {
    mesh_.elements.reserve(static_cast<std::size_t>(box_.element_count()) * cell_.shape.vertices());
    for_each_index(planes_, [&](const Index& index) { add_vertex(index); });
    for_each_index(cells_, [&](const Index& index) { add_cell(index); });
    return std::move(mesh_);
  }

  /// Of some cells only. One on a periodic side must come with the cell opposite.
  MeshDescription build(const std::vector<Index>& cells) && {
    vertices_ = cells;
    for (int axis = 0; axis < dimension_; ++axis) {
      for (std::size_t i = 0, count = vertices_.size(); i < count; ++i)
        ++vertices_.emplace_back(Index(vertices_[i]))[axis];
      sort_without_repeats(vertices_);
    }
    for (const Index& vertex : vertices_) add_vertex(vertex);
    for (const Index& cell : cells) add_cell(cell);
    return std::move(mesh_);
  }

 private:
  std::int32_t number(const Index& index) const {
    return static_cast<std::int32_t>(vertices_.empty()
                                         ? position_of(index, planes_)
                                         : std::ranges::lower_bound(vertices_, index) - vertices_.begin());
  }

  void add_vertex(const Index& index) {
    Point& vertex = mesh_.vertices.emplace_back();
    for (int axis = 0; axis < dimension_; ++axis) {
      vertex[axis] =
          std::lerp(box_.lower[axis], box_.upper[axis], static_cast<double>(index[axis]) / cells_[axis]);
      if (!box_.periodic[axis] || index[axis] != cells_[axis]) continue;
      Index partner = index;
      partner[axis] = 0;
      mesh_.periodic[axis].emplace_back(number(index), number(partner));
    }
  }

  void add_cell(const Index& cell) {
    std::array<std::int32_t, 8> vertices{};
    for (int k = 0; k < 1 << dimension_; ++k)
      vertices[k] = number({cell[0] + k % 2, cell[1] + k / 2 % 2, cell[2] + k / 4});
    for (const VertexMap& element : cell_.elements)
      for (int k = 0; k < cell_.shape.vertices(); ++k) mesh_.elements.push_back(vertices[element[k]]);
    for (int side = 0; side < 2 * dimension_; ++side)
      if (cell[side / 2] == side % 2 * (cells_[side / 2] - 1))
        for (const std::vector<int>& face : cell_.sides[side])
          for (const int corner : face) mesh_.faces[side].vertices.push_back(vertices[corner]);
  }

  Box box_;
  int dimension_;
  Index cells_;
  Cell cell_;
  Index planes_{1, 1, 1};
  /// Sorted. Empty if the mesh has all.
  std::vector<Index> vertices_;
  MeshDescription mesh_;
};

/// These cells and those across their faces, with what BoxBuilder needs besides.
std::vector<Index> with_surroundings(const std::vector<Index>& own, const Box& box) {
  std::vector<Index> cells = own;
  if (own.empty()) cells.emplace_back();  // A mesh cannot be built from nothing.
  for (std::size_t axis = 0; axis < box.cells.size(); ++axis) {
    for (const Index& cell : own)
      for (const int step : {-1, 1})
        if (const int beside = cell[axis] + step; beside >= 0 && beside < box.cells[axis])
          cells.emplace_back(cell)[axis] = beside;
    sort_without_repeats(cells);
  }
  for (std::size_t axis = 0; axis < box.cells.size(); ++axis) {
    const int last = box.cells[axis] - 1;
    for (std::size_t i = 0, count = cells.size(); box.periodic[axis] && i < count; ++i)
      if (const Index cell = cells[i]; cell[axis] == 0 || cell[axis] == last)
        cells.emplace_back(cell)[axis] = last - cell[axis];
  }
  sort_without_repeats(cells);
  return cells;
}

MeshData::Whole whole_box(const Box& box) {
  const Cell cell(shape_of(box));
  const std::int64_t cells = static_cast<std::int64_t>(box.element_count()) / std::ssize(cell.elements);
  MeshData::Whole whole{.measure = 1};
  for (int axis = 0; axis < cell.shape.dimension(); ++axis) {
    whole.measure *= box.upper[axis] - box.lower[axis];
    if (box.periodic[axis])
      whole.periodic_pairs += cells / box.cells[axis] * std::ssize(cell.sides[2 * axis]);
  }
  return whole;
}

/// Builds the rank's cells with a layer around them, and cuts its part from that.
MeshData part_of_box(const Box& box, int rank, int ranks) {
  const Index counts = cell_counts(box);
  const auto per_cell = static_cast<int>(shape_of(box).cell_division().size());
  const BoxParts parts(counts, per_cell, ranks);
  const std::vector<Index> cells = with_surroundings(parts.cells_of(rank), box);

  MeshData around = assemble(BoxBuilder(box).build(cells), Conforming::Yes);
  around.whole = whole_box(box);
  around.elements.blocks[0].total = static_cast<std::int64_t>(box.element_count());
  std::vector<int> owners;
  for (std::int64_t& index : around.original_indices) {
    const Index& cell = cells[index / per_cell];
    const auto element = static_cast<int>(index % per_cell);
    owners.push_back(parts.owner(cell, element));
    index = position_of(cell, counts) * per_cell + element;
  }
  return Cutter(around, std::move(owners), ranks).take(rank);
}

}  // namespace

ElementShape shape_of(const Box& box) {
  const std::size_t axes = box.cells.size();
  if (axes < 1 || axes > 3)
    refuse(fmt::format("'cells' has {} entries", axes), "give a count for each of 1, 2 or 3 axes");
  if (box.element == Box().element) return default_shape(static_cast<int>(axes));
  std::vector<std::string> names{Box().element};
  for (const ElementShape shape :
       {ElementShape::quadrilateral(), ElementShape::hexahedron(), ElementShape::prism()}) {
    if (names.emplace_back(shape.name()) != box.element) continue;
    if (shape.dimension() == static_cast<int>(axes)) return shape;
    refuse(
        fmt::format("{} need {} axes, but 'cells' has {} entries", shape.plural(), shape.dimension(), axes),
        "give a count for each axis, or another 'element'");
  }
  refuse(fmt::format("a box cannot be made of the element '{}'", box.element), suggest(box.element, names));
}

double Box::element_count() const {
  auto count = static_cast<double>(shape_of(*this).cell_division().size());
  for (const int along_axis : cells) count *= along_axis;
  return count;
}

Mesh box_mesh(const Box& box, const Communicator& communicator) {
  MeshData part;
  communicator.agree([&] {
    const Box full = completed(box);
    const int ranks = communicator.size();
    check_size(full, ranks);
    part = ranks == 1 ? assemble(BoxBuilder(full).build(), Conforming::Yes)
                      : part_of_box(full, communicator.rank(), ranks);
  });
  part.communicator = communicator;
  return Mesh(std::move(part));
}

}  // namespace opflow
