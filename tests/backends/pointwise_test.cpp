#include <cfloat>
#include <regex>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/op.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr int kSamples = 14;
using Samples = std::array<double, kSamples>;

/// Integers saturate on the way in, so each dtype meets its own extremes. Neighbours share a vector, in
/// which a driver's rare path for one lane must not spoil the others.
Samples samples(DType dtype) {
  if (is_real(dtype)) return {0, 1, -1, 2, -7, 0.5, -0.25, 3.75, 40, 1e9, 0.003, HUGE_VAL, -HUGE_VAL, NAN};
  if (is_signed(dtype)) return {0, 1, -1, 2, -2, 7, -7, 3, 5, 64, 100, -100, 1e30, -1e30};
  return {0, 1, 2, 3, 5, 7, 16, 31, 64, 100, 128, 200, 40000, 1e30};
}

/// Each function that keeps `dtype` or gives a bool.
NamedExprs functions(DType dtype, const Expr& a, const Expr& b) {
  NamedExprs all;
  for (const Function f : all_functions()) {
    const bool gives_real = is_real_function(f) || f == Function::Divide || f == Function::Power;
    if (is_logical(f) || f == Function::Where || (gives_real && !is_real(dtype))) continue;
    all.emplace_back(std::string(name(f)) + (arity(f) == 1 ? " a" : " a b"),
                     Expr(Op::Pointwise, arity(f) == 1 ? std::vector{a} : std::vector{a, b}, f, {}));
  }
  all.emplace_back("where", where((a < b && !equal(a, 1)) || b > 5, a, b));
  all.emplace_back("cube", pow(a, 3));
  for (const DType to : {DType::Bool, DType::Int8, DType::UInt16, DType::Int64, DType::Float32})
    all.emplace_back("to " + to_string(to), cast(a, to));
  return all;
}

/// All functions as the entries of one vector.
Expr packed(DType dtype, const Expr& a, const Expr& b) {
  std::vector<Expr> entries;
  for (const auto& [name, e] : functions(dtype, a, b)) entries.push_back(cast(e, DType::Float64));
  return stack(entries);
}

Discretization one_node_a_pair(const DiscretizationOptions& options) {
  return {box_mesh({.cells = {kSamples * kSamples / 2}}), 1, options};
}

/// Node i has samples i / kSamples and i % kSamples.
Fields on_all_pairs(const Discretization& dg, const std::vector<DType>& dtypes) {
  NamedExprs results;
  Fields arguments;
  for (const DType dtype : dtypes) {
    std::vector<double> pairs;
    for (const double a : samples(dtype))
      for (const double b : samples(dtype)) pairs.insert(pairs.end(), {a, b});
    const std::string name = to_string(dtype);
    arguments.emplace(name, dg.field(pairs, Type(dtype, Shape{2})));
    results.emplace_back(name, packed(dtype, input(name)[0], input(name)[1]));
  }
  return bind(Operator(results), dg)(arguments);
}

/// OpenCL allows its elementary functions up to 16 units in the last place.
void check_agreement(DType dtype, const std::vector<double>& found, const std::vector<double>& expected) {
  const double tolerance = !is_real(dtype) ? 0 : 16 * (dtype == DType::Float32 ? FLT_EPSILON : DBL_EPSILON);
  const NamedExprs names = functions(dtype, input("a"), input("b"));
  REQUIRE(found.size() == expected.size());
  std::string mismatches;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double allowed = std::isfinite(expected[i]) ? tolerance * std::abs(expected[i]) : 0;
    if (distance({found[i]}, {expected[i]}) <= allowed) continue;
    const std::size_t pair = i / names.size();
    mismatches += names[i % names.size()].first + " at " + std::to_string(samples(dtype)[pair / kSamples]) +
                  ", " + std::to_string(samples(dtype)[pair % kSamples]) + ": " + std::to_string(found[i]) +
                  " for " + std::to_string(expected[i]) + "\n";
  }
  INFO(to_string(dtype) << "\n" << mismatches);
  CHECK(mismatches.empty());
}

const std::vector kNumbers{DType::Int8,   DType::Int16,  DType::Int32,  DType::Int64,   DType::UInt8,
                           DType::UInt16, DType::UInt32, DType::UInt64, DType::Float32, DType::Float64};

}  // namespace

TEST_CASE("every pointwise function means on the device what it means on the host, in every dtype") {
  if (!has_opencl()) return;
  const Fields expected = on_all_pairs(one_node_a_pair(on_host()), kNumbers);
  // Vector code and scalar code; mma has the same scalar code as tiles.
  for (const char* mapping : {"lanes", "tiles"}) {
    CAPTURE(mapping);
    const Fields found = on_all_pairs(one_node_a_pair({.mapping = mapping}), kNumbers);
    for (const DType dtype : kNumbers)
      check_agreement(dtype, found.at(to_string(dtype)).values(), expected.at(to_string(dtype)).values());
  }
}

TEST_CASE("every pointwise function folds to what the host computes") {
  const Discretization dg = one_node_a_pair(on_host());
  const DType dtype = GENERATE(DType::Int8, DType::UInt32, DType::Int64, DType::Float32, DType::Float64);
  std::vector<double> folded;
  for (const double a : samples(dtype)) {
    std::vector<Expr> rows;
    for (const double b : samples(dtype)) rows.push_back(packed(dtype, cast(a, dtype), cast(b, dtype)));
    const std::vector<double> values = dg.evaluate(stack(rows)).values();
    folded.insert(folded.end(), values.begin(), values.end());
  }
  check_agreement(dtype, folded, on_all_pairs(dg, {dtype}).at(to_string(dtype)).values());
}

TEST_CASE("kernels keep grouping, signs, digits and special constants") {
  for (const DiscretizationOptions& options : backends()) {
    CAPTURE(options.device.name());
    const Expr big = input("big"), ten = input("ten"), tenth = input("tenth"), two = ten / 5;
    const Expr seven = cast(ten - 3, DType::Int32), three = cast(ten - 7, DType::Int8);
    const std::vector<std::pair<Expr, double>> cases{{big * (ten * tenth), 1e308},
                                                     {big * ten * tenth, HUGE_VAL},
                                                     {ten - Expr(-1.0), 11},
                                                     {pow(two, -2), 0.25},
                                                     {pow(-two, 3), -8},
                                                     {pow(-two, 21), -2097152},
                                                     {floor_divide(-seven, 2), -4},
                                                     {-seven % 2, 1},
                                                     {floor_divide(seven, -2), -4},
                                                     {pow(three, 192), 1},  // 3^64 is 1 modulo 256.
                                                     {tenth - 0.1, 0},
                                                     {ten + NAN, NAN},
                                                     {min(ten, NAN), NAN},
                                                     {max(NAN, ten), NAN},
                                                     {min(HUGE_VAL, two), 2},
                                                     {max(-HUGE_VAL, -big * ten), -HUGE_VAL},
                                                     {ten / Expr(-0.0), -HUGE_VAL}};
    std::vector<Expr> entries;
    entries.reserve(cases.size());
    for (const auto& [e, expected] : cases) entries.push_back(e);
    const std::vector<double> found =
        Discretization(periodic_box(1, 2), 1, options)
            .evaluate(stack(entries), {{"big", 1e308}, {"ten", 10}, {"tenth", 0.1}})
            .values();
    for (std::size_t i = 0; i < cases.size(); ++i) {
      INFO(to_string(cases[i].first) << " is " << found[i]);
      const bool calls_pow = to_string(cases[i].first).ends_with("^21");  // OpenCL allows it 16 ulp.
      CHECK(distance({found[i]}, {cases[i].second}) <= (calls_pow ? 1e-8 : 0));
    }
  }
}

TEST_CASE("float32 kernels hold no double, for devices that lack it") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles");
  const Discretization dg(periodic_box(2, 2), 2, {.precision = DType::Float32, .mapping = mapping});
  const Expr u = input("u");
  const Operator op{{"rate", 0.1 * div(min(u, 255) * grad(pow(u, 1.4))) + lift(avg(u) / 3) * input("c")},
                    {"size", norm(u - sin(pi() * x())) + maximum(u)}};
  const std::string source = bind(op, dg).explain({{"u", noise(dg)}, {"c", 0.3}}).source;
  CHECK_THAT(source, says("float") && !says("double") && !says("fp64"));
  std::smatch literal;
  std::regex_search(source, literal, std::regex(R"(\d\.\d+([ep][-+]?\d+)?(?![\w.]))"));
  CHECK(literal.str().empty());
}
