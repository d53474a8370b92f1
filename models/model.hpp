// Built-in equations; docs/models.md lists their parameters and boundary conditions.
#pragma once

#include <opflow/solver/laws/conservation_law.hpp>

namespace opflow {

/// One of the built-in equations, with its parameters set. An unknown or missing name is an InputError.
class Model {
 public:
  using Values = std::map<std::string, Expr>;
  using Options = std::map<std::string, std::string>;

  struct Condition {
    /// With an empty `type`, `data` are the exterior states of fields.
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

  /// Added to the model's own, by field: sources, or an artificial viscosity.
  struct Terms {
    Values rhs = {};
    Values viscous_flux = {};
  };

  Model(const std::string& name, int dimension, Values parameters = {}, const Options& options = {},
        const Place& place = Here::current());

  ConservationLaw law(const std::vector<Condition>& conditions, const Terms& added) const;
  // A default argument cannot use the member initializers of a nested struct.
  ConservationLaw law(const std::vector<Condition>& conditions = {}) const { return law(conditions, {}); }
  /// A field, a parameter, or a derived quantity such as the pressure.
  Expr operator[](const std::string& name) const;
  /// A value for each field, from the fields themselves or from primitive variables.
  NamedExprs state(const Values& values, const Place& place = Here::current()) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

std::vector<std::string> model_names();

}  // namespace opflow
