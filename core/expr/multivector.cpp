#include <opflow/core/expr/multivector.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

constexpr int kMaxDimension = 10;

using Basis = VectorSpace::Basis;
using Blade = Multivector::Blade;
using Coefficients = std::map<Blade, Expr>;
/// A multivector of numbers.
using Combination = std::map<Blade, double>;

[[noreturn]] void refuse_space(std::string_view cause, std::string_view fix) {
  throw InputError("VectorSpace", cause, fix);
}

void check_metric(const Basis& basis) {
  const auto n = static_cast<std::size_t>(basis.dimension);
  const auto& metric = basis.metric;
  const auto ragged = std::ranges::find_if(metric, [&](const auto& row) { return row.size() != n; });
  if (metric.size() != n || ragged != metric.end())
    refuse_space(fmt::format("the metric has {} rows and a row of {}, but the space has dimension {}",
                             metric.size(), (ragged == metric.end() ? metric[0] : *ragged).size(), n),
                 "give a row and a column for each basis vector");
  for (std::size_t i = 0; i < n; ++i)
    for (std::size_t j = 0; j <= i; ++j)
      if (metric[i][j] != metric[j][i] || !std::isfinite(metric[i][j]))
        refuse_space(fmt::format("the metric has {} at [{}][{}] and {} at [{}][{}]", metric[i][j], i, j,
                                 metric[j][i], j, i),
                     "make it symmetric and finite");
}

Basis completed(Basis basis) {
  if (basis.dimension == 0)
    basis.dimension = static_cast<int>(basis.names.empty() ? basis.metric.size() : basis.names.size());
  const int n = basis.dimension;
  if (n < 1 || n > kMaxDimension)
    refuse_space(fmt::format("the dimension is {}", n),
                 fmt::format("choose one from 1 to {}", kMaxDimension));
  const bool has_names = !basis.names.empty(), has_metric = !basis.metric.empty();
  for (int i = 0; i < n; ++i) {
    if (!has_names) basis.names.push_back(fmt::format("e{}", i));
    if (!has_metric) basis.metric.emplace_back(n)[i] = 1;
  }
  if (std::ssize(basis.names) != n || std::ssize(std::set(basis.names.begin(), basis.names.end())) != n)
    refuse_space(fmt::format("the dimension is {}, but the names are {}", n, quoted_list(basis.names)),
                 "give each basis vector a name of its own");
  check_metric(basis);
  return basis;
}

/// The sign of moving vector i past those before it in `blade`.
double sign_before(int i, Blade blade) { return std::popcount(blade & ((1U << i) - 1)) % 2 ? -1 : 1; }

/// Basis vector i contracted onto a blade.
Combination contraction(const Basis& basis, int i, Blade blade) {
  Combination result;
  for (int j = 0; j < basis.dimension; ++j)
    if ((blade >> j & 1) && basis.metric[i][j] != 0)
      result[blade ^ 1U << j] = sign_before(j, blade) * basis.metric[i][j];
  return result;
}

/// For any metric. With v the first vector of a and r the rest, a = v r - v.r, and v m = v.m + v^m.
Combination blade_product(const Basis& basis, Blade a, Blade b) {
  if (a == 0) return {{b, 1.0}};
  const int v = std::countr_zero(a);
  const Blade rest = a & (a - 1);
  Combination result;
  for (const auto& [m, weight] : blade_product(basis, rest, b)) {
    for (const auto& [blade, factor] : contraction(basis, v, m)) result[blade] += weight * factor;
    if (!(m >> v & 1)) result[m | 1U << v] += weight * sign_before(v, m);
  }
  for (const auto& [lower, factor] : contraction(basis, v, rest))
    for (const auto& [blade, weight] : blade_product(basis, lower, b)) result[blade] -= factor * weight;
  std::erase_if(result, [](const auto& term) { return term.second == 0; });
  return result;
}

void add_term(Coefficients& sum, Blade blade, double weight, const Expr& value) {
  const Expr term = std::abs(weight) == 1 ? value : std::abs(weight) * value;
  if (const auto [known, is_new] = sum.try_emplace(blade, weight < 0 ? -term : term); !is_new)
    known->second = weight < 0 ? known->second - term : known->second + term;
}

const VectorSpace& common_space(const Multivector& a, const Multivector& b) {
  if (a.space() == b.space()) return a.space();
  throw TypeError("Multivector",
                  fmt::format("'{}' and '{}' belong to different spaces", to_string(a), to_string(b)),
                  "make both from one VectorSpace");
}

Multivector added(const Multivector& a, double weight, const Multivector& b) {
  Coefficients sum = a.coefficients();
  for (const auto& [blade, value] : b.coefficients()) add_term(sum, blade, weight, value);
  return {common_space(a, b), std::move(sum)};
}

/// The terms of the geometric product for which keeps(grade in a, grade in b, grade of the term) holds.
Multivector graded_product(const Multivector& a, const Multivector& b, bool (*keeps)(int, int, int)) {
  const VectorSpace& space = common_space(a, b);
  Coefficients sum;
  for (const auto& [left, x] : a.coefficients())
    for (const auto& [right, y] : b.coefficients())
      for (const auto& [blade, weight] : blade_product(space.basis(), left, right))
        if (keeps(std::popcount(left), std::popcount(right), std::popcount(blade)))
          add_term(sum, blade, weight, x * y);
  return {space, std::move(sum)};
}

Multivector each_coefficient(const Multivector& a, const std::function<Expr(Blade, const Expr&)>& f) {
  Coefficients mapped;
  for (const auto& [blade, value] : a.coefficients()) mapped.emplace(blade, f(blade, value));
  return {a.space(), std::move(mapped)};
}

Expr coefficient_of(const Multivector& a, Blade blade) {
  return a.coefficients().contains(blade) ? a.coefficients().at(blade) : Expr(0);
}

/// How many basis vectors `a` has in its blades. Its inverse lies in the algebra of those.
int span_of(const Multivector& a) {
  Blade used = 0;
  for (const auto& [blade, value] : a.coefficients()) used |= blade;
  return std::popcount(used);
}

/// Whether a times its reverse is a scalar, whatever the coefficients are.
bool is_versor(const Multivector& a) {
  std::set<int> grades;
  for (const auto& [blade, value] : a.coefficients()) grades.insert(std::popcount(blade));
  const int n = span_of(a);
  if (grades.size() == 1 && (*grades.begin() <= 1 || *grades.begin() >= n - 1)) return true;
  return n <= 3 && std::ranges::all_of(grades, [&](int g) { return g % 2 == *grades.begin() % 2; });
}

/// The Faddeev-LeVerrier recursion, on the algebra's matrices of `size` rows, whose trace is that size times
/// the scalar part (Shirokov, Computational and Applied Mathematics 40, 2021).
Multivector adjugate_of(const Multivector& a, int size) {
  Multivector adjugate = a.space().scalar(1);
  for (int k = 1; k < size; ++k) {
    const Multivector power = k == 1 ? a : a * adjugate;
    adjugate = power - grade(power, 0) * (1.0 * size / k);
  }
  return adjugate;
}

/// One step of Newton's method, which squares the residual of an inverse. NaN where that is not enough.
Multivector polished(const Multivector& a, const Multivector& estimate) {
  constexpr double kLargestResidual = 1e-3;
  const Multivector residual = a.space().scalar(1) - a * estimate;
  Expr size = 0;
  for (const auto& [blade, value] : residual.coefficients()) size = size + abs(value);
  return each_coefficient(estimate + estimate * residual, [&](Blade, const Expr& value) {
    return where(size < kLargestResidual, value, std::numeric_limits<double>::quiet_NaN());
  });
}

/// By elimination. It is 0 where a pivot is no larger than the rounding errors in it, whatever the units of
/// the basis vectors are.
double determinant_of(std::vector<std::vector<double>> a) {
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  // Bounds on the entries' errors, in units of one rounding.
  std::vector<std::vector<double>> doubt = a;
  for (auto& row : doubt)
    for (double& entry : row) entry = std::abs(entry);

  double product = 1;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const auto size = [&](std::size_t i) {
      return std::abs(a[i][k]) > kRounding * doubt[i][k] ? std::abs(a[i][k]) : 0;
    };
    const std::size_t best = std::ranges::max(std::views::iota(k, a.size()), {}, size);
    if (size(best) == 0) return 0;
    std::swap(a[k], a[best]);
    std::swap(doubt[k], doubt[best]);
    product *= best == k ? a[k][k] : -a[k][k];
    for (std::size_t i = k + 1; i < a.size(); ++i) {
      const double factor = a[i][k] / a[k][k];
      const double factor_doubt = (doubt[i][k] + std::abs(factor) * doubt[k][k]) / std::abs(a[k][k]);
      for (std::size_t j = k + 1; j < a.size(); ++j) {
        a[i][j] -= factor * a[k][j];
        doubt[i][j] += std::abs(factor) * doubt[k][j] + factor_doubt * std::abs(a[k][j]);
      }
    }
  }
  return product;
}

/// The square of the outer product of all basis vectors.
double volume_squared(const Basis& basis) {
  return (basis.dimension % 4 < 2 ? 1 : -1) * determinant_of(basis.metric);
}

}  // namespace

VectorSpace::VectorSpace(Basis basis) : basis_(std::make_shared<const Basis>(completed(std::move(basis)))) {}

bool VectorSpace::operator==(const VectorSpace& other) const {
  return basis_->names == other.basis_->names && basis_->metric == other.basis_->metric;
}

Multivector VectorSpace::scalar(const Expr& value) const { return {*this, {{0, value}}}; }

Multivector VectorSpace::vector(const Expr& components) const {
  const Expr checked = annotate(components, Shape{dimension()});
  Coefficients entries;
  for (int i = 0; i < dimension(); ++i) entries.emplace(1U << i, checked[i]);
  return {*this, std::move(entries)};
}

Multivector VectorSpace::operator[](const std::string& name) const {
  const auto found = std::ranges::find(basis_->names, name);
  if (found == basis_->names.end())
    refuse_space(fmt::format("there is no basis vector '{}'", name), suggest(name, basis_->names));
  return {*this, {{1U << (found - basis_->names.begin()), 1}}};
}

Multivector VectorSpace::pseudoscalar() const {
  const Blade all = (1U << dimension()) - 1;
  const double square = volume_squared(*basis_);
  if (square == 0)
    refuse_space("the metric is singular, so there is no unit pseudoscalar and no dual",
                 "choose a metric that has an inverse");
  return {*this, {{all, 1 / std::sqrt(std::abs(square))}}};
}

Multivector::Multivector(VectorSpace space, std::map<Blade, Expr> coefficients)
    : space_(std::move(space)), coefficients_(std::move(coefficients)) {
  if (!coefficients_.empty() && coefficients_.rbegin()->first >> space_.dimension())
    throw InputError("Multivector",
                     fmt::format("a space of dimension {} has no blade {:#b}", space_.dimension(),
                                 coefficients_.rbegin()->first),
                     "set bit i for basis vector i");
}

Expr Multivector::scalar() const { return coefficient_of(*this, 0); }

Expr Multivector::vector() const {
  std::vector<Expr> entries;
  entries.reserve(space_.dimension());
  for (int i = 0; i < space_.dimension(); ++i) entries.push_back(coefficient_of(*this, 1U << i));
  return stack(std::move(entries));
}

Multivector operator-(const Multivector& a) { return added({a.space(), {}}, -1, a); }
Multivector operator+(const Multivector& a, const Multivector& b) { return added(a, 1, b); }
Multivector operator-(const Multivector& a, const Multivector& b) { return added(a, -1, b); }

Multivector operator*(const Multivector& a, const Multivector& b) {
  return graded_product(a, b, [](int, int, int) { return true; });
}

Multivector operator*(const Arg& factor, const Multivector& a) {
  return each_coefficient(a, [&](Blade, const Expr& value) { return factor * value; });
}

Multivector operator*(const Multivector& a, const Arg& factor) { return factor * a; }

Multivector operator/(const Multivector& a, const Arg& divisor) {
  const PlaceScope scope(divisor.place);
  return each_coefficient(a, [&](Blade, const Expr& value) { return value / divisor; });
}

Multivector outer(const Multivector& a, const Multivector& b) {
  return graded_product(a, b, [](int r, int s, int term) { return term == r + s; });
}

Multivector inner(const Multivector& a, const Multivector& b) {
  return graded_product(a, b, [](int r, int s, int term) { return term == std::abs(r - s); });
}

Multivector grade(const Multivector& a, int grade) {
  Coefficients kept = a.coefficients();
  std::erase_if(kept, [&](const auto& term) { return std::popcount(term.first) != grade; });
  return {a.space(), std::move(kept)};
}

Multivector reverse(const Multivector& a) {
  return each_coefficient(
      a, [](Blade blade, const Expr& value) { return std::popcount(blade) % 4 < 2 ? value : -value; });
}

Multivector dual(const Multivector& a) {
  const Multivector product = a * a.space().pseudoscalar();
  return volume_squared(a.space().basis()) < 0 ? -product : product;
}

Multivector inverse(const Multivector& a) {
  if (a.coefficients().empty())
    throw InputError("inverse", "the multivector is zero", "only one that is not has an inverse");
  const auto normalised = [&](const Multivector& adjugate) { return adjugate / (a * adjugate).scalar(); };
  if (is_versor(a)) return normalised(reverse(a));
  const int size = 1 << (span_of(a) + 1) / 2;
  const Multivector estimate = normalised(adjugate_of(a, size));
  // The recursion's error grows like the condition number to a power of half the size.
  return size > 2 ? polished(a, estimate) : estimate;
}

std::string to_string(const Multivector& a) {
  std::string text;
  for (const auto& [blade, value] : a.coefficients()) {
    std::string vectors;
    for (int i = 0; i < a.space().dimension(); ++i)
      if (blade >> i & 1) vectors += (vectors.empty() ? "*" : "^") + a.space().basis().names[i];
    const std::string factor = to_string(value);
    text += fmt::format("{}{}{}", text.empty() ? "" : " + ",
                        value.operands().empty() ? factor : '(' + factor + ')', vectors);
  }
  return text.empty() ? "0" : text;
}

}  // namespace opflow
