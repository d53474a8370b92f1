#include <opflow/models/shores.hpp>

#include <limits>
#include <unordered_map>

#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/flux_terms.hpp>
#include <opflow/solver/laws/potential_terms.hpp>

namespace opflow::models {
namespace {

/// Its reciprocal is finite in float32 too.
constexpr double kLeastDepth = 1e-30;
/// An element is partly dry if its least depth is below this share of its largest.
constexpr double kShoreShare = 0.05;

/// A share of an element's largest nodal weight or depth that may be rounding.
constexpr double kNegligibleShare = 1e-4;
/// The level follows the water from stage to stage, so it need not converge within one.
constexpr int kLevelIterations = 2;

class Shores {
 public:
  explicit Shores(const ConservationLaw& law)
      : potential_(*law.model.potential), may_use_lines_(may_use_lines(law)) {}

  Expr partly_dry() const {
    const Expr least = element_minimum(h_), most = element_maximum(h_);
    const int degree = Domain::kAutomaticQuadrature;
    const Expr least_on_grid =
        min(element_minimum(on_quadrature(h_, degree)), element_minimum(on_quadrature(interior(h_), degree)));
    // Off lines, the force of a slope has an error that does not shrink with the depth.
    const Expr relief = element_maximum(bottom_) - element_minimum(bottom_);
    return by_scheme(least, min(least, least_on_grid)) <= kShoreShare * by_scheme(most, max(most, relief));
  }

  NamedExprs with_cells(const NamedExprs& rates) const {
    std::vector<Expr> of_cells = with_cell_values(values_of(rates));
    NamedExprs made;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const auto& [name, rate] = rates[i];
      const bool is_of_water = name == potential_.level || name == potential_.pushed;
      const Expr mean = element_mean(of_cells[i]);
      const Expr spread = name == potential_.level ? spread_over_nodes(mean) : mean;
      made.emplace_back(
          name, by_scheme(rate, is_of_water ? where(partly_dry(), spread, of_cells[i]) : of_cells[i]));
    }
    return made;
  }

  NamedExprs limiter(const Expr& film) const {
    const Expr acts = partly_dry() || mean_depth_ < film;
    const Expr h = by_scheme(clipped(), levelled());
    // No limiter can make up for water that a step has taken beyond what was there. Land that was all dry
    // gives no scale for that.
    const Expr checked = where(film > kLeastDepth && mean_depth_ < 0 && element_mean(h) - mean_depth_ > film,
                               std::numeric_limits<double>::quiet_NaN(), h);
    return {{potential_.level, where(acts, checked, h_)},
            {potential_.pushed, where(acts, h * velocity(h, film), m_)}};
  }

 private:
  Expr by_scheme(const Expr& on_lines, const Expr& elsewhere) const {
    return may_use_lines_ ? where(has_lines(), on_lines, elsewhere) : elsewhere;
  }

  /// Of the nodes that hold water.
  Expr lowest(const Expr& e) const { return element_minimum(where(holds_water_, e, element_maximum(e))); }

  /// Each partly dry element counts as a flat one. Its bottom is the mean of what lies below its level, so
  /// that with its mean depth it has that level too, as a lake at rest needs.
  std::vector<Expr> with_cell_values(const std::vector<Expr>& terms) const {
    const Expr depth = min(max(mean_depth_, 0), element_maximum(where(holds_water_, max(h_, 0), 0)));
    const Expr discharge = depth * per_depth(element_mean(m_), mean_depth_);
    const Expr bottom = interpolated_height(potential_);
    const Expr bed = element_mean(min(bottom_, lowest(h_ + bottom_)));
    const auto in_cells = [&](const Expr& of_cell, const Expr& usual, const std::string& name) {
      return Expr(Op::Store, {where(partly_dry(), of_cell, usual)}, name + " of cells", {});
    };
    const auto as_field = [&](const Expr& of_cell, const Expr& usual, const std::string& name) {
      return Expr(Op::Field, {in_cells(of_cell, usual, name)}, name, {});
    };
    const std::unordered_map<Expr, Expr> replacements{
        {h_, as_field(depth, h_, potential_.level)},
        {m_, as_field(discharge, m_, potential_.pushed)},
        // A stored bottom would have a step where a sloping channel is periodic.
        {bottom, bottom + in_cells(bed - bottom_, 0, "change in bottom")}};
    return rewrite_bottom_up(
        terms, [&](const Expr& e) { return replacements.contains(e) ? replacements.at(e) : e; });
  }

  /// All nodes share a gain. They lose in proportion to their depth, and so fall dry together.
  Expr spread_over_nodes(const Expr& mean_rate) const {
    const Expr drains =
        mean_rate < 0 && mean_depth_ > max(kNegligibleShare * element_maximum(h_), kLeastDepth);
    return mean_rate * where(drains, h_ / mean_depth_, 1);
  }

  /// The depth without negative values, and with the same mean.
  Expr clipped() const {
    const Expr wet = max(h_, 0);
    return where(element_minimum(h_) < 0, wet * per_depth(max(mean_depth_, 0), element_mean(wet)), h_);
  }

  /// The depth under a level surface, with the same mean.
  Expr levelled() const {
    const auto held = [&](const Expr& depth) { return element_mean(where(holds_water_, depth, 0)); };
    const Expr ground = bottom_ - lowest(bottom_);
    Expr level = lowest(max(h_, 0) + ground);
    for (int i = 0; i < kLevelIterations; ++i) {  // Newton's
      const Expr depth = max(level - ground, 0);
      const Expr wet_share = max(held(where(depth > 0, 1.0, 0.0)), lowest(weight_) / element_sum(weight_));
      level = max(level + (held(h_) - held(depth)) / wet_share, 0);
    }
    const Expr pool = max(level - ground, 0);

    // The level of an empty element says nothing of its other nodes, which therefore keep what they can.
    const Expr others = where(mean_depth_ > 0, min(max(h_, lowest(pool)), pool), max(h_, 0));
    const Expr wanted = max(mean_depth_ - element_mean(where(holds_water_, 0, others)), 0);
    const Expr lack = wanted - held(pool);
    return where(holds_water_,
                 where(lack > 0, pool + lack / held(1 + 0 * h_), pool * per_depth(wanted, held(pool))),
                 others);
  }

  /// The mean velocity fades in a film. Within an element, no node departs from it by more than a front that
  /// runs onto dry land would, however little water the node has. Outside films the momentum stays.
  Expr velocity(const Expr& h, const Expr& film) const {
    const Expr thickness = max(mean_depth_, film);
    const Expr mean = element_mean(m_) / thickness * (max(mean_depth_, 0) / thickness);
    const Expr most = 2 * sqrt(element_maximum(potential_.weight * h));
    const Expr departure = where(h > film, min(max(m_ / h - mean, -most), most), 0);
    return by_scheme(mean + departure - element_mean(h * departure) / thickness, mean + 0 * m_);
  }

  ModelTraits::Potential potential_;
  bool may_use_lines_;
  Expr h_ = input(potential_.level), m_ = input(potential_.pushed);
  Expr bottom_ = without_annotations(potential_.height) + 0 * h_;
  Expr mean_depth_ = element_mean(h_);
  Expr weight_ = mass(1 + 0 * h_);
  /// At even orders, a triangle's corners have no positive weight in its mean.
  Expr holds_water_ = weight_ > kNegligibleShare* element_maximum(weight_);
};

}  // namespace

Expr per_depth(const Expr& value, const Expr& depth) { return where(depth > kLeastDepth, value / depth, 0); }

ModelTraits::FirstOrder shores(const ConservationLaw& law, const Expr& film) {
  const Shores all(law);
  return {.elements = all.partly_dry(),
          .rates = [all](const NamedExprs& rates) { return all.with_cells(rates); },
          .limiter = all.limiter(max(film, kLeastDepth))};
}

}  // namespace opflow::models
