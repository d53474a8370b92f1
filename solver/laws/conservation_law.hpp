#pragma once

#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/operator.hpp>

namespace opflow {

/// How a viscous flux and the values under its derivatives are taken on faces; see docs/equations.md.
enum class ViscousScheme : std::uint8_t { Br1, Ldg, InteriorPenalty };

/// What a built-in model tells of its law, beyond the terms. It is no part of the API.
struct ModelTraits {
  /// A force along a slope, which the flux balances at rest, as on the bottom of a lake.
  struct Potential {
    Expr height;
    /// The field whose sum with `height` is level at rest.
    std::string level;
    /// The field whose rate gains -weight × grad(height).
    std::string pushed;
    Expr weight;
  };
  /// A parameter that must not be below `least` anywhere.
  struct Bound {
    std::string name;
    Expr value;
    double least;
  };

  std::optional<Potential> potential = {};
  std::vector<Bound> bounds = {};
  /// The model's own, which needs no check.
  std::optional<Expr> wave_speed = {};
  /// By boundary: what to use where its condition lacks data. Empty for one that never does, as a wall.
  std::map<std::string, std::string> remedies = {};
};

/// dq/dt + div(flux) = div(viscous_flux) + rhs for each field q. Tables are keyed by field, and any term
/// may be absent.
struct ConservationLaw {
  using Table = std::map<std::string, Expr>;

  /// Inputs, with or without annotations.
  std::vector<Expr> fields;
  /// One axis more than the field.
  Table flux = {};
  /// The common normal flux on faces. The default is Rusanov's, which needs `wave_speed`.
  Table numerical_flux = {};
  Table rhs = {};
  /// May use the normal.
  std::optional<Expr> wave_speed = {};
  /// To a viscous flux, a state is the value on the boundary.
  Boundaries boundaries = {};
  /// Normal fluxes given outright, by the name of a condition in `boundaries` and then by field.
  /// A bare field is its interior value.
  std::map<std::string, Table> boundary_flux = {};

  /// Like `flux`. It may use grad, div and curl of the fields, and of functions of them.
  Table viscous_flux = {};
  /// Like `boundary_flux`: Neumann data.
  std::map<std::string, Table> boundary_viscous_flux = {};
  ViscousScheme viscous_scheme = ViscousScheme::Br1;
  /// Scales the penalty on jumps. Without it that is 1 for the interior penalty scheme, and the others
  /// penalise boundaries alone.
  std::optional<Expr> penalty = {};
  /// In place of the estimate that diffusivity() makes.
  std::optional<Expr> diffusivity = {};

  /// If not 0, the fluxes are integrated with a rule that is exact to this degree.
  int quadrature = 0;

  ModelTraits model = {};
};

/// The operator that gives dq/dt, with a result named after each field.
Operator right_hand_side(const ConservationLaw& law);

/// The largest rate at which a field diffuses into itself, for an automatic step. Nothing without a
/// viscous flux.
std::optional<Expr> diffusivity(const ConservationLaw& law);

}  // namespace opflow
