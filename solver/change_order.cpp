#include <opflow/solver/change_order.hpp>

#include <functional>
#include <numeric>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

/// Gives a rule's weights on a curved element.
class CurvedRule {
 public:
  CurvedRule(const Mesh& mesh, ElementShape shape, const Quadrature& rule)
      : mesh_(mesh), rule_(rule), map_(shape, mesh.geometric_order(), rule.points) {}

  std::vector<double> operator()(std::int64_t element) const {
    std::vector<double> weights = rule_.weights;
    for (int i = 0; i < map_.size(); ++i) weights[i] *= map_.measure(mesh_.map_nodes(element), i);
    return weights;
  }

 private:
  const Mesh& mesh_;
  const Quadrature& rule_;
  CurvedMap map_;
};

/// Gives a column: the exact integral of each basis function over a curved element.
std::function<Matrix(std::int64_t)> basis_integrals(const Mesh& mesh, const ReferenceElement& element) {
  const VolumeGrid& grid =
      volume_grid(element, element.order + element.shape.jacobian_degree(mesh.geometric_order()));
  return [rule = CurvedRule(mesh, element.shape, grid.rule),
          basis = transposed(grid.interpolation)](std::int64_t e) {
    Matrix weights(basis.columns, 1);
    weights.values = rule(e);
    return basis * weights;
  };
}

/// For each curved element and each of its nodes: the mean that `projection` loses of the node's basis
/// function. It is exact even for collocation, so that a field which the lower order can hold stays as it is.
std::vector<double> lost_means(const Mesh& mesh, const ElementBlock& block, const ReferenceElement& source,
                               const ReferenceElement& target, const Matrix& projection) {
  const auto fine_integrals = basis_integrals(mesh, source), coarse_integrals = basis_integrals(mesh, target);
  std::vector<double> means(std::int64_t{block.curved()} * source.nodes);
  parallel_for(block.curved(), [&](std::int64_t i) {
    const Matrix fine = fine_integrals(block.first + i), coarse = coarse_integrals(block.first + i);
    const Matrix kept = projection * coarse;
    const double measure = std::reduce(fine.values.begin(), fine.values.end());
    for (int j = 0; j < source.nodes; ++j) means[i * source.nodes + j] = (fine(j, 0) - kept(j, 0)) / measure;
  });
  return means;
}

}  // namespace

void add_order_change(Conversion& conversion, const Mesh& mesh, int block_number, int from, int to) {
  const ElementBlock& block = mesh.blocks()[block_number];
  const ElementShape shape = block.shape;
  const ReferenceElement &source = element_of(mesh, shape, from), &target = element_of(mesh, shape, to);
  if (to > from) {
    conversion.matrices = {transposed(source.interpolation(target.points))};
    return;
  }
  const bool has_own = block.any_curved && !shape.is_tensor();
  const int degree = from + to + (has_own ? shape.jacobian_degree(mesh.geometric_order()) : 0);
  const VolumeGrid &fine = volume_grid(source, degree), &coarse = volume_grid(target, degree);
  const Matrix projection = transposed(coarse.projection * fine.interpolation);
  conversion.matrices.assign(has_own ? block.curved() + 1 : 1, projection);
  if (block.curved() == 0) return;
  if (!has_own) {
    conversion.shifts = lost_means(mesh, block, source, target, projection);
    return;
  }
  const CurvedRule rule(mesh, shape, fine.rule);
  parallel_for(block.curved(), [&](std::int64_t i) {
    const Matrix tests = transposed(scale_rows(rule(block.first + i), coarse.interpolation));
    conversion.matrices[i] =
        transposed(solve_positive(tests * coarse.interpolation, tests * fine.interpolation));
  });
}

std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to) {
  if (from == to || values.empty()) return values;
  const int entries = static_cast<int>(std::ssize(values) / count_nodes(mesh, from));
  std::vector<double> changed(count_nodes(mesh, to) * entries);
  std::int64_t read = 0, written = 0;
  for (int b = 0; const ElementBlock& block : mesh.blocks()) {
    Conversion conversion{Indexing::plain(DType::Float64, block.shape.nodes(from), entries),
                          Indexing::plain(DType::Float64, block.shape.nodes(to), entries), block.size()};
    add_order_change(conversion, mesh, b++, from, to);
    convert(conversion, values.data() + read, changed.data() + written);
    read += conversion.elements * conversion.from.stride;
    written += conversion.elements * conversion.to.stride;
  }
  return changed;
}

}  // namespace opflow
