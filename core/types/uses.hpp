// What each operation asks of the domains of its operands.
#pragma once

#include <opflow/core/expr/op.hpp>
#include <opflow/core/types/site.hpp>

namespace opflow::typing {

/// What an operation does with the domains of its operands.
enum class Use : std::uint8_t {
  Joins,      ///< Lives wherever they do, mixed or not.
  Holds,      ///< Lives where its operand does, in memory.
  Resamples,  ///< Takes the volume, or faces, to a quadrature grid.
  Traces,     ///< Takes anything to faces.
  Consumes,   ///< Takes anything that is not mixed.
  OnVolume,   ///< Takes nothing from faces.
  OnFaces,    ///< Takes nothing from the volume.
  Ignores,
};

Use use_of(const Expr& e);

/// The operands that the Use applies to: not boundary conditions, constants, the field of an Expect, nor what
/// a Tangent is taken by.
std::span<const Expr> used_operands(const Expr& e);

/// Whether it refuses values on points.
bool needs_mesh(const Expr& e);

/// The site of an operation that has the same one whatever its operands are.
std::optional<Site> fixed_site(const Expr& e);

}  // namespace opflow::typing
