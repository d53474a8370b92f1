#include <random>

#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/operator.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"
#include "typing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::string type_of_v(const std::string& text, const TypeContext& context) {
  return to_string(infer_types({{"result", read(text)}}, context).at(input("v")).type);
}

/// Grows a pool of well-typed expressions by trying random operations on its members.
std::vector<Expr> random_graph(std::mt19937& random, const TypeContext& context) {
  static const std::vector<std::string> forms{"-A",           "A + B",
                                              "A * B",        "A / B",
                                              "A^2",          "A < B",
                                              "not A",        "where(A < 1, A, B)",
                                              "sin(A)",       "cast(A, float32)",
                                              "[A, B]",       "[A]",
                                              "A[0]",         "dot(A, B)",
                                              "outer(A, B)",  "cross(A, B)",
                                              "transpose(A)", "trace(A)",
                                              "length(A)",    "grad(A)",
                                              "div(A)",       "curl(A)",
                                              "mass(A)",      "interior(A)",
                                              "jump(A)",      "avg(A)",
                                              "lift(A)",      "on_boundary(A, 'inlet')",
                                              "integral(A)",  "sum(A)",
                                              "maximum(A)",   "keep(A, 'k')"};
  const Expr leaves = read("[c, e, p, u, m, f, g, x, n, t, int8, bool, 3, 0.5, identity(2)]");
  std::vector<Expr> pool(leaves.operands().begin(), leaves.operands().end());
  const Scope scope{[&](const std::string&, const Place&) { return pool[random() % pool.size()]; }};
  std::vector<Expr> grown;
  while (grown.size() < 12) {
    const Expr candidate = parse(forms[random() % forms.size()], scope);
    if (!refusal(candidate, context).starts_with("accepted")) continue;
    pool.push_back(candidate);
    grown.push_back(candidate);
  }
  return grown;
}

NamedExprs as_results(const std::vector<Expr>& roots) {
  NamedExprs results;
  for (const Expr& root : roots) results.emplace_back(std::to_string(results.size()), root);
  return results;
}

/// Asserts random parts of the types that the nodes have.
std::vector<Expr> annotate_randomly(std::mt19937& random, const std::vector<Expr>& roots,
                                    const Types& types) {
  std::unordered_map<Expr, Expr> annotated;
  const auto translate = [&](std::span<const Expr> originals) {
    std::vector<Expr> result;
    for (const Expr& e : originals) result.push_back(annotated.at(e));
    return result;
  };
  for (const Expr& e : postorder(roots)) {
    Type type = types.at(e).type;
    if (random() % 2) type.dtype.reset();
    if (random() % 2) type.domain.reset();
    if (random() % 2) type.shape.reset();
    const Expr copy(e.op(), translate(e.operands()), e.attribute(), e.place());
    annotated.emplace(e, is_value(e.op()) && random() % 2 ? annotate(copy, type) : copy);
  }
  return translate(roots);
}

}  // namespace

TEST_CASE("an operator knows what its annotations and uses tell") {
  const Expr p = input("p"), c = input("c"), u = input("u", Shape{3}), n = normal();
  const Boundaries walls{{"wall", {{"u", u - 2 * dot(u, n) * n}}}};
  const Expr mismatch = dot(n, jump(u, walls)) - jump(p, walls);
  const Operator wave{{"p", c * (-div(u) + lift(mismatch) / 2)},
                      {"u", c * (-grad(p) - lift(n * mismatch) / 2)}};
  CHECK(wave.input_types().size() == 3);
  CHECK(wave.input_types().at("u") == Type(Domain::volume(), Shape{3}));
  CHECK(wave.input_types().at("c") == Type(Domain::volume()));
  CHECK(wave.result_types().at("u").domain == Domain::volume());
  CHECK_THROWS_WITH((Operator{{"p", p}, {"p", c}}), says("two results named 'p'"));
}

TEST_CASE("uses and annotations flow back to inputs, and forward again") {
  for (const auto& [text, expected] :
       Table{{"lift(v)", "(?, faces, ?)"},
             {"v + grad(a)", "(?, volume, ?)"},
             {"grad(v) + lift(v)", "(?, element, ?)"},
             {"jump(v)", "(?, ?, ?)"},
             {"annotate(v + a, scalar, [])", "(?, scalar, [])"},
             {"annotate(-v, float32, element, [3])", "(float32, element, [3])"},
             {"annotate(-v, int32)", "(?, ?, ?)"},
             {"annotate(v * a, [3])", "(?, ?, ?)"},
             {"annotate(2 * v, [3]) + v", "(?, ?, [3])"},
             {"annotate(grad(v), [2, 3])", "(?, volume, [2])"},
             {"annotate(div(v), [2])", "(?, volume, [2, 3])"},
             {"annotate(dot(v, n), [4])", "(?, faces, [4, 3])"},
             {"annotate(outer([1, 2], transpose(v)), [2, 4, 5])", "(?, ?, [5, 4])"},
             {"curl(v)", "(?, volume, [3])"},
             {"cross(v, [1, 2])", "(?, ?, [2])"},
             {"where(v[0], 1, 2)", "(bool, ?, ?)"},
             {"[[v, v], grad(a)] * annotate(a, [2])[0]", "(?, volume, [3])"}}) {
    CAPTURE(text);
    CHECK(type_of_v(text, {.dimension = 3}) == expected);
  }
  CHECK(Operator{{"t", t()}}.input_types().at("t") == Type(Domain::scalar(), Shape{}));
}

TEST_CASE("without a mesh, only what holds on every mesh is known or refused") {
  CHECK(typed("n", {}).type == Type(Domain::faces()));
  CHECK(typed("z * n", {}).type.shape == Shape{3});
  CHECK(typed("dot(n, n) < 1", {}).type == Type(DType::Bool, Domain::faces(), Shape{}));
  CHECK(typed("div(annotate(v, []))", {}).type.shape == Shape{});
  CHECK(type_of_v("y * annotate(grad(v), [2, 3])", {}) == "(?, volume, [2])");
  CHECK_NOTHROW(typed("lift(keep(v * x, 'k'))", {}));
  CHECK_THAT(refusal("where(x, 1, 2)", {}), says("needs a bool"));
  CHECK_THAT(refusal("a * grad(v) + jump(v)", {}), says("cannot add"));
  CHECK_THAT(refusal("div([1, 2, 3, 4]) * y", {}),
             says("no 'y' in 1-D") && says("div needs a last axis of 3"));
}

TEST_CASE("a contradiction between annotations and uses shows both places") {
  CHECK_THAT(refusal("annotate(v, [2]) + annotate(v, [3])", {}),
             says("key, column 20: 'v' is annotated as shape [3]") &&
                 says("the annotation of 'v' at key, column 1"));
  CHECK_THAT(refusal("cross(-v, [1, 2, 3]) + annotate(v, [2])", {}),
             says("[2]") && says("[3]") && says("column 24"));
  CHECK_THAT(refusal("lift(v) + annotate(v, volume)", {}),
             says("bare field") && says("annotation of 'v' at key, column 11"));
  CHECK_THAT(refusal("where(v, 1, 2) * annotate(v, int8)", {}),
             says("the use in 'where(v, 1, 2)' at key, column 1"));
}

TEST_CASE("an argument that contradicts an annotation or a use is blamed") {
  for (const char* text :
       {"1 + annotate(-w, [3])", "1 + annotate(grad(w), [2, 3])", "1 + annotate(w, float32)",
        "1 + annotate(2 * w, faces)", "1 + div(c * w)", "1 + any(w)"}) {
    const std::string message = refusal(text);
    CAPTURE(message);
    CHECK(message.starts_with("argument 'w': "));
    CHECK_THAT(message, says("\n  key, column 5: "));
  }
  CHECK_THAT(refusal("u + w"), says("from argument 'u'") && says("from argument 'w'"));

  TypeContext context = context_in(3);
  context.arguments["t"].type.domain = Domain::volume();
  CHECK_THAT(refusal("t", context), says("argument 't': the time 't' cannot be on the volume"));
}

TEST_CASE("a missing input is named, with its place and the nearest argument") {
  CHECK_THAT(refusal("p + piar"),
             says("key, column 5: the input 'piar' is missing") && says("did you mean 'pair'?"));
}

TEST_CASE("a complete context fills in what an argument leaves open") {
  const TypeContext context{3, DType::Float32, {{"a", {}}, {"b", {}}}, true};
  CHECK(typed("a", context).type == Type(DType::Float32, Domain::scalar(), Shape{}));
  CHECK_THAT(refusal("a * annotate(b, float64)", context), says("annotated as float64, but is float32"));
}

TEST_CASE("annotations change no type, and early inference contradicts no working program") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const int dimension = 1 + round % 3;
    const TypeContext context = context_in(dimension, round % 2 ? DType::Float32 : DType::Float64);
    const std::vector<Expr> plain = random_graph(random, context);
    const Types types = infer_types(as_results(plain), context);
    const std::vector<Expr> annotated = annotate_randomly(random, plain, types);
    CAPTURE(dimension, to_string(stack(annotated)));

    const Types late = infer_types(as_results(annotated), context);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      const Inferred &without = types.at(plain[i]), &with = late.at(annotated[i]);
      REQUIRE(std::tie(with.type, with.literal, with.operand_dtype) ==
              std::tie(without.type, without.literal, without.operand_dtype));
    }
    REQUIRE_NOTHROW(Operator(as_results(plain)));
    for (const auto& [e, early] : infer_types(as_results(annotated), {})) {
      if (!is_value(e.op())) continue;
      const Type& type = late.at(e).type;
      const bool complete = type.dtype && type.domain && type.shape;
      const bool agrees = complete && early.type.dtype.value_or(*type.dtype) == type.dtype &&
                          canonical(early.type.shape.value_or(*type.shape), dimension) == type.shape;
      if (!agrees) FAIL(abbreviate(e) << " is " << to_string(type) << " but was " << to_string(early.type));
    }
  }
}

TEST_CASE("inference visits a shared node once and follows long chains both ways") {
  Expr doubling = input("p"), chain = input("v");
  for (int i = 0; i < 60; ++i) doubling = doubling * doubling + doubling;
  CHECK(typed(doubling).type.domain == Domain::volume());
  CHECK(refusal(doubling + input("f")).size() < 600);

  for (int i = 0; i < 100'000; ++i) chain = chain + 1;
  const Operator sum{{"sum", annotate(chain, {Shape{3}, Domain::faces()})}};
  CHECK(sum.input_types().at("v") == Type(Shape{3}, Domain::faces()));
}

TEST_CASE("an error found before the mesh is known says which dimension it assumes") {
  const std::string message = refusal("(n + [1, 2]) + [1, 2, 3, 4]", TypeContext{});
  CHECK_THAT(message, says("\n  this assumes 2-D; in 3-D, key, column"));
  CHECK(message.find("this assumes") < message.find("hint: "));

  const auto [place, cause, hint] =
      test::parts_of_error([] { Operator{{"r", test::read("(n + [1, 2]) + [1, 2, 3, 4]")}}; });
  CHECK(place == "key, column 14");
  CHECK_THAT(cause,
             Catch::Matchers::StartsWith("cannot add") && says("\n  this assumes 2-D") && !says("hint: "));
  CHECK_THAT(message, Catch::Matchers::EndsWith("\n  hint: " + hint));
}

TEST_CASE("an operator gives its results by name") {
  const Operator both{{"first", x()}, {"second", y()}};
  CHECK(both["second"] == y());
  CHECK_THROWS_WITH(both["frist"], says("no result 'frist'") && says("did you mean 'first'?"));
}
