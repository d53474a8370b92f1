#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/consensus.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/change_order.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/plain_order.hpp>

namespace opflow {
namespace {

/// Ranks that compiled different programs would not understand each other's messages.
void require_alike(const Communicator& ranks, const std::array<int, 4>& choices) {
  const std::optional<int> other = first_to_differ(ranks, to_bytes(choices));
  if (!other) return;
  throw InputError("",
                   fmt::format("ranks 0 and {} differ in order, precision, fusion or kind of device", *other),
                   "give all ranks the same options, and the same kind of device");
}

/// On the device that both share. The field's mesh has the elements of the discretization's.
Field converted(const Discretization& dg, const Field& field, const Type& type) {
  Runtime &source = *field.impl().runtime, &target = *dg.impl().runtime;
  const Buffer& from = *field.impl().await_buffer();
  Field result = uninitialized_field(dg.impl().runtime, type);
  const std::vector<Segment> given = source.backend().segments(array_type(field.type())),
                             wanted = target.backend().segments(array_type(type));
  std::vector<Conversion> outlines;
  // Values on points may come from a space with other blocks, but lie in the first of both.
  for (std::size_t b = 0; b < std::min(given.size(), wanted.size()); ++b)
    outlines.push_back({given[b].indexing, wanted[b].indexing, wanted[b].elements});
  target.convert(std::move(outlines), from, 0, *result.impl().buffer, {},
                 [&](Conversion& outline, int block) {
                   if (outline.from.points != outline.to.points)
                     add_order_change(outline, dg.mesh(), block, source.space().order, dg.order());
                 });
  return result;
}

const ReferenceElement& only_element(const Discretization& dg, std::string_view member) {
  const std::vector<Space::Block>& blocks = space_of(dg).blocks;
  if (blocks.size() == 1) return blocks[0].element;
  throw InputError(fmt::format("Discretization::{}", member),
                   fmt::format("the mesh has {} and {}, which differ in their nodes",
                               blocks[0].element.shape.plural(), blocks[1].element.shape.plural()),
                   fmt::format("name an element, as in {}(0)", member));
}

const Space::Block& block_with(const Discretization& dg, std::int64_t element, std::string_view member) {
  const std::int64_t count = dg.mesh().element_count();
  if (0 <= element && element < count) return space_of(dg).blocks[space_of(dg).block_of(element)];
  throw InputError(fmt::format("Discretization::{}", member),
                   fmt::format("there is no element {} among this rank's {}", element, count),
                   "count elements from 0, and stay below Mesh::element_count()");
}

DType in_precision(DType dtype, DType precision) {
  return is_complex(dtype) ? complex_of(precision) : precision;
}

}  // namespace

Discretization::Impl::Impl(const Space& space, const DiscretizationOptions& chosen)
    : device(chosen.device),
      runtime(device.impl().make_runtime(space, chosen.mapping)),
      options(runtime->backend().compile_options()) {
  options.fuse = options.fuse && chosen.fuse;
}

std::shared_ptr<Buffer> Discretization::Impl::mesh_array(const Variable& variable) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Buffer>& buffer = mesh_arrays_[variable.mesh];
  if (!buffer) buffer = runtime->upload(variable.type, mesh_values(runtime->space(), variable.mesh));
  return buffer;
}

bool Discretization::Impl::has_elements_of(const std::shared_ptr<Runtime>& other) {
  if (!other->space().mesh) return false;
  const Mesh &ours = *runtime->space().mesh, &theirs = *other->space().mesh;
  if (&ours.data() == &theirs.data()) return true;
  const std::scoped_lock lock(mutex_);
  if (alike_.contains(other)) return true;
  if (ours.dimension() != theirs.dimension() || ours.element_count() != theirs.element_count()) return false;
  for (std::int64_t e = 0; e < ours.element_count(); ++e)
    if (corners_of(ours, e) != corners_of(theirs, e)) return false;
  std::erase_if(alike_, [](const auto& known) { return known.expired(); });
  alike_.insert(other);
  return true;
}

Discretization::Discretization(Mesh mesh, int order, const DiscretizationOptions& options) {
  if (!is_real(options.precision))
    throw InputError("Discretization", "the precision cannot be " + to_string(options.precision),
                     "use float64 or float32");

  impl_ = std::make_shared<Impl>(Space(std::move(mesh), order, options.precision), options);
  require_alike(this->mesh().communicator(), {order, static_cast<int>(options.precision), impl_->options.fuse,
                                              impl_->options.spare_accumulators});
  refuse_folds(space_of(*this));
}

const Mesh& Discretization::mesh() const {
  ensure(space_of(*this).mesh.has_value(), "only work on a mesh asks for one");
  return *space_of(*this).mesh;
}

int Discretization::order() const { return space_of(*this).order; }
int Discretization::nodes_per_element() const { return only_element(*this, "nodes_per_element").nodes; }
std::vector<double> Discretization::reference_nodes() const {
  return only_element(*this, "reference_nodes").points.values;
}

int Discretization::nodes_per_element(std::int64_t element) const {
  return block_with(*this, element, "nodes_per_element").element.nodes;
}

std::vector<double> Discretization::reference_nodes(std::int64_t element) const {
  return block_with(*this, element, "reference_nodes").element.points.values;
}

std::int64_t Discretization::first_node(std::int64_t element) const {
  if (element != mesh().element_count()) block_with(*this, element, "first_node");
  std::int64_t nodes = 0;
  for (const Space::Block& block : space_of(*this).blocks)
    nodes += std::clamp<std::int64_t>(element - block.first, 0, block.elements) * block.element.nodes;
  return nodes;
}

std::int64_t Discretization::node_count() const { return first_node(mesh().element_count()); }

std::int64_t Discretization::total_node_count() const {
  std::int64_t nodes = 0;
  for (const ElementBlock& block : mesh().blocks()) nodes += block.total * block.shape.nodes(order());
  return nodes;
}

DType Discretization::precision() const { return space_of(*this).precision; }
const Device& Discretization::device() const { return impl_->device; }

Field Discretization::evaluate(const Expr& e, const Fields& arguments) const {
  return evaluate_once(bind({{"result", e}}, *this), arguments).at("result");
}

Field Discretization::interpolate(const Expr& e, const Fields& arguments) const {
  const Field value =
      evaluate_once(bind_template({{"result", volume_value(e)}}, *this), arguments).at("result");
  Type type = value.type();
  type.dtype = in_precision(*type.dtype, precision());
  return type == value.type() ? value : converted(*this, value, type);
}

Field Discretization::field(std::span<const double> values, const Type& type) const {
  Runtime& runtime = *impl_->runtime;
  const Type full = field_type(*this, type, values.size());
  std::vector<double> padded;
  if (const PlainOrder order = plain_order(runtime, full); !order.is_padded_order())
    values = padded = order.to_padded({values.begin(), values.end()});
  Field made = uninitialized_field(impl_->runtime, full);
  runtime.backend().write(*made.impl().buffer, array_type(full), values);
  return made;
}

Field Discretization::project(const Field& other) const {
  const std::shared_ptr<Runtime>& source = other.impl().runtime;
  if (!source || source == impl_->runtime) return other;
  Type type = other.type();
  const Domain& domain = *other.type().domain;
  if (domain.kind != Domain::Kind::Points && !impl_->has_elements_of(source))
    throw InputError("Discretization::project", "the field is on another mesh",
                     "make both discretizations from one Mesh");
  const int from = source->space().order;
  const bool changes_order =
      from != order() && domain.kind >= Domain::Kind::Volume && !domain.count && !domain.quadrature;
  if (changes_order && domain != Domain::volume())
    throw InputError("Discretization::project", "values on faces cannot change their order",
                     "project the volume field, and take its traces here");
  if (changes_order || is_real(real_part(*type.dtype))) type.dtype = in_precision(*type.dtype, precision());
  type.shape = canonical(*type.shape, mesh().dimension());

  // Meshes with the same elements may give a name to different faces.
  if (&source->context() == &impl_->runtime->context() &&
      (domain.kind != Domain::Kind::Boundary ||
       faces_of(*source, domain) == faces_of(*impl_->runtime, domain)))
    return converted(*this, other, type);
  return field(changes_order ? change_order(mesh(), other.values(), from, order()) : other.values(), type);
}

Statistics Discretization::statistics() const {
  impl_->queue.drain();
  const Runtime::Counts& counts = impl_->runtime->counts();
  const Context::Account& memory = impl_->runtime->account();
  return {counts.launches,   counts.builds,          memory.allocations,
          memory.peak_bytes, counts.compile_seconds, counts.schedule_seconds};
}

}  // namespace opflow
