#include <opflow/io/grid/sampling.hpp>

#include <map>
#include <numeric>

#include <fmt/ranges.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/blocks.hpp>

namespace opflow {
namespace {

using namespace points;
using Sampling = DataSource::Sampling;

struct Range {
  double least, most;
};

/// Draws the values towards their mean until all lie in the range, as Zhang and Shu's limiter does.
void limit(std::vector<double>& values, double mean, const Range& range) {
  const auto [least, most] = range;
  const auto [low, high] = std::ranges::minmax(values);
  const double share = std::min(low < least ? (mean - least) / (mean - low) : 1,
                                high > most ? (most - mean) / (high - mean) : 1);
  for (double& value : values) value = std::clamp(mean + share * (value - mean), least, most);
}

std::vector<double> times(const Matrix& a, const std::vector<double>& x) {
  std::vector<double> product(a.rows);
  for (std::size_t i = 0; i < product.size(); ++i)
    product[i] = std::inner_product(x.begin(), x.end(), &a.values[i * x.size()], 0.0);
  return product;
}

/// For the elements of one shape, on one thread.
class Sampler {
 public:
  Sampler(const Grid& grid, const Mesh& mesh, const ReferenceElement& element, const DataSource& source)
      : grid_(grid), mesh_(mesh), element_(element), source_(source), to_nodes_(map_to(element.points)) {}

  /// By node, or one for the element.
  std::vector<double> values_on(std::int64_t element, int entry) {
    const std::vector<Point> shape = shape_points(mesh_, element);
    std::vector<Point> nodes = placed(to_nodes_, shape);
    if (source_.sampling == Sampling::Nearest) {
      constexpr double kInset = 1e-6;  // So that a step on a face is on the same side for all its nodes.
      const Point centre = points::mean(shape);
      for (Point& node : nodes) node = node + kInset * (centre - node);
    }
    std::vector<double> values = at(nodes, entry);
    if (source_.sampling == Sampling::Linear || source_.sampling == Sampling::Nearest) return values;

    // The nodes may miss what lies between them. This rule has about a point for each cell, or two if that is
    // cheap.
    const int cells = cells_across(Bounds(shape)), points = mesh_.dimension() < 3 ? 2 * cells : cells;
    const int degree = std::min(2 * std::max(points, element_.order), Domain::kMaxQuadrature);
    const VolumeGrid& fine = volume_grid(element_, degree);
    if (!to_points_.contains(degree)) to_points_.emplace(degree, map_to(fine.rule.points));
    const std::vector<double> found = at(placed(to_points_.at(degree), shape), entry);
    const Range range{std::min(std::ranges::min(found), std::ranges::min(values)),
                      std::max(std::ranges::max(found), std::ranges::max(values))};
    const double mean =
        std::clamp(std::inner_product(found.begin(), found.end(), fine.rule.weights.begin(), 0.0),
                   range.least, range.most);
    if (source_.sampling == Sampling::Mean) return {mean};

    if (cells <= element_.order) return values;
    values = times(fine.projection, found);
    limit(values, mean, range);
    return values;
  }

 private:
  Matrix map_to(const Matrix& points) const {
    return lattice_interpolation(element_.shape, mesh_.geometric_order(), points);
  }

  static std::vector<Point> placed(const Matrix& map, const std::vector<Point>& shape) {
    std::vector<Point> points(map.rows);
    for (int i = 0; i < map.rows; ++i)
      for (int k = 0; k < map.columns; ++k) points[i] = points[i] + map(i, k) * shape[k];
    return points;
  }

  int cells_across(const Bounds& bounds) const {
    constexpr double kRounding = 1e-6;
    double most = 0;
    for (int axis = 0; axis < 3; ++axis)
      most = std::max(most, bounds.extent()[axis] / grid_.window.spacing[axis]);
    return static_cast<int>(std::ceil(most - kRounding));
  }

  std::vector<double> at(const std::vector<Point>& points, int entry) const {
    std::vector<double> values;
    values.reserve(points.size());
    for (const Point& point : points)
      if (!std::isfinite(values.emplace_back(grid_.at(point, entry, source_.sampling == Sampling::Nearest))))
        throw InputError(source_.file.string(),
                         fmt::format("the grid has a NaN or an infinity next to the mesh's point ({:g})",
                                     fmt::join(std::span(point).first(mesh_.dimension()), ", ")),
                         "fill in the samples in and next to the mesh, and check the axes");
    return values;
  }

  const Grid& grid_;
  const Mesh& mesh_;
  const ReferenceElement& element_;
  const DataSource& source_;
  // From an element's shape_points(). The latter goes by the degree of a rule.
  Matrix to_nodes_;
  std::map<int, Matrix> to_points_;
};

}  // namespace

std::vector<double> sample(const Grid& grid, const Mesh& mesh, int order, const DataSource& source) {
  constexpr int kGrain = 4096;
  const int entries = grid.shape.size();
  std::vector<double> all;
  for (const ElementBlock& block : mesh.blocks()) {
    const ReferenceElement& element = reference_element(block.shape, order);
    const std::size_t first = all.size(), points = source.sampling == Sampling::Mean ? 1 : element.nodes;
    all.resize(first + points * entries * block.size());
    parallel_for((block.size() + kGrain - 1) / kGrain, [&](std::int64_t batch) {
      Sampler sampler(grid, mesh, element, source);
      for (std::int64_t e = batch * kGrain; e < std::min<std::int64_t>((batch + 1) * kGrain, block.size());
           ++e)
        for (int entry = 0; entry < entries; ++entry) {
          const std::vector<double> values = sampler.values_on(block.first + e, entry);
          for (std::size_t i = 0; i < points; ++i)
            all[first + (e * points + i) * entries + entry] = values[i];
        }
    });
  }
  return all;
}

}  // namespace opflow
