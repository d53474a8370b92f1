#include <opflow/io/checkpoint/transfer.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using namespace points;

using Corners = std::array<Point, 4>;
/// For each of our corners, the saved one.
using Turn = std::array<int, 4>;

constexpr std::string_view kUseItsMesh =
    "use the mesh that the checkpoint was computed on, with its elements in the same order";

/// The identity comes first.
std::vector<Turn> all_turns(int dimension) {
  std::vector<Turn> turns;
  Turn turn{0, 1, 2, 3};
  do turns.push_back(turn);
  while (std::ranges::next_permutation(std::span(turn).first(dimension + 1)).found);
  return turns;
}

std::vector<int> number_nodes(const SavedGeometry& saved, const Turn& turn, const std::string& place) {
  const Matrix& ours = reference_element(saved.dimension, saved.order).barycentric;
  const auto coincide = [&](int node, int other) {
    for (int k = 0; k < ours.columns; ++k)
      if (!(std::abs(ours(node, k) - saved.nodes(other, turn[k])) < 1e-12)) return false;
    return true;
  };
  std::vector<int> numbers(ours.rows);
  for (int node = 0; node < ours.rows; ++node) {
    while (numbers[node] < saved.nodes.rows && !coincide(node, numbers[node])) ++numbers[node];
    if (numbers[node] == saved.nodes.rows)
      throw InputError(complaint(place, "the checkpoint's nodes are not those of opflow's elements",
                                 "use a checkpoint that opflow wrote"));
  }
  return numbers;
}

/// Far below any change made on purpose, and above what text with 11 digits loses.
double tolerance(int dimension, const Corners& corners) {
  double shortest = HUGE_VAL;
  for (int k = 1; k <= dimension; ++k)
    for (int j = 0; j < k; ++j) shortest = std::min(shortest, length(corners[k] - corners[j]));
  return std::min(1e-6 * shortest + 1e-10 * length(corners[0]), 1e-2 * shortest);
}

std::string to_string(int dimension, const Corners& corners) {
  std::string text;
  for (int k = 0; k <= dimension; ++k) {
    for (int axis = 0; axis < dimension; ++axis)
      text += fmt::format("{}{:.10g}", axis > 0 ? ", " : " (", corners[k][axis]);
    text += ")";
  }
  return text.substr(1);
}

std::uint8_t find_turn(const SavedGeometry& saved, const Mesh& mesh, std::int64_t element,
                       const std::vector<Turn>& turns, const std::string& place) {
  const int dimension = mesh.dimension();
  const std::int64_t row = mesh.original_index(element);
  Corners ours{}, theirs{};
  for (int k = 0; k <= dimension; ++k) {
    ours[k] = mesh.vertex(element, k);
    std::copy_n(&saved.corners[(row * (dimension + 1) + k) * dimension], dimension, theirs[k].begin());
  }
  const auto found = std::ranges::find_if(turns, [&, limit = tolerance(dimension, ours)](const Turn& turn) {
    for (int k = 0; k <= dimension; ++k)
      if (!(length(ours[k] - theirs[turn[k]]) <= limit)) return false;
    return true;
  });
  if (found != turns.end()) return static_cast<std::uint8_t>(found - turns.begin());
  throw InputError(complaint(place,
                             fmt::format("the checkpoint is of another mesh: element {} has the corners {} "
                                         "there, and {} here",
                                         row + 1, to_string(dimension, theirs), to_string(dimension, ours)),
                             kUseItsMesh));
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows, b.columns);
  for (int i = 0; i < a.rows; ++i)
    for (int k = 0; k < a.columns; ++k)
      for (int j = 0; j < b.columns; ++j) result(i, j) += a(i, k) * b(k, j);
  return result;
}

Matrix transposed(const Matrix& a) {
  Matrix result(a.columns, a.rows);
  for (int i = 0; i < a.rows; ++i)
    for (int j = 0; j < a.columns; ++j) result(j, i) = a(i, j);
  return result;
}

Matrix change_of_order(const ReferenceElement& from, const ReferenceElement& to) {
  if (to.order > from.order) return from.interpolation(to.barycentric);
  return product(to.inverse_mass, product(transposed(to.interpolation(from.barycentric)), from.mass));
}

}  // namespace

Transfer::Transfer(const SavedGeometry& saved, const Mesh& mesh, const std::string& place)
    : mesh_(mesh), saved_order_(saved.order) {
  const std::int64_t elements = std::ssize(saved.corners) / (saved.dimension * (saved.dimension + 1));
  if (saved.dimension != mesh.dimension() || elements != mesh.element_count())
    throw InputError(complaint(
        place,
        fmt::format("the checkpoint is of another mesh: {} elements in {}-D there, and {} in {}-D here",
                    elements, saved.dimension, mesh.element_count(), mesh.dimension()),
        kUseItsMesh));
  const std::vector<Turn> turns = all_turns(saved.dimension);
  for (const Turn& turn : turns) numberings_.push_back(number_nodes(saved, turn, place));
  for (std::int64_t e = 0; e < elements; ++e)
    numbering_of_element_.push_back(find_turn(saved, mesh, e, turns, place));
}

std::vector<double> Transfer::operator()(std::span<const double> saved, int order) const {
  const ReferenceElement& from = reference_element(mesh_.dimension(), saved_order_);
  const ReferenceElement& to = reference_element(mesh_.dimension(), order);
  const Matrix change = &from == &to ? Matrix() : change_of_order(from, to);
  Matrix element(from.nodes, static_cast<int>(std::ssize(saved) / mesh_.element_count() / from.nodes));
  std::vector<double> values;
  values.reserve(saved.size() / from.nodes * to.nodes);
  for (std::int64_t e = 0; e < mesh_.element_count(); ++e) {
    const std::span row = saved.subspan(mesh_.original_index(e) * element.values.size());
    const std::vector<int>& numbers = numberings_[numbering_of_element_[e]];
    for (int node = 0; node < from.nodes; ++node)
      std::copy_n(&row[numbers[node] * element.columns], element.columns, &element(node, 0));
    std::ranges::copy(&from == &to ? element.values : product(change, element).values,
                      std::back_inserter(values));
  }
  return values;
}

}  // namespace opflow
