#include "support/catch.hpp"
#include "support/diffusion.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

int cycles_for(const Diffusion& problem, const Discretization& dg) {
  State state(dg, {{"u", 0}});
  return solve_steady(diffusion(problem), state, by_multigrid()).iterations;
}

/// It has many modes, so no solver meets it by luck.
Expr uneven_source() { return exp(x() * y()) * cos(5 * x()) + 1; }

}  // namespace

TEST_CASE("multigrid finds a harmonic function on every shape, straight or curved") {
  const auto [kind, form] = GENERATE(table<Cells, Form>({{Cells::Triangles, Form::Curved},
                                                         {Cells::Quadrilaterals, Form::Curved},
                                                         {Cells::Mixed2, Form::General},
                                                         {Cells::Tetrahedra, Form::General},
                                                         {Cells::Hexahedra, Form::Affine},
                                                         {Cells::Mixed3, Form::Affine}}));
  CAPTURE(kind, form);
  // Elements of order 2 hold a linear function if they are curved, and a quadratic one if affine.
  const Expr exact = form == Form::Affine ? x() * y() + z() : x() - 2 * y();
  State state({sample_mesh({kind, form}), 2, on_host()}, {{"u", 0}});
  const SolveReport report = solve_steady(diffusion({.value = exact}), state, by_multigrid());
  CHECK(largest_error(state, exact) < 1e-8);
  CHECK(report.iterations <= 25);
  CHECK(report.solver == "cg");
}

TEST_CASE("multigrid's iterations do not grow with the mesh, and at most double with a contrast") {
  const auto [element, most] = GENERATE(table<const char*, int>({{"simplex", 20}, {"quadrilateral", 12}}));
  CAPTURE(element);
  const auto square = [element = element](int cells) {
    return Discretization(box_mesh({.cells = {cells, cells}, .element = element}), 2, on_host());
  };
  const int coarse = cycles_for({.source = uneven_source()}, square(4));
  CHECK(coarse <= most);
  CHECK(cycles_for({.source = uneven_source()}, square(32)) <= most);
  // A good conductor that no boundary holds.
  const Expr island = max(abs(element_mean(x()) - 0.5), abs(element_mean(y()) - 0.5)) < 0.25;
  CHECK(cycles_for({.source = uneven_source(), .conductivity = where(island, 1e6, 1)}, square(24)) <=
        2 * most);
}

TEST_CASE("multigrid's iterations do not grow with the order") {
  const int order = GENERATE(1, 3, 6);
  CHECK(cycles_for({.source = uneven_source()}, {rough_box(2, 4), order, on_host()}) <= 25);
}

TEST_CASE(
    "multigrid solves along stacks of flat elements, with every viscous scheme, and in a GPU's layout") {
  const auto [element, scheme, mapping] = GENERATE(table<const char*, ViscousScheme, std::string>({
      {"simplex", ViscousScheme::InteriorPenalty, "host"},
      {"quadrilateral", ViscousScheme::Ldg, "host"},
      {"simplex", ViscousScheme::Br1, "host"},
      {"quadrilateral", ViscousScheme::InteriorPenalty, "host"},
      {"simplex", ViscousScheme::InteriorPenalty, "tiles"},
  }));
  CAPTURE(element, scheme, mapping);
  if (mapping != "host" && !has_opencl()) return;
  const Mesh strip = box_mesh({.cells = {5, 7}, .upper = {1, 0.014}, .element = element});
  State state({strip, 3, mapping == "host" ? on_host() : DiscretizationOptions{.mapping = mapping}},
              {{"u", 0}});
  const Operator rates = diffusion({.source = 6 * x(), .insulated = {"ymin", "ymax"}, .scheme = scheme});
  CHECK(solve_steady(rates, state, by_multigrid()).iterations <= 25);
  CHECK(largest_error(state, x() - pow(x(), 3)) < 1e-7);
}

TEST_CASE("multigrid bends a beam as Timoshenko's solution says") {
  // A unit load on the end of a cantilever of depth 2 and length 10, with E = 1000 and no lateral
  // contraction.
  const Expr u = input("u"), stress = 500 * (grad(u) + transpose(grad(u)));
  const Expr exact =
      stack({y() * (3 * x() * (20 - x()) + 2 * (y() * y() - 1)), -x() * (x() * (30 - x()) + 4)}) / 4000;
  const Expr free = stack({0, 0});
  const ConservationLaw law{.fields = {u},
                            .boundaries = {{"xmin", {{"u", exact}}}, {"xmax", {}}, {"default", {}}},
                            .viscous_flux = {{"u", stress}},
                            .boundary_viscous_flux = {{"xmax", {{"u", stack({0, 0.75 * (y() * y() - 1)})}}},
                                                      {"default", {{"u", free}}}},
                            .viscous_scheme = ViscousScheme::InteriorPenalty};
  State state({box_mesh({.cells = {30, 6}, .lower = {0, -1}, .upper = {10, 1}}), 3, on_host()},
              {{"u", free}});
  CHECK(solve_steady(right_hand_side(law), state, by_multigrid()).iterations <= 35);
  CHECK(largest_error(state, exact) < 1e-7);
}

TEST_CASE("multigrid keeps a free level, and finds one that an integral fixes") {
  const Expr u = input("u"), exact = x() * x() * (3 - 2 * x()) - 0.5, source = 12 * x() - 6;
  const Discretization dg(rough_box(2, 3), 3, on_host());
  State free(dg, {{"u", 2}}), fixed = free;
  CHECK(
      solve_steady(diffusion({.source = source, .insulated = {"default"}}), free, by_multigrid()).iterations <
      30);
  CHECK(largest_error(free, exact + 2) < 1e-7);
  const Operator levelled = diffusion({.source = source - integral(u), .insulated = {"default"}});
  CHECK(solve_steady(levelled, fixed, by_multigrid()).iterations < 30);
  CHECK(largest_error(fixed, exact) < 1e-7);
}

TEST_CASE("multigrid works in float32") {
  State state({rough_box(2, 4), 2, on_host(DType::Float32)}, {{"u", 0}});
  CHECK(solve_steady(diffusion({.value = x() * y()}), state, by_multigrid()).iterations < 40);
  CHECK(largest_error(state, x() * y()) < 1e-4);
}

TEST_CASE("multigrid refuses an equation that is not elliptic") {
  State state({rough_box(2, 2), 1, on_host()}, {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady({{"u", (x() - 0.4) * input("u") - 1}}, state, by_multigrid()),
                    says("elliptic") && says("'u'"));
}
