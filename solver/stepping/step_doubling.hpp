#pragma once

#include <opflow/solver/stepping/error_scale.hpp>

namespace opflow {

/// Estimates the errors of steps from one state by comparing each with two half steps, which any method can
/// take.
class StepDoubling {
 public:
  /// `tolerance` is the relative error that a whole run may gather, and `horizon` its end, if that is known.
  /// The references must outlive this.
  StepDoubling(Dynamics& dynamics, const State& state, double tolerance, double horizon);
  /// Notes the fields' sizes after the step that was estimated last.
  void save(Fields& history);

  /// Of the step from the state to `whole`, in units of the tolerance.
  ErrorScale::Worst of_step(const State& whole, double dt);
  /// Of a step with the sources alone. The rest of an error comes from ripples that the mesh does not resolve
  /// either.
  double of_sources(double dt);

 private:
  ErrorScale::Worst error(const State& start, const State& whole, double dt, Terms terms);
  std::vector<double> sizes_of(const Gap& gap) const;
  double lifetime(const State& a, const State& b, const Gap& gap, double dt, Terms terms);

  Dynamics& dynamics_;
  const State& state_;
  double tolerance_;
  double horizon_;
  bool has_jumps_;
  ErrorScale scale_;
  /// By entry, over the mesh and over the checks so far.
  std::vector<double> lowest_;
  std::vector<double> highest_;
  std::optional<Gap> latest_;
  std::optional<double> first_try_;
};

}  // namespace opflow
