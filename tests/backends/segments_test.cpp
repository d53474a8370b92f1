// Arrays with a segment for each shape: where their values lie, and what neighbours read of them.
#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/scheduler/profile.hpp>

#include "support/across.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// The two sides of a face agree on its points, and so on any continuous field. Seven components lie in runs
/// of every length, whose offsets depend on the neighbour's shape.
void check_meetings(const Discretization& dg) {
  const int d = dg.mesh().dimension();
  std::vector<Expr> entries;
  entries.reserve(7);
  for (int c = 0; c < 7; ++c) entries.push_back(position(d)[c % d] / (1 + c));
  const Expr v = input("v"), inside = interior(v), on_grid = on_quadrature(inside[d - 1] + inside[0] / 3, 4);
  const Fields found = bind({{"nodes", exterior(v, {{"default", {}}}) - inside},
                             {"face nodes", across(2 * inside) - 2 * inside},
                             {"grid", across(on_grid) - on_grid}},
                            dg)({{"v", dg.interpolate(stack(entries))}});
  // Coordinates reach 60, and distinct points are at least 0.01 apart.
  for (const auto& [name, difference] : found) {
    CAPTURE(name);
    CHECK(magnitude(difference.values()) < (dg.precision() == DType::Float64 ? 1e-11 : 1e-4));
  }
}

/// The positions of one face's nodes, which are those of its element that lie on it.
std::vector<double> face_positions(const Discretization& dg, const std::vector<double>& at_nodes,
                                   std::int64_t e, int face) {
  const ElementShape shape = dg.mesh().shape(e);
  const std::vector<double> weights = dg.reference_nodes(e);
  std::vector<double> found;
  for (int node = 0; node < dg.nodes_per_element(e); ++node) {
    double on_face = 0;
    for (int k = 0; k < shape.face(face).vertices(); ++k)
      on_face += weights[node * shape.vertices() + shape.face_vertex(face, k)];
    const auto point = at_nodes.begin() + (dg.first_node(e) + node) * shape.dimension();
    if (on_face > 1 - 1e-12) found.insert(found.end(), point, point + shape.dimension());
  }
  return found;
}

}  // namespace

TEST_CASE("any two shapes meet point to point, on any faces and in any orientation") {
  const std::vector<ElementShape> shapes = ElementShape::all(GENERATE(2, 3));
  for (const ElementShape one : shapes)
    for (const ElementShape other : shapes) {
      const bool lack_common_face = one.dimension() == 3 && one.is_always_affine() && other.is_tensor();
      if (other < one || lack_common_face) continue;
      CAPTURE(one.name(), other.name());
      check_meetings({Mesh(all_meetings(one, other)), 3, on_host()});
    }
}

TEST_CASE("generated kernels find their neighbours among other shapes", "[oclgrind]") {
  if (!has_opencl()) return;
  const auto [kind, mapping, precision] = GENERATE(table<Cells, const char*, DType>({
      {Cells::Mixed3, "tiles", DType::Float32},
      {Cells::Mixed2, "lanes", DType::Float64},
      {Cells::Hexahedra, "mma", DType::Float64},
  }));
  CAPTURE(kind, mapping);
  check_meetings({sample_mesh({kind}), 2, {.precision = precision, .mapping = mapping}});
}

TEST_CASE("across() obeys its identities on every shape and mixture") {
  const int seed = GENERATE(range(0, 12));
  const Discretization dg(sample_mesh({kOtherCells[seed % 6], static_cast<Form>((seed + seed / 6) % 3)}),
                          1 + seed % 3, on_host());
  check_across(dg, seed);
}

TEST_CASE("values go element after element, each with its own nodes and faces") {
  const Cells kind = GENERATE(Cells::Mixed2, Cells::Prisms, Cells::Mixed3);
  const Mesh mesh = sample_mesh({kind});
  const int d = mesh.dimension();
  const Discretization dg(mesh, 2, on_host());
  std::vector<double> at_nodes;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    CHECK(dg.first_node(e) * d == std::ssize(at_nodes));
    const std::vector<double> weights = dg.reference_nodes(e);
    const int vertices = mesh.vertex_count(e);
    for (int i = 0; i < dg.nodes_per_element(e) * d; ++i) {
      double& coordinate = at_nodes.emplace_back();
      for (int k = 0; k < vertices; ++k)
        coordinate += weights[i / d * vertices + k] * mesh.vertex(e, k)[i % d];
    }
  }
  CHECK(dg.node_count() * d == std::ssize(at_nodes));
  CHECK(dg.total_node_count() == dg.node_count());
  CHECK(distance(dg.interpolate(position(d)).values(), at_nodes) < 1e-14);

  std::vector<double> on_faces, on_side;
  const std::vector<std::int64_t>& side =
      std::ranges::find(mesh.boundaries(), d == 2 ? "ymax" : "zmax", &Group::name)->members;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (int face = 0; face < mesh.shape(e).faces(); ++face) {
      const std::vector<double> own = face_positions(dg, at_nodes, e, face);
      on_faces.insert(on_faces.end(), own.begin(), own.end());
      if (std::ranges::binary_search(side, e * mesh.faces_per_element() + face))
        on_side.insert(on_side.end(), own.begin(), own.end());
    }
  const Fields given{{"p", dg.field(at_nodes, Shape{d})},
                     {"f", dg.field(on_faces, {Domain::faces(), Shape{d}})}};
  const Expr trace = interior(input("p"));
  CHECK(dg.evaluate(trace, given).values() == on_faces);
  CHECK(dg.evaluate(on_boundary(trace, d == 2 ? "ymax" : "zmax"), given).values() == on_side);
  // Kernels also compute on the padding of smaller faces, which has to hold the right values for that.
  CHECK(dg.evaluate(maximum(length(input("f") - trace)), given).value() == 0);
}

TEST_CASE("a mixture has no one count of nodes") {
  const Discretization dg(sample_mesh({Cells::Mixed2}), 2, on_host());
  CHECK_THROWS_WITH(dg.nodes_per_element(),
                    says("triangles and quadrilaterals") && says("nodes_per_element(0)"));
  CHECK_THROWS_WITH(dg.reference_nodes(), says("reference_nodes(0)"));
  CHECK(dg.nodes_per_element(0) == 6);
  CHECK(dg.nodes_per_element(5) == 9);
  CHECK(dg.first_node(6) == 4 * 6 + 2 * 9);
  CHECK_THROWS_WITH(dg.nodes_per_element(6), says("no element 6"));
  CHECK_THROWS_WITH(dg.first_node(-1), says("no element -1"));
  CHECK_THROWS_WITH(dg.field(std::vector(36, 0.0)), says("has 42 values"));
}

TEST_CASE("a host function sees the values of a mixture as a user does") {
  const Discretization dg(sample_mesh({Cells::Mixed3}), 2, on_host());
  for (const Expr& e : {x(), element_volume(), x() + normal()[2], on_quadrature(x() + normal()[2], 3),
                        on_boundary(x(), "zmin")}) {
    const Field field = dg.evaluate(e);
    std::vector<double> seen, counted(field.values().size());
    std::iota(counted.begin(), counted.end(), 1);
    const HostFunction count{"count", field.type(), [&](auto in, std::span<double> out) {
                               seen = in[0];
                               std::iota(out.begin(), out.end(), 1);
                             }};
    CHECK(dg.evaluate(call(count, {input("f")}), {{"f", field}}).values() == counted);
    CHECK(seen == field.values());
  }
}

TEST_CASE("probes and projections keep a polynomial on every shape", "[oclgrind]") {
  const auto [kind, mapping] = GENERATE(table<Cells, std::string>({{Cells::Mixed3, "host"},
                                                                   {Cells::Hexahedra, "host"},
                                                                   {Cells::Mixed2, "lanes"},
                                                                   {Cells::Mixed2, "tiles"}}));
  if (mapping != "host" && !has_opencl()) return;
  CAPTURE(kind, mapping);
  // On general hexahedra alone, a lower order keeps the integral as it measures it, and not the polynomial.
  const Mesh mesh = sample_mesh({kind, kind == Cells::Hexahedra ? Form::Affine : Form::General});
  const int d = mesh.dimension();
  DiscretizationOptions options = mapping == "host" ? on_host() : DiscretizationOptions{.mapping = mapping};
  const Discretization host(mesh, 2, on_host()), same(mesh, 2, options), finer(mesh, 3, options);
  options.precision = DType::Float32;
  const Discretization single(mesh, 2, options);
  const Expr formula = stack({x() * y(), 1 - position(d)[d - 1], y() * y()});
  const Field given = host.interpolate(formula), fine = finer.project(same.project(given));
  CHECK(distance(fine.values(), Discretization(mesh, 3, on_host()).interpolate(formula).values()) < 1e-13);
  CHECK(distance(single.project(fine).values(), given.values()) < 2e-7);

  std::vector<Expr> probes;
  std::vector<double> expected;
  for (int i = 0; i < 100; ++i) {
    const Point at{i / 99.0, i * 37 % 100 / 99.0, i * 61 % 100 / 99.0};
    probes.push_back(probe(input("u")[i % 3], stack({at.begin(), at.begin() + d})));
    expected.push_back(std::array{at[0] * at[1], 1 - at[d - 1], at[1] * at[1]}[i % 3]);
  }
  CHECK(distance(finer.evaluate(stack(probes), {{"u", fine}}).values(), expected) < 1e-12);
}

TEST_CASE("an element's own matrix has as many columns as the element has nodes", "[oclgrind]") {
  const Discretization dg(sample_mesh({Cells::Mixed2}), 1,
                          GENERATE(from_range(backends({"lanes", "tiles"}))));
  const Fields given{{"m", noise(dg, Shape{4})}, {"a", noise(dg, {}, 2)}};
  const std::vector<double> m = given.at("m").values(), a = given.at("a").values();
  std::vector<double> expected;
  for (std::int64_t e = 0; e < dg.mesh().element_count(); ++e)
    for (std::int64_t row = dg.first_node(e); row < dg.first_node(e + 1); ++row)
      expected.push_back(std::inner_product(a.begin() + dg.first_node(e), a.begin() + dg.first_node(e + 1),
                                            m.begin() + 4 * row, 0.0));
  CHECK(distance(dg.evaluate(dot(input("m"), padded_nodal_values(input("a"))), given).values(), expected) <
        1e-14);
}

TEST_CASE("an explanation counts each shape's work, and a profile adds it up") {
  const Discretization dg(sample_mesh({Cells::Mixed2}), 2, on_host());
  const BoundOperator op = bind({{"twice", 2 * input("u")}}, dg);
  const Fields given{{"u", noise(dg)}};
  CHECK_THAT(op.explain(given).instructions, says("on triangles:") && says("6 * elements") &&
                                                 says("on quadrilaterals:") && says("9 * elements"));
  const Profiler profiler;
  op(given);
  const Profile::Instruction row = profiler.profile().instructions.at(0);
  CHECK(row.flops == 42);
  CHECK(row.bytes == 42 * 16);
}

TEST_CASE("the host takes hexahedra of the highest order to a grid and back") {
  const Discretization dg(box_mesh({.cells = {2, 1, 1}, .element = "hexahedron"}), 8, on_host());
  const Expr u = input("u"), flux = on_quadrature(u, 20) * stack({1, 2, 3});
  const Expr divergence =
      lift(dot(on_quadrature(interior(u), 20) * stack({1, 2, 3}), normal())) - weak_div(flux);
  const Fields found = bind(
      {{"same", project(on_quadrature(u, 20)) - u}, {"slope", divergence - dot(grad(u), stack({1, 2, 3}))}},
      dg)({{"u", noise(dg)}});
  CHECK(magnitude(found.at("same").values()) < 1e-13);
  // Derivatives of noise reach a thousand.
  CHECK(magnitude(found.at("slope").values()) < 1e-10);
}
