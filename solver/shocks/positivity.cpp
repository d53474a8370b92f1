#include <opflow/solver/shocks/positivity.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/core/expr/remainder.hpp>
#include <opflow/core/expr/shocks.hpp>
#include <opflow/solver/laws/characteristics.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

/// A density that came as close to zero as it may would make the speeds beside it unbounded.
constexpr double kSpeedMargin = 0.1;
/// A value that has to be limited ends at least this share of the mean above zero, which is beyond rounding.
constexpr double kSliver = 1e-4;

/// What `speed` takes a root of, from the inside out.
std::vector<Expr> radicands_of(const Expr& speed) {
  std::vector<Expr> radicands;
  for (const Expr& e : postorder({&speed, 1})) {
    const std::optional<double> exponent =
        applies(e, Function::Power) ? constant_value(e.operand(1)) : std::optional(1.0);
    if (applies(e, Function::Sqrt) || !exponent || *exponent != std::round(*exponent))
      radicands.push_back(e.operand(0));
  }
  return radicands;
}

/// The fields that `e` divides by, as a gas's velocity does by its density.
void add_divisors(const ConservationLaw& law, const Expr& e, std::vector<Expr>& divisors) {
  for (const Expr& node : postorder({&e, 1})) {
    const bool is_reciprocal =
        applies(node, Function::Power) && constant_value(node.operand(1)).value_or(0) < 0;
    if (!is_reciprocal && !applies(node, Function::Divide)) continue;
    Expr divisor = without_annotations(node.operand(is_reciprocal ? 0 : 1));
    if (applies(divisor, Function::Power)) divisor = without_annotations(divisor.operand(0));
    if (divisor.op() == Op::Input && !fields_in(law, divisor).empty() &&
        std::ranges::count(divisors, divisor) == 0)
      divisors.push_back(divisor);
  }
}

/// What the wave speed divides by, or takes a root of.
std::vector<Expr> critical_terms(const ConservationLaw& law) {
  if (!law.wave_speed) return {};
  std::vector<Expr> terms;
  add_divisors(law, *law.wave_speed, terms);
  std::ranges::copy(radicands_of(*law.wave_speed), std::back_inserter(terms));
  return terms;
}

/// Splits a radicand such as gamma * (p / rho) into rho and p.
void add_factors(const ConservationLaw& law, const Expr& radicand, std::vector<Expr>& factors) {
  const Expr& e = without_annotations(radicand);
  const auto varies = [&](const Expr& part) { return !fields_in(law, part).empty(); };
  if (!varies(e) || contains(e, Op::Normal)) return;
  if (applies(e, Function::Divide) ||
      (applies(e, Function::Multiply) && varies(e.operand(0)) != varies(e.operand(1)))) {
    add_factors(law, e.operand(1), factors);
    add_factors(law, e.operand(0), factors);
  } else if (std::ranges::count(factors, e) == 0 && is_pointwise_in(e, fields_in(law, e))) {
    factors.push_back(e);
  }
}

bool is_bare(const Expr& constraint) { return without_annotations(constraint).op() == Op::Input; }

Expr slack_of(std::size_t constraint) { return input(numbered("slack", constraint)); }

}  // namespace

Positivity::Positivity(const ConservationLaw& law) : law_(law) {
  const std::vector<Expr> critical = critical_terms(law);
  std::vector<Expr> values = law.positive;
  if (values.empty())
    for (const Expr& term : critical) add_factors(law, term, values);
  FieldNames constrained;
  for (const Expr& value : values) {
    const auto needs_it = [&](const Expr& term) { return contains(term, without_annotations(value)); };
    // Of an inferred formula it is not known that it is concave. Over a bottom, any depth may be at rest.
    const bool has_margin = (is_bare(value) || !law.positive.empty()) && !law.model.potential &&
                            std::ranges::any_of(critical, needs_it);
    const bool is_models =
        law.model.first_order && without_annotations(value) == input(law.model.potential->level);
    if (is_models) first_order_ = law.model.first_order(law, slack_of(constraints_.size()));
    constraints_.push_back({value, has_margin ? kSpeedMargin : 0, is_models});
    constrained.merge(fields_in(law, value));
  }
  for (const Expr& field : law.fields)
    if (law.flux.contains(name_of(field)) || constrained.contains(name_of(field))) limited_.push_back(field);
}

bool Positivity::bounds_speeds() const {
  return std::ranges::any_of(constraints_,
                             [](const Constraint& constraint) { return constraint.margin > 0; });
}

bool Positivity::keeps_away_from_zero(const Expr& field) const {
  return std::ranges::any_of(constraints_, [&](const Constraint& constraint) {
    return constraint.margin > 0 && without_annotations(constraint.value) == without_annotations(field);
  });
}

Expr Positivity::at(const Expr& e, const std::function<Expr(const Expr&)>& values) const {
  std::map<std::string, Expr> replacements;
  for (const Expr& field : limited_) replacements.emplace(name_of(field), values(field));
  return substitute({{"", bare_formula(e)}}, replacements)[0].second;
}

// A coefficient in the constraint may still vary within the element.
Expr Positivity::at_mean(const Constraint& constraint) const {
  return element_minimum(at(constraint.value, [](const Expr& field) { return element_mean(field); }));
}

Expr Positivity::has_unsound_mean(const Constraint& constraint) const {
  if (constraint.is_models) return Expr(false);
  const Expr lowest = element_minimum(constraint.value);
  return lowest >= 0 && at_mean(constraint) < lowest / 2;
}

Expr Positivity::least(const Constraint& constraint, const Expr& factor) const {
  const int degree = law_.quadrature;
  const Expr scaled =
      at(constraint.value, [&](const Expr& field) { return scale_about_mean(field, factor); });
  const Expr remainder = at(constraint.value, [&](const Expr& field) {
    return element_mean(field) + factor * (remainder_of_mean(field, degree) - element_mean(field));
  });
  const Expr at_nodes = element_minimum(scaled);
  const Expr on_grids = min(element_minimum(on_quadrature(scaled, degree)),
                            element_minimum(on_quadrature(interior(scaled), degree)));
  const Expr anywhere = min(min(at_nodes, on_grids), element_minimum(remainder));
  // On lines the nodes are the rule.
  return may_use_lines(law_) ? where(has_lines(), at_nodes, anywhere) : anywhere;
}

NamedExprs Positivity::survey() const {
  NamedExprs results;
  for (std::size_t i = 0; i < constraints_.size(); ++i) {
    const auto& [value, margin, is_models] = constraints_[i];
    const Expr lowest = element_minimum(value), mean = at_mean(constraints_[i]);
    const Expr is_low =
        is_models ? first_order_->elements : !(lowest > 1.5 * std::max(margin, kSliver) * mean && lowest > 0);
    const Expr at_stake =
        is_models || !law_.positive.empty() ? is_low : (margin > 0 ? is_low : lowest < 0) && mean >= 0;
    // Halved fields give a scale to a constraint such as 1 - u, even where it is zero.
    const Expr size = max(abs(value), abs(at(value, [](const Expr& field) { return field / 2; })));
    results.emplace_back(
        numbered("constraint", i),
        stack({maximum(where(at_stake || has_unsound_mean(constraints_[i]), 1.0, 0.0)), maximum(size)}));
  }
  return results;
}

bool Positivity::is_at_stake(const Fields& survey) const {
  for (std::size_t i = 0; i < constraints_.size(); ++i)
    if (survey.at(numbered("constraint", i)).values()[0] != 0) return true;
  return false;
}

Fields Positivity::scales_from(const Fields& survey, double rounding) const {
  Fields scales;
  for (std::size_t i = 0; i < constraints_.size(); ++i)
    scales.emplace(numbered("slack", i),
                   std::cbrt(rounding * rounding) * survey.at(numbered("constraint", i)).values()[1]);
  return scales;
}

std::vector<std::string> Positivity::scale_names() const {
  std::vector<std::string> names(constraints_.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = numbered("slack", i);
  return names;
}

NamedExprs Positivity::limiter() const {
  if (!first_order_) return scaled_fields();
  if (std::ranges::all_of(constraints_, &Constraint::is_models)) return first_order_->limiter;
  const NamedExprs scaled = scaled_fields();
  ConservationLaw::Table fields(scaled.begin(), scaled.end());
  for (const auto& [name, limited] : substitute(first_order_->limiter, fields))
    fields.insert_or_assign(name, limited);
  return {fields.begin(), fields.end()};
}

NamedExprs Positivity::scaled_fields() const {
  Expr factor = 1;
  for (std::size_t i = 0; i < constraints_.size(); ++i) {
    const auto& [value, margin, is_models] = constraints_[i];
    if (is_models) continue;
    const Expr mean = at_mean(constraints_[i]), lowest = least(constraints_[i], factor);
    // Rounding alone takes 1 - u below zero, but never u.
    const bool is_strict = margin > 0 || is_bare(value) || law_.positive.empty();
    const Expr floor = is_strict ? margin * mean : -slack_of(i) / 100;
    // A concave function lies above its chord.
    const Expr chord = (1 - std::max(margin, kSliver)) * mean / (mean - lowest);
    const Expr own = where(lowest >= floor, 1, where(mean > 0 && lowest < floor, chord, 0));
    // The wave speed may be written with a factor that is negative throughout.
    const Expr if_broken = law_.positive.empty() ? 1 : std::numeric_limits<double>::quiet_NaN();
    factor = factor * where(mean < -slack_of(i), if_broken, own);
  }

  NamedExprs fields;
  for (const Expr& field : limited_) {
    Expr limited = scale_about_mean(field, annotate(factor, Type(Domain::element(), Shape{})));
    for (std::size_t i = 0; i < constraints_.size(); ++i)
      if (without_annotations(constraints_[i].value) == without_annotations(field))
        limited = where(limited < 0 && limited >= -slack_of(i), 0, limited);
    fields.emplace_back(name_of(field), limited);
  }
  return fields;
}

Expr Positivity::bearable_share(const ConservationLaw::Table& gains) const {
  const Boundaries copies{{"default", {}}};
  // Both sides of a face must find the same share, so they take the average of a coefficient.
  const auto after = [&](const Expr& value, bool is_inside, const Expr& share) {
    return rewrite_arguments(bare_formula(value), [&](const Expr& e) {
      if (e.op() == Op::Literal) return e;
      if (std::ranges::none_of(limited_, [&](const Expr& field) { return without_annotations(field) == e; }))
        return avg(e, copies);
      const Expr mean = is_inside ? interior(element_mean(e)) : exterior(element_mean(e), copies);
      const auto gain = gains.find(name_of(e));
      return gain == gains.end() ? mean : mean + (is_inside ? share : -share) * gain->second;
    });
  };
  const auto share_of = [&](bool is_inside) {
    Expr share = 1;
    for (const Constraint& constraint : constraints_) {
      const Expr now = after(constraint.value, is_inside, 0),
                 then = after(constraint.value, is_inside, share);
      share = share * where(then >= min(now, now / 2), 1, max(now, 0) / 2 / (now - then));
    }
    return share;
  };
  return min(share_of(true), where(at_boundary(law_), 1, share_of(false)));
}

NamedExprs Positivity::with_sound_means() const {
  Expr is_broken(false);
  for (const Constraint& constraint : constraints_) is_broken = is_broken || has_unsound_mean(constraint);
  NamedExprs fields;
  for (const Expr& field : limited_)
    fields.emplace_back(name_of(field),
                        where(is_broken, element_sum(field) / element_sum(1.0 + 0 * x()), field));
  return fields;
}

}  // namespace opflow
