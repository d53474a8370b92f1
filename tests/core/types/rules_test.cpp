#include <iterator>
#include <sstream>

#include <opflow/core/types/promotion.hpp>

#include "support/catch.hpp"
#include "typing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

void check_dtypes(const Table& table, DType precision = DType::Float64) {
  for (const auto& [text, expected] : table) {
    CAPTURE(text);
    const Inferred inferred = typed(text, context_in(3, precision));
    CHECK((inferred.literal ? "literal " : "") + to_string(inferred.type.dtype.value()) == expected);
  }
}

void check_shapes(int dimension, const Table& table) {
  for (const auto& [text, expected] : table) {
    CAPTURE(dimension, text);
    CHECK(to_string(typed(text, context_in(dimension)).type.shape.value()) == expected);
  }
}

void check_refusals(const Table& table, int dimension = 3) {
  for (const auto& [text, words] : table) {
    CAPTURE(text);
    CHECK_THAT(refusal(text, context_in(dimension)), says(words) && says("key, column") && says("hint: "));
  }
}

}  // namespace

TEST_CASE("dtypes promote as in NumPy, but for int32 with float32") {
  // numpy.promote_types of NumPy 2.4, in the order of DType. The first row names the dtypes.
  const std::vector<std::string> numpy{
      "b1  i1  i2  i4  i8  u1  u2  u4  u8  f4  f8  c8  c16",
      "i1  i1  i2  i4  i8  i2  i4  i8  f8  f4  f8  c8  c16",
      "i2  i2  i2  i4  i8  i2  i4  i8  f8  f4  f8  c8  c16",
      "i4  i4  i4  i4  i8  i4  i4  i8  f8  f8  f8  c16 c16",
      "i8  i8  i8  i8  i8  i8  i8  i8  f8  f8  f8  c16 c16",
      "u1  i2  i2  i4  i8  u1  u2  u4  u8  f4  f8  c8  c16",
      "u2  i4  i4  i4  i8  u2  u2  u4  u8  f4  f8  c8  c16",
      "u4  i8  i8  i8  i8  u4  u4  u4  u8  f8  f8  c16 c16",
      "u8  f8  f8  f8  f8  u8  u8  u8  u8  f8  f8  c16 c16",
      "f4  f4  f4  f8  f8  f4  f4  f8  f8  f4  f8  c8  c16",
      "f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  c16 c16",
      "c8  c8  c8  c16 c16 c8  c8  c16 c16 c8  c16 c8  c16",
      "c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16",
  };
  const auto words = [](const std::string& row) {
    std::istringstream stream(row);
    return std::vector<std::string>(std::istream_iterator<std::string>(stream), {});
  };
  const std::vector<std::string> codes = words(numpy[0]);
  for (std::size_t i = 0; i < codes.size(); ++i)
    for (std::size_t j = 0; j < codes.size(); ++j) {
      CAPTURE(codes[i], codes[j]);
      const bool exception = codes[std::min(i, j)] == "i4" && codes[std::max(i, j)] == "f4";
      const DType promoted = promote(static_cast<DType>(i), static_cast<DType>(j)).value();
      CHECK(codes[static_cast<int>(promoted)] == (exception ? "f4" : words(numpy[i])[j]));
    }
}

TEST_CASE("the precision of some dtypes is that of their widest reals") {
  CHECK(precision_of({DType::Int64, DType::Complex64}) == DType::Float32);
  CHECK(precision_of({DType::Float32, DType::Complex128}) == DType::Float64);
  CHECK(precision_of({DType::Int8}) == DType::Float64);
}

TEST_CASE("a literal adapts to its partner") {
  check_dtypes({
      {"min(float32, 255)", "float32"},
      {"0.5 * float32", "float32"},
      {"sqrt(2) * pi * float32", "float32"},
      {"dot([1, 0.5], [float32, 2])", "float32"},
      {"identity(3) * order() * float32", "float32"},
      {"interior(0.5) * float32", "float32"},
      {"annotate(0.5, float64) * float32", "float32"},
      {"cast(0.5, float64) * float32", "float64"},
      {"0.5 * complex64", "complex64"},
      {"int8 + 1023", "int8"},
      {"int8 + 1024", "int32"},
      {"int8 - -1024", "int32"},
      {"int8 + 32 * 32", "int32"},
      {"int8 + 2^31", "int64"},
      {"float32 + 5000", "float32"},
      {"float32 * 200000000000", "float32"},
      {"uint8 + true", "uint8"},
  });
}

TEST_CASE("literals alone give a literal, which is real where int64 could overflow") {
  check_dtypes({
      {"1 + 2", "literal int64"},
      {"1 / 2", "literal float64"},
      {"-7 // 2", "literal int64"},
      {"2^62", "literal int64"},
      {"2^63", "literal float64"},
      {"2^-2", "literal float64"},
      {"2^(1 + 1)", "literal float64"},
      {"2^annotate(2, [])", "literal int64"},
      {"9223372036854775807", "literal int64"},
      {"9223372036854775807 + 1", "literal float64"},
      {"dot([2^31, 2^31], [2^31, 2^31])", "literal float64"},
      {"trace(identity(3) * 2^62)", "literal float64"},
      {"true + true", "literal int64"},
      {"1 < 2 and true", "literal bool"},
      {"where(true, 1, 2.5)", "literal float64"},
      {"length([3, 4])", "literal float64"},
      {"jump(1)", "literal int64"},
      {"avg(1)", "literal float64"},
  });
}

TEST_CASE("reals with no other partner take the precision") {
  const DType precision = GENERATE(DType::Float32, DType::Float64);
  for (const char* text : {"0.5 * int64",
                           "bool * 0.5",
                           "int8 / int8",
                           "sin(int64)",
                           "int32^-1",
                           "int32^int32",
                           "2^int8",
                           "where(bool, 1, 0.5)",
                           "x",
                           "n",
                           "face_area()",
                           "element_volume()",
                           "grad(float64)",
                           "mass(float32)",
                           "lift(1)",
                           "integral(int8)",
                           "norm(float64)",
                           "avg(int8)",
                           "sum(0.5)",
                           "keep(0.5, 'k')",
                           "keep(where(bool, 1, 2), 'k')",
                           "minimum(1)",
                           "length([int8, int8])"})
    check_dtypes({{text, to_string(precision)}}, precision);
  check_dtypes({{"grad(complex128)", to_string(complex_of(precision))}}, precision);
}

TEST_CASE("integers, bools, complex numbers and users' dtypes stay what they are where they can") {
  check_dtypes({
      {"bool + bool", "int32"},
      {"bool * 2", "int32"},
      {"-bool", "int32"},
      {"jump(bool)", "int32"},
      {"[bool, true]", "bool"},
      {"exterior(bool)", "bool"},
      {"int8^2", "int8"},
      {"int16 % int8", "int16"},
      {"where(bool, 1, 2)", "int32"},
      {"where(bool, 1, 2^40)", "int64"},
      {"where(bool, int8, float32)", "float32"},
      {"sum(bool)", "int64"},
      {"sum(uint8)", "int64"},
      {"sum(float32)", "float32"},
      {"maximum(int8)", "int8"},
      {"any(p < 0)", "bool"},
      {"in_region('a')", "bool"},
      {"abs(complex64)", "float32"},
      {"2.5 * pair + float64", "pair"},
  });
  check_refusals({
      {"pair + 1 + triple", "cannot add 'pair + 1' (pair) to 'triple' (triple)"},
      {"where(p, 1, 2)", "where needs a bool, but 'p' is float64"},
      {"bool and 1", "'and' needs a bool, but '1' is an integer literal"},
      {"all(int8)", "all needs a bool"},
      {"complex64 < 1", "'<' needs real numbers"},
      {"maximum(complex64)", "maximum needs real numbers"},
      {"annotate(p, float32)", "cast(p, \"float32\")"},
  });
}

TEST_CASE("a whole number without a dtype widens until it is real, and adapts to its partner") {
  check_dtypes(
      {
          {"where(bool, 7800, 1000) * 5900", "int32"},
          {"where(bool, 7800, 1000) * 5900^2", "int64"},
          {"bool * 7800 * 5900 * 5900", "int64"},
          {"where(bool, 7800, 1000)^5", "float32"},
          {"sum(bool) * sum(bool)", "float32"},
          {"where(bool, 1, 2^40) % 2", "int64"},
          {"where(bool, 1, 2^40) * float32", "float32"},
          {"sum(bool) * float32", "float32"},
          {"where(bool, 1, 2) + int8", "int32"},
          {"annotate(where(bool, 1, 2), int32) * 2^40", "int64"},
          {"annotate(where(bool, 1, 2), float32) + int8", "int32"},
          {"(bool + int32) * 5900^2 * 5900^2", "int32"},
          {"cast(bool, int32) * 5900 * 5900 * 5900", "int32"},
      },
      DType::Float32);
}

TEST_CASE("operands are converted to the dtype that they meet in") {
  CHECK(typed("float32 < 0.5").operand_dtype == DType::Float32);
  CHECK(typed("int8 == float64").operand_dtype == DType::Float64);
  CHECK(typed("uint8 < 300").operand_dtype == DType::Int32);
  CHECK(typed("int8 / 2").operand_dtype == DType::Float64);
  CHECK(typed("where(bool, float32, 0)").operand_dtype == DType::Float32);
  CHECK(typed("abs(complex64)").operand_dtype == DType::Complex64);
  CHECK(typed("sum(bool)").operand_dtype == DType::Int64);
  CHECK(typed("not bool").operand_dtype == DType::Bool);
}

TEST_CASE("a value lives on the widest domain of its operands") {
  const std::string inlet = "boundary \"inlet\"";
  for (const auto& [text, expected] : Table{{"c * t + order()", "scalar"},
                                            {"c * e", "element"},
                                            {"in_region('a') * element_volume()", "element"},
                                            {"x * e", "volume"},
                                            {"x * p", "volume"},
                                            {"x * e * n", "faces"},
                                            {"f * g", inlet},
                                            {"annotate(x, faces) * p", "volume"},
                                            {"annotate(x, volume) * f", "faces"},
                                            {"interior(1)", "faces"},
                                            {"jump(p)", "faces"},
                                            {"avg(g)", inlet},
                                            {"exterior(abs(dot(u, n)))", "faces"},
                                            {"on_boundary(dot(u, n), 'inlet')", inlet},
                                            {"interior(p * g)", inlet},
                                            {"lift(1)", "volume"},
                                            {"lift(x)", "volume"},
                                            {"lift(g)", "volume"},
                                            {"grad(c)", "volume"},
                                            {"keep(c, 'k')", "scalar"},
                                            {"keep(f, 'k')", "faces"},
                                            {"integral(g)", "scalar"},
                                            {"maximum(f)", "scalar"}}) {
    CAPTURE(text);
    CHECK(to_string(typed(text).type.domain.value()) == expected);
  }
}

TEST_CASE("volume and face values do not mix until a side is chosen") {
  check_refusals({
      {"2 * sin(p + g)", "column 11: cannot add 'p' (on the volume) to 'g' (on boundary \"inlet\")"},
      {"grad(-(jump(p) * p))", "column 16: cannot multiply 'jump(p)' (on faces) by 'p' (on the volume)"},
      {"integral(dot(u, n))", "interior(u)"},
      {"interior(keep(p * f, 'k'))", "cannot multiply"},
      {"keep(x, 'k') * f", "cannot multiply"},
      {"interior(p * f) + lift(p * f)", "column 26: cannot multiply"},
      {"grad(jump(p))", "lift(jump(p))"},
      {"g + on_boundary(p, 'wall')", "boundary \"wall\""},
      {"on_boundary(g, 'wall')", "has no values on boundary \"wall\""},
      {"annotate(c, volume)", "annotated as on the volume"},
      {"annotate(g, faces)", "annotated as on faces"},
  });
}

TEST_CASE("a bare field on a face is named, with its place and the ways to choose a side") {
  for (const std::string& message :
       {refusal("lift(2 * p)"), refusal("lift(f * p)"), refusal(expect("2 * c * -p", "p", Role::NormalFlux)),
        refusal(expect("avg(p) + p", "p", Role::NormalFlux))}) {
    CHECK_THAT(message, says("a bare field has two values on a face: 'p' at key, column 10"));
    CHECK_THAT(message, says("avg(p), jump(p), interior(p) or exterior(p)"));
  }
}

TEST_CASE("shapes follow tensor algebra") {
  check_shapes(3, {
                      {"p * w + 1", "[5]"},
                      {"where(w > 0, 1, p)", "[5]"},
                      {"[w, w]", "[2, 5]"},
                      {"m[4]", "[3]"},
                      {"dot(m, u)", "[5]"},
                      {"dot(transpose(m), m)", "[3, 3]"},
                      {"dot(p, c)", "[]"},
                      {"outer(m, w)", "[5, 3, 5]"},
                      {"outer(p, u)", "[3]"},
                      {"cross(u, u)", "[3]"},
                      {"trace(identity(4))", "[]"},
                      {"length(m)", "[]"},
                      {"n", "[3]"},
                      {"grad(w)", "[5, 3]"},
                      {"weak_div(m)", "[5]"},
                      {"curl(u)", "[3]"},
                      {"lift(jump(mass(m)))", "[5, 3]"},
                      {"integral(w)", "[5]"},
                      {"any(w > 0)", "[5]"},
                      {"norm(w)", "[]"},
                  });
  check_shapes(2, {{"cross(u, u)", "[]"}, {"curl(u)", "[]"}, {"weak_curl(p)", "[2]"}});
  check_refusals({
      {"u + w", "cannot add 'u' (of shape [3]) to 'w' (of shape [5])"},
      {"m * u", "only scalars broadcast"},
      {"[p, u]", "in one tensor"},
      {"u[3]", "from 0 to 2"},
      {"u[-1]", "no entry -1"},
      {"p[0]", "(a scalar)"},
      {"dot(p, u)", "with '*'"},
      {"dot(u, m)", "last axis"},
      {"cross(w, w)", "two vectors of 3"},
      {"transpose(u)", "needs a matrix"},
      {"trace(m)", "square"},
      {"div(w)", "last axis of 3"},
      {"div(p)", "a scalar"},
      {"curl(p)", "vector of 3"},
      {"identity(0)", "at least one entry"},
      {"identity(2000000000)", "too large"},
      {"outer(identity(14), identity(14))", "32768 entries"},
      {"[[[[[[[[[p]]]]]]]]]", "8 axes"},
  });
  check_refusals({{"z", "there is no 'z' in 2-D"}}, 2);
  CHECK_THAT(refusal(stack({})), says("at least one entry"));
}

TEST_CASE("in one dimension a scalar stands for a vector") {
  check_shapes(1, {
                      {"n", "[]"},
                      {"u", "[]"},
                      {"[p]", "[]"},
                      {"m", "[5]"},
                      {"annotate(p, [1, 1])", "[]"},
                      {"grad(w)", "[5]"},
                      {"div(w)", "[5]"},
                      {"div(grad(p))", "[]"},
                      {"dot(avg(w), n)", "[5]"},
                      {"dot(w, w)", "[]"},
                      {"n[0]", "[]"},
                      {"outer(w, u)", "[5]"},
                      {"trace(transpose(p * identity(1)))", "[]"},
                  });
  check_refusals({{"y", "there is no 'y' in 1-D"}, {"curl(u)", "no curl"}, {"u[1]", "entry 1"}}, 1);
  CHECK(typed(expect("2 * w", "w", Role::Flux), context_in(1)).type.shape == Shape{5});
}

TEST_CASE("a role fixes the shape and the domain of what belongs to a field") {
  const auto on = [](const Domain& domain, const Shape& shape) {
    return Type(DType::Float64, domain, shape);
  };
  CHECK(typed(expect("0.5", "w", Role::Value)).type == on(Domain::volume(), {5}));
  CHECK(typed(expect("0.5", "w", Role::Value)).literal);
  CHECK(typed(expect("m", "w", Role::Flux)).type == on(Domain::volume(), {5, 3}));
  CHECK(typed(expect("x * g", "p", Role::NormalFlux)).type == on(Domain::faces(), {}));
  CHECK_THAT(refusal(expect("w", "u", Role::Value)),
             says("key, column 1: a value for 'u' must be of shape [3]"));
  CHECK_THAT(refusal(expect("w", "w", Role::Flux)), says("the flux of 'w' must be of shape [5, 3]"));
  CHECK_THAT(refusal(expect("f", "u", Role::NormalFlux)),
             says("the numerical flux of 'u' must be of shape [3]"));
  CHECK_THAT(refusal(expect("f", "p", Role::Value)), says("lift(f)"));
}

TEST_CASE("a boundary state belongs to a field and has its shape") {
  const auto with_state = [](const std::string& field, const std::string& state) {
    return jump(input("u"), {{"wall", {{field, read(state)}}}});
  };
  CHECK(typed(with_state("u", "u - 2 * dot(u, n) * n")).type.domain == Domain::faces());
  CHECK_NOTHROW(typed(with_state("u", "0")));
  CHECK_NOTHROW(typed(with_state("p", "-u[0]")));
  CHECK_THAT(refusal(with_state("u", "w")), says("'w' (of shape [5]) cannot be the boundary state of 'u'"));
  CHECK_THAT(refusal(with_state("uu", "0")), says("no such field") && says("did you mean 'u'?"));
  CHECK_NOTHROW(typed(with_state("uu", "0"), {}));

  const Expr stage(Op::Field, {2 * input("w")}, std::string("q"), {});
  CHECK_NOTHROW(typed(jump(stage, {{"wall", {{"q", input("w")}}}})));
  CHECK_THAT(refusal(jump(stage, {{"wall", {{"q", normal()}}}})),
             says("boundary state of 'q' (of shape [5])"));
}

TEST_CASE("a boundary has one condition, and a field one state there") {
  const Expr p = input("p");
  const Boundaries twice{{"wall", {}, Place("first")}, {"wall", {{"p", 0}}, Place("second")}};
  CHECK_THAT(refusal(avg(p, twice), {}),
             says("second: boundary \"wall\" is covered twice") && says("at first"));
  CHECK_THAT(refusal(avg(p, {{"wall", {{"p", 0}, {"p", 1}}}})), says("two states for 'p'"));
  const Expr covered(Op::Covered, {Boundaries{{"wall", {}}}.expr()}, std::string("wall"), {});
  CHECK(typed(covered).type == Type(DType::Bool, Domain::faces(), Shape{}));
}

TEST_CASE("a host call has its declared type and takes no mixed value") {
  const HostFunction host{"host", Type(Domain::element(), Shape{2}), [](auto, auto) {}};
  CHECK(typed(call(host, {x(), input("f")}), context_in(2, DType::Float32)).type ==
        Type(DType::Float32, Domain::element(), Shape{2}));
  CHECK_THAT(refusal(call(host, {x(), read("p - f")})), says("cannot subtract 'f' (on faces) from 'p'"));
}
