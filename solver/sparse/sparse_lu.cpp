#include <opflow/solver/sparse/sparse_lu.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <superlu/slu_ddefs.h>
#include <superlu/slu_zdefs.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

/// Ruiz's equilibration, so that pivoting does not depend on units. Each round halves the exponents.
void equilibrate(const SparseMatrix& matrix, std::vector<double>& rows, std::vector<double>& columns) {
  constexpr int kMostRounds = 12;
  const int parts = matrix.is_complex ? 2 : 1;
  for (int round = 0, is_even = 0; round < kMostRounds && !is_even; ++round) {
    std::vector<double> in_row(rows.size()), in_column(columns.size());
    for (std::int64_t i = 0; i < matrix.rows; ++i)
      for (std::int64_t k = matrix.row_starts[i] * parts; k < matrix.row_starts[i + 1] * parts; ++k) {
        const std::int64_t j = matrix.column_indices[k >> (parts - 1)];
        const double size = rows[i] * std::abs(matrix.values[k]) * columns[j];
        in_row[i] = std::max(in_row[i], size);
        in_column[j] = std::max(in_column[j], size);
      }
    is_even = 1;
    for (const auto& [scales, sizes] : {std::tie(rows, in_row), std::tie(columns, in_column)})
      for (std::size_t i = 0; i < scales.size(); ++i)
        if (const int exponent = sizes[i] > 0 ? std::ilogb(sizes[i]) / 2 : 0; exponent != 0) {
          scales[i] = std::ldexp(scales[i], -exponent);
          is_even = 0;
        }
  }
}

/// An unknown without an equation then keeps its value.
void fill_empty_rows(SparseMatrix& matrix) {
  for (std::int64_t i = 0; i < matrix.rows; ++i)
    if (const std::int64_t k = matrix.row_starts[i];
        columns_in(matrix, i).size() == 1 && entry_of(matrix, k) == 0.0)
      matrix.values[k * (matrix.is_complex ? 2 : 1)] = 1;
}

[[noreturn]] void refuse_singular() {
  throw RunError(current_place(), "the equation is singular: it has no solution, or many",
                 "check that each field has an equation, and the boundary conditions that it needs");
}

struct LuStatistics : SuperLUStat_t {
  LuStatistics() : SuperLUStat_t() { StatInit(this); }
  LuStatistics(const LuStatistics&) = delete;
  LuStatistics& operator=(const LuStatistics&) = delete;
  ~LuStatistics() { StatFree(this); }
};

}  // namespace

/// They are those of the transpose, since SuperLU takes columns where we have rows.
struct SparseLu::Factors {
  explicit Factors(int size) : row_order(size), column_order(size) {
    std::iota(column_order.begin(), column_order.end(), 0);
  }
  Factors(const Factors&) = delete;
  Factors& operator=(const Factors&) = delete;
  ~Factors() {
    if (lower.Store) Destroy_SuperNode_Matrix(&lower);
    if (upper.Store) Destroy_CompCol_Matrix(&upper);
  }

  void compute(NCformat entries, bool is_complex) {
    const int size = static_cast<int>(row_order.size());
    superlu_options_t options;
    set_default_options(&options);
    options.SymmetricMode = YES;
    options.DiagPivotThresh = 1e-3;
    SuperMatrix matrix{SLU_NC, is_complex ? SLU_Z : SLU_D, SLU_GE, size, size, &entries}, permuted;
    std::vector<int> tree(size);
    sp_preorder(&options, &matrix, column_order.data(), tree.data(), &permuted);
    GlobalLU_t memory;
    LuStatistics statistics;
    int status = 0;
    (is_complex ? zgstrf : dgstrf)(&options, &permuted, sp_ienv(2), sp_ienv(1), tree.data(), nullptr, 0,
                                   column_order.data(), row_order.data(), &lower, &upper, &memory,
                                   &statistics, &status);
    Destroy_CompCol_Permuted(&permuted);
    if (status > size || status < 0)
      throw RunError(current_place(), "the direct solver has run out of memory", kUseLessMemory);
    if (status > 0) refuse_singular();
  }

  SuperMatrix lower{}, upper{};
  std::vector<int> row_order, column_order;
};

SparseLu::SparseLu(SparseMatrix matrix, std::vector<std::int64_t> order, double most_gain)
    : parts_(matrix.is_complex ? 2 : 1),
      order_(std::move(order)),
      row_scales_(matrix.rows, 1),
      column_scales_(matrix.rows, 1),
      factors_(std::make_unique<Factors>(static_cast<int>(matrix.rows))) {
  if (!std::ranges::all_of(matrix.values, [](double value) { return std::isfinite(value); }))
    throw RunError(current_place(), "the matrix has a NaN or an infinity", "check the coefficients");
  fill_empty_rows(matrix);
  equilibrate(matrix, row_scales_, column_scales_);
  std::vector<int> position(matrix.rows), starts{0}, indices;
  for (int i = 0; i < matrix.rows; ++i) position[order_[i]] = i;
  std::vector<double> values;
  indices.reserve(matrix.column_indices.size());
  values.reserve(matrix.values.size());
  for (const std::int64_t i : order_) {
    for (std::int64_t k = matrix.row_starts[i]; k < matrix.row_starts[i + 1]; ++k) {
      const std::int64_t j = matrix.column_indices[k];
      indices.push_back(position[j]);
      for (int part = 0; part < parts_; ++part)
        values.push_back(row_scales_[i] * matrix.values[k * parts_ + part] * column_scales_[j]);
    }
    starts.push_back(static_cast<int>(indices.size()));
  }
  matrix = {};
  factors_->compute({starts.back(), values.data(), indices.data(), starts.data()}, parts_ == 2);
  if (!(gain() <= most_gain)) refuse_singular();  // Rounding seldom leaves a pivot of exactly zero.
}

/// The second of two solves starts from the direction that the first has magnified most.
double SparseLu::gain() const {
  std::minstd_rand random;
  std::vector<double> values(order_.size() * parts_);
  for (double& value : values) value = 2.0 * random() / std::minstd_rand::max() - 1;
  double largest = 1;
  for (int round = 0; round < 2 && std::isfinite(largest); ++round) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= largest * row_scales_[i / parts_];
    solve(values);
    largest = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      largest = std::max(largest, std::abs(values[i] /= column_scales_[i / parts_]));
  }
  return largest;
}

SparseLu::~SparseLu() = default;

void SparseLu::solve(std::span<double> values) const {
  const int size = static_cast<int>(order_.size());
  std::vector<double> permuted;
  permuted.reserve(values.size());
  for (const std::int64_t i : order_)
    for (int part = 0; part < parts_; ++part) permuted.push_back(row_scales_[i] * values[i * parts_ + part]);
  DNformat entries{size, permuted.data()};
  SuperMatrix column{SLU_DN, parts_ == 2 ? SLU_Z : SLU_D, SLU_GE, size, 1, &entries};
  LuStatistics statistics;
  int status = 0;
  (parts_ == 2 ? zgstrs : dgstrs)(TRANS, &factors_->lower, &factors_->upper, factors_->column_order.data(),
                                  factors_->row_order.data(), &column, &statistics, &status);
  ensure(status == 0, "SuperLU takes the factors that it has made");
  auto next = permuted.begin();
  for (const std::int64_t i : order_)
    for (int part = 0; part < parts_; ++part) values[i * parts_ + part] = column_scales_[i] * *next++;
}

}  // namespace opflow
