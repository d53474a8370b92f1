// The readers of Gmsh and Gambit files, and of Gmsh's views, compressed or not.
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/mesh/mesh_file.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/view.hpp>

#include "target.hpp"

namespace opflow::fuzz {
namespace {

void check_mesh(const Mesh& mesh) {
  ensure(mesh.measure() > 0, "a mesh has a measure");
  const std::span<const Link> links = mesh.links();
  const auto across = [&](std::int64_t face) {
    return links[face].element * mesh.faces_per_element() + links[face].face;
  };
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (std::int64_t k = 0, face = e * mesh.faces_per_element(); k < mesh.shape(e).faces(); ++k, ++face)
      ensure(across(across(face)) == face, "a face is its neighbour's neighbour");
}

void try_file(std::string_view bytes) {
  std::string contents;
  std::optional<Mesh> mesh;
  if (!accepts([&] { contents = decompressed(std::string(bytes), "input"); })) return;
  if (!accepts([&] { mesh = parse_mesh(contents, "input"); })) return;
  check_mesh(*mesh);
  for (const std::optional<int> step : {std::optional<int>(), std::optional(1)}) {
    accepts([&] {
      const View view = parse_view(*mesh, contents, {.name = "v", .step = step});
      const std::int64_t points =
          view.type().domain == Domain::volume() ? count_nodes(*mesh, 2) : mesh->element_count();
      ensure(std::ssize(view.values(2)) == points * view.type().shape->size(),
             "a view has as many values as its type says");
    });
  }
}

}  // namespace
}  // namespace opflow::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opflow::fuzz::try_file(opflow::fuzz::text(data, size));
  return 0;
}
