#include <opflow/core/compile/resampling.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

bool is_nodal(Extent extent) { return within(Extent::Node, extent) || within(Extent::FaceNode, extent); }

Id interpolate_table(Workspace& graph, const Value& table, Extent grid) {
  const kernel::ElementMatrix nodal = graph.matrix(table.matrices[0]);
  const int degree = degree_of(grid);
  const auto sampled = [=](const ReferenceElement& element) {
    const Matrix entries = *nodal.entries_for(element);
    Matrix rows(point_count(grid, element), entries.columns);
    for (int face = 0; face < (on_faces(grid) ? element.faces : 1); ++face) {
      const Matrix& weights = on_faces(grid) ? face_grid(element, degree).by_face[face].interpolation
                                             : volume_grid(element, degree).interpolation;
      for (int row = 0; row < weights.rows; ++row)
        for (int column = 0; column < rows.columns; ++column)
          for (int i = 0; i < weights.columns; ++i)
            rows(face * weights.rows + row, column) +=
                weights(row, i) * entries(face * weights.columns + i, column);
    }
    return rows;
  };
  return graph.table(fmt::format("{} at degree {}", nodal.name, degree), grid, sampled, table.index);
}

/// The faces of an element that interpolate alike are of one *kind*.
struct FaceKinds {
  std::vector<Matrix> interpolations;
  std::vector<int> of_face;

  int size() const { return static_cast<int>(interpolations.size()); }
};

const FaceKinds& face_kinds(const ReferenceElement& element, int degree) {
  static Memo<std::pair<const ReferenceElement*, int>, FaceKinds> built;
  return built.get({&element, degree}, [&] {
    FaceKinds kinds;
    for (const FaceGrid::Face& face : face_grid(element, degree).by_face) {
      const auto known = std::ranges::find_if(kinds.interpolations, [&](const Matrix& other) {
        return std::ranges::equal(other.values, face.interpolation.values,
                                  [](double a, double b) { return std::abs(a - b) < 1e-12; });
      });
      kinds.of_face.push_back(static_cast<int>(known - kinds.interpolations.begin()));
      if (known == kinds.interpolations.end()) kinds.interpolations.push_back(face.interpolation);
    }
    return kinds;
  });
}

/// A product applies one matrix to all faces, so each kind has a term, which is zero on the others.
Workspace::Terms face_interpolation(Workspace& graph, Id value, int degree) {
  Workspace::Terms terms;
  const int kinds = graph.most([&](const ReferenceElement& e) { return face_kinds(e, degree).size(); });
  for (int kind = 0; kind < kinds; ++kind) {
    const std::string name = fmt::format("interpolation {} of faces {}", degree, kind);
    const Id is_of_kind =
        graph.mask("takes " + name, Extent::FaceNode, [=](const ReferenceElement& e, int point) {
          return face_kinds(e, degree).of_face[point / e.nodes_per_face] == kind;
        });
    const int matrix = graph.matrix_over(Extent::FaceNode, name, [=](const ReferenceElement& element) {
      const FaceKinds& own = face_kinds(element, degree);
      return kind < own.size() ? own.interpolations[kind] : Matrix();
    });
    terms.emplace_back(matrix, graph.where(is_of_kind, value, graph.real(0)));
  }
  return terms;
}

}  // namespace

Id interpolate(Workspace& graph, Id id, Extent grid) {
  const Value value = graph[id];
  if (!is_nodal(value.extent)) return id;
  if (value.kind == Kind::Table) return interpolate_table(graph, value, grid);

  const Id real = graph.convert(id, graph.precision());
  Id result = graph.product(on_faces(grid) ? face_interpolation(graph, real, degree_of(grid))
                                           : Workspace::Terms{{graph.interpolation_matrix(grid), real}},
                            grid);
  if (!is_real(value.dtype)) result = graph.apply(Function::Floor, {graph.add(result, graph.real(0.5))});
  return graph.convert(result, value.dtype);
}

std::optional<Id> interpolated_on_faces(const Workspace& graph, Id id) {
  const Value& value = graph[id];
  if (value.kind != Kind::Product || !on_faces(value.extent) || !degree_of(value.extent)) return std::nullopt;
  return value.operands.size() == 1 ? value.operands[0] : graph[value.operands[0]].operands[1];
}

/// Such a sum is a polynomial, so one interpolation does for all its terms.
bool Resampling::is_sum_of_operators(Id root) {
  const auto below = [&](Id id) {
    return graph_[id].is_pointwise() ? graph_[id].operands : std::vector<Id>();
  };
  return memoised(sums_, root, below, [&](Id id) {
    const Value& value = graph_[id];
    return (value.spans_element() && value.extent == Extent::Node) ||
           graph_.combines(value, [&](Id term) { return sums_.at(term); });
  });
}

Id Resampling::operator()(Id root, Extent grid) {
  auto& pushed = pushed_[grid];
  const auto is_leaf = [&](Id id) {
    const Value& value = graph_[id];
    // Below the conversion, the interpolant would be rounded to the narrower dtype.
    const bool widens = value.kind == Kind::Convert && value.dtype == graph_.precision() &&
                        !graph_[value.operands[0]].is_pointwise();
    return !value.is_pointwise() || !is_nodal(value.extent) || widens || is_sum_of_operators(id);
  };
  const auto below = [&](Id id) { return is_leaf(id) ? std::vector<Id>() : graph_[id].operands; };
  return memoised(pushed, root, below, [&](Id id) {
    if (!is_leaf(id)) return graph_.rebuilt(id, pushed);
    const std::optional<Id> exact = graph_.geometry_on(grid, id);
    return exact ? *exact : interpolate(graph_, id, grid);
  });
}

}  // namespace opflow
