// Built-in equations; docs/models.md lists their parameters and boundary conditions.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

OPFLOW_BEGIN_API

/// A built-in equation with its parameters set. An unknown or missing name is an InputError.
class Model {
 public:
  using Values = std::map<std::string, Expr>;
  using Options = std::map<std::string, std::string>;

  struct Condition {
    /// With an empty type, `data` gives the fields' exterior states. The datum "sponge" is the width of a
    /// damping layer, as add_sponges() makes.
    Condition(std::string boundary, std::string type, Values data = {}, Place place = Here::current())
        : boundary(std::move(boundary)),
          type(std::move(type)),
          data(std::move(data)),
          place(std::move(place)) {}
    std::string boundary;
    std::string type;
    Values data;
    Place place;
  };

  /// Terms to add to the model's own, by field. They may be sources, or an artificial viscosity.
  struct Terms {
    Values rhs = {};
    Values viscous_flux = {};
  };

  /// A point source of a kind that the model has, such as a "force".
  struct Source {
    Source(std::string kind, Expr value, Expr at, Place place = Here::current())
        : kind(std::move(kind)), value(std::move(value)), at(std::move(at)), place(std::move(place)) {}
    std::string kind;
    Expr value;
    Expr at;
    Place place;
  };

  Model(const std::string& name, int dimension, Values parameters = {}, const Options& options = {},
        const Place& place = Here::current());

  /// The same model with more fields, such as a tracer. Each is an input(), and a scalar unless it asserts a
  /// shape. `flux` has their fluxes, and Terms their other terms. Conditions and states take their values.
  [[nodiscard]] Model with_fields(const std::vector<Expr>& fields, const Values& flux = {}) const;

  ConservationLaw law(const std::vector<Condition>& conditions, const Terms& added) const;
  // A default argument cannot use the member initializers of a nested struct.
  ConservationLaw law(const std::vector<Condition>& conditions = {}) const { return law(conditions, {}); }
  /// What they add to the rates, for Terms::rhs.
  Values sources(const std::vector<Source>& all) const;
  /// A field, a parameter, or a derived quantity such as the pressure.
  Expr operator[](const std::string& name) const;
  /// Gives the fields' values from primitive variables. It also takes the fields themselves.
  NamedExprs state(const Values& values, const Place& place = Here::current()) const;

 private:
  struct OPFLOW_INTERNAL Impl;
  std::shared_ptr<const Impl> impl_;
};

std::vector<std::string> model_names();

OPFLOW_END_API
