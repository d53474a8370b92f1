#include <opflow/solver/plain_order.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow {
namespace {

/// A complex entry counts twice.
std::size_t count_values(Runtime& runtime, const Type& type) {
  const std::vector<std::int64_t> extents = plain_extents(runtime, type);
  return std::reduce(extents.begin(), extents.end(), std::int64_t{parts_of(*type.dtype)}, std::multiplies());
}

void reorder(Runtime& runtime, const Type& type, bool to_plain, const Buffer& from, std::int64_t first,
             Buffer& to) {
  const Domain& domain = *type.domain;
  Conversion outline = runtime.reordering(array_type(type), to_plain);
  if (domain.kind != Domain::Kind::Boundary) return runtime.convert(std::move(outline), from, first, to);
  (to_plain ? outline.to : outline.from).faces = runtime.space().element.faces;
  runtime.convert(std::move(outline), from, first, to, domain.name, [&](Conversion& conversion) {
    conversion.face_positions.assign(runtime.space().links.size(), -1);
    for (int position = 0; const std::int64_t face : faces_of(runtime, domain))
      conversion.face_positions[face] = position++;
  });
}

}  // namespace

const std::vector<std::int64_t>& faces_of(Runtime& runtime, const Domain& boundary) {
  return runtime.boundaries.get(boundary.name,
                                [&] { return boundary_faces(*runtime.space().mesh, boundary.name); });
}

std::vector<std::int64_t> plain_extents(Runtime& runtime, const Type& type) {
  std::vector<std::int64_t> extents = runtime.space().extents(type);
  if (type.domain->kind == Domain::Kind::Boundary) {
    extents.erase(extents.begin(), extents.begin() + 2);
    extents[0] *= std::ssize(faces_of(runtime, *type.domain));
  }
  return extents;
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
  if (const std::size_t expected = count_values(*dg.impl().runtime, full); values != expected)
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
  auto plain = runtime.acquire(count_values(runtime, type) * size_of(real_part(*type.dtype)));
  reorder(runtime, type, true, stored, 0, *plain);
  return plain;
}

Field from_plain(const Discretization& dg, const Type& type, const Buffer& plain, std::int64_t first) {
  Field field = uninitialized_field(dg.impl().runtime, type);
  reorder(*dg.impl().runtime, type, false, plain, first, *field.impl().buffer);
  return field;
}

}  // namespace opflow
