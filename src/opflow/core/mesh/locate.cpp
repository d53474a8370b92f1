#include <opflow/core/mesh/locate.hpp>

#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

// In barycentric coordinates.
constexpr double kRoundOff = 1e-9;
constexpr double kGapAtCurves = 1e-2;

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

bool is_near(const Mesh& mesh, std::int64_t element, const Point& point) {
  Bounds bounds(mesh.dimension(), corners_of(mesh, element));
  for (const Point& node : mesh.curved_nodes(element)) bounds.include(node);
  return length(point - 0.5 * (bounds.lower + bounds.upper)) <= 0.75 * length(bounds.extent());
}

struct Candidate {
  double miss = HUGE_VAL;
  std::int64_t original_index = 0;
  std::array<double, 4> barycentric{};

  auto operator<=>(const Candidate&) const = default;
};

Candidate best_in_part(const Mesh& mesh, const Point& point) {
  Candidate best;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    if (!is_near(mesh, element, point)) continue;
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
    if (found.miss <= (curved ? kGapAtCurves : kRoundOff)) best = std::min(best, found);
  }
  return best;
}

}  // namespace

std::optional<Location> locate(const Mesh& mesh, const Point& point) {
  const Candidate best = std::ranges::min(mesh.communicator().all_gather(best_in_part(mesh, point)));
  if (std::isinf(best.miss)) return std::nullopt;
  Location found{best.original_index, Matrix(1, mesh.faces_per_element())};
  std::copy_n(best.barycentric.begin(), mesh.faces_per_element(), found.barycentric.values.begin());
  return found;
}

}  // namespace opflow
