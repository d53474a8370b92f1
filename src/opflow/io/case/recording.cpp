#include <opflow/io/case/recording.hpp>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/log/run_log.hpp>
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

OutputFolder::Paths data_files(const Case& problem) {
  OutputFolder::Paths files;
  for (const auto& [name, data] : problem.data) files.push_back(data.file());
  return files;
}

void set_constants(LogManager& log, const Case& problem, const Discretization& dg) {
  const std::map<std::string, std::string> texts{{"case_file", problem.file.string()},
                                                 {"device", dg.device().name()},
                                                 {"precision", to_string(problem.precision)},
                                                 {"stepper", problem.method.name()}};
  const std::map<std::string, std::int64_t> counts{{"elements", problem.mesh.element_count()},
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
                 {.resume = options.restart.has_value(), .until = problem.until});
  for (const auto& [name, monitor] : problem.monitors)
    log.add_monitor({.name = name, .interval = output.monitor_every}, monitor);
  set_constants(log, problem, dg);
  for (const std::string& watch : options.watches) log.add_watch(watch);
  return log;
}

/// A restart repeats nothing that came before its checkpoint, so all of that must be on the disk first.
Observer checkpoints_behind(const Observer& frames, const LogManager& log, const Case::Output& output) {
  Observer saving = checkpoints(*output.directory, output.checkpoint_every);
  saving.on_output = [save = saving.on_output, await_frames = frames.on_end, log,
                      kept = list_checkpoints(*output.directory)](const State& state) {
    await_frames();
    log.commit();
    const Span span("checkpoint");
    if (!kept.contains(state.step())) save(state);
  };
  return saving;
}

}  // namespace

Recording::Recording(const Case& problem, const Fields& arguments, const RunOptions& options, State& state) {
  const Case::Output& output = problem.output;
  std::optional<LogManager> log;
  if (output.directory || !options.watches.empty()) log = make_log(problem, options, state.discretization());

  std::optional<fs::path> checkpoint = options.restart;
  const bool from_newest = checkpoint && checkpoint->empty();
  if (from_newest) newest_checkpoint(output.directory);  // Without one, no folder should be made.
  if (output.directory) folder_.emplace(*output.directory, options.overwrite, data_files(problem));
  if (from_newest) checkpoint = newest_checkpoint(output.directory);
  if (checkpoint) state = read_checkpoint(*checkpoint, state);

  if (log) observers_.push_back(log->observer());
  if (!folder_) return;
  checkpoint ? folder_->rewind(*checkpoint, state.step()) : folder_->clear();
  const Observer frames =
      vtk(*output.directory, output.every,
          {.derived = output.fields, .arguments = arguments, .earlier = VtkOptions::Earlier::Continue});
  observers_.push_back(frames);
  observers_.push_back(checkpoints_behind(frames, *log, output));
}

}  // namespace opflow
