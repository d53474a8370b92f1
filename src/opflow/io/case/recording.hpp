// A case's files over one run: the checkpoint that it starts from, and all that it writes.
#pragma once

#include <opflow/io/case/output_folder.hpp>
#include <opflow/io/case/simulation.hpp>
#include <opflow/io/log/run_log.hpp>

namespace opflow {

class Recording {
 public:
  /// Replaces `state` on a restart, and makes the output folder this run's for as long as this lives.
  /// Earlier output is touched only once all else has been checked.
  Recording(const Case& problem, const Fields& arguments, const RunOptions& options, State& state);

  const std::vector<Observer>& observers() const { return observers_; }
  /// The terminal that showed it may be gone when the user comes back.
  void record_failure(const std::exception& failure) const {
    if (log_) log_->record_failure(failure);
  }

 private:
  std::optional<OutputFolder> folder_;
  // Declared last, so that they close their files while the folder is still locked.
  std::optional<LogManager> log_;
  std::vector<Observer> observers_;
};

/// The same for a steady case, whose log has an iteration in the place of each step.
class SteadyRecording {
 public:
  /// Makes the output folder this run's. Earlier output stays until there is a solution to replace it.
  SteadyRecording(const Case& problem, const RunOptions& options, const Discretization& dg);

  void write(const State& state, const Fields& arguments, const SolveReport& report,
             const Measurements::Figures& monitors);

 private:
  Case::Output output_;
  std::optional<OutputFolder> folder_;
  std::optional<LogManager> log_;
  std::vector<Observer> observers_;
};

}  // namespace opflow
