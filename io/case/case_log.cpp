#include <opflow/io/case/case_log.hpp>

#include <algorithm>
#include <array>

#include <opflow/io/log/file_names.hpp>

namespace opflow {
namespace {

void set_constants(LogManager& log, const Case::Impl& problem, const Discretization& dg) {
  log.set_constant("case_file", problem.file.string());
  log.set_constant("device", dg.device().name());
  log.set_constant("precision", to_string(problem.precision));
  log.set_constant("stepper", problem.eigen ? "eigen" : problem.steady ? "steady" : problem.method.name());
  log.set_constant("elements", problem.mesh.total_element_count());
  log.set_constant("order", std::int64_t{problem.order});
  for (const auto& [name, value] : problem.parameters)
    log.set_constant(constant_for(name, problem), value.value());
}

}  // namespace

std::string constant_for(const std::string& parameter, const Case::Impl& problem) {
  constexpr std::array kTaken{"case_file", "device",  "precision", "stepper", "elements",
                              "order",     "cmdline", "machine",   "date",    "unixtime"};
  std::string name = parameter;
  if (std::ranges::count(kTaken, parameter) > 0)
    while (problem.parameters.contains(name)) name += "_parameter";
  return name;
}

std::optional<LogManager> make_log(const std::optional<std::filesystem::path>& folder,
                                   const Case::Impl& problem, const RunOptions& options,
                                   const Discretization& dg) {
  if (!folder && options.watches.empty()) return std::nullopt;
  // The output folder sets the log aside, along with the other results.
  LogManager log(folder ? *folder / kLogName : std::filesystem::path(),
                 {.resume = options.restart.has_value(),
                  .until = problem.steady ? std::nullopt : std::optional(problem.until),
                  .set_aside = false});
  if (problem.steady)  // log_iterations() supplies the values.
    log.add_monitor({.name = kResidual, .unit = "1", .description = "Relative residual of the solver"}, 0);
  for (const auto& [name, monitor] : problem.monitors)
    log.add_monitor({.name = name, .interval = problem.output.monitor_every}, monitor);
  set_constants(log, problem, dg);
  for (const std::string& watch : options.watches) log.add_watch(watch);
  return log;
}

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

}  // namespace opflow
