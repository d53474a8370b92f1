#include <opflow/solver/face_conditions.hpp>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <unordered_set>

#include <fmt/ranges.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {
namespace {

constexpr std::string_view kDefault = "default";
constexpr std::string_view kBothSides = ":both";

enum class Sides : bool { One, Both };

std::vector<std::string> face_names(const Mesh& mesh) {
  std::vector<std::string> names;
  for (const std::vector<Group>* groups : {&mesh.boundaries(), &mesh.interfaces()})
    for (const Group& group : *groups)
      if (std::ranges::count(names, group.name) == 0) names.push_back(group.name);
  return names;
}

void check_embedded(const Mesh& mesh, std::string_view name) {
  const std::vector<LooseFace>& loose = mesh.data().loose_faces;
  if (const auto face = std::ranges::find(loose, name, &LooseFace::name); face != loose.end())
    throw InputError(current_place(),
                     fmt::format("'{}' runs through elements, as at {}, and not along their faces", name,
                                 place_text(mesh.dimension(), face->place)),
                     "embed it, as with Curve{1} In Surface{1} or BooleanFragments in Gmsh, and mesh again");
}

/// Gives nothing if the mesh lacks the name.
std::optional<std::vector<std::int64_t>> faces_named(const Mesh& mesh, std::string_view name, Sides sides) {
  check_embedded(mesh, name);
  std::optional<std::vector<std::int64_t>> faces;
  const auto add = [&](const std::vector<Group>& groups) {
    const auto group = std::ranges::find(groups, name, &Group::name);
    if (group == groups.end()) return;
    if (!faces) faces.emplace();
    const auto added = faces->insert(faces->end(), group->members.begin(), group->members.end());
    std::ranges::inplace_merge(*faces, added);
  };
  add(mesh.boundaries());
  add(mesh.interfaces());
  if (sides == Sides::Both) add(mesh.data().interface_backs);
  return faces;
}

[[noreturn]] void refuse_boundary(const Mesh& mesh, const std::string& name) {
  throw InputError(current_place(), fmt::format("the mesh has no boundary '{}'", name),
                   suggest(name, face_names(mesh)));
}

/// A condition takes both sides of the faces that it names inside the mesh, and no periodic ones.
std::vector<std::int64_t> faces_taken(const Mesh& mesh, const std::string& name) {
  auto faces = faces_named(mesh, name, Sides::Both);
  if (!faces) refuse_boundary(mesh, name);
  if (const auto outer = std::ranges::find(mesh.boundaries(), name, &Group::name);
      outer != mesh.boundaries().end())
    std::erase_if(*faces, [&](std::int64_t face) {
      return !mesh.is_boundary(face) && std::ranges::binary_search(outer->members, face);
    });
  return std::move(*faces);
}

/// Whoever gives a glued side a condition does not know that the mesh is periodic there.
void check_not_periodic(const Mesh& mesh, const Expr& condition) {
  const std::string& name = condition.attribute().name();
  const auto total = [&](const auto& faces) {
    return sum_over_ranks(mesh.communicator(), std::ssize(faces));
  };
  if (name != kDefault && mesh.periodic_pairs() > 0 && total(faces_taken(mesh, name)) == 0 &&
      total(boundary_faces(mesh, name)) > 0)
    throw InputError(condition.place(),
                     fmt::format("the side '{}' is periodic, so a condition can have no effect", name),
                     "remove the condition, or the periodicity from the mesh");
}

/// Collective.
std::vector<double> assigned(const Mesh& mesh, const Expr& boundaries) {
  const auto names = names_of(boundaries.operands(), [](const Expr& e) { return e.attribute().name(); });
  std::vector<double> condition;
  mesh.communicator().agree([&] { condition = assign_conditions(mesh, names, boundaries.operands()); });
  return condition;
}

/// Collective. Counts the boundary faces whose condition has that number.
std::int64_t count_taking(const Mesh& mesh, const std::vector<double>& condition, double number) {
  std::int64_t count = 0;
  for (std::int64_t face = 0; face < std::ssize(condition); ++face)
    count += condition[face] == number && mesh.is_boundary(face);
  return sum_over_ranks(mesh.communicator(), count);
}

/// Some programs take sides for periodic by their names, as "periodic_0_l" and "periodic_0_r" are for PyFR.
/// Empty if no two of the `names` look so.
std::string periodic_hint(const std::vector<std::string>& names) {
  std::map<std::string, std::vector<std::string>> by_stem;
  std::size_t count = 0;
  for (const std::string& name : names) {
    std::string lower = name;
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (lower.find("period") == lower.npos && lower.find("cyclic") == lower.npos) continue;
    by_stem[name.substr(0, std::min(name.find_last_of("_- "), name.size() - 1))].push_back(name);
    ++count;
  }
  if (count < 2) return "";
  std::vector<std::string> pairs;
  for (const auto& [stem, sides] : by_stem)
    if (sides.size() == 2) pairs.push_back(fmt::format(R"(["{}", "{}"])", sides[0], sides[1]));
  if (2 * pairs.size() < count) pairs = {R"(["SIDE", "OPPOSITE SIDE"], ...)"};
  return fmt::format("join periodic sides with mesh.periodic = [{}]; otherwise ", fmt::join(pairs, ", "));
}

void check_cover(const Mesh& mesh, const Expr& boundaries, const Expr& user) {
  const Communicator& ranks = mesh.communicator();
  const std::vector<double> condition = assigned(mesh, boundaries);
  for (const Expr& written : boundaries.operands()) check_not_periodic(mesh, written);
  const std::int64_t open_faces = count_taking(mesh, condition, 0);
  if (open_faces == 0) return;

  const auto is_open = [&](std::int64_t face) { return condition[face] == 0 && mesh.is_boundary(face); };
  std::vector<std::string> open;
  for (const Group& group : mesh.boundaries())
    if (sum_over_ranks(ranks, std::ranges::count_if(group.members, is_open)) > 0) open.push_back(group.name);
  throw InputError(
      user.place(),
      fmt::format("{} boundary face{} no condition, {}", open_faces, open_faces == 1 ? " has" : "s have",
                  open.empty() ? "and no name in the mesh" : "on " + quoted_list(open)),
      periodic_hint(open) +
          fmt::format(
              "add a condition for {}'default', which takes all faces left over; an empty one keeps the "
              "interior values",
              open.empty() ? "" : quoted_list(open) + " or for "));
}

[[noreturn]] void refuse_seam(const Mesh& mesh, const Seam& seam) {
  const auto names = names_of(seam.boundaries, [&](int i) { return mesh.boundaries()[i].name; });
  const std::string naming = names.empty() ? "put those faces in a physical group and give that a condition"
                                           : "give a condition to " + quoted_list(names) + " by name";
  const std::string where = place_text(mesh.dimension(), seam.place);
  if (seam.cause == Seam::Cause::Periodic)
    throw InputError(current_place(),
                     fmt::format("a periodic side has faces that the other side lacks, as at {}", where),
                     "mesh both sides alike, with the same diagonals; for a boundary, " + naming);
  throw InputError(
      current_place(),
      fmt::format("the mesh has a seam of doubled or hanging nodes at {}, which would act as a boundary",
                  where),
      "make the parts share their nodes, as BooleanFragments and Coherence do in Gmsh; for a crack, " +
          naming);
}

/// A seam changes a solution where face terms are lifted. Operators that only look across faces may pass.
void check_seams(const std::vector<Expr>& nodes, const Mesh& mesh) {
  if (mesh.seams().empty() || std::ranges::count(nodes, Op::Lift, &Expr::op) == 0 ||
      std::ranges::count(nodes, Op::Boundaries, &Expr::op) == 0)
    return;
  std::set<std::string> named;
  Place place;
  for (const Expr& e : nodes) {
    if (e.op() != Op::Condition) continue;
    named.insert(e.attribute().name());
    if (e.attribute().name() == kDefault) place = e.place();
  }
  const PlaceScope scope(place);
  for (const Seam& seam : mesh.seams())
    if (std::ranges::none_of(seam.boundaries,
                             [&](int i) { return named.contains(mesh.boundaries()[i].name); }))
      refuse_seam(mesh, seam);
}

}  // namespace

std::vector<std::int64_t> boundary_faces(const Mesh& mesh, const std::string& name) {
  auto faces = faces_named(mesh, name, Sides::One);
  if (!faces && name.ends_with(kBothSides))
    faces = faces_named(mesh, name.substr(0, name.size() - kBothSides.size()), Sides::Both);
  if (!faces) refuse_boundary(mesh, name);
  return std::move(*faces);
}

std::vector<double> assign_conditions(const Mesh& mesh, const std::vector<std::string>& names,
                                      std::span<const Expr> written) {
  std::vector<double> condition(mesh.links().size());
  for (int c = 0; c < std::ssize(names); ++c) {
    if (names[c] == kDefault) continue;
    const PlaceScope scope(written.empty() ? Place() : written[c].place());
    for (const std::int64_t face : faces_taken(mesh, names[c])) {
      if (const int earlier = static_cast<int>(condition[face]) - 1; earlier >= 0)
        throw InputError(
            current_place(),
            fmt::format("faces are covered twice: they belong to '{}' and to '{}', and both have a condition",
                        names[earlier], names[c]),
            "remove one of the two, or give the wider condition as 'default'");
      condition[face] = c + 1;
    }
  }
  if (const auto fallback = std::ranges::find(names, kDefault); fallback != names.end())
    for (std::int64_t face = 0; face < std::ssize(condition); ++face)
      if (condition[face] == 0 && mesh.is_boundary(face))
        condition[face] = static_cast<double>(fallback - names.begin() + 1);
  return condition;
}

bool takes_boundary_faces(const Mesh& mesh, const Expr& boundaries, const Expr& condition) {
  const auto position = std::ranges::find(boundaries.operands(), condition) - boundaries.operands().begin();
  return count_taking(mesh, assigned(mesh, boundaries), static_cast<double>(position + 1)) > 0;
}

void check_conditions(const std::vector<Expr>& nodes, const Mesh& mesh) {
  // A misspelt name of a crack is the cause of its seam, and so comes first.
  for (const Expr& e : nodes) {
    if (e.op() != Op::Condition || e.attribute().name() == kDefault) continue;
    const PlaceScope scope(e.place());
    if (!faces_named(mesh, e.attribute().name(), Sides::One)) refuse_boundary(mesh, e.attribute().name());
  }
  check_seams(nodes, mesh);
  std::unordered_set<Expr> checked;
  for (const Expr& e : nodes)
    for (const Expr& operand : e.operands())
      if (operand.op() == Op::Boundaries && checked.insert(operand).second) check_cover(mesh, operand, e);
}

}  // namespace opflow
