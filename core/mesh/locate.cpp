#include <opflow/core/mesh/locate.hpp>

#include <utility>

#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {
namespace {

using namespace points;

// In heights of an element.
constexpr double kRoundOff = 1e-9;
constexpr double kGapAtCurves = 1e-2;

/// So many elements share a box of the tree.
constexpr std::int64_t kRun = 16;

/// With room for a curved element to bulge between its nodes.
Bounds surroundings(const Mesh& mesh, std::int64_t element) {
  Bounds bounds = mesh.data().elements.bounds_of(element);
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
  ReferenceCoordinates at{};
  std::int64_t element = 0;

  auto operator<=>(const Candidate&) const = default;
};

/// Its miss is infinite unless the element has the point.
Candidate try_element(const Mesh& mesh, std::int64_t element, const Point& point) {
  const ElementTable& elements = mesh.data().elements;
  const std::optional<ReferenceCoordinates> at = coordinates_in(elements, element, point);
  if (!at) return {};

  const Corners corners = elements.corners_of(element);
  // Far from the origin, the coordinates' own rounding is the larger part.
  const double tolerance = std::max(
      kRoundOff, steepness(corners.tangents().metric(mesh.dimension())) * corners.bounds().round_off());
  const double outside = -corners.shape.least_depth(*at);
  const Candidate found{outside <= tolerance ? 0 : outside, mesh.original_index(element), *at, element};
  return found.miss <= (is_bent(elements, element) ? kGapAtCurves : 0) ? found : Candidate();
}

}  // namespace

Locator::Locator(Mesh mesh) : mesh_(std::move(mesh)), runs_(boxes_of_runs(mesh_)) {}

std::optional<Location> Locator::find(const Point& point) const {
  Candidate own;
  const auto try_run = [&](std::int64_t run) {
    for (std::int64_t e = run * kRun; e < std::min((run + 1) * kRun, mesh_.element_count()); ++e)
      if (surroundings(mesh_, e).holds(point)) own = std::min(own, try_element(mesh_, e, point));
  };
  runs_.for_each([&](const Bounds& box) { return box.holds(point); }, try_run);
  const Candidate best = std::ranges::min(mesh_.communicator().all_gather(own));
  if (std::isinf(best.miss)) return std::nullopt;
  return Location{own == best ? std::optional(own.element) : std::nullopt, best.at};
}

}  // namespace opflow
