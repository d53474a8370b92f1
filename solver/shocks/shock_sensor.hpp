// Where a state is too rough for its polynomials.
#pragma once

#include <cmath>

#include <opflow/solver/laws/characteristics.hpp>
#include <opflow/solver/shocks/positivity.hpp>

namespace opflow {

/// Measures the ripples in a law's indicator, or else in its fields. It has two verdicts. That on the whole
/// state starts capturing, and spares a smooth solution even if it is barely resolved. That on each element
/// is keener, and says how much to capture there.
class ShockSensor {
 public:
  /// The law has a wave speed.
  ShockSensor(const ConservationLaw& law, const Positivity& positivity, const std::vector<WaveSystem>& waves,
              int dimension);

  /// Numbers for scales_from() and is_rough(), which take their values.
  NamedExprs survey() const;
  bool is_rough(const Fields& survey) const;
  /// The arguments of troubled().
  Fields scales_from(const Fields& survey) const;
  std::vector<std::string> scale_names() const;

  /// For each element, from 0 where it is smooth to 1 at a shock.
  Expr troubled() const;
  /// The same, but 0 where nothing is compressed.
  Expr shocked() const { return where(is_compressed_, troubled(), 0); }

 private:
  struct Watched {
    Expr value;
    /// What ripples are measured against, such as the depth below a surface.
    Expr size;
    /// Bounds the size from below, so that a field which is only rounding beside the others counts as zero.
    Expr least_scale = 0;
    /// Bounds it from above. See WaveSystem.
    Expr nonlinear_scale = HUGE_VAL;
    /// Whether, as long as it is positive, each element's own size is the measure.
    bool is_local = false;
    /// Whether that goes for the verdict on the whole state too. Other positive quantities may have smooth
    /// tails, whose ripples are as large as they are.
    bool is_density = false;
  };

  std::vector<Watched> watched_;
  /// For each element: whether waves converge on it, or part from it.
  Expr is_compressed_;
};

}  // namespace opflow
