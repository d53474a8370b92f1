#pragma once

#include <opflow/io/case/case.hpp>

namespace opflow {

/// Figures of a state by name, in the order of the case.
struct Measurements {
  using Figures = std::vector<std::pair<std::string, double>>;

  /// The L2 norm of each field, with all components of a vector together.
  Figures norm;
  /// The L2 distance from the interpolant of the exact solution, for the fields that have one.
  Figures error;
  Figures monitor;
};

struct RunOptions {
  /// Whether an earlier run's output may be removed. If not, it is an error.
  bool overwrite = false;
  /// The checkpoint to continue from, or a folder for its newest. If empty, the case's output folder.
  std::optional<std::filesystem::path> restart = {};
  /// Expressions over the log's quantities, to show on the terminal.
  std::vector<std::string> watches = {};
  /// In addition to those that write the case's output. Of a steady case they see only the solution.
  std::vector<Observer> observers = {};
};

/// A case set up on a device. On several ranks, making it, explain(), run() and measure() are collective.
class Simulation {
 public:
  /// Makes the checks that need the mesh, and interpolates the initial state.
  explicit Simulation(Case problem, const Device& device = Device::preferred());

  const Case& problem() const { return problem_; }
  const State& state() const { return state_; }

  /// Of the last run, if the case is steady.
  const std::optional<SolveReport>& solve_report() const { return solve_report_; }

  /// The program of one step. For a steady case, that of the rates, which each iteration applies.
  Explanation explain();
  /// Of the stepper at the present state; nothing for a steady case. Unlike explain(), this runs kernels.
  std::optional<StepLimit> stability_limit();
  /// Steps to the end of the case, or solves a steady one. A mistake is reported before any file is touched.
  /// With an output folder, a second run must be a restart.
  RunReport run(const RunOptions& options = {});
  Measurements measure() const;

 private:
  RunReport solve(const RunOptions& options);

  Case problem_;
  Operator rates_;
  Discretization dg_;
  /// The parameters and the data.
  Fields arguments_;
  State state_;
  BoundOperator figures_;
  /// Nothing for a steady case.
  std::optional<Stepper> stepper_;
  std::optional<SolveReport> solve_report_;
};

}  // namespace opflow
