#include <opflow/solver/linear/krylov_method.hpp>

#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow {

Expr KrylovSpace::products(const std::vector<Expr>& vectors, const Expr& other) const {
  return sum(dot(conj(stack(vectors)), is_weighted ? mass(other) : other));
}

Expr KrylovSpace::precondition(const Expr& vector) const {
  return preconditioner ? stored(preconditioner(vector), "preconditioned") : vector;
}

Field KrylovSpace::numbers(int count) const {
  const Discretization& dg = system.packing.discretization();
  return placeholder(
      dg, {system.packing.dtype(), Domain::scalar(), canonical(Shape{count}, dg.mesh().dimension())});
}

Routine KrylovSpace::routine(NamedExprs results, const std::vector<std::string>& vectors,
                             Fields others) const {
  const Discretization& dg = system.packing.discretization();
  for (const std::string& name : vectors) others.emplace(name, placeholder(dg, system.packing.type()));
  Routine made(std::move(results), dg, merged(system.arguments, std::move(others)));
  made.build();
  return made;
}

Convergence::Convergence(const SolverOptions& settings, double aim, std::string place, double scale,
                         double norm)
    : settings_(settings), aim_(aim), place_(std::move(place)), scale_(scale), report_{0, {0}} {
  correct(norm);
}

void Convergence::record(double norm) {
  ++report_.iterations;
  report_.residuals.emplace_back();
  correct(norm);
}

void Convergence::correct(double norm) {
  report_.residuals.back() = norm == 0 ? 0 : norm / scale_;
  if (!std::isfinite(residual()) || !std::isfinite(scale_))
    fail("met a NaN or an infinity", "check the coefficients, the sources and the boundary data");
}

void Convergence::change_to_gmres(double residual) {
  settings_.solver = SolverOptions::Solver::Gmres;
  report_.residuals.back() = residual;
}

void Convergence::fail(std::string_view cause, std::string_view fix) const {
  constexpr int kMostShown = 10;
  const int last = report_.iterations, shown = std::min(last, kMostShown);
  std::string history;
  for (int i = 0; i <= shown; ++i) {
    const std::int64_t iteration = i == 0 ? 0 : std::int64_t{last} * i / shown;
    history += fmt::format("\n  {:>9}  {:.2e}", iteration, report_.residuals[iteration]);
  }
  throw NoConvergence(complaint(place_,
                                fmt::format("{} {}; the tolerance is {:g}\n  iteration  relative residual{}",
                                            is_by_cg() ? "CG" : "GMRES", cause, aim_, history),
                                fix),
                      report_);
}

}  // namespace opflow
