#include <opflow/io/checkpoint/transfer.hpp>

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/io/checkpoint/matching.hpp>
#include <opflow/solver/change_order.hpp>

namespace opflow {
namespace {

using namespace points;

[[noreturn]] void refuse_saved_mesh(const std::string& place, std::string_view difference) {
  throw InputError(place, fmt::format("the checkpoint is of another mesh: {}", difference),
                   "use the mesh that the checkpoint was computed on");
}

std::string point_text(int dimension, const Point& point) { return place_text(dimension, point, 10); }

std::string corners_text(const Corners& corners) {
  std::string text;
  for (const Point& corner : corners) text += " " + point_text(corners.shape.dimension(), corner);
  return text.substr(1);
}

std::string count_text(std::int64_t count, ElementShape shape) {
  return fmt::format("{} {}", count, count == 1 ? shape.name() : shape.plural());
}

void compare_counts(const SavedGeometry& saved, const Mesh& mesh, const std::string& place) {
  std::int64_t total = 0;
  std::vector<std::string> there, here;
  for (const SavedBlock& block : saved.blocks) {
    total += block.element_count;
    there.push_back(count_text(block.element_count, block.shape));
  }
  for (const ElementBlock& block : mesh.blocks()) here.push_back(count_text(block.total, block.shape));

  const int dimension = saved.blocks[0].shape.dimension();
  if (dimension != mesh.dimension() || total != mesh.total_element_count())
    refuse_saved_mesh(place, fmt::format("{} elements in {}-D there, and {} in {}-D here", total, dimension,
                                         mesh.total_element_count(), mesh.dimension()));
  if (there != here)
    refuse_saved_mesh(place,
                      fmt::format("{} there, and {} here", fmt::join(there, " + "), fmt::join(here, " + ")));
}

/// Looks beyond an element's usual row only if the elements were numbered anew, as another format may do.
std::vector<Match> match_elements(const SavedBlock& saved, const Mesh& mesh, const ElementBlock& block,
                                  std::span<const std::int64_t> usual_rows, const std::string& place) {
  const Communicator& ranks = mesh.communicator();
  const ElementShape shape = block.shape;
  const std::vector<double> usual =
      RowMap(ranks, block.total, usual_rows).to_elements(saved.corners, shape.dimension() * shape.vertices());
  std::vector<Match> matches(block.size());
  std::vector<Corners> moved;
  for (std::int64_t i = 0; i < block.size(); ++i) {
    const Corners ours = corners_of(mesh, block.first + i);
    matches[i] = match_corners(ours, corners_in(usual, i, shape), usual_rows[i]);
    if (!matches[i].is_found()) moved.push_back(ours);
  }
  if (std::ranges::max(ranks.all_gather(moved.size())) == 0) return matches;

  const std::vector<Match> found = search_rows(saved, moved, ranks);
  ranks.agree([&] {
    auto next = found.begin();
    for (std::int64_t i = 0, e = block.first; i < block.size(); ++i, ++e) {
      if (!matches[i].is_found()) matches[i] = *next++;
      if (matches[i].is_found()) continue;
      refuse_saved_mesh(
          place, fmt::format("element {} has the corners {} there, and {} here", mesh.original_index(e) + 1,
                             corners_text(corners_in(usual, i, shape)), corners_text(corners_of(mesh, e))));
    }
  });
  return matches;
}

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
    : mesh_(mesh), saved_order_(saved.order) {
  compare_counts(saved, mesh, place);
  for (const std::vector<std::int64_t>& usual_rows : rows_in_file(mesh, mesh.communicator())) {
    const SavedBlock& theirs = saved.blocks[parts_.size()];
    const ElementBlock& block = mesh.blocks()[parts_.size()];
    std::vector<std::int64_t> rows;
    std::vector<std::uint8_t> symmetries;
    for (const Match& match : match_elements(theirs, mesh, block, usual_rows, place)) {
      rows.push_back(match.row);
      symmetries.push_back(static_cast<std::uint8_t>(match.symmetry));
    }
    const Matrix& nodes = element_of(mesh, block.shape, saved.order).points;
    parts_.push_back({RowMap(mesh.communicator(), block.total, rows), std::move(symmetries),
                      number_points(block.shape, nodes, theirs.nodes, place)});
  }

  const auto bending = [](int order) {
    return order == 1 ? "straight" : fmt::format("curved at order {}", order);
  };
  if (saved.geometric_order != mesh.geometric_order())
    refuse_saved_mesh(place, fmt::format("it is {} there, and {} here", bending(saved.geometric_order),
                                         bending(mesh.geometric_order())));
  if (saved.geometric_order > 1)
    for (std::size_t b = 0; b < parts_.size(); ++b) compare_curves(saved.blocks[b], b, place);
}

/// Equal corners do not make equal elements: their sides may bend otherwise.
void Transfer::compare_curves(const SavedBlock& saved, std::size_t block, const std::string& place) const {
  const Part& part = parts_[block];
  const int dimension = mesh_.dimension();
  const Matrix& points = lattice(saved.shape, mesh_.geometric_order()).points;
  const auto numberings = number_points(saved.shape, points, saved.lattice, place);
  const std::vector<double> nodes = part.map.to_elements(saved.curved_nodes, points.rows * dimension);
  mesh_.communicator().agree([&] {
    for (std::int64_t i = 0, e = mesh_.blocks()[block].first; i < std::ssize(part.symmetries); ++i, ++e) {
      const double limit = match_tolerance(corners_of(mesh_, e));
      for (int k = 0; k < points.rows; ++k) {
        const Point ours = mesh_.curved_nodes(e)[k];
        const Point theirs = point_in(nodes, i * points.rows + numberings[part.symmetries[i]][k], dimension);
        if (length(ours - theirs) > limit)
          refuse_saved_mesh(place, fmt::format("element {} curves through {} there, and through {} here",
                                               mesh_.original_index(e) + 1, point_text(dimension, theirs),
                                               point_text(dimension, ours)));
      }
    }
  });
}

std::vector<double> Transfer::operator()(std::span<const std::vector<double>> slabs, int entries,
                                         int order) const {
  std::vector<double> values(count_nodes(mesh_, saved_order_) * entries);
  double* next = values.data();
  for (auto slab = slabs.begin(); const Part& part : parts_) {
    const std::int64_t width = std::ssize(part.numberings[0]) * entries;
    const std::vector<double> saved = part.map.to_elements(*slab++, width);
    for (std::int64_t i = 0; i < std::ssize(part.symmetries); ++i)
      for (const std::int64_t node : part.numberings[part.symmetries[i]])
        next = std::copy_n(&saved[i * width + node * entries], entries, next);
  }
  return change_order(mesh_, std::move(values), saved_order_, order);
}

}  // namespace opflow
