// Time-stepping methods. docs/time-stepping.md compares them.
#pragma once

#include <opflow/solver/linear/linear_solver.hpp>

OPFLOW_BEGIN_API

class Method {
 public:
  const std::string& name() const;
  int order() const;
  /// Counts the operator's evaluations in a step.
  int stages() const;
  /// How far the stability region reaches along the negative real axis. That is where upwinding and diffusion
  /// put the largest eigenvalues.
  double reach() const;
  /// Whether it can take an AdaptiveStep.
  bool estimates_error() const;

  /// Adds a filter or limiter. Its results replace the fields of the same names, in the initial state and
  /// after each stage.
  [[nodiscard]] Method after_stage(Operator replacements) const;

  struct OPFLOW_INTERNAL Impl;
  OPFLOW_INTERNAL explicit Method(Impl impl);
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Carpenter and Kennedy's low-storage method of order 4. It has five stages.
Method lsrk4();
Method rk4();
/// Shu and Osher's strong-stability-preserving method of order 3.
Method ssprk3();
/// Ketcheson's low-storage, strong-stability-preserving method of order 4. It has ten stages.
Method ssprk104();
/// Bogacki and Shampine's pair of order 3. It has three stages and an error estimate.
Method bs32();
/// Dormand and Prince's pair of order 5. It has six stages and an error estimate.
Method dopri5();

/// An explicit Runge-Kutta method.
struct ButcherTable {
  /// A row for each stage. The first row, and the entries from the diagonal on, may be left out.
  std::vector<std::vector<double>> a;
  std::vector<double> b;
  /// The default is the rows' sums. If given, it must equal them.
  std::vector<double> c = {};
  /// Weights of another order, for an error estimate.
  std::vector<double> embedded = {};
};

/// The table must be explicit and consistent.
Method runge_kutta(ButcherTable table, const Place& place = std::source_location::current());

/// Fields that take `ratio` small steps in each step of the others.
struct Multirate {
  std::vector<std::string> fast;
  int ratio = 2;

  // For opflow's own use.
  OPFLOW_INTERNAL static constexpr int kMaxRatio = 10'000;
};

/// The order is 1 to 5. A step takes one evaluation.
Method adams_bashforth(int order, const std::optional<Multirate>& multirate = {},
                       const Place& place = std::source_location::current());

/// Solves dq/dt = rates + stiff, implicitly in `stiff`. It is Kennedy and Carpenter's third-order pair, with
/// four stages and an error estimate. `stiff` is linear or affine in the fields, and may leave some out.
Method ark3(Operator stiff, const SolverOptions& settings = {});

/// The implicit half of ark3(), for all terms, linear or not. It is stable at any step, so an AutomaticStep
/// stands for an adaptive one.
Method esdirk3(const SolverOptions& settings = {});

/// Finds a method without arguments, or "ab1" to "ab5". Any other name is an InputError.
Method find_method(const std::string& name, const Place& place = std::source_location::current());

OPFLOW_END_API
