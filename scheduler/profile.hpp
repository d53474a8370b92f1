// Where the time goes: on the device by instruction, and on the host by named spans.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

struct Profile {
  /// Totals over one instruction's launches.
  struct Instruction {
    /// Names the program by its results. The next three are as explain() shows them.
    std::string program;
    int number = 0;
    std::string kind;
    std::string writes;

    std::int64_t launches = 0;
    double seconds = 0;
    /// Bytes and flops are counted, not measured.
    double bytes = 0;
    double flops = 0;
  };

  /// Totals over the spans of one name.
  struct Activity {
    std::string name;
    std::int64_t count = 0;
    double seconds = 0;
  };

  /// One launch or span, in seconds since the profiler started.
  struct Event {
    /// Positions in `names` and `tracks`.
    int name = 0;
    int track = 0;
    double start = 0;
    double seconds = 0;
  };

  std::vector<Instruction> instructions;
  std::vector<Activity> activities;

  std::vector<Event> events;
  std::vector<std::string> names;
  /// One for each device and thread.
  std::vector<std::string> tracks;
  /// Events beyond the limit, which only the totals include.
  std::int64_t dropped_events = 0;
};

/// Writes JSON that Perfetto and Chrome open.
void write_trace(const std::filesystem::path& file, const Profile& profile);

class OPFLOW_INTERNAL Recorder;

/// Records all launches while it lives. There may be one at a time.
class Profiler {
 public:
  explicit Profiler(std::size_t most_events = 200'000);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Waits for the launches.
  Profile profile() const;

 private:
  std::shared_ptr<Recorder> recorder_;
};

/// Shows its own lifetime in the profile. Without a profiler it does nothing.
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

OPFLOW_END_API
