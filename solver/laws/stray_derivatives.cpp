#include <opflow/solver/laws/stray_derivatives.hpp>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/material_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {
namespace {

using Terms = ConservationLaw::Table;

/// Leads from each field to those whose rates read it.
FieldGraph readers_in(const ConservationLaw& law, const Terms& sources) {
  FieldGraph readers;
  for (const Terms* table : {&law.flux, &law.viscous_flux, &law.rhs, &sources})
    for (const auto& [name, term] : *table)
      for (const std::string& read : fields_in(law, term)) readers[read].insert(name);
  return readers;
}

/// How an expression differentiates some fields.
struct Derivatives {
  bool has_derivative = false;

  // These do not pass through a reduction, so a shock sensor has none of them.
  bool is_of_derivative = false;
  /// Such as div(grad(u)).
  bool has_second = false;
  /// Such as weak_div(u * v), which lacks the flux on faces.
  bool has_weak_first = false;
};

std::unordered_map<Expr, Derivatives> derivatives_in(const Expr& term, const FieldNames& fields) {
  const Dependence on_fields({&term, 1}, is_input_among({fields.begin(), fields.end()}));
  std::unordered_map<Expr, Derivatives> found;
  for (const Expr& e : postorder({&term, 1})) {
    Derivatives node;
    for (const Expr& operand : e.operands())
      for (const auto flag : {&Derivatives::has_derivative, &Derivatives::is_of_derivative,
                              &Derivatives::has_second, &Derivatives::has_weak_first})
        node.*flag |= found.at(operand).*flag;
    const Op op = e.op();
    if (is_derivative_op(op) && on_fields.mentions(e)) {
      node.has_second |= !is_weak_op(op) && node.is_of_derivative;
      node.has_weak_first |= is_weak_op(op) && !node.is_of_derivative;
      node.has_derivative = node.is_of_derivative = true;
    }
    if (is_element_reduction(op) || is_reduction(op))
      node.is_of_derivative = node.has_second = node.has_weak_first = false;
    found.emplace(e, node);
  }
  return found;
}

/// div(flux) + rest
struct Divergence {
  Expr flux;
  std::optional<Expr> rest;
};

bool is_one_number(const Expr& e) {
  const Type type = known_type(e);
  return type.domain == Domain::scalar() && type.shape == Shape{};
}

/// The same for a sum or a multiple of the operands `a` and `b`, of which at least one has a divergence.
std::optional<Divergence> combined(const Expr& e, const Divergence* a, const Divergence* b) {
  const auto is = [&](Function f) { return e.attribute() == Attribute(f); };
  const auto mapped = [](const Divergence& part, const std::function<Expr(const Arg&)>& f) {
    return Divergence{f(part.flux), part.rest ? std::optional(f(*part.rest)) : std::nullopt};
  };
  const Expr &first = e.operands().front(), &second = e.operands().back();
  if (e.op() == Op::Annotate) return *a;
  if (is(Function::Negate)) return mapped(*a, std::negate());
  if (is(Function::Divide) && !b && is_one_number(second))
    return mapped(*a, [&](const Arg& part) { return part / second; });
  if (const Expr& factor = a ? second : first; is(Function::Multiply) && !(a && b) && is_one_number(factor))
    return mapped(a ? *a : *b, [&](const Arg& part) { return part * factor; });
  if (!is(Function::Add) && !is(Function::Subtract)) return std::nullopt;

  using Part = std::optional<Expr>;
  const auto sum = [&](const Part& left, const Part& right) -> Part {
    if (!right) return left;
    const Expr term = is(Function::Add) ? *right : -*right;
    return left ? *left + term : term;
  };
  return Divergence{*sum(a ? Part(a->flux) : Part(), b ? Part(b->flux) : Part()),
                    sum(a ? a->rest : first, b ? b->rest : second)};
}

/// Gathers the second derivatives that are divergences, with constant factors.
std::optional<Divergence> as_divergence(const Expr& term, const FieldNames& fields) {
  const auto derivatives = derivatives_in(term, fields);
  std::unordered_map<Expr, Divergence> found;
  const auto part = [&](const Expr& e) { return found.contains(e) ? &found.at(e) : nullptr; };
  for (const Expr& e : postorder({&term, 1})) {
    if (!derivatives.at(e).has_second) continue;
    const Divergence *a = part(e.operands().front()), *b = part(e.operands().back());
    if (e.op() == Op::Div)
      found.emplace(e, Divergence{e.operand(0), std::nullopt});
    else if (const auto whole = a || b ? combined(e, a, b) : std::nullopt)
      found.emplace(e, *whole);
  }
  return part(term) ? std::optional(*part(term)) : std::nullopt;
}

[[noreturn]] void refuse_second_derivative(const Expr& term, const std::string& field) {
  throw InputError(
      nearest_place(term),
      "this second derivative does not take in the jumps between elements, so the solution would "
      "not converge",
      fmt::format("write it as viscous_flux.{}, whose divergence adds to the rate", field));
}

bool has_lift(const Terms& table, const std::string& name) {
  return table.contains(name) && contains(table.at(name), Op::Lift);
}

class Sources {
 public:
  Sources(ConservationLaw& law, Terms sources)
      : law_(law), sources_(std::move(sources)), readers_(readers_in(law, sources_)) {}

  void add() {
    for (auto& [name, source] : sources_) source = without_second_derivatives(name, source);
    const bool has_face_terms =
        std::ranges::any_of(law_.fields, [&](const Expr& field) { return is_coupled(name_of(field)); });
    for (const auto& [name, source] : sources_) {
      const auto field = std::ranges::find(law_.fields, name, name_of);
      add_term(law_.rhs, name, field == law_.fields.end() ? source : completed(*field, has_face_terms));
    }
  }

 private:
  /// Only derivatives of these can feed back into the rate of `name`. Others are as good as given values.
  FieldNames driven_by(const std::string& name) const { return reachable(readers_, name); }

  bool has_transport(const std::string& name) const {
    return law_.flux.contains(name) || has_lift(law_.rhs, name) || has_lift(sources_, name);
  }
  bool is_coupled(const std::string& name) const {
    return has_transport(name) || law_.viscous_flux.contains(name);
  }

  Expr without_second_derivatives(const std::string& name, const Expr& source) {
    if (!contains(source, is_derivative)) return source;
    const FieldNames driven = driven_by(name);
    const auto found = derivatives_in(source, driven);
    // As any consistent form of a second derivative does.
    const auto lifts_derivative = [&](const Expr& e) {
      return e.op() == Op::Lift && found.at(e).has_derivative;
    };
    if (!found.at(source).has_second || contains(source, lifts_derivative)) return source;
    const std::optional<Divergence> split = as_divergence(source, driven);
    Expr rest = split ? split->rest.value_or(0) : source;
    if (derivatives_in(rest, driven).at(rest).has_second) refuse_second_derivative(source, name);
    add_term(law_.viscous_flux, name, split->flux);
    return rest;
  }

  /// The source with the mean of the two sides for each differentiated value on a face. A field without a
  /// flux also gets the damping of Rusanov's.
  Expr completed(const Expr& field, bool has_face_terms) const {
    const std::string name = name_of(field);
    const Expr& source = sources_.at(name);
    const auto is_any_derivative = [](const Expr& e) { return is_derivative_op(e.op()); };
    if (!contains(source, is_any_derivative)) return source;
    const auto derivatives = derivatives_in(source, driven_by(name));
    const Derivatives& found = derivatives.at(source);
    // A numerical flux may hold the jumps already.
    if (!found.is_of_derivative || contains(source, Op::Lift) || law_.numerical_flux.contains(name))
      return source;

    const Expr lifted = with_derivatives(source, [&](const Expr& derivative) {
      if (!derivatives.at(derivative).has_derivative) return derivative;
      return derivative - lift(across(derivative, jump(derivative.operand(0), law_.boundaries) / 2));
    });
    const bool is_damped = lifted != source && law_.wave_speed && !has_transport(name);
    const bool moves_itself = found.has_weak_first || differentiated_fields(law_, source).contains(name);
    if ((!is_damped || found.has_weak_first) && (moves_itself ? !is_coupled(name) : !has_face_terms))
      throw InputError(
          nearest_place(source),
          fmt::format("the rate of '{}' has derivatives but no terms on faces, so no element sees its "
                      "neighbours or the boundary",
                      name),
          fmt::format("write it as flux.{0} or viscous_flux.{0}, or add the lift of the jumps{1}", name,
                      lifted != source && !found.has_weak_first ? ", or give wave_speed" : ""));
    return is_damped ? lifted - lift(damping(field)) / 2 : lifted;
  }

  /// Where a material under a derivative jumps, the fields may have to jump too.
  Expr damping(const Expr& field) const {
    std::vector<Expr> operands;
    for (const auto& [name, source] : sources_)
      for (const Expr& derivative : derivatives_of(source)) operands.push_back(derivative.operand(0));
    const std::optional<Expr> interface = at_interface(law_, operands);
    return interface ? where(*interface, 0, dissipation(law_, field)) : dissipation(law_, field);
  }

  ConservationLaw& law_;
  Terms sources_;
  FieldGraph readers_;
};

}  // namespace

void add_sources(ConservationLaw& law, const Terms& sources) { Sources(law, sources).add(); }

void refuse_derivatives_in_fluxes(const ConservationLaw& law) {
  const FieldGraph readers = readers_in(law, {});
  for (const auto& [name, flux] : law.flux) {
    if (!contains(flux, is_derivative)) continue;
    // Another field that diffuses is smooth enough to set the speed, as in chemotaxis.
    FieldNames driven = reachable(readers, name);
    std::erase_if(driven, [&, &self = name](const std::string& other) {
      return other != self && law.viscous_flux.contains(other);
    });
    // Whoever lifts the jumps, or writes derivatives into the numerical flux, has a scheme of their own.
    const auto common = law.numerical_flux.find(name);
    if (derivatives_in(flux, driven).at(flux).is_of_derivative && !contains(flux, Op::Lift) &&
        (common == law.numerical_flux.end() ||
         !derivatives_in(common->second, driven).at(common->second).has_derivative))
      refuse_second_derivative(flux, name);
  }
}

void add_term(Terms& table, const std::string& name, const Expr& term) {
  table.insert_or_assign(name, table.contains(name) ? table.at(name) + term : term);
}

}  // namespace opflow
