// What must stay positive, and the limiter that sees to it.
#pragma once

#include <opflow/solver/field.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {

/// The law's `positive`. Without that, the constraints are what its wave speed divides by or takes a root of.
class Positivity {
 public:
  explicit Positivity(const ConservationLaw& law);

  bool empty() const { return constraints_.empty(); }
  /// Whether it keeps anything away from zero, for the sake of the wave speed.
  bool bounds_speeds() const;
  /// Whether it does so with `field`, as with a density.
  bool keeps_away_from_zero(const Expr& field) const;

  /// How a model keeps its potential's level from going negative, if it has a way of its own.
  const std::optional<ModelTraits::FirstOrder>& first_order() const { return first_order_; }

  /// Numbers for is_at_stake() and scales_from(), which take their values.
  NamedExprs survey() const;
  /// Whether a constraint is broken somewhere, or nearly so.
  bool is_at_stake(const Fields& survey) const;
  /// The arguments of limiter(). `rounding` is the spacing of numbers near 1.
  Fields scales_from(const Fields& survey, double rounding) const;
  std::vector<std::string> scale_names() const;

  /// Zhang and Shu's: the fields, scaled about their means. They are NaN where even the means break a
  /// constraint that the law gives. A model's own limiter follows.
  NamedExprs limiter() const;
  /// The fields, but the average of their nodes in an element whose means break a constraint. Some nodes have
  /// a negative weight in a mean, so interpolating positive data with a jump can lead there.
  NamedExprs with_sound_means() const;
  /// On faces: the share of `gains`, which are by field, that can pass from the mean outside to that inside.
  /// It leaves both at least half of each constraint.
  Expr bearable_share(const ConservationLaw::Table& gains) const;

 private:
  struct Constraint {
    Expr value;
    /// It stays above this share of its value at the element's mean.
    double margin;
    /// Whether first_order() sees to it.
    bool is_models = false;
  };

  /// `e` with each of the limited fields replaced.
  Expr at(const Expr& e, const std::function<Expr(const Expr& field)>& values) const;
  Expr at_mean(const Constraint& constraint) const;
  /// Whether the means fall far short of what all nodes of their element meet.
  Expr has_unsound_mean(const Constraint& constraint) const;
  /// With the fields scaled by `factor`, wherever a stage relies on it.
  Expr least(const Constraint& constraint, const Expr& factor) const;

  NamedExprs scaled_fields() const;

  const ConservationLaw& law_;
  std::vector<Constraint> constraints_;
  std::vector<Expr> limited_;
  std::optional<ModelTraits::FirstOrder> first_order_;
};

}  // namespace opflow
