#include <opflow/core/mesh/locate.hpp>

#include <utility>

#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

using namespace points;

// In barycentric coordinates.
constexpr double kRoundOff = 1e-9;
constexpr double kGapAtCurves = 1e-2;

/// So many elements share a box of the tree.
constexpr std::int64_t kRun = 16;

/// Far from the origin, the coordinates' own rounding is the larger part.
double uncertainty(const ElementGeometry& geometry, const Bounds& bounds) {
  double steepness = 0;
  for (const Point& gradient : geometry.metric) steepness += length(gradient);
  return std::max(kRoundOff, steepness * bounds.round_off());
}

/// With room for a curved element to bulge between its nodes.
Bounds surroundings(const Mesh& mesh, std::int64_t element) {
  Bounds bounds(mesh.dimension(), corners_of(mesh, element));
  for (const Point& node : mesh.curved_nodes(element)) bounds.include(node);
  return bounds.widened(0.25 * length(bounds.extent()));
}

std::vector<Bounds> boxes_of_runs(const Mesh& mesh) {
  std::vector<Bounds> boxes((mesh.element_count() + kRun - 1) / kRun);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) boxes[e / kRun].include(surroundings(mesh, e));
  return boxes;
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
    for (int k = 0; k < mesh.dimension(); ++k) {
      barycentric(0, k + 1) = dot(straight.metric[k], point - corners[0]);
      barycentric(0, 0) -= barycentric(0, k + 1);
    }
    const bool curved = element < mesh.curved_count();
    if (curved && !invert_map(mesh.geometric_order(), mesh.curved_nodes(element), point, barycentric))
      continue;

    const double tolerance = uncertainty(straight, Bounds(mesh.dimension(), corners));
    const double outside = -std::ranges::min(barycentric.values);
    Candidate found{outside <= tolerance ? 0 : outside, mesh.original_index(element)};
    std::ranges::copy(barycentric.values, found.barycentric.begin());
    found.element = element;
    if (found.miss <= (curved ? kGapAtCurves : 0)) best = std::min(best, found);
  }
  return best;
}

}  // namespace

Locator::Locator(Mesh mesh) : mesh_(std::move(mesh)), runs_(boxes_of_runs(mesh_)) {}

std::vector<std::int64_t> Locator::elements_near(const Point& point) const {
  std::vector<std::int64_t> near;
  runs_.for_each([&](const Bounds& box) { return box.holds(point); },
                 [&](std::int64_t run) {
                   for (std::int64_t e = run * kRun; e < std::min((run + 1) * kRun, mesh_.element_count());
                        ++e)
                     if (surroundings(mesh_, e).holds(point)) near.push_back(e);
                 });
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
