#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/change_order.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>
#include <opflow/solver/packing.hpp>

namespace opflow {
namespace {

bool same_elements(const Mesh& a, const Mesh& b) {
  if (a.dimension() != b.dimension() || a.element_count() != b.element_count()) return false;
  for (std::int64_t e = 0; e < a.element_count(); ++e)
    if (corners_of(a, e) != corners_of(b, e)) return false;
  return true;
}

std::unique_ptr<Backend> make_backend(const Space& space, const DiscretizationOptions& options) {
  std::unique_ptr<Backend> backend;
  space.mesh.communicator().agree(
      [&] { backend = options.device.impl().make_backend(space, requested_mapping(options.mapping)); });
  return backend;
}

/// Ranks that compiled different programs would not understand each other's messages.
void require_alike(const Communicator& ranks, const std::array<int, 4>& choices) {
  const std::optional<int> other = first_to_differ(ranks, to_bytes(choices));
  if (!other) return;
  throw InputError("",
                   fmt::format("ranks 0 and {} differ in order, precision, fusion or kind of device", *other),
                   "give all ranks the same options, and the same kind of device");
}

}  // namespace

Discretization::Impl::Impl(const Space& space, const DiscretizationOptions& chosen)
    : device(chosen.device),
      runtime(std::make_shared<Runtime>(space, make_backend(space, chosen))),
      options(runtime->backend().compile_options()) {
  options.fuse = options.fuse && chosen.fuse;
}

std::shared_ptr<Buffer> Discretization::Impl::mesh_array(const Variable& variable) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Buffer>& buffer = mesh_arrays_[variable.mesh];
  if (!buffer) buffer = runtime->upload(variable.type, mesh_values(runtime->space(), variable.mesh));
  return buffer;
}

Discretization::Discretization(Mesh mesh, int order, const DiscretizationOptions& options) {
  if (!is_real(options.precision))
    throw InputError("Discretization", "the precision cannot be " + to_string(options.precision),
                     "use float64 or float32");
  const ReferenceElement& element = reference_element(mesh.dimension(), order);
  impl_ = std::make_shared<Impl>(Space{std::move(mesh), element, options.precision}, options);
  require_alike(this->mesh().communicator(), {order, static_cast<int>(options.precision), impl_->options.fuse,
                                              impl_->options.spare_accumulators});
}

const Mesh& Discretization::mesh() const { return impl_->runtime->space().mesh; }
int Discretization::order() const { return impl_->runtime->space().element.order; }
int Discretization::nodes_per_element() const { return impl_->runtime->space().element.nodes; }
std::vector<double> Discretization::reference_nodes() const {
  return impl_->runtime->space().element.barycentric.values;
}
DType Discretization::precision() const { return impl_->runtime->space().precision; }
const Device& Discretization::device() const { return impl_->device; }

Field Discretization::evaluate(const Expr& e, const Fields& arguments) const {
  return evaluate_once(bind({{"result", e}}, *this), arguments).at("result");
}

Field Discretization::interpolate(const Expr& e, const Fields& arguments) const {
  // Checked as it was written, so that no message speaks of the cast.
  const Types types = infer_types({{"result", volume_value(e)}}, type_context(*this, arguments));
  const Expr converted = cast(e, is_complex(*types.at(e).type.dtype) ? complex_of(precision()) : precision());
  return evaluate_once(bind_template({{"result", volume_value(converted)}}, *this), arguments).at("result");
}

Field Discretization::field(std::span<const double> values, const Type& type) const {
  const Type full(type.dtype.value_or(precision()), type.domain.value_or(Domain::volume()),
                  canonical(type.shape.value_or(Shape{}), mesh().dimension()));
  if (is_user(*full.dtype))
    throw InputError("Discretization::field", "no backend computes in " + to_string(*full.dtype),
                     "use a field for each of its members");
  if (const int degree = full.domain->quadrature; degree < 0 || degree > Domain::kMaxQuadrature)
    throw InputError("Discretization::field", fmt::format("there is no quadrature rule of degree {}", degree),
                     fmt::format("choose a degree from 1 to {}", Domain::kMaxQuadrature));
  if (full.domain->kind == Domain::Kind::Points && full.domain->count < 1)
    throw InputError("Discretization::field", "there are no " + to_string(*full.domain),
                     "give a count of at least 1");
  if (std::ranges::any_of(full.shape->extents, [](int extent) { return extent < 1; }))
    throw InputError("Discretization::field", "no field has the shape " + to_string(*full.shape),
                     "give extents of at least 1");
  const std::size_t size = impl_->runtime->space().size(array_type(full)),
                    per_face = size / std::max<std::size_t>(mesh().links().size(), 1);
  const auto faces = full.domain->kind == Domain::Kind::Boundary
                         ? std::optional(boundary_faces(mesh(), full.domain->name))
                         : std::nullopt;
  if (const std::size_t expected = faces ? faces->size() * per_face : size; values.size() != expected)
    throw InputError("Discretization::field",
                     fmt::format("a field of type {} has {} values here, but {} were given", to_string(full),
                                 expected, values.size()),
                     "give them by element, then node, then entry, or give the type that they have");

  std::vector<double> on_all_faces(faces ? size : 0);
  for (std::size_t i = 0; faces && i < faces->size(); ++i)
    std::ranges::copy(values.subspan(i * per_face, per_face), &on_all_faces[(*faces)[i] * per_face]);
  auto buffer = impl_->runtime->upload(array_type(full), faces ? on_all_faces : values);
  return Field(std::make_shared<Field::Impl>(
      Field::Impl{.type = full, .runtime = impl_->runtime, .buffer = std::move(buffer)}));
}

Field Discretization::project(const Field& other) const {
  const std::shared_ptr<Runtime>& source = other.impl().runtime;
  if (!source || source == impl_->runtime) return other;
  Type type = other.type();
  if (type.domain->kind != Domain::Kind::Points && !same_elements(source->space().mesh, mesh()))
    throw InputError("Discretization::project", "the field is on another mesh",
                     "make both discretizations from one Mesh");
  if (is_real(*type.dtype)) type.dtype = precision();
  if (is_complex(*type.dtype)) type.dtype = complex_of(precision());
  const int from = source->space().element.order;
  if (from == order() || type.domain->kind < Domain::Kind::Volume || type.domain->count ||
      type.domain->quadrature)
    return field(other.values(), type);
  if (type.domain != Domain::volume())
    throw InputError("Discretization::project", "values on faces cannot change their order",
                     "project the volume field, and take its traces here");
  if (!is_complex(*type.dtype)) type.dtype = precision();
  return field(change_order(mesh(), other.values(), from, order()), type);
}

Statistics Discretization::statistics() const {
  impl_->queue.drain();
  const Runtime::Counts& counts = impl_->runtime->counts();
  return {counts.launches,   counts.builds,          counts.allocations,
          counts.peak_bytes, counts.compile_seconds, counts.schedule_seconds};
}

}  // namespace opflow
