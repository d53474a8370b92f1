// GMRES on the scaled system. The basis is orthogonalised by Gram and Schmidt's method, twice, in blocks of
// vectors: one kernel then serves a basis of any size, and the coefficients pass from launch to launch on the
// device.
#include <cmath>
#include <complex>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {
namespace {

constexpr std::size_t kBlock = 8;
/// What a cycle leaves of its residual.
constexpr double kSlow = 0.25, kStalled = 0.9999;

constexpr const char* kVector = "(vector)";
/// A vector's inner products with a block, and then with itself.
constexpr const char* kWeights = "(weights)";

/// The host's part of the work is small, so it takes real numbers as complex ones too.
using Coefficient = std::complex<double>;
using Coefficients = std::vector<Coefficient>;

Coefficients coefficients_of(const Field& field) {
  const std::vector<double> values = field.values();
  if (!is_complex(*field.type().dtype)) return {values.begin(), values.end()};
  Coefficients numbers(values.size() / 2);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = {values[2 * i], values[2 * i + 1]};
  return numbers;
}

/// Minimises |norm e1 - H y| for a Hessenberg matrix that grows by columns, by Givens rotations.
class LeastSquares {
 public:
  explicit LeastSquares(double norm) : rhs_{norm} {}

  /// Whether the column is independent of the others. If not, it is left out.
  bool append(Coefficients column) {
    const std::size_t j = columns_.size();
    for (std::size_t i = 0; i < j; ++i) rotate(rotations_[i], column[i], column[i + 1]);
    const double diagonal = std::hypot(std::abs(column[j]), std::abs(column[j + 1]));
    if (diagonal == 0) return false;
    rotations_.emplace_back(column[j] / diagonal, column[j + 1] / diagonal);
    column[j] = diagonal;
    columns_.push_back(std::move(column));
    rhs_.push_back(0);
    rotate(rotations_[j], rhs_[j], rhs_[j + 1]);
    stretch(columns_.back());
    return true;
  }

  double residual() const { return std::abs(rhs_.back()); }

  /// An estimate for the triangular factor R, and so for the operator.
  double inverse_norm() const { return std::sqrt(inverse_square_); }

  Coefficients solution() const {
    Coefficients y(rhs_.begin(), rhs_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] /= columns_[j][j].real();
      for (std::size_t i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

  /// The vector norm e1 - H y for that solution, without the cancellation of computing it so.
  Coefficients remainder() const {
    Coefficients rest(rhs_.size());
    rest.back() = rhs_.back();
    for (std::size_t j = rotations_.size(); j-- > 0;)
      rotate({std::conj(rotations_[j].first), -rotations_[j].second}, rest[j], rest[j + 1]);
    return rest;
  }

 private:
  /// Incremental condition estimation: extends the solution of R* y = x by a row, for the unit vector x that
  /// makes it longest.
  void stretch(const Coefficients& column) {
    Coefficient product = 0;
    for (std::size_t i = 0; i < stretched_.size(); ++i) product += std::conj(column[i]) * stretched_[i];
    const double last = 1 / column[stretched_.size()].real(), earlier = std::abs(product) * last;
    const LargestEigenpair best(inverse_square_ + earlier * earlier, -earlier * last, last * last);
    for (Coefficient& entry : stretched_) entry *= best.cosine;
    stretched_.push_back((best.sine * last - best.cosine * earlier) * std::polar(1.0, std::arg(product)));
    inverse_square_ = best.value;
  }

  static void rotate(const std::pair<Coefficient, Coefficient>& by, Coefficient& a, Coefficient& b) {
    const auto [cosine, sine] = by;
    std::tie(a, b) = std::pair(std::conj(cosine) * a + std::conj(sine) * b, cosine * b - sine * a);
  }

  std::vector<Coefficients> columns_;
  std::vector<std::pair<Coefficient, Coefficient>> rotations_;
  Coefficients rhs_;
  Coefficients stretched_;
  double inverse_square_ = 0;
};

/// Subtracts the "old" block, weighted by the products, and takes the products with the "new" one.
Routine sweep_routine(const KrylovSpace& space) {
  std::vector<std::string> inputs{kVector};
  std::vector<Expr> partners;
  Expr rest = input(kVector);
  for (std::size_t i = 0; i < kBlock; ++i) {
    rest = rest - input(kWeights)[static_cast<int>(i)] * input(inputs.emplace_back(numbered("old", i)));
    partners.push_back(input(inputs.emplace_back(numbered("new", i))));
  }
  rest = partners.emplace_back(stored(rest, "rest"));
  return space.routine({{kVector, rest}, {kWeights, space.products(partners, rest)}}, inputs,
                       {{kWeights, space.numbers(kBlock + 1)}});
}

/// Normalises the vector for the basis, and applies the operator.
WeighingRoutine extend_routine(const KrylovSpace& space) {
  const Expr unit = stored(input(kVector) / sqrt(real(input(kWeights)[kBlock])), "unit");
  const Expr step = space.sizes == Expr(1) ? unit : stored(space.sizes * unit, "step");
  const Expr image = space.linear(step);
  return {space,
          {{"image", space.weigh ? stored(image, "image") : image}, {"unit", unit}},
          [&](const Expr& weighed, const auto&) {
            return space.weigh ? NamedExprs{{"weighed", weighed}} : NamedExprs();
          },
          {kVector},
          {{kWeights, space.numbers(kBlock + 1)}}};
}

class Gmres : public KrylovMethod {
 public:
  Gmres(const KrylovSpace& space, int first, int longest)
      : dg_(space.dg()),
        dtype_(space.packing.dtype()),
        first_(first),
        longest_(longest),
        works_ahead_(!space.preconditioner),
        image_(space.weigh ? "weighed" : "image"),
        no_products_(upload({})),
        sweep_(sweep_routine(space)),
        extend_(extend_routine(space)) {}

  Field correction(const Residual& residual, const Field& zero, const Fields& given,
                   Convergence& convergence) const override {
    Field x = zero;
    std::optional<Field> rest = residual.weighed;
    for (int length = first_; rest;) {
      const double before = convergence.reduction();
      rest = cycle(length, *rest, x, zero, given, convergence);
      const double gain = convergence.reduction() / before;
      if (gain > kStalled && length == longest_) break;
      if (gain > kSlow) length += std::min(length, longest_ - length);
    }
    return x;
  }

 private:
  struct Basis {
    /// Fills up the last block.
    Field zero;
    std::vector<Field> vectors;

    /// The block that starts at `first`, which may lie beyond the end.
    void give(const std::string& role, std::size_t first, Fields& given) const {
      for (std::size_t i = 0; i < kBlock; ++i)
        given.emplace(numbered(role, i), first + i < vectors.size() ? vectors[first + i] : zero);
    }
  };

  /// A vector made orthogonal to the first `size` of the basis, and the products that this took.
  struct Column {
    std::size_t size;
    Field vector;
    /// With the start of their block. The last are for the norm alone.
    std::vector<std::pair<std::size_t, Field>> products;

    /// Of the Hessenberg matrix. Waits for the device.
    Coefficients entries() const {
      Coefficients column(size + 1);
      for (const auto& [first, field] : products) {
        const Coefficients values = coefficients_of(field);
        for (std::size_t i = first; i < std::min(first + kBlock, size); ++i) column[i] += values[i - first];
        column[size] = std::sqrt(values[kBlock].real());
      }
      return column;
    }
  };

  Field upload(Coefficients weights) const {
    weights.resize(kBlock + 1);
    std::vector<double> values;
    for (const Coefficient weight : weights) {
      values.push_back(weight.real());
      if (is_complex(dtype_)) values.push_back(weight.imag());
    }
    return dg_.field(values, {dtype_, Domain::scalar(), Shape{kBlock + 1}});
  }

  Future sweep(const Basis& basis, const Field& vector, const Field& weights, std::size_t old_block,
               std::size_t new_block) const {
    Fields given{{kVector, vector}, {kWeights, weights}};
    basis.give("old", old_block, given);
    basis.give("new", new_block, given);
    return sweep_(std::move(given));
  }

  Column orthogonalise(const Basis& basis, const Field& vector) const {
    const std::size_t none = basis.vectors.size();
    Column column{none, vector};
    const auto take = [&](std::size_t block) {
      const auto [old_block, weights] =
          column.products.empty() ? std::pair(none, no_products_) : column.products.back();
      const Future next = sweep(basis, column.vector, weights, old_block, block);
      column.vector = next[kVector];
      column.products.emplace_back(block, next[kWeights]);
    };
    for (int pass = 0; pass < 2; ++pass)
      for (std::size_t block = 0; block < none; block += kBlock) take(block);
    take(none);
    return column;
  }

  Column extend(Basis& basis, const Column& last, const Fields& given) const {
    const Future next =
        extend_(merged(given, {{kVector, last.vector}, {kWeights, last.products.back().second}}));
    basis.vectors.push_back(next["unit"]);
    return orthogonalise(basis, next[image_]);
  }

  /// Adds to `x`, and drops the vectors that have no coefficient: the one after the last may be 0 / 0.
  Field combine(Field x, Basis basis, const Coefficients& y) const {
    basis.vectors.resize(y.size(), basis.zero);
    for (std::size_t first = 0; first < y.size(); first += kBlock) {
      Coefficients weights;
      for (std::size_t i = first; i < std::min(first + kBlock, y.size()); ++i) weights.push_back(-y[i]);
      x = sweep(basis, x, upload(std::move(weights)), first, y.size())[kVector];
    }
    return x;
  }

  /// Adds up to `length` iterations to `x`. If it takes them all and more are needed, gives the new residual.
  /// That comes from the basis: applying the operator would add rounding errors of the size of all of `x`,
  /// which hide a smooth error.
  std::optional<Field> cycle(int length, const Field& residual, Field& x, const Field& zero,
                             const Fields& given, Convergence& convergence) const {
    Basis basis{zero};
    Column column = orthogonalise(basis, residual);
    LeastSquares problem(column.entries().back().real());
    const double unit = problem.residual() / convergence.reduction();
    // A review of the correction and the end of the cycle may both ask for it.
    std::optional<Field> latest;
    const auto correction = [&] {
      if (!latest) latest = combine(x, basis, problem.solution());
      return *latest;
    };
    column = extend(basis, column, given);
    bool is_over = false;
    for (bool is_full = false; !is_full && !is_over;) {
      // The device works on the next column while the host looks at this one, unless columns are dear.
      const Column present = column;
      is_full = std::ssize(basis.vectors) == length;
      if (!is_full && works_ahead_) column = extend(basis, present, given);
      const bool is_independent = problem.append(present.entries());
      latest.reset();
      convergence.record(problem.residual() / unit,
                         std::max(convergence.inverse_norm(), problem.inverse_norm()));
      is_over = !is_independent || convergence.is_over(correction);
      if (!is_full && !works_ahead_ && !is_over) column = extend(basis, present, given);
    }
    std::optional<Field> next;
    if (!is_over) {
      Coefficients rest = problem.remainder();
      rest.back() /= column.entries().back();
      basis.vectors.push_back(column.vector);
      next = combine(zero, basis, rest);
    }
    x = correction();
    return next;
  }

  Discretization dg_;
  DType dtype_;
  int first_;
  int longest_;
  bool works_ahead_;
  std::string image_;
  Field no_products_;
  Routine sweep_;
  WeighingRoutine extend_;
};

}  // namespace

std::unique_ptr<KrylovMethod> gmres(const KrylovSpace& space, int first, int longest) {
  return std::make_unique<Gmres>(space, first, longest);
}

}  // namespace opflow
