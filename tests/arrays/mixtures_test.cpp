// Arrays and users' kernels, where elements or faces differ in their numbers of points.
#include <numeric>

#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/arrays/reduction.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("unlike elements or faces share one axis of an array", "[oclgrind]") {
  for (const DiscretizationOptions& options : backends({"lanes", "tiles"})) {
    CAPTURE(options.mapping);
    const auto check = [&](const Discretization& dg, const Domain& domain, Array::Extents extents) {
      CAPTURE(to_string(domain));
      extents.push_back(5);
      std::vector<double> values(
          std::reduce(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies()));
      std::iota(values.begin(), values.end(), 1);
      const Array array = to_array(dg, dg.field(values, {domain, Shape{5}}));
      CHECK(array.extents() == extents);
      CHECK(array.values<double>() == values);
      CHECK(to_field(dg, array, {domain, Shape{5}}).values() == values);
    };
    // 100 triangles and 50 quadrilaterals.
    const Discretization mixed(sample_mesh({.kind = Cells::Mixed2, .cells = 10}), 2, options);
    check(mixed, Domain::volume(), {100 * 6 + 50 * 9});
    check(mixed, Domain::boundary("ymin"), {10 * 3});
    const Discretization prisms(sample_mesh({Cells::Prisms}), 2, options);
    check(prisms, Domain::faces(), {16 * (3 * 9 + 2 * 6)});
    if (options.device.kind() != Device::Kind::Host) continue;
    check(mixed, Domain::element(), {150});
    check(mixed, Domain::faces(3), {(100 * 3 + 50 * 4) * 2});
    check(prisms, Domain::volume(), {16, 18});
    check(prisms, Domain::boundary("zmax"), {8 * 6});
  }
}

TEST_CASE("a reduction or a scan takes each point of a mixture once, with its element's value") {
  const Reduction total("u * e", "a + b", 0);
  const Scan running("u * e", "a + b", 0);
  for (const DiscretizationOptions& options : backends())
    for (const Expr& u : {input("u"), interior(input("u"))}) {
      const bool is_host = options.device.kind() == Device::Kind::Host;
      if (!is_host && u == input("u")) continue;
      const Discretization dg(sample_mesh({is_host ? Cells::Mixed3 : Cells::Prisms}), 2, options);
      const Expr e = input("e");
      const Fields given{{"u", noise(dg)}, {"e", noise(dg, Domain::element(), 2)}};
      const Fields found = bind({{"terms", u * e},
                                 {"total", call(total, {{"u", u}, {"e", e}}).begin()->second},
                                 {"running", call(running, {{"u", u}, {"e", e}}).begin()->second}},
                                dg)(given);
      std::vector<double> sums = found.at("terms").values();
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      CHECK(distance(found.at("running").values(), sums) < 1e-12);
      CHECK(found.at("total").value() == Approx(sums.back()).margin(1e-12));
    }
}

TEST_CASE("a loop kernel with one subscript takes all points, on any mesh") {
  const LoopKernel reverse("{[i]: 0 <= i < n}", "b[i] = a[n - 1 - i]");
  const Discretization dg(sample_mesh({GENERATE(Cells::Triangles, Cells::Prisms, Cells::Mixed3)}), 2,
                          on_host());
  for (const Expr& a : {x() + 2 * y(), x() + normal()[1], element_mean(x())}) {
    const Field given = dg.evaluate(a),
                found = dg.evaluate(call(reverse, {{"a", input("a")}})["b"], {{"a", given}});
    std::vector<double> expected = given.values();
    std::ranges::reverse(expected);
    CHECK(found.type() == given.type());
    CHECK(found.values() == expected);
  }
}

TEST_CASE("on a mixture, a loop kernel has an axis for all points, and then the tensor's") {
  const Discretization dg(sample_mesh({Cells::Mixed2}), 2, on_host());
  const Fields given{{"v", dg.interpolate(position(2))}, {"u", dg.interpolate(x())}};
  const LoopKernel swap("{[i,c]: 0 <= i < n and 0 <= c < 2}", "b[i,c] = v[i,1 - c]");
  CHECK(dg.evaluate(call(swap, {{"v", input("v")}})["b"], given).values() ==
        dg.interpolate(stack({y(), x()})).values());
  const LoopKernel add("{[i,c]: 0 <= i < n and 0 <= c < 2}", "b[i] = sum(c, v[i,c])");
  const Expr stated = call(add, {{"v", input("v")}}, {.results = {{"b", Domain::volume()}}})["b"];
  CHECK(dg.evaluate(stated, given).values() == dg.interpolate(x() + y()).values());
  CHECK_THROWS_WITH(dg.evaluate(call(add, {{"v", input("v")}})["b"], given), says("has the extents"));
  const LoopKernel by_element("{[e,i]: 0 <= e < elements and 0 <= i < nodes}", "b[e,i] = u[e,i] - u[e,0]");
  CHECK_THROWS_WITH(dg.evaluate(call(by_element, {{"u", input("u")}})["b"], given),
                    says("elements differ in their numbers of points") && says("u[i]"));
}
