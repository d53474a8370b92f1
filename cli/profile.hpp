// What `run --profile` adds to a run.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <opflow/opflow.hpp>

namespace opflow::cli {

struct ProfileSummary {
  /// This rank's, with the instructions and activities that took longest first.
  Profile profile;
  std::filesystem::path trace;
  /// By rank: the time of all its instructions.
  std::vector<double> device_seconds;
};

/// Collective. Each rank writes its trace into `folder`, or the working directory, under a name that no
/// earlier trace has.
ProfileSummary save_profile(const Profiler& profiler, const std::optional<std::filesystem::path>& folder,
                            const Communicator& ranks);

std::string to_text(const ProfileSummary& summary);
nlohmann::ordered_json as_json(const ProfileSummary& summary);

}  // namespace opflow::cli
