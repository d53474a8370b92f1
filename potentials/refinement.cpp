#include <opflow/potentials/refinement.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/potentials/panel_tree.hpp>

namespace opflow::potentials {
namespace {

constexpr int kFewestPanels = 8;
/// A million nodes, or 1e12 pairs in each sum.
constexpr int kMostPanels = 1 << 16;
/// Of the period. A shorter panel would have too few digits to tell its nodes apart.
constexpr double kNarrowest = 1e-7;
/// In radii of expansion. The margin is for the centres of targets between the nodes.
constexpr double kClearance = 1.5;

/// Whether polynomials follow the curve, its speed and its direction, and its disks fit in its bends.
bool is_resolved(const Panel& panel, double tolerance) {
  Nodal<Planar> speed, normal;
  for (int j = 0; j < kPanelNodes; ++j) {
    speed[j] = std::abs(panel.velocity[j]);
    normal[j] = panel.normal(j);
    const double bend = std::abs((panel.acceleration[j] / panel.velocity[j]).imag()) / speed[j].real();
    if (!(bend * panel.expansion_radius() <= 0.5)) return false;
  }
  return tail(panel.position) <= tolerance * panel.size + panel.round_off() &&
         std::max(tail(panel.velocity), tail(speed)) <= tolerance * panel.size && tail(normal) <= tolerance;
}

[[noreturn]] void refuse_count(std::string_view reason) {
  throw InputError("Geometry", fmt::format("{} more than {} panels", reason, kMostPanels),
                   "direct sums over so many would take too long; pose a smaller problem");
}

class Refinement {
 public:
  Refinement(std::span<const Parametrization> curves, double largest_size, double tolerance,
             double data_tolerance)
      : curves_(curves), largest_size_(largest_size), tolerance_(tolerance), data_tolerance_(data_tolerance) {
    for (const Parametrization& curve : curves) append(curve, first_intervals(curve));
  }

  std::vector<Panel> run() && {
    // Distances mean little until the panels follow the curves.
    while (mark_coarse() || mark_missed_data() || mark_crowded()) split_marked();
    for (const Panel& panel : panels_) check_digits(panel);
    return std::move(panels_);
  }

 private:
  static std::vector<Interval> divided(const Interval& whole, int count) {
    const auto at = [&](int i) { return std::lerp(whole.begin, whole.end, static_cast<double>(i) / count); };
    std::vector<Interval> parts(count);
    for (int i = 0; i < count; ++i) parts[i] = {at(i), at(i + 1)};
    return parts;
  }

  /// Halving alone would give up to twice as many panels as `largest_size_` asks for.
  std::vector<Interval> first_intervals(const Parametrization& curve) const {
    constexpr int kSurvey = 32;
    const double size =
        std::ranges::max(curve.panels(divided(curve.period(), kSurvey)), {}, &Panel::size).size;
    if (size == 0) refuse_rough(curve, curve.period().begin);
    if (const double length = kSurvey * size; length < 1 / kLongestLength || length > 100 * kLongestLength)
      refuse_length(curve, length);
    const double count = std::ceil(kSurvey * size / largest_size_ * (1 - 1e-12));
    if (count > kMostPanels - std::ssize(panels_))
      refuse_count("the wave number or the longest panel asks for");
    return divided(curve.period(), std::max(static_cast<int>(count), kFewestPanels));
  }

  /// Each panel is also tried half a panel ahead and behind, which finds the corners between two of them.
  void append(const Parametrization& curve, const std::vector<Interval>& intervals) {
    std::vector<Interval> windows;
    for (const Interval& own : intervals)
      for (const double shift : {0.0, -own.width() / 2, own.width() / 2})
        windows.push_back({own.begin + shift, own.end + shift});
    const std::vector<Panel> tried = curve.panels(windows);
    for (auto panel = tried.begin(); panel != tried.end(); panel += 3) {
      panels_.push_back(*panel);
      marked_.push_back(!std::all_of(panel, panel + 3, [&](const Panel& p) {
        return is_resolved(p, tolerance_);
      }) || curve.has_bump(*panel, tolerance_));
      if (marked_.back() && is_narrowest(*panel)) refuse_rough(curve, panel->interval.middle());
    }
  }

  bool is_narrowest(const Panel& panel) const {
    return panel.interval.width() < kNarrowest * curves_[panel.curve].period().width();
  }

  /// The panel after this one, around its curve.
  int next(int i) const {
    const int curve = panels_[i].curve;
    if (i + 1 < std::ssize(panels_) && panels_[i + 1].curve == curve) return i + 1;
    return static_cast<int>(std::ranges::lower_bound(panels_, curve, {}, &Panel::curve) - panels_.begin());
  }

  bool any_marked() const { return std::ranges::find(marked_, true) != marked_.end(); }

  bool mark_coarse() {
    for (int i = 0; i < std::ssize(panels_); ++i) {
      const double ratio = panels_[i].interval.width() / panels_[next(i)].interval.width();
      if (ratio > 3 || panels_[i].size > largest_size_ * (1 + 1e-9)) marked_[i] = true;
      if (ratio < 1.0 / 3) marked_[next(i)] = true;
    }
    return any_marked();
  }

  /// Against the largest value so far, which grows as the panels close in on a peak.
  bool mark_missed_data() {
    std::vector<std::vector<double>> tails;
    std::vector<double> sizes;
    for (const Panel& panel : panels_) {
      std::vector<double>& own = tails.emplace_back();
      for (const std::vector<double>& values : curves_[panel.curve].data_on(panel)) {
        sizes.resize(std::max(sizes.size(), own.size() + 1));
        for (const double value : values) sizes[own.size()] = std::max(sizes[own.size()], std::abs(value));
        own.push_back(largest_tail(values));
      }
    }
    for (std::size_t i = 0; i < panels_.size(); ++i)
      for (std::size_t k = 0; k < sizes.size(); ++k) {
        if (tails[i][k] <= data_tolerance_ * sizes[k]) continue;
        if (is_narrowest(panels_[i])) refuse_rough_data(panels_[i], k);
        marked_[i] = true;
      }
    return any_marked();
  }

  bool mark_crowded() {
    const PanelTree tree(panels_, kExpansionRadius);
    for (int i = 0; i < std::ssize(panels_); ++i)
      for (int node = 0; node < kPanelNodes; ++node)
        for (const int side : {-1, 1}) check_centre(tree, i, node, side);
    return any_marked();
  }

  void check_centre(const PanelTree& tree, int i, int node, int side) {
    const Panel& own = panels_[i];
    const double radius = own.expansion_radius();
    const Planar centre = own.position[node] + side * radius * own.normal(node);
    for (const int j : tree.near(centre, kClearance * radius)) {
      if (j == i || j == next(i) || i == next(j)) continue;
      const Panel& other = panels_[j];
      check_apart(own, own.position[node], other);
      const double distance = other.node_distance(centre);
      if (distance < kClearance * radius) marked_[i] = true;
      if (distance < other.expansion_radius()) marked_[j] = true;
    }
  }

  void check_apart(const Panel& own, Planar point, const Panel& other) const {
    const Parametrization& curve = curves_[own.curve];
    const double least = kNarrowest * own.size * curve.period().width() / own.interval.width();
    if (!is_narrowest(own) && !is_narrowest(other) && std::abs(other.foot(point).position - point) > least)
      return;
    throw InputError(curve.place(),
                     fmt::format("the curve crosses or touches {} near ({:.6g}, {:.6g})",
                                 own.curve == other.curve ? "itself" : curves_[other.curve].place(),
                                 point.real(), point.imag()),
                     "curves must keep apart, and t must go around each just once");
  }

  void split_marked() {
    const std::vector<Panel> old = std::exchange(panels_, {});
    const std::vector<bool> split = std::exchange(marked_, {});
    if (std::ssize(old) + std::ranges::count(split, true) > kMostPanels)
      refuse_count("the curves' bends, their data or the gaps between them need");
    for (std::size_t i = 0; i < old.size();) {
      const int curve = old[i].curve;
      std::vector<Interval> halves;
      for (; i < old.size() && old[i].curve == curve && split[i]; ++i)
        for (const Interval& half : divided(old[i].interval, 2)) halves.push_back(half);
      append(curves_[curve], halves);
      if (!halves.empty()) continue;
      panels_.push_back(old[i++]);
      marked_.push_back(false);
    }
  }

  [[noreturn]] static void refuse_rough(const Parametrization& curve, double t) {
    throw InputError(
        curve.place(), fmt::format("the curve is not smooth near t = {:.6g}", t),
        "round its corners; the formula must be smooth where its ends join too, and never stand still");
  }

  [[noreturn]] void refuse_rough_data(const Panel& panel, std::size_t formula) const {
    throw InputError(curves_[panel.curve].place(),
                     fmt::format("formula {} of the data is not smooth near ({:.6g}, {:.6g})", formula,
                                 panel.position[0].real(), panel.position[0].imag()),
                     "round its steps and kinks, and keep its poles off the curve");
  }

  [[noreturn]] static void refuse_length(const Parametrization& curve, double length) {
    throw InputError(curve.place(), fmt::format("the curve has a length of {:.3g}", length),
                     "distances are squared, so take units in which lengths are 1e-150 to 1e150");
  }

  void check_digits(const Panel& panel) const {
    const Parametrization& curve = curves_[panel.curve];
    if (panel.size < 1e-3 / kLongestLength) refuse_length(curve, panel.size);
    // The rounding of its coordinates may take a few more digits than the tolerance does.
    const double distance = std::abs(panel.position[0]);
    if (distance * std::numeric_limits<double>::epsilon() > std::max(tolerance_, 1e-6) * panel.size)
      throw InputError(
          curve.place(),
          fmt::format("a panel of length {:.3g} lies {:.3g} from the origin, where float64 blurs its nodes",
                      panel.size, distance),
          "move the curves and the targets nearer to the origin");
  }

  std::span<const Parametrization> curves_;
  double largest_size_;
  double tolerance_;
  double data_tolerance_;
  std::vector<Panel> panels_;
  /// Which of them are to be split.
  std::vector<bool> marked_;
};

/// Calls `visit` with the ends of each side of the polygon through a curve's nodes, as seen from `origin`.
template <class Visit>
void for_each_side(std::span<const Panel> curve, Planar origin, Visit visit) {
  Planar from = curve.back().position.back() - origin;
  for (const Panel& panel : curve)
    for (const Planar node : panel.position) visit(std::exchange(from, node - origin), node - origin);
}

bool turns_left(std::span<const Panel> curve) {
  double area = 0;
  for_each_side(curve, curve[0].position[0], [&](Planar a, Planar b) { area += (std::conj(a) * b).imag(); });
  return area > 0;
}

/// By the sides that a ray to the right crosses.
bool encloses(std::span<const Panel> curve, Planar point) {
  bool is_inside = false;
  for_each_side(curve, point, [&](Planar a, Planar b) {
    if ((a.imag() > 0) != (b.imag() > 0)) is_inside ^= ((std::conj(a) * b).imag() > 0) == (b.imag() > 0);
  });
  return is_inside;
}

}  // namespace

std::vector<Panel> refine(std::span<const Parametrization> curves, double largest_size, double tolerance,
                          double data_tolerance) {
  return Refinement(curves, largest_size, tolerance, data_tolerance).run();
}

void orient(std::vector<Panel>& panels) {
  std::vector<std::span<Panel>> curves;
  for (int curve = 0; curve <= panels.back().curve; ++curve)
    curves.emplace_back(std::ranges::equal_range(panels, curve, {}, &Panel::curve));
  for (const std::span<Panel> curve : curves) {
    const auto depth = std::ranges::count_if(curves, [&](std::span<const Panel> other) {
      return other.data() != curve.data() && encloses(other, curve[0].position[0]);
    });
    if (turns_left(curve) == (depth % 2 == 0)) continue;
    std::ranges::reverse(curve);
    for (Panel& panel : curve) panel.reverse();
  }
}

}  // namespace opflow::potentials
