#include <opflow/io/case/recording.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/io/case/case_log.hpp>
#include <opflow/io/case/point_sections.hpp>
#include <opflow/io/case/restart.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/io/receivers/receiver_series.hpp>
#include <opflow/io/vtk/series.hpp>
#include <opflow/solver/linear/krylov_method.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

OutputFolder::Paths data_files(const Case::Impl& problem) {
  OutputFolder::Paths files;
  for (const auto& [name, data] : problem.data) files.push_back(data.file());
  return files;
}

/// Of frames and of checkpoints. They leave the folder alone until they see a state. `saved_step` has a
/// checkpoint already.
std::array<Observer, 2> file_writers(const Case::Impl& problem, const Fields& arguments,
                                     const std::optional<BoundOperator>& derived, const LogManager& log,
                                     const std::string& settings, std::optional<std::int64_t> saved_step,
                                     std::vector<CaseReceivers> receivers) {
  const Case::Impl::Output& output = problem.output;
  const CaseFrames frames =
      vtk_of_case(*output.directory, output.every, {output.fields, arguments}, derived, output.surfaces);
  // A restart repeats nothing that came before its checkpoint, so all of that must be on the disk first.
  const auto flush = [writing = frames.writing, log, receivers = std::move(receivers),
                      ranks = problem.mesh.communicator()]() -> AwaitOutput {
    for (const CaseReceivers& group : receivers) group.commit();
    ranks.agree([&] { log.commit(); });
    return [frame = writing()] {
      if (frame.valid()) frame.get();
    };
  };
  Observer saving = checkpoints_of_case(*output.directory, output.checkpoint_every, output.keep_checkpoints,
                                        settings, flush);
  saving.on_output = [save = saving.on_output, saved_step](const State& state) {
    if (state.step() != saved_step) save(state);
  };
  return {frames.observer, saving};
}

/// Mode k is the frame at the time k, with each real field's imaginary part beside it.
void write_modes(const Case::Impl& problem, const Fields& arguments, const std::vector<Eigenmode>& modes) {
  for (std::size_t k = 0; k < modes.size(); ++k) {
    State frame = modes[k].real;
    StateAccess::set_time(frame, static_cast<double>(k));
    VtkOptions options{problem.output.fields, arguments, VtkOptions::Earlier::Continue};
    for (const auto& [name, shape] : frame.fields()) {
      if (frame.complex_fields().contains(name)) continue;
      const std::string imaginary = fmt::format("imag({})", name);
      options.derived.emplace_back(imaginary, input(imaginary));
      options.arguments.emplace(imaginary, modes[k].imag[name]);
    }
    write_vtk(*problem.output.directory, frame, options);
    for (const auto& [boundary, values] : problem.output.surfaces)
      write_vtk(*problem.output.directory / surface_folder(boundary), frame,
                {values, arguments, options.earlier, boundary});
  }
}

}  // namespace

Recording::Recording(const Case::Impl& problem, const Fields& arguments,
                     const std::optional<BoundOperator>& derived, const RunOptions& options,
                     const State& initial)
    : start_(initial), log_(make_log(problem.output.directory, problem, options, initial.discretization())) {
  const Case::Impl::Output& output = problem.output;
  const Communicator& ranks = problem.mesh.communicator();
  if (log_) observers_ = {log_->observer()};
  if (!output.directory && !options.restart) return;

  const CaseSettings settings(problem);
  if (output.directory) folder_.emplace(*output.directory, options.overwrite, data_files(problem), ranks);
  if (folder_ && output.keep_checkpoints) folder_->require_checkpoints_unread();
  std::filesystem::path checkpoint;
  std::string changes;
  std::optional<std::int64_t> saved_step;
  if (options.restart) {
    checkpoint = find_checkpoint(*options.restart, problem);
    start_ = read_checkpoint(checkpoint, initial);
    const auto fits = [&] { return fits_run_in_folder(checkpoint, start_, problem, settings); };
    const bool is_own =
        folder_ && folder_->plan_restart(checkpoint, start_, names_of(problem.monitors), fits);
    changes = review_changes({checkpoint, start_, is_own}, problem, settings);
    if (is_own) saved_step = start_.step();
  } else {
    folder_->plan_start();
  }

  const auto begin = [this, checkpoint, changes, is_root = ranks.rank() == 0](const State& state) {
    if (std::exchange(has_begun_, true)) return;
    if (!changes.empty() && is_root)
      log_warning(
          checkpoint.string(),
          fmt::format("from step {} on, the case is not the one that wrote this:{}", state.step(), changes));
    if (folder_) folder_->make_way();
  };
  observers_.insert(observers_.begin(), {.on_output = begin});
  if (!folder_) return;
  std::vector<CaseReceivers> receivers;
  for (const auto& [name, record, stations, every] : problem.receivers) {
    receivers.push_back(
        receivers_of_case(*output.directory / receivers_file_name(name), record, stations, every));
    observers_.push_back(receivers.back().observer);
  }
  std::ranges::copy(file_writers(problem, arguments, derived, *log_, to_lines(settings.texts()), saved_step,
                                 std::move(receivers)),
                    std::back_inserter(observers_));
}

SteadyRecording::SteadyRecording(const Case::Impl& problem, const RunOptions& options,
                                 const Discretization& dg)
    : problem_(problem), options_(options) {
  if (options.restart)
    throw InputError("--restart", "a steady case has no run to continue",
                     "to start from an earlier solution, read its checkpoint under [data], "
                     "and name that under [initial]");
  log_ = make_log(problem.output.directory, problem, options, dg);
  if (!problem.output.directory) return;
  folder_.emplace(*problem.output.directory, options.overwrite, data_files(problem),
                  dg.mesh().communicator());
  folder_->plan_solve();
}

void SteadyRecording::write(const State& state, const Fields& arguments,
                            const std::optional<BoundOperator>& derived, const SolveReport& report,
                            const Measurements::Figures& monitors, const std::vector<Eigenmode>& modes) {
  // The caller's come first, so that a mistake in one costs no earlier output.
  for (const Observer& observer : options_.observers)
    if (observer.on_output) observer.on_output(state);
  std::vector<std::function<void()>> write_receivers;
  for (const auto& [name, record, stations, every] : problem_.receivers)
    if (folder_)
      write_receivers.push_back(receivers_of_state(*problem_.output.directory / receivers_file_name(name),
                                                   record, stations, state, arguments));
  if (folder_) folder_->make_way();
  for (const auto& write : write_receivers) write();
  if (log_) log_iterations(log_->observer(), state, report, monitors);
  if (folder_) {
    const auto [frames, checkpoints] = file_writers(problem_, arguments, derived, *log_, {}, {}, {});
    if (modes.empty()) frames.on_output(state);
    frames.on_end();
    write_modes(problem_, arguments, modes);
    checkpoints.on_output(state);
  }
  for (const Observer& observer : options_.observers)
    if (observer.on_end) observer.on_end();
}

void SteadyRecording::record_failure(const State& guess, const RunError& failure) try {
  if (!folder_) return;
  const Discretization& dg = guess.discretization();
  const std::filesystem::path room = folder_->room_for_failure();
  if (room != problem_.output.directory) log_ = make_log(room, problem_, options_, dg);
  const auto* unfinished = dynamic_cast<const NoConvergence*>(&failure);
  const bool has_residuals = unfinished && !unfinished->report.residuals.empty();
  log_iterations(log_->observer(), guess, has_residuals ? unfinished->report : SolveReport{0, {NAN}}, {});
  log_->record_failure(failure);
  if (room != problem_.output.directory && dg.mesh().communicator().rank() == 0)
    log_warning(room.string(), "the log of the failed solve is here, and the earlier output stays");
} catch (const Error& error) {
  log_debug(error.what());  // The solver's error is the one to report.
}

}  // namespace opflow
