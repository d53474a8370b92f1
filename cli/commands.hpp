// What each command finds out. text.hpp and json.hpp present it.
#pragma once

#include <opflow/opflow.hpp>

#include "profile.hpp"

namespace opflow::cli {

struct Arguments {
  /// The processes that a launcher has started.
  Communicator ranks;
  std::string file;
  std::optional<std::string> device;
  std::vector<std::string> overrides;
  bool json = false;
  bool overwrite = false;
  /// Empty for the newest checkpoint.
  std::optional<std::string> restart;
  std::vector<std::string> watches;
  bool profile = false;
  bool check = false;
  bool dot = false;
  bool source = false;
};

/// Of all ranks together. Times and memory are those of the rank that took most.
struct RunSummary {
  /// Rank 0's.
  std::string device;
  std::vector<std::int64_t> elements_by_rank;
  std::int64_t elements = 0;
  int order = 0;
  std::int64_t dofs = 0;
  /// Since the start of the first run. The report counts this run's alone.
  std::int64_t steps = 0;
  double time = 0;
  RunReport report;
  /// Of a steady case.
  std::optional<SolveReport> solve;
  std::vector<std::complex<double>> eigenvalues;
  Statistics statistics;
  /// Without compilation, like the report's seconds.
  double setup_seconds = 0;
  Measurements measurements;
  std::optional<std::filesystem::path> output;
  /// The signal that ended the run early, or 0.
  int signal = 0;
  std::optional<ProfileSummary> profile;

  std::int64_t first_step() const { return steps - report.steps; }
  double gdofs_per_second() const;
};

struct ExplainSummary {
  Explanation explanation;
  /// The parts that were asked for in place of the overview.
  bool dot = false;
  bool source = false;
  bool steady = false;
  int ranks = 1;
  /// Only in the overview of a time-dependent case that fits the device.
  std::optional<StepLimit> limit;
};

/// Where one rank runs. It holds its own text, so that it can be sent.
struct Seat {
  std::array<char, 256> machine{};
  std::array<char, 256> device{};
  /// In that machine's list.
  std::int64_t device_number = 0;
};

struct DeviceList {
  std::vector<Device> devices;
  Device chosen;
  /// By rank, if there are several.
  std::vector<Seat> seats;
};

// These are collective.
Simulation set_up(const Arguments& arguments);
RunSummary run(const Arguments& arguments);
GradientRun take_gradient(const Arguments& arguments);
ExplainSummary explain(const Arguments& arguments);
DeviceList list_devices(const Arguments& arguments);

}  // namespace opflow::cli
