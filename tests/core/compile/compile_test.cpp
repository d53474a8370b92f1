#include <opflow/core/compile/compile.hpp>

#include <algorithm>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

#include "support/catch.hpp"

using namespace opflow;
using enum Instruction::Kind;

namespace {

/// In two dimensions, with every input a scalar field.
Compiled compiled(const NamedExprs& results, const CompileOptions& options = {}) {
  TypeContext context{2, DType::Float64, {}, true};
  for (const std::string& name : input_names(values_of(results)))
    context.arguments[name] = {Domain::volume()};
  return compile(results, infer_types(results, context), {},
                 {{{&reference_element(default_shape(2), 2)}}, DType::Float64}, options);
}

std::vector<Instruction::Kind> kinds(const Program& program) {
  std::vector<Instruction::Kind> all(program.instructions.size());
  std::ranges::transform(program.instructions, all.begin(), &Instruction::kind);
  return all;
}

int count(const Program& program, Function f) {
  int total = 0;
  for (const Instruction& instruction : program.instructions)
    for (const kernel::Id id : instruction.kernel->graph.cone(instruction.kernel->roots()))
      total += instruction.kernel->graph[id].is(f);
  return total;
}

}  // namespace

TEST_CASE("only a neighbour, a reduction, keep or a host function ends a kernel") {
  const Expr u = input("u"), slope = grad(u) - lift(normal() * jump(u)) / 2;
  const auto fused = [](const Expr& e) { return kinds(compiled({{"r", e}}).program); };
  CHECK(fused(u * u + 1) == std::vector{Pointwise});
  CHECK(fused(div(u * grad(sin(u))) + lift(jump(exp(u)))) == std::vector{Fused});
  CHECK(fused(div(slope) - lift(dot(normal(), jump(slope)))) == std::vector{Fused, Fused});
  CHECK(fused(u - integral(u)) == std::vector{Reduction, Pointwise});
  CHECK(fused(grad(keep(u * u, "square"))) == std::vector{Pointwise, Fused});
  CHECK(fused(grad(call({"f", Type(Domain::volume(), Shape{}), [](auto, auto) {}}, {u}))) ==
        std::vector{Instruction::Kind::HostFunction, Fused});
}

TEST_CASE("without fusion, independent fluxes share a batch, as do derivatives") {
  const Expr p = input("p"), q = input("q");
  const CompileOptions unfused{.fuse = false};
  CHECK(kinds(compiled({{"a", lift(jump(p))}, {"b", lift(avg(q * p))}}, unfused).program) ==
        std::vector{FluxBatch, MatrixBatch, Pointwise});
  CHECK(std::ranges::count(kinds(compiled({{"a", grad(p)}, {"b", grad(q)}}, unfused).program), MatrixBatch) ==
        1);
}

TEST_CASE("keep makes an instruction of its own, with its name and priority") {
  const Expr u = input("u");
  const Program program =
      compiled({{"r", keep(sin(u), "a \"sine\"", 7) + keep(cos(u), "cosine", -1) * u}}).program;
  std::map<std::string, int> priorities;
  for (const Instruction& instruction : program.instructions)
    priorities[program.names(instruction.writes)] = instruction.priority;
  CHECK(priorities == std::map<std::string, int>{{"a \"sine\"", 7}, {"cosine", -1}, {"r", 0}});
  CHECK_THAT(to_string(program), says("priority 7") && says("after #0 #1") && says("cosine <- u"));
  CHECK_THAT(to_dot(program), says(R"(label="a \"sine\"")"));
}

TEST_CASE("what is costly and depends only on the mesh is hoisted") {
  const NamedExprs results{{"r", exp(x()) * sin(input("u")) + y()}};
  const Compiled hoisted = compiled(results);
  CHECK(count(hoisted.setup, Function::Exp) == 1);
  CHECK(count(hoisted.program, Function::Exp) == 0);
  CHECK(count(hoisted.program, Function::Sin) == 1);
  CHECK(compiled(results, {.hoist = false}).setup.instructions.empty());
  CHECK(compiled({{"r", x() * input("u")}}).setup.instructions.empty());
}

TEST_CASE("common work is done once, and folded or dead work not at all") {
  const Expr u = input("u"), v = input("v");
  const Program program = compiled({{"a", exp(u * v) / v + sqrt(Expr(2))},
                                    {"b", stack({u / v - exp(v * u), log(u)})[0] + 0 * input("w")}})
                              .program;
  CHECK(count(program, Function::Exp) == 1);
  CHECK(count(program, Function::Divide) == 1);
  CHECK(count(program, Function::Sqrt) + count(program, Function::Log) == 0);
  CHECK_THAT(to_string(program), says("a, b <- u, v\n"));
}

TEST_CASE("a flux along the normal never forms its tensor") {
  const Expr u = stack({input("u"), input("v")});
  const Expr flux = outer(u, u) + input("p") * identity(2);
  // Two for u · n, and then u (u · n) + p n. The tensor takes three, and its product with n four.
  CHECK(count(compiled({{"r", dot(interior(flux), normal())}}).program, Function::Multiply) == 6);
  // This one is as short as it gets already.
  CHECK(count(compiled({{"r", interior(input("p")) - dot(interior(u), normal())}}).program,
              Function::Multiply) == 2);
}

TEST_CASE("every pass visits a shared node once") {
  Expr e = input("u"), slope = grad(e)[0];
  for (int i = 0; i < 60; ++i) {
    e = e * e + e;
    slope = slope + slope;
  }
  CHECK(count(compiled({{"r", e}}).program, Function::Multiply) == 60);
  CHECK(count(compiled({{"r", jump(e, {{"default", {{"u", e}}}})}}).program, Function::Multiply) == 120);
  CHECK(count(compiled({{"r", slope}}).program, Function::Add) < 70);
}

TEST_CASE("a sum of 100,000 terms compiles, on faces too") {
  Expr e = input("u");
  for (int i = 1; i < 100'000; ++i) e = e + (i + 0.5);
  CHECK(count(compiled({{"r", exterior(e)}}).program, Function::Add) == 99'999);
}

TEST_CASE("a dtype that no backend has is refused") {
  CHECK_THROWS_AS(compiled({{"r", cast(input("u"), user_dtype("particle"))}}), TypeError);
}
