// The gradient that a case's [gradient] table asks for.
#pragma once

#include <opflow/io/case/simulation.hpp>
#include <opflow/solver/gradient/gradient.hpp>

OPFLOW_BEGIN_API

/// The options' memory, if they give one, replaces the table's. It writes no file. Collective.
Gradient gradient(const Case& problem, const Device& device = Device::preferred(),
                  GradientOptions options = {});

struct GradientRunOptions {
  /// Whether to replace an earlier gradient's files. Otherwise those are an error.
  bool overwrite = false;
  /// Whether to make Taylor tests.
  bool check = false;
  /// Of the forward run.
  std::vector<Observer> observers = {};
  GradientOptions gradient = {};
};

struct GradientRun {
  Discretization dg;
  double objective = 0;
  /// In the table's order: a parameter's gradient, or the L2 norm of per_volume() of a field's.
  Measurements::Figures gradient = {};
  RunReport forward = {};
  BackwardReport backward = {};
  std::vector<TaylorTest> tests = {};
  /// Has the fields' gradients, if any were written.
  std::optional<std::filesystem::path> folder = {};
};

/// Does what `opflow gradient` does. Collective.
GradientRun run_gradient(const Case& problem, const Device& device = Device::preferred(),
                         const GradientRunOptions& options = {});

OPFLOW_END_API
