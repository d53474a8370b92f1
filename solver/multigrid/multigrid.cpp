// The finest level forms no matrix. Its smoother is the sum of two Jacobi steps: on the elements' nodes for
// the jumps, and on the continuous nodes for what the penalty would hide from that. Flat elements add an
// exact solve along each stack. The next level is the continuous space of order 1, which is coarsened
// algebraically.
#include <opflow/solver/multigrid/multigrid.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/colouring.hpp>
#include <opflow/solver/multigrid/level.hpp>
#include <opflow/solver/multigrid/spectral_radius.hpp>
#include <opflow/solver/multigrid/transfers.hpp>
#include <opflow/solver/noise.hpp>
#include <opflow/solver/sparse/block_lu.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

constexpr const char* kLevelX = "(level x)";
constexpr const char* kLevelB = "(level b)";
constexpr const char* kDiagonal = "(diagonal)";

constexpr int kLeastDegree = 3;
/// It gives the stacks about the radius that the two Jacobi steps have elsewhere.
constexpr double kStackWeight = 1.7;

LinearSystem weak_form_of(LinearSystem system, bool is_strong) {
  system = system.local_part();
  if (is_strong) system.linear = [strong = system.linear](const Expr& x) { return mass(strong(x)); };
  return system;
}

/// The names that have a boundary condition. Where those lie inside the mesh, the solution jumps.
std::vector<std::string> conditioned_names(const LinearSystem& system) {
  const Expr image = system.linear(input(kLevelX));
  std::vector<std::string> names;
  for (const Expr& e : postorder({&image, 1}))
    if (e.op() == Op::Condition) names.push_back(e.attribute().name());
  return names;
}

/// A constant in each entry, and the rotations of each vector field, which cost an elastic body no energy.
std::vector<std::vector<double>> smooth_vectors(const Packing& packing, const std::vector<Point>& vertices) {
  const int entries = packing.size(), dimension = packing.discretization().mesh().dimension();
  std::vector<std::vector<double>> smooth;
  const auto add = [&](const auto& fill) {
    std::vector<double>& vector = smooth.emplace_back(vertices.size() * entries);
    for (std::size_t v = 0; v < vertices.size(); ++v) fill(&vector[v * entries], vertices[v]);
  };
  for (int entry = 0; entry < entries; ++entry) add([&](double* values, const Point&) { values[entry] = 1; });
  for (int first = 0; const auto& [name, shape] : packing.fields()) {
    for (int i = 0; shape.rank() == 1 && shape.size() == dimension && i < dimension; ++i)
      for (int j = 0; j < i; ++j)
        add([&](double* values, const Point& at) {
          values[first + i] = at[j] - vertices[0][j];
          values[first + j] = vertices[0][i] - at[i];
        });
    first += shape.size();
  }
  return smooth;
}

class Multigrid : public Preconditioner, private Level {
 public:
  Multigrid(const LinearSystem& system, bool is_strong)
      : system_(weak_form_of(system, is_strong)),
        packing_(system_.packing),
        ranks_(system_.dg().mesh().communicator()),
        algebra_(system_.dg()),
        layout_(packing_),
        space_(system_.dg(), conditioned_names(system_)),
        transfers_(algebra_, layout_, space_, packing_),
        zeros_(algebra_.upload(std::vector<double>(layout_.size()))),
        residual_(
            system_.routine({{"r", input(kLevelB) - system_.linear(input(kLevelX))}}, {kLevelB, kLevelX})),
        probe_(probe_routine()),
        find_radius_(system_, layout_) {
    if (is_strong) weaken_ = system_.routine({{"b", mass(input(kLevelB))}}, {kLevelB});
    if (std::vector<Chain> flat = stacks(system_.dg().mesh()); sum_over_ranks(ranks_, std::ssize(flat)) > 0)
      stacks_.emplace(system_, std::move(flat), system_.depth(), BlockLu::Fill::All);
    // This keeps the iterations from growing with the order.
    degree_ = std::max(kLeastDegree, system_.dg().order()) + (stacks_ ? 1 : 0);
  }

  void update(const Fields& given) override {
    given_ = given;
    const std::vector<double> weights = find_weights();
    if (stacks_) stacks_->update(given);
    radius_ = estimate_radius(weights);
    SparseMatrix matrix = vertex_matrix();
    pin_free_levels(matrix, packing_.size(), 1e4 * epsilon(algebra_.dtype()));
    ranks_.agree([&] {
      coarse_ = algebraic_levels(
          algebra_, coarsen(std::move(matrix), packing_.size(), smooth_vectors(packing_, space_.vertices)));
    });
  }

  Field operator()(const Field& residual) const override {
    const Field b = weaken_ ? (*weaken_)({{kLevelB, residual}})["b"] : residual;
    return layout_.field(cycle(PackedLayout::vector(b), nullptr));
  }

 private:
  DeviceVector residual(const DeviceVector& b, const DeviceVector& x) const override {
    return PackedLayout::vector(
        residual_(merged(given_, {{kLevelB, layout_.field(b)}, {kLevelX, layout_.field(x)}}))["r"]);
  }

  DeviceVector relax(const DeviceAlgebra::Term& first, const DeviceAlgebra::Term& second, double factor,
                     const DeviceVector& r) const override {
    const DeviceVector sum = algebra_.combine(layout_.size(),
                                              {first,
                                               second,
                                               weights_,
                                               {factor, r},
                                               transfers_.picks(),
                                               {factor, transfers_.to_nodes(r, node_weights_)}},
                                              second.vector);
    return stacks_ ? stacks_->solve(r, sum, factor * kStackWeight) : sum;
  }

  DeviceVector corrected(const DeviceVector& x, const DeviceVector& r) const override {
    return transfers_.add_from_vertices(x, coarse_->cycle(transfers_.to_vertices(r), nullptr));
  }

  Routine probe_routine() const {
    const Expr is_chosen = ProbeNumbers::is_chosen();
    const Expr image = system_.linear(stored(cast(is_chosen, packing_.dtype()), "unit"));
    return system_.routine({{kDiagonal, where(is_chosen, image, input(kDiagonal))}}, {kDiagonal},
                           ProbeNumbers::inputs(packing_));
  }

  /// Each unknown's response to the unit vectors that have its number.
  Field own_responses(const Field& numbers, std::int64_t count) const {
    Field found = layout_.field(zeros_);
    for (std::int64_t chosen = 0; chosen < count; ++chosen)
      found = probe_(merged(given_, {{kDiagonal, found},
                                     {ProbeNumbers::kNumbers, numbers},
                                     {ProbeNumbers::kChosen, static_cast<double>(chosen)}}))[kDiagonal];
    return found;
  }

  /// The reciprocals of a diagonal, which diffusion gives one sign in each entry.
  std::vector<double> weights_from(std::vector<double> diagonal) const {
    ranks_.agree([&] {
      const std::size_t entries = packing_.size();
      for (std::size_t i = 0; i < diagonal.size(); ++i)
        if (!std::isnormal(diagonal[i]) || (diagonal[i] > 0) != (diagonal[i % entries] > 0))
          throw InputError(current_place(),
                           fmt::format("multigrid needs an elliptic equation, and that of '{}' is not",
                                       packing_.field_of(static_cast<int>(i % entries))),
                           algebra_.dtype() == DType::Float32
                               ? "compute in float64, or take another preconditioner"
                               : "let the preconditioner be chosen automatically");
    });
    for (double& value : diagonal) value = 1 / value;
    return diagonal;
  }

  /// The sums over all elements at each continuous node.
  std::vector<double> at_nodes(const Field& field) const {
    return algebra_.download(transfers_.to_nodes(PackedLayout::vector(field)),
                             space_.nodes * packing_.size());
  }

  /// Of both Jacobi steps. It gives those of the elements' nodes, as they would be without stacks.
  std::vector<double> find_weights() {
    const Discretization& dg = system_.dg();
    const int entries = packing_.size();
    const auto classes = colour(dg.mesh(), system_.depth());
    const ProbeNumbers probes(packing_, classes);
    std::vector<double> weights =
        weights_from(own_responses(probes.numbers, std::ssize(classes) * probes.per_colour).values());
    std::vector<double> numbers;
    numbers.reserve(weights.size());
    for (const std::int64_t node : space_.node_of)
      for (int entry = 0; entry < entries; ++entry) numbers.push_back(space_.colours[node] * entries + entry);
    std::vector<double> node_weights = weights_from(
        at_nodes(own_responses(dg.field(numbers, packing_.type()), space_.colour_count * entries)));

    // In stacks, either step would only raise the radius.
    std::vector<double> outside = weights;
    if (stacks_) {
      for (const Chain& stack : stacks_->chains())
        for (const std::int64_t e : stack)
          std::fill(outside.begin() + dg.first_node(e) * entries,
                    outside.begin() + dg.first_node(e + 1) * entries, 0);
      std::ranges::transform(node_weights, at_nodes(dg.field(outside, packing_.type())), node_weights.begin(),
                             [](double weight, double others) { return others == 0 ? 0 : weight; });
    }
    weights_ = PackedLayout::vector(dg.field(outside, packing_.type()));
    node_weights_ = algebra_.upload(node_weights);
    return weights;
  }

  double estimate_radius(const std::vector<double>& weights) const {
    const auto start = [&] {
      std::vector<double> values = noise_like(system_.dg(), layout_.field(zeros_), 1);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] *= std::sqrt(std::abs(weights[i]));
      return PackedLayout::vector(system_.dg().field(values, packing_.type()));
    };
    return find_radius_(
        {[&](const DeviceVector& v) { return residual(zeros_, v); },
         [&](const auto& first, const auto& second, const auto& r) { return relax(first, second, -1, r); }},
        start);
  }

  /// Galerkin's, by colouring. Between continuous functions all terms on inner faces cancel, so only the
  /// vertices of one element are coupled.
  SparseMatrix vertex_matrix() const {
    const SparseMatrix& neighbours = space_.neighbours;
    const int entries = packing_.size();
    SparseMatrix matrix{.columns = neighbours.rows * entries};
    for (std::int64_t row = 0; row < matrix.columns; ++row, end_row(matrix))
      for (const std::int64_t other : columns_in(neighbours, row / entries))
        for (int entry = 0; entry < entries; ++entry) append(matrix, other * entries + entry, 0);
    std::vector<int> colours(neighbours.rows, -1);
    const int count = colour_columns(neighbours, colours) * entries;
    std::vector<int> probe_of(matrix.rows);
    for (std::int64_t i = 0; i < matrix.rows; ++i) probe_of[i] = colours[i / entries] * entries + i % entries;
    std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> answers(count);
    for (std::int64_t row = 0; row < matrix.rows; ++row)
      for (std::int64_t k = matrix.row_starts[row]; k < matrix.row_starts[row + 1]; ++k)
        answers[probe_of[matrix.column_indices[k]]].emplace_back(row, k);
    std::vector<double> unit(matrix.rows);
    for (int probe = 0; probe < count; ++probe) {
      std::ranges::transform(probe_of, unit.begin(), [&](int own) { return own == probe ? -1.0 : 0.0; });
      const DeviceVector r = residual(zeros_, transfers_.from_vertices(algebra_.upload(unit), zeros_));
      const std::vector<double> image = algebra_.download(transfers_.to_vertices(r), matrix.rows);
      for (const auto& [row, k] : answers[probe]) matrix.values[k] = image[row];
    }
    // Ranks add in different orders, and must not coarsen differently for that.
    if (ranks_.size() > 1) matrix.values = broadcast(ranks_, matrix.values);
    return matrix;
  }

  LinearSystem system_;
  const Packing& packing_;
  Communicator ranks_;
  DeviceAlgebra algebra_;
  PackedLayout layout_;
  ContinuousSpace space_;
  Transfers transfers_;
  DeviceVector zeros_;
  Routine residual_, probe_;
  SpectralRadius find_radius_;
  std::optional<Routine> weaken_;
  std::optional<BlockLu> stacks_;

  Fields given_;
  DeviceVector weights_, node_weights_;
  std::unique_ptr<Level> coarse_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_multigrid(const LinearSystem& system, bool is_strong) {
  return std::make_unique<Multigrid>(system, is_strong);
}

}  // namespace opflow
