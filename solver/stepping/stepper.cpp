#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/compile.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/run_steps.hpp>

namespace opflow {

struct Stepper::Impl {
  Programs& compile_for(const State& state) {
    if (!programs || !programs->fit(state)) programs = std::make_unique<Programs>(scheme, state, arguments);
    return *programs;
  }

  /// An observer could otherwise take the programs away from under the run.
  void require_idle() const {
    if (is_running)
      throw InputError("Stepper", "an observer has called the stepper that it is watching", kChangeHint);
  }

  Scheme scheme;
  Fields arguments;
  std::unique_ptr<Programs> programs;
  bool is_running = false;
};

Stepper::Stepper(Method method, Operator rates, StepSize step_size, Fields arguments) {
  Scheme scheme = checked(Scheme{std::move(method), std::move(rates), std::move(step_size)});
  impl_ = std::make_shared<Impl>(Impl{std::move(scheme), std::move(arguments)});
}

RunReport Stepper::advance(State& state, Until until, const std::vector<Observer>& observers) {
  impl_->require_idle();

  return with_observers(until, observers, state, [&] {
    impl_->is_running = true;
    try {
      const RunReport report = run_steps(impl_->compile_for(state), state, until, observers);
      impl_->is_running = false;
      return report;
    } catch (...) {
      impl_->is_running = false;
      throw;
    }
  });
}

void Stepper::set_arguments(const Fields& changed) {
  impl_->require_idle();
  if (!replace_arguments(impl_->arguments, changed, "Stepper")) impl_->programs.reset();
  if (impl_->programs) impl_->programs->set_arguments(changed);
}

StepLimit Stepper::stability_limit(const State& state) {
  impl_->require_idle();
  return impl_->compile_for(state).smooth.stability_limit(state);
}

Explanation Stepper::explain(const State& state) {
  Explanation text = impl_->compile_for(state).first_for(state).integrator().main_routine().explain();

  // The program's own inputs are packed, so the types are told as the operator's author knows them.
  const NamedExprs rates = Packing(state).rates_by_field(impl_->scheme.rates);
  const Types types = StateAccess::check(state, rates, impl_->arguments);
  text.types.clear();
  for (const Expr& e : postorder(values_of(rates)))
    if (e.op() == Op::Input)
      text.types += fmt::format("input {}: {}\n", e.attribute().name(), to_string(types.at(e).type));
  for (const auto& [name, e] : rates)
    text.types += fmt::format("rate of {}: {}\n", name,
                              to_string(stored_type(types.at(e), state.discretization().precision())));
  return text;
}

}  // namespace opflow
