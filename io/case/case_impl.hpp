// What load_case() makes of a file. The parts are derived from one another, so users cannot change them.
#pragma once

#include <opflow/io/case/case.hpp>
#include <opflow/io/case/data.hpp>
#include <opflow/solver/eigen/eigenmodes.hpp>
#include <opflow/solver/sample.hpp>

namespace opflow {

class CaseScope;
struct Entry;

struct Case::Impl {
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
    /// By boundary: what is written there beside the fields.
    std::map<std::string, NamedExprs> surfaces;
    int monitor_every = 1;
  };

  struct Receivers {
    std::string name;
    Expr record;
    Stations stations;
    /// 0 in a steady case.
    double every = 0;
  };

  /// For the log.
  std::filesystem::path file;
  /// As they were written, with the overrides.
  std::shared_ptr<const Entry> keys;
  std::shared_ptr<CaseScope> scope;

  Mesh mesh;
  int order = 1;
  DType precision = DType::Float64;

  /// Without the terms that `method` takes implicitly.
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
  /// If set too, it finds the eigenvalues at `initial` instead.
  std::optional<EigenOptions> eigen;

  Averaging averaging;
  /// Real scalars, of which a tensor or a complex value has several.
  NamedExprs monitors;
  /// For Measurements.
  std::vector<std::pair<std::string, Shape>> monitor_shapes;
  Output output;
  std::vector<Receivers> receivers;
};

}  // namespace opflow
