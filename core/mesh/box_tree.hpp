#pragma once

#include <vector>

#include <opflow/core/mesh/points.hpp>

namespace opflow {

/// A bounding volume hierarchy. It joins consecutive boxes and sorts nothing, so give them in an order that
/// keeps neighbours close, as that of a mesh's elements does.
class BoxTree {
 public:
  explicit BoxTree(std::vector<points::Bounds> boxes) {
    levels_.push_back(std::move(boxes));
    while (levels_.back().size() > kBranches) {
      const std::vector<points::Bounds>& below = levels_.back();
      std::vector<points::Bounds> above((below.size() + kBranches - 1) / kBranches);
      for (std::size_t i = 0; i < below.size(); ++i) above[i / kBranches].include(below[i]);
      levels_.push_back(std::move(above));
    }
  }

  /// Whether `is_wanted` holds for the position of a box that passes `is_near`, which must also pass any box
  /// around such a one.
  bool any(const auto& is_near, const auto& is_wanted) const {
    return any_from(levels_.size() - 1, 0, is_near, is_wanted);
  }

  /// Visits the positions of all those boxes, in order.
  void for_each(const auto& is_near, const auto& visit) const {
    any(is_near, [&](std::size_t i) {
      visit(i);
      return false;
    });
  }

  /// The least `value` of any position. `bound` of a box is at most the value of anything in it.
  double least(const auto& bound, const auto& value) const {
    return least_from(levels_.size() - 1, 0, bound, value, HUGE_VAL);
  }

 private:
  static constexpr std::size_t kBranches = 4;

  bool any_from(std::size_t level, std::size_t first, const auto& is_near, const auto& is_wanted) const {
    const std::vector<points::Bounds>& boxes = levels_[level];
    for (std::size_t i = first; i < std::min(first + kBranches, boxes.size()); ++i)
      if (is_near(boxes[i]) &&
          (level == 0 ? is_wanted(i) : any_from(level - 1, i * kBranches, is_near, is_wanted)))
        return true;
    return false;
  }

  double least_from(std::size_t level, std::size_t first, const auto& bound, const auto& value,
                    double best) const {
    std::array<double, kBranches> bounds{};
    for (std::size_t k = 0; k < kBranches; ++k)
      bounds[k] = first + k < levels_[level].size() ? bound(levels_[level][first + k]) : HUGE_VAL;
    // The most promising box comes first, since its value may rule out the others.
    while (true) {
      const auto next = std::ranges::min_element(bounds);
      if (!(*next < best)) return best;
      *next = HUGE_VAL;
      const std::size_t i = first + (next - bounds.begin());
      best = level == 0 ? std::min(best, value(i)) : least_from(level - 1, i * kBranches, bound, value, best);
    }
  }

  /// From the leaves up.
  std::vector<std::vector<points::Bounds>> levels_;
};

}  // namespace opflow
