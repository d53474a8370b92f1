// Elements that have the vertices of a neighbour's face, but not that face. Each may be sound by itself, and
// they would leave a hole in the mesh.
#include <fmt/core.h>

#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>

namespace opflow {
namespace {

bool holds_all(std::span<const std::int32_t> vertices, const FaceVertices& face) {
  return std::ranges::all_of(face, [&](std::int32_t vertex) {
    return vertex == kNoVertex || std::ranges::count(vertices, vertex) > 0;
  });
}

[[noreturn]] void refuse_misfit(const Draft& mesh, const Connectivity& connectivity, std::int32_t element,
                                Link face) {
  const Corners corners = mesh.corners_of(element), other = mesh.corners_of(face.element).face(face.face);
  for (std::uint8_t own = 0; own < corners.shape.faces(); ++own)
    if (holds_all(connectivity.vertices_of({element, own, 0}), connectivity.vertices_of(face)))
      reject(mesh,
             fmt::format("a quadrilateral face of element {} at {} meets {}, such as one of element {}",
                         mesh.tag_of(element), place_text(mesh.dimension(), corners.face(own).centre()),
                         other.shape.plural(), mesh.tag_of(face.element)),
             "put a pyramid on that face. Gmsh does so if both volumes share one recombined surface");
  reject(mesh,
         fmt::format(
             "element {} is a twisted {}: it has the vertices of element {}'s face at {}, but not as a face",
             mesh.tag_of(element), corners.shape.name(), mesh.tag_of(face.element),
             place_text(mesh.dimension(), other.centre())),
         "check the order of its vertices, in which a top must start above the bottom's first; or mesh that "
         "part again");
}

}  // namespace

void check_misfits(const Draft& mesh, const Connectivity& connectivity) {
  std::vector<Link> open;
  // Vertices with their elements. An element that does not fit has open faces too.
  std::vector<std::pair<std::int32_t, std::int32_t>> suspects;
  for (std::int32_t element = 0; element < mesh.size(); ++element) {
    const ElementShape shape = mesh.shape_of(element);
    const std::size_t before = open.size();
    for (std::uint8_t face = 0; face < shape.faces(); ++face)
      if (connectivity.is_boundary(element * mesh.faces_per_element + face))
        open.push_back({element, face, 0});
    // Any vertices of a simplex make a face.
    if (open.size() == before || shape.is_always_affine()) continue;
    for (const std::int32_t vertex : mesh.vertices_of(element)) suspects.emplace_back(vertex, element);
  }
  std::ranges::sort(suspects);
  for (const Link face : open) {
    const FaceVertices vertices = connectivity.vertices_of(face);
    for (const auto& [vertex, element] :
         std::ranges::equal_range(suspects, vertices[0], {}, &std::pair<std::int32_t, std::int32_t>::first))
      if (element != face.element && holds_all(mesh.vertices_of(element), vertices))
        refuse_misfit(mesh, connectivity, element, face);
  }
}

}  // namespace opflow
