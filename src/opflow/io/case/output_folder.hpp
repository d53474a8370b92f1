// The files that a run leaves in its output folder, and what becomes of them when another starts there.
#pragma once

#include <optional>
#include <vector>

#include <opflow/core/base/communicator.hpp>
#include <opflow/io/case/folder_lock.hpp>

namespace opflow {

/// A folder that is one run's alone. Files with names that opflow does not give are never touched.
/// All members are collective. Rank 0 holds the lock and does the work.
class OutputFolder {
 public:
  using Paths = std::vector<std::filesystem::path>;

  /// `overwrite` allows removing earlier output, except for `inputs`, which the run reads.
  OutputFolder(const std::filesystem::path& folder, bool overwrite, Paths inputs, Communicator ranks);

  // These two refuse what they must, and decide what make_way() does.
  /// For a run from its initial values. Earlier output is refused or removed.
  void plan_start();
  /// For a run from `checkpoint`, which holds `step`. Later results are set aside, or else removed.
  /// With a checkpoint that is not this folder's, all that is here counts as earlier output.
  void plan_restart(const std::filesystem::path& checkpoint, std::int64_t step);
  /// The only member that touches earlier results.
  void make_way() const;

  /// For a run that removes old checkpoints. Refuses if it reads one of them.
  void require_checkpoints_unread() const;

 private:
  void change(const std::function<void()>& action) const;
  void require_shared() const;
  void plan_clearing(std::string_view cause, std::string_view fix);
  void require_unread(const Paths& files) const;
  void set_aside(const Paths& checkpoints) const;

  std::filesystem::path folder_;
  bool overwrite_;
  Paths inputs_;
  Communicator ranks_;
  std::optional<FolderLock> lock_;
  /// What has to go: all output, or else only the checkpoints after a restart.
  Paths in_the_way_;
  bool clears_all_ = false;
};

}  // namespace opflow
