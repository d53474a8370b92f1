#include <opflow/core/base/collectives.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/linear/dense_matrix.hpp>

#include "comparing.hpp"
#include "support/interfaces.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

int occurrences(const std::string& text, const std::string& word) {
  int count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

/// Reads across faces an argument, a derivative, values by element, other dtypes and data of the mesh.
Fields across_faces(const Discretization& dg) {
  const int d = dg.mesh().dimension();
  const Boundaries same{{"default", {}}};
  const Expr u = input("u"), v = input("v"), flag = input("flag"), count = input("count"), n = normal();
  const Fields arguments{{"u", dg.interpolate(ripple(d) + element_mean(x()))},
                         {"v", dg.interpolate(element_mean(ripple(d)) * position(d))},
                         {"flag", dg.evaluate(element_mean(ripple(d)) > 0.1)},
                         {"count", dg.evaluate(cast(1000.5 * element_mean(ripple(d)), DType::Int32))}};
  const Expr rate = lift(jump(u, same) + dot(n, jump(grad(u), same)) + exterior(v[d - 1], same));
  const Operator op{{"rate", rate},
                    {"mixed", where(exterior(flag, same), exterior(count, same), -1) + 0 * interior(u)},
                    {"sizes", exterior(element_volume(), same) * interior(u)},
                    {"hoisted", jump(element_mean(exp(x())), same) * interior(u)},
                    {"twice", lift(jump(rate, same) / norm(rate))},
                    {"integral", integral(rate * rate * position(d))},
                    {"largest", maximum(rate)},
                    {"counted", sum(count * count)},
                    {"any", any(rate > 0)},
                    {"all", all(rate > 0)}};
  const BoundOperator bound = bind(op, dg);
  bound(arguments);  // What is exchanged only once has to last.
  return bound(arguments);
}

}  // namespace

TEST_CASE("operators that read across faces match the serial result") {
  check_like_serial(in_parts({.cells = {9}, .periodic = {true}}), 3, across_faces);
  check_like_serial(in_parts({.cells = {3, 2, 3}, .periodic = {true, false, true}}), 2, across_faces);
  check_like_serial(cut(rough_box(2, 16)), 2, across_faces);
  check_like_serial(cut(rough_box(3, 3)), 3, across_faces);
  check_like_serial(cut(periodic_box(2, 1)), 2, across_faces);
}

TEST_CASE("a plate takes its condition, and a seam is refused, wherever the parts meet") {
  const auto compute = [](const Discretization& dg) {
    const Expr u = input("u");
    const Boundaries sides{{"plate", {{"u", -u}}}, {"default", {}}};
    return bind({{"rate", lift(jump(u, sides) + dot(normal(), jump(grad(u), sides)))},
                 {"front", integral(u * normal(), "plate")},
                 {"both", integral(u, "plate:both")}},
                dg)({{"u", dg.interpolate(ripple(2) + element_mean(x()))}});
  };
  check_like_serial(cut(Mesh(box_with_plate(2))), 2, compute);
  const MeshDescription hanging = together(slab(2, 2, 0, 0.5), slab(2, 3, 0.5, 1));
  CHECK_THROWS_WITH(compute({cut(Mesh(with_faces(hanging, "plate", at_x(0)))).part, 1, on_host()}),
                    says("seam"));
  check_like_serial(cut(Mesh(with_faces(hanging, "plate", at_x(0.5)))), 2, compute);
}

TEST_CASE("float32 and complex values travel too") {
  const auto compute = [](const Discretization& dg) {
    const Expr step = jump(input("z"));
    return bind({{"rate", lift(step)}, {"sum", sum(step * step)}},
                dg)({{"z", dg.interpolate(complex(element_mean(x()), y()))}});
  };
  const Meshes meshes = in_parts({.cells = {3, 3}, .periodic = {true}});
  check_like_serial(meshes, 2, compute);
  check_like_serial(meshes, 2, compute, on_host(DType::Float32), 1e-6);
}

TEST_CASE("curved meshes match the serial result, also where a rank has no curved element") {
  check_like_serial(cut(bent_box(2, 14, 2)), 2, across_faces);
  check_like_serial(cut(disk(1, 3)), 3, across_faces);
}

TEST_CASE("reductions and probes are global, and a rank may have no elements or no boundary") {
  const int cells = GENERATE(2, 12);
  const Meshes meshes = in_parts({.cells = {cells, 1}});
  check_like_serial(meshes, 2, [](const Discretization& dg) {
    const Expr u = 1 + x() * y() + element_mean(x());
    const std::vector given(3 * dg.mesh().boundaries().front().members.size(), 2.0);
    const Field left = dg.field(given, Domain::boundary("xmin"));
    CHECK(left.values() == given);
    return bind({{"least", minimum(u)},
                 {"largest", maximum(-u)},
                 {"wall", integral(u, "xmax")},
                 {"copied", integral(input("left"), "xmin")},
                 {"between elements", probe(u, stack({0.5, 0.5}))},
                 {"corner", probe(u, stack({1.0, 1.0}))}},
                dg)({{"left", left}});
  });
  const Discretization dg(meshes.part, 1, on_host());
  CHECK_THROWS_WITH(dg.evaluate(probe(x(), stack({2.0, 0.0}))), says("outside the mesh"));
  const Discretization finer(meshes.part, 2, on_host());
  CHECK(finer.evaluate(integral(input("u")), {{"u", finer.project(dg.interpolate(x()))}}).value() ==
        Approx(0.5));
}

TEST_CASE("an extreme is NaN if any rank has a NaN, and infinities are kept") {
  const Discretization dg(box_mesh({.cells = {2 * world().size()}}, world()), 1, on_host());
  const Expr u = input("u");
  const BoundOperator extremes = bind({{"least", minimum(u)}, {"largest", maximum(u)}}, dg);
  for (int odd = 0; odd < world().size(); ++odd) {
    const Fields found =
        extremes({{"u", dg.field(std::vector{1.0, 1.0, 1.0, world().rank() == odd ? NAN : 1.0})}});
    CHECK(std::isnan(found.at("least").value()));
    CHECK(std::isnan(found.at("largest").value()));
  }
  CHECK(extremes({{"u", dg.field(std::vector(4, -HUGE_VAL))}}).at("largest").value() == -HUGE_VAL);
}

TEST_CASE("values on points are whole on every rank, and their sum is not multiplied") {
  const Discretization dg(box_mesh({.cells = {4}}, world()), 1, on_host());
  const Field values = dg.field(std::vector{1.0, 2.0, 4.0}, Domain::points("sensors", 3));
  CHECK(dg.evaluate(sum(input("a")), {{"a", values}}).value() == 7);
}

TEST_CASE("only the face values that are read travel, in one message, while the interior is computed") {
  // Each rank has a run of segments on a ring, so two faces to other ranks.
  const Profiler profiler;
  const Discretization dg(box_mesh({.cells = {200 * world().size()}, .periodic = {true}}, world()), 4,
                          on_host());
  const BoundOperator bound = bind({{"r", lift(jump(input("v")[2]) + jump(input("u")))}}, dg);
  const Fields arguments{{"u", noise(dg)}, {"v", noise(dg, Shape{3})}};
  const Explanation text = bound.explain(arguments);
  CHECK(occurrences(text.instructions, "exchange") == 1);
  CHECK_THAT(text.instructions, says(world().size() == 2 ? "rank 1, bytes 32" : "rank 2, bytes 32"));
  CHECK_THAT(text.schedule, says("start #0 exchange\nrun the interior of #1 flux batch\nawait #0 exchange\n"
                                 "run the rim of #1"));

  bound(arguments);
  const Profile profile = profiler.profile();
  std::vector<std::string> kinds(profile.instructions.size());
  std::ranges::transform(profile.instructions, kinds.begin(), &Profile::Instruction::kind);
  kinds.resize(4);
  CHECK(kinds == std::vector<std::string>{"exchange, pack", "flux batch, interior", "exchange, unpack",
                                          "flux batch, rim"});
  CHECK(std::ranges::count(profile.names, "messages of an exchange") == 1);
}

TEST_CASE("mistakes that only some ranks can see are reported by all") {
  const Discretization dg(box_mesh({.cells = {12, 1}}, world()), 1, on_host());
  CHECK_THROWS_WITH(dg.evaluate(jump(x(), {{"xmin", {}}, {"ymin", {}}, {"ymax", {}}})),
                    says("1 boundary face has no condition, on 'xmax'"));
  const HostFunction total{
      "total", {Domain::scalar(), Shape{}}, [](auto /*given*/, auto out) { out[0] = 1; }};
  CHECK_THROWS_WITH(dg.evaluate(call(total, {x()})), says("sees only this rank's elements"));
  CHECK_THROWS_WITH(Discretization(dg.mesh(), world().rank() == 1 ? 2 : 1, on_host()),
                    says("ranks 0 and 1 differ"));
}

TEST_CASE("generated kernels match the serial result", "[.opencl]") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles");
  CAPTURE(mapping);
  const auto compute = [](const Discretization& dg) {
    const Expr v = input("v"), rate = lift(jump(v, {{"default", {}}})) + v;
    const Expr size = exterior(input("size"), {{"default", {}}});
    const Expr first = keep(rate + lift(size * interior(v)), "first"),
               again = lift(jump(first, {{"default", {}}}));
    const std::int64_t count = dg.mesh().element_count(), each = std::int64_t{3} * dg.nodes_per_element();
    std::vector<double> values(count * each), sizes(count);
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
      sizes[i / each] = values[i] = std::sin(dg.mesh().original_index(i / each) * each + i % each);
    return bind({{"again", again}, {"sum", sum(again * again)}, {"any", any(again > 0)}},
                dg)({{"v", dg.field(values, Shape{3})}, {"size", dg.field(sizes, Domain::element())}});
  };
  check_like_serial(cut(rough_box(2, 24)), 2, compute, {.mapping = mapping});
  const Mesh triangle(
      MeshDescription{.dimension = 2, .vertices = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, .elements = {0, 1, 2}});
  check_like_serial(cut(triangle), 2, compute, {.mapping = mapping});
  if (mapping == "lanes") check_like_serial(cut(bent_box(2, 20, 2)), 2, compute, {.mapping = mapping});
}

TEST_CASE("a dense matrix is refused for unknowns that are spread over the ranks") {
  const Discretization dg(box_mesh({.cells = {6}, .periodic = {true}}, world()), 1, on_host());
  const Expr u = input("u");
  CHECK_THROWS_WITH(dense_matrix(bind({{"r", lift(jump(u))}}, dg), {{"u", {}}}), says("spread over"));
  CHECK(dense_matrix(bind({{"r", u + sum(u)}}, dg), {{"u", Domain::points("pair", 2)}}).values ==
        std::vector{2.0, 1.0, 1.0, 2.0});
}
