#include <opflow/scheduler/profile.hpp>

#include <atomic>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/scheduler/recorder.hpp>

namespace opflow {
namespace {

/// Asking whether there is a recorder costs one load.
struct ActiveRecorder {
  std::atomic<bool> exists = false;
  std::mutex mutex;
  std::shared_ptr<Recorder> recorder;
};

constinit ActiveRecorder active_recorder;

}  // namespace

std::shared_ptr<Recorder> Recorder::active() {
  if (!active_recorder.exists) return nullptr;
  const std::scoped_lock lock(active_recorder.mutex);
  return active_recorder.recorder;
}

Profiler::Profiler(std::size_t most_events) : recorder_(std::make_shared<Recorder>(most_events)) {
  const std::scoped_lock lock(active_recorder.mutex);
  if (active_recorder.exists.exchange(true))
    throw InputError("Profiler", "another profiler is recording", "use that one, or let it end first");
  active_recorder.recorder = recorder_;
}

Profiler::~Profiler() {
  const std::scoped_lock lock(active_recorder.mutex);
  active_recorder.exists = false;
  active_recorder.recorder.reset();
}

Profile Profiler::profile() const { return recorder_->profile(); }

ProfileSpan::ProfileSpan(std::string_view name) : recorder_(Recorder::active()) {
  if (!recorder_) return;
  name_ = name;
  start_ = Interval::now();
}

ProfileSpan::~ProfileSpan() {
  try {
    if (recorder_) recorder_->add_span(name_, {start_, Interval::now()});
  } catch (const std::bad_alloc&) {
    return;  // A span that is missing is better than the end of the process.
  }
}

}  // namespace opflow
