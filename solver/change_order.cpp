#include <opflow/solver/change_order.hpp>

#include <algorithm>

#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {

std::vector<double> change_order(const Mesh& mesh, std::vector<double> values, int from, int to) {
  if (from == to || values.empty()) return values;
  const int d = mesh.dimension(), degree = from + to + d * (mesh.geometric_order() - 1);
  const ReferenceElement &source = reference_element(d, from), &target = reference_element(d, to);
  const VolumeGrid &fine = volume_grid(source, degree), &coarse = volume_grid(target, degree);
  const Matrix straight =
      to > from ? source.interpolation(target.barycentric) : coarse.projection * fine.interpolation;
  const CurvedMap map(d, mesh.geometric_order(), fine.rule.points);
  const auto project_curved = [&](std::int64_t e, const Matrix& element) {
    std::vector<double> weights = fine.rule.weights;
    for (int i = 0; i < map.size(); ++i) weights[i] *= map.at(mesh.curved_nodes(e), i).measure;
    const Matrix tests = transposed(scale_rows(weights, coarse.interpolation));
    return solve_positive(tests * coarse.interpolation, tests * (fine.interpolation * element));
  };

  Matrix element(source.nodes, static_cast<int>(std::ssize(values) / mesh.element_count() / source.nodes));
  std::vector<double> changed;
  changed.reserve(values.size() / source.nodes * target.nodes);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    std::copy_n(&values[e * element.values.size()], element.values.size(), element.values.begin());
    const Matrix result =
        to < from && e < mesh.curved_count() ? project_curved(e, element) : straight * element;
    changed.insert(changed.end(), result.values.begin(), result.values.end());
  }
  return changed;
}

}  // namespace opflow
