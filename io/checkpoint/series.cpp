#include <opflow/io/checkpoint/series.hpp>

#include <charconv>
#include <future>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>
#include <opflow/io/checkpoint/writer.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/output_interval.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "checkpoint-";

std::string name_of(std::int64_t step) { return fmt::format("{}{:08}.h5", kPrefix, step); }

/// Throws a Failure if the file cannot be opened.
bool is_checkpoint_of(const fs::path& file, std::int64_t step) {
  const hdf5::Silence silence;
  const hdf5::Handle root = hdf5::open_file(file);
  return hdf5::has_attribute(root, checkpoint_format::kVersionName) &&
         hdf5::attribute<std::int64_t>(root, checkpoint_format::kStep) == step;
}

/// Collective. Whether reading the file gives this state, which may thus be a coarser copy of it.
bool holds_state(const fs::path& file, const State& state) try {
  const State saved = read_checkpoint(file, state);
  const bool differs = saved.time() != state.time() || saved.step() != state.step() ||
                       StateAccess::packed(saved).values() != StateAccess::packed(state).values();
  return sum_over_ranks(state.discretization().mesh().communicator(), differs) == 0;
} catch (const InputError&) {
  return false;
}

/// During a run it writes one file at a time on a thread of its own, while the steps go on.
class Series {
 public:
  Series(fs::path folder, std::optional<int> keep, std::string settings)
      : folder_(std::move(folder)), keep_(keep), settings_(std::move(settings)) {
    if (keep && *keep < 1)
      throw InputError(folder_.string(), fmt::format("cannot keep {} checkpoints", *keep),
                       "keep 1 or more, or leave the number out to keep all");
  }

  /// For a run that is at `step`.
  void require_none_ahead(std::int64_t step) const {
    if (last_ && step >= last_->first) return;
    if (const auto later = FoundCheckpoints(folder_, step).sound; !later.empty())
      throw InputError(later.begin()->second.string(),
                       fmt::format("this checkpoint lies ahead of a run that is at step {}", step),
                       "continue from the newest, move the later ones away, or use another folder");
  }

  void add(const State& state, const AwaitOutput& await_others) {
    finish();

    const Communicator& ranks = state.discretization().mesh().communicator();
    const fs::path file = folder_ / name_of(state.step());
    const std::pair now(state.step(), state.time());
    on_root(ranks, [&] {
      require_none_ahead(state.step());
      create_folder();
    });
    std::error_code unknown;
    if (sum_over_ranks(ranks, ranks.rank() == 0 && fs::is_regular_file(file, unknown)) > 0) {
      if (holds_state(file, state)) return;
      if (last_ != now)
        on_root(ranks,
                [&] { set_aside(folder_, {.moved = {file}}, "the earlier " + file.filename().string()); });
    }
    last_ = now;
    channel_ = new_channel(ranks);
    writing_ = std::async(std::launch::async, [this, file, snapshot = Snapshot(state), await_others] {
      if (await_others) channel_.agree(await_others);
      const ProfileSpan span("write checkpoint");
      write_snapshot(file, snapshot, settings_, channel_);
      if (keep_) on_root(channel_, [&] { remove_oldest(*keep_); });
    });
    if (!is_running_ || !hdf5::is_thread_safe()) finish();
  }

  /// A failed write ends the run at once, and not at the next checkpoint.
  void note_step() {
    is_running_ = true;
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) finish();
  }

  void note_end() {
    is_running_ = false;
    finish();
  }

 private:
  /// Waits for the file, and throws what writing it threw.
  void finish() {
    if (!writing_.valid()) return;
    const ProfileSpan span("wait for checkpoint");
    std::exchange(writing_, {}).get();
  }

  void create_folder() const {
    std::error_code error;
    if (!folder_.empty()) fs::create_directories(folder_, error);
    if (error)
      throw RunError(folder_.string(), "cannot create the folder: " + error.message(),
                     "check the path and its permissions");
  }

  /// One that stays costs only room, which is no reason to end the run.
  void remove_oldest(int keep) const {
    for (auto files = FoundCheckpoints(folder_).sound; std::ssize(files) > keep; files.erase(files.begin())) {
      const fs::path& file = files.begin()->second;
      if (std::error_code error; !fs::remove(file, error) && error)
        log_warning(file.string(), "cannot remove this old checkpoint: " + error.message(),
                    "check the folder's permissions");
    }
  }

  fs::path folder_;
  std::optional<int> keep_;
  std::string settings_;
  /// The step and the time of the last file written.
  std::optional<std::pair<std::int64_t, double>> last_;
  bool is_running_ = false;
  /// The thread's own, so that its messages do not mix with those of the steps.
  Communicator channel_;
  /// Last, so that its destructor waits for the thread while the rest is still there.
  std::future<void> writing_;
};

}  // namespace

std::optional<std::int64_t> step_of_checkpoint(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  std::int64_t step = 0;
  std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), step);
  return step >= 0 && name == name_of(step) ? std::optional(step) : std::nullopt;
}

FoundCheckpoints::FoundCheckpoints(const fs::path& folder, std::int64_t after) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / ".", absent)) {
    const fs::path file = folder / entry.path().filename();
    const std::int64_t step = step_of_checkpoint(file.filename().string()).value_or(-1);
    if (step <= after || !entry.is_regular_file(absent)) continue;
    try {
      if (is_checkpoint_of(file, step)) sound.emplace(step, file);
    } catch (const hdf5::Failure&) {
      unreadable.emplace(step, file);
    }
  }
}

std::map<std::int64_t, fs::path> list_checkpoints(const fs::path& folder) {
  FoundCheckpoints found(folder);
  found.sound.merge(found.unreadable);
  return std::move(found.sound);
}

Observer checkpoints_of_case(const fs::path& folder, std::optional<double> every, std::optional<int> keep,
                             std::string settings, std::function<AwaitOutput()> flush) {
  const auto series = std::make_shared<Series>(folder, keep, std::move(settings));
  return {
      .on_output = [series, flush = std::move(flush)](const State& state) { series->add(state, flush()); },
      .every = every,
      .on_step = [series](const StepRecord&) { series->note_step(); },
      .on_end = [series] { series->note_end(); }};
}

Observer checkpoints(const fs::path& folder, std::optional<double> every, std::optional<int> keep) {
  require_sound_interval(folder.string(), every);
  const auto series = std::make_shared<Series>(folder, keep, "");
  // A run's first record comes before any observer has written, so a refusal then changes nothing.
  const auto check = [series, every, place = folder.string()](const StepRecord& record) {
    if (record.dt == 0) series->require_none_ahead(record.step);
    require_sound_interval(place, every, record.dt);
    series->note_step();
  };
  return {.on_output = [series](const State& state) { series->add(state, {}); },
          .every = every,
          .on_step = check,
          .on_end = [series] { series->note_end(); }};
}

}  // namespace opflow
