#include <opflow/io/case/recording.hpp>

#include <algorithm>
#include <array>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/vtk/vtk.hpp>
#include <opflow/scheduler/profile.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

fs::path newest_checkpoint(const std::optional<fs::path>& folder) {
  if (!folder)
    throw InputError(complaint("--restart", "the case has no output folder to take a checkpoint from",
                               "set output.directory, or name a file with --restart=FILE"));
  const auto present = list_checkpoints(*folder);
  if (present.empty())
    throw InputError(complaint(folder->string(), "there is no checkpoint here to continue from",
                               "start afresh with --overwrite, or name a file with --restart=FILE"));
  return present.rbegin()->second;
}

/// What RunOptions::restart stands for. Rank 0 looks, so that all ranks take the same file.
fs::path find_checkpoint(const fs::path& given, const Case::Impl& problem) {
  return from_root(problem.mesh.communicator(), [&] {
    if (given.empty()) return newest_checkpoint(problem.output.directory).string();
    std::error_code absent;
    return (fs::is_directory(given, absent) ? newest_checkpoint(given) : given).string();
  });
}

OutputFolder::Paths data_files(const Case::Impl& problem) {
  OutputFolder::Paths files;
  for (const auto& [name, data] : problem.data) files.push_back(data.file());
  return files;
}

void set_constants(LogManager& log, const Case::Impl& problem, const Discretization& dg) {
  const std::map<std::string, std::string> texts{
      {"case_file", problem.file.string()},
      {"device", dg.device().name()},
      {"precision", to_string(problem.precision)},
      {"stepper", problem.steady ? "steady" : problem.method.name()}};
  const std::map<std::string, std::int64_t> counts{{"elements", problem.mesh.total_element_count()},
                                                   {"order", problem.order}};
  for (const auto& [name, text] : texts) log.set_constant(name, text);
  for (const auto& [name, count] : counts) log.set_constant(name, count);
  constexpr std::array<std::string_view, 4> kOfEveryLog{"cmdline", "machine", "date", "unixtime"};
  for (const auto& [name, value] : problem.parameters) {
    std::string stored = name;
    if (texts.contains(name) || counts.contains(name) || std::ranges::count(kOfEveryLog, name) > 0)
      while (problem.parameters.contains(stored)) stored += "_parameter";
    log.set_constant(stored, value.value());
  }
}

/// Touches no file. Gives nothing if nobody would read the log, but checks the monitors' names even then.
std::optional<LogManager> make_log(const Case::Impl& problem, const RunOptions& options,
                                   const Discretization& dg) {
  const Case::Impl::Output& output = problem.output;
  const bool is_read = output.directory || !options.watches.empty();
  if (!is_read && problem.monitors.empty()) return std::nullopt;
  LogManager log(output.directory ? *output.directory / kLogName : fs::path(),
                 {.resume = options.restart.has_value(),
                  .until = problem.steady ? std::nullopt : std::optional(problem.until)});
  if (problem.steady)  // SteadyRecording supplies the values.
    log.add_monitor({.name = "residual", .unit = "1", .description = "Relative residual of the solver"}, 0);
  for (const auto& [name, monitor] : problem.monitors)
    log.add_monitor({.name = name, .interval = output.monitor_every}, monitor);
  if (!is_read) return std::nullopt;
  set_constants(log, problem, dg);
  for (const std::string& watch : options.watches) log.add_watch(watch);
  return log;
}

/// A restart repeats nothing that came before its checkpoint, so all of that must be on the disk first.
Observer checkpoints_behind(const Observer& frames, const LogManager& log, const Case::Impl::Output& output,
                            const Communicator& ranks) {
  Observer saving = checkpoints(*output.directory, output.checkpoint_every, output.keep_checkpoints);
  saving.on_output =
      [save = saving.on_output, await_frames = frames.on_end, log, ranks,
       kept = from_root(ranks, [&] { return saved_steps(*output.directory); })](const State& state) {
        await_frames();
        ranks.agree([&] { log.commit(); });
        const ProfileSpan span("checkpoint");
        if (std::ranges::count(kept, state.step()) == 0) save(state);
      };
  return saving;
}

FileWriters file_writers(const Case::Impl::Output& output, const Fields& arguments, const LogManager& log,
                         const Communicator& ranks) {
  Observer frames;
  ranks.agree([&] {
    frames =
        vtk(*output.directory, output.every,
            {.derived = output.fields, .arguments = arguments, .earlier = VtkOptions::Earlier::Continue});
  });
  return {frames, checkpoints_behind(frames, log, output, ranks)};
}

/// Stands in for an observer that is made only when the run has started. `find` gives null until then.
Observer stand_in(const std::function<const Observer*()>& find, std::optional<double> every) {
  return {.on_output = [find](const State& state) { find()->on_output(state); },
          .every = every,
          .on_step =
              [find](const StepRecord& record) {
                if (const Observer* real = find(); real && real->on_step) real->on_step(record);
              },
          .on_end =
              [find] {
                if (const Observer* real = find(); real && real->on_end) real->on_end();
              }};
}

/// The monitors are known only for the solution, so they go with the last iteration.
void log_iterations(const Observer& log, const State& state, const SolveReport& report,
                    const Measurements::Figures& monitors) {
  for (std::size_t i = 0; i < report.residuals.size(); ++i) {
    StepRecord record{.step = static_cast<std::int64_t>(i), .monitors = {report.residuals[i]}};
    if (i + 1 == report.residuals.size())
      for (const auto& monitor : monitors) record.monitors.push_back(monitor.second);
    log.on_step(record);
    if (i == 0) log.on_output(state);
  }
  log.on_end();
}

}  // namespace

Recording::Recording(const Case::Impl& problem, const Fields& arguments, const RunOptions& options,
                     State& state) {
  const Case::Impl::Output& output = problem.output;
  const Communicator& ranks = problem.mesh.communicator();
  log_ = make_log(problem, options, state.discretization());

  std::optional<fs::path> checkpoint = options.restart;
  if (checkpoint && checkpoint->empty())
    find_checkpoint({}, problem);  // Without one, no folder should be made.
  if (output.directory) folder_.emplace(*output.directory, options.overwrite, data_files(problem), ranks);
  if (checkpoint) {
    checkpoint = find_checkpoint(*checkpoint, problem);
    state = read_checkpoint(*checkpoint, state);
  }

  if (!folder_) {
    if (log_) observers_ = {log_->observer()};
    return;
  }
  if (output.keep_checkpoints) folder_->require_checkpoints_unread();
  checkpoint ? folder_->plan_restart(*checkpoint, state.step()) : folder_->plan_start();
  const auto begin = [this, output, arguments, ranks](const State&) {
    if (writers_) return;
    folder_->make_way();
    writers_ = file_writers(output, arguments, *log_, ranks);
  };
  observers_ = {
      {.on_output = begin},
      log_->observer(),
      stand_in([this] { return writers_ ? &writers_->frames : nullptr; }, output.every),
      stand_in([this] { return writers_ ? &writers_->checkpoints : nullptr; }, output.checkpoint_every)};
}

SteadyRecording::SteadyRecording(const Case::Impl& problem, const RunOptions& options,
                                 const Discretization& dg)
    : output_(problem.output), observers_(options.observers) {
  if (options.restart)
    throw InputError(complaint("--restart", "a steady case has no run to continue",
                               "to start from an earlier solution, read its checkpoint under [data], "
                               "and name that under [initial]"));
  log_ = make_log(problem, options, dg);
  if (!output_.directory) return;
  folder_.emplace(*output_.directory, options.overwrite, data_files(problem), dg.mesh().communicator());
  folder_->plan_start();
}

void SteadyRecording::write(const State& state, const Fields& arguments, const SolveReport& report,
                            const Measurements::Figures& monitors) {
  const Communicator& ranks = state.discretization().mesh().communicator();
  // The caller's come first, so that a mistake in one costs no earlier output.
  for (const Observer& observer : observers_)
    if (observer.on_output) observer.on_output(state);
  if (folder_) folder_->make_way();
  if (log_) log_iterations(log_->observer(), state, report, monitors);
  if (folder_) {
    const auto [frames, checkpoints] = file_writers(output_, arguments, *log_, ranks);
    frames.on_output(state);
    checkpoints.on_output(state);  // Also waits for the frame.
  }
  for (const Observer& observer : observers_)
    if (observer.on_end) observer.on_end();
}

}  // namespace opflow
