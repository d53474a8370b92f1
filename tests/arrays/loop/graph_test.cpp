#include "running.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr const char* kNodes = "{[e,i,j]: 0<=e<elements and 0<=i,j<nodes}";

}  // namespace

TEST_CASE("a loop kernel is an instruction of an operator") {
  const Discretization dg(rough_box(2, 2), 2, GENERATE(from_range(backends())));
  const LoopKernel kernel =
      LoopKernel(kNodes, "let top = maximum(j, u[e,j]); gap[e,i] = s*(top - u[e,i]); peak[e] = top")
          .split("e", 4, Group0, Local0);
  const Expr u = 2 * input("u"), s = input("s");
  const auto called = call(kernel, {{"u", u}, {"s", s}}, {.name = "gaps"});
  const BoundOperator bound = bind(Operator{{"gap", grad(called["gap"])},
                                            {"peak", called["peak"]},
                                            {"same gap", grad(s * (element_maximum(u) - u))},
                                            {"same peak", element_maximum(u)}},
                                   dg);
  const Fields arguments{{"u", noise(dg)}, {"s", 0.5}};
  const Fields results = bound(arguments);
  // Derivatives of values below 2, on elements of width 1/2.
  CHECK(distance(results.at("gap").values(), results.at("same gap").values()) < 1e-12);
  CHECK(results.at("peak").values() == results.at("same peak").values());
  const std::string instructions = bound.explain(arguments).instructions;
  CHECK_THAT(instructions, says("gaps") && says("float64 max: elements*nodes"));
}

TEST_CASE("in an operator, arguments do not change and results start as zeros") {
  const Discretization dg(periodic_box(1, 2), 1, GENERATE(from_range(backends())));
  const LoopKernel kernel(kNodes, "u, b: [elements, nodes]; u[e,k] += 10; b[e,0] = sum(j, u[e,j])");
  const auto called = call(kernel, {{"u", input("u")}, {"k", 1}});
  const BoundOperator bound =
      bind(Operator{{"u", called["u"]}, {"b", called["b"]}, {"old", 1 * input("u")}}, dg);
  for (int repeat = 0; repeat < 2; ++repeat) {
    const Fields results = bound({{"u", dg.field(Reals{1, 2, 3, 4})}});
    CHECK(results.at("u").values() == Reals{1, 12, 3, 14});
    CHECK(results.at("b").values() == Reals{13, 0, 17, 0});
    CHECK(results.at("old").values() == Reals{1, 2, 3, 4});
  }
}

TEST_CASE("the type of a result follows from its extents, or is stated") {
  const Discretization dg(periodic_box(2, 1), 1, on_host(DType::Float32));
  const Field v = noise(dg, Shape{2});
  const auto type_of = [&](const char* text, const CallOptions& options = {}) {
    const LoopKernel kernel("{[e,i,c,d]: 0<=e<elements and 0<=i<nodes and 0<=c,d<dim}", text);
    return bind(Operator{{"b", call(kernel, {{"v", input("v")}}, options)["b"]}}, dg)({{"v", v}})
        .at("b")
        .type();
  };
  const DType real = DType::Float32;
  CHECK(type_of("b[e,i,c,d] = v[e,i,c]*v[e,i,d]") == Type(real, Domain::volume(), Shape{2, 2}));
  CHECK(type_of("v: vector(2); b[e,i] = 2*v[e,i]") == Type(real, Domain::volume(), Shape{2}));
  CHECK(type_of("b[e,c] = any(i, v[e,i,c] > 0)") == Type(DType::Bool, Domain::element(), Shape{2}));
  CHECK(type_of("b[c] = sum([e,i], v[e,i,c])") == Type(real, Domain::scalar(), Shape{2}));
  CHECK_THROWS_WITH(type_of("b[i] = sum([e,c], v[e,i,c])"),
                    says("does not follow from the arguments' types"));
  CHECK(type_of("b[i] = sum([e,c], v[e,i,c])", {.results = {{"b", Shape{3}}}}) ==
        Type(real, Domain::scalar(), Shape{3}));
  CHECK_THROWS_WITH(type_of("b[i] = sum([e,c], v[e,i,c])", {.results = {{"b", Shape{4}}}}),
                    says("has the extents [4]"));
  CHECK_THROWS_WITH(type_of("b[e,i] = v[e,i] + e"), says("'v' has 2 axes in the kernel, but is passed 3"));
  CHECK_THROWS_WITH(type_of("b[e,i] = v[e,i,0]", {.results = {{"c", {}}}}), says("no result 'c'"));
  CHECK_THROWS_WITH(call(over_i("b[i] = a[i]"), {{"a", input("a")}, {"n", input("n")}}),
                    says("not a whole number that is known now"));
}

TEST_CASE("an access out of bounds fails the operator's call") {
  const Discretization dg(periodic_box(1, 2), 1, on_host());
  const LoopKernel kernel(kNodes, "k: int32; u: [elements, nodes]; b[e,i] = u[e,k]");
  const BoundOperator bound = bind(
      Operator{{"b", call(kernel, {{"u", input("u")}, {"k", cast(input("k"), DType::Int32)}})["b"]}}, dg);
  const Field u = dg.field(Reals{1, 2, 3, 4});
  CHECK_THROWS_WITH(bound({{"u", u}, {"k", 2.0}}).at("b").values(),
                    says("a subscript of 'u' was out of bounds"));
  CHECK(bound({{"u", u}, {"k", 1.0}}).at("b").values() == Reals{2, 2, 4, 4});
}

TEST_CASE("a kernel that treats each entry alike fuses with its neighbours, and keeps its meaning") {
  const Discretization dg(rough_box(2, 2), 2, GENERATE(from_range(backends())));
  const Expr u = input("u"), s = input("s");
  const Fields arguments{{"u", noise(dg)}, {"s", 0.5}};
  // Grids and faces read the interpolant of a call's result, and know nothing of its formula.
  const auto uses_of = [&](const std::string& statements) {
    const Expr b = call(LoopKernel("{[i]: 0<=i<n}", statements), {{"a", u * x()}, {"s", s}})["b"];
    return bind(Operator{{"r", project(on_quadrature(b, 6)) + lift(exterior(b, {{"default", {{"u", 7}}}}))}},
                dg);
  };
  const BoundOperator fused = uses_of("let t = s*a[i]; b[i] = sin(t)*a[i]"),
                      opaque = uses_of("let t = s*a[i]; b[i] = sin(t)*a[i] + 0*i");
  CHECK(distance(fused(arguments).at("r").values(), opaque(arguments).at("r").values()) < 1e-12);
  CHECK(fused.explain(arguments).instructions.find("loop kernel") == std::string::npos);
  CHECK(opaque.explain(arguments).instructions.find("loop kernel") != std::string::npos);
}

TEST_CASE("a kernel that only seems to treat each entry alike is run as written") {
  using Values = std::vector<double>;
  const auto [domain, statements, expected] = GENERATE(table<std::string, std::string, Values>(
      {{"{[i]: 0<=i<n}", "b[i] = 2*a[i]", {2, 4, 6, 8}},
       {"{[i]: 0<=i<n}", "b[i] = 2*a[n - 1 - i]", {8, 6, 4, 2}},
       {"{[i]: 1<=i<n}", "b[i] = 2*a[i]", {0, 4, 6, 8}},
       {"{[i]: 0<=i<n and i mod 2 = 1}", "a, b: [n]; b[i] = 2*a[i]", {0, 4, 0, 8}},
       {"{[i]: 0<=i<n}", "let t = 0; t += a[i]; b[i] = t", {1, 3, 6, 10}},
       {"{[i]: 0<=i<n}", "b[i] += a[i]", {1, 2, 3, 4}},
       {"{[i]: 0<=i<n}", "if a[i] > 2; b[i] = a[i]; end", {0, 0, 3, 4}},
       {"{[i]: 0<=i<n}", "t: int32 temporary; t = a[i]/2; b[i] = t*a[i]", {0, 2, 3, 8}},
       {"{[i,k]: 0<=i<n and 0<=k<3}", "for i, k; a[i] = 2*a[i]; b[i] = a[i]; end", {8, 16, 24, 32}},
       {"{[e,i]: 0<=e<m and 0<=i<n}", "b[e,i] = a[e,i]*a[e,i]", {1, 4, 9, 16}},
       {"{[e,i]: 0<=e,i<n}", "b[e,i] = a[i,e]", {1, 3, 2, 4}}}));
  CAPTURE(domain, statements);
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  const Expr b = call(LoopKernel(domain, statements), {{"a", input("a")}})["b"];
  CHECK(dg.evaluate(b, {{"a", dg.field(Values{1, 2, 3, 4})}}).values() == expected);
}
