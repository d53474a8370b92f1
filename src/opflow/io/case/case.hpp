// Problems described in TOML files; docs/cases.md lists the keys.
#pragma once

#include <filesystem>

#include <opflow/io/case/data.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

struct Case {
  struct Output {
    /// Without it nothing is written.
    std::optional<std::filesystem::path> directory;
    /// In simulated time. The start and the end are always written.
    std::optional<double> every;
    std::optional<double> checkpoint_every;
    /// How many of the newest stay. Without it, all do.
    std::optional<int> keep_checkpoints;
    /// Written beside the fields.
    NamedExprs fields;
    int monitor_every = 1;
  };

  /// For the log; may be empty.
  std::filesystem::path file;

  Mesh mesh;
  int order = 1;
  DType precision = DType::Float64;

  ConservationLaw law;
  /// One for each field, in the fields' order and of their shapes.
  NamedExprs initial;
  /// For the fields that have an exact solution.
  NamedExprs exact;
  /// The inputs of all these expressions, other than the fields and the time.
  Fields parameters;
  std::map<std::string, FileData> data;

  Method method = lsrk4();
  StepSize step_size;
  Until until;
  /// If set, the run solves for the fields whose rates vanish, with `initial` as its guess, and takes no
  /// steps.
  std::optional<SolverOptions> steady;

  NamedExprs monitors;
  Output output;
};

/// Reads a case and its mesh, after applying overrides of the form "KEY=VALUE" in order.
/// Throws an InputError that gives the line and the key of the first mistake.
/// Collective: rank 0 reads the files, and each rank gets its part of the mesh and of the data.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               const Communicator& communicator = {});

}  // namespace opflow
