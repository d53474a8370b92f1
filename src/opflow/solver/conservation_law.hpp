#pragma once

#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/operator.hpp>

namespace opflow {

/// dq/dt + div(flux) = rhs for each field q. Tables are keyed by field, and either term may be absent.
struct ConservationLaw {
  /// Inputs, with or without annotations.
  std::vector<Expr> fields;
  /// One axis more than the field.
  std::map<std::string, Expr> flux;
  /// The common normal flux on faces. The default is Rusanov's, which needs `wave_speed`.
  std::map<std::string, Expr> numerical_flux;
  std::map<std::string, Expr> rhs;
  /// May use the normal.
  std::optional<Expr> wave_speed;
  Boundaries boundaries;
  /// Normal fluxes given outright, by the name of a condition in `boundaries` and then by field.
  /// A bare field is its interior value.
  std::map<std::string, std::map<std::string, Expr>> boundary_flux;
};

/// The operator that gives dq/dt in strong form, with a result named after each field.
Operator strong_form(const ConservationLaw& law);

}  // namespace opflow
