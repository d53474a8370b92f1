#include <opflow/solver/mesh_arrays.hpp>

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/locate.hpp>
#include <opflow/solver/curved_arrays.hpp>

namespace opflow {
namespace {

using What = kernel::MeshArray::Kind;

constexpr std::string_view kDefault = "default";

const Group& find_group(const std::vector<Group>& groups, std::string_view kind, const std::string& name,
                        const Place& place) {
  const auto group = std::ranges::find(groups, name, &Group::name);
  if (group != groups.end()) return *group;
  std::vector<std::string> names(groups.size());
  std::ranges::transform(groups, names.begin(), &Group::name);
  throw InputError(
      complaint(to_string(place), fmt::format("the mesh has no {} '{}'", kind, name), suggest(name, names)));
}

std::vector<double> mask(std::size_t size, const std::vector<std::int64_t>& members) {
  std::vector<double> flags(size);
  for (const std::int64_t member : members) flags[member] = 1;
  return flags;
}

/// For each face, 1 + the position of its condition, or 0. `places` may be left out once checked.
std::vector<double> assign_conditions(const Mesh& mesh, const std::vector<std::string>& names,
                                      std::vector<Place> places = {}) {
  places.resize(names.size());
  std::vector<double> condition(mesh.links().size());
  for (int c = 0; c < std::ssize(names); ++c) {
    if (names[c] == kDefault) continue;
    for (const std::int64_t face : boundary_faces(mesh, names[c], places[c])) {
      if (!mesh.is_boundary(face)) continue;
      if (const int earlier = static_cast<int>(condition[face]) - 1; earlier >= 0)
        throw InputError(complaint(
            to_string(places[c]),
            fmt::format("faces are covered twice: they belong to '{}' and to '{}', and both have a condition",
                        names[earlier], names[c]),
            "remove one of the two, or give the wider condition as 'default'"));
      condition[face] = c + 1;
    }
  }
  if (const auto fallback = std::ranges::find(names, kDefault); fallback != names.end())
    for (std::int64_t face = 0; face < std::ssize(condition); ++face)
      if (condition[face] == 0 && mesh.is_boundary(face))
        condition[face] = static_cast<double>(fallback - names.begin() + 1);
  return condition;
}

void check_cover(const Mesh& mesh, const Expr& boundaries, const Expr& user) {
  std::vector<std::string> names;
  std::vector<Place> places;
  for (const Expr& condition : boundaries.operands()) {
    names.push_back(condition.attribute().name());
    places.push_back(condition.place());
  }
  const Communicator& ranks = mesh.communicator();
  std::vector<double> condition;
  ranks.agree([&] { condition = assign_conditions(mesh, names, places); });
  const auto is_open = [&](std::int64_t face) { return condition[face] == 0 && mesh.is_boundary(face); };

  std::int64_t open_here = 0;
  for (std::int64_t face = 0; face < std::ssize(condition); ++face) open_here += is_open(face);
  const std::int64_t open_faces = sum_over_ranks(ranks, open_here);
  if (open_faces == 0) return;
  std::vector<std::string> open;
  for (const Group& group : mesh.boundaries())
    if (sum_over_ranks(ranks, std::ranges::count_if(group.members, is_open)) > 0) open.push_back(group.name);
  throw InputError(complaint(
      to_string(user.place()),
      fmt::format("{} boundary face{} no condition, {}", open_faces, open_faces == 1 ? " has" : "s have",
                  open.empty() ? "and no name in the mesh" : "on " + quoted_list(open)),
      fmt::format("add a condition for {}'default', which takes all faces left over; an empty one keeps the "
                  "interior values",
                  open.empty() ? "" : quoted_list(open) + " or for ")));
}

std::vector<double> geometry_values(const Mesh& mesh, What what) {
  const int d = mesh.dimension();
  std::vector<double> values;
  const auto append = [&](const Point& point) {
    values.insert(values.end(), point.begin(), point.begin() + d);
  };
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    if (what == What::Vertices) {
      for (int corner = 0; corner < mesh.faces_per_element(); ++corner) append(mesh.vertex(e, corner));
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

const std::vector<std::int64_t>& boundary_faces(const Mesh& mesh, const std::string& name,
                                                const Place& place) {
  return find_group(mesh.boundaries(), "boundary", name, place).members;
}

std::vector<double> mesh_values(const Space& space, const kernel::MeshArray& what) {
  if (what.is_curved()) return curved_values(space, what);
  const Mesh& mesh = space.mesh;
  switch (what.kind) {
    case What::Region:
      return mask(mesh.element_count(), find_group(mesh.regions(), "region", what.names[0], {}).members);
    case What::Boundary: return mask(mesh.links().size(), boundary_faces(mesh, what.names[0]));
    case What::Conditions: return assign_conditions(mesh, what.names);
    default: return geometry_values(mesh, what.kind);
  }
}

Target target_of(const Space& space) {
  const auto locator = std::make_shared<std::optional<Locator>>();  // Few programs need one.
  const auto interpolant =
      [&space, locator](const std::vector<double>& coordinates) -> std::optional<kernel::Interpolant> {
    Point point{};
    std::ranges::copy(coordinates, point.begin());
    if (!*locator) locator->emplace(space.mesh);
    const std::optional<Location> found = (*locator)->find(point);
    if (!found) return std::nullopt;
    return kernel::Interpolant{found->element, space.element.interpolation(found->barycentric).values};
  };
  // A rank without curved elements compiles the same program as the others, and never runs their branch.
  const int order = space.mesh.geometric_order();
  return {space.element, space.precision,
          order,         order > 1 ? std::max(space.curved_elements(), 1) : 0,
          interpolant,   space.mesh.communicator().size()};
}

void check_against_mesh(const NamedExprs& results, const Mesh& mesh) {
  std::unordered_set<Expr> checked;
  for (const Expr& e : postorder(values_of(results))) {
    if (e.op() == Op::InRegion) find_group(mesh.regions(), "region", e.attribute().name(), e.place());
    if (e.op() == Op::OnBoundary) boundary_faces(mesh, e.attribute().name(), e.place());
    if (const auto* type = std::get_if<Type>(&e.attribute());
        type && type->domain && type->domain->kind == Domain::Kind::Boundary)
      boundary_faces(mesh, type->domain->name, e.place());
    for (const Expr& operand : e.operands())
      if (operand.op() == Op::Boundaries && checked.insert(operand).second) check_cover(mesh, operand, e);
  }
}

}  // namespace opflow
