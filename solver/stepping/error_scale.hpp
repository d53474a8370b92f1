#pragma once

#include <opflow/solver/stepping/dynamics.hpp>

namespace opflow {

/// What an error in each entry of the state is measured against. It follows the entry's own size, so no
/// result depends on units. Where that size means nothing, as in a field that is only rounding or that a
/// coming pulse has barely touched, it is raised to what the equation can make of the entry.
class ErrorScale {
 public:
  /// From what the state's history remembers. Both must outlive this.
  ErrorScale(Dynamics& dynamics, const State& state);
  void note_sizes(const std::vector<double>& magnitudes);
  void save(Fields& history) const;

  struct Worst {
    /// In units of the tolerance.
    double error = 0;
    int entry = 0;
  };
  /// A step of `dt` has these `errors`, and leads to these `magnitudes`. `tolerance` is relative.
  Worst weigh(const std::vector<double>& errors, const std::vector<double>& magnitudes, double tolerance,
              double dt) const;

  /// Looks for the causes of a meaningless size, if the `error` of a step of `dt` is so large as to suggest
  /// one, and that has not been done lately. `horizon` is the end of the run, if that is known. Tells whether
  /// it has looked.
  bool reassess(double dt, double error, double horizon);

  /// An entry that starts from nothing, or runs out, as a power of t has the same relative error in any step.
  /// So in a step that is far shorter than `first_try` or than the time, such entries are let through.
  void note_step(double dt, double first_try);

 private:
  void measure_noise(double dt);
  void look_ahead(double horizon);

  Dynamics& dynamics_;
  const State& state_;
  /// Whether the equation could raise an entry again that has decayed.
  bool may_revive_;
  // By entry.
  std::vector<double> recent_;
  std::vector<double> peak_;
  /// Until a coming pulse has raised it that far.
  std::vector<double> least_;
  /// The rounding of its rate.
  std::vector<double> noise_;
  double assessed_step_;
  bool is_noise_stale_ = false;
  int suspicious_tries_ = 0;
  bool is_step_tiny_ = false;
};

}  // namespace opflow
