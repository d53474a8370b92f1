#include <opflow/solver/linear/krylov_method.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

constexpr const char* kPreconditioned = "(preconditioned)";

}  // namespace

Expr KrylovSpace::dual(const Expr& vector) const { return is_weighted ? mass(vector) : vector; }

Expr KrylovSpace::products(const std::vector<Expr>& vectors, const Expr& other) const {
  return sum(dot(conj(stack(vectors)), dual(other)));
}

Field KrylovSpace::numbers(int count) const {
  return placeholder(dg(), {packing.dtype(), Domain::scalar(), *packing.type(count).shape});
}

WeighingRoutine::WeighingRoutine(const KrylovSpace& space, NamedExprs first, const Rest& rest,
                                 std::vector<std::string> vectors, const Fields& others)
    : preconditioner_(space.preconditioner) {
  std::map<std::string, Expr> values(first.begin(), first.end());
  Expr residual = first[0].second;
  const auto add_part = [&](const NamedExprs& results) {
    parts_.emplace_back(space.routine(results, vectors, others), names_of(results));
  };
  if (preconditioner_) {
    add_part(std::exchange(first, {}));
    for (auto& [name, value] : values) value = input(vectors.emplace_back(name));
    residual = input(vectors.emplace_back(kPreconditioned));
  }
  std::ranges::copy(rest(space.weigh ? space.weigh(residual) : residual, values), std::back_inserter(first));
  add_part(first);
}

Future WeighingRoutine::operator()(Fields given) const {
  Future first = parts_[0].first(given);
  if (!preconditioner_) return first;
  Fields results;
  for (const std::string& name : parts_[0].second) {
    results.emplace(name, first[name]);
    if (first[name].type().domain == Domain::volume()) given.insert_or_assign(name, first[name]);
  }
  given.emplace(kPreconditioned, (*preconditioner_)(first[parts_[0].second[0]]));
  const Future second = parts_[1].first(std::move(given));
  for (const std::string& name : parts_[1].second) results.emplace(name, second[name]);
  return Future(std::move(results));
}

LargestEigenpair::LargestEigenpair(double a, double b, double d)
    : value((a + d) / 2 + std::hypot((a - d) / 2, b)) {
  const double angle = std::atan2(2 * b, a - d) / 2;
  cosine = std::cos(angle);
  sine = std::sin(angle);
}

Convergence::Convergence(const SolverOptions& settings, double residual, Patience patience)
    : settings_(settings), report_{0, {0}}, patience_(std::move(patience)) {
  correct(residual);
}

void Convergence::begin(Pass pass) {
  pass_ = std::move(pass);
  start_ = residual();
  first_iteration_ = report_.iterations;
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
  // Two digits are granted, since the first are often the slowest.
  const double digits = 2 + std::max(0.0, -std::log10(reduction));
  if (report_.iterations - first_iteration_ > patience_.iterations * digits / 10 && patience_.is_over)
    has_given_up_ = std::exchange(patience_.is_over, nullptr)();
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
