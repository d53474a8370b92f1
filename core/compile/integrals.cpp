#include <opflow/core/compile/integrals.hpp>

#include <fmt/core.h>

namespace opflow {

Id Integrals::on_nodes(Kind kind, std::vector<Id> operands) {
  return graph_.insert(
      {.kind = kind, .dtype = graph_.precision(), .extent = Extent::Node, .operands = std::move(operands)});
}

Id Integrals::times(const std::string& name, const Matrix& entries, Id value) {
  return graph_.product({{graph_.matrix_over(Extent::Node, name, entries), value}});
}

Id Integrals::lift(Id value) {
  if (!graph_.has_curved() || degree_of(graph_[value].extent)) return on_nodes(Kind::Lift, {value});
  return on_nodes(Kind::Lift, {value, resample_(value, graph_.curved_grid(Extent::FaceGrid))});
}

Id Integrals::project(Id value) {
  return degree_of(graph_[value].extent) ? on_nodes(Kind::Projection, {value}) : value;
}

Id Integrals::mass(Id value) {
  return graph_.multiply(graph_.measure(),
                         times("mass", graph_.element().mass, graph_.weighted(project(value))));
}

Id Integrals::inverse_mass(Id value) {
  const Id factor = graph_.apply(Function::Divide, {graph_.real(1), graph_.measure()});
  return graph_.multiply(factor,
                         graph_.unweighted(times("inverse mass", graph_.element().inverse_mass, value)));
}

Integrals::Terms Integrals::weighted(const Tensor& values, Extent extent) {
  // Going through the lift treats curved faces as it does, so that what enters an element adds up.
  if (extent == Extent::FaceNode && graph_.has_curved())
    return weighted(map(values, [&](Id id) { return lift(id); }), Extent::Node);
  const Extent points = within(extent, Extent::Element) ? Extent::Node : extent;
  const Id weight = graph_.quadrature_weight(points);
  return {map(values, [&](Id id) { return graph_.multiply(weight, id); }), points};
}

/// Nodal values go through the mass matrix's root, so that rounding cannot make the sum negative.
Integrals::Terms Integrals::squares(const Tensor& values, Extent extent) {
  if (degree_of(extent)) {
    const Id sum =
        sum_over(graph_, values.size(), [&](int i) { return graph_.multiply(values[i], values[i]); });
    return weighted({{}, {sum}}, extent);
  }
  if (extent == Extent::FaceNode) {
    if (!graph_.has_curved()) return squares_on_flat_faces(values);
    const Extent grid = graph_.curved_grid(Extent::FaceGrid);
    return squares(map(values, [&](Id id) { return interpolate(graph_, id, grid); }), grid);
  }
  const auto modes = [&](Id id) { return times("mass root", graph_.element().mass_root, id); };
  const Id sum = sum_over(graph_, values.size(), [&](int i) {
    const Id plain = modes(values[i]);
    return graph_.multiply(plain, modes(graph_.weighted(values[i])));
  });
  return {{{}, {graph_.multiply(graph_.measure(), sum)}}, Extent::Node};
}

Integrals::Terms Integrals::squares_on_flat_faces(const Tensor& values) {
  const ReferenceElement& element = graph_.element();
  const Id scale = graph_.apply(Function::Sqrt, {graph_.face_scale()});
  const Id sum = sum_over(graph_, values.size() * element.faces, [&](int i) {
    const int face = i / values.size();
    const int root =
        graph_.face_matrix(fmt::format("mass root of face {}", face), {{face, element.face_mass_root}});
    const Id mode = graph_.product({{root, graph_.multiply(scale, values[i % values.size()])}});
    return graph_.multiply(mode, mode);
  });
  return {{{}, {graph_.multiply(graph_.measure(), sum)}}, Extent::Node};
}

}  // namespace opflow
