#include <opflow/solver/stepping/scheme.hpp>

#include <algorithm>

#include <opflow/solver/packing.hpp>
#include <opflow/solver/shocks/capturing.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {
namespace {

/// `second` applied to the results of `first`. Either may leave fields out.
Operator one_after_another(const Operator& first, const NamedExprs& second) {
  std::map<std::string, Expr> between;
  for (const auto& [name, value] : first.results())
    between.emplace(name, stored(expect(value, input(name), Role::Value), name));
  NamedExprs both = substitute(second, between);
  for (const auto& named : first.results())
    if (std::ranges::count(second, named.first, &NamedExprs::value_type::first) == 0) both.push_back(named);
  return Operator(std::move(both));
}

/// lsrk4 has a negative coefficient, so no step of it is sure to keep a mean positive. The stability region
/// of ssprk104 holds its own.
Method capturing_method(const Method& given, const Positivity& positivity) {
  Method::Impl method = (given.name() == lsrk4().name() ? ssprk104() : given).impl();
  method.after_stage = given.impl().after_stage;
  if (!positivity.empty())
    method.after_stage = method.after_stage ? one_after_another(*method.after_stage, positivity.limiter())
                                            : Operator(positivity.limiter());
  return Method(std::move(method));
}

}  // namespace

Scheme Scheme::with(const ShockCapturer& capturer) const {
  StepSize size = step_size;
  if (auto* step = std::get_if<AutomaticStep>(&size)) {
    const AutomaticStep of_law = automatic_step(capturer.law(), step->cfl);
    if (!step->diffusivity) *step = of_law;
    step->wave_speed = of_law.wave_speed;
  }
  const bool follows_speeds = std::holds_alternative<AutomaticStep>(size);
  return {capturing_method(method, capturer.positivity()), rates, size,
          Capturing{capturer.rates(),
                    follows_speeds ? capturer.unbounded_rates() : capturer.at_full_order(rates)},
          tape};
}

const AutomaticStep* Scheme::automatic() const {
  const auto* adaptive = std::get_if<AdaptiveStep>(&step_size);
  return adaptive && adaptive->limit ? &*adaptive->limit : std::get_if<AutomaticStep>(&step_size);
}

}  // namespace opflow
