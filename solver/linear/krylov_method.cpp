#include <opflow/solver/linear/krylov_method.hpp>

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {

std::string LinearSystem::place() const { return "solving for " + quoted_list(packing.names()); }

Expr KrylovSpace::dual(const Expr& vector) const { return is_weighted ? mass(vector) : vector; }

Expr KrylovSpace::products(const std::vector<Expr>& vectors, const Expr& other) const {
  return sum(dot(conj(stack(vectors)), dual(other)));
}

Field KrylovSpace::numbers(int count) const {
  return placeholder(dg(), {packing.dtype(), Domain::scalar(), *packing.type(count).shape});
}

Routine KrylovSpace::routine(NamedExprs results, const std::vector<std::string>& vectors,
                             Fields others) const {
  for (const std::string& name : vectors) others.emplace(name, packing.placeholder());
  Routine made(std::move(results), dg(), merged(arguments, std::move(others)));
  made.build();
  return made;
}

LargestEigenpair::LargestEigenpair(double a, double b, double d)
    : value((a + d) / 2 + std::hypot((a - d) / 2, b)) {
  const double angle = std::atan2(2 * b, a - d) / 2;
  cosine = std::cos(angle);
  sine = std::sin(angle);
}

Convergence::Convergence(const SolverOptions& settings, double residual)
    : settings_(settings), report_{0, {0}} {
  correct(residual);
}

void Convergence::begin(Pass pass) {
  pass_ = std::move(pass);
  start_ = residual();
  reduction_ = 1;
  inverse_norm_ = 0;
}

void Convergence::change_to_gmres() {
  settings_.solver = SolverOptions::Solver::Gmres;
  correct(start_);
  begin(pass_);
}

void Convergence::record(double reduction, double inverse_norm) {
  ++report_.iterations;
  report_.residuals.emplace_back();
  reduction_ = reduction;
  inverse_norm_ = inverse_norm;
  correct(start_ * reduction);
}

void Convergence::correct(double residual) {
  report_.residuals.back() = residual;
  if (!std::isfinite(residual))
    fail("met a NaN or an infinity", "check the coefficients, the sources and the boundary data");
}

bool Convergence::is_over(const std::function<Field()>& correction) {
  if (has_reached_aim()) pass_.aim = pass_.review(correction());
  return has_reached_aim() || is_exhausted();
}

void Convergence::fail(std::string_view cause, std::string_view fix) const {
  constexpr int kMostShown = 10;
  const int last = report_.iterations, shown = std::min(last, kMostShown);
  std::string history;
  for (int i = 0; i <= shown; ++i) {
    const std::int64_t iteration = i == 0 ? 0 : std::int64_t{last} * i / shown;
    history += fmt::format("\n  {:>9}  {:.2e}", iteration, report_.residuals[iteration]);
  }
  throw NoConvergence(
      current_place(),
      fmt::format("{} {}\n  iteration  relative residual{}", is_by_cg() ? "CG" : "GMRES", cause, history),
      fix, report_);
}

}  // namespace opflow
