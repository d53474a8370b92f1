// The files that a run leaves in its output folder, and what becomes of them when another starts there.
#pragma once

#include <optional>
#include <vector>

#include <opflow/core/base/earlier_files.hpp>
#include <opflow/io/case/folder_lock.hpp>
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/io/vtk/frames.hpp>

namespace opflow {

/// The last step in a folder's log. Nothing if it has none that can be read.
std::optional<std::int64_t> last_step_of(const std::filesystem::path& folder);
/// Those of the unreadable files that a run up to `last_step` can have written.
std::map<std::int64_t, std::filesystem::path> damaged_among(const FoundCheckpoints& found,
                                                            std::int64_t last_step);

/// A folder that is one run's alone. Only files that prove to be opflow's are ever removed from it.
/// All members are collective. Rank 0 holds the lock and does the work.
class OutputFolder {
 public:
  using Paths = std::vector<std::filesystem::path>;

  /// `overwrite` allows removing earlier output, except for `inputs`, which the run reads.
  OutputFolder(const std::filesystem::path& folder, bool overwrite, Paths inputs, Communicator ranks);

  // These refuse what they must, and decide what make_way() does.
  /// For a run from its initial values. Earlier output is refused or removed.
  void plan_start();
  /// The same, except that the log of a solve that has failed is set aside.
  void plan_solve();
  /// For a run from `checkpoint`, which holds `state`, that will log `monitors`. Later results are set aside,
  /// or else removed. Returns false if the checkpoint is not this folder's; all that is here is then earlier
  /// output. Where the folder has no checkpoint of that step to compare with, rank 0 asks `fits_run`.
  bool plan_restart(const std::filesystem::path& checkpoint, const State& state,
                    const std::vector<std::string>& monitors, const std::function<bool()>& fits_run);
  /// The only member that touches what was in the folder.
  void make_way() const;

  /// For a solve that has failed before make_way(), and so has earned no earlier result's place: the folder
  /// itself if it has none, and otherwise a new one in it.
  std::filesystem::path room_for_failure() const;
  /// For a run that removes old checkpoints. Refuses if it reads one of them.
  void require_checkpoints_unread() const;

 private:
  void change(const std::function<void()>& action) const;
  void plan_clearing(std::string_view cause, std::string_view fix);
  void plan_going_back(const FoundCheckpoints& found, const State& state, std::int64_t last_logged);
  void require_unread(const Paths& files) const;

  std::filesystem::path folder_;
  bool overwrite_;
  Paths inputs_;
  Communicator ranks_;
  std::optional<FolderLock> lock_;

  /// Whether plan_solve() has found more than a log.
  bool has_results_ = false;
  // The plan, which is carried out in this order.
  Superseded superseded_;
  std::string_view what_is_superseded_;
  Paths removed_;
  std::optional<OwnFrames> removed_frames_;
};

}  // namespace opflow
