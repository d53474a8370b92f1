#include <opflow/solver/conservation_law.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

using Table = std::map<std::string, Expr>;

/// Whatever is built from this carries its author's place, so that errors point there.
Arg own(const Expr& e) { return {e, nearest_place(e)}; }

Expr expect(const Expr& e, const Expr& field, Role role) {
  return {Op::Expect, {e, field}, role, nearest_place(e)};
}

std::string name_of(const Expr& field) {
  if (field.op() == Op::Annotate) return name_of(field.operand(0));
  if (field.op() == Op::Input) return field.attribute().name();
  throw InputError(complaint(to_string(field.place()),
                             fmt::format("'{}' cannot be a field", abbreviate(field)),
                             "make each field with input()"));
}

void check_keys(const Table& table, const std::vector<std::string>& allowed, std::string_view lacking) {
  for (const auto& [name, e] : table)
    if (std::ranges::count(allowed, name) == 0)
      throw InputError(complaint(to_string(nearest_place(e)),
                                 fmt::format("there is no {} '{}'", lacking, name), suggest(name, allowed)));
}

void check_tables(const ConservationLaw& law) {
  std::vector<std::string> fields, with_flux, conditions;
  for (const Expr& field : law.fields) fields.push_back(name_of(field));
  for (const auto& entry : law.flux) with_flux.push_back(entry.first);
  for (const Expr& condition : law.boundaries.expr().operands())
    conditions.push_back(condition.attribute().name());
  check_keys(law.flux, fields, "field");
  check_keys(law.rhs, fields, "field");
  check_keys(law.numerical_flux, with_flux, "field with a flux named");
  for (const auto& [boundary, fluxes] : law.boundary_flux) {
    check_keys(fluxes, with_flux, "field with a flux named");
    if (!fluxes.empty())
      check_keys({{boundary, fluxes.begin()->second}}, conditions, "boundary condition for");
  }
}

/// Twice the normal flux less the numerical one, for Rusanov's: n.[F] - speed [q].
Expr rusanov_mismatch(const ConservationLaw& law, const Expr& field, const Expr& flux) {
  if (!law.wave_speed)
    throw InputError(complaint(
        to_string(flux.place()),
        fmt::format("the flux of '{}' has no numerical flux, and the default one needs a wave speed",
                    name_of(field)),
        fmt::format("give wave_speed, or numerical_flux.{}", name_of(field))));
  const Arg speed = own(abs(own(*law.wave_speed)));  // A negative one would feed the jumps.
  const Expr larger = annotate(own(max(own(interior(speed)), exterior(speed, law.boundaries))), Shape{});
  return dot(own(jump(own(flux), law.boundaries)), normal()) - larger * jump(field, law.boundaries);
}

Expr flux_terms(const ConservationLaw& law, const Expr& field) {
  const std::string name = name_of(field);
  const Expr flux = expect(law.flux.at(name), field, Role::Flux);
  const Expr own_flux = dot(interior(flux), normal());

  const auto numerical = law.numerical_flux.find(name);
  const int times = numerical == law.numerical_flux.end() ? 2 : 1;
  Expr mismatch = times == 2 ? rusanov_mismatch(law, field, flux)
                             : own_flux - expect(numerical->second, field, Role::NormalFlux);
  for (const auto& [boundary, fluxes] : law.boundary_flux) {
    if (!fluxes.contains(name)) continue;
    const Expr given = expect(interior(own(fluxes.at(name))), field, Role::NormalFlux);
    mismatch = where(Expr(Op::Covered, {law.boundaries.expr()}, boundary, given.place()),
                     times * (own_flux - given), mismatch);
  }
  return lift(mismatch) / times - div(flux);
}

}  // namespace

Operator strong_form(const ConservationLaw& law) {
  check_tables(law);
  NamedExprs rates;
  for (const Expr& field : law.fields) {
    const std::string name = name_of(field);
    Expr rate = expect(law.rhs.contains(name) ? law.rhs.at(name) : Expr(0), field, Role::Value);
    if (law.flux.contains(name))
      rate = law.rhs.contains(name) ? flux_terms(law, field) + rate : flux_terms(law, field);
    rates.emplace_back(name, rate);
  }
  return Operator(std::move(rates));
}

}  // namespace opflow
