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
  /// The checkpoint to continue from; if empty, the newest in the case's output folder.
  std::optional<std::filesystem::path> restart;
  /// Expressions over the log's quantities, to show on the terminal.
  std::vector<std::string> watches;
  /// In addition to those that write the case's output.
  std::vector<Observer> observers;
};

/// A case set up on a device.
class Simulation {
 public:
  /// Makes the checks that need the mesh, and interpolates the initial state.
  explicit Simulation(Case problem, const Device& device = Device::preferred());

  const Case& problem() const { return problem_; }
  const State& state() const { return state_; }

  /// The program of one step.
  Explanation explain() { return stepper_.explain(state_); }
  /// Steps to the end of the case. A mistake in it is reported before any file is touched.
  RunReport run(const RunOptions& options = {});
  Measurements measure() const;

 private:
  Case problem_;
  Operator rates_;
  Operator figures_;
  Discretization dg_;
  /// The parameters and the data.
  Fields arguments_;
  State state_;
  Stepper stepper_;
};

}  // namespace opflow
