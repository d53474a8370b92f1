// The distance from a boundary.
#include <opflow/solver/bind.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

double distance_error(const Discretization& dg, const std::string& boundary, const Expr& exact) {
  return dg.evaluate(maximum(abs(opflow::distance(boundary) - exact))).values()[0];
}

}  // namespace

TEST_CASE("the distance from a half of a box's side goes to its plane, or to its edge") {
  const Cells kind = GENERATE(Cells::Triangles, Cells::Quadrilaterals, Cells::Mixed2, Cells::Tetrahedra,
                              Cells::Hexahedra, Cells::Mixed3);
  CAPTURE(kind);
  MeshDescription box = describe({.kind = kind});
  name_faces(box, "half", [](const Point& at) { return at[0] == 0 && at[1] <= 0.5; });
  const Discretization dg(Mesh(box), 3, on_host());
  CHECK(distance_error(dg, "half", length(stack({x(), max(y() - 0.5, 0)}))) < 1e-13);

  // The faces are now warped within their plane.
  const Discretization bent(sample_mesh({.kind = kind, .form = Form::Curved}), 3, on_host());
  CHECK(distance_error(bent, "xmax", 1 - x()) < 1e-13);
}

TEST_CASE("the distance from the ends of a rod has a ridge in the middle") {
  MeshDescription rod = rough_description(1, 5);
  name_faces(rod, "ends", [](const Point& at) { return at[0] < 1e-9 || at[0] > 1 - 1e-9; });
  for (const DiscretizationOptions& options : backends())
    CHECK(distance_error(Discretization(Mesh(rod), 2, options), "ends", min(x(), 1 - x())) < 1e-13);
}

TEST_CASE("the distance follows a circle or a sphere, from inside and from outside") {
  const Cells kind = GENERATE(Cells::Mixed2, Cells::Tetrahedra, Cells::Hexahedra);
  CAPTURE(kind);
  const int dimension = dimension_of(kind);
  // A sector of the shell between the radii 1 and 4.
  const auto to_shell = [&](const Point& at) {
    const double radius = 1 + 3 * at[0], longitude = at[1], latitude = at[2];
    return Point{radius * std::cos(longitude) * std::cos(latitude),
                 radius * std::sin(longitude) * std::cos(latitude), radius * std::sin(latitude)};
  };
  const Discretization dg(Mesh(image_of(describe({.kind = kind}), to_shell, 4)), 4, on_host());
  const Expr radius = length(position(dimension));
  // The mesh's own error is 1e-5 of the radius or less, where chords would be off by 3e-2 of it.
  CHECK(distance_error(dg, "xmin", radius - 1) < 2e-5);
  CHECK(distance_error(dg, "xmax", 4 - radius) < 8e-5);
}

TEST_CASE("a distance from a boundary that the mesh lacks is refused") {
  const Discretization dg(box_mesh({.cells = {2, 2}}), 1, on_host());
  CHECK_THROWS_WITH(bind({{"d", opflow::distance("xmim")}}, dg), says("no boundary 'xmim'"));
}

}  // namespace opflow::test
