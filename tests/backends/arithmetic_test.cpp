#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Formulas = std::vector<std::pair<std::string, double>>;

/// Each formula has its value at every node. They share a kernel.
void check_formulas(const Discretization& dg, const Formulas& formulas, const Fields& arguments,
                    double tolerance) {
  std::vector<Expr> entries;
  for (const auto& [text, expected] : formulas) entries.push_back(cast(parse(text), DType::Float64));
  const std::vector<double> found = dg.evaluate(stack(entries), arguments).values();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto& [text, expected] = formulas[i % formulas.size()];
    INFO(text << " is " << found[i] << " on " << dg.device().name());
    CHECK(distance({found[i]}, {expected}) <= (std::isfinite(expected) ? tolerance * std::abs(expected) : 0));
  }
}

}  // namespace

TEST_CASE("whole numbers without a dtype do not overflow, however they arise") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  constexpr double kRho = 7800, kC = 5900, kStiffness = kRho * kC * kC;
  const std::string steel = "$1 = where(x < 2, 7800, 1000); $2 = where(x < 2, 5900, 1500); ";
  const Formulas formulas{{steel + "$1 * $2^2", kStiffness},
                          {steel + "$1^2 * $2^4", kStiffness * kStiffness},
                          {steel + "-$1 * abs($2) * max($2, 1)", -kStiffness},
                          {steel + "dot([$1, $1], [$2, 0]) * $2", kStiffness},
                          {steel + "outer([$1, 1], [$2, 1])[0, 0] * $2", kStiffness},
                          {steel + "keep($1, 'rho') * keep($2, 'c')^2", kStiffness},
                          {steel + "maximum($1) * element_minimum($2)^2", kStiffness},
                          {steel + "sum($1 * $2^2)^2", 16 * kStiffness * kStiffness},
                          {steel + "maximum(interior($1) * interior($2)^2)", kStiffness},
                          {steel + "$1 * $2^2 % 1001 // 2", 123},
                          {"7800 * (x < 2) * 5900 * 5900", kStiffness},
                          {"((x < 2) + (x < 3))^40", 0x1p40},
                          {"sign(3 * (x < 2)) * floor(where(x < 2, 2^30, 1)) * 4", 0x1p32},
                          {"sum(x < 2)^40", 0x1p80},
                          {"where(x < 2, 2^62, 1) + where(x < 2, 2^62, 2)", 0x1p63},
                          {"(x < 2) * 18446744073709551616", 0x1p64}};
  for (const DiscretizationOptions& options : backends({""}, precision))
    check_formulas({box_mesh({.cells = {2}}), 1, options}, formulas, {},
                   precision == DType::Float32 ? 1e-6 : 1e-15);
}

TEST_CASE("a field of whole numbers is real, unless it is a count or has been given a dtype") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host(DType::Float32));
  const Field rho = dg.evaluate(where(x() < 2, 7800, 1000)), c = dg.evaluate(5900);
  CHECK(rho.type().dtype == DType::Float32);
  CHECK(c.type().dtype == DType::Float32);
  CHECK(dg.evaluate(parse("maximum(rho * c^2)"), {{"rho", rho}, {"c", c}}).value() == Approx(2.71518e11));
  CHECK(dg.evaluate(sum(x() < 2)).type().dtype == DType::Int64);

  const Field labels = dg.evaluate(cast(where(x() < 2, 16777217, 0), DType::Int32));
  const Field next = dg.evaluate(input("labels") + where(x() < 2, 2, 4), {{"labels", labels}});
  CHECK(next.type().dtype == DType::Int32);
  CHECK(next.values()[0] == 16777219);
}

TEST_CASE("integer dtypes wrap around on every backend") {
  const std::vector dtypes{DType::Int8, DType::Int16, DType::Int32, DType::Int64};
  // A compiler that takes overflow for impossible makes the opposite of each of these.
  const std::vector<std::string> truths{"not most + 1 > most",
                                        "not least - 1 < least",
                                        "-least < 0",
                                        "abs(least) < 0",
                                        "most * 2 < 0",
                                        "root * root < 0",
                                        "abs(root * root) == -(root * root)",
                                        "most * 2 // 2 == -1",
                                        "least // minus_one < 0",
                                        "least % minus_one == 0",
                                        "(most - 1) % most == most - 1"};
  for (const DiscretizationOptions& options : backends({"lanes", "tiles"})) {
    const Discretization dg(box_mesh({.cells = {2}}), 1, options);
    Fields arguments;
    const auto give = [&](const std::string& name, DType dtype, const std::vector<double>& entries) {
      std::vector<double> values;
      for (int node = 0; node < 4; ++node) values.insert(values.end(), entries.begin(), entries.end());
      arguments.emplace(name, dg.field(values, Type(dtype, Shape{static_cast<int>(entries.size())})));
    };
    Formulas formulas{{"cast(wide[0] * wide[1], int32) == 1", 1}};
    give("wide", DType::UInt16, {65535, 65535});
    for (const DType dtype : dtypes) {
      // Reals saturate. The square of the third lies between the largest number and twice that.
      give(to_string(dtype), dtype, {1e30, -1e30, 0.8 * std::exp2(4 * size_of(dtype)), -1});
      for (std::string text : truths) {
        for (int i = 0; const std::string name : {"most", "least", "root", "minus_one"}) {
          const std::string entry = to_string(dtype) + "[" + std::to_string(i++) + "]";
          for (std::size_t at = 0; (at = text.find(name)) != std::string::npos;)
            text.replace(at, name.size(), entry);
        }
        formulas.emplace_back(text, 1);
      }
    }
    check_formulas(dg, formulas, arguments, 0);
  }
}

TEST_CASE("the quotient and the remainder of reals belong together") {
  struct Division {
    double a, b, quotient;
  };
  // 0.1 is a little more than a tenth in both precisions, and 0.7 a little less than seven.
  const std::vector<Division> divisions{
      {1, 0.1, 9}, {-1, 0.1, -10}, {1, -0.1, -10},  {-1, -0.1, 9},    {7, 0.7, 10},       {-7, 0.7, -11},
      {6, 2, 3},   {-7.5, 2, -4},  {-1e-30, 1, -1}, {1, HUGE_VAL, 0}, {-1, HUGE_VAL, -1}, {1, 0, HUGE_VAL}};
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  std::vector<double> pairs;
  std::vector<Expr> literals;
  for (const auto& [a, b, quotient] : divisions) {
    pairs.insert(pairs.end(), {a, b});
    literals.push_back(stack({floor_divide(cast(a, precision), b), cast(a, precision) % b}));
  }
  for (const DiscretizationOptions& options : backends({"lanes", "tiles"}, precision)) {
    const Discretization dg(box_mesh({.cells = {static_cast<int>(divisions.size() / 2)}}), 1, options);
    const Field computed =
        dg.evaluate(parse("[v[0] // v[1], v[0] % v[1]]"), {{"v", dg.field(pairs, Shape{2})}});
    for (const std::vector<double>& found : {computed.values(), dg.evaluate(stack(literals)).values()})
      for (std::size_t i = 0; i < divisions.size(); ++i) {
        const auto [a, b, quotient] = divisions[i];
        CAPTURE(options.device.name(), options.mapping, a, b);
        CHECK(found[2 * i] == quotient);
        if (std::isfinite(b) && b != 0) CHECK(quotient * b + found[2 * i + 1] == Approx(a).margin(1e-6));
      }
  }
}

TEST_CASE("roots and reciprocals are rounded correctly over the whole range") {
  if (!has_opencl()) return;
  const Discretization dg(rough_box(2, 12), 4, {.mapping = "tiles"});
  std::vector<double> given = noise(dg).values();
  for (std::size_t i = 0; i < given.size(); ++i)
    given[i] = std::ldexp(given[i], static_cast<int>(i % 2096) - 1073);
  using Limits = std::numeric_limits<double>;
  std::ranges::copy(
      std::array{0.0, -0.0, Limits::infinity(), -Limits::infinity(), Limits::max(), Limits::denorm_min()},
      given.begin());
  const Expr u = input("u");
  const std::vector<double> found = dg.evaluate(stack({sqrt(u), 1 / u}), {{"u", dg.field(given)}}).values();
  // A subnormal reciprocal may be rounded twice.
  const auto agree = [](double a, double b) {
    return std::isnan(b)
               ? std::isnan(a)
               : std::signbit(a) == std::signbit(b) && (a == b || std::abs(a - b) == Limits::denorm_min());
  };
  int wrong = 0;
  for (std::size_t i = 0; i < given.size(); ++i)
    wrong += !agree(found[2 * i], std::sqrt(given[i])) + !agree(found[2 * i + 1], 1 / given[i]);
  CHECK(wrong == 0);
}
