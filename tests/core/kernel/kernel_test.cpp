#include <opflow/core/kernel/kernel.hpp>

#include <cmath>

#include "support/catch.hpp"

using namespace opflow;
using namespace opflow::kernel;

namespace {

double result(Function f, DType dtype, double a, double b = 0) {
  return to_double(compute(f, dtype, to_word(a, dtype), to_word(b, dtype)), dtype);
}

Id argument(Graph& graph, Extent extent = Extent::Node) {
  return graph.array({{"", {DType::Float64, extent}, Source::Argument}});
}

}  // namespace

TEST_CASE("division rounds down, and the remainder makes up the rest") {
  const DType dtype = GENERATE(DType::Int8, DType::Int64, DType::Float32, DType::Float64);
  for (int a = -9; a <= 9; ++a)
    for (const int b : {-4, -2, -1, 1, 2, 3}) {
      const double quotient = std::floor(1.0 * a / b);
      CHECK(result(Function::FloorDivide, dtype, a, b) == quotient);
      CHECK(result(Function::Modulo, dtype, a, b) == a - b * quotient);
    }
}

TEST_CASE("integers wrap, and no division traps") {
  CHECK(result(Function::Add, DType::Int8, 127, 1) == -128);
  CHECK(result(Function::Subtract, DType::UInt16, 0, 1) == 65535);
  CHECK(result(Function::Multiply, DType::UInt16, 65535, 65535) == 1);
  CHECK(result(Function::Negate, DType::UInt64, 1) == 0x1p64);
  CHECK(result(Function::FloorDivide, DType::Int64, -0x1p63, -1) == -0x1p63);
  CHECK(result(Function::Modulo, DType::Int64, -0x1p63, -1) == 0);
  CHECK(result(Function::FloorDivide, DType::Int32, 5, 0) == 0);
  CHECK(result(Function::Modulo, DType::UInt8, 5, 0) == 0);
}

TEST_CASE("reals become integers by truncation and saturate") {
  const auto converted = [](double value, DType dtype) { return to_double(to_word(value, dtype), dtype); };
  CHECK(converted(-2.9, DType::Int32) == -2);
  CHECK(converted(300, DType::Int8) == 127);
  CHECK(converted(-1, DType::UInt64) == 0);
  CHECK(converted(NAN, DType::Int64) == 0);
  CHECK(converted(0.25, DType::Bool) == 1);
  CHECK(result(Function::Add, DType::Float32, 0x1p24, 1) == 0x1p24);
}

TEST_CASE("each real function has its textbook value") {
  using enum Function;
  const double e = std::exp(1.0), pi = std::acos(-1.0), ln2 = std::log(2.0);
  const std::vector<std::tuple<Function, double, double>> cases{
      {Sqrt, 9, 3},         {Cbrt, -8, -2},    {Exp, ln2, 2},
      {Expm1, ln2, 1},      {Log, e, 1},       {Log1p, e - 1, 1},
      {Log2, 8, 3},         {Log10, 100, 2},   {Sin, pi / 6, 0.5},
      {Cos, pi / 3, 0.5},   {Tan, pi / 4, 1},  {Asin, 0.5, pi / 6},
      {Acos, 0.5, pi / 3},  {Atan, 1, pi / 4}, {Sinh, ln2, 0.75},
      {Cosh, ln2, 1.25},    {Tanh, ln2, 0.6},  {Asinh, 0.75, ln2},
      {Acosh, 1.25, ln2},   {Atanh, 0.6, ln2}, {Erf, HUGE_VAL, 1},
      {Erfc, -HUGE_VAL, 2}, {Floor, -1.5, -2}, {Ceil, -1.5, -1},
      {Sign, -3, -1},       {Abs, -3, 3},      {Atan2, 4, std::acos(0.6)},
      {Hypot, 4, 5},        {Power, 4, 64}};
  for (const auto& [f, a, expected] : cases) {
    CAPTURE(name(f));
    CHECK(result(f, DType::Float64, a, 3) == Approx(expected).epsilon(1e-14));
  }
}

TEST_CASE("min and max pass NaN on, and their neutral values change nothing") {
  for (const Function f : {Function::Min, Function::Max}) {
    CHECK(std::isnan(result(f, DType::Float64, 1, NAN)));
    CHECK(std::isnan(result(f, DType::Float32, NAN, 1)));
    for (const DType dtype : {DType::Bool, DType::Int8, DType::UInt64, DType::Float32})
      for (const double value : {-HUGE_VAL, 0.0, HUGE_VAL}) {
        const Word word = to_word(value, dtype);
        CHECK(to_double(compute(f, dtype, neutral(f, dtype), word), dtype) == to_double(word, dtype));
      }
  }
}

TEST_CASE("equal values share an id, and constants differ by bits and dtype") {
  Graph graph;
  const Id a = graph.part(argument(graph), 0), b = graph.part(argument(graph), 0);
  CHECK(graph.add(a, b) == graph.add(b, a));
  CHECK(graph.subtract(a, b) != graph.subtract(b, a));
  CHECK(graph.multiply(graph.multiply(a, a), b) != graph.multiply(a, graph.multiply(a, b)));
  CHECK(graph.constant(NAN, DType::Float64) == graph.constant(NAN, DType::Float64));
  CHECK(graph.constant(0.0, DType::Float64) != graph.constant(-0.0, DType::Float64));
  CHECK(graph.constant(0.0, DType::Float64) != graph.constant(0.0, DType::Int64));
}

TEST_CASE("simplification takes only exact steps, but for a zero factor") {
  Graph graph;
  const auto real = [&](double number) { return graph.constant(number, DType::Float64); };
  const Id a = graph.part(argument(graph), 0);
  CHECK(graph.multiply(real(2), real(3)) == real(6));
  CHECK(graph.add(graph.multiply(a, real(1)), graph.multiply(real(0), a)) == a);
  CHECK(graph.apply(Function::Divide, {a, real(4)}) == graph.multiply(a, real(0.25)));
  CHECK(graph.apply(Function::Power, {a, real(2)}) == graph.multiply(a, a));
  CHECK(graph[graph.apply(Function::Divide, {a, real(3)})].is(Function::Divide));
  CHECK(graph[graph.subtract(a, a)].is(Function::Subtract));
}

TEST_CASE("an output may replace only an input that is read nowhere but at the place written") {
  Kernel kernel;
  Graph& graph = kernel.graph;
  kernel.inputs = {argument(graph), argument(graph), argument(graph), argument(graph, Extent::Element)};
  const auto part = [&](int input) { return graph.part(kernel.inputs[input], 0); };
  const Id trace = graph.insert({.kind = Kind::Exterior, .extent = Extent::FaceNode, .operands = {part(1)}});
  const Id product = graph.insert(
      {.kind = Kind::Product, .extent = Extent::Node, .operands = {trace, graph.multiply(part(2), part(2))}});
  kernel.outputs = {{{DType::Float64, Extent::Node}, {graph.add(graph.multiply(part(0), part(3)), product)}}};
  CHECK(kernel.overwritable() == std::vector{true, false, false, false});
}
