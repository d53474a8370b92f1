// States saved in HDF5 files, and runs that continue from them. docs/output.md has the format.
// On several ranks, writing and reading are collective, and a file does not depend on their number.
#pragma once

#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

OPFLOW_BEGIN_API

/// Saves all that a run needs to continue. The file gets its name only once it is complete and on the disk. A
/// failure is a RunError, and leaves any earlier file as it was.
void write_checkpoint(const std::filesystem::path& file, const State& state);

/// Device, precision and order may differ from the file's. Another mesh or a damaged file is an InputError.
State read_checkpoint(const std::filesystem::path& file, const Discretization& dg);
/// Requires the fields of `like`. The file may have them in any order. The result is on the same
/// discretization, and keeps the averages that `like` keeps. Those go on from the file's.
State read_checkpoint(const std::filesystem::path& file, const State& like);

/// Writes when vtk() would, and keeps the newest `keep` files. They are named checkpoint-STEP.h5, and older
/// ones go only once a newer one is on the disk. A step's file is written again if the state has changed. If
/// the folder has a checkpoint of a later step, the run starts with an InputError. Files are written while
/// the steps go on, and all are on the disk when the run returns.
Observer checkpoints(const std::filesystem::path& folder, std::optional<double> every = {},
                     std::optional<int> keep = {});

/// Lists them by step. It includes damaged files, but not renamed ones.
std::map<std::int64_t, std::filesystem::path> list_checkpoints(const std::filesystem::path& folder);

OPFLOW_END_API
