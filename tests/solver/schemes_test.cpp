// What the schemes promise on quadrilaterals, hexahedra, prisms, pyramids and their mixtures.
#include <opflow/core/expr/across.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

/// Each shape has more than a range of straight elements, besides its curved ones.
Mesh with_all_groups(Cells kind) {
  const int dimension = dimension_of(kind);
  const auto bent_below = [&](Point point) {
    const double depth = std::max(1.0 / 6 - point[1], 0.0);
    point[0] += depth * point[0] * (1 - point[0]) * (1 + point[2]);
    return point;
  };
  return Mesh(image_of(describe({.kind = kind, .cells = dimension == 2 ? 12 : 6}), bent_below));
}

Fields gas_around_a_stream(const Discretization& dg, double roughness) {
  const auto around = [&](double mean, const Shape& shape, unsigned seed) {
    return dg.evaluate(mean + roughness * input("r"), {{"r", noise(dg, shape, seed)}});
  };
  return {{"rho", around(1, {}, 1)},
          {"m", around(0.3, {dg.mesh().dimension()}, 2)},
          {"energy", around(3, {}, 3)}};
}

void check_constants_and_totals(const ConservationLaw& law, const Discretization& dg) {
  const BoundOperator rates_of = bind(right_hand_side(law), dg);
  for (const auto& [name, rate] : rates_of(gas_around_a_stream(dg, 0)))
    CHECK(magnitude(rate.values()) < 1e-10);
  for (const auto& [name, rate] : rates_of(gas_around_a_stream(dg, 0.1)))
    CHECK(magnitude(dg.evaluate(integral(input("r")), {{"r", rate}}).values()) <
          1e-14 * magnitude(rate.values()));
}

/// What the pressure and the velocity of noise add to the energy of sound in a unit time.
std::pair<double, double> powers(const ConservationLaw& law, const Discretization& dg) {
  Fields all{{"p", noise(dg)}, {"u", noise(dg, Shape{dg.mesh().dimension()}, 2)}};
  for (const auto& [name, rate] : bind(right_hand_side(law), dg)(all)) all.emplace("d" + name, rate);
  return {dg.evaluate(parse("sum(p * mass(dp))"), all).value(),
          dg.evaluate(parse("sum(dot(u, mass(du)))"), all).value()};
}

void check_energy(const Discretization& dg) {
  ConservationLaw law = acoustics(dg.mesh().dimension());
  const auto [upwind_p, upwind_u] = powers(law, dg);
  CHECK(upwind_p + upwind_u < -0.1);

  law.wave_speed = Expr(0);
  const auto [of_p, of_u] = powers(law, dg);
  CHECK(std::abs(of_p) > 1e-4);
  CHECK(std::abs(of_p + of_u) < 1e-12);

  // Derivatives in rhs are taken as fluxes are.
  ConservationLaw sources = law;
  sources.flux.clear();
  sources.rhs = {{"p", -div(input("u"))}, {"u", -grad(input("p"))}};
  const auto [from_div, from_grad] = powers(sources, dg);
  CHECK(std::abs(from_div - of_p) + std::abs(from_grad - of_u) < 1e-12);

  // A viscous flux changes nothing in how the other is taken.
  law.viscous_flux.emplace("p", 1e-30 * grad(input("p")));
  CHECK(powers(law, dg).first == Approx(of_p).margin(1e-12).epsilon(0));
}

}  // namespace

TEST_CASE("on every shape a constant state stays constant, and totals are conserved") {
  const Specimen shape = GENERATE(from_range(other_shapes(kAnyForm, /*periodic=*/true)));
  const auto [order, quadrature, viscous] =
      GENERATE(table<int, int, bool>({{1, 0, false}, {2, 0, true}, {2, 6, false}}));
  CAPTURE(shape, order, quadrature);
  ConservationLaw law = euler(shape.dimension);
  law.quadrature = quadrature;
  if (viscous) law.viscous_flux.emplace("energy", 0.01 * grad(input("energy") / input("rho")));
  check_constants_and_totals(law, {shape.mesh(2), order, on_host()});
}

TEST_CASE("on every shape sound gains no energy, and with a central flux loses none") {
  const Specimen shape = GENERATE(from_range(other_shapes(kAnyForm)));
  const int order = GENERATE(1, 3);
  CAPTURE(shape, order);
  check_energy({shape.mesh(2), order, on_host()});
}

TEST_CASE("the same holds between curved and straight elements") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Mixed2, Cells::Hexahedra, Cells::Mixed3);
  CAPTURE(kind);
  const Discretization dg(with_all_groups(kind), dimension_of(kind) == 2 ? 3 : 1, on_host());
  REQUIRE(dg.evaluate(any(is_straight()) && !all(is_straight())).value() == 1);
  check_energy(dg);
}

TEST_CASE("exterior gives the neighbour's value of what depends on its shape or its group") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Mixed2, Cells::Mixed3);
  const Discretization dg(with_all_groups(kind), kind == Cells::Mixed3 ? 1 : 2, on_host());
  const Fields given{{"u", noise(dg)}};
  const Expr u = input("u");
  for (const Expr& a : {where(is_straight(), u, 2 * u), mode_degree() * u, mass(u),
                        inverse_mass(u) * element_volume(), exponential_filter(u, 0, 2) + u}) {
    CAPTURE(kind, to_string(a));
    const Field stored = dg.evaluate(a, given);
    const Boundaries same{{"default", {}}};
    const std::vector<double> expected = dg.evaluate(exterior(input("a"), same), {{"a", stored}}).values();
    CHECK(distance(dg.evaluate(exterior(a, same), given).values(), expected) < 1e-14 * magnitude(expected));
  }
}

TEST_CASE("a grid takes the polynomial through an operator's result") {
  const Specimen shape = GENERATE(from_range(other_shapes({Form::General})));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(2), 2, on_host());
  const Fields given{{"u", noise(dg)}};
  for (const Expr& a : {mass(input("u")), inverse_mass(input("u")), grad(input("u"))}) {
    const std::vector<double> expected =
        dg.evaluate(on_quadrature(input("a"), 4), {{"a", dg.evaluate(a, given)}}).values();
    CHECK(distance(dg.evaluate(on_quadrature(a, 4), given).values(), expected) < 1e-13 * magnitude(expected));
  }
}

TEST_CASE("the two sides of a face agree on its area, its normal and which of them is forward") {
  const Specimen shape = GENERATE(from_range(other_shapes(kNotAffine, /*periodic=*/true)));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(2), 2, on_host());
  const auto size = [&](const Expr& e) { return magnitude(dg.evaluate(e).values()); };
  const Expr forward = where(Expr(Op::FacesForward, {}, {}, {}), 1.0, 0.0), n = normal();
  CHECK(size(forward + across(forward) - 1) == 0);
  CHECK(size(face_area() - across(face_area())) < 1e-14);
  CHECK(size(n + across(n)) < 1e-13);
  CHECK(size(on_quadrature(n, 5) + across(on_quadrature(n, 5))) < 1e-13);
}

TEST_CASE("sums over faces count each point once") {
  // At order 2 a triangle has 6 nodes and a square 9. Their rules of degree 2 have 3 and 4 points.
  const auto [kind, triangles, squares] =
      GENERATE(table<Cells, int, int>({{Cells::Prisms, 2, 3}, {Cells::Pyramids, 4, 1}}));
  const Discretization dg(sample_mesh({kind}), 2, on_host());
  const Fields given{{"one", dg.interpolate(1)}};
  const auto value = [&](const char* text) { return dg.evaluate(parse(text), given).value(); };
  CHECK(value("maximum(element_sum(interior(one)))") == 6 * triangles + 9 * squares);
  CHECK(value("sum(interior(one))") == (6 * triangles + 9 * squares) * dg.mesh().element_count());
  CHECK(value("maximum(element_sum(on_quadrature(interior(one), 2)))") ==
        Approx(3 * triangles + 4 * squares));
}

TEST_CASE("generated kernels interpolate on unlike faces, leave out padding, and weigh curved elements") {
  if (!has_opencl()) return;
  const auto [kind, form, mapping] = GENERATE(table<Cells, Form, const char*>({
      {Cells::Prisms, Form::General, "lanes"},
      {Cells::Pyramids, Form::Affine, "tiles"},
      {Cells::Mixed2, Form::General, "tiles"},
      {Cells::Quadrilaterals, Form::Curved, "lanes"},
  }));
  CAPTURE(kind, mapping);
  const Mesh mesh = sample_mesh({kind, form});
  const Expr e = parse(
      "lift(on_quadrature(interior(u^2), 5)) + element_sum(interior(u)) + sin(3 * x) * "
      "inverse_mass(mass(u) * exponential_filter(u, 0, 2)) + grad(u)[1]");
  const auto values = [&](const Discretization& dg) { return dg.evaluate(e, {{"u", noise(dg)}}).values(); };
  const std::vector<double> expected = values({mesh, 2, on_host()});
  CHECK(distance(values({mesh, 2, {.mapping = mapping}}), expected) < 1e-13 * magnitude(expected));
}

TEST_CASE("in float32, general elements keep their digits far from the origin") {
  const Cells kind = GENERATE(Cells::Hexahedra, Cells::Mixed3);
  const Mesh mesh(image_of(describe({kind, Form::General}), [](const Point& point) {
    return Point{point[0], point[1] + 3950000.7, point[2]};
  }));
  const Discretization narrow(mesh, 2, on_host(DType::Float32)), wide(mesh, 2, on_host());
  for (const char* text :
       {"y - 3950000.7", "grad(2 * y - x)", "element_mean(on_quadrature(y, 5)) - 3950001"}) {
    CAPTURE(kind, text);
    CHECK(distance(narrow.evaluate(parse(text)).values(), wide.evaluate(parse(text)).values()) < 2e-4);
  }
}

TEST_CASE("what needs one count of nodes is refused on a mixture") {
  const Discretization dg(sample_mesh({Cells::Mixed2}), 1, on_host());
  for (const char* text : {"nodal_values(x)", "apply_matrix(x, identity(3))"})
    CHECK_THROWS_WITH(dg.evaluate(parse(text)), says("triangles and quadrilaterals") && says("one shape"));
}

TEST_CASE("an element that folds at a low order is refused by its number") {
  // The second arc widens outward, so that the quadrilateral on its corners is not convex.
  MeshDescription mesh{.dimension = 2, .geometric_order = 4, .vertex_counts = {4}};
  const Matrix& points = lattice(ElementShape::quadrilateral(), 4).points;
  for (const double turn : {0.0, 0.7}) {
    const auto at = [&](const ReferenceCoordinates& r) {
      const double radius = 1 + r[0] / 2, angle = r[1] * (0.5 + turn * r[0]);
      return Point{radius * std::cos(angle) + 5 * turn, radius * std::sin(angle), 0};
    };
    for (int k = 0; k < 4; ++k) {
      mesh.elements.push_back(std::ssize(mesh.vertices));
      mesh.vertices.push_back(at(ElementShape::quadrilateral().vertex(k)));
    }
    for (int i = 0; i < points.rows; ++i)
      mesh.curved_nodes.push_back(at(ElementShape::quadrilateral().coordinates(points, i)));
  }
  const Mesh arcs(mesh);
  CHECK_THROWS_WITH(Discretization(arcs, 1, on_host()), says("element 1") && says("raise the order"));
  CHECK_NOTHROW(Discretization(arcs, 4, on_host()));
}

}  // namespace opflow::test
