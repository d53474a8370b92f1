#include <opflow/core/mesh/locate.hpp>

#include <ranges>
#include <utility>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/parallel.hpp>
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

auto elements_of_run(const Mesh& mesh, std::int64_t run) {
  return std::views::iota(run * kRun, std::min((run + 1) * kRun, mesh.element_count()));
}

/// With room for a curved element to bulge between its nodes.
Bounds surroundings(const Mesh& mesh, std::int64_t element) {
  Bounds bounds = mesh.data().elements.bounds_of(element);
  for (const Point& node : mesh.curved_nodes(element)) bounds.include(node);
  return bounds.widened(0.25 * length(bounds.extent()));
}

std::vector<Bounds> boxes_of_runs(const Mesh& mesh) {
  std::vector<Bounds> boxes((mesh.element_count() + kRun - 1) / kRun);
  parallel_for(std::ssize(boxes), [&](std::int64_t run) {
    for (const std::int64_t e : elements_of_run(mesh, run)) boxes[run].include(surroundings(mesh, e));
  });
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

std::optional<Location> Locator::find(const Point& point) const { return find_all({&point, 1})[0]; }

std::vector<std::optional<Location>> Locator::find_all(std::span<const Point> points) const {
  std::vector<Candidate> own(points.size());
  parallel_for(std::ssize(points), [&](std::int64_t i) {
    const auto has_point = [&](const Bounds& box) { return box.holds(points[i]); };
    runs_.for_each(has_point, [&](std::int64_t run) {
      for (const std::int64_t e : elements_of_run(mesh_, run))
        if (has_point(surroundings(mesh_, e))) own[i] = std::min(own[i], try_element(mesh_, e, points[i]));
    });
  });
  const std::vector<std::vector<Candidate>> by_rank = all_gather_lists(mesh_.communicator(), own);
  std::vector<std::optional<Location>> found(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    Candidate best;
    for (const std::vector<Candidate>& of_rank : by_rank) best = std::min(best, of_rank[i]);
    if (std::isinf(best.miss)) continue;
    found[i] = {own[i] == best ? std::optional(best.element) : std::nullopt, best.at};
  }
  return found;
}

}  // namespace opflow
