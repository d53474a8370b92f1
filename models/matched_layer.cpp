#include <opflow/models/matched_layer.hpp>

#include <array>

#include <fmt/core.h>

#include <opflow/core/expr/pairs.hpp>

namespace opflow::models {
namespace {

/// The fastest wave decays by exp(-kDecay) on its way through the layer and back, if it comes head-on.
/// More would gain less than the steeper damping reflects.
constexpr double kDecay = 14;
/// Of the greatest damping. With a smaller shift, slow modes grow; with a larger one, long waves pass.
constexpr double kShift = 0.04;
/// It outweighs the backward waves of plates, whose energy moves at about a tenth of their phase's speed.
constexpr double kSpongeShare = 0.15;

/// At a distance from a side. A width of 0 gives none.
Expr damping_at(const Expr& distance, const Expr& width, const Expr& speed) {
  const Expr per_width = where(width > 0, 1 / width, 0), depth = max(1 - distance * per_width, 0);
  return 1.5 * kDecay * speed * per_width * depth * depth;
}

/// A face's terms reach every node of its two elements.
Expr near_face(const Expr& damping) { return avg(element_maximum(damping)); }

/// 0 at `from`, and 1 at `to` and beyond.
Expr ramp(const Expr& value, double from, double to) { return min(max((value - from) / (to - from), 0), 1); }

/// 1, or more for a layer of under three triangles or four tetrahedra, in which slow modes grow more readily.
Expr thinness_of(const Expr& damping, const Expr& speed, int dimension) {
  const double most_decay_in_element = dimension < 3 ? 5 : 2.9;
  const Expr decay = maximum(damping * pow(element_volume(), 1.0 / dimension)) / maximum(speed);
  return where(has_lines(), 1.0, max(decay / most_decay_in_element, 1));
}

}  // namespace

std::optional<Expr> damping_from_widths(Blueprint& model, const Expr& speed) {
  bool has_width = false;
  const auto width = [&](const std::string& name, const Expr& otherwise) {
    if (!model.offer(name)) return otherwise;
    has_width = true;
    return model.parameter(name, {}, 0, Demand::NotNegative);
  };
  const Expr everywhere = width("layer", 0);
  // The damping along an axis must not vary across it, so it cannot follow the material.
  const Expr fastest = maximum(speed);
  const std::array coordinates{x(), y(), z()};
  std::vector<Expr> damping;
  for (int axis = 0; axis < model.dimension(); ++axis) {
    const char name = "xyz"[axis];
    const Expr below = width(fmt::format("layer.{}min", name), everywhere);
    const Expr above = width(fmt::format("layer.{}max", name), everywhere);
    const Expr &at = coordinates.at(axis), lower = minimum(at), upper = maximum(at);
    damping.push_back(damping_at(at - lower, below, fastest) + damping_at(upper - at, above, fastest));
    if (below != Expr(0) || above != Expr(0))
      model.law.model.bounds.push_back(
          {fmt::format("{0}max - {0}min - layers", name), upper - lower - below - above, 0});
  }
  if (!has_width) return std::nullopt;
  if (model.is_set("damping"))
    throw InputError(current_place(), "'layer' stands for a 'damping', but the model has both",
                     "leave out one");
  return stack(damping);
}

Expr sponge_share_of_solid(const Expr& damping, const Expr& density, const Expr& vp, const Expr& vs,
                           int dimension) {
  // Between two sides without a layer, waves are guided as in a plate.
  Expr need = 0.0;
  for (int axis = 0; axis < dimension; ++axis) need = max(need, where(maximum(damping[axis]) > 0, 0.0, 1.0));

  // Strong contrasts trap waves likewise. A fluid next to a solid does not.
  const Expr is_inside = length(damping) > 0, stiffness = where(is_inside, sqrt(density) * vs, 0.0);
  const Expr least = element_minimum(where(is_inside, stiffness, maximum(stiffness)));
  const Expr softest = min(interior(least), exterior(least));
  const Expr contrast = maximum(where(softest > 0, interior(element_maximum(stiffness)) / softest, 1.0));
  // In a nearly fluid solid, the shortest shear waves of the mesh run backward.
  const Expr shear_ratio = minimum(where(is_inside && vs > 0, vs / vp, 1.0));
  Expr share = kSpongeShare * max(need, max(ramp(contrast, 1.6, 2.6), ramp(shear_ratio, 0.35, 0.1)));

  // In a very thin layer of simplices, any stretching lets stresses at rest grow.
  const Expr thinness = thinness_of(damping, vp, dimension);
  for (int axis = 0; axis < dimension; ++axis) share = where(thinness[axis] > 1.6, 1.0, share);
  return share;
}

std::optional<MatchedLayer> MatchedLayer::of(Blueprint& model, const Expr& speed,
                                             const UsualShare& usual_share) {
  const std::optional<Expr> usual = damping_from_widths(model, speed);
  if (!usual && !model.offer("damping")) return std::nullopt;
  const Expr damping = model.parameter("damping", model.vector(), usual.value_or(0), Demand::NotNegative);
  Expr share = usual_share ? usual_share(damping) : 0;
  if (model.offer("sponge_share")) {
    share = model.parameter("sponge_share", {}, 0, Demand::NotNegative);
    model.law.model.bounds.push_back({"1 - sponge_share", 1 - share, 0});
  }
  const Expr sponge = share * dot(damping, in_shape(1.0, model.vector()));
  const Expr thinness = thinness_of(damping, speed, model.dimension());
  const Expr shift = where(share < 1, kShift, 0) * thinness * thinness * maximum(damping);
  return MatchedLayer(model, (1 - share) * damping, shift + sponge, sponge);
}

void MatchedLayer::add_sponge(const ConservationLaw::Table& fields) const {
  for (const auto& [name, field] : fields) model_->law.rhs.at(name) -= sponge_ * field;
}

Expr MatchedLayer::memory_of(const std::string& name, const Expr& derivatives, const Shape& shape) const {
  const std::string memory_name = name + "_layer";
  Expr memory = model_->field(memory_name, shape);
  const auto by_row = [&](const Expr& rate) {
    return shape.rank() < 2 ? rate : stack(std::vector(shape.extents[0], rate));
  };
  model_->auxiliary.emplace(memory_name, in_shape(0.0, shape));
  model_->law.rhs.emplace(memory_name, by_row(damping_) * (derivatives - memory) - by_row(shift_) * memory);
  return memory;
}

Expr MatchedLayer::keeps_flux() const {
  constexpr double kNegligible = 1e-6;
  const Expr squares = normal() * normal(), turning = dot(near_face(damping_), squares * (1 - squares));
  return where(turning > kNegligible * length(maximum(damping_)), 0.0, 1.0);
}

Expr MatchedLayer::depth_across() const {
  const Expr most = maximum(damping_), share = where(most > 0, near_face(damping_) / most, 0);
  return dot(ramp(share, 0.25, 0.65), normal() * normal());
}

// The face's flux is the mean of the two sides, which has a part for each axis, plus a rest along the normal.
Expr MatchedLayer::terms_of_divergence(const Expr& q, const Expr& mismatch) const {
  const Expr n = normal(), rest = mismatch + dot(jump(q), n) / 2;
  std::vector<Expr> slopes;
  for (int axis = 0; axis < model_->dimension(); ++axis) slopes.push_back(grad(q[axis])[axis]);
  return stack(slopes) + lift(n * (rest * n - jump(q) / 2));
}

Expr MatchedLayer::total(const Expr& memory) const { return dot(memory, in_shape(1.0, model_->vector())); }

}  // namespace opflow::models
