#include <opflow/io/checkpoint/transfer.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/solver/change_order.hpp>

namespace opflow {
namespace {

using namespace points;

/// The saved point at each of ours. Both are barycentric.
std::vector<int> number_nodes(const Matrix& ours, const Matrix& saved, const Turn& turn,
                              const std::string& place) {
  const auto coincide = [&](int node, int other) {
    for (int k = 0; k < ours.columns; ++k)
      if (!(std::abs(ours(node, k) - saved(other, turn[k])) < 1e-12)) return false;
    return true;
  };
  std::vector<int> numbers(ours.rows);
  for (int node = 0; node < ours.rows; ++node) {
    while (numbers[node] < saved.rows && !coincide(node, numbers[node])) ++numbers[node];
    if (numbers[node] == saved.rows)
      throw InputError(place, "the checkpoint's nodes are not those of opflow's elements",
                       "use a checkpoint that opflow wrote");
  }
  return numbers;
}

std::vector<std::vector<int>> number_for_each_turn(const Matrix& ours, const Matrix& saved,
                                                   const std::string& place) {
  std::vector<std::vector<int>> numberings;
  for (const Turn& turn : all_turns(ours.columns - 1))
    numberings.push_back(number_nodes(ours, saved, turn, place));
  return numberings;
}

}  // namespace

Transfer::Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place)
    : mesh_(mesh),
      saved_order_(saved.order),
      origins_(find_origins(saved, mesh, place)),
      map_(mesh, origins_.rows),
      numberings_(number_for_each_turn(reference_element(saved.dimension, saved.order).barycentric,
                                       saved.nodes, place)) {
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

  const Matrix points = barycentric_coordinates(lattice(dimension, order), dimension);
  const auto numberings = number_for_each_turn(points, saved.lattice, place);
  const std::vector<double> nodes = map_.to_elements(saved.curved_nodes, points.rows * dimension);
  mesh_.communicator().agree([&] {
    for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
      const double limit = match_tolerance(dimension, corners_of(mesh_, e));
      for (int i = 0; i < points.rows; ++i) {
        const Point ours = mesh_.curved_nodes(e)[i];
        const Point theirs = point_in(nodes, e * points.rows + numberings[origins_.turns[e]][i], dimension);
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
    for (const std::int64_t node : numberings_[origins_.turns[e]])
      next = std::copy_n(&saved[node * entries], entries, next);
  }
  return change_order(mesh_, std::move(values), saved_order_, order);
}

}  // namespace opflow
