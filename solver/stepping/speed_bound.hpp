#pragma once

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// A bound on the eigenvalues of transport and diffusion, from a wave speed, a diffusivity and the elements'
/// sizes. It is cheap enough for every step, but can be several times too large.
class SpeedBound {
 public:
  /// The speed and the diffusivity are also taken in the boundary states that `rates` uses. `arguments` must
  /// outlive this. A `cautious` bound holds on any mesh; the other is closer on well-shaped elements.
  SpeedBound(const AutomaticStep& settings, const Operator& rates, const State& state,
             const Fields& arguments, bool cautious);

  /// Whether it reads the state or the time.
  bool varies() const { return varies_; }
  bool follows_time() const { return follows_time_; }

  struct Rates {
    double transport = 0;
    double diffusion = 0;
    double total() const { return transport + diffusion; }
  };
  /// Waits for the state.
  Rates at(const State& state, double time) const;

 private:
  const Fields& arguments_;
  Fields radii_;
  bool varies_;
  BoundOperator rates_;
  bool follows_time_;
};

}  // namespace opflow
