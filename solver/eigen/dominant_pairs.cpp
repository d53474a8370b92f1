// One Krylov space holds only one vector of a multiple eigenvalue. So the search is repeated beside what it
// has found, from a new start, until that gives nothing nearer.
#include <opflow/solver/eigen/dominant_pairs.hpp>

#include <algorithm>
#include <random>

#include <Eigen/Eigenvalues>
#include <Spectra/GenEigsSolver.h>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

using Complex = std::complex<double>;

constexpr int kMostRestarts = 100, kSpareVectors = 20;
/// Enough to tell whether an eigenvalue is wanted.
constexpr double kRoughly = 1e-3;
/// Beside an eigenvalue that is so much larger, one has lost too many digits.
constexpr double kWidestRange = 1e3;

/// An invariant subspace, and the operator on the rest of the space. Spectra takes only real operators, and
/// sees a complex one as that on pairs of reals, whose eigenvalues are its own and their conjugates.
class Deflated {
 public:
  using Scalar = double;

  explicit Deflated(const HostOperator& op) : op_(op), basis_(op.size, 0), images_(op.size, 0) {}

  Eigen::Index rows() const { return op_.size * (op_.is_complex ? 2 : 1); }
  Eigen::Index cols() const { return rows(); }
  Eigen::Index found() const { return basis_.cols(); }
  void perform_op(const double* in, double* out) const {
    std::ranges::copy(as_reals(outside(image_of(outside(from_reals(in))))), out);
  }

  /// Adds what is new in a vector of reals.
  void add(const Eigen::VectorXd& reals, double least_length) {
    const Eigen::VectorXcd rest = outside(outside(from_reals(reals.data())));
    if (!(rest.norm() > least_length)) return;
    for (Eigen::MatrixXcd* matrix : {&basis_, &images_})
      matrix->conservativeResize(op_.size, matrix->cols() + 1);
    basis_.rightCols(1) = rest.normalized();
    images_.rightCols(1) = image_of(basis_.rightCols(1));
  }

  /// Rayleigh and Ritz's.
  std::vector<Eigenpair> pairs() const {
    const Eigen::ComplexEigenSolver<Eigen::MatrixXcd> small(basis_.adjoint() * images_);
    std::vector<Eigenpair> all;
    for (Eigen::Index k = 0; k < found(); ++k) {
      const Eigen::VectorXcd vector = basis_ * small.eigenvectors().col(k);
      all.push_back({small.eigenvalues()(k), {vector.begin(), vector.end()}});
    }
    return all;
  }

 private:
  Eigen::VectorXcd from_reals(const double* reals) const {
    Eigen::VectorXcd vector(op_.size);
    for (Eigen::Index i = 0; i < op_.size; ++i)
      vector(i) = op_.is_complex ? Complex(reals[2 * i], reals[2 * i + 1]) : reals[i];
    return vector;
  }

  std::vector<double> as_reals(const Eigen::VectorXcd& vector) const {
    std::vector<double> reals;
    reals.reserve(rows());
    for (const Complex& value : vector) {
      reals.push_back(value.real());
      if (op_.is_complex) reals.push_back(value.imag());
    }
    return reals;
  }

  Eigen::VectorXcd image_of(const Eigen::VectorXcd& vector) const {
    return from_reals(op_.apply(as_reals(vector)).data());
  }
  Eigen::VectorXcd outside(const Eigen::VectorXcd& vector) const {
    return vector - basis_ * (basis_.adjoint() * vector);
  }

  const HostOperator& op_;
  /// Orthonormal, and real if the operator is.
  Eigen::MatrixXcd basis_;
  Eigen::MatrixXcd images_;
};

struct Round {
  Eigen::VectorXcd values;
  Eigen::MatrixXcd vectors;
};

/// Those that converge, the largest first.
Round arnoldi(Deflated& op, Eigen::Index wanted, double tolerance, std::mt19937& random) {
  Spectra::GenEigsSolver<Deflated> solver(op, wanted, 2 * wanted + kSpareVectors);
  Eigen::VectorXd start(op.rows()), smoothed(op.rows());
  for (double& value : start) value = static_cast<double>(random()) / 0x1p31 - 1;
  op.perform_op(start.data(), smoothed.data());
  solver.init(smoothed.data());
  solver.compute(Spectra::SortRule::LargestMagn, kMostRestarts, tolerance);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace

std::vector<Eigenpair> dominant_pairs(const HostOperator& op, int count,
                                      const std::function<double(Complex)>& distance) {
  Deflated rest(op);
  std::vector<Eigenpair> pairs;
  std::mt19937 random(count);
  const int parts = op.is_complex ? 2 : 1;
  for (bool is_complete = false; !is_complete;) {
    const Eigen::Index known = rest.found(), wanted = parts * std::max<Eigen::Index>(count - known, 2) + 1;
    if (2 * wanted + kSpareVectors + parts * known >= rest.rows()) {
      for (Eigen::Index i = 0; i < rest.rows(); i += parts)
        rest.add(Eigen::VectorXd::Unit(rest.rows(), i), 1e-6);
      is_complete = true;
    } else {
      if (known >= count) {
        const double farthest = distance(pairs[count - 1].value);
        const Round look = arnoldi(rest, parts, kRoughly, random);
        // It may see either of two conjugates, and one that ties with the farthest is not needed.
        if (std::ranges::none_of(look.values, [&](Complex value) {
              return std::min(distance(value), distance(std::conj(value))) <
                     (1 - kRoughly / 10) * farthest - 1e-6 / std::abs(value);
            }))
          break;
      }
      const auto [values, vectors] = arnoldi(rest, wanted, op.accuracy, random);
      for (Eigen::Index k = 0; k < values.size() && std::abs(values(0)) < kWidestRange * std::abs(values(k));
           ++k)
        for (const Eigen::VectorXd& part : {vectors.col(k).real().eval(), vectors.col(k).imag().eval()})
          rest.add(part, std::cbrt(op.accuracy));
      if (rest.found() == known)
        throw RunError(
            current_place(),
            fmt::format("only {} of {} eigenvalues could be told from the others, which lie about as near",
                        std::min<Eigen::Index>(known, count - 1), count),
            "look nearer to those that you want, or ask for fewer");
    }
    pairs = rest.pairs();
    std::ranges::stable_sort(pairs, {}, [&](const Eigenpair& pair) { return distance(pair.value); });
  }
  return pairs;
}

}  // namespace opflow
