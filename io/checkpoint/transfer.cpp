#include <opflow/io/checkpoint/transfer.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/solver/change_order.hpp>

namespace opflow {
namespace {

using namespace points;

/// By symmetry: the saved point at each of ours.
std::vector<std::vector<int>> number_points(ElementShape shape, const Matrix& ours, const Matrix& saved,
                                            const std::string& place) {
  std::vector<std::vector<int>> numberings = find_images(shape, ours, saved);
  for (const std::vector<int>& numbers : numberings)
    if (std::ranges::min(numbers) < 0)
      throw InputError(place, "the checkpoint's nodes are not those of opflow's elements",
                       "use a checkpoint that opflow wrote");
  return numberings;
}

}  // namespace

Transfer::Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place)
    : mesh_(mesh),
      saved_order_(saved.order),
      origins_(find_origins(saved, mesh, place)),
      map_(mesh, origins_.rows),
      numberings_(number_points(saved.shape, reference_element(saved.shape, saved.order).points, saved.nodes,
                                place)) {
  compare_curves(saved, place);
}

/// Equal corners do not make equal elements: their sides may bend otherwise.
void Transfer::compare_curves(const SavedGeometry& saved, const std::string& place) const {
  const int dimension = mesh_.dimension(), order = mesh_.geometric_order();
  const auto shape = [](int degree) {
    return degree == 1 ? "straight" : fmt::format("curved at order {}", degree);
  };
  if (saved.geometric_order != order)
    refuse_saved_mesh(place,
                      fmt::format("it is {} there, and {} here", shape(saved.geometric_order), shape(order)));
  if (order == 1) return;

  const Matrix& points = lattice(saved.shape, order).points;
  const auto numberings = number_points(saved.shape, points, saved.lattice, place);
  const std::vector<double> nodes = map_.to_elements(saved.curved_nodes, points.rows * dimension);
  mesh_.communicator().agree([&] {
    for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
      const double limit = match_tolerance(corners_of(mesh_, e));
      for (int i = 0; i < points.rows; ++i) {
        const Point ours = mesh_.curved_nodes(e)[i];
        const Point theirs =
            point_in(nodes, e * points.rows + numberings[origins_.symmetries[e]][i], dimension);
        if (length(ours - theirs) > limit)
          refuse_saved_mesh(place, fmt::format("element {} curves through {} there, and through {} here",
                                               mesh_.original_index(e) + 1, point_text(dimension, theirs),
                                               point_text(dimension, ours)));
      }
    }
  });
}

std::vector<double> Transfer::operator()(std::span<const double> slab, int entries, int order) const {
  const std::int64_t width = std::ssize(numberings_[0]) * entries;
  std::vector<double> values = map_.to_elements(slab, width), saved(width);
  for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
    double* next = &values[e * width];
    std::copy_n(next, width, saved.begin());
    for (const std::int64_t node : numberings_[origins_.symmetries[e]])
      next = std::copy_n(&saved[node * entries], entries, next);
  }
  return change_order(mesh_, std::move(values), saved_order_, order);
}

}  // namespace opflow
