// What the log of a case holds.
#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/simulation.hpp>
#include <opflow/io/log/run_log.hpp>

namespace opflow {

/// The quantity that the log of a steady case has beside the monitors.
inline constexpr const char* kResidual = "residual";

/// The name of the constant that holds a parameter.
std::string constant_for(const std::string& parameter, const Case::Impl& problem);

/// For a log in `folder`. Touches no file. Gives nothing if nobody would read the log.
std::optional<LogManager> make_log(const std::optional<std::filesystem::path>& folder,
                                   const Case::Impl& problem, const RunOptions& options,
                                   const Discretization& dg);

/// Logs an iteration in the place of each step. The monitors are known only for a solution, so they go with
/// the last.
void log_iterations(const Observer& log, const State& state, const SolveReport& report,
                    const Measurements::Figures& monitors);

}  // namespace opflow
