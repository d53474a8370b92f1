#include <opflow/solver/multigrid/level.hpp>

#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

class AlgebraicLevel : public Level {
 public:
  AlgebraicLevel(const DeviceAlgebra& algebra, std::span<const CoarseLevel> levels)
      : algebra_(algebra),
        matrix_(algebra.upload(levels[0].matrix)),
        weights_(algebra.upload(levels[0].weights)) {
    if (levels[0].inverse.rows > 0) inverse_ = algebra.upload(levels[0].inverse);
    if (levels.size() == 1) return;
    prolongation_ = algebra.upload(levels[0].prolongation);
    restriction_ = algebra.upload(transposed(levels[0].prolongation));
    next_ = algebraic_levels(algebra, levels.subspan(1));
    // A second visit keeps the rate from falling with the number of levels, where it costs little.
    if (levels.size() > 2 && 5 * levels[1].matrix.rows < levels[0].matrix.rows) visits_ = 2;
  }

  DeviceVector cycle(const DeviceVector& b, DeviceVector x) const override {
    return inverse_.rows > 0 ? algebra_.multiply(inverse_, b) : Level::cycle(b, std::move(x));
  }

  DeviceVector residual(const DeviceVector& b, const DeviceVector& x) const override {
    return algebra_.multiply(matrix_, x, {b, -1});
  }

 private:
  DeviceVector relax(const DeviceAlgebra::Term& first, const DeviceAlgebra::Term& second, double factor,
                     const DeviceVector& r) const override {
    return algebra_.combine(matrix_.rows, {first, second, weights_, {factor, r}}, second.vector);
  }

  DeviceVector corrected(const DeviceVector& x, const DeviceVector& r) const override {
    if (!next_) return x;
    const DeviceVector b = algebra_.multiply(restriction_, r);
    DeviceVector coarse;
    for (int visit = 0; visit < visits_; ++visit) coarse = next_->cycle(b, std::move(coarse));
    return algebra_.multiply(prolongation_, coarse, {x});
  }

  const DeviceAlgebra& algebra_;
  DeviceMatrix matrix_;
  DeviceVector weights_;
  DeviceMatrix inverse_, prolongation_, restriction_;
  std::unique_ptr<Level> next_;
  int visits_ = 1;
};

}  // namespace

DeviceVector Level::cycle(const DeviceVector& b, DeviceVector x) const {
  x = smooth(b, std::move(x));
  return smooth(b, corrected(x, residual(b, x)));
}

/// Chebyshev's iteration of the fourth kind, which needs no lower bound on the eigenvalues: Lottes, Numerical
/// Linear Algebra with Applications 30 (2023).
DeviceVector Level::smooth(const DeviceVector& b, DeviceVector x) const {
  DeviceVector earlier;
  for (int k = 0; k < degree_; ++k) {
    const double momentum = k == 0 ? 0 : (2 * k - 1.0) / (2 * k + 3),
                 step = (8 * k + 4.0) / (2 * k + 3) / radius_;
    earlier = std::exchange(x, relax({1 + momentum, x}, {-momentum, earlier}, step, x ? residual(b, x) : b));
  }
  return x;
}

std::unique_ptr<Level> algebraic_levels(const DeviceAlgebra& algebra, std::span<const CoarseLevel> levels) {
  return std::make_unique<AlgebraicLevel>(algebra, levels);
}

}  // namespace opflow
