#include <opflow/solver/change_order.hpp>

#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/geometry.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// By a rule that is exact for the forms and orders below.
std::vector<double> element_integrals(const Discretization& dg, const Field& field) {
  return dg.evaluate(element_integral(on_quadrature(input("u"), 14)), {{"u", field}}).values();
}

}  // namespace

TEST_CASE("a lower order keeps each element's integral") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::General, Form::Curved);
  // A collocated element integrates with the interpolant of its Jacobian, which has degree 5 if it is curved.
  const int order = kind == Cells::Hexahedra && form == Form::Curved            ? 5
                    : kind == Cells::Hexahedra || kind == Cells::Quadrilaterals ? 3
                                                                                : 1;
  CAPTURE(kind, form, order);
  const Mesh mesh = sample_mesh({.kind = kind, .form = form, .cells = 3, .partly = true});
  const Discretization fine(mesh, order + 2, on_host()), coarse(mesh, order, on_host());
  const Field given = noise(fine, Shape{2}), kept = coarse.project(given);
  CHECK(distance(element_integrals(coarse, kept), element_integrals(fine, given)) < 1e-15);
  CHECK(change_order(mesh, given.values(), order + 2, order) == kept.values());
}

TEST_CASE("a field that goes up in order and down again is unchanged") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::General, Form::Curved);
  const int order = GENERATE(1, 2);
  CAPTURE(kind, form, order);
  const Mesh mesh = sample_mesh({kind, form});
  const Discretization coarse(mesh, order, on_host()), fine(mesh, 3, on_host());
  const Field given = noise(coarse), raised = fine.project(given);
  CHECK(distance(coarse.project(raised).values(), given.values()) < 1e-12);
}

TEST_CASE("on affine elements of every shape, what a lower order drops is orthogonal to what it keeps") {
  const Mesh mesh = sample_mesh({GENERATE(Cells::Mixed2, Cells::Mixed3)});
  const Discretization fine(mesh, 3, on_host()), coarse(mesh, 2, on_host());
  const Field given = noise(fine);
  const Fields fields{{"given", given},
                      {"kept", fine.project(coarse.project(given))},
                      {"any", fine.project(noise(coarse, {}, 2))}};
  const Expr dropped = input("given") - input("kept");
  CHECK(std::abs(fine.evaluate(integral(on_quadrature(dropped * input("any"), 6)), fields).value()) < 1e-15);
  CHECK(fine.evaluate(norm(dropped), fields).value() > 0.1);
}

TEST_CASE("a general hexahedron takes a number for each node to change its order, and no matrix") {
  const Mesh mesh = sample_mesh({GENERATE(Cells::Hexahedra, Cells::Mixed3), Form::General});
  const int block = mesh.blocks().size() > 1 ? 1 : 0;
  REQUIRE(mesh.blocks()[block].shape == ElementShape::hexahedron());
  REQUIRE(mesh.blocks()[block].curved() > 0);
  Conversion conversion{};
  add_order_change(conversion, mesh, block, 4, 3);
  CHECK(conversion.matrices.size() == 1);
  CHECK(std::ssize(conversion.shifts) == 125 * mesh.blocks()[block].curved());
}

TEST_CASE("distorted hexahedra have their volume at every order") {
  const Mesh mesh = sample_mesh({Cells::Hexahedra, GENERATE(Form::General, Form::Curved), 3});
  const Discretization dg(mesh, GENERATE(1, 2, 3), on_host());
  const std::vector<double> volumes = dg.evaluate(element_integral(1 + 0 * x())).values();
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    CHECK(volumes[e] == Approx(element_measure(mesh, e)).epsilon(1e-13));
}
