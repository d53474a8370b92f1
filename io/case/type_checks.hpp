// Holds a case's expressions to the types that their keys call for, so that none fails late in a run.
#pragma once

#include <unordered_set>

#include <opflow/core/expr/op.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/core/types/inference.hpp>
#include <opflow/io/case/definitions.hpp>

namespace opflow {

class TypeChecks {
 public:
  TypeChecks(const Entry& root, Definitions& definitions, const Mesh& mesh, int order, DType precision);

  /// A table of fluxes or right-hand sides, by field.
  std::map<std::string, Expr> terms(std::span<const Entry> entries, Role role);
  /// A boundary's normal fluxes, in which a bare field is its interior value.
  std::map<std::string, Expr> boundary_fluxes(std::span<const Entry> entries);
  Boundaries boundaries();
  /// The initial or exact values in a table, by field and in the fields' shapes.
  std::map<std::string, Expr> field_values(const Entry& table);
  /// Holds a model's parameter, or a datum, to its shape and its demand. Only those of boundaries may use the
  /// normal.
  void check_blank(const Entry& entry, const Blank& blank, bool on_boundary);
  /// `value`, made complex if the field is.
  Expr as_field(const std::string& field, const Expr& value) const;
  /// One of any type.
  Expr value(const Entry& entry);
  /// The same, on a boundary.
  Expr value_on(const std::string& boundary, const Entry& entry);
  Type type_of(const Expr& e);
  /// Makes the mean of `value` known to later expressions.
  void declare_average(const Entry& entry, const std::string& name, const Expr& value);
  /// One that has values at the nodes.
  Expr volume_value(const Entry& entry);
  /// A scalar that is not negative, such as a wave speed. It may use the normal.
  Expr magnitude(const Entry& entry, std::string_view what);
  Expr penalty(const Entry& entry);
  Expr shock_indicator(const Entry& entry, const ConservationLaw& law);
  /// A member of the list of what must stay positive.
  Expr constraint(const Entry& entry, const ConservationLaw& law);

 private:
  Expr without_fields(const Entry& entry);
  Expr field_value(const Entry& entry);
  Types types_in(const Expr& e);
  /// The type of `e`, which is real.
  Type real_type_of(const Expr& e);
  bool is_complex_field(const std::string& name) const;
  /// Refuses a complex `e` for a real field.
  Types types_for(const std::string& field, const Expr& e);
  Expr expecting(const Expr& value, const Entry& entry, Role role) const;

  Definitions& definitions_;
  TypeContext context_;
  // The work so far, which limits.hpp bounds.
  std::unordered_set<Expr> seen_;
  std::int64_t operations_ = 0;
  std::int64_t visits_ = 0;
};

}  // namespace opflow
