#include <opflow/backends/opencl/lane_products.hpp>

#include <cmath>
#include <utility>

#include <opflow/backends/opencl/row_tiles.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/element/lattice.hpp>

namespace opflow::opencl {
namespace {

/// A butterfly is bound by its stores.
constexpr double kCyclesToMixPoint = 1;
/// The choice changes the order of sums, so it is made for one kind of core and is the same on all.
constexpr int kRegisters = 16;

const Matrix& points_of_first_face(Extent extent, const ReferenceElement& element) {
  const int degree = kernel::degree_of(extent);
  return degree ? face_grid(element, degree).by_face[0].rule.points : element.by_face[0].points;
}

/// Those on faces are moved towards their face's middle, which tells apart those on an edge. Padding is NaN.
Matrix distinct_points(Extent extent, const ReferenceElement& element) {
  Matrix points = kernel::points_of(extent, element);
  const int per_face = points.rows / element.faces;
  for (int face = 0; on_faces(extent) && face < element.faces; ++face) {
    const int vertices = element.shape.face(face).vertices();
    const Matrix middle = opflow::points_on_face(element.shape, face, Matrix(1, vertices, 1.0 / vertices));
    const int unpadded = kernel::points_on_face(extent, element, face);
    for (int i = 0; i < per_face; ++i)
      for (int k = 0; k < points.columns; ++k) {
        double& weight = points(face * per_face + i, k);
        weight = i < unpadded ? (weight + middle(0, k)) / 2 : std::nan("");
      }
  }
  return points;
}

/// For `count` points of the extent, which may be those of one face. Null if there is none.
const ParityBasis* basis_on(Extent extent, int count, const ReferenceElement& element) {
  static Memo<std::tuple<const ReferenceElement*, Extent, int>, ParityBasis> built;
  const ParityBasis& basis = built.get({&element, extent, count}, [&] {
    if (within(extent, Extent::Face)) return ParityBasis();
    return on_faces(extent) && count != kernel::point_count(extent, element)
               ? parity_basis(element.shape.face(0), points_of_first_face(extent, element))
               : parity_basis(element.shape, distinct_points(extent, element));
  });
  return std::ssize(basis.parities) == count ? &basis : nullptr;
}

/// Such a matrix gives small values all their digits, whatever their neighbours. Butterflies would not.
bool only_picks(const Matrix& matrix) {
  return std::ranges::count_if(matrix.values, [](double entry) { return entry != 0; }) <= 2 * matrix.rows;
}

bool is_scatter(const kernel::Graph& graph, const kernel::Value& product) {
  return product.extent == Extent::Node && product.matrices.size() == 1 &&
         scatter_targets(graph.matrix(product.matrices[0]));
}

void count_tiles(LaneProducts& arranged) {
  for (const LaneProducts::Batch& batch : arranged.batches)
    arranged.cycles +=
        choose_tiling(batch.matrices, static_cast<int>(batch.products.size()), kRegisters).cycles;
}

std::optional<LaneProducts> by_parities(LaneProducts arranged, const kernel::Graph& graph, const Level& level,
                                        const ReferenceElement& element) {
  const auto count_butterflies = [&](const ParityBasis& basis, std::size_t arrays) {
    arranged.cycles += kCyclesToMixPoint * static_cast<double>(basis.parities.size() * arrays);
  };
  for (LaneProducts::Batch& batch : arranged.batches) {
    const kernel::Value& product = graph[batch.products[0]];
    batch.rows = basis_on(product.extent, batch.matrices[0].rows, element);
    for (std::size_t m = 0; m < batch.matrices.size(); ++m) {
      Matrix& matrix = batch.matrices[m];
      const Extent extent = graph.matrix(product.matrices[m]).extent;
      const ParityBasis* columns = arranged.columns[extent] = basis_on(extent, matrix.columns, element);
      if (!batch.rows || !columns || only_picks(matrix)) return std::nullopt;
      matrix = between_butterflies(matrix, *batch.rows, *columns);
    }
    count_butterflies(*batch.rows, batch.products.size());
  }
  for (const auto& [extent, basis] : arranged.columns)
    count_butterflies(*basis, level.operands_on(extent).size());
  return arranged;
}

/// Writes products in terms of matrices that each change all parities in one way.
class ParitySplitter {
 public:
  ParitySplitter(kernel::Graph& graph, const ReferenceElement& element) : graph_(graph), element_(element) {}

  Id split(const kernel::Value& product) {
    return product.matrices.size() == 1 ? sum_of_products(product) : product_of_sums(product);
  }

 private:
  /// Factors, by matrix.
  using Parts = std::map<int, double>;

  Id times(double factor, Id value) {
    return graph_.multiply(graph_.constant(factor, graph_[value].dtype), value);
  }

  /// The parts of a lone derivative also serve those along the other axes.
  Id sum_of_products(const kernel::Value& product) {
    Id sum = graph_.constant(0.0, product.dtype);
    for (const auto& [matrix, factor] : parts_of(product.matrices[0]))
      sum = graph_.add(sum, times(factor, product_of(product, {{matrix, product.operands[0]}})));
    return sum;
  }

  Id product_of_sums(const kernel::Value& product) {
    std::map<int, Id> operands;
    for (std::size_t m = 0; m < product.matrices.size(); ++m)
      for (const auto& [matrix, factor] : parts_of(product.matrices[m])) {
        const Id term = times(factor, product.operands[m]);
        if (const auto [sum, is_first] = operands.try_emplace(matrix, term); !is_first)
          sum->second = graph_.add(sum->second, term);
      }
    return product_of(product, operands);
  }

  Id product_of(kernel::Value product, const std::map<int, Id>& operands) {
    product.matrices = mapped(operands, [](const auto& term) { return term.first; });
    product.operands = mapped(operands, [](const auto& term) { return term.second; });
    return graph_.insert(std::move(product));
  }

  const Parts& parts_of(int index) {
    const auto [entry, is_new] = parts_.try_emplace(index);
    if (!is_new) return entry->second;
    const kernel::ElementMatrix whole = graph_.matrix(index);
    const ParityBasis *rows = basis_on(Extent::Node, whole.entries->rows, element_),
                      *columns = basis_on(whole.extent, whole.entries->columns, element_);
    const std::vector<Matrix> parts = rows && columns && !only_picks(*whole.entries)
                                          ? parity_parts(*whole.entries, *rows, *columns)
                                          : std::vector{*whole.entries};
    for (const Matrix& part : parts) {
      const auto [matrix, factor] = as_multiple(parts.size() == 1 ? *whole.entries : part, whole.extent);
      entry->second[matrix] = factor;
    }
    return entry->second;
  }

  std::pair<int, double> as_multiple(const Matrix& part, Extent extent) {
    for (const int unit : units_)
      if (const auto factor = multiple_of(part, *graph_.matrix(unit).entries);
          factor && graph_.matrix(unit).extent == extent)
        return {unit, *factor};
    const std::string name = "parity part " + std::to_string(units_.size());
    return {units_.emplace_back(graph_.add_matrix({name, extent, {}, std::make_shared<Matrix>(part)})), 1};
  }

  kernel::Graph& graph_;
  const ReferenceElement& element_;
  std::map<int, Parts> parts_;
  std::vector<int> units_;
};

}  // namespace

LaneProducts arrange_products(const kernel::Graph& graph, const Level& level,
                              const ReferenceElement& element) {
  std::map<std::vector<int>, std::vector<Id>> by_matrices;
  for (const Id product : level.products) by_matrices[graph[product].matrices].push_back(product);
  LaneProducts plain;
  for (const auto& [matrices, products] : by_matrices)
    plain.batches.push_back({products, mapped(matrices, [&](int m) { return *graph.matrix(m).entries; })});

  std::optional<LaneProducts> mixed = by_parities(plain, graph, level, element);
  count_tiles(plain);
  if (mixed) count_tiles(*mixed);
  return mixed && mixed->cycles < plain.cycles ? *std::move(mixed) : std::move(plain);
}

std::optional<std::vector<int>> scatter_targets(const kernel::ElementMatrix& matrix) {
  if (matrix.extent != Extent::FaceNode) return std::nullopt;
  const Matrix& entries = *matrix.entries;
  std::vector<int> targets(entries.columns, -1);
  for (int row = 0; row < entries.rows; ++row)
    for (int column = 0; column < entries.columns; ++column)
      if (entries(row, column) != 0 &&
          (entries(row, column) != 1 || std::exchange(targets[column], row) >= 0))
        return std::nullopt;
  return targets;
}

kernel::Kernel split_off_scatters(kernel::Kernel kernel) {
  kernel::Graph& graph = kernel.graph;
  std::map<Id, Id> sums;
  for (const Id id : graph.cone(kernel.roots())) {
    kernel::Value rest = graph[id], scatter = rest;
    if (rest.kind != Kind::Product || rest.extent != Extent::Node || rest.operands.size() == 1) continue;
    for (std::size_t i = 0; i < rest.operands.size() && !sums.contains(id); ++i) {
      if (!scatter_targets(graph.matrix(rest.matrices[i]))) continue;
      scatter.matrices = {rest.matrices[i]};
      scatter.operands = {std::exchange(rest.operands[i], graph.constant(0.0, rest.dtype))};
      const Id others = graph.insert(rest);
      sums[id] = graph.add(others, graph.insert(scatter));
    }
  }
  if (sums.empty()) return kernel;
  for (kernel::Kernel::Output& output : kernel.outputs) output.values = graph.substitute(output.values, sums);
  return kernel;
}

std::vector<Id> take_scatters(const kernel::Graph& graph, Level& level) {
  std::vector<Id> scatters, others;
  for (const Id id : level.products) (is_scatter(graph, graph[id]) ? scatters : others).push_back(id);
  if (!scatters.empty()) level = products_under(graph, others);
  return scatters;
}

kernel::Kernel split_by_parity(const kernel::Kernel& kernel, const ReferenceElement& element) {
  kernel::Kernel split = kernel;
  ParitySplitter splitter(split.graph, element);
  std::map<Id, Id> replacements;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (kernel.graph[id].kind == Kind::Product && kernel.graph[id].extent == Extent::Node &&
        !is_scatter(kernel.graph, kernel.graph[id]))
      replacements[id] = splitter.split(kernel.graph[id]);
  for (kernel::Kernel::Output& output : split.outputs)
    output.values = split.graph.substitute(output.values, replacements);

  const auto cycles = [&](const kernel::Kernel& form) {
    double sum = 0;
    for (Level& level : product_levels(form)) {
      take_scatters(form.graph, level);
      sum += arrange_products(form.graph, level, element).cycles;
    }
    return sum;
  };
  return cycles(split) < cycles(kernel) ? split : kernel;
}

}  // namespace opflow::opencl
