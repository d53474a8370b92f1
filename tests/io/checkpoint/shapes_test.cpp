// Checkpoints on meshes that are not of simplices alone.
#include <hdf5.h>

#include <opflow/core/base/files.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/files.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

State through_file(const State& state, const Mesh& mesh, int order) {
  const ScratchFolder folder;
  write_checkpoint(folder.path() / "state.h5", state);
  return read_checkpoint(folder.path() / "state.h5", Discretization(mesh, order, on_host()));
}

/// A rectangle from x = 0 to 2 between two triangles. In the file, the right one comes first.
MeshDescription rectangle_between_triangles() {
  return {.dimension = 2,
          .vertices = {{0, 0}, {2, 0}, {2, 1}, {0, 1}, {3, 0}, {-1, 0}},
          .elements = {1, 4, 2, 0, 1, 2, 3, 5, 0, 3},
          .vertex_counts = {3, 4, 3}};
}

std::vector<double> dataset(const std::filesystem::path& path, const char* name) {
  const hdf5::Handle file = hdf5::open_file(path), found(H5Dopen2(file, name, H5P_DEFAULT));
  std::vector<double> values(H5Dget_storage_size(found) / sizeof(double));
  H5Dread(found, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  return values;
}

}  // namespace

TEST_CASE("on every shape, a restart continues bit for bit with the method's history") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  CAPTURE(kind);
  const Mesh mesh = sample_mesh({kind, Form::Curved});
  const Discretization dg(mesh, 2, on_host());
  const auto advance = [&](State& state, int steps) {
    const Operator rates = right_hand_side(acoustics(mesh.dimension()));
    return Stepper(adams_bashforth(2), rates, 1e-4).advance(state, Steps{steps});
  };
  State whole(dg, {{"p", sin(5 * x() + y())}, {"u", position(mesh.dimension())}}), half = whole;
  advance(whole, 4);
  advance(half, 2);
  State rest = through_file(half, mesh, 2);
  CHECK(advance(rest, 4).rhs_evaluations == 2);
  CHECK(rest["p"].values() == whole["p"].values());
  CHECK(rest["u"].values() == whole["u"].values());
}

TEST_CASE("elements of every shape may come back shuffled, turned and mirrored, and at a higher order") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::General, Form::Curved);
  CAPTURE(kind, form);
  // Of degree 4 in the reference coordinates, and unlike any of its mirror images.
  const Expr exact =
      pow(x() + 0.3 * y() - (dimension_of(kind) == 3 ? 0.7 * z() : 0), form == Form::Curved ? 2 : 4);
  const State state({sample_mesh({.kind = kind, .form = form, .turned = false}), 4, on_host()},
                    {{"u", exact}});
  const State again = through_file(state, sample_mesh({kind, form}), kind == Cells::Mixed3 ? 4 : 5);
  CHECK(distance(again["u"].values(), again.discretization().interpolate(exact).values()) < 1e-12);
}

TEST_CASE("a mixture has its arrays once for each shape, in the order of the mesh file") {
  const ScratchFolder folder;
  const auto file = folder.path() / "state.h5";
  write_checkpoint(file, State({Mesh(rectangle_between_triangles()), 1, on_host()}, {{"u", 10 * x()}}));
  CHECK(dataset(file, "/shapes/triangles/fields/u") == std::vector<double>{20, 30, 20, -10, 0, 0});
  CHECK(dataset(file, "/shapes/quadrilaterals/fields/u") == std::vector<double>{0, 20, 0, 20});
  CHECK(dataset(file, "/shapes/quadrilaterals/corners") == std::vector<double>{0, 0, 2, 0, 2, 1, 0, 1});
  CHECK(dataset(file, "/shapes/quadrilaterals/nodes") ==
        std::vector<double>{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0});
}

TEST_CASE("a file has the lowest version that covers its shapes") {
  const auto version_with = [](const char* element) {
    const ScratchFolder folder;
    const auto file = folder.path() / "state.h5";
    write_checkpoint(file,
                     State({box_mesh({.cells = {1, 1}, .element = element}), 1, on_host()}, {{"u", 3}}));
    CHECK(dataset(file, "/fields/u").at(0) == 3);
    return hdf5::attribute<std::int64_t>(hdf5::open_file(file), "opflow_checkpoint_version");
  };
  CHECK(version_with("simplex") == 1);
  CHECK(version_with("quadrilateral") == 2);
}

TEST_CASE("a mesh with other shapes is refused, and so is a mixture with a corner moved") {
  const State state({Mesh(rectangle_between_triangles()), 1, on_host()}, {{"u", 1}});
  CHECK_THROWS_WITH(through_file(state, box_mesh({.cells = {3, 1}, .element = "quadrilateral"}), 1),
                    says("another mesh: 2 triangles + 1 quadrilateral there, and 3 quadrilaterals here"));
  MeshDescription moved = rectangle_between_triangles();
  moved.vertices[5][0] = -2;
  CHECK_THROWS_WITH(
      through_file(state, Mesh(moved), 1),
      says("element 3 has the corners (-1, 0) (0, 0) (0, 1) there, and (-2, 0) (0, 0) (0, 1) here"));
}

TEST_CASE("a changed byte in a mixture's file is refused, unless nothing reads it") {
  const ScratchFolder folder;
  const Discretization dg(Mesh(rectangle_between_triangles()), 1, on_host());
  const State state(dg, {{"u", x()}});
  write_checkpoint(folder.path() / "state.h5", state);
  const std::string bytes = read_file(folder.path() / "state.h5");
  int refused = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 13) {
    CAPTURE(i);
    std::string changed = bytes;
    changed[i] ^= 0x10;
    try {
      const State again = read_checkpoint(folder.write("changed.h5", changed), dg);
      CHECK(again["u"].values() == state["u"].values());
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), says("changed.h5: ") && says("damaged"));
      ++refused;
    }
  }
  CHECK(refused > 100);
}
