#include <opflow/models/matched_layer.hpp>

#include <array>

#include <fmt/core.h>

#include <opflow/core/expr/pairs.hpp>

namespace opflow::models {
namespace {

/// The fastest wave decays by exp(-kDecay) on its way through the layer and back, if it comes head-on.
/// More would gain less than the steeper damping reflects.
constexpr double kDecay = 14;

/// At a distance from a side. A width of 0 gives none.
Expr damping_at(const Expr& distance, const Expr& width, const Expr& speed) {
  const Expr per_width = where(width > 0, 1 / width, 0), depth = max(1 - distance * per_width, 0);
  return 1.5 * kDecay * speed * per_width * depth * depth;
}

/// With a smaller one, slow modes grow unless the mesh has lines; with a larger one, long waves pass. A layer
/// of under three triangles or four tetrahedra needs more.
Expr shift_for(const Expr& damping, const Expr& speed, int dimension) {
  constexpr double kShare = 0.04;
  const double most_decay_in_element = dimension < 3 ? 5 : 2.9;
  const Expr decay = maximum(damping * pow(element_volume(), 1.0 / dimension)) / maximum(speed);
  const Expr thinness = where(has_lines(), 1.0, max(decay / most_decay_in_element, 1));
  return kShare * thinness * thinness * maximum(damping);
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

std::optional<MatchedLayer> MatchedLayer::of(Blueprint& model, const Expr& speed) {
  const std::optional<Expr> usual = damping_from_widths(model, speed);
  if (!usual && !model.offer("damping")) return std::nullopt;
  Expr damping = model.parameter("damping", model.vector(), usual.value_or(0), Demand::NotNegative);
  if (model.offer("cross_damping")) {  // Meza-Fajardo and Papageorgiou's multiaxial layer.
    const Expr others = dot(damping, in_shape(1.0, model.vector())) - damping;
    damping += model.parameter("cross_damping", {}, 0, Demand::NotNegative) * others;
  }
  return MatchedLayer(model, damping, shift_for(damping, speed, model.dimension()));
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
  // A face's terms reach every node of its two elements.
  const Expr nearby = avg(element_maximum(damping_));
  const Expr squares = normal() * normal(), turning = dot(nearby, squares * (1 - squares));
  return where(turning > kNegligible * length(maximum(damping_)), 0.0, 1.0);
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
