// Water of depth h and discharge m = h u, over a bottom that may have steps and may fall dry.
#include <opflow/models/shores.hpp>
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

/// Water that covers a step by less than this share of its depth meets it as a wall.
constexpr double kLeastCover = 0.01;

struct Water {
  explicit Water(Blueprint& model)
      : h(model.field("h")),
        m(model.field("m", model.vector())),
        g(model.parameter("gravity", {}, 9.81, Demand::Positive)),
        bottom(model.parameter("bottom", {}, 0)) {}

  Expr h, m, g, bottom;
  Expr u = per_depth(m, h);
  Expr c = sqrt(g * h);
  Expr speed = abs(dot(u, normal())) + c;
  /// This side's share of the bottom's push. With Fjordholm's flux it conserves the energy.
  Expr push = -avg(g) * avg(h) * jump(bottom) / 2 * normal();
};

/// Fjordholm, Mishra and Tadmor's.
ConservationLaw::Table energy_conserving_flux(const Water& water) {
  const Expr mass = avg(water.h) * dot(avg(water.u), normal());
  return {{"h", mass}, {"m", mass * avg(water.u) + avg(water.g * water.h * water.h) / 2 * normal()}};
}

/// Audusse's hydrostatic reconstruction: only the water above a step in the bottom takes part in Rusanov's
/// flux, so a level surface drives no flow, and no side loses water that it does not have.
class Step {
 public:
  explicit Step(const Water& water) : water_(water) {}

  /// Whether the water below the step can rise over it too, as it does in a slow flow.
  Expr is_submerged() const {
    const auto passes = [&](const Expr& h, const Expr& m, const Expr& above) {
      return above > kLeastCover * h && dot(m, m) < avg(water_.g) * pow(above, 3);
    };
    return passes(interior(water_.h), interior(water_.m), inside_) &&
           passes(exterior(water_.h), exterior(water_.m), outside_);
  }

  /// This side's whole flux, with the push of the step. Over a `submerged` one the discharge is continuous,
  /// without which waves would not cross it with the right height.
  ConservationLaw::Table flux(const Expr& submerged) const {
    const Expr n = normal(), h = interior(water_.h), u_in = interior(water_.u), u_out = exterior(water_.u);
    const Expr m_in = where(submerged, interior(water_.m), inside_ * u_in);
    const Expr m_out = where(submerged, exterior(water_.m), outside_ * u_out);
    const Expr speed = max(interior(water_.speed), exterior(water_.speed));

    const Expr moved = (inside_ + outside_) / 2 + where(submerged, h - inside_, 0);
    // Chen and Noelle's term lets a film slide down a step that is higher than it is deep.
    const Expr fall = max(jump(water_.bottom) - exterior(water_.h), 0);
    const Expr pressure = avg(water_.g) * (h * h / 2 + moved * (outside_ - inside_) / 2 - h * fall);
    return {{"h", (dot(m_in + m_out, n) + speed * (inside_ - outside_)) / 2},
            {"m", (dot(m_in, n) * u_in + dot(m_out, n) * u_out + speed * (m_in - m_out)) / 2 + pressure * n}};
  }

 private:
  const Water& water_;
  /// The depths above the step.
  Expr inside_ = max(interior(water_.h) - max(-jump(water_.bottom), 0), 0);
  Expr outside_ = max(exterior(water_.h) - max(jump(water_.bottom), 0), 0);
};

void add_bottom(ModelTraits& traits, const Water& water) {
  const Step step(water);
  traits.nonconservative = {{"m", water.push}};
  traits.subcell_flux = step.flux(Expr(false));
  traits.face_flux = step.flux(step.is_submerged());
  traits.face_flux.at("m") -= water.push;  // The scheme adds it to any numerical flux.
}

void add_conditions(Blueprint& model, const Water& water) {
  const Expr &h = water.h, &m = water.m, &u = water.u, &c = water.c;
  const Expr depth = model.datum("h"), n = normal(), un = dot(u, n);
  model.primitive = {.states = {{"h", depth}, {"m", depth * model.datum("u", model.vector())}}};
  model.conditions["far_field"] = model.primitive;

  // What these do not give follows from the wave that leaves. None leaves a dry bed, onto which a discharge
  // pours at its critical depth.
  const Expr discharge = model.datum("m", model.vector());
  const Expr critical = cbrt(pow(min(dot(discharge, n), 0), 2) / water.g);
  model.conditions["inflow"] = {
      .states = {{"h", where(h > critical / 2, h + dot(m - discharge, n) / (c - un), critical)},
                 {"m", discharge}},
      .remedy = "'inflow' is subcritical; use 'far_field' with h and u for a supercritical one"};
  const Expr drop = where(un <= c, h - model.datum("h", {}, h), 0);
  model.conditions["outflow"] = {
      .states = {{"h", h - drop}, {"m", m + drop * (c * n - u)}},
      .viscous_flux = model.no_flux(),
      .remedy = "use 'far_field' with the water outside, or 'inflow'; a subcritical 'outflow' needs h"};
  model.conditions["wall"] = {.states = {{"m", mirrored(m)}}, .viscous_flux = model.no_flux()};
}

}  // namespace

void shallow_water(Blueprint& model) {
  model.require_dimension(1, 2);
  const Water water(model);
  const Expr &h = water.h, &m = water.m, &u = water.u;
  ConservationLaw& law = model.law;
  law.flux = {{"h", m}, {"m", outer(m, u) + water.g * h * h / 2 * identity(model.dimension())}};
  law.wave_speed = water.speed;
  model.offer_two_point_flux(energy_conserving_flux(water));
  law.model.potential = {.height = water.bottom, .level = "h", .pushed = "m", .weight = water.g};
  if (model.is_set("bottom")) add_bottom(law.model, water);

  law.shock_indicator = h;
  law.positive = {h};
  law.model.first_order = shores;

  model.quantities.insert(
      {{"u", u}, {"surface", h + water.bottom}, {"froude", where(h > 0, length(u) / water.c, 0)}});
  add_conditions(model, water);
}

}  // namespace opflow::models
