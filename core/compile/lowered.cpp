#include <opflow/core/compile/lowered.hpp>

#include <algorithm>
#include <utility>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {

Extent Lowered::extent(const Expr& e) const {
  Domain domain = *type(e).domain;
  if (const int order = graph_.order(); domain.quadrature == Domain::kAutomaticQuadrature)
    domain.quadrature = std::max(2 * order + 2, order + graph_.metric_degree());
  return kernel::extent_of(domain);
}

Tensor Lowered::in_view(Part part, const std::function<Tensor()>& action) {
  const Part before = std::exchange(part_, part);
  Tensor result = action();
  part_ = before;
  return result;
}

const Tensor& Lowered::value(const Expr& e) {
  if (part_ == Part::Real || is_complex(*type(e).dtype)) return tensors(part_).at(e);
  return tensors(part_)[e] =
             map(tensors(Part::Real).at(e), [&](Id id) { return graph_.constant(0.0, graph_[id].dtype); });
}

Tensor Lowered::as(const Expr& e, DType dtype) {
  return map(value(e), [&](Id id) { return graph_.convert_operand(id, real_part(dtype)); });
}

Id Lowered::placed(Id id, Extent points) {
  if (on_faces(points)) id = traces_.interior(id);
  return degree_of(points) ? resample_(id, points) : id;
}

Tensor Lowered::settled(const Expr& e, DType dtype, kernel::Word elsewhere) {
  const Domain& domain = *type(e).domain;
  return map(as(e, dtype), [&](Id id) {
    id = placed(id, extent(e));
    if (domain.kind != Domain::Kind::Boundary) return id;
    return graph_.where(graph_.on_boundary(domain.name), id, graph_.constant(elsewhere, real_part(dtype)));
  });
}

std::vector<Id> Lowered::components(const Expr& e, DType dtype) {
  const Tensor real = in_view(Part::Real, [&] { return settled(e, dtype); });
  if (!is_complex(dtype)) return real.entries;
  const Tensor imaginary = in_view(Part::Imaginary, [&] { return settled(e, dtype); });
  std::vector<Id> both;
  for (int i = 0; i < real.size(); ++i) both.insert(both.end(), {real[i], imaginary[i]});
  return both;
}

Tensor Lowered::read(const Expr& e, const std::function<Id()>& make) {
  const Id array = arrays_.contains(e) ? arrays_.at(e) : arrays_.emplace(e, make()).first->second;
  const int step = parts_of(*type(e).dtype);
  return tabulate(*type(e).shape,
                  [&](int i) { return graph_.part(array, step * i + static_cast<int>(part_)); });
}

Id Lowered::store(const Expr& e, const std::string& name) {
  if (type(e).domain->quadrature == Domain::kAutomaticQuadrature)
    throw TypeError(e.place(), "a value that is stored needs a grid of a known degree",
                    "give the degree, or project() it");
  const std::vector<Id> values = components(e, *stored(e).dtype);
  const kernel::ArrayType wanted = kernel::array_type(stored(e));
  if (graph_[values[0]].kind == Kind::Part) {
    const Id array = graph_[values[0]].operands[0];
    const kernel::ArrayDefinition& known = graph_.definition(array);
    const bool has_own_buffer = known.source != Source::Number && !known.probe;
    if (has_own_buffer && known.type == wanted && graph_.parts(array) == values) return array;
  }
  return graph_.array({{name, wanted, Source::Stored}}, values);
}

}  // namespace opflow
