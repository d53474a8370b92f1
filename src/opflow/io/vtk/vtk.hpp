// Output for ParaView and VisIt.
#pragma once

#include <filesystem>
#include <optional>

#include <opflow/solver/stepper.hpp>

namespace opflow {

/// Writes every field to numbered .vtu files in `folder`, and lists them in solution.pvd there: at the
/// start, at each multiple of `every`, and at the end. Given to a later advance(), it continues the series.
Observer vtk(const std::filesystem::path& folder, std::optional<double> every = {});

}  // namespace opflow
