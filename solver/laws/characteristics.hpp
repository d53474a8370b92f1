// The waves of a law across faces, from the Jacobian of its normal flux. Its eigenvalues are their speeds.
#pragma once

#include <opflow/solver/laws/derivatives.hpp>

namespace opflow {

/// The fields of a state, in its order.
using FieldShapes = std::vector<std::pair<std::string, Shape>>;

/// Whether `e` takes the fields `names` only at the point itself, with no derivative or reduction.
bool is_pointwise_in(const Expr& e, const FieldNames& names);

/// Fields whose fluxes all depend on one another. The law's waves are those of such systems together.
class WaveSystem {
 public:
  /// Leaves out systems that are too large to analyse, or whose fluxes are not pointwise.
  static std::vector<WaveSystem> all_of(const ConservationLaw& law, const FieldShapes& shapes,
                                        const FieldNames& complex_fields);

  const FieldNames& fields() const { return names_; }
  /// The number of the fields' entries. The two parts of a complex one count apart.
  int size() const { return static_cast<int>(entries_.size()); }
  /// The vector of those entries.
  Expr values() const;
  /// The same, from a vector that has the entries of all fields.
  Expr values_in(const Expr& packed) const;

  /// A little above the largest magnitude of a speed. Like a law's wave speed, it is a formula of the fields
  /// and the normal.
  Expr wave_speed() const;

  // These are on faces, and along the outward normal.

  const Expr& jacobian() const { return jacobian_; }
  /// The mean of the speeds, between the two sides. For a fluid it is the velocity.
  const Expr& flow() const { return flow_; }
  /// Bounds on the largest magnitude of a speed, each within a small factor.
  Expr least_radius() const;
  Expr most_radius() const;
  /// One number: the change in `field` that, at the steepest rate on any face, alters the speeds by as much
  /// as the largest of them. It is not finite if they do not depend on the field.
  Expr nonlinear_scale(const Expr& field) const;
  /// No speed is below this.
  Expr slowest() const;
  /// The waves in `change` that enter, each times its speed.
  Expr entering(const Expr& change) const;
  /// Those of them that the boundaries copy from inside, and thus leave undetermined. Walls copy none: they
  /// turn a wave that enters into one that leaves.
  Expr copied(const ConservationLaw& law, const Expr& change) const;

 private:
  struct Entry {
    Expr field;
    Shape shape;
    /// Within the field, and among all fields' entries.
    int index, packed_index;
    enum class Part : std::uint8_t { Whole, Real, Imaginary } part;

    /// This entry of a tensor like the field.
    Expr of(const Expr& tensor) const;
    /// The change of the field by 1 in this entry.
    Expr unit() const;
  };

  WaveSystem(const ConservationLaw& law, const FieldShapes& shapes, const FieldNames& complex_fields,
             FieldNames names);
  /// The matrix of response(field, changed field, unit change), with a column for each entry.
  Expr matrix_of(const std::function<Expr(const Expr&, const Expr&, const Expr&)>& response) const;
  /// The Jacobian of what `of` makes of each field.
  Expr derivative_of(const std::function<Expr(const Expr&)>& of) const;
  /// The projection on the waves that enter.
  Expr inward() const;

  FieldNames names_;
  std::vector<Entry> entries_;
  Expr matrix_ = 0, jacobian_ = 0, flow_ = 0;
};

}  // namespace opflow
