#include <opflow/io/case/unsound_schemes.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

/// How an expression differentiates the fields. Derivatives of given values need no terms on faces.
struct Derivatives {
  bool has_field = false;
  bool has_derivative = false;
  bool has_lift = false;
  /// As any consistent form of a second derivative has.
  bool lifts_derivative = false;
  /// Whether it is a pointwise function of a derivative, unlike a shock sensor.
  bool is_of_derivative = false;
  /// Such as div(grad(u)). A weak outer one is the usual way to damp within elements, and does not count.
  bool has_second = false;
};

Derivatives derivatives_in(const Expr& term, const Definitions& definitions) {
  std::unordered_map<Expr, Derivatives> found;
  for (const Expr& e : postorder({&term, 1})) {
    Derivatives own;
    for (const Expr& operand : e.operands())
      for (const auto flag :
           {&Derivatives::has_field, &Derivatives::has_derivative, &Derivatives::has_lift,
            &Derivatives::lifts_derivative, &Derivatives::is_of_derivative, &Derivatives::has_second})
        own.*flag |= found.at(operand).*flag;
    const Op op = e.op();
    if (op == Op::Input)
      own.has_field =
          std::ranges::count(definitions.fields(), e.attribute().name(), &Definitions::Declared::name) > 0;
    own.has_lift |= op == Op::Lift;
    own.lifts_derivative |= op == Op::Lift && own.has_derivative;
    own.has_second |= is_derivative_op(op) && !is_weak_op(op) && own.is_of_derivative;
    if (is_derivative_op(op) && own.has_field) own.has_derivative = own.is_of_derivative = true;
    if (is_element_reduction(op) || is_reduction(op)) own.is_of_derivative = own.has_second = false;
    found.emplace(e, own);
  }
  return found.at(term);
}

void warn_of_second_derivative(const Entry& term) {
  log_warning(complaint(
      term.where(),
      "this second derivative does not take in the jumps between elements, so the solution "
      "will not converge",
      fmt::format("write it as equation.viscous_flux.{}, whose divergence adds to the rate", term.name)));
}

void warn_of_sources(const std::vector<const Entry*>& sources, Definitions& definitions,
                     const ConservationLaw& law) {
  const auto in = [&](const Entry* source) {
    return derivatives_in(definitions.expression(*source), definitions);
  };
  const bool has_face_terms =
      !law.flux.empty() || !law.viscous_flux.empty() ||
      std::ranges::any_of(
          law.rhs, [&](const auto& term) { return derivatives_in(term.second, definitions).has_lift; }) ||
      std::ranges::any_of(sources, [&](const Entry* source) { return in(source).has_lift; });
  for (const Entry* source : sources) {
    const Derivatives found = in(source);
    if (found.has_derivative && !has_face_terms)
      return log_warning(
          complaint(source->where(),
                    "the equation has derivatives but no terms on faces, so no element sees its "
                    "neighbours or the boundary",
                    "write it as a flux or a viscous_flux, or add the lift of the jumps"));
    if (found.has_second && !found.lifts_derivative) warn_of_second_derivative(*source);
  }
}

void warn_of_fluxes(const Entry& equation, Definitions& definitions, const ConservationLaw& law) {
  for (const Entry& flux : equation.members_of("flux")) {
    // Whoever lifts the jumps, or writes derivatives into the numerical flux, has a scheme of their own.
    const Derivatives found = derivatives_in(law.flux.at(flux.name), definitions);
    const auto common = law.numerical_flux.find(flux.name);
    if (found.is_of_derivative && !found.has_lift &&
        (common == law.numerical_flux.end() || !derivatives_in(common->second, definitions).has_derivative))
      warn_of_second_derivative(flux);
  }
}

}  // namespace

void warn_of_unsound_schemes(const Entry& root, Definitions& definitions, const ConservationLaw& law,
                             int order) {
  const Entry& equation = *root.find("equation");
  if (const int degree = law.quadrature; degree > 0 && degree < 2 * order - 1)
    log_warning(
        complaint(equation.find("quadrature")->where(),
                  fmt::format("degree {} is not exact even for a linear flux at order {}", degree, order),
                  fmt::format("take at least {}, or {} for a quadratic flux", 2 * order, 3 * order)));
  std::vector<const Entry*> sources;
  for (const Entry& source : equation.members_of("rhs")) sources.push_back(&source);
  if (const Entry* time = root.find("time"))
    for (const Entry& source : time->members_of("implicit")) sources.push_back(&source);
  warn_of_sources(sources, definitions, law);
  warn_of_fluxes(equation, definitions, law);
}

}  // namespace opflow
