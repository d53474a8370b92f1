#include <opflow/solver/linear/linearity.hpp>

#include <algorithm>
#include <array>
#include <complex>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/noise.hpp>
#include <opflow/solver/sparse/linear_system.hpp>

namespace opflow {
namespace {

/// Relative. It leaves room for a function that computes in float32, or iterates.
constexpr double kLargestDefect = 1e-4;

constexpr std::string_view kIfCallIsNonlinear = "write it in the operator language, which has derivatives";

bool is_known_to_be_linear(const Expr& call) {
  return call.op() == Op::Call && !call.attribute().as<Called>().callable->linear_arguments.empty();
}

/// u + factor v, for values of this type. A real one takes the factor's real part.
std::vector<double> superposed(std::vector<double> u, std::complex<double> factor,
                               const std::vector<double>& v, const Type& type) {
  for (std::size_t i = 0; i < u.size(); ++i) u[i] += factor.real() * v[i];
  if (is_complex(*type.dtype))
    for (std::size_t i = 0; i < u.size(); i += 2) {
      u[i] -= factor.imag() * v[i + 1];
      u[i + 1] += factor.imag() * v[i];
    }
  return u;
}

bool nearly_agree(const std::vector<double>& a, const std::vector<double>& b) {
  double size = 0;
  for (const double value : a) size = std::max(size, std::abs(value));
  return std::isfinite(size) && std::ranges::equal(a, b, [&](double x, double y) {
           return std::abs(x - y) <= kLargestDefect * size;
         });
}

bool describes_boundaries(const Expr& e) { return !is_value(e.op()) && e.op() != Op::List; }

/// Whether the value's author has given its tangent, and so need not mean it to be linear.
bool brings_tangent(const Expr& e) {
  if (e.op() == Op::Rule) return !e.operand(2).operands().empty();
  return e.op() == Op::Call && !is_known_to_be_linear(e) && e.attribute().as<Called>().callable->tangent();
}

}  // namespace

LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix) {
  const std::vector<Expr> roots = values_of(results);
  const Dependence dependence(roots, is_input_among(unknowns));
  std::unordered_map<Expr, Expr> parts;
  // A zero factor removes its term, and keeps its type.
  const auto part = [&](const Expr& e) { return parts.contains(e) ? parts.at(e) : 0 * e; };

  LinearPart linear{.fix = std::string(fix)};
  for (const Expr& e : postorder(roots)) {
    if (dependence.degree(e) == Degree::Nonlinear) {
      const Expr& culprit = e.op() == Op::State ? e.operand(0) : e;
      throw InputError(nearest_place(culprit),
                       fmt::format("the operator must be linear in {}, but '{}' is nonlinear",
                                   quoted_list(unknowns), abbreviate(culprit)),
                       fix);
    }
    if (!describes_boundaries(e) && !dependence.varies(e)) continue;
    // Boundary conditions lose their data too, but the states of materials stay.
    const bool stays = e.op() == Op::State && std::ranges::count(unknowns, e.attribute().name()) == 0;
    std::vector<Expr> operands(e.operands().begin(), e.operands().end());
    for (std::size_t i = 0; i < operands.size() && !stays; ++i)
      if (describes_boundaries(operands[i]) || dependence.is_linear_in(e, i)) operands[i] = part(operands[i]);
    parts.emplace(e, Expr(e.op(), std::move(operands), e.attribute(), e.place()));
    if (is_call(e.op()) && !is_known_to_be_linear(e)) linear.calls.push_back(parts.at(e));
  }
  for (const auto& [name, e] : results) linear.results.emplace_back(name, part(e));
  return linear;
}

bool is_linear_in(const NamedExprs& results, const std::vector<std::string>& unknowns) {
  const std::vector<Expr> roots = values_of(results);
  const Dependence dependence(roots, is_input_among(unknowns));
  return std::ranges::none_of(postorder(roots), [&](const Expr& e) {
    return dependence.degree(e) == Degree::Nonlinear || (dependence.varies(e) && brings_tangent(e));
  });
}

void require_linear_calls(const NamedExprs& results, const Packing& unknowns, const Fields& arguments) {
  if (is_linear_in(results, unknowns.names()))
    LinearityTest(linear_part(results, unknowns.names(), kIfCallIsNonlinear), unknowns.discretization(),
                  unknowns.placeholders())
        .require(arguments);
}

std::function<Expr(const Expr&)> jacobian_of(const NamedExprs& results, const Packing& in,
                                             const Packing& out) {
  if (is_linear_in(results, in.names()))
    return [in, out, linear = linear_part(results, in.names(), {}).results](const Expr& v) {
      return out.pack(in.over(linear, v, t()));
    };
  const Expr point = input(LinearSystem::kPoint);
  return [point, there = out.pack(in.over(results, point, t()))](const Expr& v) {
    return tangent(there, point, v);
  };
}

Fields zero_unknowns(const BoundOperator& op, const std::vector<std::pair<std::string, Type>>& unknowns,
                     const Fields& arguments, std::string_view place) {
  const Discretization& dg = op.impl().dg;
  const std::vector<std::string> inputs = input_names(values_of(op.impl().results));
  Fields zeros;
  for (const auto& [name, type] : unknowns) {
    if (std::ranges::count(inputs, name) == 0)
      throw InputError(place, fmt::format("the operator has no input '{}'", name), suggest(name, inputs));
    if (zeros.contains(name) || arguments.contains(name))
      throw InputError(place, fmt::format("'{}' is given twice", name),
                       "list each input once, as an unknown or as an argument");
    const Domain domain = type.domain ? *type.domain : default_domain(op, name);
    zeros.emplace(name, zero_field(dg, {type.dtype.value_or(dg.precision()), domain,
                                        canonical(type.shape.value_or(Shape{}), space_of(dg).dimension)}));
  }
  return zeros;
}

LinearityTest::LinearityTest(const LinearPart& linear, const Discretization& dg, const Fields& unknowns)
    : dg_(dg), calls_(linear.calls), fix_(linear.fix), inputs_(input_names(calls_)) {
  if (calls_.empty()) return;
  NamedExprs results = linear.results;  // A call may take its type from where it is used.
  for (std::size_t k = 0; k < calls_.size(); ++k) results.emplace_back(numbered("call", k), calls_[k]);
  op_ = bind_template(std::move(results), dg);
  for (const auto& [name, unknown] : unknowns) zeros_.emplace(name, zero_field(dg, unknown.type()));
}

void LinearityTest::require(const Fields& arguments) {
  if (calls_.empty()) return;
  const auto is_tested = [&](const std::string& name) {
    return !arguments.contains(name) || &arguments.at(name).impl() == &tested_->at(name).impl();
  };
  if (tested_ && std::ranges::all_of(inputs_, is_tested)) return;
  require_zero(arguments);
  // Large values find a function that is linear only up to a limit.
  for (const double amplitude : {1.0, 1e6}) require_superposition(arguments, amplitude);
  tested_ = arguments;
}

void LinearityTest::require_zero(const Fields& arguments) const {
  const Fields results = (*op_)(merged(arguments, zeros_));
  for (std::size_t k = 0; k < calls_.size(); ++k) {
    const std::vector<double> values = results.at(numbered("call", k)).values();
    space_of(dg_).ranks.agree([&] {
      if (std::ranges::all_of(values, [](double value) { return value == 0; })) return;
      throw InputError(
          nearest_place(calls_[k]),
          fmt::format("a kernel or host function must be linear in {}, but '{}' does not give zero for zero",
                      quoted_list(names_of(zeros_)), abbreviate(calls_[k])),
          "add its constant term outside the call; if it is nonlinear, " + fix_);
    });
  }
}

void LinearityTest::require_superposition(const Fields& arguments, double amplitude) const {
  const bool all_complex =
      std::ranges::all_of(zeros_, [](const auto& zero) { return is_complex(*zero.second.type().dtype); });
  const std::complex<double> factor(-2, all_complex ? 1 : 0);
  std::array<Fields, 3> at;
  unsigned seed = 0;
  for (const auto& [name, zero] : zeros_) {
    std::vector<double> u = noise_like(dg_, zero, ++seed), v = noise_like(dg_, zero, ++seed);
    for (std::vector<double>* values : {&u, &v})
      for (double& value : *values) value *= amplitude;
    at[0].emplace(name, dg_.field(u, zero.type()));
    at[1].emplace(name, dg_.field(v, zero.type()));
    at[2].emplace(name, dg_.field(superposed(u, factor, v, zero.type()), zero.type()));
  }
  for (Fields& fields : at) fields = (*op_)(merged(arguments, fields));
  for (std::size_t k = 0; k < calls_.size(); ++k) {
    const std::string name = numbered("call", k);
    const Field& whole = at[2].at(name);
    const bool is_linear = nearly_agree(
        whole.values(), superposed(at[0].at(name).values(), factor, at[1].at(name).values(), whole.type()));
    space_of(dg_).ranks.agree([&] {
      if (is_linear) return;
      throw InputError(
          nearest_place(calls_[k]),
          fmt::format("the operator must be linear in {}, but '{}' is nonlinear for random values",
                      quoted_list(names_of(zeros_)), abbreviate(calls_[k])),
          fix_);
    });
  }
}

}  // namespace opflow
