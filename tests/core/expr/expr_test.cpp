#include <limits>
#include <thread>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"

using namespace opflow;

namespace {

std::string line(int number) { return "expr_test.cpp:" + std::to_string(number); }

std::size_t node_count(const Expr& e) { return postorder({&e, 1}).size(); }

}  // namespace

TEST_CASE("equal expressions are one node, and each handle keeps its place") {
  const int first = __LINE__ + 1;
  const Expr a = sin(input("u"));
  const Expr b = sin(input("u"));
  const Expr both = a + b;
  CHECK(a == b);
  CHECK(a != sin(input("v")));
  CHECK(a != cos(input("u")));
  CHECK(to_string(both.operand(0).place()) == line(first));
  CHECK(to_string(both.operand(1).place()) == line(first + 1));
  CHECK(to_string(both.place()) == line(first + 2));
}

TEST_CASE("a number that the standard library converts has no place") {
  const NamedExprs named{{"u", 1}};
  CHECK(named[0].second.place().empty());
}

TEST_CASE("literals are told apart by kind and by bits") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Expr with_nan = input("u") + nan;
  CHECK(with_nan == input("u") + nan);
  CHECK(Expr(0.0) != Expr(-0.0));
  CHECK(Expr(1) != Expr(1.0));
  CHECK(Expr(1) != Expr(true));
  CHECK(Expr(1) == Expr(std::size_t{1}));
  CHECK(Expr(std::uint64_t{1} << 63) == Expr(0x1p63));
}

TEST_CASE("comparisons that C++ would misread are refused") {
  STATIC_REQUIRE_FALSE(std::is_convertible_v<decltype(x() != 0), Arg>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<decltype(x() == y()), Expr>);
  CHECK_THROWS_WITH(std::less<>()(0.4 < x(), 0.6), says("cannot be chained") && says("a < b && b < c"));
}

TEST_CASE("a node is freed with its last handle") {
  auto token = std::make_shared<Expr>(input("captured"));
  const std::weak_ptr<Expr> watcher = token;
  std::optional<Expr> e =
      2 *
      call({"f", Type(Domain::scalar(), Shape{}), [token = std::move(token)](auto, auto) {}}, {input("u")});
  CHECK(!watcher.expired());
  e.reset();
  CHECK(watcher.expired());
}

TEST_CASE("a host function needs a body, a domain and a shape") {
  CHECK_THROWS_WITH(call({"f", Type(Domain::scalar(), Shape{})}, {}), says("'f' has no body"));
  CHECK_THROWS_WITH(call({"f", Type(Shape{}), [](auto, auto) {}}, {}), says("give a domain and a shape"));
  for (const Domain& none : {Domain::volume(-1), Domain::faces(31), Domain::points("p", 0)})
    CHECK_THROWS_WITH(call({"f", Type(none, Shape{}), [](auto, auto) {}}, {}),
                      says("a result on " + to_string(none)));
}

TEST_CASE("a compound assignment rebinds the handle, with the caller's place") {
  const Expr first = input("first");
  Expr total = first;
  (((total += 1) -= x()) *= 2) /= first;
  CHECK(total == (first + 1 - x()) * 2 / first);
  CHECK_THAT(to_string(total.place()), says("expr_test.cpp"));
}

TEST_CASE("threads that build the same expression get the same node") {
  std::vector<Expr> results(4, Expr(0));
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Expr& result : results)
      threads.emplace_back([&result] {
        for (int round = 0; round < 20; ++round) {
          result = input("u");
          for (int i = 0; i < 200; ++i) result = result * i + 1;
        }
      });
  }
  for (const Expr& result : results) CHECK(result == results.front());
}

TEST_CASE("a graph that doubles sixty times is walked, printed and read node by node") {
  Expr e = input("u");
  for (int i = 0; i < 60; ++i) e = e * e + e;
  CHECK(node_count(e) == 121);
  const std::string text = to_string(e);
  CHECK(text.size() < 3000);
  CHECK(parse(text) == e);
  CHECK(abbreviate(e).size() <= 63);
  CHECK(node_count(substitute({{"e", e}}, {{"u", input("v")}})[0].second) == 121);
}

TEST_CASE("a sum of 100,000 terms needs no deep stack") {
  const bool leftward = GENERATE(true, false);
  Expr e = input("u");
  for (int i = 0; i < 100'000; ++i) e = leftward ? e + i : i + e;
  CHECK(node_count(e) == 200'001);
  CHECK(abbreviate(e).size() <= 63);
  const bool reads_back = parse(to_string(e)) == e;
  CHECK(reads_back);
}

TEST_CASE("postorder lists each node once, operands first") {
  const Expr a = input("a"), b = input("b");
  const std::vector roots{(a + b) * a, b, -(a + b)};
  CHECK(postorder(roots) == std::vector{a, b, a + b, (a + b) * a, -(a + b)});
  CHECK(input_names(std::vector{b * t() + a}) == std::vector<std::string>{"a", "b", "t"});
}

TEST_CASE("a rewrite sees replaced operands and keeps places") {
  const Expr e = parse("sin(a) + a * -(-(-(-b)))", {}, Place("key"));
  const auto is_negation = [](const Expr& node) { return node.attribute() == Attribute(Function::Negate); };
  const Expr result = rewrite_bottom_up({&e, 1}, [&](const Expr& node) {
    return is_negation(node) && is_negation(node.operand(0)) ? node.operand(0).operand(0) : node;
  })[0];
  CHECK(result == parse("sin(a) + a * b"));
  CHECK(to_string(result.place()) == "key, column 8");
  CHECK(to_string(result.operand(1).operand(0).place()) == "key, column 10");
}

TEST_CASE("substitution is simultaneous and reaches boundary states") {
  const Expr a = input("a"), b = input("b");
  const auto flux = [](const Expr& field, const Expr& state) {
    return jump(field, {{"wall", {{"a", state}}}});
  };
  const NamedExprs result = substitute({{"r", flux(a, -b)}}, {{"a", b}, {"b", a + b}});
  CHECK(result == NamedExprs{{"r", flux(b, -(a + b))}});
}

TEST_CASE("a node without a place takes that of its nearest operand") {
  const Expr deep = parse("a", {}, Place("deep")), shallow = parse("b", {}, Place("shallow"));
  const Expr e(Op::Dot, {Expr(Op::Grad, {deep}, {}, {}), shallow}, {}, {});
  CHECK(to_string(e.place()).empty());
  CHECK(to_string(nearest_place(e)) == "shallow, column 1");
}

TEST_CASE("dtypes have names and sizes") {
  for (const std::string& name : dtype_names()) {
    const DType dtype = find_dtype(name).value();
    CHECK(to_string(dtype) == name);
    CHECK(size_of(dtype) * 8 == (name == "bool" ? 8 : std::stoi(name.substr(name.find_first_of("1368")))));
  }
  CHECK(user_dtype("float4") == user_dtype("float4"));
  CHECK(user_dtype("float4") != user_dtype("pair"));
  CHECK(is_user(user_dtype("pair")));
  CHECK(to_string(user_dtype("pair")) == "pair");
  CHECK(!find_dtype("pair"));
  CHECK_THROWS_AS(user_dtype("float32"), InputError);
  CHECK(to_string(Type(Shape{2, 3}, Domain::boundary("wall"))) == "(?, boundary \"wall\", [2, 3])");
}
