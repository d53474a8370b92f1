#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/solver/laws/flux_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

using Table = ConservationLaw::Table;

void check_keys(const Table& table, const std::vector<std::string>& allowed, std::string_view lacking) {
  for (const auto& [name, e] : table)
    if (std::ranges::count(allowed, name) == 0)
      throw InputError(complaint(to_string(nearest_place(e)),
                                 fmt::format("there is no {} '{}'", lacking, name), suggest(name, allowed)));
}

/// `table` holds what stands for the fields' `fluxes` on faces. `kind` is those fluxes' key.
void check_on_faces(const Table& table, const std::vector<std::string>& fields, const Table& fluxes,
                    std::string_view kind) {
  check_keys(table, fields, "field");
  for (const auto& [name, e] : table)
    if (!fluxes.contains(name))
      throw InputError(
          complaint(to_string(nearest_place(e)),
                    fmt::format("this stands for {0}.{1} on faces, but '{1}' has no {0}", kind, name),
                    fmt::format("give {}.{}, or remove this", kind, name)));
}

void check_tables(const ConservationLaw& law) {
  std::vector<std::string> fields, conditions;
  for (const Expr& field : law.fields) fields.push_back(name_of(field));
  for (const Expr& condition : law.boundaries.expr().operands())
    conditions.push_back(condition.attribute().name());
  for (const Table* table : {&law.flux, &law.viscous_flux, &law.rhs}) check_keys(*table, fields, "field");
  check_on_faces(law.numerical_flux, fields, law.flux, "flux");
  const auto check_given = [&](const std::map<std::string, Table>& given, const Table& fluxes,
                               std::string_view kind) {
    for (const auto& [boundary, table] : given) {
      check_on_faces(table, fields, fluxes, kind);
      if (!table.empty())
        check_keys({{boundary, table.begin()->second}}, conditions, "boundary condition for");
    }
  };
  check_given(law.boundary_flux, law.flux, "flux");
  check_given(law.boundary_viscous_flux, law.viscous_flux, "viscous_flux");
}

std::optional<FluxTerms> net_flux(const ConservationLaw& law, const Expr& field) {
  std::optional<FluxTerms> inviscid;
  if (law.flux.contains(name_of(field))) inviscid = inviscid_terms(law, field);
  if (!law.viscous_flux.contains(name_of(field))) return inviscid;
  const FluxTerms viscous = viscous_terms(law, field);
  if (!inviscid) return FluxTerms{-own(viscous.volume), -viscous.common};
  return FluxTerms{own(inviscid->volume) - viscous.volume, inviscid->common - viscous.common};
}

/// The strong form conserves only where a face's flux is the trace of the one inside: at the nodes of flat
/// faces.
Expr rate_from(const FluxTerms& flux, int quadrature) {
  const auto sampled = [&](const Expr& e) { return own(quadrature ? on_quadrature(own(e), quadrature) : e); };
  const Expr weak = weak_div(sampled(flux.volume)) - lift(sampled(flux.common));
  return quadrature || !flux.lifted_mismatch ? weak
                                             : by_shape(*flux.lifted_mismatch - div(flux.volume), weak);
}

}  // namespace

Operator right_hand_side(const ConservationLaw& law) {
  check_tables(law);
  if (law.penalty) check_penalty(*law.penalty, nearest_place(*law.penalty));
  NamedExprs rates;
  for (const Expr& field : law.fields) {
    const std::string name = name_of(field);
    if (law.rhs.contains(name)) refuse_scalar_for_tensor(law.rhs.at(name), field);
    Expr rate = expect(law.rhs.contains(name) ? law.rhs.at(name) : Expr(0), field, Role::Value);
    if (const auto flux = net_flux(law, field))
      rate =
          law.rhs.contains(name) ? rate_from(*flux, law.quadrature) + rate : rate_from(*flux, law.quadrature);
    rates.emplace_back(name, rate);
  }
  return Operator(std::move(rates));
}

}  // namespace opflow
