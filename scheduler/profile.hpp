// Where the time goes: on the device by instruction, and on the host by named spans.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opflow {

struct Profile {
  /// Sums over all launches of one instruction.
  struct Instruction {
    /// The results of its program, and then its number, kind and outputs as explain() shows them.
    std::string program;
    int number = 0;
    std::string kind;
    std::string writes;

    std::int64_t launches = 0;
    double seconds = 0;
    /// Counted from the instruction's graph, not measured.
    double bytes = 0;
    double flops = 0;
  };

  /// Sums over all spans of one name.
  struct Activity {
    std::string name;
    std::int64_t count = 0;
    double seconds = 0;
  };

  /// One launch or span. Times are seconds since the profiler started.
  struct Event {
    /// Positions in `names` and `tracks`.
    int name = 0;
    int track = 0;
    double start = 0;
    double seconds = 0;
  };

  /// In the order of their first launches.
  std::vector<Instruction> instructions;
  std::vector<Activity> activities;

  std::vector<Event> events;
  std::vector<std::string> names;
  /// One for each discretization's device, and one for each thread with a span.
  std::vector<std::string> tracks;
  /// Events beyond the profiler's limit, which count in the sums all the same.
  std::int64_t dropped_events = 0;
};

/// Writes the events in the JSON trace format that Perfetto and Chrome open.
void write_trace(const std::filesystem::path& file, const Profile& profile);

class Recorder;

/// Records all that the process launches while it lives. There may be one at a time. Make it before the
/// discretization, since only then does an OpenCL device keep times, and need no wait after each launch.
class Profiler {
 public:
  explicit Profiler(std::size_t most_events = 200'000);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// What has been recorded so far. Waits for the launches among it.
  Profile profile() const;

 private:
  std::shared_ptr<Recorder> recorder_;
};

/// Shows its own lifetime in the profile, on its thread's track. Without a profiler it does nothing.
class ProfileSpan {
 public:
  explicit ProfileSpan(std::string_view name);
  ProfileSpan(const ProfileSpan&) = delete;
  ProfileSpan& operator=(const ProfileSpan&) = delete;
  ~ProfileSpan();

 private:
  std::shared_ptr<Recorder> recorder_;
  std::string name_;
  double start_ = 0;
};

}  // namespace opflow
