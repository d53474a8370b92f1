#include <opflow/backends/opencl/axis_products.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/backends/opencl/levels.hpp>
#include <opflow/backends/opencl/partners.hpp>
#include <opflow/core/element/kronecker.hpp>

namespace opflow::opencl {
namespace {

bool is_identity(const Matrix& a) { return a == identity_matrix(a.rows); }

class Factoring {
 public:
  explicit Factoring(const KernelJob& job)
      : element_(job.element), result_{job.kernel, nodes_by_axis(element_)} {
    for (int face = 0; face < element_.faces; ++face)
      if (axis_of_face(element_, face) == std::ssize(result_.first_faces))
        result_.first_faces.push_back(face);
  }

  std::optional<FactoredKernel> take() {
    std::map<Id, Id> sums;
    for (const Id id : graph_.cone(result_.kernel.roots())) {
      if (graph_[id].kind == Kind::Partner) factor_selection(graph_[id].matrices[0]);
      if (graph_[id].kind != Kind::Product) continue;
      const kernel::Value product = graph_[id];
      Parts parts;
      for (std::size_t i = 0; i < product.operands.size(); ++i)
        if (const Operand term{parts, product, product.operands[i]}; !add(term, product.matrices[i]))
          return std::nullopt;
      Id sum = graph_.constant(0.0, product.dtype);
      for (const auto& [axis, part] : parts) sum = graph_.add(sum, graph_.insert(part));
      if (sum != id) sums[id] = sum;
    }
    for (kernel::Kernel::Output& output : result_.kernel.outputs)
      output.values = graph_.substitute(output.values, sums);
    if (!keeps_partners_on_lines(result_)) return std::nullopt;
    return std::move(result_);
  }

 private:
  /// Products by their axis. The one for grids comes last.
  using Parts = std::map<int, kernel::Value>;
  /// An operand, and the product whose parts it is to join.
  struct Operand {
    void join(int axis, int matrix) const {
      const kernel::Value empty{.kind = Kind::Product, .dtype = product.dtype, .extent = product.extent};
      kernel::Value& part = parts.try_emplace(axis, empty).first->second;
      part.matrices.push_back(matrix);
      part.operands.push_back(value);
    }

    Parts& parts;
    const kernel::Value& product;
    Id value;
  };
  /// A matrix of the graph that stands for a factor of another, by its axis.
  using Along = std::map<int, int>;

  int along(int matrix, int axis, Matrix entries) {
    kernel::ElementMatrix factor = graph_.matrix(matrix);
    factor.name += fmt::format(" along {}", axis);
    const int index = graph_.add_matrix(factor);
    const bool is_line = sizes_[axis] == sizes_.back();
    result_.factors.insert({index, {is_line ? std::optional(axis) : std::nullopt, std::move(entries)}});
    return index;
  }

  /// The factors that are not the identity, which apply one after another.
  std::optional<Along> factor_on_nodes(int matrix) {
    const auto factors = kronecker_factors(*graph_.matrix(matrix).entries, sizes_, sizes_);
    if (!factors) return std::nullopt;
    Along found;
    for (int axis = 0; axis < std::ssize(sizes_); ++axis)
      if (!is_identity((*factors)[axis]) || (found.empty() && axis == result_.last_axis()))
        found[axis] = along(matrix, axis, (*factors)[axis]);
    return found;
  }

  /// It moves along one axis.
  void factor_selection(int matrix) {
    if (result_.factors.contains(matrix)) return;
    const int factor = factor_on_nodes(matrix)->begin()->second;
    result_.factors.emplace(matrix, result_.factors.at(factor));
  }

  /// The lifts of each axis' faces, which add up. Each must leave the other axes alone.
  std::optional<Along> factor_lift(int matrix) {
    const Matrix& lift = *graph_.matrix(matrix).entries;
    std::map<int, Matrix> by_axis;
    for (int face = 0; face < element_.faces; ++face) {
      const int axis = axis_of_face(element_, face);
      Matrix block(lift.rows, element_.by_face[face].points.rows);
      for (int row = 0; row < block.rows; ++row)
        for (int i = 0; i < block.columns; ++i) block(row, i) = lift(row, face * element_.nodes_per_face + i);
      std::vector<int> columns = sizes_;
      columns[axis] = block.columns * sizes_[axis] / element_.nodes;
      Matrix factor(sizes_[axis], columns[axis]);
      if (block != Matrix(block.rows, block.columns)) {
        const auto factors = kronecker_factors(block, sizes_, columns);
        if (!factors || std::ranges::count_if(*factors, is_identity) < result_.last_axis())
          return std::nullopt;
        factor = (*factors)[axis];
      }
      by_axis[axis] = side_by_side(by_axis[axis], factor);
    }
    Along found;
    for (const auto& [axis, entries] : by_axis)
      if (entries != Matrix(entries.rows, entries.columns)) found[axis] = along(matrix, axis, entries);
    return found;
  }

  /// Gives each face's block of a lift the rows of that face's own nodes, once for each layer of nodes behind
  /// the face, and puts all blocks below one another.
  Matrix stacked_by_face(const Matrix& lift) const {
    const int points = lift.columns / element_.faces, length = sizes_[0];
    Matrix stacked(element_.faces * element_.nodes, points);
    for (int face = 0, stride = 1; face < element_.faces; stride *= face++ % 2 ? length : 1)
      for (int node = 0; node < element_.nodes; ++node) {
        const int depth = node / stride % length, on_face = node % stride + node / (stride * length) * stride;
        const int row = (depth * element_.faces + face) * element_.nodes_per_face + on_face;
        for (int i = 0; i < points; ++i) stacked(row, i) = lift(node, face * points + i);
      }
    return stacked;
  }

  /// It stays one matrix of the graph.
  std::optional<Along> factor_on_grid(int matrix, Extent result) {
    if (!element_.shape.is_tensor()) return std::nullopt;
    const auto size = [&](Extent extent) {
      return degree_of(extent) ? points_along(extent, element_) : sizes_[0];
    };
    const Extent operand = graph_.matrix(matrix).extent;
    const Matrix& entries = *graph_.matrix(matrix).entries;
    const bool is_lift = on_faces(operand) && !on_faces(result);
    std::vector<int> rows(element_.dimension - on_faces(result), size(result)),
        columns(rows.size(), size(operand));
    if (is_lift) std::tie(rows.back(), columns.back()) = std::pair(sizes_[0] * element_.faces, 1);
    auto within = kronecker_factors(is_lift ? stacked_by_face(entries) : entries, rows, columns);
    if (!within) return std::nullopt;

    Matrix across = on_faces(result) ? Matrix() : within->back();
    if (is_lift) std::tie(across.rows, across.columns) = std::pair(sizes_[0], element_.faces);
    within->resize(element_.dimension - 1);
    result_.factors.try_emplace(matrix, std::nullopt, std::move(across), std::move(*within));
    return Along{{element_.dimension, matrix}};
  }

  bool add(Operand term, int matrix) {
    const Extent columns = graph_.matrix(matrix).extent, rows = term.product.extent;
    const auto [known, is_new] = known_.try_emplace(matrix);
    if (is_new)
      known->second = degree_of(columns) || degree_of(rows) ? factor_on_grid(matrix, rows)
                      : on_faces(columns)                   ? factor_lift(matrix)
                                                            : factor_on_nodes(matrix);
    if (!known->second) return false;
    for (const auto& [axis, factor] : *known->second) {
      if (on_faces(columns) || axis == known->second->rbegin()->first) {
        term.join(axis, factor);
        continue;
      }
      Parts inner;
      Operand{inner, term.product, term.value}.join(axis, factor);
      term.value = graph_.insert(inner.at(axis));
    }
    return true;
  }

  const ReferenceElement& element_;
  FactoredKernel result_;
  const std::vector<int>& sizes_ = result_.sizes;
  kernel::Graph& graph_ = result_.kernel.graph;
  std::map<int, std::optional<Along>> known_;
};

}  // namespace

Matrix side_by_side(const Matrix& a, const Matrix& b) {
  Matrix both(b.rows, a.columns + b.columns);
  for (int row = 0; row < both.rows; ++row)
    for (int column = 0; column < both.columns; ++column)
      both(row, column) = column < a.columns ? a(row, column) : b(row, column - a.columns);
  return both;
}

std::optional<FactoredKernel> factor_products(const KernelJob& job) {
  const kernel::Graph& graph = job.kernel.graph;
  const auto is_product = [&](Id id) { return graph[id].kind == Kind::Product; };
  if (nodes_by_axis(job.element).empty() || product_rows(job.kernel) != Extent::Node ||
      std::ranges::none_of(graph.cone(job.kernel.roots()), is_product))
    return std::nullopt;
  return Factoring(job).take();
}

int points_along(Extent grid, const ReferenceElement& element) {
  const int points = point_count(with_degree(Extent::VolumeGrid, degree_of(grid)), element);
  return static_cast<int>(std::lround(std::pow(points, 1.0 / element.dimension)));
}

}  // namespace opflow::opencl
