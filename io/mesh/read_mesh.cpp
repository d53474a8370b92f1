#include <opflow/io/mesh/read_mesh.hpp>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/partition.hpp>
#include <opflow/io/mesh/gmsh.hpp>
#include <opflow/io/mesh/mesh_file.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>

namespace opflow {
namespace {

[[noreturn]] void refuse_format(std::string_view contents, const std::string& name) {
  if (contents.empty()) throw InputError(name, "the file is empty", "save the mesh again");
  if (has_ending(name, {".zip", ".tar", ".tgz", ".bz2", ".zst", ".7z"}))
    throw InputError(name, "this is an archive, or compressed with neither gzip nor xz", "unpack it first");
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff"))
    throw InputError(name, "the file is UTF-16 text", "save it as UTF-8");
  if (has_ending(name, {".geo", ".step", ".stp", ".iges", ".igs", ".brep", ".stl"}))
    throw InputError(name, "this is a geometry, not a mesh", "mesh it with gmsh -2 or gmsh -3");
  if (has_ending(name, {".toml"}))
    throw InputError(name, "this is a case, not a mesh", "give the file that its mesh.file names");
  if (trimmed(contents).starts_with('('))
    throw InputError(name, "this is Ansys Fluent's format, which shares the extension .msh with Gmsh's",
                     R"(save it in Gmsh's; meshio writes Fluent's unless it is given file_format="gmsh22")");
  const bool gmsh_reads_it = has_ending(name, {".unv", ".mesh", ".vtk", ".bdf", ".nas", ".med", ".cgns"});
  throw InputError(
      name, "this is neither a Gmsh file nor a Gambit neutral file",
      gmsh_reads_it ? "convert it: gmsh FILE -save -format msh41 -o NEW.msh"
                    : "save it in one of those, or try meshio convert --output-format gmsh22 FILE NEW.msh");
}

MeshDescription describe(std::string_view contents, const std::string& name) {
  const Scanner in(contents, name);
  const std::string_view first_word = in.peek();
  if (first_word.starts_with('$')) return describe(parse_gmsh(in));
  if (first_word == "CONTROL") return parse_gambit(in);
  refuse_format(contents, name);
}

}  // namespace

Mesh read_mesh(const std::filesystem::path& path, const Communicator& communicator,
               const std::vector<BoundaryPair>& periodic) {
  return distribute(communicator, [&] {
    // A statement of its own, so that the file's text is freed before the mesh is built.
    MeshDescription description = describe(read_mesh_file(path), path.string());
    description.periodic_boundaries = periodic;
    return Mesh(std::move(description));
  });
}

Mesh parse_mesh(std::string_view contents, const std::string& name) { return Mesh(describe(contents, name)); }

}  // namespace opflow
