#include <opflow/solver/linear/iterate.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

constexpr const char* kEarlierX = "(earlier x)";
constexpr const char* kNewX = "(new x)";
constexpr const char* kNewR = "(new r)";
constexpr const char* kCorrection = "(correction)";
constexpr const char* kRhs = "(rhs)";
constexpr const char* kUnit = "(unit)";
constexpr const char* kToPlain = "(to plain unit)";

/// The rows of the result "maxima". An extent takes three.
enum MaximaRow : std::uint8_t {
  kPlainRow,
  kWeighedRow,
  kSolutionRows,
  kChangeRows = kSolutionRows + 3,
  kMaximaRows = kChangeRows + 3
};

WeighingRoutine residual_routine(const KrylovSpace& space) {
  const Expr change = input(kUnit) * input(kCorrection) * space.sizes;
  const Expr corrected = stored(input(kEarlierX) + change, "x");
  const auto figures = [&](const Expr& weighed, const auto& first) -> NamedExprs {
    const Expr &x = first.at(kNewX), &r = first.at(kNewR), plain = input(kToPlain) * r;
    const Expr square = real(dot(conj(plain), space.dual(plain))),
               weighed_square = dot(abs(weighed), abs(weighed));
    return {{"weighed", weighed},
            {"sums", sum(stack({square, weighed_square, 0 * square + space.packing.size()}))},
            {"maxima", maximum(stack({abs(r), abs(weighed), abs(x), real(x), -real(x), abs(change),
                                      real(change), -real(change)}))}};
  };
  return {space,
          {{kNewR, stored((input(kRhs) - space.affine(corrected)) / input(kUnit), "r")}, {kNewX, corrected}},
          figures,
          {kEarlierX, kCorrection, kRhs},
          {{kUnit, 1.0}, {kToPlain, 1.0}}};
}

}  // namespace

double unit_for(double peak, DType precision) {
  // Residuals shrink, so they need more room below than above.
  constexpr int kLeastOrdinary = -6, kLargestOrdinary = 15;
  if (peak == 0 || !std::isfinite(peak)) return 1;
  const int least = precision == DType::Float32 ? std::numeric_limits<float>::min_exponent
                                                : std::numeric_limits<double>::min_exponent;
  const int exponent = std::max(std::ilogb(peak), least);
  return exponent >= kLeastOrdinary && exponent <= kLargestOrdinary ? 1 : std::ldexp(1.0, exponent);
}

Evaluator::Evaluator(const KrylovSpace& space)
    : routine_(residual_routine(space)), is_complex_(is_complex(space.packing.dtype())) {}

Iterate Evaluator::operator()(const Field& x, const Field& correction, const Field& rhs,
                              const ResidualUnits& units, const Fields& given) const {
  const Future found = routine_(merged(given, {{kEarlierX, x},
                                               {kCorrection, correction},
                                               {kRhs, rhs},
                                               {kUnit, units.weighed},
                                               {kToPlain, units.weighed / units.plain}}));
  const std::vector<double> sums = found["sums"].values(), maxima = found["maxima"].values();
  const auto size = std::ssize(maxima) / kMaximaRows;
  const auto row = [&](int i, double unit = 1) {
    PerEntry entries(maxima.begin() + i * size, maxima.begin() + (i + 1) * size);
    for (double& entry : entries) entry *= unit;
    return entries;
  };
  const auto extent = [&](int first) {
    Iterate::Extent of{row(first), row(first)};
    if (!is_complex_) std::ranges::transform(row(first + 1), row(first + 2), of.range.begin(), std::plus());
    return of;
  };
  return {.x = found[kNewX],
          .residual = {found[kNewR], found["weighed"]},
          .norm = units.plain * std::sqrt(sums[0]),
          .residual_peaks = row(kPlainRow, units.weighed),
          .weighed_mean = units.weighed * std::sqrt(sums[1] / sums[2]),
          .weighed_peak = std::ranges::max(row(kWeighedRow, units.weighed)),
          .solution = extent(kSolutionRows),
          .change = extent(kChangeRows)};
}

}  // namespace opflow
