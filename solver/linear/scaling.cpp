#include <opflow/solver/linear/scaling.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/LU>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/symmetry.hpp>

namespace opflow {
namespace {

constexpr const char* kSizes = "(sizes)";
constexpr const char* kShares = "(shares)";
constexpr const char* kRowWeights = "(row weights)";

/// Without zeros. If all are, the first exceeds the second.
std::pair<double, double> range_of(const PerEntry& sizes) {
  std::pair range(HUGE_VAL, 0.0);
  for (const double size : sizes)
    if (size > 0) range = {std::min(range.first, size), std::max(range.second, size)};
  return range;
}

/// Powers of two around 1, so that they round nothing and overflow late. All are 1 if they hardly differ.
PerEntry centred(PerEntry sizes) {
  const bool is_needed = are_disparate(sizes);
  const auto [least, largest] = range_of(sizes);
  for (double& size : sizes)
    size = is_needed && size > 0
               ? std::ldexp(1.0, std::ilogb(size) - (std::ilogb(least) + std::ilogb(largest)) / 2)
               : 1;
  return sizes;
}

PerEntry row_sizes(const std::vector<PerEntry>& couplings, const PerEntry& sizes) {
  return mapped(couplings, [&](const PerEntry& row) {
    return std::inner_product(row.begin(), row.end(), sizes.begin(), 0.0);
  });
}

/// Weights under which each entry has the same energy, so that CG serves them all at once. Entries that may
/// be coupled symmetrically get one weight, which keeps them so.
PerEntry shares_of(const Scaling& scaling, const std::vector<PerEntry>& couplings) {
  constexpr double kSymmetric = 100;
  const std::size_t count = scaling.sizes.size();
  PerEntry shares(count);
  std::ranges::transform(scaling.weights, scaling.sizes, shares.begin(), std::divides());
  if (scaling.is_even()) return shares;
  for (std::size_t round = 1; round < count; ++round)
    for (std::size_t i = 0; i < count; ++i)
      for (std::size_t j = 0; j < count; ++j)
        if (couplings[i][j] < kSymmetric * couplings[j][i] && couplings[j][i] < kSymmetric * couplings[i][j])
          shares[i] = std::min(shares[i], shares[j]);
  return shares;
}

Scaling by_entry(const KrylovSpace& space, const PerEntry& sizes, const PerEntry& rows,
                 bool is_preconditioned, const std::vector<PerEntry>& couplings) {
  Scaling scaling{is_preconditioned  ? Weighing::ByPreconditioner
                  : sizes.size() > 1 ? Weighing::ByEntry
                                     : Weighing::None,
                  sizes};
  for (const double row : centred(rows)) scaling.weights.push_back(1 / row);
  if (sizes.size() == 1) return scaling;
  const PerEntry shares = shares_of(scaling, couplings);
  PerEntry before, after;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    before.push_back(std::sqrt(sizes[i] * scaling.weights[i] / shares[i]));
    after.push_back(before[i] * shares[i]);
  }
  scaling.arguments = {{kSizes, space.packing.factor(sizes)},
                       {kShares, space.packing.factor(shares)},
                       {kRowWeights, space.packing.factor(scaling.weights)},
                       {SymmetryTest::kBefore, space.packing.factor(before)},
                       {SymmetryTest::kAfter, space.packing.factor(after)}};
  return scaling;
}

}  // namespace

bool Scaling::is_even() const {
  return contrast <= kLeastContrast && !are_disparate(sizes) && !are_disparate(weights);
}

KrylovSpace scaled(KrylovSpace space, Weighing weighing) {
  const Packing& packing = space.packing;
  const auto argument = [&](const char* name, const Domain& domain = Domain::scalar()) {
    space.arguments.emplace(name, placeholder(space.dg(), packing.factor_type(domain)));
    return input(name);
  };
  if (packing.size() > 1) {
    space.sizes = argument(kSizes);
    space.shares = argument(kShares);
  }
  switch (weighing) {
    case Weighing::None: break;
    case Weighing::ByEntry:
      space.weigh = [weights = argument(kRowWeights)](const Expr& r) { return weights * r; };
      break;
    case Weighing::ByNode:
      space.weigh = [weights = argument(kRowWeights, packing.domain()), space](const Expr& r) {
        return weights * weak_form(space, r);
      };
      break;
    case Weighing::ByPreconditioner:
      space.weigh = [sizes = space.sizes](const Expr& preconditioned) { return preconditioned / sizes; };
      break;
  }
  return space;
}

Scaling even_scaling(const KrylovSpace& space, bool is_preconditioned) {
  const PerEntry ones(space.packing.size(), 1);
  return by_entry(space, ones, ones, is_preconditioned, {});
}

Scaling scaling_by_sizes(const KrylovSpace& space, const PerEntry& sizes, bool is_preconditioned,
                         Survey& survey) {
  return by_entry(space, centred(sizes), sizes, is_preconditioned, survey.couplings());
}

Scaling scaling_by_survey(const KrylovSpace& space, const PerEntry& sizes, bool is_preconditioned,
                          Survey& survey) {
  const PerEntry units = centred(sizes), rows = row_sizes(survey.couplings(), units);
  Scaling scaling = by_entry(space, units, rows, is_preconditioned, survey.couplings());
  const Survey::Rows& nodes = survey.rows(units);
  scaling.contrast = nodes.contrast;
  if (is_preconditioned) return scaling;
  if (nodes.contrast > kLeastContrast) {
    scaling.weighing = Weighing::ByNode;
    scaling.arguments.insert_or_assign(kRowWeights, nodes.reciprocals);
    return scaling;
  }
  scaling.norm = 0;
  for (std::size_t i = 0; i < rows.size(); ++i)
    scaling.norm = std::max(scaling.norm, scaling.weights[i] * rows[i]);
  return scaling;
}

bool are_disparate(const PerEntry& sizes) {
  constexpr double kAlike = 1e3;
  const auto [least, largest] = range_of(sizes);
  return largest > kAlike * least && std::isfinite(largest);
}

PerEntry sizes_from_data(const PerEntry& data, Survey& survey) {
  const std::vector<PerEntry>& couplings = survey.couplings();
  const auto count = std::ssize(data);
  PerEntry sizes(count, 1);
  // Pivoting is sound once the rows are scaled for the answer, so the first answers only serve that.
  for (int round = 0; round < 3; ++round) {
    const PerEntry rows = row_sizes(couplings, sizes);
    Eigen::MatrixXd matrix(count, count);
    Eigen::VectorXd rhs(count);
    for (Eigen::Index i = 0; i < count; ++i) {
      rhs(i) = data[i] / rows[i];
      for (Eigen::Index j = 0; j < count; ++j) matrix(i, j) = couplings[i][j] * sizes[j] / rows[i];
    }
    // The signs are not known, so nothing may cancel.
    const Eigen::VectorXd found = matrix.partialPivLu().inverse().cwiseAbs() * rhs;
    if (!found.allFinite()) return PerEntry(count);
    for (Eigen::Index j = 0; j < count; ++j)
      if (found(j) > 0 || round == 2) sizes[j] *= found(j);
  }
  // A source drives a field that much further than boundary data of the same size do.
  const auto [least, largest] = range_of(sizes);
  return largest > survey.ordinary_condition() * least ? sizes : PerEntry(count);
}

PerEntry induced_sizes(const std::vector<PerEntry>& couplings, const PerEntry& sizes) {
  PerEntry induced(sizes.size(), HUGE_VAL);
  for (std::size_t j = 0; j < sizes.size(); ++j) {
    PerEntry others = sizes;
    others[j] = 0;
    const PerEntry rows = row_sizes(couplings, others);
    for (std::size_t i = 0; i < rows.size(); ++i)
      if (couplings[i][j] > 0) induced[j] = std::min(induced[j], rows[i] / couplings[i][j]);
    if (!std::isfinite(induced[j])) induced[j] = 0;
  }
  return induced;
}

}  // namespace opflow
