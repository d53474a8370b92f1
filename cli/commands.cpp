#include <algorithm>
#include <cstdio>
#include <numeric>

#include <unistd.h>

#include <opflow/core/base/stopwatch.hpp>

#include "commands.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "text.hpp"

namespace opflow::cli {
namespace {

Device choose_device(const Arguments& arguments) {
  std::optional<Device> device;
  arguments.ranks.agree(
      [&] { device = arguments.device ? Device::find(*arguments.device) : Device::preferred(); });
  return device.value();  // NOLINT(bugprone-unchecked-optional-access): agree() has set it or thrown
}

std::int64_t count_dofs(const Simulation& simulation) {
  const State& state = simulation.state();
  const std::vector<std::string> symmetric = simulation.problem().rates().law()->model.symmetric;
  std::int64_t components = 0;
  for (const auto& [name, shape] : state.fields()) {
    components += shape.size();
    if (std::ranges::count(symmetric, name) > 0) components -= (shape.size() - shape.extents[0]) / 2;
  }
  return state.discretization().total_node_count() * components;
}

RunOptions run_options(const Arguments& arguments, const Case& problem) {
  RunOptions options{
      .overwrite = arguments.overwrite, .restart = arguments.restart, .watches = arguments.watches};
  if (problem.is_steady()) return options;  // A solve has nothing to save, so a signal may simply end it.
  catch_signals();
  options.observers.push_back({.should_stop = [] { return caught_signal() != 0; }});
  if (arguments.ranks.rank() != 0 || !arguments.watches.empty()) return options;
  // A launcher passes standard error on through a pipe, so there is no telling who reads it.
  if (isatty(STDERR_FILENO) != 0)
    options.observers.push_back(progress_bar(problem.until()));
  else if (arguments.ranks.size() > 1)
    options.observers.push_back(progress_lines(problem.until()));
  return options;
}

GradientRunOptions gradient_options(const Arguments& arguments, const Case& problem) {
  GradientRunOptions options{.overwrite = arguments.overwrite, .check = arguments.check};
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (problem.is_steady() || arguments.ranks.rank() != 0 || (!is_terminal && arguments.ranks.size() == 1))
    return options;
  options.observers.push_back(is_terminal ? progress_bar(problem.until()) : progress_lines(problem.until()));
  options.gradient.on_backward = backward_progress(is_terminal);
  return options;
}

void combine_ranks(RunSummary& run, const Communicator& ranks) {
  const auto take_most = [&](auto& value) { value = std::ranges::max(ranks.all_gather(value)); };
  take_most(run.setup_seconds);
  take_most(run.statistics.compile_seconds);
  take_most(run.statistics.peak_device_bytes);
  take_most(run.report.seconds);
  take_most(run.report.kernels_per_step);
  take_most(run.signal);
  const std::vector<std::int64_t> builds = ranks.all_gather(run.statistics.kernel_builds);
  run.statistics.kernel_builds = std::reduce(builds.begin(), builds.end());
}

Seat seat_on(const Device& device, const std::vector<Device>& all) {
  Seat seat{.device_number = std::ranges::find(all, device) - all.begin()};
  gethostname(seat.machine.data(), seat.machine.size() - 1);
  device.name().copy(seat.device.data(), seat.device.size() - 1);
  return seat;
}

}  // namespace

double RunSummary::gdofs_per_second() const {
  if (report.rhs_evaluations == 0) return 0;
  return static_cast<double>(dofs) * static_cast<double>(report.rhs_evaluations) / report.seconds / 1e9;
}

Simulation set_up(const Arguments& arguments) {
  const ProfileSpan span("set-up");
  // The case comes first, so that a mistake in it is reported without waiting for the drivers to load.
  Case problem = load_case(arguments.file, arguments.overrides, arguments.ranks);
  return Simulation(std::move(problem), choose_device(arguments));
}

RunSummary run(const Arguments& arguments) {
  const Communicator& ranks = arguments.ranks;
  std::optional<Profiler> profiler;
  if (arguments.profile) profiler.emplace();
  const Stopwatch watch;
  Simulation simulation = set_up(arguments);
  const Discretization dg = simulation.state().discretization();
  const double compiling = dg.statistics().compile_seconds;  // Also waits for the initial state.
  const double setup = watch.seconds();

  const RunReport report = simulation.run(run_options(arguments, simulation.problem()));
  Measurements measurements = simulation.measure();

  RunSummary summary{.device = dg.device().name(),
                     .elements_by_rank = ranks.all_gather(dg.mesh().element_count()),
                     .elements = dg.mesh().total_element_count(),
                     .order = dg.order(),
                     .dofs = count_dofs(simulation),
                     .steps = simulation.state().step(),
                     .time = simulation.state().time(),
                     .report = report,
                     .solve = simulation.solve_report(),
                     .statistics = dg.statistics(),
                     .setup_seconds = std::max(0.0, setup - compiling),
                     .measurements = std::move(measurements),
                     .output = simulation.problem().output_directory(),
                     .signal = report.stopped ? caught_signal() : 0};
  for (const Eigenmode& mode : simulation.modes()) summary.eigenvalues.push_back(mode.value);
  combine_ranks(summary, ranks);
  if (summary.signal != 0 && ranks.rank() == 0)
    std::fputs(how_to_continue(summary, arguments).c_str(), stderr);
  if (profiler) summary.profile = save_profile(*profiler, summary.output, ranks);
  return summary;
}

GradientRun take_gradient(const Arguments& arguments) {
  const Case problem = load_case(arguments.file, arguments.overrides, arguments.ranks);
  return run_gradient(problem, choose_device(arguments), gradient_options(arguments, problem));
}

ExplainSummary explain(const Arguments& arguments) {
  Simulation simulation = set_up(arguments);
  if (arguments.source && simulation.state().discretization().device().kind() == Device::Kind::Host)
    throw InputError("--source", "the host runs no generated kernels",
                     "choose an OpenCL device with --device; 'opflow devices' lists them");
  ExplainSummary summary{simulation.explain(), arguments.dot, arguments.source,
                         simulation.problem().is_steady(), arguments.ranks.size()};
  try {
    if (!arguments.dot && !arguments.source) summary.limit = simulation.stability_limit();
  } catch (const InputError& unfit) {
    // The explanation is how a user finds out why a case is too large.
    log_warning(unfit.what());
  }
  return summary;
}

DeviceList list_devices(const Arguments& arguments) {
  DeviceList list{Device::all(), choose_device(arguments)};
  if (arguments.ranks.size() > 1) list.seats = arguments.ranks.all_gather(seat_on(list.chosen, list.devices));
  return list;
}

}  // namespace opflow::cli
