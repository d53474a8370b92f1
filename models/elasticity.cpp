// Elastic waves in an isotropic solid or fluid, as a whole right-hand side. The face terms solve the Riemann
// problem between two materials exactly: Wilcox et al., J. Comput. Phys. 229 (2010).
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

/// The velocity and the traction of a face, less this side's.
struct Mismatch {
  Expr velocity;
  Expr traction;
};

/// Pressure waves, of the impedance `zp`, carry the normal parts, and shear waves the rest.
Mismatch riemann_solution(const Expr& v, const Expr& stress, const Expr& zp, const Expr& zs) {
  const Expr n = normal(), v_jump = jump(v), traction_jump = dot(jump(stress), n);
  const auto slip = [](const Expr& z, const Expr& traction, const Expr& velocity) {
    const Expr yield = where(avg(z) > 0, -0.5 / avg(z), 0);  // Two fluids pass no shear.
    return yield * traction + (yield * exterior(z)) * velocity;
  };
  const Expr pushed = slip(zp, dot(traction_jump, n), dot(v_jump, n));
  const Expr sheared = slip(zs, traction_jump, v_jump);
  const Expr velocity = sheared + (pushed - dot(sheared, n)) * n;
  return {velocity, interior(zs) * velocity + interior(zp - zs) * pushed * n};
}

void add_conditions(Blueprint& model, const Expr& v, const Expr& stress) {
  const int d = model.dimension();
  const Expr n = normal(), traction = model.datum("traction", model.vector(), 0);
  const Expr load = outer(traction, n) + outer(n, traction) - dot(traction, n) * outer(n, n);
  model.conditions["free_surface"] = {.states = {{"stress", 2 * load - stress}},
                                      .viscous_flux = model.no_flux()};
  model.conditions["rigid"] = {.states = {{"v", 2 * model.datum("v", model.vector(), 0) - v}},
                               .viscous_flux = model.no_flux()};
  model.conditions["absorbing"] = {
      .states = {{"v", model.datum("v", model.vector(), 0)}, {"stress", model.datum("stress", {d, d}, 0)}}};
}

/// A moment M is the force -div(M δ). That is the stress -M δ, which the field takes in.
void add_sources(Blueprint& model, const Expr& rho) {
  const int d = model.dimension();
  const auto released = [](const Expr& rate) {
    return Recipe{.states = {{"stress", -(rate + transpose(rate)) / 2}}};
  };
  model.sources["force"] = {.states = {{"v", model.datum("force", model.vector()) / rho}}};
  model.sources["moment"] = released(Blueprint::rate_of(model.datum("moment", {d, d})));
  model.sources["moment_rate"] = released(model.datum("moment_rate", {d, d}));
}

}  // namespace

/// density dv/dt = div stress,  dstress/dt = lambda div v I + mu (grad v + grad vᵀ)
void elasticity(Blueprint& model) {
  model.require_dimension(2, 3);
  const int d = model.dimension();
  const Expr v = model.field("v", model.vector()), stress = from_upper(model.field("stress", {d, d}), d);
  model.law.model.symmetric = {"stress"};
  const Expr rho = model.parameter("density", {}, {}, Demand::Positive);
  const Expr vp = model.parameter("vp", {}, {}, Demand::Positive);
  const Expr vs = model.parameter("vs", {}, {}, Demand::NotNegative);
  const Expr mu = rho * vs * vs, lambda = rho * vp * vp - 2 * mu, bulk_modulus = lambda + 2 * mu / d;
  model.law.model.bounds = {{d == 2 ? "vp^2 - vs^2" : "vp^2 - 4/3 vs^2", bulk_modulus / rho, 0}};

  const Mismatch face = riemann_solution(v, stress, rho * vp, rho * vs);
  const Expr gradient = grad(v) + lift(outer(face.velocity, normal()));
  const Expr hooke = lambda * trace(gradient) * identity(d) + mu * (gradient + transpose(gradient));
  model.law.rhs = {{"v", (div(stress) + lift(face.traction)) / rho}, {"stress", from_upper(hooke, d)}};
  model.law.wave_speed = vp;

  const Expr p = -trace(stress) / d, shear = stress + p * identity(d);
  const Expr shear_energy = where(mu > 0, trace(dot(shear, shear)) / (4 * mu), 0);
  model.quantities.emplace("p", p);
  model.quantities.emplace("energy", (rho * dot(v, v) + p * p / bulk_modulus) / 2 + shear_energy);

  add_conditions(model, v, stress);
  add_sources(model, rho);
}

}  // namespace opflow::models
