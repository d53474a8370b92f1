#include <opflow/core/expr/pairs.hpp>

#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

bool is_two_sided(Op op) {
  return op == Op::Interior || op == Op::Exterior || op == Op::Jump || op == Op::Avg;
}
bool is_wrapper(Op op) { return op == Op::Annotate || op == Op::Keep || op == Op::Expect; }
bool is_only_for_faces(Op op) {
  return op == Op::FaceArea || op == Op::HeightRatio || op == Op::FacesForward || op == Op::Covered ||
         op == Op::OnBoundary || op == Op::Across;
}

/// Turns a formula of faces into one of a node and its partner. What belongs to one side stays whole, so it
/// is computed once at each node, and not for each pair.
class PairFormula {
 public:
  PairFormula(const Expr& formula, Expr normal, bool has_partner)
      : formula_(formula), normal_(std::move(normal)), has_partner_(has_partner) {
    for (const Expr& e : postorder({&formula, 1})) {
      const auto is_of_faces = [&](const Expr& operand) { return of_faces_.contains(operand); };
      if (e.op() == Op::Normal || is_two_sided(e.op()) || is_only_for_faces(e.op()) ||
          ((is_pointwise(e) || is_wrapper(e.op())) && std::ranges::any_of(e.operands(), is_of_faces)))
        of_faces_.insert(e);
    }
  }

  Expr get() { return at(formula_, Between); }

 private:
  enum Side : std::uint8_t { Own, Partner, Between };

  Expr at(const Expr& e, Side side) {
    if (const auto known = known_[side].find(e); known != known_[side].end()) return known->second;
    const PlaceScope scope(e.place());
    const Expr made = of_faces_.contains(e) ? rebuilt(e, side) : whole(e, side);
    return known_[side].emplace(e, made).first->second;
  }

  Expr mean(const Expr& e) {
    const Expr own = at(e, Own), other = at(e, Partner);
    return own == other ? own : (own + other) / 2;
  }

  /// A function of position has one value on a face, but two for a pair.
  Expr whole(const Expr& e, Side side) {
    if (side == Own || !has_partner_ || e.op() == Op::Literal) return e;
    if (side == Between) return contains(e, Op::Coordinate) ? mean(e) : e;
    return {Op::Partner, {e}, {}, e.place()};
  }

  Expr rebuilt(const Expr& e, Side side) {
    if (is_only_for_faces(e.op()))
      throw InputError(nearest_place(e),
                       fmt::format("a two-point flux is also taken between nodes, where '{}' has no meaning",
                                   abbreviate(e)),
                       "write it with the two sides and n; what is only for faces goes in numerical_flux");
    if (is_wrapper(e.op())) return at(e.operand(0), side);
    switch (e.op()) {
      case Op::Normal: return normal_;
      case Op::Interior: return at(e.operand(0), Own);
      case Op::Exterior: return at(e.operand(0), Partner);
      case Op::Jump: return at(e.operand(0), Own) - at(e.operand(0), Partner);
      case Op::Avg: return mean(e.operand(0));
      default: break;
    }
    std::vector<Expr> operands;
    for (const Expr& operand : e.operands()) operands.push_back(at(operand, side));
    if (applies(e, Function::LogMean) && operands[0] == operands[1]) return operands[0];
    return {e.op(), std::move(operands), e.attribute(), e.place()};
  }

  Expr formula_;
  Expr normal_;
  bool has_partner_;
  std::unordered_set<Expr> of_faces_;
  std::array<std::unordered_map<Expr, Expr>, 3> known_;
};

Expr pair_sum(Op op, const Expr& flux, Pairs pairs) {
  const Place place = nearest_place(flux);
  const Expr formula = PairFormula(flux, Expr(Op::PairNormal, {}, {}, place), /*has_partner=*/true).get();
  return {op, {formula}, pairs == Pairs::OneSided, place};
}

Expr unit_vector(std::int64_t axis) { return {Op::Axis, {}, axis, current_place()}; }

Expr along(const Expr& e, const Expr& direction) {
  return PairFormula(e, direction, /*has_partner=*/false).get();
}

}  // namespace

Expr has_lines() { return {Op::HasLines, {}, {}, current_place()}; }

Expr flux_differences(const Expr& flux, Pairs pairs) { return pair_sum(Op::FluxDifferences, flux, pairs); }
Expr subcell_differences(const Expr& flux, Pairs pairs) {
  return pair_sum(Op::SubcellDifferences, flux, pairs);
}
Expr lumped_lift(const Expr& e) { return {Op::Lift, {e}, /*attribute=*/true, e.place()}; }

Expr between_equals(const Expr& flux) {
  const PlaceScope scope(nearest_place(flux));
  return interior(along(flux, normal()));
}

Expr along_first_axis(const Expr& e) { return along(e, unit_vector(0)); }

Expr largest_along_axes(const Expr& e) {
  return max(along(e, unit_vector(0)), max(along(e, unit_vector(1)), along(e, unit_vector(2))));
}

Expr consistent_flux(const Expr& two_point_flux) {
  const PlaceScope scope(nearest_place(two_point_flux));
  const auto part = [&](int axis) {
    return outer(along(two_point_flux, unit_vector(axis)), unit_vector(axis));
  };
  return part(0) + part(1) + part(2);
}

}  // namespace opflow
