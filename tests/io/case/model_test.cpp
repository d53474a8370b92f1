#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

const std::string kGas = R"toml([mesh]
box = { cells = [2, 2] }
order = 2

[equation]
model = "euler"

[model]
gamma = 1.5

[boundary]
xmin = { type = "far_field", rho = 2, u = [0.5, 0], p = 3 }
xmax = "outflow"
default = "wall"

[initial]
rho = 2
u = [0.5, 0]
p = "3 + x * y"

[time]
dt = 0.002
steps = 3
)toml";

/// The same case without the model, which on triangles is over-integrated to the degree 2 N + 2.
const Overrides kByHand{
    "equation={fields = ['rho', 'm[2]', 'E'], wave_speed = 'abs(dot(u, n)) + sqrt(1.5 * p / rho)'}",
    "equation.flux={rho = 'm', m = 'outer(m, u) + p * identity(2)', E = '(E + p) * u'}",
    "equation.quadrature=6",
    "let={u = 'm / rho', p = '(E - dot(m, u) / 2) / 2'}",
    "boundary={xmin = {rho = 2, m = [1, 0], E = 6.25}, xmax = {}, default.m = 'm - 2 * dot(m, n) * n'}",
    "initial={rho = 2, m = [1, 0], E = '6.25 + 2 * x * y'}"};

std::string without_model_table() { return std::string(kGas).erase(kGas.find("[model]"), 20); }

Overrides joined(Overrides first, const Overrides& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

std::vector<double> final_energy(const std::string& text, const Overrides& overrides) {
  Simulation simulation = on_host(text, overrides);
  simulation.run();
  return simulation.state()["E"].values();
}

void check_like_by_hand(const Overrides& with_model, const Overrides& by_hand) {
  CAPTURE(with_model);
  const std::vector<double> expected = final_energy(without_model_table(), joined(kByHand, by_hand));
  CHECK_THAT(final_energy(kGas, with_model), Catch::Matchers::Approx(expected).epsilon(1e-13));
}

}  // namespace

TEST_CASE("a model is the equation written out, also with the other keys of a case") {
  check_like_by_hand({}, {});
  check_like_by_hand({"model.volume_flux=central"}, {"equation.quadrature=0"});
  for (const char* key : {"equation.rhs.m=[0, '-rho']", "equation.quadrature=8", "equation.wave_speed=5",
                          "equation.numerical_flux.E=dot(avg((E + p) * u), n)", "boundary.ymax={E = 7}",
                          "after_stage.E=project_to_order(E, 1)"})
    check_like_by_hand({key}, {key});

  const Overrides viscous{"equation.viscous_flux.E=0.1 * grad(E)", "equation.viscous_scheme=ldg"};
  check_like_by_hand(
      viscous, joined(viscous, {"boundary.xmax.viscous_flux.E=0", "boundary.default.viscous_flux.E=0"}));
  check_like_by_hand(
      joined(viscous, {"boundary.default={type = 'wall', viscous_flux.E = 2}"}),
      joined(viscous, {"boundary.xmax.viscous_flux.E=0", "boundary.default.viscous_flux.E=2"}));
}

TEST_CASE("expressions see a model's quantities, unless the case has such a name itself") {
  CHECK(value_of("minimum(T)", kGas, {"model.gas_constant=3"}) == Approx(0.5));
  CHECK(value_of("maximum(mach)", kGas) == Approx(1.0 / 3));
  CHECK(value_of("gas_constant + c", kGas, {"let.c=7"}) == 8);
  CHECK(value_of("minimum(E)", kGas, {"parameters.gamma=2", "model.gamma=gamma"}) == Approx(3.25));

  const Overrides sutherland{"equation.model=navier_stokes", "model.viscosity=T^1.5 / (T + 0.5)",
                             "boundary.default=slip_wall"};
  CHECK(value_of("minimum(viscosity)", kGas, sutherland) == Approx(std::pow(1.5, 1.5) / 2));
}

TEST_CASE("a case's name hides a parameter of the model only where that cannot be a slip") {
  for (const std::string key : {"let.gas_constant", "parameters.gas_constant"}) {
    check_refused(kGas, {key + "=287"}, {key, "add model.gas_constant"});
    CHECK(value_of("gas_constant + minimum(T)", kGas, {key + "=287", "model.gas_constant=1"}) ==
          Approx(287 + 1.5));
    CHECK(value_of("minimum(T)", kGas, {key + "=1", "parameters.unused=3"}) == Approx(1.5));
  }
}

TEST_CASE("an exact solution in primitive variables serves boundaries and errors") {
  Simulation wave = on_host(kGas, {"initial={}", "exact={rho = '2 + x - 0.5 * t', u = [0.5, 0], p = 3}",
                                   "boundary={default = 'exact'}"});
  wave.run();
  REQUIRE(wave.measure().error.size() == 3);
  for (const auto& [field, error] : wave.measure().error) CHECK(error < 1e-12);
}

TEST_CASE("mistakes with a model are named at their keys") {
  const std::vector<std::pair<Overrides, std::vector<std::string>>> mistakes{
      {{"equation.model=eular"}, {"--set equation.model", "did you mean 'euler'?"}},
      {{"model.gama=1"}, {"--set model.gama", "did you mean 'gamma'?"}},
      {{"model.gamma=[1, 2]"}, {"--set model.gamma", "give a scalar"}},
      {{"model.gamma=n[0]"}, {"--set model.gamma", "lives on faces"}},
      {{"model.gamma=p"}, {"cycle", "model.gamma -> model.gamma"}},
      {{"model.riemann_solver=roe"}, {"--set model.riemann_solver", "'rusanov', 'hllc'"}},
      {{"equation.model=navier_stokes"}, {"needs a value for 'viscosity'"}},
      {{"equation.model=maxwell", "mesh.box.cells=[4]"}, {"'maxwell' has no 1-D form"}},
      {{"equation.fields=['rho']"}, {"equation.fields", "model"}},
      {{"equation.flux.rho=m"}, {"equation.flux", "model"}},
      {{"equation.rhs.p=1"}, {"--set equation.rhs.p", "not one of the model's fields"}},
      {{"let.rho=1"}, {"--set let.rho", "a field of the model"}},
      {{"model.gamma=2/5"}, {"--set model.gamma", "cannot be 0.4", "above 1"}},
      {{"parameters.r=0", "model.gas_constant=r"}, {"--set model.gas_constant", "above 0"}},
      {{"model.riemann_solver=1"}, {"--set model.riemann_solver", "takes a name"}},
      {{"model.gamma=sqrt(1/4)"}, {"--set model.gamma", "cannot be 0.5", "above 1"}},
      {{"equation.penalty=-sqrt(4)"}, {"--set equation.penalty", "is -2", "above 0"}},
      {{"equation.penalty=0"}, {"--set equation.penalty", "above 0"}},
      {{"boundary.default.p=1"}, {"--set boundary.default.p", "'wall' takes no 'p'"}},
      {{"boundary.default=wal"}, {"--set boundary.default", "did you mean 'wall'?"}},
      {{"boundary.default=3"}, {"--set boundary.default", "the name of a condition"}},
      {{"boundary.default=far_field"}, {"--set boundary.default", "needs a value for 'rho'"}},
      {{"boundary.xmin.T=1"}, {"--set boundary.xmin.T", "'far_field' takes no 'T'"}},
      {{"boundary.xmin.u=[1, 2, 3]"}, {"--set boundary.xmin.u", "a vector of 2 entries"}},
      {{"initial.E=1"}, {"--set initial.E", "primitive variables"}},
      {{"initial={rho = 1, p = 1}"}, {"needs a value for 'u'"}},
      {{"initial.p=T"}, {"--set initial.p", "uses the field"}},
  };
  for (const auto& [overrides, parts] : mistakes) check_refused(kGas, overrides, parts);
  check_override("model.gamma=1", {"the case has no model"});
}
