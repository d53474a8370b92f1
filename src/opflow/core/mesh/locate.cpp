#include <opflow/core/mesh/locate.hpp>

#include <functional>
#include <utility>

#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

using namespace points;

// In barycentric coordinates.
constexpr double kRoundOff = 1e-9;
constexpr double kGapAtCurves = 1e-2;

/// Of a box in the tree.
constexpr std::int64_t kChildren = 16;

void move(Matrix& barycentric, int k, double by) {
  barycentric(0, k + 1) += by;
  barycentric(0, 0) -= by;
}

/// Newton's method, from the place in the straight element.
bool refine(const Mesh& mesh, std::int64_t element, const Point& point, Matrix& barycentric) {
  constexpr int kMostSteps = 30;
  for (int step = 0; step < kMostSteps; ++step) {
    const MapSample sample =
        CurvedMap(mesh.dimension(), mesh.geometric_order(), barycentric).at(mesh.curved_nodes(element), 0);
    double moved = 0;
    for (int k = 0; k < mesh.dimension(); ++k) {
      const double by = dot(sample.cofactors[k], point - sample.position) / sample.measure;
      move(barycentric, k, by);
      moved += std::abs(by);
    }
    if (!(moved > kRoundOff)) return std::isfinite(moved);
  }
  return false;
}

/// With room for a curved element to bulge between its nodes.
Bounds surroundings(const Mesh& mesh, std::int64_t element) {
  Bounds bounds(mesh.dimension(), corners_of(mesh, element));
  for (const Point& node : mesh.curved_nodes(element)) bounds.include(node);
  const Point margin = 0.25 * length(bounds.extent()) * Point{1, 1, 1};
  bounds.include(bounds.lower - margin);
  bounds.include(bounds.upper + margin);
  return bounds;
}

bool holds(const Bounds& bounds, const Point& point) {
  return std::ranges::equal(bounds.lower, point, std::less_equal()) &&
         std::ranges::equal(point, bounds.upper, std::less_equal());
}

/// A box around each run of the `count` boxes that `child` gives.
std::vector<Bounds> enclose_runs(std::int64_t count, const auto& child) {
  std::vector<Bounds> parents((count + kChildren - 1) / kChildren);
  for (std::int64_t i = 0; i < count; ++i) {
    const Bounds box = child(i);
    for (const Point& corner : {box.lower, box.upper}) parents[i / kChildren].include(corner);
  }
  return parents;
}

struct Candidate {
  double miss = HUGE_VAL;
  std::int64_t original_index = 0;
  std::array<double, 4> barycentric{};
  std::int64_t element = 0;

  auto operator<=>(const Candidate&) const = default;
};

Candidate best_among(const std::vector<std::int64_t>& elements, const Mesh& mesh, const Point& point) {
  Candidate best;
  for (const std::int64_t element : elements) {
    const std::array<Point, 4> corners = corners_of(mesh, element);
    const ElementGeometry straight = simplex_geometry(mesh.dimension(), corners);
    Matrix barycentric(1, mesh.faces_per_element());
    barycentric(0, 0) = 1;
    for (int k = 0; k < mesh.dimension(); ++k)
      move(barycentric, k, dot(straight.metric[k], point - corners[0]));
    const bool curved = element < mesh.curved_count();
    if (curved && !refine(mesh, element, point, barycentric)) continue;

    Candidate found{std::max(-std::ranges::min(barycentric.values), kRoundOff), mesh.original_index(element)};
    std::ranges::copy(barycentric.values, found.barycentric.begin());
    found.element = element;
    if (found.miss <= (curved ? kGapAtCurves : kRoundOff)) best = std::min(best, found);
  }
  return best;
}

}  // namespace

Locator::Locator(Mesh mesh) : mesh_(std::move(mesh)) {
  levels_.push_back(
      enclose_runs(mesh_.element_count(), [&](std::int64_t e) { return surroundings(mesh_, e); }));
  while (levels_.back().size() > 1)
    levels_.push_back(
        enclose_runs(std::ssize(levels_.back()), [&](std::int64_t i) { return levels_.back()[i]; }));
  std::ranges::reverse(levels_);
}

std::vector<std::int64_t> Locator::elements_near(const Point& point) const {
  std::vector<std::int64_t> near{0};
  const auto descend = [&](std::int64_t count, const auto& child) {
    for (const std::int64_t parent : std::exchange(near, {}))
      for (std::int64_t i = parent * kChildren; i < std::min((parent + 1) * kChildren, count); ++i)
        if (holds(child(i), point)) near.push_back(i);
  };
  for (const std::vector<Bounds>& level : levels_)
    descend(std::ssize(level), [&](std::int64_t i) { return level[i]; });
  descend(mesh_.element_count(), [&](std::int64_t e) { return surroundings(mesh_, e); });
  return near;
}

std::optional<Location> Locator::find(const Point& point) const {
  const Candidate own = best_among(elements_near(point), mesh_, point);
  const Candidate best = std::ranges::min(mesh_.communicator().all_gather(own));
  if (std::isinf(best.miss)) return std::nullopt;
  Location found{own == best ? std::optional(own.element) : std::nullopt,
                 Matrix(1, mesh_.faces_per_element())};
  std::copy_n(best.barycentric.begin(), mesh_.faces_per_element(), found.barycentric.values.begin());
  return found;
}

}  // namespace opflow
