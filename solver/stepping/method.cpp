#include <opflow/solver/stepping/method.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {

Method::Method(Impl impl) : impl_(std::make_shared<const Impl>(std::move(impl))) {}

const std::string& Method::name() const { return impl_->name; }
int Method::order() const { return impl_->order; }
int Method::stages() const { return impl_->stages; }
double Method::reach() const { return impl_->reach; }
bool Method::estimates_error() const { return impl_->error_order > 0; }

Method Method::after_stage(Operator replacements) const {
  if (impl_->after_stage)
    throw InputError("Method::after_stage", "the method already has an after_stage operator",
                     "write one operator that does both");
  Impl changed = *impl_;
  changed.after_stage = std::move(replacements);
  return Method(std::move(changed));
}

Method find_method(const std::string& name, const Place& place) {
  std::vector<std::string> names;
  for (const Method& method :
       {lsrk4(), rk4(), ssprk3(), ssprk104(), bs32(), dopri5(), esdirk3(), adams_bashforth(1),
        adams_bashforth(2), adams_bashforth(3), adams_bashforth(4), adams_bashforth(5)}) {
    if (method.name() == name) return method;
    names.push_back(method.name());
  }
  if (name == "ark3") throw InputError(place, "'ark3' needs a stiff part", "make it with ark3(stiff)");
  names.emplace_back("ark3");
  throw InputError(place, fmt::format("there is no stepper '{}'", name), suggest(name, names));
}

}  // namespace opflow
