// Perfectly matched layers. Within one, coordinate i is complex, so that waves along it decay at the rate
// damping[i] and none reflects.
#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow::models {

/// Declares the widths `layer`, `layer.xmin` and so on. If any is set, this is the damping that they stand
/// for, in a material whose fastest waves have this speed.
std::optional<Expr> damping_from_widths(Blueprint& model, const Expr& speed);

/// The share of a sponge that a solid needs within a layer. It is 0 for a half-space of ordinary rock.
Expr sponge_share_of_solid(const Expr& damping, const Expr& density, const Expr& vp, const Expr& vs,
                           int dimension);

/// The layer of Roden and Gedney, which divides each derivative along axis i by 1 + damping[i] / (shift[i] +
/// iω). In time, a derivative loses its *memory*, a field that follows it with a lag.
class MatchedLayer {
 public:
  /// The default of `sponge_share`, for a damping.
  using UsualShare = std::function<Expr(const Expr&)>;

  /// Declares the parameters. There is no layer unless one of them is set.
  static std::optional<MatchedLayer> of(Blueprint& model, const Expr& speed, const UsualShare& share = {});

  /// Lets the model's fields decay too, once they have their rates. That takes energy out of any wave,
  /// whereas stretching amplifies one whose energy runs against its phase.
  void add_sponge(const ConservationLaw::Table& fields) const;

  /// Adds the field `name`_layer. `derivatives` have that shape, whose last axis is their direction. They
  /// include their terms on faces, without which the layer would be unstable.
  Expr memory_of(const std::string& name, const Expr& derivatives, const Shape& shape) const;
  /// On faces: 1 where the Riemann flux may stay. It is 0 where that would let modes at rest grow, as on
  /// faces whose normal the layer turns. There the stretched derivatives must take no dissipation.
  Expr keeps_flux() const;
  /// On faces: rises from 0 to 1 in the outer half of the layer, where that stretches the normal.
  Expr depth_across() const;
  /// The terms of div(q) + lift(mismatch), one for each axis.
  Expr terms_of_divergence(const Expr& q, const Expr& mismatch) const;
  /// Of a memory, over its last axis.
  Expr total(const Expr& memory) const;

 private:
  MatchedLayer(Blueprint& model, Expr damping, Expr shift, Expr sponge)
      : model_(&model), damping_(std::move(damping)), shift_(std::move(shift)), sponge_(std::move(sponge)) {}

  Blueprint* model_;
  Expr damping_, shift_, sponge_;
};

}  // namespace opflow::models
