// States saved in HDF5 files, and runs that continue from them. docs/output.md has the format.
// On several ranks, writing and reading are collective, and a file does not depend on their number.
#pragma once

#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// Saves all that a run needs to continue. `file` gets its name only once it is whole and on the disk.
/// Throws a RunError, leaving what was there, if that fails.
void write_checkpoint(const std::filesystem::path& file, const State& state);

/// The saved state on `dg`, which has the same mesh and may have another device, precision or order.
/// Throws an InputError for another mesh or a damaged file.
State read_checkpoint(const std::filesystem::path& file, const Discretization& dg);
/// On the discretization of `like`, whose fields the file must have, in any order.
State read_checkpoint(const std::filesystem::path& file, const State& like);

/// Writes checkpoint-STEP.h5 in `folder`: at the start, at each multiple of `every`, and at the end.
/// With `keep`, each one that is on the disk removes all but that many of the folder's newest.
/// Throws an InputError at the start if the folder has a checkpoint of a later step.
/// The file of a step is written again if the state has changed since.
Observer checkpoints(const std::filesystem::path& folder, std::optional<double> every = {},
                     std::optional<int> keep = {});

/// The files that checkpoints() has left in `folder`, by step. Damaged ones are among them, renamed ones not.
std::map<std::int64_t, std::filesystem::path> list_checkpoints(const std::filesystem::path& folder);

}  // namespace opflow
