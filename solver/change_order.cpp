#include <opflow/solver/change_order.hpp>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/scheduler/conversion.hpp>

namespace opflow {

std::vector<Matrix> order_matrices(const Mesh& mesh, int block_number, int from, int to) {
  const ElementBlock& block = mesh.blocks()[block_number];
  const ElementShape shape = block.shape;
  const int degree = from + to + shape.jacobian_degree(mesh.geometric_order());
  const ReferenceElement &source = element_of(mesh, shape, from), &target = element_of(mesh, shape, to);
  if (to > from) return {transposed(source.interpolation(target.points))};
  const VolumeGrid &fine = volume_grid(source, degree), &coarse = volume_grid(target, degree);
  const CurvedMap map(shape, mesh.geometric_order(), fine.rule.points);
  std::vector<Matrix> matrices(block.curved() + 1, transposed(coarse.projection * fine.interpolation));
  parallel_for(block.curved(), [&](std::int64_t e) {
    std::vector<double> weights = fine.rule.weights;
    for (int i = 0; i < map.size(); ++i) weights[i] *= map.measure(mesh.map_nodes(block.first + e), i);
    const Matrix tests = transposed(scale_rows(weights, coarse.interpolation));
    matrices[e] = transposed(solve_positive(tests * coarse.interpolation, tests * fine.interpolation));
  });
  return matrices;
}

std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to) {
  if (from == to || values.empty()) return values;
  const int entries = static_cast<int>(std::ssize(values) / count_nodes(mesh, from));
  std::vector<double> changed(count_nodes(mesh, to) * entries);
  std::int64_t read = 0, written = 0;
  for (int b = 0; const ElementBlock& block : mesh.blocks()) {
    const Conversion conversion{.from = Indexing::plain(DType::Float64, block.shape.nodes(from), entries),
                                .to = Indexing::plain(DType::Float64, block.shape.nodes(to), entries),
                                .elements = block.size(),
                                .matrices = order_matrices(mesh, b++, from, to)};
    convert(conversion, values.data() + read, changed.data() + written);
    read += conversion.elements * conversion.from.stride;
    written += conversion.elements * conversion.to.stride;
  }
  return changed;
}

}  // namespace opflow
