#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/contacts.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow {
namespace {

using namespace points;

/// Another face of the same interface across a ridge: an edge of a polygon, or an end of a segment.
struct Adjacent {
  std::size_t face;
  /// 1 if both are seen from the same side of the interface, and else -1.
  int agreement;
};

/// An interface has no one side to follow where it branches, so faces are adjacent only in pairs.
std::vector<std::vector<Adjacent>> adjacent_faces(const Draft& mesh, const Connectivity& connectivity,
                                                  const std::vector<std::int64_t>& faces) {
  struct Ridge {
    std::pair<std::int32_t, std::int32_t> vertices;
    std::size_t face;
    int sense;
  };
  std::vector<Ridge> ridges;
  for (std::size_t i = 0; i < faces.size(); ++i) {
    const auto element = static_cast<std::int32_t>(faces[i] / mesh.faces_per_element);
    const auto local = static_cast<std::uint8_t>(faces[i] % mesh.faces_per_element);
    const FaceVertices vertices = connectivity.vertices_of({element, local, 0});
    const ElementShape shape = mesh.shape_of(element), face = shape.face(local);
    for (int k = 0; k < face.faces(); ++k) {
      const std::int32_t a = vertices[face.face_vertex(k, 0)],
                         b = vertices[face.face_vertex(k, face.face(k).vertices() - 1)];
      ridges.push_back(
          {std::minmax(a, b), i, shape.face_sense(local) * face.face_sense(k) * (a > b ? -1 : 1)});
    }
  }
  std::ranges::sort(ridges, {}, &Ridge::vertices);
  std::vector<std::vector<Adjacent>> adjacent(faces.size());
  for (std::size_t first = 0, end = 0; first < ridges.size(); first = end) {
    while (end < ridges.size() && ridges[end].vertices == ridges[first].vertices) ++end;
    if (end - first != 2) continue;
    // Faces that are seen from the same side run along their ridge in opposite senses.
    const Ridge &a = ridges[first], &b = ridges[first + 1];
    adjacent[a.face].push_back({b.face, -a.sense * b.sense});
    adjacent[b.face].push_back({a.face, -a.sense * b.sense});
  }
  return adjacent;
}

/// Whether the normals point out of a closed surface or a tube, or along the axis that an open one faces
/// most.
bool face_forward(const std::vector<Facet>& patch) {
  double area = 0;
  Point vector_area{}, moment{};
  for (const Facet& facet : patch) {
    area += facet.measure;
    vector_area = vector_area + facet.measure * facet.normal;
    moment = moment + facet.measure * facet.corners.centre();
  }
  if (length(vector_area) > 0.1 * area) {
    int axis = 0;
    for (int next = 1; next < 3; ++next)
      if (std::abs(vector_area[next]) > 1.001 * std::abs(vector_area[axis])) axis = next;
    return vector_area[axis] > 0;
  }
  double volume = 0;
  for (const Facet& facet : patch)
    volume += facet.measure * dot(facet.normal, facet.corners.centre() - 1 / area * moment);
  return volume > 0;
}

/// Takes each connected patch from one side, so that a flux through it adds up.
void add_interface(const Draft& mesh, const Connectivity& connectivity, const Group& group, MeshData& data) {
  const std::vector<std::int64_t>& faces = group.members;
  const auto adjacent = adjacent_faces(mesh, connectivity, faces);
  Group front{group.name, {}}, back{group.name, {}};
  std::vector<int> sides(faces.size());
  for (std::size_t start = 0; start < faces.size(); ++start) {
    if (sides[start] != 0) continue;
    sides[start] = 1;
    std::vector<Facet> patch;
    for (std::vector<std::size_t> queue{start}; patch.size() < queue.size();) {
      const std::size_t i = queue[patch.size()];
      const auto face = static_cast<std::int32_t>(faces[i]);
      patch.emplace_back(mesh, sides[i] > 0 ? face : connectivity.behind(face));
      for (const auto& [other, agreement] : adjacent[i]) {
        if (sides[other] != 0) continue;
        sides[other] = agreement * sides[i];
        queue.push_back(other);
      }
    }
    const bool forward = face_forward(patch);
    for (const Facet& facet : patch) {
      (forward ? front : back).members.push_back(facet.number);
      (forward ? back : front).members.push_back(connectivity.behind(facet.number));
    }
  }
  data.interfaces.push_back(tidied(std::move(front)));
  data.interface_backs.push_back(tidied(std::move(back)));
}

/// A face without an element does no harm outside the mesh, where it bounds a part that was not saved.
void add_loose_faces(const Draft& mesh, const Connectivity& connectivity,
                     const std::vector<LooseFace>& strays, MeshData& data) {
  std::vector<Point> places(strays.size());
  std::ranges::transform(strays, places.begin(), &LooseFace::place);
  const std::vector<bool> covered = are_covered(mesh, places);
  const Surface surface(mesh, connectivity);
  std::vector<LooseFace>& loose = data.loose_faces;
  for (std::size_t i = 0; i < strays.size(); ++i)
    if (covered[i] && (loose.empty() || loose.back().name != strays[i].name) && !surface.touches(places[i]))
      loose.push_back(strays[i]);
}

}  // namespace

Group tidied(Group group) {
  auto& members = group.members;
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  members.shrink_to_fit();
  return group;
}

void find_named_faces(const Draft& mesh, const Connectivity& connectivity, MeshData& data) {
  constexpr std::size_t kSamples = 64;

  std::vector<LooseFace> samples;
  for (const NamedFaces& group : mesh.faces) {
    const std::string& name = group.name;
    const VertexLists faces = faces_of(mesh.dimension(), group);
    Group outer{name, {}}, inner{name, {}};
    std::vector<Point> strays;
    for (std::int64_t i = 0; i < faces.size(); ++i) {
      if (const auto face = connectivity.find(faces[i]))
        (connectivity.is_boundary(*face) ? outer : inner).members.push_back(*face);
      else
        strays.push_back(Corners(faces.shape(i), [&](int k) { return mesh.vertices[faces[i][k]]; }).centre());
    }
    if (!strays.empty())
      log_warning(mesh.source,
                  fmt::format("{} faces of '{}' belong to no element, and are left out", strays.size(), name),
                  "check that the surface and the volume were meshed together");
    data.whole.stray_faces += std::ssize(strays);
    for (std::size_t i = 0; i < strays.size(); i += strays.size() / kSamples + 1)
      samples.push_back({name, strays[i]});
    // A name with stray faces alone is left out, so that a condition on it is an error.
    if (!outer.members.empty() || faces.size() == 0) data.boundaries.push_back(tidied(std::move(outer)));
    if (!inner.members.empty()) add_interface(mesh, connectivity, tidied(std::move(inner)), data);
  }
  if (!samples.empty()) add_loose_faces(mesh, connectivity, samples, data);
}

}  // namespace opflow
