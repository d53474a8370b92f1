// A case's files over one run: the checkpoint that it starts from, and all that it writes.
#pragma once

#include <opflow/io/case/output_folder.hpp>
#include <opflow/io/case/simulation.hpp>

namespace opflow {

class Recording {
 public:
  /// Replaces `state` on a restart, and makes the output folder this run's for as long as this lives.
  /// Earlier output is touched only once all else has been checked.
  Recording(const Case& problem, const Fields& arguments, const RunOptions& options, State& state);

  const std::vector<Observer>& observers() const { return observers_; }

 private:
  std::optional<OutputFolder> folder_;
  /// Declared last, so that they close their files while the folder is still locked.
  std::vector<Observer> observers_;
};

}  // namespace opflow
