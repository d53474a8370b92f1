// Integrates the terms of a linear form by quadrature, with the geometry inside the matrices.
#include <fmt/core.h>

#include <opflow/core/compile/linear_forms.hpp>
#include <opflow/core/compile/resampling.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

/// Collects, for each matrix, the sum of what it multiplies.
class Integrands {
 public:
  explicit Integrands(Workspace& graph) : graph_(graph) {}

  /// The operand is on `grid`, or constant there.
  void add(Kind kind, int axis, Id coefficient, Id operand, Extent grid) {
    const int degree = degree_of(grid);
    const auto over = [&](std::string_view name, Workspace::Entries entries) {
      return graph_.matrix_over(grid, fmt::format("{} from degree {}", name, degree), std::move(entries));
    };
    if (kind == Kind::Lift) {
      add(over("lift", [=](const ReferenceElement& element) { return face_grid(element, degree).lift; }),
          graph_.multiply(coefficient, graph_.face_scale(grid)), operand);
    } else if (kind == Kind::Projection) {
      add(graph_.projection_matrix(grid), graph_.multiply(coefficient, graph_.jacobian(grid)), operand);
    } else {
      for (int k = 0; k < graph_.dimension(); ++k)
        add(over(fmt::format("weak derivative {}", k),
                 [=](const ReferenceElement& element) {
                   return volume_grid(element, degree).weak_derivative[k];
                 }),
            graph_.multiply(coefficient, graph_.metric(k, axis, grid)), operand);
    }
  }

  /// The operand is nodal.
  void add_derivative(int axis, Id coefficient, Id operand, Extent grid) {
    const int degree = degree_of(grid);
    for (int k = 0; k < graph_.dimension(); ++k) {
      const int matrix = graph_.matrix_over(
          Extent::Node, fmt::format("derivative {} at degree {}", k, degree),
          [=](const ReferenceElement& element) { return volume_grid(element, degree).derivative[k]; });
      add(graph_.projection_matrix(grid), graph_.multiply(coefficient, graph_.metric(k, axis, grid)),
          graph_.product({{matrix, operand}}, grid));
    }
  }

  void add(int matrix, Id factor, Id operand) {
    Id& sum = sums_.emplace(matrix, graph_.real(0)).first->second;
    sum = graph_.add(sum, graph_.multiply(factor, operand));
  }

  Workspace::Terms terms() const { return {sums_.begin(), sums_.end()}; }

 private:
  Workspace& graph_;
  std::map<int, Id> sums_;
};

}  // namespace

Workspace::Terms grid_terms(Workspace& graph, const std::vector<LinearTerm>& form) {
  Integrands integrands(graph);
  for (const auto& [coefficient, id] : form) {
    const Id operand = graph[id].operands[0];
    if (const Extent extent = graph[operand].extent; degree_of(extent))
      integrands.add(graph[id].kind, graph[id].index, coefficient, operand, extent);
  }
  return integrands.terms();
}

Id curved_form(Workspace& graph, const std::vector<LinearTerm>& form) {
  const Extent volume = graph.curved_grid(Extent::VolumeGrid), faces = graph.curved_grid(Extent::FaceGrid);
  const Id curved = graph.is_curved_face(), zero = graph.real(0);
  Integrands integrands(graph);
  for (const auto& [coefficient, id] : form) {
    const Value applied = graph[id];
    const Id operand = applied.operands[0];
    if (const Extent extent = graph[operand].extent; degree_of(extent)) {
      integrands.add(applied.kind, applied.index, coefficient, operand, extent);
    } else if (applied.kind == Kind::Lift) {
      // A kernel computes a face's first choice only where it is taken.
      integrands.add(graph.lift_matrix(), graph.multiply(coefficient, graph.face_scale()),
                     graph.where(graph.apply(Function::Not, {curved}), operand, zero));
      integrands.add(Kind::Lift, 0, coefficient, graph.where(curved, applied.operands.back(), zero), faces);
    } else if (applied.kind == Kind::Derivative) {
      integrands.add_derivative(applied.index, coefficient, operand, volume);
    } else {
      integrands.add(applied.kind, applied.index, coefficient, interpolate(graph, operand, volume), volume);
    }
  }
  return graph.unweighted(graph.product(integrands.terms()));
}

}  // namespace opflow
