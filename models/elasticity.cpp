// Elastic waves in an isotropic solid or fluid, as a whole right-hand side. The face terms solve the Riemann
// problem between two materials exactly: Wilcox et al., J. Comput. Phys. 229 (2010).
#include <opflow/models/matched_layer.hpp>
#include <opflow/models/medium.hpp>
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

/// The symmetric matrix with the upper triangle of `m`. The rest of `m` is never computed or read.
Expr from_upper(const Expr& m, int dimension) {
  std::vector<Expr> rows;
  for (int i = 0; i < dimension; ++i) {
    std::vector<Expr> row;
    for (int j = 0; j < dimension; ++j) row.push_back(m[std::min(i, j)][std::max(i, j)]);
    rows.push_back(stack(row));
  }
  return stack(rows);
}

/// The fields, and the impedances of pressure and shear waves.
struct Wave {
  Expr v, stress, zp, zs;
};

/// The velocity and the traction of a face, less this side's.
struct Mismatch {
  Expr velocity, traction;
};

/// Pressure waves carry the normal parts, and shear waves the rest. Each jump counts by its weight.
Mismatch riemann_solution(const Wave& wave, const Expr& v_weight = 1, const Expr& traction_weight = 1) {
  const auto& [v, stress, zp, zs] = wave;
  const Expr n = normal(), v_jump = v_weight * jump(v),
             traction_jump = traction_weight * dot(jump(stress), n);
  const auto slip = [](const Expr& z, const Expr& traction, const Expr& velocity) {
    // Two fluids pass no shear, and the face slides at their mean velocity.
    const Expr yield = where(avg(z) > 0, -0.5 / avg(z), 0),
               share = where(avg(z) > 0, yield * exterior(z), -0.5);
    return yield * traction + share * velocity;
  };
  const Expr pushed = slip(zp, dot(traction_jump, n), dot(v_jump, n));
  const Expr sheared = slip(zs, traction_jump, v_jump);
  const Expr velocity = sheared + (pushed - dot(sheared, n)) * n;
  return {velocity, interior(zs) * velocity + interior(zp - zs) * pushed * n};
}

/// grad v and div stress, with their terms on faces.
struct Derivatives {
  Expr gradient, force;
};

Derivatives derivatives_of(const Wave& wave) {
  const Mismatch face = riemann_solution(wave);
  return {grad(wave.v) + lift(outer(face.velocity, normal())), div(wave.stress) + lift(face.traction)};
}

Derivatives stretched_derivatives(const Wave& wave, const MatchedLayer& layer, int dimension) {
  const auto &zp = wave.zp, &zs = wave.zs;
  const Expr n = normal(), slip = jump(wave.v), kept = layer.keeps_flux();
  const Expr grip = where(avg(zs) > 0, interior(zs) * exterior(zs) / (2 * avg(zs)), 0);
  // Strongly stretched, the damping of jumps in traction feeds a solid's shortest waves. There a brake on
  // sliding takes its place, which is too weak to shorten the step.
  constexpr double kBrake = 0.4;
  const Expr deep = where(grip > 0, kept * layer.depth_across(), 0);
  const Expr brake = kBrake * deep * interior(zp) * exterior(zp) / (2 * avg(zp)) * (slip - dot(slip, n) * n);

  const Expr gradient = grad(wave.v) + lift(outer(riemann_solution(wave, 1, kept - deep).velocity, n));
  const Expr traction = riemann_solution(wave, kept, 1).traction;
  std::vector<Expr> terms;
  for (int i = 0; i < dimension; ++i) terms.push_back(layer.terms_of_divergence(wave.stress[i], traction[i]));
  const Expr v_memory = layer.memory_of("v", gradient, {dimension, dimension});
  const Expr stress_memory = layer.memory_of("stress", stack(terms), {dimension, dimension});

  // The other faces damp what has no direction for the layer to turn: a solid's whole velocity, or a fluid's
  // pressure.
  const Expr give = where(avg(zs) > 0, 0, 1 / (2 * avg(zp)));
  const Expr friction = (1 - kept) * grip * slip, relief = (1 - kept) * give * jump(wave.stress[0][0]);
  return {gradient - v_memory - lift(relief / dimension) * identity(dimension),
          div(wave.stress) + lift(traction - friction - brake) - layer.total(stress_memory)};
}

void add_conditions(Blueprint& model, const Expr& v, const Expr& stress) {
  const int d = model.dimension();
  const Expr n = normal(), traction = model.datum("traction", model.vector(), 0);
  const Expr load = outer(traction, n) + outer(n, traction) - dot(traction, n) * outer(n, n);
  model.conditions["free_surface"] = {.states = {{"stress", 2 * load - stress}},
                                      .viscous_flux = model.no_flux()};
  if (model.is_set("layer"))
    model.refusals.emplace("free_surface",
                           std::pair("'layer' lines every side, so it would hide a free surface",
                                     "name its sides, as in layer = { xmin = 300, xmax = 300, ymin = 300 }"));
  model.conditions["rigid"] = {.states = {{"v", 2 * model.datum("v", model.vector(), 0) - v}},
                               .viscous_flux = model.no_flux()};
  model.conditions["absorbing"] = {
      .states = {{"v", model.datum("v", model.vector(), 0)}, {"stress", model.datum("stress", {d, d}, 0)}}};
}

/// A moment M is the force -div(M δ). That is the stress -M δ, which the field takes in.
void add_sources(Blueprint& model, const Medium& medium, const Expr& rho) {
  const int d = model.dimension();
  const auto released = [](const Expr& rate) {
    return Recipe{.states = {{"stress", -(rate + transpose(rate)) / 2}}};
  };
  model.sources["force"] = {.states = {{"v", medium.times(1 / rho, model.datum("force", model.vector()))}}};
  model.sources["moment"] = released(model.rate_of(model.datum("moment", {d, d})));
  model.sources["moment_rate"] = released(model.datum("moment_rate", {d, d}));
}

}  // namespace

/// density dv/dt = div stress,  dstress/dt = lambda div v I + mu (grad v + grad vᵀ)
void elasticity(Blueprint& model) {
  model.require_dimension(2, 3);
  const int d = model.dimension();
  const Expr v = model.field("v", model.vector()), stress = from_upper(model.field("stress", {d, d}), d);
  model.law.model.symmetric = {"stress"};
  const Expr density = model.parameter("density", {}, {}, Demand::Positive);
  const Expr vp = model.parameter("vp", {}, {}, Demand::Positive);
  const Expr vs = model.parameter("vs", {}, {}, Demand::NotNegative);
  model.law.model.bounds = {
      {d == 2 ? "vp^2 - vs^2" : "vp^2 - 4/3 vs^2", vp * vp - 2.0 * (d - 1) / d * vs * vs, 0}};
  const Medium medium(model, {density, vp, vs});
  const Expr rho = medium.density(density), cp = medium.speed(vp), cs = medium.speed(vs);
  const Expr mu = rho * cs * cs, bulk_modulus = rho * cp * cp - 2.0 * (d - 1) / d * mu;

  const std::optional<MatchedLayer> layer = MatchedLayer::of(
      model, vp, [&](const Expr& damping) { return sponge_share_of_solid(damping, density, vp, vs, d); });
  const Wave wave{v, stress, medium.impedance(rho * cp), medium.impedance(rho * cs)};
  const auto [gradient, force] = layer ? stretched_derivatives(wave, *layer, d) : derivatives_of(wave);
  // Unlike lambda, these two moduli are never negative.
  const Expr shearing = medium.times(mu, gradient + transpose(gradient));
  const Expr pressing = medium.times(bulk_modulus, trace(gradient)) - trace(shearing) / d;
  model.law.rhs.insert(
      {{"v", medium.times(1 / rho, force)}, {"stress", from_upper(pressing * identity(d) + shearing, d)}});
  if (layer) layer->add_sponge({{"v", v}, {"stress", stress}});
  model.law.wave_speed = vp;

  const Expr p = -trace(stress) / d, shear = stress + p * identity(d);
  const Expr shear_energy = where(mu > 0, trace(dot(shear, shear)) / (4 * mu), 0);
  model.quantities.emplace("p", p);
  model.quantities.emplace("energy", (rho * dot(v, v) + p * p / bulk_modulus) / 2 + shear_energy);

  add_conditions(model, v, stress);
  add_sources(model, medium, rho);
}

}  // namespace opflow::models
