// Conditions and integrals on faces inside the mesh, and on seams.
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"
#include "support/interfaces.hpp"
#include "support/shapes.hpp"

namespace opflow::test {
namespace {

/// Sound that diffuses, between hard walls. The plate is a wall too, with a given pressure or with no
/// diffusion.
ConservationLaw damped_sound(int dimension, ViscousScheme scheme, bool insulated) {
  const Expr p = input("p"), u = input("u"), mirrored = u - 2 * dot(u, normal()) * normal();
  ConservationLaw law = acoustics(dimension);
  law.boundaries = {{"plate", {{"u", mirrored}, {"p", 2}}}, {"default", {{"u", mirrored}}}};
  law.viscous_flux.emplace("p", (1 + element_mean(x())) * grad(p));
  law.viscous_flux.emplace("u", grad(u));
  law.viscous_scheme = scheme;
  if (insulated) law.boundary_viscous_flux["plate"].emplace("p", 0);
  return law;
}

/// Bends the plane x = 1/2 and the elements around it.
Mesh bent(const MeshDescription& mesh, int order) {
  if (order == 1) return Mesh(mesh);
  return with_nodes(mesh, order, [&](const auto& corners, const double* weights) {
    Point point = blend(corners, weights, mesh.dimension);
    point[0] += 0.5 * point[0] * (1 - point[0]) * point[1] * (0.5 - point[1]) * (1 - point[1]);
    return point;
  });
}

/// Moments of the rates, for fields that jump on every face.
std::vector<double> moments_of_rates(const ConservationLaw& law, const Discretization& dg) {
  const int d = dg.mesh().dimension();
  const Expr rough = sin(9 * element_mean(dot(position(d), position(d)))) + x() * x();
  const Fields rates = bind(right_hand_side(law),
                            dg)({{"p", dg.interpolate(rough)}, {"u", dg.interpolate(rough * position(d))}});
  const Expr p = input("p"), u = input("u");
  return dg.evaluate(stack({norm(p), norm(u), integral(p * rough), integral(u[0] * rough)}), rates).values();
}

}  // namespace

TEST_CASE("a condition on faces inside the mesh acts as it does on a mesh that is cut there") {
  using enum ViscousScheme;
  const auto [d, order, scheme, insulated] = GENERATE(
      std::tuple{1, 1, Br1, false}, std::tuple{2, 1, Ldg, true}, std::tuple{2, 2, InteriorPenalty, false},
      std::tuple{3, 1, InteriorPenalty, true}, std::tuple{3, 2, Br1, false});
  CAPTURE(d, order, scheme);
  const auto half = [d = d](double from) {
    Box box{std::vector(d, 2), std::vector(d, 0.0), std::vector(d, 1.0)};
    box.cells[0] = 1;
    box.lower[0] = from;
    box.upper[0] = from + 0.5;
    return elements_of(box);
  };
  // The name has the left side as well.
  const auto named = [](const MeshDescription& mesh) {
    MeshDescription both = with_faces(with_faces(mesh, "plate", at_x(0.5)), "left", at_x(0));
    std::ranges::copy(both.faces[1].vertices, std::back_inserter(both.faces[0].vertices));
    return both;
  };
  const ConservationLaw law = damped_sound(d, scheme, insulated);
  const auto expected =
      moments_of_rates(law, {bent(named(together(half(0), half(0.5))), order), 2, on_host()});
  const Mesh mesh = bent(named(slab(d, 2, 0, 1)), order);
  for (const DiscretizationOptions& options : d == 2 ? backends() : std::vector{on_host()})
    CHECK(distance(moments_of_rates(law, {mesh, 2, options}), expected) < 1e-11 * magnitude(expected));
}

TEST_CASE("a wall between unlike shapes lets no sound through") {
  const Cells kind = GENERATE(Cells::Mixed2, Cells::Mixed3);
  MeshDescription mesh = describe({kind});
  name_faces(mesh, "plate", at_x(0.5));
  const Discretization dg(Mesh(mesh), 2, on_host());
  const int d = mesh.dimension;
  const Expr left = element_mean(x()) < 0.5;
  const Fields state{{"p", dg.evaluate(left * input("r"), {{"r", noise(dg)}})},
                     {"u", dg.interpolate(0 * position(d))}};
  const auto passed = [&](const ConservationLaw& law) {
    return dg.evaluate(maximum(where(left, 0, length(right_hand_side(law)["u"]))), state).value();
  };
  CHECK(passed(acoustics(d)) > 1);
  ConservationLaw walled = acoustics(d);
  walled.boundaries = {{"plate", {{"u", -input("u")}}}, {"default", {}}};
  CHECK(passed(walled) == 0);
}

TEST_CASE("named faces inside the mesh are ordinary ones unless a condition names them") {
  const Discretization named(Mesh(box_with_plate(2)), 2, on_host()),
      plain(Mesh(slab(2, 2, 0, 1)), 2, on_host());
  CHECK(moments_of_rates(acoustics(2), named) == moments_of_rates(acoustics(2), plain));

  const Discretization twice(Mesh(with_faces(box_with_plate(2), "sheet", at_x(0.5))), 1, on_host());
  CHECK_THROWS_WITH(twice.evaluate(jump(x(), {{"plate", {}}, {"sheet", {}}, {"default", {}}})),
                    says("covered twice"));
  CHECK_THROWS_WITH(twice.evaluate(integral(x(), "plat")), says("did you mean 'plate'"));
}

TEST_CASE("an integral over an interface takes one side, or both") {
  const int d = GENERATE(1, 2, 3);
  const Discretization dg(Mesh(box_with_plate(d)), 2, on_host());
  const Expr pressure = where(element_mean(x()) < 0.5, 5.0, 3.0), nx = normal()[0];
  const auto over = [&](const Expr& e, const char* name) { return dg.evaluate(integral(e, name)).value(); };
  CHECK(over(x(), "plate") == Approx(0.5));
  CHECK(over(x() * nx, "plate") == Approx(0.5));
  CHECK(over(pressure, "plate") == Approx(5));
  CHECK(over(x(), "plate:both") == Approx(1));
  CHECK(over(pressure * nx, "plate:both") == Approx(5 - 3));

  const Field trace = dg.evaluate(on_boundary(x(), "plate"));
  CHECK(distance(trace.values(), std::vector(trace.values().size(), 0.5)) < 1e-15);
  CHECK(dg.evaluate(integral(input("a")), {{"a", dg.field(trace.values(), trace.type())}}).value() ==
        Approx(0.5));
}

TEST_CASE("a name that runs through elements takes no condition, but one that leaves the mesh does") {
  const auto bound = [](const Point& from, const Point& to) {
    MeshDescription mesh = with_faces(slab(2, 2, 0, 1), "hot", at_x(0));
    for (const Point& end : {from, to}) {
      mesh.faces[0].vertices.push_back(std::ssize(mesh.vertices));
      mesh.vertices.push_back(end);
    }
    return bind({{"step", jump(x(), {{"hot", {}}, {"default", {}}})}}, {Mesh(mesh), 1, on_host()});
  };
  CHECK_THROWS_WITH(bound({0.4, 0.2}, {0.4, 0.4}), says("'hot' runs through elements, as at (0.4, 0.3)"));
  CHECK_THROWS_WITH(bound({0.5, 0.2}, {0.5, 0.4}), says("In Surface"));
  CHECK_NOTHROW(bound({0, 1}, {0, 2}));
  CHECK_NOTHROW(bound({0, 0.2}, {0, 0.4}));
}

TEST_CASE("a seam is a boundary only if a condition names it") {
  const MeshDescription hanging = together(slab(2, 1, 0, 0.5), slab(2, 2, 0.5, 1));
  const Discretization unnamed(Mesh(hanging), 1, on_host());
  CHECK_THROWS_WITH(bind(right_hand_side(acoustics(2)), unnamed),
                    says("seam") && says("at (0.5, ") && says("physical group"));

  const Discretization dg(Mesh(with_faces(hanging, "crack", at_x(0.5))), 1, on_host());
  const Expr u = input("u");
  ConservationLaw heat{.fields = {u}, .boundaries = {{"default", {}}}, .viscous_flux = {{"u", grad(u)}}};
  State state(dg, {{"u", where(element_mean(x()) < 0.5, 1.0, 0.0)}});
  const auto advance = [&] {
    Stepper(lsrk4(), right_hand_side(heat), automatic_step(heat)).advance(state, Steps{3});
  };
  CHECK_THROWS_WITH(advance(), says("seam") && says("'crack' by name"));
  heat.boundaries = {{"crack", {}}, {"default", {}}};
  advance();
  CHECK(state.evaluate({{"left", integral(u * (1 - x()))}}).at("left").value() == Approx(0.375));
}

TEST_CASE("periodic faces take no condition, and those without a partner no default") {
  const Discretization dg(box_mesh({.cells = {2, 2}, .periodic = {true, false}}), 1, on_host());
  CHECK_THROWS_WITH(dg.evaluate(jump(x(), {{"xmin", {}}, {"default", {}}})), says("'xmin' is periodic"));

  // The vertices of the two sides match, but the left one has another between them.
  MeshDescription mesh{.dimension = 2,
                       .vertices = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0.5}},
                       .elements = {0, 1, 4, 1, 2, 4, 2, 3, 4},
                       .periodic = {{{1, 0}, {2, 3}}}};
  CHECK_THROWS_WITH(bind(right_hand_side(acoustics(2)), {Mesh(mesh), 1, on_host()}),
                    says("faces that the other side lacks, as at (1, 0.5)"));

  // A name that has other faces too is for those.
  mesh = with_faces(slab(2, 1, 0, 1), "rim", [](const Point& p) { return p[0] + p[1] != 0; });
  const auto vertex = [&](const Point& p) {
    return std::ranges::find(mesh.vertices, p) - mesh.vertices.begin();
  };
  mesh.periodic = {{{vertex({1, 0}), vertex({0, 0})}, {vertex({1, 1}), vertex({0, 1})}}};
  const Discretization channel(Mesh(mesh), 1, on_host());
  const Expr step = jump(input("u"), {{"rim", {{"u", 0}}}, {"default", {}}});
  CHECK(channel.evaluate(integral(step), {{"u", channel.interpolate(1)}}).value() == Approx(1));
}

}  // namespace opflow::test
