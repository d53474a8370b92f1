// The derivatives in a term of a conservation law, and what they make of the jumps between elements.
#pragma once

#include <set>

#include <opflow/core/expr/dependence.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {

using FieldNames = std::set<std::string>;

inline bool is_derivative(const Expr& e) { return is_derivative_op(e.op()) && !is_weak_op(e.op()); }

/// The law's fields in `e`.
FieldNames fields_in(const ConservationLaw& law, const Expr& e);

/// Replaces the derivatives that `term` is a pointwise function of. Others, as in a sensor, stay.
Expr with_derivatives(const Expr& term, const std::function<Expr(const Expr&)>& replace);
/// Those derivatives, and the fields under them.
std::vector<Expr> derivatives_of(const Expr& term);
FieldNames differentiated_fields(const ConservationLaw& law, const Expr& term);

/// What the derivative makes of a step in its operand, across a face.
Expr across(const Expr& derivative, const Expr& step);

/// On curved collocated elements, gives each first derivative of the fields the mean of its strong and weak
/// forms, as a flux gets. The parts of a second derivative stay, since they are each other's adjoints.
Expr with_skew_derivatives(const ConservationLaw& law, const Expr& term);

bool is_field_derivative(const ConservationLaw& law, const Expr& e);
/// Whether `term` is linear or affine in the derivatives of the fields.
bool is_linear_in_derivatives(const ConservationLaw& law, const Expr& term);

/// Whether a condition, which is one of the law's, gives neither a value nor a flux to the field's viscous
/// terms.
bool leaves_viscous_terms_open(const ConservationLaw& law, const Expr& condition, const std::string& field);
/// Whether the condition gives the field a state other than its interior value.
bool gives_state(const Expr& condition, const std::string& field);
/// Whether the condition has the states of transmissive().
bool is_transmissive(const Expr& condition);

/// For each field, others that it leads to.
using FieldGraph = std::map<std::string, FieldNames>;
/// `start`, and all that it leads to in any number of steps.
FieldNames reachable(const FieldGraph& graph, const std::string& start);

}  // namespace opflow
