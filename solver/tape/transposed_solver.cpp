// The unknown is the inverse mass matrix times z. Its operator discretises the adjoint equation as the rates
// do theirs, so it is symmetric where they are, and the same preconditioners suit it.
#include <opflow/solver/tape/transposed_solver.hpp>

#include <opflow/core/expr/derivatives.hpp>

namespace opflow {
namespace {

constexpr const char* kVector = "(vector)";
constexpr const char* kMass = "(mass)";
constexpr const char* kStep = "(step)";

LinearSystem transposed_system(const Packing& packing, const NamedExprs& rates, const Fields& sample) {
  const Expr point = input(LinearSystem::kPoint);
  const auto linear = [point, there = packing.apply(rates, point, t())](const Expr& v) {
    return input(kMass) * v - input(kStep) * inverse_mass(adjoint(there, point, mass(v)));
  };
  return {packing, linear, linear, sample};
}

}  // namespace

Fields TransposedSolver::equation(Fields given, const Field& point, double mass, double step) {
  return merged(
      given,
      {{LinearSystem::kPoint, point}, {LinearSystem::kFrozenPoint, point}, {kMass, mass}, {kStep, step}});
}

TransposedSolver::TransposedSolver(const Packing& packing, const NamedExprs& rates, const Fields& sample,
                                   const SolverOptions& settings, KrylovKit::Kind kind)
    : kit_(transposed_system(packing, rates, sample), settings, kind),
      to_density_(kit_.space().routine({{kVector, inverse_mass(input(kVector))}}, {kVector})),
      from_density_(kit_.space().routine({{kVector, mass(input(kVector))}}, {kVector})) {}

Refined TransposedSolver::solve(const Field& b, const Fields& equation, const std::string& place,
                                Persistence persistence) {
  Refined solved = refine(kit_, to_density_({{kVector, b}})[kVector], {}, equation, place, persistence);
  solved.solution = from_density_({{kVector, solved.solution}})[kVector];
  return solved;
}

}  // namespace opflow
