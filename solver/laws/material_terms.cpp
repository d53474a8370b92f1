#include <opflow/solver/laws/material_terms.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/potential_terms.hpp>

namespace opflow {
namespace {

/// Relative. Smaller jumps may be rounding.
constexpr double kLeastMaterialJump = 1e-5;
/// The share of a change in the state that a flux's response is measured with. The state stays physical.
constexpr double kTrialShare = 1.0 / 16;
/// The change for a field that is 0.
constexpr double kLeastTrial = 1e-5;

bool is_discontinuous(const Expr& e) {
  if (e.op() != Op::Pointwise) return e.op() == Op::Cast || is_element_reduction(e.op());
  const Function f = e.attribute().as<Function>();
  return takes_steps(f) || f == Function::Atan2;
}

/// How a value varies over the mesh, with materials as its only cause of jumps.
enum class Variation : std::uint8_t { None, Continuous, Material, Field };
using Variations = std::unordered_map<Expr, Variation>;

Variations variations_in(const ConservationLaw& law, const Expr& term) {
  using enum Variation;
  const FieldNames fields = fields_in(law, term);
  Variations found;
  for (const Expr& e : postorder({&term, 1})) {
    Variation most = e.op() == Op::Coordinate || e.op() == Op::Distance ? Continuous : None;
    for (const Expr& operand : e.operands()) most = std::max(most, found.at(operand));
    if (e.op() == Op::Input && e.attribute().name() != "t")
      most = fields.contains(e.attribute().name()) ? Field : Material;
    if (e.op() == Op::InRegion || e.op() == Op::ElementVolume || (most == Continuous && is_discontinuous(e)))
      most = Material;
    const bool is_number = is_reduction(e.op()) ||
                           (e.op() == Op::Annotate && e.attribute().as<Type>().domain == Domain::scalar());
    found.emplace(e, is_number && most != Field ? None : most);
  }
  return found;
}

/// The largest parts of a pointwise formula that have no fields, and can jump.
std::vector<Expr> materials_in(const ConservationLaw& law, const Expr& term) {
  const Variations variations = variations_in(law, term);
  std::vector<Expr> materials;
  std::unordered_set<Expr> seen;
  for (std::vector<Expr> pending{term}; !pending.empty();) {
    const Expr e = pending.back();
    pending.pop_back();
    if (!seen.insert(e).second) continue;
    if (variations.at(e) == Variation::Material) materials.push_back(e);
    if (variations.at(e) == Variation::Field && (is_algebra_op(e.op()) || e.op() == Op::Keep))
      pending.insert(pending.end(), e.operands().begin(), e.operands().end());
  }
  return materials;
}

bool is_material_derivative(const ConservationLaw& law, const Expr& e) {
  return is_derivative(e) && variations_in(law, e).at(e) == Variation::Material;
}

/// Whether the author's own terms on faces read the material.
bool is_in_own_scheme(const ConservationLaw& law, const std::string& name, const Expr& term,
                      const Expr& material) {
  const auto reads = [&](const Expr& e) { return contains(e, without_annotations(material)); };
  return contains(term, [&](const Expr& e) { return e.op() == Op::Lift && reads(e); }) ||
         (law.numerical_flux.contains(name) && reads(law.numerical_flux.at(name)) &&
          law.flux.contains(name) && !reads(law.flux.at(name)));
}

/// Whether `term` is linear in the derivatives of materials, by factors without the `barred` fields.
bool takes_steps(const ConservationLaw& law, const Expr& term, const FieldNames& barred) {
  const auto is_step = [&](const Expr& e) { return is_material_derivative(law, e); };
  const NodeTest is_barred = is_input_among({barred.begin(), barred.end()});
  const Dependence on_steps({&term, 1}, is_step, Dependence::Reach::Pointwise);
  const Dependence on_either({&term, 1}, [&](const Expr& e) { return is_step(e) || is_barred(e); });
  // Any part without a step may be added to one, whatever function of those fields it is.
  return is_linear_formula(
      term, [&](const Expr& e) { return on_steps.mentions(e) ? is_step(e) : on_either.mentions(e); });
}

bool is_linear_in_fields(const ConservationLaw& law, const Expr& term) {
  return is_linear_formula(term,
                           [&](const Expr& e) { return !is_pointwise(e) && !fields_in(law, e).empty(); });
}

/// Whether the field's own gradient drives a flux, which keeps it continuous.
bool diffuses(const ConservationLaw& law, const std::string& name) {
  if (!law.viscous_flux.contains(name)) return false;
  return contains(law.viscous_flux.at(name), [&](const Expr& e) {
    return is_derivative(e) && without_annotations(e.operand(0)) == input(name);
  });
}

/// A source makes its field jump, unless that diffuses. The field then has no value to weight the source
/// with.
bool source_takes_steps(const ConservationLaw& law, const std::string& name) {
  return takes_steps(law, law.rhs.at(name), diffuses(law, name) ? FieldNames() : FieldNames{name});
}

/// `e` in a form that may have face values in place of its fields.
Expr without_field_annotations(const ConservationLaw& law, const Expr& e) {
  return rewrite_bottom_up({&e, 1}, [&](const Expr& node) {
    return node.op() == Op::Annotate && !fields_in(law, node).empty() ? node.operand(0) : node;
  })[0];
}

class Interfaces {
 public:
  explicit Interfaces(const ConservationLaw& law) : law_(law) {
    for (const auto& [name, flux] : law.flux) coefficients_.push_back(flux);
    for (const auto& [name, source] : law.rhs) add_source_on_faces(name, source);
  }

  ConservationLaw::Table terms() const {
    ConservationLaw::Table terms;
    const std::optional<Expr> interface = at_interface(law_, coefficients_);
    for (const Expr& field : law_.fields) {
      const std::string name = name_of(field);
      std::optional<Expr> twice;
      if (sources_.contains(name)) twice = sources_.at(name);
      if (interface && damps_a_true_jump(name)) {
        const Expr excess = where(*interface, beyond_mean_flux(field) - damping(field, imbalances()), 0);
        twice = twice ? *twice + excess : excess;
      }
      if (twice) terms.emplace(name, *twice / 2);
    }
    return terms;
  }

 private:
  /// The integral of a source across a face, with the mean of its factors on the two sides.
  void add_source_on_faces(const std::string& name, const Expr& source) {
    if (!contains(source, is_derivative) || !source_takes_steps(law_, name)) return;
    std::vector<Expr> materials;
    const Expr step = -secant([&](const Expr& s) {
      materials.clear();
      return with_derivatives(without_field_annotations(law_, source), [&](const Expr& derivative) {
        const Expr& material = derivative.operand(0);
        if (!is_material_derivative(law_, derivative) || is_in_own_scheme(law_, name, source, material))
          return derivative;
        return s * across(derivative, jump(materials.emplace_back(material), law_.boundaries));
      });
    });
    coefficients_.insert(coefficients_.end(), materials.begin(), materials.end());
    if (!materials.empty()) sources_.emplace(name, avg(step, law_.boundaries));
  }

  /// Twice what the default numerical flux adds to the mean of the two normal fluxes. Across a material, a
  /// two-point flux differs from that mean even where the two are equal.
  Expr beyond_mean_flux(const Expr& field) const {
    const std::string name = name_of(field);
    if (law_.model.owns_two_point_flux || !law_.two_point_flux.contains(name))
      return dissipation(law_, field);
    const Expr mean = dot(avg(law_.flux.at(name), law_.boundaries), normal());
    return dissipation(law_, field) + 2 * (law_.two_point_flux.at(name) - mean);
  }

  /// A model with a potential has a damping that suits its steps.
  bool damps_a_true_jump(const std::string& name) const {
    return law_.flux.contains(name) && !law_.numerical_flux.contains(name) && law_.wave_speed &&
           !has_slope(law_) && !diffuses(law_, name);
  }

  /// The change in a flux. The changes in the fields may be values on faces. The scheme measures that of a
  /// nonlinear flux over a part of the way, so that it does not vanish where the flux is flat.
  Expr response(const Expr& flux, const ConservationLaw::Table& changes) const {
    const auto changed = [&, plain = without_field_annotations(law_, flux)](const Expr& s) {
      return rewrite_arguments(plain, [&](const Expr& e) {
        const auto change = e.op() == Op::Input ? changes.find(e.attribute().name()) : changes.end();
        return change == changes.end() ? e : e + s * change->second;
      });
    };
    return secant(changed, kTrialShare);
  }

  /// The same for each unit of a change in one field. That of a linear flux does not read the fields.
  Expr slope(const Expr& flux, const Expr& field) const {
    const bool is_linear = is_linear_in_fields(law_, flux);
    const Expr change = is_linear ? 1 : length(field) + kLeastTrial;
    const Expr found = response(flux, {{name_of(field), change}}) / change;
    ConservationLaw::Table zeros;
    for (const Expr& other : law_.fields) zeros.emplace(name_of(other), expect(0.0, other, Role::Value));
    return is_linear ? substitute({{"", found}}, zeros)[0].second : found;
  }

  /// The softer side counts for more in a mean, as in a harmonic one, or a contrast would shorten the step.
  /// A nonlinear flux may be soft only for the moment, as at a sonic point.
  Expr side_weight(const Expr& field) const {
    Expr stiffness = 0.0;
    for (const auto& [name, flux] : law_.flux) {
      if (!contains(flux, without_annotations(field))) continue;
      if (!is_linear_in_fields(law_, flux)) return 1;
      stiffness += length(slope(flux, field));
    }
    const Expr mean = avg(stiffness, law_.boundaries);
    return where(mean > 0, 2 - stiffness / mean, 1);
  }

  /// The fluxes' imbalance on a face, as a change in each field.
  ConservationLaw::Table imbalances() const {
    const Expr speed = larger_speed(law_), slowness = where(speed > 0, 1 / speed, 0);
    ConservationLaw::Table changes;
    for (const Expr& field : law_.fields) {
      const std::string name = name_of(field);
      if (!law_.flux.contains(name) || law_.viscous_flux.contains(name)) continue;
      const Expr step = dot(jump(law_.flux.at(name), law_.boundaries), normal());
      changes.emplace(
          name, side_weight(field) * slowness * (sources_.contains(name) ? step + sources_.at(name) : step));
    }
    return changes;
  }

  /// A (jump(F n) + source) / λ, with a mean Jacobian A. It takes energy out of a symmetrizable system.
  Expr damping(const Expr& field, const ConservationLaw::Table& changes) const {
    const std::string name = name_of(field);
    const Expr& flux = law_.flux.at(name);
    Expr of_imbalance = avg(dot(response(flux, changes), normal()), law_.boundaries);
    if (fields_in(law_, flux) != FieldNames{name}) return of_imbalance;
    // Where waves leave the face on both sides, balanced fluxes would hold an expansion shock in place.
    Expr speed = dot(slope(flux, field), normal());
    if (is_complex(known_type(field).dtype.value_or(DType::Float64))) speed = real(speed);
    const Expr spreading = max(min(-interior(speed), exterior(speed, law_.boundaries)), 0);
    return of_imbalance + spreading * jump(field, law_.boundaries);
  }

  const ConservationLaw& law_;
  /// The terms whose materials may make the fields jump.
  std::vector<Expr> coefficients_;
  ConservationLaw::Table sources_;
};

}  // namespace

std::optional<Expr> at_interface(const ConservationLaw& law, const std::vector<Expr>& terms) {
  std::optional<Expr> any;
  for (const Expr& term : terms)
    for (const Expr& material : materials_in(law, term)) {
      // A derivative jumps by the error of the discretization.
      if (contains(material, is_derivative)) continue;
      const Expr value = 1.0 * material, step = length(jump(value, law.boundaries));
      // The outer choice lets the compiler drop all this for an input that turns out to be one number.
      const Expr jumps =
          where(step > 0, step > kLeastMaterialJump * avg(length(value), law.boundaries), Expr(false));
      any = any ? *any || jumps : jumps;
    }
  return any;
}

ConservationLaw::Table interface_terms(const ConservationLaw& law) { return Interfaces(law).terms(); }

std::vector<Expr> derivatives_without_steps(const ConservationLaw& law) {
  std::vector<Expr> found;
  const auto search = [&](const std::string& name, const Expr& term, bool takes_its_steps) {
    for (std::vector<Expr> pending{term}; !pending.empty(); takes_its_steps = false) {
      const Expr formula = pending.back();
      pending.pop_back();
      rewrite_arguments(formula, [&](const Expr& e) {
        if (!takes_its_steps && is_material_derivative(law, e) &&
            !is_in_own_scheme(law, name, term, e.operand(0)))
          found.push_back(e);
        if (is_volume_op(e.op()) || e.op() == Op::OnQuadrature) pending.push_back(e.operand(0));
        return e;
      });
    }
  };
  for (const auto& [name, flux] : law.flux) search(name, flux, false);
  for (const auto& [name, flux] : law.viscous_flux)
    search(name, flux, takes_steps(law, flux, fields_in(law, flux)));
  for (const auto& [name, source] : law.rhs) search(name, source, source_takes_steps(law, name));
  return found;
}

}  // namespace opflow
