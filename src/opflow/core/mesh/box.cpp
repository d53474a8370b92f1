#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/mesh/description.hpp>

namespace opflow {
namespace {

constexpr std::string_view kAxes = "xyz";

using Index = std::array<int, 3>;

[[noreturn]] void refuse(std::string_view cause, std::string_view fix) {
  throw InputError(complaint("box", cause, fix));
}

/// Checks the box, and fills in what it leaves out.
Box completed(Box box) {
  const std::size_t axes = box.cells.size();
  if (axes < 1 || axes > 3)
    refuse(fmt::format("'cells' has {} entries", axes), "give a count for each of 1, 2 or 3 axes");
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
std::int64_t count_elements(const Box& box) {
  constexpr double kPeakBytesPerElement = 150;
  const double count = box.element_count(), memory = static_cast<double>(host_memory());
  if (count > Mesh::kMaxElements)
    refuse(fmt::format("{:.3g} elements are too many: the limit is {}", count, Mesh::kMaxElements),
           "give fewer cells");
  if (count * kPeakBytesPerElement > memory)
    refuse(fmt::format("{:.3g} elements are too many: building them takes {} of memory, and there are {}",
                       count, size_text(count * kPeakBytesPerElement), size_text(memory)),
           "give fewer cells");
  return static_cast<std::int64_t>(count);
}

/// Visits the indices below `counts`, the first axis fastest.
template <class Visit>
void for_each_index(const Index& counts, Visit visit) {
  for (int k = 0; k < counts[2]; ++k)
    for (int j = 0; j < counts[1]; ++j)
      for (int i = 0; i < counts[0]; ++i) visit(Index{i, j, k});
}

class BoxBuilder {
 public:
  explicit BoxBuilder(Box box) : box_(std::move(box)), dimension_(static_cast<int>(box_.cells.size())) {
    mesh_.source = "box";
    mesh_.dimension = dimension_;
    mesh_.elements.reserve(count_elements(box_) * (dimension_ + 1));
    for (int axis = 0; axis < dimension_; ++axis) {
      cells_[axis] = box_.cells[axis];
      planes_[axis] = cells_[axis] + 1;
      for (const char* end : {"min", "max"})
        mesh_.faces.push_back({fmt::format("{}{}", kAxes[axis], end), {}});
    }
    mesh_.periodic.resize(dimension_);
  }

  MeshDescription build() && {
    for_each_index(planes_, [&](const Index& index) { add_vertex(index); });
    for_each_index(cells_, [&](const Index& index) { add_cell(index); });
    return std::move(mesh_);
  }

 private:
  std::int32_t number(const Index& index) const {
    return index[0] + planes_[0] * (index[1] + planes_[1] * index[2]);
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

  /// Each order of the axes is a path along edges from the cell's lower corner to its upper, and a simplex.
  void add_cell(const Index& cell) {
    std::vector<std::int32_t>& corners = mesh_.elements;
    Index path{0, 1, 2};
    do {
      Index at = cell;
      corners.push_back(number(at));
      for (int step = 0; step < dimension_; ++step) {
        ++at[path[step]];
        corners.push_back(number(at));
      }
      // Before its last step a path is on a lower side of the cell, and after its first on an upper side.
      const int first = path[0], last = path[dimension_ - 1];
      if (cell[last] == 0) add_face(2 * last, std::span(corners).last(dimension_ + 1).first(dimension_));
      if (at[first] == cells_[first]) add_face(2 * first + 1, std::span(corners).last(dimension_));
    } while (std::ranges::next_permutation(std::span(path).first(dimension_)).found);
  }

  void add_face(int side, std::span<const std::int32_t> corners) {
    std::ranges::copy(corners, std::back_inserter(mesh_.faces[side].vertices));
  }

  Box box_;
  int dimension_;
  Index cells_{1, 1, 1};
  Index planes_{1, 1, 1};
  MeshDescription mesh_;
};

}  // namespace

double Box::element_count() const {
  double count = 1;
  for (std::size_t axis = 0; axis < cells.size(); ++axis)
    count *= cells[axis] * (static_cast<double>(axis) + 1);
  return count;
}

Mesh box_mesh(const Box& box) { return Mesh(BoxBuilder(completed(box)).build()); }

}  // namespace opflow
