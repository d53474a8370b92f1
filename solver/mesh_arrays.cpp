#include <opflow/solver/mesh_arrays.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/face_distance.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/locate.hpp>
#include <opflow/core/mesh/positions.hpp>
#include <opflow/solver/block_values.hpp>
#include <opflow/solver/collocated_map.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/penalty_measure.hpp>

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

/// Of each block that has an array of these groups.
std::vector<Holders> holders_of(const Space& space, kernel::Groups groups = kernel::kAllGroups) {
  std::vector<Holders> all;
  for (int b = 0; b < space.block_count(); ++b)
    if (const std::int64_t count = space.elements({.extent = kernel::Extent::Element, .groups = groups}, b))
      all.push_back({*space.mesh, space.blocks[b].element, space.blocks[b].first, count, space.origin});
  return all;
}

/// From an entry for each face number to one for each face that there is.
std::vector<double> on_own_faces(const Space& space, const std::vector<double>& by_number) {
  std::vector<double> values;
  const int most = space.mesh->faces_per_element();
  for (const Holders& holders : holders_of(space))
    holders.append(values, holders.element.faces, [&](std::int64_t e, Holders::Entries& entries) {
      for (int face = 0; face < holders.element.faces; ++face) entries.add(by_number[e * most + face]);
    });
  return values;
}

void append_vertices(std::vector<double>& values, const Holders& holders) {
  using points::operator-;
  int most = 0;
  for (const ElementBlock& block : holders.mesh.blocks()) most = std::max(most, block.shape.vertices());
  holders.append(values, most * holders.element.dimension, [&](std::int64_t e, Holders::Entries& entries) {
    for (const Point& corner : corners_of(holders.mesh, e)) entries.add(corner - holders.origin);
  });
}

void append_geometry(std::vector<double>& values, const Holders& holders, What what) {
  const Mesh& mesh = holders.mesh;
  const ReferenceElement& element = holders.element;
  const int d = element.dimension;
  std::optional<CollocatedMap> nodal;
  if (element.collocated) nodal.emplace(mesh, element);
  const auto geometry_of = [&](std::int64_t e) {
    if (what == What::Metric) return affine_geometry(corners_of(mesh, e));
    return nodal && !mesh.is_affine(e) ? nodal->geometry(e) : element_geometry(mesh, e);
  };
  const int each = what == What::Measure ? 1 : what == What::Metric ? d * d : element.faces * (1 + d);
  holders.append(values, each, [&](std::int64_t e, Holders::Entries& entries) {
    const ElementGeometry geometry = geometry_of(e);
    if (what == What::Measure) entries.add(geometry.measure);
    for (int k = 0; what == What::Metric && k < d; ++k) entries.add(geometry.metric[k]);
    for (int face = 0; what == What::Normals && face < element.faces; ++face) {
      entries.add(geometry.normals[face]);
      entries.add(geometry.face_measures[face] / geometry.measure);
    }
  });
}

void append_penalty_measures(std::vector<double>& values, const Holders& holders) {
  const PenaltyMeasure measure(holders.mesh, holders.element);
  holders.append(values, 1, [&](std::int64_t e, Holders::Entries& entries) { entries.add(measure(e)); });
}

/// Those of the first name: a boundary's, or if others follow, the faces that take that one of those
/// conditions.
std::vector<std::int64_t> faces_to_measure_from(const Mesh& mesh, const std::vector<std::string>& names) {
  if (names.size() == 1) return boundary_faces(mesh, names[0]);
  const std::vector<double> taken = assign_conditions(mesh, {names.begin() + 1, names.end()});
  std::vector<std::int64_t> faces;
  for (std::int64_t face = 0; face < std::ssize(taken); ++face)
    if (taken[face] > 0 && names[static_cast<std::size_t>(taken[face])] == names[0]) faces.push_back(face);
  return faces;
}

std::vector<double> distances(const Space& space, const std::vector<std::string>& names) {
  const FaceDistance distance(*space.mesh, faces_to_measure_from(*space.mesh, names));
  if (distance.is_empty())
    throw InputError(current_place(),
                     fmt::format("the boundary '{}' has no faces to take a distance from", names[0]),
                     "name another; 'opflow mesh' lists the boundaries and their faces");
  std::vector<double> values;
  for (const Holders& holders : holders_of(space)) {
    const Positions nodes(holders.mesh, holders.element.shape, holders.element.points);
    holders.append(values, holders.element.nodes, [&](std::int64_t e, Holders::Entries& entries) {
      for (const Point& node : nodes.in(e)) entries.add(distance(node));
    });
  }
  return values;
}

/// The host's counterpart of inverse_mass(), with the same arrays, for the weights of one point.
kernel::Interpolant delta_at(const Space& space, const kernel::Interpolant& point) {
  if (!point.element) return point;
  const auto [block, slot] = space.slot_of(*point.element);
  const ReferenceElement& element = space.blocks[block].element;
  const Holders holder{*space.mesh, element, *point.element, 1, space.origin};
  const auto curved = [&](What kind) {
    std::vector<double> values;
    append_curved_values(values, holder, {kind});
    return values;
  };
  std::vector<double> measure;
  append_geometry(measure, holder, What::Measure);
  Matrix delta(element.nodes, 1);
  std::ranges::transform(point.weights, delta.values.begin(),
                         [&](double weight) { return weight / measure[0]; });
  delta = element.inverse_mass * delta;
  if (slot >= space.blocks[block].curved) return {point.element, delta.values};
  if (element.collocated) return {point.element, scale_rows(curved(What::InverseDensity), delta).values};
  if (element.shape.is_tensor()) {
    const VolumeGrid& grid = volume_grid(element, 2 * element.order);
    return {point.element,
            (grid.projection * scale_rows(curved(What::InverseDensity), grid.interpolation * delta)).values};
  }
  Matrix unweighting(element.nodes, element.nodes);
  unweighting.values = curved(What::Unweighting);
  return {point.element, (unweighting * delta).values};
}

void refuse_one_count_of_nodes(const Expr& e, const Mesh& mesh) {
  const bool counts_nodes =
      e.op() == Op::ApplyMatrix || (e.op() == Op::NodalValues && e.attribute() != Attribute(true));
  if (!counts_nodes || mesh.blocks().size() == 1) return;
  throw TypeError(
      e.place(),
      fmt::format("{} needs all elements to have the same nodes, but this mesh has {} and {}", name(e.op()),
                  mesh.blocks()[0].shape.plural(), mesh.blocks()[1].shape.plural()),
      "use a mesh of one shape, or write this with modal_filter or a reduction such as element_sum");
}

}  // namespace

std::vector<double> mesh_values(const Space& space, const kernel::MeshArray& what) {
  const Mesh& mesh = *space.mesh;
  switch (what.kind) {
    case What::Region: return mask(mesh.element_count(), find_region(mesh, what.names[0]).members);
    case What::Boundary:
      return on_own_faces(space, mask(mesh.links().size(), boundary_faces(mesh, what.names[0])));
    case What::Conditions: return on_own_faces(space, assign_conditions(mesh, what.names));
    case What::Distance: return distances(space, what.names);
    default: break;
  }
  std::vector<double> values;
  for (const Holders& holders : holders_of(space, what.groups))
    if (what.is_curved())
      append_curved_values(values, holders, what);
    else if (what.kind == What::Vertices)
      append_vertices(values, holders);
    else if (what.kind == What::PenaltyMeasure)
      append_penalty_measures(values, holders);
    else
      append_geometry(values, holders, what.kind);
  return values;
}

void refuse_folds(const Space& space) {
  kernel::Groups tensors = 0;
  for (int b = 0; b < space.block_count(); ++b)
    if (const ElementBlock& block = space.mesh->blocks()[b]; block.shape.is_tensor() && block.any_curved)
      tensors |= kernel::group_of(b, true);
  if (tensors == 0) return;
  space.ranks.agree([&] {
    for (const Holders& holders : holders_of(space, tensors))
      if (const auto folded = find_folded(holders))
        throw InputError(fmt::format("element {}", holders.mesh.original_index(*folded)),
                         fmt::format("this {} is so distorted that at order {} it folds over itself",
                                     holders.element.shape.name(), space.order),
                         "raise the order, or refine the mesh there");
  });
}

kernel::Interpolant interpolant_at(const Space& space, const Location& location) {
  if (!location.element) return {};
  const ReferenceElement& element = space.blocks[space.block_of(*location.element)].element;
  return {location.element, element.interpolation(element.shape.point(location.at)).values};
}

Target target_of(const Space& space) {
  // A rank without curved elements compiles the same program as the others, and never runs their branch.
  std::vector<Target::Block> blocks;
  blocks.reserve(space.block_count());
  for (int b = 0; b < space.block_count(); ++b)
    blocks.push_back({&space.blocks[b].element, space.mesh && space.mesh->blocks()[b].any_curved});
  if (!space.mesh) return {std::move(blocks), space.precision};
  const auto locator = std::make_shared<std::optional<Locator>>();  // Few programs need one.
  const auto interpolant =
      [&space, locator](const std::vector<double>& coordinates) -> std::optional<kernel::Interpolant> {
    Point point{};
    std::ranges::copy(coordinates, point.begin());
    if (!*locator) locator->emplace(*space.mesh);
    const std::optional<Location> found = (*locator)->find(point);
    return found ? std::optional(interpolant_at(space, *found)) : std::nullopt;
  };
  std::set<std::string> interfaces;
  for (const Group& group : space.mesh->interfaces()) interfaces.insert(group.name);
  return {std::move(blocks),
          space.precision,
          space.mesh->geometric_order(),
          interpolant,
          space.ranks.size(),
          std::move(interfaces),
          space.precision == DType::Float32 ? std::optional(space.origin) : std::nullopt,
          [&space](const kernel::Interpolant& point) { return delta_at(space, point); }};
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
    refuse_one_count_of_nodes(e, mesh);
    if (e.op() == Op::InRegion) find_region(mesh, e.attribute().name());
    if (e.op() == Op::OnBoundary || (e.op() == Op::Distance && e.operands().empty()))
      boundary_faces(mesh, e.attribute().name());
    if (const auto* type = std::get_if<Type>(&e.attribute());
        type && type->domain && type->domain->kind == Domain::Kind::Boundary)
      boundary_faces(mesh, type->domain->name);
  }
  check_conditions(nodes, mesh);
}

}  // namespace opflow
