#include <opflow/solver/change_order.hpp>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/scheduler/conversion.hpp>

namespace opflow {

std::vector<Matrix> order_matrices(const Mesh& mesh, int from, int to) {
  const ElementShape shape = mesh.shape();
  const int degree = from + to + shape.jacobian_degree(mesh.geometric_order());
  const ReferenceElement &source = reference_element(shape, from), &target = reference_element(shape, to);
  if (to > from) return {transposed(source.interpolation(target.points))};
  const VolumeGrid &fine = volume_grid(source, degree), &coarse = volume_grid(target, degree);
  const CurvedMap map(shape, mesh.geometric_order(), fine.rule.points);
  std::vector<Matrix> matrices(mesh.curved_count() + 1, transposed(coarse.projection * fine.interpolation));
  parallel_for(mesh.curved_count(), [&](std::int64_t e) {
    std::vector<double> weights = fine.rule.weights;
    for (int i = 0; i < map.size(); ++i) weights[i] *= map.at(mesh.curved_nodes(e), i).measure;
    const Matrix tests = transposed(scale_rows(weights, coarse.interpolation));
    matrices[e] = transposed(solve_positive(tests * coarse.interpolation, tests * fine.interpolation));
  });
  return matrices;
}

std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to) {
  if (from == to || values.empty()) return values;
  std::vector<Matrix> matrices = order_matrices(mesh, from, to);
  const int nodes = matrices[0].rows, new_nodes = matrices[0].columns,
            entries = static_cast<int>(std::ssize(values) / mesh.element_count() / nodes);
  std::vector<double> changed(values.size() / nodes * new_nodes);
  convert({Indexing::plain(DType::Float64, nodes, entries),
           Indexing::plain(DType::Float64, new_nodes, entries),
           mesh.element_count(),
           {},
           std::move(matrices)},
          values.data(), changed.data());
  return changed;
}

}  // namespace opflow
