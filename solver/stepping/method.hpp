// Time-stepping methods. docs/time-stepping.md compares them.
#pragma once

#include <opflow/solver/linear/linear_solver.hpp>

namespace opflow {

/// A time-stepping method, written as a template around the operator.
class Method {
 public:
  const std::string& name() const;
  int order() const;
  /// Evaluations of the operator in a step.
  int stages() const;
  /// How far its stability region reaches along the negative real axis, where upwinding and diffusion put
  /// the eigenvalues of largest size.
  double reach() const;
  /// Whether it can take an AdaptiveStep.
  bool estimates_error() const;

  /// This method with a filter or a limiter, whose results replace the fields that they are named after:
  /// in the initial state, and after each stage.
  [[nodiscard]] Method after_stage(Operator replacements) const;

  struct Impl;
  explicit Method(Impl impl);
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Carpenter and Kennedy's low-storage method: five stages, fourth order.
Method lsrk4();
/// The classical method: four stages, fourth order.
Method rk4();
/// Shu and Osher's strong-stability-preserving method: three stages, third order.
Method ssprk3();
/// Bogacki and Shampine's pair: three stages, third order, with an error estimate.
Method bs32();
/// Dormand and Prince's pair: six stages, fifth order, with an error estimate.
Method dopri5();

/// An explicit Runge-Kutta method.
struct ButcherTable {
  /// A row for each stage. The entries from the diagonal on, and the first row, may be left out.
  std::vector<std::vector<double>> a;
  std::vector<double> b;
  /// The sums of the rows, which is also the default.
  std::vector<double> c = {};
  /// Weights of another order than `b`, for an error estimate; optional.
  std::vector<double> embedded = {};
};

/// Throws an InputError, which starts with `place`, unless the table is explicit and consistent.
Method runge_kutta(ButcherTable table, const Place& place = std::source_location::current());

/// Fields that take `ratio` small steps in each step of the others.
struct Multirate {
  static constexpr int kMaxRatio = 10'000;

  std::vector<std::string> fast;
  int ratio = 2;
};

/// Of order 1 to 5, with one evaluation a step.
Method adams_bashforth(int order, const std::optional<Multirate>& multirate = {},
                       const Place& place = std::source_location::current());

/// Kennedy and Carpenter's implicit-explicit pair for dq/dt = rates + stiff: four stages, third order,
/// with an error estimate. `stiff` is linear or affine in the fields, and may leave some out.
Method ark3(Operator stiff, const SolverOptions& settings = {});

/// A method that takes no arguments, by name; "ab1" to "ab5" are Adams and Bashforth's. Throws an
/// InputError, which starts with `place`, for any other.
Method find_method(const std::string& name, const Place& place = std::source_location::current());

}  // namespace opflow
