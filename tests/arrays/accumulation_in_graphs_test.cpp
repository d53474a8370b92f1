#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/scheduler/call.hpp>
#include <opflow/solver/device_impl.hpp>

#include "affine.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// The host's, as if it were a small device whose kernels take fewer work-items than it promises.
class CrampedProcessor : public Processor {
 public:
  CrampedProcessor(std::size_t local_bytes, int largest_group) : largest_group_(largest_group) {
    traits_.local_bytes = local_bytes;
  }

  const DeviceTraits& traits() const override { return traits_; }
  Capacity capacity() const override { return host_.capacity(); }
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override { return host_.allocate(bytes); }
  void write(Buffer& buffer, std::size_t at, std::span<const std::byte> bytes) override {
    host_.write(buffer, at, bytes);
  }
  void read(const Buffer& buffer, std::size_t at, std::span<std::byte> bytes) override {
    host_.read(buffer, at, bytes);
  }
  std::unique_ptr<Event> mark() override { return host_.mark(); }
  std::unique_ptr<Loaded> load(const code::Procedure& procedure) override {
    return std::make_unique<Kernel>(*this, procedure);
  }

  int launched_group = 0;

 private:
  struct Kernel : Loaded {
    Kernel(CrampedProcessor& on, const code::Procedure& procedure)
        : on(on), group_size(procedure.group_size()), loaded(on.host_.load(procedure)) {}
    int largest_group() const override { return on.largest_group_; }
    void launch(const Groups& groups, std::span<const Argument> arguments) override {
      on.launched_group = std::max(on.launched_group, group_size);
      loaded->launch(groups, arguments);
    }

    CrampedProcessor& on;
    int group_size;
    std::unique_ptr<Loaded> loaded;
  };

  Processor& host_ = Device::find("host").impl().processor();
  DeviceTraits traits_ = host_.traits();
  int largest_group_;
};

}  // namespace

TEST_CASE("reductions and scans are instructions between others", "[oclgrind]") {
  const Reduction peak({{"height", "u", "max(a.height, b.height)", "-inf()"},
                        {"place", "p", "where(b.height > a.height, b.place, a.place)", 0}});
  const Expr u = input("u"), place = stack({x(), y()});
  const ByName<Expr> top = call(peak, {{"u", -pow(length(place - stack({0.25, 0.5})), 2) + u}, {"p", place}},
                                {.name = "peak", .priority = 3});
  const Expr area_before = call(Scan("v", "a + b", 0, {.exclusive = true}), {{"v", element_volume()}});
  const Operator op{{"place", 2 * top["place"]}, {"height", top["height"]}, {"before", 32 * area_before}};

  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    const Discretization dg(box_mesh({.cells = {4, 4}}), 2, options);
    const BoundOperator bound = bind(op, dg);
    const Fields found = bound({{"u", 7.0}});
    CHECK(distance(found.at("place").values(), {0.5, 1}) < 1e-14);
    CHECK(found.at("height").value() == Approx(7));
    CHECK(found.at("before").type() == Type(DType::Float64, Domain::element(), Shape{}));
    CHECK(distance(found.at("before").values(), counting<double>(32)) < 1e-13);
    CHECK_THAT(bound.explain({{"u", 7.0}}).instructions, says("reduction, priority 3") && says("scan"));
  }
}

TEST_CASE("a call with one result is an operand like any other") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  const Expr u = input("u");
  const Fields given{{"u", dg.interpolate(x())}};
  const Reduction top("v", "max(a, b)", "-inf()");
  const LoopKernel triple("{[e,i]: 0<=e<elements and 0<=i<nodes}", "b[e,i] = 3 * a[e,i]");
  CHECK(dg.evaluate(integral(u - call(top, {{"v", u}})), given).value() == Approx(-0.5));
  CHECK(dg.evaluate(integral(grad(call(triple, {{"a", u}}))), given).value() == Approx(3));
}

TEST_CASE("in a graph, an element's value or a number goes with each node") {
  const Discretization dg(box_mesh({.cells = {3000}}), 2, on_host(DType::Float32));
  const Field weights = dg.field(counting<double>(3000), Domain::element());
  const NamedExprs arguments{{"w", input("w")}, {"c", input("c")}, {"nodes", x()}};
  const Field sums =
      dg.evaluate(call(Scan("cast(c * w, int64)", "a + b"), arguments), {{"w", weights}, {"c", 2.0}});
  CHECK(sums.type() == Type(DType::Int64, Domain::volume(), Shape{}));
  CHECK(sums.values().back() == 3 * 2999 * 3000);
  CHECK(dg.evaluate(call(Reduction("index / 2", "max(a, b)", 0), {{"nodes", x()}})).type().dtype ==
        DType::Float32);
}

TEST_CASE("explain counts the operations and accesses of a scan") {
  const Discretization dg(box_mesh({.cells = {5}}), 1, on_host());
  const Expr scanned =
      call(Scan("c * u * w", "max(a, b)", 0), {{"u", input("u")}, {"w", input("w")}, {"c", input("c")}});
  const Fields arguments{
      {"u", dg.interpolate(x())}, {"w", dg.evaluate(element_volume())}, {"c", dg.evaluate(sum(x()))}};
  CHECK_THAT(
      bind(Operator{{"s", scanned}}, dg).explain(arguments).instructions,
      says("10 entries in tiles of") && says("float64 *: 2 * entries\n") && says("float64 max: entries\n") &&
          says("float64 uniform loads: 2 * entries\n") && says("float64 consecutive loads: 2 * entries\n") &&
          says("float64 scattered loads: 2 * entries\n") && says("float64 consecutive stores: entries\n"));
}

TEST_CASE("a call in a graph is typed with the graph") {
  const Reduction products("p * q", "a + b", 0);
  const Expr p = input("p", {DType::Float32, Shape{2}}), q = input("q", {DType::Complex64, Shape{}});
  const Operator op{{"total", call(products, {{"p", p}, {"q", q}})}};
  CHECK(op.result_types().at("total") == Type(DType::Complex64, Domain::scalar(), Shape{2}));

  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  CHECK_THROWS_WITH(dg.evaluate(call(products, {{"p", grad(x())}, {"q", normal()}})),
                    says("accumulation_in_graphs_test.cpp:") && says("'q' is on faces"));
  CHECK_THROWS_WITH(call(products, {{"p", p}}), says("uses 'q'"));
  CHECK_THROWS_WITH(call(products, {{"p", p}, {"q", q}, {"p", q}}), says("'p' is given twice"));
  CHECK_THROWS_WITH(call(Reduction(1, "a + b", 0), {}), says("no argument"));
}

TEST_CASE("a call may state the types of its results") {
  const Discretization dg(box_mesh({.cells = {150}}), 1, on_host());
  const auto count = [&](const CallOptions& options) {
    return dg.evaluate(call(Reduction("v", "a + b", 0), {{"v", cast(x() > -1, DType::UInt8)}}, options))
        .value();
  };
  CHECK(count({}) == 300);
  CHECK(count({.results = {{"value", DType::UInt8}}}) == 300 - 256);
  CHECK_THROWS_AS(count({.results = {{"value", Shape{2}}}}), TypeError);
  CHECK_THROWS_WITH(count({.results = {{"valeu", {}}}}), says("did you mean 'value'?"));
}

TEST_CASE("groups shrink to what the local memory and the built kernels allow") {
  const auto [local_bytes, largest_group, expected] =
      GENERATE(table<std::size_t, int, int>({{32'768, 48, 32}, {1024, 256, 8}, {16, 256, 1}}));
  CrampedProcessor processor(local_bytes, largest_group);
  const Device host = Device::find("host");
  const AffineMaps maps(5000);
  const Array c(maps.c, host), m(maps.m, host), orbit(DType::UInt32, {5000}, host), factors = orbit.copy();

  const Expr called = call(Scan(affine_members()), {{"c", input("c")}, {"m", input("m")}})["c"];
  const PlainArray list{{DType::UInt32, Domain::points("list", 5000), Shape{}}, {5000}};
  const auto prepared =
      called.attribute().as<Called>().callable->prepare({processor, {list, list}, {list, list}});
  std::vector<std::unique_ptr<Loaded>> loaded;
  for (const code::Procedure& procedure : prepared->procedures()) loaded.push_back(processor.load(procedure));
  prepared->set_up(std::move(loaded));
  const auto buffer = [](const Array& array) { return array.impl().buffer.get(); };
  prepared->launch(std::vector<const Buffer*>{buffer(c), buffer(m)},
                   std::vector{buffer(factors), buffer(orbit)});

  CHECK(processor.launched_group == expected);
  CHECK(std::ranges::equal(orbit.values<std::uint32_t>(),
                           std::span<const std::uint32_t>(maps.orbit()).subspan(1)));
}
