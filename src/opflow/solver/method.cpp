#include <opflow/solver/method.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {
namespace {

/// Carpenter and Kennedy, NASA TM 109112 (1994).
Expr lsrk4_step(StepTemplate& step, const Expr& start) {
  constexpr std::array a{0.0, -567301805773.0 / 1357537059087, -2404267990393.0 / 2016746695238,
                         -3550918686646.0 / 2091501179385, -1275806237668.0 / 842570457699};
  constexpr std::array b{1432997174477.0 / 9575080441755, 5161836677717.0 / 13612068292357,
                         1720146321549.0 / 2090206949498, 3134564353537.0 / 4481467310338,
                         2277821191437.0 / 14882151754819};
  constexpr std::array c{0.0, 1432997174477.0 / 9575080441755, 2526269341429.0 / 6820363962896,
                         2006345519317.0 / 3224310063776, 2802321613138.0 / 2924317926251};
  Expr q = start, k = 0;
  for (std::size_t s = 0; s < a.size(); ++s) {
    const Expr increment = step.increment(q, c[s]);
    k = step.store("k", step.coefficient("a", a[s]) * k + increment);
    q = step.store("q", q + step.coefficient("b", b[s]) * k);
  }
  return q;
}

Expr rk4_step(StepTemplate& step, const Expr& start) {
  constexpr std::array b{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};
  constexpr std::array c{0.0, 0.5, 0.5, 1.0, 1.0};
  Expr q = start, sum = start;
  for (std::size_t s = 0; s < b.size(); ++s) {
    const Expr increment = step.increment(q, c[s]);
    sum = step.store("sum", sum + step.coefficient("b", b[s]) * increment);
    q = step.store("q", start + step.coefficient("a", c[s + 1]) * increment);
  }
  return sum;
}

/// Each stage is a convex combination of the start and a forward Euler step.
Expr ssprk3_step(StepTemplate& step, const Expr& start) {
  Expr q = step.store("q", start + step.increment(start, 0));
  for (const auto& [c, weight] : {std::pair(1.0, 1.0 / 4), std::pair(0.5, 2.0 / 3)}) {
    const Expr euler = q + step.increment(q, c);
    q = step.store("q", start + step.coefficient("b", weight) * (euler - start));
  }
  return q;
}

Method make(Method::Impl impl) { return Method(std::make_shared<const Method::Impl>(std::move(impl))); }

}  // namespace

Expr StepTemplate::increment(const Expr& state, double c) {
  ++stage_;
  const Expr dt = input(kStepSize);
  return dt * rate_(state, t() + coefficient("c", c) * dt);
}

Expr StepTemplate::coefficient(const std::string& name, double value) {
  return input(coefficients_.emplace(fmt::format("({}{})", name, stage_), value).first->first);
}

Expr StepTemplate::store(const std::string& name, const Expr& value) const {
  return {Op::Store, {value}, name + std::to_string(stage_), {}};
}

const std::string& Method::name() const { return impl_->name; }
int Method::stages() const { return impl_->stages; }

Method lsrk4() { return make({"lsrk4", 5, 4.65, lsrk4_step}); }
Method rk4() { return make({"rk4", 4, 2.78, rk4_step}); }
Method ssprk3() { return make({"ssprk3", 3, 2.51, ssprk3_step}); }

Method find_method(const std::string& name, const Place& place) {
  std::vector<std::string> names;
  for (const Method& method : {lsrk4(), rk4(), ssprk3()}) {
    if (method.name() == name) return method;
    names.push_back(method.name());
  }
  throw InputError(
      complaint(to_string(place), fmt::format("there is no stepper '{}'", name), suggest(name, names)));
}

}  // namespace opflow
