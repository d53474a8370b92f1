#include <opflow/solver/change_order.hpp>

#include <opflow/core/mesh/blocks.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::vector<double> element_means(const Discretization& dg, const Field& field) {
  return dg.evaluate(element_mean(input("u")), {{"u", field}}).values();
}

}  // namespace

TEST_CASE("a lower order keeps each element's mean, and so any constant") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::General, Form::Curved);
  const int order = GENERATE(1, 2);
  CAPTURE(kind, form, order);
  const Mesh mesh = sample_mesh({.kind = kind, .form = form, .cells = 3, .partly = true});
  const Discretization fine(mesh, 3, on_host()), coarse(mesh, order, on_host());
  const Field given = noise(fine, Shape{2}), kept = coarse.project(given);
  CHECK(distance(element_means(coarse, kept), element_means(fine, given)) < 1e-14);
  CHECK(change_order(mesh, given.values(), 3, order) == kept.values());
  CHECK(distance(coarse.project(fine.interpolate(3)).values(), coarse.interpolate(3).values()) < 1e-13);
}

TEST_CASE("a field that goes up in order and down again is unchanged, if both orders integrate it exactly") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  CAPTURE(kind);
  // A general hexahedron's Jacobian has degree 2, and Lobatto's rule of order 3 reaches degree 5.
  const Mesh mesh = sample_mesh({kind, Form::General});
  const Discretization coarse(mesh, 3, on_host()), fine(mesh, 4, on_host());
  const Field given = noise(coarse), raised = fine.project(given);
  CHECK(distance(element_means(fine, raised), element_means(coarse, given)) < 1e-14);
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
