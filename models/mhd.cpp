// Ideal magnetohydrodynamics, in units in which the magnetic pressure is B² / 2. A further field psi carries
// errors in div B away as waves, and holds their energy meanwhile (Derigs and others, 2018).
#include <opflow/models/ideal_gas.hpp>
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

using Table = ConservationLaw::Table;

/// Vectors have three components on any mesh.
const Shape kSpatial{3};

/// A vector's components along the mesh's axes.
Expr along_mesh(const Expr& v, int dimension) {
  return dimension == 1 ? v[0] : dimension == 2 ? stack({v[0], v[1]}) : v;
}

Expr spatial_normal(int dimension) {
  const Expr n = normal();
  return dimension == 1 ? stack({n[0], 0, 0}) : dimension == 2 ? stack({n[0], n[1], 0}) : n;
}

struct Plasma {
  explicit Plasma(Blueprint& model)
      : dimension(model.dimension()),
        rho(model.field("rho")),
        m(model.field("m", kSpatial)),
        energy(model.field("E")),
        b(model.field("B", kSpatial)),
        psi(model.field("psi")),
        gas{rho, m, energy - (dot(b, b) + psi * psi) / 2,
            model.parameter("gamma", {}, 5.0 / 3, Demand::AboveOne)},
        fast(sqrt((gas.gamma * gas.p + dot(b, b)) / rho)),
        cleaning_speed(model.parameter("cleaning_speed", {}, fast, Demand::NotNegative)) {}

  int dimension;
  Expr rho, m, energy, b, psi;
  Gas gas;
  /// The speed of the fastest wave, which runs across the field.
  Expr fast;
  /// It may vary, since B is driven by the gradient of its product with psi (Tricco, Price and Bate, 2016).
  Expr cleaning_speed;
  Expr potential = cleaning_speed * psi;
  Expr n = spatial_normal(dimension);
};

Table flux_of(const Plasma& plasma) {
  const Expr &b = plasma.b, &u = plasma.gas.u;
  const auto along = [&](const Expr& v) { return along_mesh(v, plasma.dimension); };
  const Expr axes = stack({along(identity(3)[0]), along(identity(3)[1]), along(identity(3)[2])});
  const Expr pressure = plasma.gas.p + dot(b, b) / 2;
  return {{"rho", along(plasma.m)},
          {"m", outer(plasma.m, along(u)) - outer(b, along(b)) + pressure * axes},
          {"E", (plasma.gas.energy + plasma.gas.p + dot(b, b)) * along(u) +
                    (plasma.potential - dot(u, b)) * along(b)},
          {"B", outer(b, along(u)) - outer(u, along(b)) + plasma.potential * axes},
          {"psi", along(in_shape(0.0, kSpatial))}};
}

/// Hindenlang and Gassner's extension of Ranocha's flux. With the nonconservative terms it conserves entropy.
Table hindenlang_gassner(const Plasma& plasma) {
  const Expr &b = plasma.b, &u = plasma.gas.u, &n = plasma.n;
  const Expr b_in = interior(b), b_out = exterior(b), u_in = interior(u), u_out = exterior(u);
  const Expr un_in = dot(u_in, n) / 2, un_out = dot(u_out, n) / 2;
  const Expr bn_in = dot(b_in, n) / 2, bn_out = dot(b_out, n) / 2, product = dot(b_in, b_out);

  Table flux = ranocha(plasma.gas, n);
  flux.at("m") += product / 2 * n - (bn_in * b_out + bn_out * b_in);
  flux.at("E") += product * (un_in + un_out) + (bn_in * (exterior(plasma.potential) - dot(u_in, b_out)) +
                                                bn_out * (interior(plasma.potential) - dot(u_out, b_in)));
  flux.emplace("B",
               (un_in * b_in - bn_in * u_in) + (un_out * b_out - bn_out * u_out) + avg(plasma.potential) * n);
  flux.emplace("psi", 0 * (bn_in + bn_out));
  return flux;
}

/// Powell's terms, and those that drive and carry psi. `side` takes a factor to where the derivatives are.
Table nonconservative_terms(const Plasma& plasma, const Expr& div_b, const Expr& u_grad_psi,
                            Expr (*side)(const Arg&)) {
  const Expr &b = plasma.b, &u = plasma.gas.u;
  return {{"m", side(b) * div_b},
          {"E", side(dot(u, b)) * div_b + side(plasma.psi) * u_grad_psi},
          {"B", side(u) * div_b},
          {"psi", side(plasma.cleaning_speed) * div_b + u_grad_psi}};
}

void add_plasma_conditions(Blueprint& model, const Plasma& plasma) {
  const Expr b = model.datum("B", kSpatial);
  Table& given = model.primitive.states;
  given = plasma.gas.conserved(model.datum("rho"), model.datum("u", kSpatial), model.datum("p"));
  given.at("E") += dot(b, b) / 2;
  given.insert({{"B", b}, {"psi", 0.0}});
  model.auxiliary.emplace("psi", 0.0);
  model.conditions["far_field"] = model.primitive;

  // Each wall is a symmetry of the equations, so neither energy nor entropy crosses it.
  const auto reflected = [&](const Expr& v) { return v - 2 * dot(v, plasma.n) * plasma.n; };
  model.conditions["wall"] = {.states = {{"m", reflected(plasma.m)}, {"B", reflected(plasma.b)}},
                              .viscous_flux = model.no_flux()};
  model.conditions["line_tied_wall"] = {.states = {{"m", -plasma.m}, {"psi", -plasma.psi}},
                                        .viscous_flux = model.no_flux()};
}

}  // namespace

void mhd(Blueprint& model) {
  const Plasma plasma(model);
  const Gas& gas = plasma.gas;
  const int d = model.dimension();
  const Expr div_b = div(along_mesh(plasma.b, d));
  ConservationLaw& law = model.law;

  law.flux = flux_of(plasma);
  model.offer_two_point_flux(hindenlang_gassner(plasma));
  law.model.nonconservative =
      nonconservative_terms(plasma, -dot(jump(plasma.b), plasma.n) / 2,
                            -dot(interior(gas.u), plasma.n) * jump(plasma.psi) / 2, interior);
  law.model.nonconservative_products =
      nonconservative_terms(plasma, div_b, dot(along_mesh(gas.u, d), grad(plasma.psi)),
                            [](const Arg& factor) { return factor.expr; });
  // By default an error fades in the time that it takes to cross an element. Its energy turns into heat.
  const Expr crossing_rate = plasma.cleaning_speed / pow(element_volume(), 1.0 / d);
  law.rhs = {{"psi", -model.parameter("cleaning_rate", {}, crossing_rate, Demand::NotNegative) * plasma.psi}};
  law.wave_speed = abs(dot(gas.u, plasma.n)) +
                   (model.is_set("cleaning_speed") ? max(plasma.fast, plasma.cleaning_speed) : plasma.fast);
  law.shock_indicator = gas.rho * gas.p;
  law.positive = {gas.rho, gas.p};

  const Expr magnetic_pressure = dot(plasma.b, plasma.b) / 2;
  model.quantities.insert({{"u", gas.u},
                           {"p", gas.p},
                           {"c", gas.c},
                           {"mach", length(gas.u) / gas.c},
                           {"alfven_speed", length(plasma.b) / sqrt(gas.rho)},
                           {"magnetic_pressure", magnetic_pressure},
                           {"beta", gas.p / magnetic_pressure},
                           {"div_B", div_b}});
  add_plasma_conditions(model, plasma);
}

}  // namespace opflow::models
