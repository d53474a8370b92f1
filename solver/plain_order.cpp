#include <opflow/solver/plain_order.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow {
namespace {

/// Null unless it is on a boundary.
const std::vector<std::int64_t>* chosen_faces(Runtime& runtime, const Type& type) {
  return type.domain->kind == Domain::Kind::Boundary ? &faces_of(runtime, *type.domain) : nullptr;
}

void reorder(Runtime& runtime, const Type& type, bool to_plain, const Buffer& from, std::int64_t first,
             Buffer& to) {
  const PlainOrder order = plain_order(runtime, type);
  runtime.convert(order.outlines(runtime.backend().segments(array_type(type)), to_plain), from, first, to,
                  type.domain->name, [&](Conversion& outline, int block) { order.complete(outline, block); });
}

}  // namespace

const std::vector<std::int64_t>& faces_of(Runtime& runtime, const Domain& boundary) {
  return runtime.boundaries.get(boundary.name,
                                [&] { return boundary_faces(*runtime.space().mesh, boundary.name); });
}

PlainOrder plain_order(Runtime& runtime, const Type& type) {
  return {runtime.space(), array_type(type), chosen_faces(runtime, type)};
}

std::vector<std::int64_t> plain_extents(Runtime& runtime, const Type& type) {
  return plain_extents(runtime.space(), type, chosen_faces(runtime, type));
}

Type field_type(const Discretization& dg, const Type& type, std::size_t values) {
  constexpr std::string_view kPlace = "Discretization::field";
  const Type full(type.dtype.value_or(dg.precision()), type.domain.value_or(Domain::volume()),
                  canonical(type.shape.value_or(Shape{}), space_of(dg).dimension));
  require_domain(space_of(dg), *full.domain, kPlace);
  if (is_user(*full.dtype))
    throw InputError(kPlace, "no backend computes in " + to_string(*full.dtype),
                     "use a field for each of its members");
  if (const int degree = full.domain->quadrature; degree < 0 || degree > Domain::kMaxQuadrature)
    throw InputError(kPlace, fmt::format("there is no quadrature rule of degree {}", degree),
                     fmt::format("choose a degree from 1 to {}", Domain::kMaxQuadrature));
  if (full.domain->kind == Domain::Kind::Points && full.domain->count < 1)
    throw InputError(kPlace, "there are no " + to_string(*full.domain), "give a count of at least 1");
  if (std::ranges::any_of(full.shape->extents, [](int extent) { return extent < 1; }))
    throw InputError(kPlace, "no field has the shape " + to_string(*full.shape),
                     "give extents of at least 1");
  if (const std::size_t expected = plain_order(*dg.impl().runtime, full).size(); values != expected)
    throw InputError(kPlace,
                     fmt::format("a field of type {} has {} values here, but {} were given", to_string(full),
                                 expected, values),
                     "give them by element, then node, then entry, or give the type that they have");
  return full;
}

std::shared_ptr<Buffer> to_plain(const Field& field) {
  Runtime& runtime = *field.impl().runtime;
  const Buffer& stored = *field.impl().await_buffer();
  const Type& type = field.type();
  auto plain = runtime.acquire(plain_order(runtime, type).size() * size_of(real_part(*type.dtype)));
  reorder(runtime, type, true, stored, 0, *plain);
  return plain;
}

Field from_plain(const Discretization& dg, const Type& type, const Buffer& plain, std::int64_t first) {
  Field field = uninitialized_field(dg.impl().runtime, type);
  reorder(*dg.impl().runtime, type, false, plain, first, *field.impl().buffer);
  return field;
}

}  // namespace opflow
