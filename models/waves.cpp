// Linear waves in materials. A material multiplies a derivative, so these are whole right-hand sides. Their
// face terms solve the Riemann problem between two materials exactly.
#include <opflow/models/matched_layer.hpp>
#include <opflow/models/medium.hpp>
#include <opflow/models/templates.hpp>

namespace opflow::models {
namespace {

/// n × v. In 2-D a scalar stands for a vector along z.
Expr n_cross(const Expr& v, bool is_scalar) {
  const Expr n = normal();
  return is_scalar ? stack({n[1], -n[0]}) * v : cross(n, v);
}

/// The uniaxial perfectly matched layer. With s = 1 + damping / iω along each axis, it puts iω s_j s_k / s_i
/// in the place of iω for component i. In time that takes a field which remembers the component's past.
void absorb(Blueprint& model, const Expr& damping, const std::string& name, const Expr& field,
            const Shape& shape) {
  const auto along = [&](int axis) { return axis % 3 < model.dimension() ? damping[axis % 3] : Expr(0); };
  const auto by_component = [&](const auto& coefficient) {
    std::vector<Expr> entries;
    for (int component = 0; component < shape.size(); ++component) {
      const int i = shape == Shape{} ? 2 : component;
      entries.push_back(coefficient(along(i), along(i + 1), along(i + 2)));
    }
    return shape == Shape{} ? entries.front() : stack(entries);
  };
  using Rate = const Expr&;
  const Expr decay = by_component([](Rate i, Rate j, Rate k) { return j + k - i; });
  const Expr recall = by_component([](Rate i, Rate j, Rate k) { return (j - i) * (k - i); });
  const Expr fading = by_component([](Rate i, Rate, Rate) { return i; });

  const std::string memory_name = name + "_layer";
  const Expr memory = model.field(memory_name, shape);
  model.auxiliary.emplace(memory_name, in_shape(0.0, shape));
  add_terms(model.law, {{name, -decay * field - memory}, {memory_name, recall * field - fading * memory}},
            {});
}

}  // namespace

/// dp/dt = -density speed² div u,  density du/dt = -grad p
void acoustics(Blueprint& model) {
  const Expr p = model.field("p"), u = model.field("u", model.vector()), n = normal();
  const Expr speed = model.parameter("speed", {}, 1, Demand::Positive);
  const Expr density = model.parameter("density", {}, 1, Demand::Positive);
  const Medium medium(model, {speed, density});
  const Expr c = medium.speed(speed), rho = medium.density(density);
  const Expr stiffness = rho * c * c, impedance = medium.impedance(rho * c);

  // The normal velocity of the face, less this side's.
  const auto slip = [&](const Expr& p_jump, const Expr& u_jump) {
    return (p_jump - exterior(impedance) * dot(u_jump, n)) / (2 * avg(impedance));
  };
  const auto push_with = [&](const Expr& u_jump) {
    return lift(interior(impedance) * slip(jump(p), u_jump) * n) - grad(p);
  };
  Expr expansion = div(u) + lift(slip(jump(p), jump(u))), push = push_with(jump(u));
  const std::optional<MatchedLayer> layer = MatchedLayer::of(model, speed);
  if (layer) {
    const Expr kept = layer->keeps_flux(),
               terms = layer->terms_of_divergence(u, slip(kept * jump(p), jump(u)));
    push = push_with(kept * jump(u));
    push -= layer->memory_of("p", push, model.vector());
    expansion -= layer->total(layer->memory_of("u", terms, model.vector()));
  }
  model.law.rhs.insert({{"p", -medium.times(stiffness, expansion)}, {"u", medium.times(1 / rho, push)}});
  if (layer) layer->add_sponge({{"p", p}, {"u", u}});
  model.law.wave_speed = speed;
  model.quantities.emplace("energy", (p * p / stiffness + rho * dot(u, u)) / 2);

  model.sources["volume_rate"] = {.states = {{"p", medium.times(stiffness, model.datum("volume_rate"))}}};
  model.sources["force"] = {.states = {{"u", medium.times(1 / rho, model.datum("force", model.vector()))}}};

  const Expr wall_velocity = model.datum("u", model.vector(), 0);
  model.conditions["wall"] = {.states = {{"u", wall_velocity + mirrored(u - wall_velocity)}},
                              .viscous_flux = model.no_flux()};
  model.conditions["pressure"] = {.states = {{"p", 2 * model.datum("p", {}, 0) - p}},
                                  .viscous_flux = model.no_flux()};
  model.conditions["absorbing"] = {
      .states = {{"p", model.datum("p", {}, 0)}, {"u", model.datum("u", model.vector(), 0)}}};
}

/// epsilon dE/dt = curl H - conductivity E - current,  mu dH/dt = -curl E
void maxwell(Blueprint& model) {
  model.require_dimension(2, 3);
  const bool flat = model.dimension() == 2;
  const bool scalar_e = flat && model.option("polarization", {"tm", "te"}) == "tm";
  const bool scalar_h = flat && !scalar_e;
  const Shape e_shape = scalar_e ? Shape{} : model.vector(), h_shape = scalar_h ? Shape{} : model.vector();

  const Expr e = model.field("E", e_shape), h = model.field("H", h_shape);
  const Expr permittivity = model.parameter("epsilon", {}, 1, Demand::Positive);
  const Expr permeability = model.parameter("mu", {}, 1, Demand::Positive);
  const Expr conductivity = model.parameter("conductivity", {}, 0, Demand::NotNegative);
  const Expr current = model.parameter("current", e_shape, 0);
  const Medium medium(model, {permittivity, permeability}), conductor(model, {conductivity});
  const Expr epsilon = medium.density(permittivity), mu = medium.density(permeability);
  const Expr conduction = conductor.times(conductor.density(conductivity), e);
  const Expr impedance = medium.impedance(sqrt(mu / epsilon)), admittance = 1 / impedance;

  // Along the face: this side's fields, less the common ones.
  const Expr h_slip = (exterior(impedance) * jump(h) - n_cross(jump(e), scalar_e)) / (2 * avg(impedance));
  const Expr e_slip = (exterior(admittance) * jump(e) + n_cross(jump(h), scalar_h)) / (2 * avg(admittance));
  model.law.rhs = {
      {"E", medium.times(1 / epsilon, curl(h) - lift(n_cross(h_slip, scalar_h)) - conduction - current)},
      {"H", medium.times(1 / mu, lift(n_cross(e_slip, scalar_e)) - curl(e))}};
  model.law.wave_speed = 1 / sqrt(permittivity * permeability);
  model.quantities.emplace("energy", (epsilon * dot(e, e) + mu * dot(h, h)) / 2);

  const std::optional<Expr> usual = damping_from_widths(model, *model.law.wave_speed);
  const Expr damping = model.parameter("damping", model.vector(), usual.value_or(0), Demand::NotNegative);
  if (usual || model.is_set("damping")) {
    absorb(model, damping, "E", e, e_shape);
    absorb(model, damping, "H", h, h_shape);
  }

  model.conditions["pec"] = {.states = {{"E", -e}}, .viscous_flux = model.no_flux()};
  model.conditions["pmc"] = {.states = {{"H", -h}}, .viscous_flux = model.no_flux()};
  model.conditions["absorbing"] = {
      .states = {{"E", model.datum("E", e_shape, 0)}, {"H", model.datum("H", h_shape, 0)}}};
}

}  // namespace opflow::models
