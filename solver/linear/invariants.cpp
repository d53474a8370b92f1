#include <opflow/solver/linear/invariants.hpp>

#include <Eigen/LU>

namespace opflow {
namespace {

/// Of an entry's size: large beside rounding, but it keeps a density or a pressure positive.
constexpr double kDisturbance = 1e-3;

/// Sinkhorn's factors for the rows and the columns, after which each adds up to about 1.
std::pair<Eigen::VectorXd, Eigen::VectorXd> even_factors(const Eigen::MatrixXd& sizes) {
  const auto inverse = [](double sum) { return sum > 0 ? 1 / sum : 1; };
  Eigen::VectorXd rows, columns = Eigen::VectorXd::Ones(sizes.cols());
  for (int round = 0; round < 30; ++round) {
    rows = (sizes * columns).unaryExpr(inverse);
    columns = (sizes.transpose() * rows).unaryExpr(inverse);
  }
  return {rows, columns};
}

}  // namespace

Invariants find_invariants(Survey& survey, const std::function<Field(const Field&)>& rates,
                           const PerEntry& peaks, const PerEntry& sizes, DType precision) {
  const int entries = static_cast<int>(sizes.size());
  const PerEntry none(entries);
  const Survey::Means base = survey.means(rates(survey.constant(none)));
  const std::vector<PerEntry>& couplings = survey.couplings();
  Eigen::VectorXd terms = Eigen::VectorXd::Map(base.magnitude.data(), entries);
  for (int i = 0; i < entries; ++i)
    for (int j = 0; j < entries; ++j) terms(i) += couplings[i][j] * peaks[j];

  // How the mean rates answer to a level and to noise in each entry, and how much of that may be rounding.
  Eigen::MatrixXd answers(entries, 2 * entries), rounding(entries, 2 * entries);
  for (int sample = 0; sample < 2 * entries; ++sample) {
    const int j = sample / 2;
    PerEntry amplitude = none;
    amplitude[j] = kDisturbance * sizes[j];
    const Survey::Means found =
        survey.means(rates(sample % 2 == 0 ? survey.constant(amplitude) : survey.trial(amplitude, none, 0)));
    for (int i = 0; i < entries; ++i) {
      answers(i, sample) = found.net[i] - base.net[i];
      rounding(i, sample) =
          4 * epsilon(precision) * (terms(i) + couplings[i][j] * amplitude[j] + found.magnitude[i]);
    }
  }
  if (!answers.allFinite()) return {};
  const auto [rows, columns] = even_factors(rounding);
  Eigen::FullPivLU<Eigen::MatrixXd> factors((rows.asDiagonal() * answers * columns.asDiagonal()).transpose());
  factors.setThreshold(factors.maxPivot() > 0 ? 2 / factors.maxPivot() : 1);
  Invariants found{static_cast<int>(factors.dimensionOfKernel())};
  if (found.count == 0) return found;
  const Eigen::MatrixXd weights = (rows.asDiagonal() * factors.kernel()).transpose();
  const Eigen::VectorXd slack =
      1e-6 * Eigen::VectorXd::Map(base.magnitude.data(), entries) + 4 * epsilon(precision) * terms;
  found.drifts =
      ((weights * Eigen::VectorXd::Map(base.net.data(), entries)).cwiseAbs() - weights.cwiseAbs() * slack)
          .maxCoeff() > 0;
  return found;
}

}  // namespace opflow
