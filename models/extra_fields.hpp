#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow {

struct ExtraField {
  std::string name;
  Shape shape;
  bool has_flux;
  Place place;
};

/// Adds a user's fields to a model, without their terms. Each condition, and a state in primitive variables,
/// then takes their values as data. Throws an InputError for a name that the model needs.
void add_extra_fields(Blueprint& model, const std::vector<ExtraField>& fields);

}  // namespace opflow
