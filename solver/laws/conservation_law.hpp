#pragma once

#include <set>

#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/operator.hpp>

OPFLOW_BEGIN_API

/// How viscous terms are taken on faces. See docs/equations.md.
enum class ViscousScheme : std::uint8_t { Br1, Ldg, InteriorPenalty };

/// Whether steppers capture shocks. See docs/shocks.md.
enum class ShockCapturing : std::uint8_t { Automatic, Always, Never };

struct ConservationLaw;

/// What a built-in model knows about its law, beyond the terms.
struct OPFLOW_INTERNAL ModelTraits {
  /// A force along a slope, which the flux balances at rest, as on the bottom of a lake.
  struct Potential {
    Expr height;
    /// The field whose sum with `height` is level at rest.
    std::string level;
    /// The field whose flux has the pressure weight × level² / 2. Its rate gains -weight × level ×
    /// grad(height).
    std::string pushed;
    Expr weight;
  };
  /// A parameter that must not be below `least` anywhere.
  struct Bound {
    std::string name;
    Expr value;
    double least;
  };
  /// Elements that capturing must take at first order, whatever its sensor says, as at a shore.
  struct FirstOrder {
    /// A bool for each element.
    Expr elements;
    /// Makes the rates so where no subcells do.
    std::function<NamedExprs(const NamedExprs&)> rates;
    /// By field. It keeps the potential's level from going negative, in place of the usual limiter.
    NamedExprs limiter;
  };
  /// A layer that add_sponges() has made.
  struct Sponge {
    std::string boundary;
    Expr width;
    /// From the boundary.
    Expr distance;
  };

  std::optional<Potential> potential = {};
  std::vector<Bound> bounds = {};
  /// The fields that are symmetric matrices. Their upper triangles are the unknowns.
  std::vector<std::string> symmetric = {};
  /// The model's own, which needs no check.
  std::optional<Expr> wave_speed = {};
  /// By boundary: what to use where its condition lacks data. Empty for one that never does, as a wall.
  std::map<std::string, std::string> remedies = {};
  /// Those of a law that only diffuses which gave nothing, before right_hand_side() insulated them.
  std::vector<Expr> empty_conditions = {};
  /// By field: what right_hand_side() found that faces between materials add to the flux.
  std::map<std::string, Expr> on_interfaces = {};

  /// The model's own. What follows stands for a field's flux only as long as the law has that one.
  std::map<std::string, Expr> flux = {};
  /// The model's own, which needs no check.
  std::map<std::string, Expr> two_point_flux = {};
  /// right_hand_side() notes whether that is the law's. It then gives way to the plain flux on faces, and on
  /// meshes without lines.
  bool owns_two_point_flux = false;
  /// By field: one-sided formulas of faces that vanish between equal states. On lines they add to the fluxes
  /// between nodes and on faces, and stand for the potential's force.
  std::map<std::string, Expr> nonconservative = {};
  /// By field: what those stand for within an element, such as B div B. They serve where there are no lines.
  std::map<std::string, Expr> nonconservative_products = {};
  /// By field: the whole one-sided flux between subcells, if it is not Rusanov's.
  std::map<std::string, Expr> subcell_flux = {};
  /// By field: the default numerical flux, if it is not Rusanov's.
  std::map<std::string, Expr> face_flux = {};
  /// A level below `slack` may be rounding.
  FirstOrder (*first_order)(const ConservationLaw&, const Expr& slack) = nullptr;

  /// Those that a user has added to the model's.
  std::vector<std::string> extra_fields = {};
  /// The model's density or depth, if it has one. An extra field over that is a concentration.
  std::optional<Expr> carrier = {};

  /// Those whose condition is one of the model's that let waves leave.
  std::set<std::string> open_boundaries = {};
  std::vector<Sponge> sponges = {};
  /// By field: the name of the field that holds its running mean, if a sponge needs one.
  std::map<std::string, std::string> running_means = {};
};

/// The equation dq/dt + div(flux) = div(viscous_flux) + rhs for each field q. Any term may be absent.
struct ConservationLaw {
  /// Keyed by field.
  using Table = std::map<std::string, Expr>;

  /// Made by input(). They need no annotations.
  std::vector<Expr> fields;
  /// Has one more axis than its field.
  Table flux = {};
  /// The normal flux on faces. The default is Rusanov's, which needs `wave_speed`.
  Table numerical_flux = {};
  Table rhs = {};
  /// May use the normal.
  std::optional<Expr> wave_speed = {};
  /// Exterior states. A viscous flux takes a state as the value on the boundary.
  Boundaries boundaries = {};
  /// Normal fluxes, by the name of a condition in `boundaries`. A field stands for its interior value.
  std::map<std::string, Table> boundary_flux = {};

  /// May use grad, div and curl. They may act on the fields, and on functions of them.
  Table viscous_flux = {};
  /// Neumann data.
  std::map<std::string, Table> boundary_viscous_flux = {};
  ViscousScheme viscous_scheme = ViscousScheme::Br1;
  /// Scales the penalty on jumps. By default it is 1 for the interior penalty scheme, and the other schemes
  /// penalise only boundaries.
  std::optional<Expr> penalty = {};
  /// Replaces the estimate of diffusivity().
  std::optional<Expr> diffusivity = {};

  /// If not 0, the degree to which fluxes are integrated exactly. With Domain::kAutomaticQuadrature, a
  /// model's two-point flux comes first on the meshes that can take it.
  int quadrature = 0;

  /// A symmetric normal flux between two states, linear in the normal. It may stand in place of `flux`.
  Table two_point_flux = {};
  /// The default captures them if a flux is nonlinear.
  ShockCapturing shock_capturing = ShockCapturing::Automatic;
  /// What the shock sensor watches. The default is all fields.
  std::optional<Expr> shock_indicator = {};
  /// What capturing keeps from going negative. Each is concave in the fields where the earlier ones hold.
  std::vector<Expr> positive = {};

  // For opflow's own use.
  ModelTraits model = {};
};

/// Gives dq/dt, with a result named after each field.
Operator right_hand_side(const ConservationLaw& law);

/// Estimates it for an automatic step. It is the largest rate at which a field diffuses into itself, and is
/// empty without a viscous flux.
std::optional<Expr> diffusivity(const ConservationLaw& law);

OPFLOW_END_API
