#include <opflow/solver/laws/two_point_checks.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/derivatives.hpp>

namespace opflow {

void check_two_point_terms(const ConservationLaw& law) {
  for (const auto& [name, flux] : law.two_point_flux) {
    if (!has_typed_two_point_flux(law, name)) continue;
    if (!may_use_lines(law))
      throw InputError(
          nearest_place(flux),
          fmt::format("a two-point flux is taken between nodes, but quadrature = {} asks for a grid",
                      law.quadrature),
          "leave out the quadrature, or give flux in place of the two-point flux");
    // Boundary states may have derivatives.
    const Expr inside = rewrite_bottom_up(
        {&flux, 1}, [](const Expr& e) { return e.op() == Op::Boundaries ? Boundaries().expr() : e; })[0];
    if (contains(inside,
                 [&](const Expr& e) { return is_derivative_op(e.op()) && !fields_in(law, e).empty(); }))
      throw InputError(
          nearest_place(flux),
          "a two-point flux is a function of two states, but this has a derivative of the fields",
          fmt::format("write that term as viscous_flux.{}", name));
  }
}

}  // namespace opflow
