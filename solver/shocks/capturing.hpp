// The operators that take a law's place while there are shocks.
#pragma once

#include <opflow/solver/laws/characteristics.hpp>
#include <opflow/solver/shocks/shock_sensor.hpp>

namespace opflow {

class ShockCapturer {
 public:
  /// Null unless the rates are those of a law that captures shocks.
  static std::unique_ptr<ShockCapturer> of(const Operator& rates, const FieldShapes& shapes, int dimension,
                                           const FieldNames& complex_fields);

  /// The law has a wave speed and a quadrature.
  ShockCapturer(ConservationLaw law, const std::vector<WaveSystem>& waves, int dimension);
  ShockCapturer(const ShockCapturer&) = delete;
  ShockCapturer& operator=(const ShockCapturer&) = delete;

  const ConservationLaw& law() const { return law_; }
  const Positivity& positivity() const { return positivity_; }
  /// Empty if the law has an artificial viscosity of its own.
  const std::optional<ShockSensor>& sensor() const { return sensor_; }

  /// Where the mesh has lines, troubled elements blend in finite volumes on subcells. Elsewhere they get a
  /// viscosity.
  Operator rates() const;
  /// The terms whose speed neither the wave speed nor a given diffusivity tells.
  Operator unbounded_rates() const;
  /// `rates`, but 0 in elements of first order. At a shore their Jacobian is huge, and says nothing of the
  /// step.
  Operator at_full_order(const Operator& rates) const;

 private:
  ConservationLaw law_;
  Positivity positivity_;
  std::optional<ShockSensor> sensor_;
};

}  // namespace opflow
