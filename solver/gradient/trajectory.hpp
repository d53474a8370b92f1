#pragma once

#include <opflow/solver/gradient/gradient.hpp>
#include <opflow/solver/tape/tape.hpp>

namespace opflow {

/// The way from the arguments to the states that an objective looks at, and back.
class Trajectory {
 public:
  /// Gets each state in turn, while the device may still be at work on it. What it returns is called unless
  /// that step is taken back.
  using Visit = std::function<std::function<void()>(const Field& state, double time)>;

  virtual ~Trajectory() = default;

  /// `arguments` have the controls, and the types of those that this was made for.
  virtual std::pair<State, RunReport> run(const Fields& arguments, const Visit& visit) = 0;
  /// The last run again, with its steps but with other arguments. It does not disturb reverse().
  virtual void repeat(const Fields& arguments, const Visit& visit) = 0;
  /// Of the last run, as Tape::reverse(). It leaves the report's seconds to the caller.
  virtual BackwardReport reverse(const Tape::Seed& seed, Fields& sums) = 0;
};

/// The argument that is 1 if an initial control has been given, and 0 while it follows its formula.
std::string given_flag(const std::string& control);

// `like` has the problem's fields. `arguments` are the problem's, with the initial controls and their flags.
std::unique_ptr<Trajectory> time_trajectory(const ForwardProblem& problem, const Objective& objective,
                                            const State& like, const Fields& arguments,
                                            const std::vector<std::string>& controls,
                                            const GradientOptions& options);
std::unique_ptr<Trajectory> steady_trajectory(const ForwardProblem& problem, const State& like,
                                              const std::vector<std::string>& controls);

}  // namespace opflow
