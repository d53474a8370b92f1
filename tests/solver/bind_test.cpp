#include <future>
#include <numeric>

#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Values = std::vector<double>;
using Arguments = std::span<const Values>;

const Type kNumber(Domain::scalar(), Shape{});

}  // namespace

TEST_CASE("an operator is specialised by its arguments' types") {
  const Discretization dg(periodic_box(1, 2), 1, on_host());
  const BoundOperator twice = bind({{"r", 2 * input("a")}}, dg);
  for (int round = 0; round < 2; ++round)
    for (const Type& type :
         {Type(DType::Float32, Domain::volume(), Shape{}), Type(DType::Int8, Domain::faces(), Shape{}),
          Type(DType::Float64, Domain::element(), Shape{2}),
          Type(DType::Float64, Domain::scalar(), Shape{4})}) {
      const Field result = twice({{"a", dg.field(Values{1, 2, 3, 4}, type)}}).at("r");
      CHECK(result.type() == type);
      CHECK(result.values() == Values{2, 4, 6, 8});
    }
  CHECK(twice({{"a", 4}}).at("r").value() == 8);
  CHECK(twice({{"a", dg.field(Values{5}, kNumber)}}).at("r").value() == 10);
  CHECK_THAT(twice.explain({{"a", noise(dg)}}).types, says("result r: (float64, volume, [])"));
}

TEST_CASE("futures feed submissions, and neither inputs nor earlier results are overwritten") {
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    const Discretization dg(periodic_box(1, 50), 1, options);
    const Expr u = input("u");
    const BoundOperator next = bind({{"u", keep(u + 1, "between") + 1}, {"old", u}}, dg);
    std::vector<Future> chain{next.submit({{"u", dg.field(Values(100, 0.0))}})};
    for (int i = 1; i < 20; ++i) chain.push_back(next.submit({{"u", chain.back()["u"]}}));
    chain.back().get();
    for (int i = 0; i < 20; ++i) {
      CHECK(chain[i].ready());
      CHECK(chain[i]["old"].values() == Values(100, 2.0 * i));
      CHECK(chain[i]["u"].values() == Values(100, 2.0 * i + 2));
    }
  }
}

TEST_CASE("several threads may submit to one operator") {
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    const Discretization dg(periodic_box(1, 50), 1, options);
    const BoundOperator next = bind({{"u", keep(input("u") + 1, "between") + 1}}, dg);
    const auto count_from = [&](double start) {
      Field u = dg.field(Values(100, start));
      for (int i = 0; i < 50; ++i)
        u = i % 7 ? next.submit({{"u", u}})["u"] : dg.field(next({{"u", u}}).at("u").values());
      return u.values();
    };
    std::array<std::future<Values>, 4> threads;
    for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, count_from, 1000.0 * i);
    for (int i = 0; i < 4; ++i) CHECK(threads[i].get() == Values(100, 1000.0 * i + 100));
  }
}

TEST_CASE("later calls replay the first without allocating, and do not repeat what was hoisted") {
  const Discretization dg(periodic_box(2, 2), 2, on_host());
  const BoundOperator op = bind({{"r", div(exp(x()) * grad(input("u")))}}, dg);
  const Fields given{{"u", noise(dg)}};
  const Values first = op(given).at("r").values();
  const Statistics before = dg.statistics();
  CHECK(op(given).at("r").values() == first);
  CHECK(dg.statistics().allocations == before.allocations);
  CHECK(dg.statistics().kernel_launches - before.kernel_launches == op.explain(given).kernels);
  CHECK(before.kernel_launches > op.explain(given).kernels);
}

TEST_CASE("other instructions run while a host function does, and submit does not wait for it") {
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    // The slow function ends only after the caller has gone on, and the quick one has seen a kernel's result.
    std::promise<void> submitted, overtaken;
    const auto arrives = [](std::promise<void>& signal) {
      return signal.get_future().wait_for(std::chrono::seconds(60)) == std::future_status::ready;
    };
    const HostFunction slow{
        "slow", kNumber,
        [&](Arguments, std::span<double> out) { out[0] = arrives(submitted) && arrives(overtaken); }, 5};
    const HostFunction quick{"quick", kNumber, [&](Arguments in, std::span<double> out) {
                               out[0] = in[0][0] + in[1][0];
                               overtaken.set_value();
                             }};
    const Discretization dg(periodic_box(1, 2), 1, options);
    const Expr tripled = input("a") * 3;
    const BoundOperator op = bind({{"slow", call(slow, {})}, {"quick", call(quick, {tripled, tripled})}}, dg);
    const Future future = op.submit({{"a", 7}});
    CHECK_FALSE(future.ready());
    submitted.set_value();
    CHECK(future["slow"].value() == 1);
    CHECK(future["quick"].value() == 42);
    CHECK_THAT(op.explain({{"a", 7}}).schedule, says("start #") && says("await #"));
  }
}

TEST_CASE("a host function sees values as Field::values() gives them, on a boundary too") {
  const Discretization dg(rough_box(2, 3), 2, on_host());
  for (const Expr& e : {position(2), interior(position(2)), on_boundary(position(2), "xmax")}) {
    const Field field = dg.evaluate(e);
    Values expected = field.values();
    std::ranges::reverse(expected);
    const HostFunction reverse{"reverse", field.type(), [](Arguments in, std::span<double> out) {
                                 if (in.size() == 2 && in[1].size() == out.size())
                                   std::ranges::reverse_copy(in[1], out.begin());
                               }};
    CHECK(dg.evaluate(call(reverse, {on_boundary(1, "ymin"), e})).values() == expected);
    CHECK(dg.field(expected, field.type()).values() == expected);
  }
}

TEST_CASE("a host function's exception reaches whatever depends on it, and nothing else") {
  for (const DiscretizationOptions& options : backends()) {
    const Discretization dg(periodic_box(1, 2), 1, options);
    const HostFunction root{"root", kNumber, [](Arguments in, std::span<double> out) {
                              if (in[0][0] < 0) throw std::domain_error("negative");
                              out[0] = std::sqrt(in[0][0]);
                            }};
    const BoundOperator op = bind({{"r", call(root, {input("a") * 3})}}, dg);
    const Future failed = op.submit({{"a", -1}}), dependent = op.submit({{"a", failed["r"]}});
    CHECK_THROWS_AS(dependent.get(), std::domain_error);
    CHECK_THROWS_WITH(failed["r"].value(), "negative");
    CHECK(failed.ready());
    CHECK(op({{"a", 3}}).at("r").value() == 3);
  }
}

TEST_CASE("results outlive their operator and their discretization") {
  for (const DiscretizationOptions& options : backends()) {
    const Future future = bind({{"r", input("a") * 3}}, {periodic_box(1, 2), 1, options}).submit({{"a", 2}});
    CHECK(future["r"].value() == 6);
  }
}

TEST_CASE("mistakes in a call are named, with a fix") {
  const Discretization dg(periodic_box(2, 2), 1, on_host()), other(periodic_box(2, 2), 1, on_host());
  const BoundOperator op = bind({{"rate", div(input("flow"))}}, dg);
  CHECK_THROWS_WITH(op({{"flwo", noise(dg, Shape{2})}}),
                    says("'flow'") && says("bind_test.cpp:") && says("hint"));
  CHECK_THROWS_WITH(op({{"flow", noise(dg, Shape{3})}}), says("argument 'flow'") && says("[3]"));
  CHECK_THROWS_WITH(op({{"flow", noise(other, Shape{2})}}), says("another discretization"));
  const Future future = op.submit({{"flow", noise(dg, Shape{2})}});
  CHECK_THROWS_WITH(future["rat"], says("no result 'rat'") && says("'rate'"));
  CHECK_THROWS_WITH(future["rate"].value(), says("has 24 values"));
  CHECK_THROWS_WITH(dg.field(Values(5)), says("has 24 values here, but 5 were given"));
  CHECK_THROWS_AS(bind({{"r", z()}}, dg), TypeError);
  CHECK_THROWS_AS(Discretization(dg.mesh(), 9, on_host()), InputError);
  CHECK_THROWS_WITH(Discretization(dg.mesh(), 1, on_host(DType::Int32)), says("precision cannot be int32"));
  CHECK_THROWS_WITH(Discretization(dg.mesh(), 1, {.device = dg.device(), .mapping = "tile"}),
                    says("no mapping 'tile'") && says("'tiles'"));
}

TEST_CASE("a boundary that is misspelt, uncovered or covered twice is refused at bind") {
  const Mesh mesh({.dimension = 1,
                   .vertices = {{0}, {1}},
                   .elements = {0, 1},
                   .faces = {{"inlet", {0}}, {"outlet", {1}}, {"ends", {0, 1}}}});
  const Discretization dg(mesh, 1, on_host());
  const auto bind_with = [&](const Boundaries& conditions) {
    bind({{"r", jump(input("u"), conditions)}}, dg);
  };
  CHECK_THROWS_WITH(bind_with({{"inlte", {}}}), says("bind_test.cpp:") && says("'inlte'") && says("'inlet'"));
  CHECK_THROWS_WITH(bind_with({{"inlet", {}}}), says("1 boundary face has no condition") && says("'outlet'"));
  CHECK_THROWS_WITH(bind_with({{"inlet", {}}, {"ends", {}}}),
                    says("twice") && says("'inlet'") && says("'ends'"));
  CHECK_NOTHROW(bind_with({{"inlet", {}}, {"default", {}}}));
  CHECK_THROWS_WITH(bind({{"r", integral(1, "outlte")}}, dg), says("'outlte'") && says("'outlet'"));
  CHECK_THROWS_WITH(bind({{"r", in_region("core")}}, dg), says("no region 'core'"));
}
