#include <opflow/io/checkpoint/transfer.hpp>

#include <optional>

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

using Corners = std::array<Point, 4>;
/// For each of our corners, the saved one.
using Turn = std::array<int, 4>;

[[noreturn]] void refuse_mesh(const std::string& place, std::string_view difference) {
  throw InputError(complaint(place, fmt::format("the checkpoint is of another mesh: {}", difference),
                             "use the mesh that the checkpoint was computed on"));
}

Point point_in(const std::vector<double>& points, std::int64_t index, int dimension) {
  Point point{};
  std::copy_n(&points[index * dimension], dimension, point.begin());
  return point;
}

/// The identity comes first.
std::vector<Turn> all_turns(int dimension) {
  std::vector<Turn> turns;
  Turn turn{0, 1, 2, 3};
  do turns.push_back(turn);
  while (std::ranges::next_permutation(std::span(turn).first(dimension + 1)).found);
  return turns;
}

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
      throw InputError(complaint(place, "the checkpoint's nodes are not those of opflow's elements",
                                 "use a checkpoint that opflow wrote"));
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

/// Far below any change made on purpose, and above what text with 11 digits loses.
double tolerance(int dimension, const Corners& corners) {
  double shortest = HUGE_VAL;
  for (int k = 1; k <= dimension; ++k)
    for (int j = 0; j < k; ++j) shortest = std::min(shortest, length(corners[k] - corners[j]));
  return std::min(1e-6 * shortest + 1e-10 * length(corners[0]), 1e-2 * shortest);
}

std::string to_string(int dimension, const Point& point) {
  std::string text;
  for (int axis = 0; axis < dimension; ++axis)
    text += fmt::format("{}{:.10g}", axis > 0 ? ", " : "(", point[axis]);
  return text + ")";
}

std::string to_string(int dimension, const Corners& corners) {
  std::string text = to_string(dimension, corners[0]);
  for (int k = 1; k <= dimension; ++k) text += " " + to_string(dimension, corners[k]);
  return text;
}

/// Finds a mesh's elements among the saved ones.
class Matcher {
 public:
  explicit Matcher(const SavedGeometry& saved) : saved_(saved), turns_(all_turns(saved.dimension)) {}

  Corners corners(std::int64_t row) const {
    const int dimension = saved_.dimension;
    Corners points{};
    for (int k = 0; k <= dimension; ++k)
      points[k] = point_in(saved_.corners, row * (dimension + 1) + k, dimension);
    return points;
  }

  /// Looks beyond `usual_row` only if the elements were numbered anew, as partitioning does.
  std::optional<Transfer::Origin> find(const Corners& ours, std::int64_t usual_row) {
    const double limit = tolerance(saved_.dimension, ours);
    if (const auto origin = compare(ours, usual_row, limit)) return origin;
    if (by_height_.empty()) sort_rows();
    const double lowest = height(ours) - limit, highest = height(ours) + limit;
    auto near = std::ranges::lower_bound(by_height_, std::pair(lowest, 0));
    for (; near != by_height_.end() && near->first <= highest; ++near)
      if (const auto origin = compare(ours, near->second, limit)) return origin;
    return std::nullopt;
  }

 private:
  /// Of the centre, along a direction in which no regular mesh has rows.
  double height(const Corners& points) const {
    constexpr Point kUp{0.5772156649, 0.3678794412, 0.3183098862};
    return dot(points[0] + points[1] + points[2] + points[3], kUp) / (saved_.dimension + 1);
  }

  void sort_rows() {
    for (std::int32_t row = 0; row < saved_.element_count(); ++row)
      by_height_.emplace_back(height(corners(row)), row);
    std::ranges::sort(by_height_);
  }

  std::optional<Transfer::Origin> compare(const Corners& ours, std::int64_t row, double limit) const {
    const auto found = std::ranges::find_if(turns_, [&, theirs = corners(row)](const Turn& turn) {
      for (int k = 0; k <= saved_.dimension; ++k)
        if (!(length(ours[k] - theirs[turn[k]]) <= limit)) return false;
      return true;
    });
    if (found == turns_.end()) return std::nullopt;
    return Transfer::Origin{static_cast<std::int32_t>(row),
                            static_cast<std::int32_t>(found - turns_.begin())};
  }

  const SavedGeometry& saved_;
  std::vector<Turn> turns_;
  std::vector<std::pair<double, std::int32_t>> by_height_;
};

/// Equal corners do not make equal elements: their sides may bend otherwise.
void compare_curves(const SavedGeometry& saved, const Mesh& mesh, std::span<const Transfer::Origin> origins,
                    const std::string& place) {
  const int dimension = mesh.dimension(), order = mesh.geometric_order();
  const auto shape = [](int degree) {
    return degree == 1 ? "straight" : fmt::format("curved at order {}", degree);
  };
  if (saved.geometric_order != order)
    refuse_mesh(place,
                fmt::format("it is {} there, and {} here", shape(saved.geometric_order), shape(order)));
  if (order == 1) return;

  const Matrix points = barycentric_coordinates(lattice(dimension, order), dimension);
  const auto numberings = number_for_each_turn(points, saved.lattice, place);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const auto [row, numbering] = origins[e];
    const double limit = tolerance(dimension, corners_of(mesh, e));
    for (int i = 0; i < points.rows; ++i) {
      const Point ours = mesh.curved_nodes(e)[i];
      const Point theirs =
          point_in(saved.curved_nodes, std::int64_t{row} * points.rows + numberings[numbering][i], dimension);
      if (length(ours - theirs) > limit)
        refuse_mesh(place, fmt::format("element {} curves through {} there, and through {} here",
                                       mesh.original_index(e) + 1, to_string(dimension, theirs),
                                       to_string(dimension, ours)));
    }
  }
}

}  // namespace

Transfer::Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place)
    : mesh_(mesh), saved_order_(saved.order) {
  const std::int64_t elements = saved.element_count();
  if (saved.dimension != mesh.dimension() || elements != mesh.element_count())
    refuse_mesh(place, fmt::format("{} elements in {}-D there, and {} in {}-D here", elements,
                                   saved.dimension, mesh.element_count(), mesh.dimension()));
  numberings_ =
      number_for_each_turn(reference_element(saved.dimension, saved.order).barycentric, saved.nodes, place);
  Matcher matcher(saved);
  for (std::int64_t e = 0; e < elements; ++e) {
    const Corners ours = corners_of(mesh, e);
    const std::int64_t row = mesh.original_index(e);
    const auto origin = matcher.find(ours, row);
    if (!origin)
      refuse_mesh(place, fmt::format("element {} has the corners {} there, and {} here", row + 1,
                                     to_string(saved.dimension, matcher.corners(row)),
                                     to_string(saved.dimension, ours)));
    origins_.push_back(*origin);
  }
  compare_curves(saved, mesh, origins_, place);
}

std::vector<double> Transfer::operator()(std::span<const double> saved, int order) const {
  const std::size_t each = saved.size() / mesh_.element_count(), entries = each / numberings_[0].size();
  std::vector<double> values;
  values.reserve(saved.size());
  for (const auto& [row, numbering] : origins_)
    for (const int node : numberings_[numbering])
      std::ranges::copy(saved.subspan(row * each + node * entries, entries), std::back_inserter(values));
  return change_order(mesh_, std::move(values), saved_order_, order);
}

}  // namespace opflow
