#include <opflow/io/case/set_up.hpp>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/solver/capacity.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

std::int64_t count_components(const Case::Impl& problem) {
  std::int64_t components = 0;
  for (const Expr& field : problem.law.fields) {
    const Type type = known_type(field);
    components +=
        std::int64_t{type.shape.value_or(Shape{}).size()} * parts_of(type.dtype.value_or(problem.precision));
  }
  return components;
}

}  // namespace

Discretization checked_discretization(const Case::Impl& problem, const Device& device,
                                      const Operator& rates) {
  const Communicator& ranks = problem.mesh.communicator();
  ranks.agree([&] {
    require_room(problem.mesh, problem.order, count_components(problem), problem.precision, device);
  });
  Discretization dg(problem.mesh, problem.order, {.device = device, .precision = problem.precision});
  bind(rates, dg);
  check_law(rates, problem.mesh, problem.steady && !problem.eigen ? Regime::Steady : Regime::Transient);
  return dg;
}

Fields arguments_of(const Case::Impl& problem, const Discretization& dg) {
  Fields arguments = problem.parameters;
  for (const auto& [name, data] : problem.data) arguments.emplace(name, data.on(dg));
  return arguments;
}

}  // namespace opflow
