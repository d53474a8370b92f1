#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Float32 resolves 0.03 and 0.25 here, and the meshes are 1 wide.
constexpr Point kMapCorner{-450000.3, 3950000.7, 12345.6};

/// A rough box from `corner`. With an order above 1 its elements are curved.
Mesh box_at(const Point& corner, int dimension, int order, double size = 1) {
  MeshDescription mesh = rough_description(dimension, 2);
  for (Point& vertex : mesh.vertices)
    for (int axis = 0; axis < dimension; ++axis) vertex[axis] = corner[axis] + size * vertex[axis];
  if (order == 1) return Mesh(std::move(mesh));
  return with_nodes(mesh, order, [=](const auto& corners, const double* weights) {
    Point point = blend(corners, weights, dimension);
    for (int a = 0; a <= dimension; ++a)
      for (int b = 0; b < a; ++b)
        point[0] += 0.2 * weights[a] * weights[b] * std::abs(corners[a][1] - corners[b][1]);
    return point;
  });
}

/// A float32 discretization gives what `wide` gives, to float32's rounding of values of size 1 to 10.
void check_like_float64(const Discretization& narrow, const Discretization& wide,
                        const std::vector<std::string>& formulas, const Fields& numbers) {
  NamedExprs results;
  for (const std::string& text : formulas) results.emplace_back(text, parse(text));
  const Operator op(results);
  const Fields found = bind(op, narrow)(numbers), expected = bind(op, wide)(numbers);
  for (const std::string& text : formulas) {
    CAPTURE(narrow.device().name(), text);
    CHECK(distance(found.at(text).values(), expected.at(text).values()) < 3e-5);
  }
}

}  // namespace

TEST_CASE("in float32, formulas of the coordinates keep their digits far from the origin") {
  const std::vector<std::string> formulas{
      "y - y0",
      "3950000.7 - y",
      "(y - y0) / (y1 - y0)",
      "y / 0.3 - y0 / 0.3",
      "exp(-length([x, y] - [x0, 3950001.1])^2)",
      "dot([x, y], [0.6, 0.8]) - (0.6 * x0 + 0.8 * y0)",
      "sin(2 * pi * y / 0.7) + cos(3 * x + 2 * y)",
      "imag(exp(complex(0, 1) * 5 * y))",
      "where(y < y1, 1, 2) + (x >= -450000.01)",
      "y < y0 + 0.4 + sin(x - x0) / 10",
      "y - max(y0, min(y, y1))",
      "y - where(x < x0 + 0.29, y0, y1)",
      "10 * y - where(x < x0 + 0.29, 39500001, 39500003)",
      "y < where(x < x0 + 0.29, inf(), -inf())",
      "(y + 0.01) % 0.37",
      "(y + 0.01) // 0.37 - y0 // 0.37",
      "y + 0.01 - floor(y + 0.01)",
      "element_mean(y) - y0",
      "element_mean(on_quadrature(y, 4)) - y0",
      "y - element_minimum(y)",
      "integral(y) / integral(1) - y0",
      "integral([x, y] * exp(x - x0))[1] / integral(exp(x - x0)) - y0",
      "maximum(on_boundary(y, 'ymin')) - y0",
      "keep(y, 'kept') - y0",
      "grad(2 * y - x)",
      "cast(y, float64) - y0",
      "integral(on_quadrature((y - y0)^2, 5))",
      "interior(y) - y0",
      "probe(y, [-449999.9, 3950001.2]) - y0",
  };
  const Fields numbers{{"x0", kMapCorner[0]}, {"y0", kMapCorner[1]}, {"y1", kMapCorner[1] + 0.31}};
  const int geometric_order = GENERATE(1, 2);
  const Mesh mesh = box_at(kMapCorner, 2, geometric_order);
  for (const DiscretizationOptions& options : backends({""}, DType::Float32))
    if (geometric_order == 1 || options.device.kind() == Device::Kind::Host)
      check_like_float64({mesh, 2, options}, {mesh, 2, on_host()}, formulas, numbers);
}

TEST_CASE("in float32, both sides of a face and boundary states keep their digits far from the origin") {
  const int dimension = GENERATE(1, 3);
  const Mesh mesh = box_at(kMapCorner, dimension, 1);
  const Expr u = input("u"), x0 = input("x0");
  const Boundaries sides{{"default", {{"u", sin(3 * (x() - x0))}}}};
  const Expr material = where(element_mean(x()) < x0 + 0.51, 3, 1);
  const auto rate = [&](DType precision) {
    const Discretization dg(mesh, 2, on_host(precision));
    return dg
        .evaluate(jump(material * u + element_mean(x()) - x0, sides),
                  {{"u", noise(dg)}, {"x0", kMapCorner[0]}})
        .values();
  };
  CHECK(distance(rate(DType::Float32), rate(DType::Float64)) < 1e-5);
}

TEST_CASE("in float32, formulas of the time keep their digits late in a run") {
  const std::vector<std::string> formulas{"t - t0",
                                          "exp(-(t - 86400000.25)^2)",
                                          "sin(2 * pi * (x - 3.4 * t))",
                                          "sin(x + t^2 / t0)",
                                          "(x - c * t) % 1.3",
                                          "exp(-(t - t0 - x / c)^2)",
                                          "where(t > t0 + 0.2 and t < t0 + 0.4, x, 0)"};
  const Fields numbers{{"t", 86400000.3}, {"t0", 86400000}, {"c", 1.7}};
  const Mesh mesh = rough_box(1, 4);
  for (const DiscretizationOptions& options : backends({""}, DType::Float32))
    check_like_float64({mesh, 3, options}, {mesh, 3, on_host()}, formulas, numbers);
}

TEST_CASE("a float32 run is as accurate far away and late as at the origin") {
  constexpr double kLate = 1e7;
  const Expr u = input("u"), wave = sin(2 * pi() * (x() - t()));
  const Boundaries sides{{"xmin", {{"u", wave}}}, {"xmax", {}}};
  const Expr upwind = normal() * avg(u, sides) + jump(u, sides) / 2;
  for (const DiscretizationOptions& options : backends({""}, DType::Float32)) {
    const Discretization dg(box_mesh({.cells = {8}, .lower = {kMapCorner[1]}, .upper = {kMapCorner[1] + 1}}),
                            5, options);
    State state(dg, {{"u", wave}}, {}, kLate);
    Stepper(lsrk4(), {{"u", weak_div(u) - lift(upwind)}}, 0.002).advance(state, kLate + 0.1);
    // The discretization's own error is 1e-6.
    CHECK(state.evaluate(norm(u - wave)).value() < 1e-5);
  }
}

TEST_CASE("subtracting offsets leaves a formula of fields as it is written, and hoisted") {
  const Discretization dg(box_at(kMapCorner, 2, 1), 2, on_host(DType::Float32));
  const Expr u = input("u"), level = input("level");
  const Fields arguments{{"u", dg.interpolate(1e5)}, {"level", 1e5}};
  CHECK(dg.evaluate(maximum(u - level + 0x1p-20), arguments).value() == 0x1p-20);
  CHECK_THAT(bind({{"rate", u * sin(y() - 3950000.7)}}, dg).explain(arguments).instructions,
             says("once, from the mesh alone"));
}

TEST_CASE("probes are found on small elements far from the origin, on the boundary too") {
  constexpr double kSize = 0.01;
  const Mesh mesh = box_at(kMapCorner, 2, GENERATE(1, 2), kSize);
  const Discretization dg(mesh, 2, on_host());
  for (int i = 0; i <= 10; ++i) {
    // The last lies on the upper side, and is one rounding off it.
    const double north = std::nextafter(kMapCorner[1] + kSize * i / 10, HUGE_VAL);
    const Expr found = probe(y() - north, stack({kMapCorner[0] + 0.037 * kSize * (i + 5), north}));
    CHECK(dg.evaluate(found).value() == Approx(0).margin(1e-8));
  }
}

TEST_CASE("in float32, a material that jumps on a face has its two values there, far from the origin") {
  const double y0 = kMapCorner[1];
  const Discretization dg(box_mesh({.cells = {2, 10}, .lower = {0, y0}, .upper = {1, y0 + 1}}), 3,
                          on_host(DType::Float32));
  for (const Expr& level : {Expr(y0 + 0.3), input("y0") + 0.3}) {
    const Expr material = where(y() < level, 7800, 1000);
    const Fields found =
        bind({{"mass", integral(material)}, {"step", maximum(jump(material, {{"default", {}}}))}},
             dg)({{"y0", y0}});
    CHECK(found.at("mass").value() == Approx(0.3 * 7800 + 0.7 * 1000));
    CHECK(found.at("step").value() == 6800);
  }
}
