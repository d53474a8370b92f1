// What a method is behind its handle: a maker of integrators, each of which steps one equation.
#pragma once

#include <opflow/solver/stepping/packed_equation.hpp>

namespace opflow {

/// A step that has been handed to the device. The state takes it over unless it is rejected.
struct Trial {
  Field packed = 0.0;
  /// A flag for each entry.
  Field finite = 0.0;
  /// For an adaptive step: PackedEquation::error().
  Field error = 0.0;
  /// The state's, brought up to date.
  Fields history;
  double dt = 0;
};

class Integrator {
 public:
  virtual ~Integrator() = default;

  /// Builds all kernels that steps from `state` will need.
  virtual void build(const State& state) = 0;
  /// Adds its evaluations and iterations to `report`. Remembers nothing but in the trial's history.
  virtual Trial attempt(const State& state, const Fields& arguments, double dt, RunReport& report) = 0;

  /// The program of a step, or that which does most of one.
  virtual const Routine& main_routine() const = 0;
  virtual int kernels_per_step() const { return main_routine().kernel_count(); }
};

struct Method::Impl {
  std::string name;
  int order = 0;
  int stages = 0;
  double reach = 0;
  /// The power of dt in its estimate of a step's error; 0 if it has none.
  int error_order = 0;
  /// Whatever tells it from another method of its name.
  std::string details;
  /// `state` is one that the equation is for, and is not kept.
  std::function<std::unique_ptr<Integrator>(const PackedEquation&, const State& state)> make_integrator;
  std::optional<Operator> after_stage;
};

}  // namespace opflow
