#include <opflow/core/expr/composites.hpp>

#include <array>

#include <opflow/core/expr/op.hpp>

namespace opflow {
namespace {

using Args = std::span<const Arg>;

/// What is built from this carries the caller's place, so that errors point there.
Arg at(const Arg& caller, const Expr& e) { return {e, caller.place}; }

}  // namespace

Expr by_shape(const Arg& straight, const Arg& curved) {
  return where(at(straight, Expr(Op::IsStraight, {}, {}, straight.place)), straight, curved);
}

Expr element_mean(const Arg& a) { return at(a, element_integral(a)) / element_volume(); }

Expr modal_filter(const Arg& a, const Arg& gain) {
  const Arg filtered = at(a, from_modes(at(a, gain * to_modes(a))));
  // Modes are orthogonal on the reference element, so on a curved one the higher ones have a mean too.
  return by_shape(filtered, filtered + element_mean(at(a, a - filtered)));
}

Expr exponential_filter(const Arg& a, const Arg& cutoff, const Arg& exponent, const Arg& strength) {
  const Expr height = at(a, at(a, mode_degree()) - cutoff) / (at(a, order()) - cutoff);
  const Expr gain = exp(at(a, at(a, -strength) * pow(at(a, height), exponent)));
  return modal_filter(a, at(a, where(at(a, at(a, mode_degree()) > cutoff), gain, 1)));
}

Expr project_to_order(const Arg& a, const Arg& degree) {
  return modal_filter(a, at(a, at(a, mode_degree()) <= degree));
}

std::span<const Composite> composites() {
  static constexpr std::array kAll{
      Composite{"element_mean", "a", 0, [](Args v) { return element_mean(v[0]); }},
      Composite{"modal_filter", "a, gain", 0, [](Args v) { return modal_filter(v[0], v[1]); }},
      Composite{"exponential_filter", "a, cutoff, exponent, strength", 1,
                [](Args v) {
                  return v.size() == 3 ? exponential_filter(v[0], v[1], v[2])
                                       : exponential_filter(v[0], v[1], v[2], v[3]);
                }},
      Composite{"project_to_order", "a, degree", 0, [](Args v) { return project_to_order(v[0], v[1]); }},
  };
  return kAll;
}

}  // namespace opflow
