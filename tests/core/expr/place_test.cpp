#include <thread>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/shocks.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"

using namespace opflow;

TEST_CASE("a scope stands for the lines within it, on its own thread, until it ends") {
  const Expr u = input("u");
  {
    const PlaceScope outer(Place("script.py:3"));
    for (const Expr& e : {sin(u), u[0], normal(), Expr(2.5), input("v", Shape{2}), stack({u, u})})
      CHECK(to_string(e.place()) == "script.py:3");
    CHECK(to_string(parse("a").place()) == "script.py:3, column 1");
    CHECK(to_string(parse("a", {}, Place("key")).place()) == "key, column 1");

    CHECK_THROWS_WITH(
        [&] {
          const PlaceScope inner(Place("script.py:9"));
          return project_to_order(u, -1);
        }(),
        Catch::Matchers::StartsWith("script.py:9: the degree"));
    CHECK(to_string(current_place()) == "script.py:3");

    std::string elsewhere;
    std::thread([&] { elsewhere = to_string(sin(u).place()); }).join();
    CHECK_THAT(elsewhere, says("place_test.cpp:"));

    const PlaceScope lifted(Place{});
    CHECK_THAT(to_string(sin(u).place()), says("place_test.cpp:"));
  }
  CHECK(current_place().empty());
}

TEST_CASE("all of a function that is written in the language points at its call") {
  const auto lookup = [](const std::string& name, const Place&) { return parse(name, {}, Place("let")); };
  for (const std::string call :
       {"modal_filter(a, b)", "exponential_filter(a, b, c, d)", "project_to_order(a, b)", "shock_sensor(a)",
        "artificial_viscosity(a, b, c, d)", "limiter_factor(a, b)", "scale_about_mean(a, b)"}) {
    const Expr e = parse(" " + call, {lookup}, Place("key"));
    for (const Expr& node : postorder({&e, 1})) {
      CAPTURE(call, abbreviate(node));
      CHECK(to_string(node.place()) == (node.op() == Op::Input ? "let, column 1" : "key, column 2"));
    }
  }
}

TEST_CASE("an error of the lexer has its parts") {
  CHECK(
      test::parts_of_error([] { parse("a ? b", {}, Place("key")); }) ==
      test::Parts{"key, column 3", "unexpected character '?'", "a choice is written where(condition, a, b)"});
}
