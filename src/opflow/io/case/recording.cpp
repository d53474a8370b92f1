#include <opflow/io/case/recording.hpp>

#include <algorithm>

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
fs::path find_checkpoint(const fs::path& given, const Case& problem) {
  return from_root(problem.mesh.communicator(), [&] {
    if (given.empty()) return newest_checkpoint(problem.output.directory).string();
    std::error_code absent;
    return (fs::is_directory(given, absent) ? newest_checkpoint(given) : given).string();
  });
}

OutputFolder::Paths data_files(const Case& problem) {
  OutputFolder::Paths files;
  for (const auto& [name, data] : problem.data) files.push_back(data.file());
  return files;
}

void set_constants(LogManager& log, const Case& problem, const Discretization& dg) {
  const std::map<std::string, std::string> texts{
      {"case_file", problem.file.string()},
      {"device", dg.device().name()},
      {"precision", to_string(problem.precision)},
      {"stepper", problem.steady ? "steady" : problem.method.name()}};
  const std::map<std::string, std::int64_t> counts{{"elements", problem.mesh.total_element_count()},
                                                   {"order", problem.order}};
  for (const auto& [name, text] : texts) log.set_constant(name, text);
  for (const auto& [name, count] : counts) log.set_constant(name, count);
  for (const auto& [name, value] : problem.parameters)
    if (value.type().domain == Domain::scalar() && value.type().shape == Shape{})
      log.set_constant(texts.contains(name) || counts.contains(name) ? name + "_parameter" : name,
                       value.value());
}

/// Checks names, and touches no file.
LogManager make_log(const Case& problem, const RunOptions& options, const Discretization& dg) {
  const Case::Output& output = problem.output;
  LogManager log(output.directory ? *output.directory / kLogName : fs::path(),
                 {.resume = options.restart.has_value(),
                  .until = problem.steady ? std::nullopt : std::optional(problem.until)});
  if (problem.steady)  // SteadyRecording supplies the values.
    log.add_monitor({.name = "residual", .unit = "1", .description = "Relative residual of the solver"}, 0);
  for (const auto& [name, monitor] : problem.monitors)
    log.add_monitor({.name = name, .interval = output.monitor_every}, monitor);
  set_constants(log, problem, dg);
  for (const std::string& watch : options.watches) log.add_watch(watch);
  return log;
}

/// A restart repeats nothing that came before its checkpoint, so all of that must be on the disk first.
Observer checkpoints_behind(const Observer& frames, const LogManager& log, const Case::Output& output,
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

std::vector<Observer> file_writers(const Case::Output& output, const Fields& arguments, const LogManager& log,
                                   const Communicator& ranks) {
  Observer frames;
  ranks.agree([&] {
    frames =
        vtk(*output.directory, output.every,
            {.derived = output.fields, .arguments = arguments, .earlier = VtkOptions::Earlier::Continue});
  });
  return {frames, checkpoints_behind(frames, log, output, ranks)};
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

Recording::Recording(const Case& problem, const Fields& arguments, const RunOptions& options, State& state) {
  const Case::Output& output = problem.output;
  const Communicator& ranks = problem.mesh.communicator();
  if (output.directory || !options.watches.empty()) log_ = make_log(problem, options, state.discretization());

  std::optional<fs::path> checkpoint = options.restart;
  if (checkpoint && checkpoint->empty())
    find_checkpoint({}, problem);  // Without one, no folder should be made.
  if (output.directory) folder_.emplace(*output.directory, options.overwrite, data_files(problem), ranks);
  if (checkpoint) {
    checkpoint = find_checkpoint(*checkpoint, problem);
    state = read_checkpoint(*checkpoint, state);
  }

  if (log_) observers_.push_back(log_->observer());
  if (!folder_) return;
  if (output.keep_checkpoints) folder_->require_checkpoints_unread();
  checkpoint ? folder_->rewind(*checkpoint, state.step()) : folder_->clear();
  std::ranges::copy(file_writers(output, arguments, *log_, ranks), std::back_inserter(observers_));
}

SteadyRecording::SteadyRecording(const Case& problem, const RunOptions& options, const Discretization& dg)
    : output_(problem.output), observers_(options.observers) {
  if (options.restart)
    throw InputError(complaint("--restart", "a steady case has no run to continue",
                               "to start from an earlier solution, read its checkpoint under [data], "
                               "and name that under [initial]"));
  if (output_.directory || !options.watches.empty()) log_ = make_log(problem, options, dg);
  if (output_.directory)
    folder_.emplace(*output_.directory, options.overwrite, data_files(problem), dg.mesh().communicator());
}

void SteadyRecording::write(const State& state, const Fields& arguments, const SolveReport& report,
                            const Measurements::Figures& monitors) {
  const Communicator& ranks = state.discretization().mesh().communicator();
  if (folder_) folder_->clear();
  if (log_) log_iterations(log_->observer(), state, report, monitors);
  if (folder_)
    std::ranges::copy(file_writers(output_, arguments, *log_, ranks), std::back_inserter(observers_));
  for (const Observer& observer : observers_)
    if (observer.on_output) observer.on_output(state);
  for (const Observer& observer : observers_)
    if (observer.on_end) observer.on_end();
}

}  // namespace opflow
