#include <opflow/core/compile/integrals.hpp>

#include <fmt/core.h>

namespace opflow {
namespace {

Id times(Workspace& graph, const std::string& name, Workspace::Entries entries, Id value) {
  return graph.product({{graph.matrix_over(Extent::Node, name, std::move(entries)), value}});
}

Id squares_on_flat_faces(Workspace& graph, const Tensor& values) {
  const Id scale = graph.apply(Function::Sqrt, {graph.face_scale()});
  return sum_over(graph, values.size() * graph.most(&ReferenceElement::faces), [&](int i) {
    const int face = i / values.size();
    const int root = graph.face_matrix(fmt::format("mass root of face {}", face),
                                       [face](const ReferenceElement& element, int f) {
                                         return f == face ? element.by_face[f].mass_root : Matrix();
                                       });
    const Id mode = graph.product({{root, graph.multiply(scale, values[i % values.size()])}});
    return graph.multiply(mode, mode);
  });
}

Id squares_on_nodes(Workspace& graph, const Tensor& values) {
  const auto modes = [&](Id id) { return times(graph, "mass root", &ReferenceElement::mass_root, id); };
  return sum_over(graph, values.size(), [&](int i) {
    const Id plain = modes(values[i]);
    return graph.multiply(plain, modes(graph.weighted(values[i])));
  });
}

}  // namespace

Id lift(Workspace& graph, Resampling& resample, Id value) {
  if (!graph.has_curved_grids() || degree_of(graph[value].extent)) return graph.on_nodes(Kind::Lift, {value});
  return graph.on_nodes(Kind::Lift, {value, resample(value, graph.curved_grid(Extent::FaceGrid))});
}

Id project(Workspace& graph, Id value) {
  return degree_of(graph[value].extent) ? graph.on_nodes(Kind::Projection, {value}) : value;
}

Id mass(Workspace& graph, Id value) {
  return graph.multiply(graph.measure(),
                        times(graph, "mass", &ReferenceElement::mass, graph.weighted(project(graph, value))));
}

Id inverse_mass(Workspace& graph, Id value) {
  const Id factor = graph.apply(Function::Divide, {graph.real(1), graph.measure()});
  return graph.multiply(
      factor, graph.unweighted(times(graph, "inverse mass", &ReferenceElement::inverse_mass, value)));
}

IntegralTerms weighted(Workspace& graph, Resampling& resample, const Tensor& values, Extent extent) {
  // Going through the lift treats curved faces as it does, so that what enters an element adds up.
  if (extent == Extent::FaceNode && graph.has_curved_grids())
    return weighted(graph, resample, map(values, [&](Id id) { return lift(graph, resample, id); }),
                    Extent::Node);
  const Extent points = within(extent, Extent::Element) ? Extent::Node : extent;
  const Id weight = graph.quadrature_weight(points);
  return {map(values, [&](Id id) { return graph.multiply(weight, id); }), points};
}

/// Where the mass matrix is not diagonal, nodal values go through its root, so that rounding cannot make the
/// sum negative.
IntegralTerms squares(Workspace& graph, const Tensor& values, Extent extent) {
  if (degree_of(extent) || graph.collocated()) {
    const Extent points = within(extent, Extent::Element) ? Extent::Node : extent;
    const Id sum =
        sum_over(graph, values.size(), [&](int i) { return graph.multiply(values[i], values[i]); });
    return {{{}, {graph.multiply(graph.quadrature_weight(points), sum)}}, points};
  }
  if (extent == Extent::FaceNode && graph.has_curved_grids()) {
    const Extent grid = graph.curved_grid(Extent::FaceGrid);
    return squares(graph, map(values, [&](Id id) { return interpolate(graph, id, grid); }), grid);
  }
  const Id sum =
      extent == Extent::FaceNode ? squares_on_flat_faces(graph, values) : squares_on_nodes(graph, values);
  return {{{}, {graph.multiply(graph.measure(), sum)}}, Extent::Node};
}

}  // namespace opflow
