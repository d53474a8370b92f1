// equation.model, the [model] table of its parameters, and the boundaries that name its conditions.
#pragma once

#include <opflow/io/case/entry.hpp>
#include <opflow/models/extra_fields.hpp>

namespace opflow {

/// In a boundary's table, these are neither fields nor data.
inline bool is_boundary_key(const std::string& name) {
  return name == "numerical_flux" || name == "viscous_flux" || name == "sponge";
}

class ModelSection {
 public:
  using Read = std::function<Expr(const Entry&)>;

  /// `root` must have a model, and outlive this.
  ModelSection(const Entry& root, int dimension, const std::vector<ExtraField>& extra_fields);

  const Blueprint& blueprint() const { return blueprint_; }
  /// That of equation.model.
  const Entry& entry() const { return entry_; }
  /// Null if the case leaves the parameter its default.
  const Entry* parameter(const std::string& name) const;

  /// The condition that a member of [boundary] names. Null for "exact" and for a table of states.
  const Recipe* condition(const Entry& boundary) const;
  /// Whether a table such as [initial] is in primitive variables.
  bool is_primitive(const Entry& table) const;

  /// Takes the parameters from [model], and data from the members of `owner`, which errors point at.
  Filling filling(const Entry& owner, Read read, std::function<Boundaries()> boundaries = {}) const;

 private:
  const Entry& entry_;
  const Entry* parameters_;
  Blueprint blueprint_;
};

}  // namespace opflow
