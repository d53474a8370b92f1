#pragma once

#include <filesystem>

#include <opflow/solver/stepper.hpp>

namespace opflow {

/// Records times, step sizes and monitors in an SQLite file that logpyle reads; see docs/logs.md.
/// Throws an InputError at once for a monitor's name that the format cannot hold, and when the run starts
/// if the file exists. Given to a later advance() of the same state, the observer continues its log.
Observer run_log(const std::filesystem::path& path, NamedExprs monitors = {}, int monitor_every = 1);

}  // namespace opflow
