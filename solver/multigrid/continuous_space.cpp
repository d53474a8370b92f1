#include <opflow/solver/multigrid/continuous_space.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/element/neighbours.hpp>
#include <opflow/core/mesh/mesh_data.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

using Indices = std::vector<std::int64_t>;

Indices sorted_set(Indices values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::int64_t position_in(const Indices& set, std::int64_t member) {
  return std::ranges::lower_bound(set, member) - set.begin();
}

/// Collective. The rows of all ranks, for a pattern whose columns all number alike.
SparseMatrix rows_of_all_ranks(const Communicator& ranks, const SparseMatrix& own) {
  SparseMatrix all{.columns = own.columns};
  const std::vector<Indices> starts = all_gather_lists(ranks, own.row_starts);
  for (int rank = 0; const Indices& columns : all_gather_lists(ranks, own.column_indices)) {
    for (const std::int64_t end : std::span(starts[rank++]).subspan(1))
      all.row_starts.push_back(std::ssize(all.column_indices) + end);
    all.column_indices.insert(all.column_indices.end(), columns.begin(), columns.end());
  }
  all.rows = std::ssize(all.row_starts) - 1;
  return all;
}

/// Finds the nodes of elements that lie at one point. Their *label* is the least of their numbers through
/// all ranks.
class Gluing {
 public:
  Gluing(const Discretization& dg, const std::vector<std::string>& cuts)
      : dg_(dg), space_(space_of(dg)), parents_(dg.node_count()) {
    const Mesh& mesh = dg.mesh();
    std::vector<bool> is_cut(space_.links.size());
    for (const std::vector<Group>* side : {&mesh.interfaces(), &mesh.data().interface_backs})
      for (const Group& group : *side)
        if (std::ranges::count(cuts, group.name) > 0)
          for (const std::int64_t face : group.members) is_cut[face] = true;
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const Space::Block& block : space_.blocks) glue(block, is_cut);
    for (std::int64_t& parent : parents_) parent = parents_[parent];  // A parent precedes its children.
  }

  /// Fills in the numbers of the nodes, and gives their labels.
  Indices number(ContinuousSpace& space) const {
    const Indices labels = agreed_labels();
    Indices by_node;
    std::map<std::int64_t, std::int64_t> on_rim;
    for (const auto& [node, ghost_node] : contacts_) on_rim[labels[parents_[node]]] = -1;
    space.node_of.resize(parents_.size());
    for (std::int64_t i = 0; i < std::ssize(parents_); ++i) {
      std::int64_t& node = space.node_of[i] = space.node_of[parents_[i]];
      if (parents_[i] != i) continue;
      // Two of this rank's elements may meet only through those of others.
      const auto rim = on_rim.find(labels[i]);
      node = rim != on_rim.end() && rim->second >= 0 ? rim->second : space.nodes++;
      if (rim != on_rim.end()) rim->second = node;
      if (node == std::ssize(by_node)) by_node.push_back(labels[i]);
    }
    for (const Indices& others :
         all_gather_lists(space_.ranks, mapped(on_rim, [](auto& rim) { return rim.first; }))) {
      Indices& shared = space.shared_nodes.emplace_back();
      for (const std::int64_t label : others)
        if (on_rim.contains(label)) shared.push_back(on_rim.at(label));
    }
    space.shared_nodes[space_.ranks.rank()].clear();
    return by_node;
  }

 private:
  std::int64_t root(std::int64_t node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  void glue(const Space::Block& block, const std::vector<bool>& is_cut) {
    const ReferenceElement& own = block.element;
    const std::int64_t elements = dg_.mesh().element_count(), most = space_.most_nodes();
    const auto meetings =
        mapped(space_.blocks, [&](const Space::Block& other) { return meeting_nodes(own, other.element); });
    for (std::int64_t e = block.first; e < block.first + block.elements; ++e)
      for (int face = 0; face < own.faces; ++face) {
        const Link& link = space_.links[e * space_.faces_per_element + face];
        if (link.element < e || is_cut[e * space_.faces_per_element + face]) continue;
        const int other = space_.block_of(link.element);
        const std::vector<int>& there =
            meetings[other][link.face * space_.blocks[other].element.orientations + link.orientation];
        const bool is_ghost = link.element >= elements;
        const std::int64_t first = dg_.first_node(e), first_there = is_ghost
                                                                        ? (link.element - elements) * most
                                                                        : dg_.first_node(link.element);
        for (int i = 0; i < own.by_face[face].points.rows; ++i) {
          const std::int64_t here = first + own.face_nodes[face][i];
          if (is_ghost) {
            contacts_.emplace_back(here, first_there + there[i]);
            continue;
          }
          const std::int64_t a = root(here), b = root(first_there + there[i]);
          parents_[std::max(a, b)] = std::min(a, b);
        }
      }
  }

  /// Right at the roots. A label passes one rank in a round.
  Indices agreed_labels() const {
    const Indices counts = space_.ranks.all_gather(dg_.node_count());
    Indices labels(parents_.size());
    std::iota(labels.begin(), labels.end(),
              std::accumulate(counts.begin(), counts.begin() + space_.ranks.rank(), std::int64_t{0}));
    for (std::int64_t changes = 1; sum_over_ranks(space_.ranks, std::exchange(changes, 0)) > 0;) {
      const auto ghosts = ghost_numbers(dg_.mesh(), space_.most_nodes(), [&](std::int64_t e, auto numbers) {
        for (int i = 0; i < dg_.nodes_per_element(e); ++i)
          numbers[i] = labels[parents_[dg_.first_node(e) + i]];
      });
      for (const auto& [node, ghost_node] : contacts_)
        if (const auto other = static_cast<std::int64_t>(ghosts[ghost_node]);
            other < labels[parents_[node]]) {
          labels[parents_[node]] = other;
          ++changes;
        }
    }
    return labels;
  }

  const Discretization& dg_;
  const Space& space_;
  Indices parents_;
  /// A node, and the position of its twin among the nodes of all ghosts.
  std::vector<std::pair<std::int64_t, std::int64_t>> contacts_;
};

/// All ranks colour all shared nodes alike, and then each its others.
void colour_nodes(ContinuousSpace& space, const Discretization& dg, const Indices& labels) {
  const Communicator& ranks = dg.mesh().communicator();
  std::vector<bool> is_shared(space.nodes);
  for (const Indices& shared : space.shared_nodes)
    for (const std::int64_t node : shared) is_shared[node] = true;
  SparseMatrix elements{
      .rows = dg.mesh().element_count(), .columns = space.nodes, .column_indices = space.node_of};
  SparseMatrix rims;
  for (std::int64_t e = 0; e < elements.rows; ++e) {
    elements.row_starts.push_back(dg.first_node(e + 1));
    for (const std::int64_t node : columns_in(elements, e))
      if (is_shared[node]) rims.column_indices.push_back(labels[node]);
    if (std::ssize(rims.column_indices) > rims.row_starts.back()) end_row(rims);
  }
  rims = rows_of_all_ranks(ranks, rims);
  const Indices rim_labels = sorted_set(rims.column_indices);
  for (std::int64_t& column : rims.column_indices) column = position_in(rim_labels, column);
  rims.columns = std::ssize(rim_labels);
  std::vector<int> rim_colours(rims.columns, -1);
  colour_columns(rims, rim_colours);
  space.colours.assign(space.nodes, -1);
  for (std::int64_t node = 0; node < space.nodes; ++node)
    if (is_shared[node]) space.colours[node] = rim_colours[position_in(rim_labels, labels[node])];
  space.colour_count = std::ranges::max(ranks.all_gather(colour_columns(elements, space.colours)));
}

/// Elements × nodes: the node at each vertex of an element, in its order.
SparseMatrix corner_nodes(const ContinuousSpace& space, const Discretization& dg) {
  SparseMatrix corners{.columns = space.nodes};
  for (const Space::Block& block : space_of(dg).blocks) {
    const Matrix& points = block.element.points;
    std::vector<int> nearest(points.columns);
    for (int node = 0; node < points.rows; ++node)
      for (int k = 0; k < points.columns; ++k)
        if (points(node, k) > points(nearest[k], k)) nearest[k] = node;
    for (std::int64_t e = block.first; e < block.first + block.elements; ++e, end_row(corners))
      for (const int node : nearest) corners.column_indices.push_back(space.node_of[dg.first_node(e) + node]);
  }
  return corners;
}

/// Gives elements × vertices.
SparseMatrix number_vertices(ContinuousSpace& space, const Discretization& dg, const Indices& labels) {
  const Communicator& ranks = dg.mesh().communicator();
  SparseMatrix corners = corner_nodes(space, dg);
  Indices own_labels, own_vertex(space.nodes, -1);
  std::vector<Point> own_points;
  for (std::int64_t e = 0; e < corners.rows; ++e)
    for (int k = 0; k < dg.mesh().vertex_count(e); ++k)
      if (const std::int64_t node = columns_in(corners, e)[k]; own_vertex[node] < 0) {
        own_vertex[node] = std::ssize(own_labels);
        own_labels.push_back(labels[node]);
        own_points.push_back(dg.mesh().vertex(e, k));
      }
  space.vertices_on = all_gather_lists(ranks, own_labels);
  Indices all;
  for (const Indices& some : space.vertices_on) all.insert(all.end(), some.begin(), some.end());
  all = sorted_set(std::move(all));
  space.vertices.resize(all.size());
  for (int rank = 0; const std::vector<Point>& points : all_gather_lists(ranks, own_points))
    for (auto point = points.begin(); std::int64_t& vertex : space.vertices_on[rank++])
      space.vertices[vertex = position_in(all, vertex)] = *point++;
  corners.columns = std::ssize(all);
  for (std::int64_t& column : corners.column_indices)
    column = space.vertices_on[ranks.rank()][own_vertex[column]];
  return corners;
}

/// Nodes have their numbers in the order in which the elements first have them.
SparseMatrix vertex_functions(const ContinuousSpace& space, const Discretization& dg,
                              const SparseMatrix& corners) {
  SparseMatrix weights{.columns = corners.columns};
  auto node = space.node_of.begin();
  for (const Space::Block& block : space_of(dg).blocks)
    for (std::int64_t e = block.first; e < block.first + block.elements; ++e)
      for (int i = 0; i < block.element.nodes; ++i) {
        if (*node++ != weights.rows) continue;
        for (int k = 0; k < block.element.points.columns; ++k)
          if (const double weight = block.element.points(i, k); weight != 0)
            append(weights, columns_in(corners, e)[k], weight);
        end_row(weights);
      }
  return weights;
}

SparseMatrix columns_that_meet(const SparseMatrix& pattern) {
  const SparseMatrix rows_of = transposed(pattern);
  SparseMatrix meeting{.columns = pattern.columns};
  Indices seen_from(pattern.columns, -1);
  for (std::int64_t column = 0; column < pattern.columns; ++column, end_row(meeting)) {
    for (const std::int64_t row : columns_in(rows_of, column))
      for (const std::int64_t other : columns_in(pattern, row))
        if (std::exchange(seen_from[other], column) != column) meeting.column_indices.push_back(other);
    std::sort(meeting.column_indices.begin() + meeting.row_starts.back(), meeting.column_indices.end());
  }
  return meeting;
}

}  // namespace

ContinuousSpace::ContinuousSpace(const Discretization& dg, const std::vector<std::string>& cuts) {
  const Indices labels = Gluing(dg, cuts).number(*this);
  colour_nodes(*this, dg, labels);
  const SparseMatrix corners = number_vertices(*this, dg, labels);
  interpolation = vertex_functions(*this, dg, corners);
  neighbours = columns_that_meet(rows_of_all_ranks(dg.mesh().communicator(), corners));
}

int colour_columns(const SparseMatrix& pattern, std::vector<int>& colours) {
  const SparseMatrix rows_of = transposed(pattern);
  // Those with the most rivals choose first.
  std::map<std::size_t, Indices, std::greater<>> by_rows;
  for (std::int64_t column = 0; column < pattern.columns; ++column)
    if (colours[column] < 0) by_rows[columns_in(rows_of, column).size()].push_back(column);
  // A round hands out as many colours as a word has bits, and a row's word tells which of them it has.
  constexpr int kInRound = 64;
  for (int first = 0; std::ranges::count(colours, -1) > 0; first += kInRound) {
    std::vector<std::uint64_t> taken(pattern.rows);
    const auto take = [&](std::int64_t column) {
      for (const std::int64_t row : columns_in(rows_of, column))
        taken[row] |= std::uint64_t{1} << (colours[column] - first);
    };
    for (std::int64_t column = 0; column < pattern.columns; ++column)
      if (colours[column] >= first && colours[column] < first + kInRound) take(column);
    for (const auto& [count, columns] : by_rows)
      for (const std::int64_t column : columns) {
        if (colours[column] >= 0) continue;
        std::uint64_t of_rivals = 0;
        for (const std::int64_t row : columns_in(rows_of, column)) of_rivals |= taken[row];
        if (std::countr_one(of_rivals) == kInRound) continue;
        colours[column] = first + std::countr_one(of_rivals);
        take(column);
      }
  }
  return colours.empty() ? 0 : std::ranges::max(colours) + 1;
}

}  // namespace opflow
