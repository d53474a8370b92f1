#pragma once

#include <opflow/io/case/case.hpp>
#include <opflow/solver/eigen/eigenmodes.hpp>
#include <opflow/solver/sample.hpp>

OPFLOW_BEGIN_API

/// A state's figures, in the case's order.
struct Measurements {
  using Figures = std::vector<std::pair<std::string, double>>;

  /// Each field's L2 norm. A vector's components count together.
  Figures norm;
  /// The L2 distance from the interpolated exact solution. Fields without one are left out.
  Figures error;
  /// A tensor or a complex value has several, such as NAME_0 and NAME_1, or NAME_real and NAME_imag.
  Figures monitor;
  /// The monitors as the case gives them. A complex one has a last axis for its two parts.
  std::vector<std::pair<std::string, Shape>> monitor_shapes = {};
};

/// An expression's values at some points.
struct Samples {
  /// Those of the state.
  double time = 0;
  std::int64_t step = 0;
  /// The points, then the tensor's axes, and last the two parts of a complex value.
  std::vector<std::int64_t> extents;
  std::vector<double> values;
};

struct RunOptions {
  /// Whether to remove an earlier run's output. Otherwise such output is an error.
  bool overwrite = false;
  /// A checkpoint to continue from, or a folder for its newest. An empty path stands for the case's output
  /// folder.
  std::optional<std::filesystem::path> restart = {};
  /// Expressions of the log's quantities, to show on the terminal.
  std::vector<std::string> watches = {};
  /// Added to the case's own. In a steady case they see only the solution.
  std::vector<Observer> observers = {};
};

/// A case set up on a device. Collective.
class Simulation {
 public:
  explicit Simulation(Case problem, const Device& device = Device::preferred());

  const Case& problem() const { return problem_; }
  const State& state() const { return state_; }

  /// Reports a steady case's last run.
  const std::optional<SolveReport>& solve_report() const { return solve_report_; }
  /// What a case with [eigen] has found. Its state is then the real part of the first.
  const std::vector<Eigenmode>& modes() const { return modes_; }

  /// Explains one step. For a steady case it explains the rates.
  Explanation explain();
  /// Empty for a steady case. Unlike explain(), it runs kernels.
  std::optional<StepLimit> stability_limit();
  /// Does what `opflow run` does. A mistake is reported before any file is touched. With an output folder, a
  /// second run must be a restart.
  RunReport run(const RunOptions& options = {});
  Measurements measure() const;
  /// Of the present state, or of a checkpoint that is named as in RunOptions::restart. `e` may use the case's
  /// parameters and data, and may come from Case::parse().
  Samples sample(const Expr& e, const Stations& stations,
                 const std::optional<std::filesystem::path>& checkpoint = {}) const;

 private:
  OPFLOW_INTERNAL RunReport solve(const RunOptions& options);

  Case problem_;
  Operator rates_;
  Discretization dg_;
  /// The parameters and the data.
  Fields arguments_;
  State state_;
  BoundOperator figures_;
  /// What is written besides the fields. Binding it now shows mistakes before any earlier output is gone.
  std::optional<BoundOperator> derived_;
  /// Nothing for a steady case.
  std::optional<Stepper> stepper_;
  std::optional<SolveReport> solve_report_;
  std::vector<Eigenmode> modes_;
};

OPFLOW_END_API
