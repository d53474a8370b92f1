// What one source of unit strength gives at one target, as pointwise expressions.
#pragma once

#include <opflow/potentials/operators.hpp>

namespace opflow::potentials {

enum class Layer : std::uint8_t { Single, Double };

struct PotentialKind {
  Layer layer;
  bool is_gradient;

  Shape shape() const { return is_gradient ? Shape{2} : Shape{}; }
  auto operator<=>(const PotentialKind&) const = default;
};

/// "S", "grad_D" and so on.
std::string to_string(const PotentialKind& kind);

/// `offset` leads from the source to the target. Within the distance `core` the source is less singular
/// than it should be, and finite, so that a correction can take its share back without losing digits.
Expr point_source(const Kernel& kernel, const PotentialKind& kind, const Expr& offset, const Expr& normal,
                  const Expr& core);

/// The first terms of its series around a centre, which is the origin of `target` and `source`.
/// Unlike the whole they are smooth in `source`, however near the target that passes.
Expr local_expansion(const Kernel& kernel, const PotentialKind& kind, const Expr& target, const Expr& source,
                     const Expr& normal);

}  // namespace opflow::potentials
