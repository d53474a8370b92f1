#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/expr/declaration.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/shocks.hpp>
#include <opflow/core/expr/vocabulary.hpp>

#include "support/catch.hpp"

using namespace opflow;

namespace {

using Cases = std::vector<std::pair<std::string, Expr>>;

const Expr a = input("a"), b = input("b"), c = input("c");

void check_reads(const Cases& cases) {
  for (const auto& [text, e] : cases) {
    CAPTURE(text, to_string(e));
    CHECK(parse(text) == e);
    CHECK(parse(to_string(e)) == e);
  }
}

Expr random_expression(std::mt19937& random) {
  std::vector<Expr> pool{a, x(), pi(), 2, -2, 0.5, -0.0, Expr(true)};
  const auto pick = [&] { return pool[random() % pool.size()]; };
  for (int i = 0; i < 25; ++i) {
    // The functions up to Where include every operator.
    const auto f = static_cast<Function>(random() % (static_cast<int>(Function::Where) + 1));
    std::vector<Expr> operands;
    while (std::ssize(operands) < arity(f)) operands.push_back(pick());
    pool.emplace_back(Op::Pointwise, operands, f, Place());
    if (i % 5 == 0) pool.push_back(i % 2 ? pick()[1] : stack({pick(), pick()}));
  }
  return stack(pool);
}

}  // namespace

TEST_CASE("operators bind as in mathematics") {
  check_reads({
      {"-x^2", -pow(x(), 2)},
      {"-2^2", -pow(Expr(2), 2)},
      {"2^3^2", pow(Expr(2), pow(Expr(3), 2))},
      {"2**-2 * a", pow(Expr(2), -2) * a},
      {"(-2.0)^3", pow(Expr(-2.0), 3)},
      {"8/2*4", Expr(8) / 2 * 4},
      {"a*-b", a * -b},
      {"a - -1", a - -1},
      {"+a - b - c", (a - b) - c},
      {"a*(b*c)", a * (b * c)},
      {"a*b*c", (a * b) * c},
      {"-7 // 2 % a", floor_divide(-7, 2) % a},
      {"-a[0]^b[1, 2]", -pow(a[0], b[1][2])},
      {"not a < b and c or a == b + 1", (!(a < b) && c) || equal(a, b + 1)},
      {"(a <= b) != (a >= b)", not_equal(a <= b, a >= b)},
      {" [[a, b],\r\n\t[c, t > pi],] ", stack({stack({a, b}), stack({c, t() > pi()})})},
  });
}

TEST_CASE("functions have the same names in text and in C++") {
  const std::map<std::string, Expr (*)(const Arg&)> unary{{"abs", abs},
                                                          {"sign", sign},
                                                          {"floor", floor},
                                                          {"ceil", ceil},
                                                          {"isfinite", isfinite},
                                                          {"isnan", isnan},
                                                          {"sqrt", sqrt},
                                                          {"cbrt", cbrt},
                                                          {"exp", exp},
                                                          {"expm1", expm1},
                                                          {"log", log},
                                                          {"log1p", log1p},
                                                          {"log2", log2},
                                                          {"log10", log10},
                                                          {"sin", sin},
                                                          {"cos", cos},
                                                          {"tan", tan},
                                                          {"asin", asin},
                                                          {"acos", acos},
                                                          {"atan", atan},
                                                          {"sinh", sinh},
                                                          {"cosh", cosh},
                                                          {"tanh", tanh},
                                                          {"asinh", asinh},
                                                          {"acosh", acosh},
                                                          {"atanh", atanh},
                                                          {"erf", erf},
                                                          {"erfc", erfc},
                                                          {"transpose", transpose},
                                                          {"trace", trace},
                                                          {"length", length},
                                                          {"grad", grad},
                                                          {"div", div},
                                                          {"curl", curl},
                                                          {"weak_grad", weak_grad},
                                                          {"weak_div", weak_div},
                                                          {"weak_curl", weak_curl},
                                                          {"mass", mass},
                                                          {"inverse_mass", inverse_mass},
                                                          {"interior", interior},
                                                          {"lift", lift},
                                                          {"integral", integral},
                                                          {"norm", norm},
                                                          {"sum", sum},
                                                          {"maximum", maximum},
                                                          {"minimum", minimum},
                                                          {"any", any},
                                                          {"all", all}};
  const std::map<std::string, Expr (*)(const Arg&, const Arg&)> binary{
      {"pow", pow},     {"floor_divide", floor_divide},
      {"min", min},     {"max", max},
      {"equal", equal}, {"not_equal", not_equal},
      {"atan2", atan2}, {"hypot", hypot},
      {"dot", dot},     {"outer", outer},
      {"cross", cross}};
  for (const auto& [name, f] : unary) check_reads({{name + "(a)", f(a)}});
  for (const auto& [name, f] : binary) check_reads({{name + "(a, b)", f(a, b)}});
  check_reads({
      {"where(a, b, c)", where(a, b, c)},
      {"[x, y, z, n[0]]", stack({x(), y(), z(), normal()[0]})},
      {"face_area() / element_volume() * order()", face_area() / element_volume() * order()},
      {"identity(3)", identity(3)},
      {"where(is_straight(), mode_degree(), 0)", where(is_straight(), mode_degree(), 0)},
      {"artificial_viscosity(a, b)", artificial_viscosity(a, b, 0.25, 0.01)},
      {"artificial_viscosity(a, b, 2)", artificial_viscosity(a, b, 2)},
      {"artificial_viscosity(a, b, 2, c)", artificial_viscosity(a, b, 2, c)},
      {"exterior(a) + jump(b) + avg(c)", exterior(a) + jump(b) + avg(c)},
      {"in_region('côté \"2\" \\\\')", in_region("côté \"2\" \\")},
      {"integral(a, \"wall\")", integral(on_boundary(a, "wall"))},
      {"distance('wall')", distance("wall")},
      {"integral(on_boundary(a, 'wall'))", integral(a, "wall")},
      {"keep(a, 'k') + keep(b, 'm', -2)", keep(a, "k") + keep(b, "m", -2)},
      {"cast(a, 'float32') + cast(b, int8)", cast(a, DType::Float32) + cast(b, DType::Int8)},
      {"cast(a, quaternion)", cast(a, user_dtype("quaternion"))},
      {"annotate(a, [2, 3], volume, float32)", input("a", {DType::Float32, Domain::volume(), Shape{2, 3}})},
      {"annotate(-a, [], boundary('wall'))", annotate(-a, {Domain::boundary("wall"), Shape{}})},
  });
}

TEST_CASE("every function of a text is declared for C++ and listed in the manual") {
  const std::string folder = SOURCE_DIR "/core/expr/";
  const std::string headers = read_file(folder + "language.hpp") + read_file(folder + "shocks.hpp");
  const std::string page = read_file(SOURCE_DIR "/docs/expressions.md");
  const auto has = [](const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  };
  for (const std::string& function : syntax::function_names()) {
    CAPTURE(function);
    CHECK((has(headers, "Expr " + function + "(") || function == "inf" || function == "nan"));
    CHECK((has(page, "`" + function + "`") || has(page, "`" + function + "(")));
  }
}

TEST_CASE("literals and names read back exactly") {
  using Real = std::numeric_limits<double>;
  check_reads({
      {"1", 1},
      {"1.", 1.0},
      {".1", 0.1},
      {"1E+22", 1e22},
      {"-0.0", -0.0},
      {"-(1)", -Expr(1)},
      {"-pi", -pi()},
      {"5e-324", Real::denorm_min()},
      {"-9223372036854775808", std::numeric_limits<std::int64_t>::min()},
      {"18446744073709551616", 0x1p64},
      {"true or false", Expr(true) || Expr(false)},
      {"inf()", Real::infinity()},
      {"-inf()", -Real::infinity()},
      {"nan()", Real::quiet_NaN()},
      {"inf + nan", input("inf") + input("nan")},
      {"mass * mass(sin)", input("mass") * mass(input("sin"))},
      {"ρ₀ * température_2", input("ρ₀") * input("température_2")},
      {"input('x') + input('two words')", input("x") + input("two words")},
  });
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i)
    if (const auto value = std::bit_cast<double>(random()); !std::isnan(value))
      REQUIRE(parse(to_string(Expr(value))) == Expr(value));
}

TEST_CASE("random expressions read back as themselves") {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const Expr e = random_expression(random);
    CAPTURE(to_string(e));
    REQUIRE(parse(to_string(e)) == e);
  }
}

TEST_CASE("the printer writes only the parentheses and definitions that are needed") {
  for (const char* text : {"a + b * c", "(a + b) * c", "a - (b - c)", "a - -1", "(a^b)^c", "a^b^c", "-(-a)",
                           "not a or b", "(a + b)[0]", "sin(a) * sin(a)", "2.0 * pi",
                           "$1 = sqrt(a * a + b * b + c * c + 0.125); $1 / (1 + $1)"})
    CHECK(to_string(parse(text)) == text);
}

TEST_CASE("messages show the top of an expression, in the user's terms") {
  const Expr field(Op::Field, {Expr(Op::Store, {a + b}, std::string("stage"), {})}, std::string("u"), {});
  const Expr flux(Op::Expect, {jump(field, {{"wall", {{"u", 0}}}}) * input("c", Shape{}), a},
                  Role::NormalFlux, {});
  CHECK(abbreviate(flux) == "jump(u) * c");
  CHECK(abbreviate(parse("sin(a * (b + c * (a + 1))) + c"), 22) == "sin(a * (b + ...)) + c");
  CHECK(abbreviate(input("ééé"), 3) == "é...");
}

TEST_CASE("a scope gives names and boundary conditions") {
  const Boundaries walls{{"wall", {{"a", -a}}}};
  int requests = 0;
  std::vector<std::string> places;
  const Scope scope{[&](const std::string& name, const Place& place) {
                      places.push_back(to_string(place));
                      return name == "d" ? Expr(2) : a;
                    },
                    [&] { return ++requests, Boundaries(walls); }};
  CHECK(parse("é * x * identity(d)", scope, Place("key")) == a * x() * identity(2));
  CHECK(places == std::vector<std::string>{"key, column 1", "key, column 18"});
  CHECK(requests == 0);
  CHECK(parse("jump(u) + avg(u)", scope) == jump(a, walls) + avg(a, walls));
  CHECK(requests == 1);
}

TEST_CASE("a slip in a text gets its column, its cause and a fix") {
  const std::vector<std::tuple<std::string, int, std::string>> slips{
      {"", 1, "expected a value but found the end"},
      {"é + ", 5, "expected a value"},
      {"(a + b", 7, "close the '(' at column 1"},
      {"a + b)", 6, "closes nothing"},
      {"2x", 2, "a product needs '*'"},
      {"1 + sqr(a)", 5, "did you mean 'sqrt'?"},
      {"ln(a)", 1, "the natural logarithm is log"},
      {"sech(a)", 1, "lists the functions"},
      {"probe(a)", 1, "write probe(a, [0.5, 0.25])"},
      {"x(0)", 1, "is a value, not a function"},
      {"sin(a, b)", 1, "too many arguments"},
      {"order(1)", 1, "too many arguments"},
      {"max(a)", 1, "maximum(a) for a reduction"},
      {"a = b", 3, "=="},
      {"a < b < c", 7, "a < b and b < c"},
      {"a && b", 3, "'and'"},
      {"a + not b", 5, "(not a)"},
      {"a−b", 2, "U+2212"},
      {"a\xC3", 2, "not valid UTF-8"},
      {"1,5", 2, "1.5"},
      {"1e999", 1, "out of range"},
      {"a[0.5]", 3, "cannot be an index"},
      {"a[4294967296]", 3, "cannot be an index"},
      {"cast(a, 'flaot32')", 9, "did you mean 'float32'?"},
      {"annotate(a, volum)", 13, "did you mean 'volume'?"},
      {"annotate(a, [2], [3])", 18, "given twice"},
      {"integral(a, wall)", 13, "a name in quotes"},
      {"in_region('a)", 11, "never closed"},
      {"$1 + a", 1, "not defined"},
      {"$1 = a; $1 = b; $1", 9, "defined twice"},
  };
  for (const auto& [text, column, words] : slips)
    CHECK_THROWS_WITH(parse(text, {}, Place("key")),
                      says("key, column " + std::to_string(column) + ": ") && says(words) && says("hint: "));
}

TEST_CASE("deep nesting is refused before the stack runs out") {
  CHECK(parse(std::string(200, '(') + "a" + std::string(200, ')')) == a);
  for (const char* opening : {"(", "[", "-", "not ", "sin(", "a^", "a["}) {
    std::string text;
    for (int i = 0; i < 20'000; ++i) text += opening;
    CHECK_THROWS_WITH(parse(text), says("nested more than 256 levels"));
  }
}

TEST_CASE("any text either parses and reads back, or is an input error") {
  const std::vector<std::string> words{"a", "1", "2.5",  "-",    "+",     "^",         "<",    "(",  ")",
                                       ")", "[", "]",    ",",    "not ",  " ",         "'",    "\\", "$1",
                                       "=", ";", "\xE2", "sin(", "keep(", "annotate(", "inf(", "e"};
  std::mt19937 random(1);
  int valid = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    for (auto count = random() % 7; count > 0; --count) text += words[random() % words.size()];
    CAPTURE(text);
    std::optional<Expr> e;
    try {
      e = parse(text);
    } catch (const InputError&) {
      continue;
    }
    REQUIRE(parse(to_string(*e)) == *e);
    ++valid;
  }
  CHECK(valid > 100);
}

TEST_CASE("declarations give a name, a shape and perhaps a dtype") {
  using Declared = std::pair<std::string, Type>;
  CHECK(parse_declaration("p") == Declared{"p", Shape{}});
  CHECK(parse_declaration("σ[3, 2]") == Declared{"σ", Shape{3, 2}});
  CHECK(parse_declaration("σ[3][2]") == Declared{"σ", Shape{3, 2}});
  CHECK(parse_declaration(" v[2] : float64") == Declared{"v", {Shape{2}, DType::Float64}});
  for (const char* wrong :
       {"", "u[0]", "u[-1]", "u[1.5]", "u[3", "u[99999999999]", "u v", "u:", "u: real", "n[3]"})
    CHECK_THROWS_WITH(parse_declaration(wrong, Place("key")), says("key") && says("hint: "));
}

TEST_CASE("only built-in values and keywords are not free as names") {
  for (const char* name : {"u", "_1", "ρ", "sin", "inf", "volume"}) CHECK_NOTHROW(check_name(name, {}));
  for (const char* name : {"x", "y", "z", "t", "n", "pi", "and", "true", "", "2a", "a b", "a-b"})
    CHECK_THROWS_AS(check_name(name, {}), InputError);
}
