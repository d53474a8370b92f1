#include <opflow/potentials/resolution.hpp>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow::potentials {
namespace {

/// A density this much below another is what a solver has left of 0.
constexpr double kNegligible = 1e-7;
/// Below this share of its terms, a density is measured against them, since their errors are all it holds.
constexpr double kCancelled = 1e-5;

std::string values_name(std::size_t k) { return fmt::format("(density {})", k); }
std::string scale_name(std::size_t k) { return fmt::format("(scale {})", k); }

std::optional<Expr> integrand_of(const Expr& e) {
  if (e.op() != Op::Sum || !applies(e.operand(0), Function::Multiply)) return std::nullopt;
  const Expr& product = e.operand(0);
  for (const int side : {0, 1})
    if (product.operand(side) == weights()) return product.operand(1 - side);
  return std::nullopt;
}

/// As in the norm of an error, which is as rough as rounding is, and is wanted to a digit or two.
bool is_magnitude_of_results(const Expr& e) {
  if (applies(e, Function::Real)) return is_magnitude_of_results(e.operand(0));
  const auto unconjugated = [](const Expr& a) { return applies(a, Function::Conj) ? a.operand(0) : a; };
  const bool is_square = (applies(e, Function::Multiply) || e.op() == Op::Dot) &&
                         unconjugated(e.operand(0)) == unconjugated(e.operand(1));
  return (is_square || applies(e, Function::Abs) || applies(e, Function::Power) || e.op() == Op::Length) &&
         contains(e, [](const Expr& a) { return a.op() == Op::Input || find_symbol<PotentialSymbol>(a); });
}

/// What `root` would be if no terms cancelled. Nothing if that is its own magnitude.
std::optional<Expr> without_cancellation(const Expr& root) {
  using enum Function;
  std::unordered_map<Expr, Expr> scales;
  const auto scale = [&](const Expr& e) {
    return scales.contains(e) ? scales.at(e) : abs(e * cast(1, DType::Float64));
  };
  for (const Expr& e : postorder({&root, 1})) {
    const auto is_any = [&](std::initializer_list<Function> functions) {
      return std::ranges::any_of(functions, std::bind_front(applies, e));
    };
    const auto of = [&](int operand) { return scale(e.operand(operand)); };
    const bool inherits =
        std::ranges::any_of(e.operands(), [&](const Expr& a) { return scales.contains(a); });
    if (const auto* potential = find_symbol<PotentialSymbol>(e)) {
      const int lengths = (potential->kind.layer == Layer::Single) - potential->kind.is_gradient;
      scales.emplace(e, scale(e) + maximum(of(0)) * pow(sum(weights()) / 6, lengths));
    } else if (is_any({Add, Subtract, Complex})) {
      scales.emplace(e, of(0) + of(1));
    } else if (e.op() == Op::Dot || e.op() == Op::Cross) {
      scales.emplace(e, e.op() == Op::Dot ? dot(of(0), of(1)) : scale(e) + length(of(0)) * length(of(1)));
    } else if (is_any({Real, Imag}) || (inherits && is_any({Negate, Abs, Conj}))) {
      scales.emplace(e, of(0));
    } else if (inherits && is_any({Multiply, Divide})) {
      scales.emplace(e, is_any({Multiply}) ? of(0) * of(1) : of(0) / abs(e.operand(1)));
    } else if (inherits && is_any({Power})) {
      scales.emplace(e, pow(of(0), real(e.operand(1))));
    } else if (inherits && (e.op() == Op::Index || e.op() == Op::Length)) {
      scales.emplace(e, Expr(e.op(), {of(0)}, e.attribute(), e.place()));
    }
  }
  return scales.contains(root) ? std::optional(scales.at(root)) : std::nullopt;
}

double largest_of(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

ResolutionCheck::ResolutionCheck(const std::vector<Expr>& roots, Geometry geometry)
    : geometry_(std::move(geometry)) {
  if (geometry_.impl().data_tolerance >= 1) return;
  for (const Expr& e : postorder(roots)) {
    if (const auto* potential = find_symbol<PotentialSymbol>(e)) {
      Density& own = density(e.operand(0), "the density", e.place());
      // A single layer smooths its density at any distance.
      if (potential->kind == PotentialKind{Layer::Single, false}) continue;
      for (const std::int32_t panel : geometry_.impl().places.at(potential->targets).neighbours->panels)
        own.is_near[panel] = true;
    } else if (const auto integrand = integrand_of(e); integrand && !is_magnitude_of_results(*integrand)) {
      density(*integrand, "the integrand", e.place());
    }
  }
  std::erase_if(densities_, [](const Density& density) { return density.values.op() == Op::Literal; });
}

ResolutionCheck::Density& ResolutionCheck::density(const Expr& values, std::string role, const Place& place) {
  const auto known = std::ranges::find(densities_, values, &Density::values);
  if (known != densities_.end()) return *known;
  return densities_.emplace_back(Density{values, without_cancellation(values), std::move(role), place,
                                         std::vector<bool>(geometry_.impl().panels.size())});
}

NamedExprs ResolutionCheck::needs() const {
  NamedExprs all;
  for (std::size_t k = 0; k < densities_.size(); ++k) {
    all.emplace_back(values_name(k), densities_[k].values);
    if (densities_[k].scale) all.emplace_back(scale_name(k), *densities_[k].scale);
  }
  return all;
}

void ResolutionCheck::operator()(Fields& computed, bool is_solution) const {
  std::vector<std::vector<double>> values(densities_.size());
  std::vector<double> sizes(densities_.size());
  for (std::size_t k = 0; k < densities_.size(); ++k) {
    const Field field = computed.extract(values_name(k)).mapped();
    if (field.type().domain == geometry_.domain()) values[k] = field.values();
    const auto scale = computed.extract(scale_name(k));
    sizes[k] = std::max(largest_of(values[k]), scale ? kCancelled * largest_of(scale.mapped().values()) : 0);
  }
  double largest_argument = 0;
  for (std::size_t k = 0; k < densities_.size(); ++k)
    if (densities_[k].values.op() == Op::Input) largest_argument = std::max(largest_argument, sizes[k]);
  for (std::size_t k = 0; k < densities_.size(); ++k)
    if (densities_[k].values.op() != Op::Input || sizes[k] > kNegligible * largest_argument)
      check(densities_[k], values[k], sizes[k], is_solution);
}

void ResolutionCheck::check(const Density& density, const std::vector<double>& values, double size,
                            bool from_afar) const {
  const std::vector<Panel>& panels = geometry_.impl().panels;
  // The polynomial keeps the coefficients of the tail, and errs by the smaller ones beyond.
  const double tolerance = geometry_.impl().data_tolerance, near = 30 * tolerance;
  // From afar a panel's Gauss rule is of twice the degree of its polynomial.
  const double far = std::max(near, std::sqrt(tolerance));
  const Panel* worst = nullptr;
  double worst_error = 0;
  for (std::size_t i = 0, per_panel = values.size() / panels.size(); i < panels.size(); ++i) {
    const double error = largest_tail(std::span(values).subspan(i * per_panel, per_panel)) / size;
    if (error > std::max(worst_error, density.is_near[i] && !from_afar ? near : far))
      std::tie(worst, worst_error) = std::pair(&panels[i], error);
  }
  if (!worst) return;
  const Planar at = worst->position[kPanelNodes / 2];
  throw InputError(
      density.place,
      fmt::format(
          "the panels do not resolve {} '{}': near ({:.4g}, {:.4g}), on a panel of length {:.3g}, they "
          "miss it by {:.1e} of its size",
          density.role, abbreviate(density.values), at.real(), at.imag(), worst->size, worst_error),
      "make the Geometry with the formulas of your data in GeometryOptions::data, or with a shorter "
      "longest_panel; for values that are meant to be rough, raise data_tolerance");
}

}  // namespace opflow::potentials
