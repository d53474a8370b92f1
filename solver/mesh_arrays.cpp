#include <opflow/solver/mesh_arrays.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/locate.hpp>
#include <opflow/solver/face_conditions.hpp>

namespace opflow {
namespace {

using What = kernel::MeshArray::Kind;

const Group& find_region(const Mesh& mesh, const std::string& name) {
  const std::vector<Group>& groups = mesh.regions();
  const auto group = std::ranges::find(groups, name, &Group::name);
  if (group != groups.end()) return *group;
  throw InputError(current_place(), fmt::format("the mesh has no region '{}'", name),
                   suggest(name, names_of(groups, &Group::name)));
}

std::vector<double> mask(std::size_t size, const std::vector<std::int64_t>& members) {
  std::vector<double> flags(size);
  for (const std::int64_t member : members) flags[member] = 1;
  return flags;
}

std::vector<double> geometry_values(const Space& space, What what) {
  using points::operator-;
  const Mesh& mesh = *space.mesh;
  const int d = mesh.dimension();
  std::vector<double> values;
  const auto append = [&](const Point& point) {
    values.insert(values.end(), point.begin(), point.begin() + d);
  };
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    if (what == What::Vertices) {
      for (const Point& corner : corners_of(mesh, e)) append(corner - space.origin);
    } else if (const ElementGeometry geometry = element_geometry(mesh, e); what == What::Measure) {
      values.push_back(geometry.measure);
    } else if (what == What::Metric) {
      std::for_each_n(geometry.metric.begin(), d, append);
    } else {
      for (int face = 0; face < mesh.faces_per_element(); ++face) {
        append(geometry.normals[face]);
        values.push_back(geometry.face_measures[face] / geometry.measure);
      }
    }
    if (e == 0) values.reserve(values.size() * mesh.element_count());
  }
  return values;
}

}  // namespace

std::vector<double> mesh_values(const Space& space, const kernel::MeshArray& what) {
  if (what.is_curved()) return curved_values(space, what);
  const Mesh& mesh = *space.mesh;
  switch (what.kind) {
    case What::Region: return mask(mesh.element_count(), find_region(mesh, what.names[0]).members);
    case What::Boundary: return mask(mesh.links().size(), boundary_faces(mesh, what.names[0]));
    case What::Conditions: return assign_conditions(mesh, what.names);
    default: return geometry_values(space, what.kind);
  }
}

Target target_of(const Space& space) {
  if (!space.mesh) return {space.blocks[0].element, space.precision};
  const auto locator = std::make_shared<std::optional<Locator>>();  // Few programs need one.
  const auto interpolant =
      [&space, locator](const std::vector<double>& coordinates) -> std::optional<kernel::Interpolant> {
    Point point{};
    std::ranges::copy(coordinates, point.begin());
    if (!*locator) locator->emplace(*space.mesh);
    const std::optional<Location> found = (*locator)->find(point);
    if (!found) return std::nullopt;
    return kernel::Interpolant{
        found->element,
        space.blocks[0].element.interpolation(space.blocks[0].element.shape.point(found->at)).values};
  };
  std::set<std::string> interfaces;
  for (const Group& group : space.mesh->interfaces()) interfaces.insert(group.name);
  // A rank without curved elements compiles the same program as the others, and never runs their branch.
  const int order = space.mesh->geometric_order();
  return {space.blocks[0].element,
          space.precision,
          order,
          order > 1 ? std::max(space.curved_elements(), 1) : 0,
          interpolant,
          space.ranks.size(),
          std::move(interfaces),
          space.precision == DType::Float32 ? std::optional(space.origin) : std::nullopt};
}

void require_domain(const Space& space, const Domain& domain, std::string_view place) {
  if (space.mesh || domain.kind == Domain::Kind::Scalar || domain.kind == Domain::Kind::Points) return;
  throw TypeError(place, "a geometry has no domain " + to_string(domain),
                  "use one that Geometry::domain() returns, or Domain::scalar()");
}

void check_against_mesh(const NamedExprs& results, const Mesh& mesh) {
  const std::vector<Expr> nodes = postorder(values_of(results));
  for (const Expr& e : nodes) {
    const PlaceScope scope(e.place());
    if (e.op() == Op::InRegion) find_region(mesh, e.attribute().name());
    if (e.op() == Op::OnBoundary) boundary_faces(mesh, e.attribute().name());
    if (const auto* type = std::get_if<Type>(&e.attribute());
        type && type->domain && type->domain->kind == Domain::Kind::Boundary)
      boundary_faces(mesh, type->domain->name);
  }
  check_conditions(nodes, mesh);
}

}  // namespace opflow
