// Where a run continues from, and how its case differs from the one that came before.
#pragma once

#include <opflow/io/case/settings.hpp>

namespace opflow {

enum class CheckpointUse : bool { Restart, Sample };

/// Collective. What RunOptions::restart stands for.
std::filesystem::path find_checkpoint(const std::filesystem::path& given, const Case::Impl& problem,
                                      CheckpointUse use = CheckpointUse::Restart);

/// Whether the run in the output folder can have written `checkpoint`, which holds `state`, by what the log
/// and the other checkpoints there tell. It is how one that was renamed or moved is known. Not collective.
bool fits_run_in_folder(const std::filesystem::path& checkpoint, const State& state,
                        const Case::Impl& problem, const CaseSettings& settings);

struct Restart {
  std::filesystem::path checkpoint;
  State state;
  /// Whether the checkpoint is one of the output folder's, so that the run is the one that wrote it.
  bool is_own = false;
};

/// Collective. Returns the changes, each on a new line. Throws an InputError
/// for one that cannot take effect.
std::string review_changes(const Restart& restart, const Case::Impl& problem, const CaseSettings& settings);

}  // namespace opflow
