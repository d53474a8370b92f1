// A case's files over one run: the checkpoint that it starts from, and all that it writes.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/output_folder.hpp>
#include <opflow/io/case/simulation.hpp>
#include <opflow/io/log/run_log.hpp>

namespace opflow {

class Recording {
 public:
  /// Makes the output folder this run's for as long as this lives, which `problem` must outlive. The folder
  /// stays as it is until observers() see the first state. By then the stepper has compiled all that it
  /// needs, and checked the observers that come before these.
  Recording(const Case::Impl& problem, const Fields& arguments, const std::optional<BoundOperator>& derived,
            const RunOptions& options, const State& initial);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// The checkpoint's state on a restart, and otherwise the initial one.
  const State& start() const { return start_; }
  /// A copy that stayed here would hold device memory for the whole run.
  State take_start() { return std::move(start_); }
  const std::vector<Observer>& observers() const { return observers_; }
  /// The terminal that showed it may be gone when the user comes back.
  void record_failure(const std::exception& failure) const {
    if (log_) log_->record_failure(failure);
  }

 private:
  State start_;
  bool has_begun_ = false;
  std::optional<OutputFolder> folder_;
  // Declared last, so that they close their files while the folder is still locked.
  std::optional<LogManager> log_;
  std::vector<Observer> observers_;
};

/// The same for a steady case, whose log has an iteration in the place of each step.
class SteadyRecording {
 public:
  /// Makes the output folder this run's. Earlier output stays until there is a solution to replace it.
  SteadyRecording(const Case::Impl& problem, const RunOptions& options, const Discretization& dg);

  /// If there are `modes`, they are the frames.
  void write(const State& state, const Fields& arguments, const std::optional<BoundOperator>& derived,
             const SolveReport& report, const Measurements::Figures& monitors,
             const std::vector<Eigenmode>& modes);
  /// In the place of write(): logs the residuals and the error, and keeps earlier output.
  void record_failure(const State& guess, const RunError& failure);

 private:
  const Case::Impl& problem_;
  const RunOptions& options_;
  std::optional<OutputFolder> folder_;
  std::optional<LogManager> log_;
};

}  // namespace opflow
