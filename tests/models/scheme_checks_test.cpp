// What a case is refused or warned for, a program in C++ is too, at its own line.
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/logging.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "running.hpp"
#include "support/errors.hpp"

namespace opflow::test {
namespace {

/// The value, with `name` for its place.
Expr written(const std::string& name, const Expr& value) { return annotate({value, Place(name)}, Type()); }

ConservationLaw conduction(const Boundaries& boundaries = {{"default", {{"u", 0}}}}) {
  const Expr u = input("u");
  return {.fields = {u}, .rhs = {{"u", 1}}, .boundaries = boundaries, .viscous_flux = {{"u", grad(u)}}};
}

State cold_rod() { return {Discretization(box_mesh({.cells = {2}}), 2, on_host()), {{"u", 0.0}}}; }

std::vector<std::string> warnings_from(const std::function<void()>& action) {
  WarningInbox inbox;
  inbox.take();
  action();
  std::vector<std::string> first_lines;
  for (const Warning& warning : inbox.take())
    first_lines.push_back(warning.message.substr(0, warning.message.find('\n')));
  return first_lines;
}

}  // namespace

TEST_CASE("a wave speed, a diffusivity and a penalty are scalars that are not negative") {
  for (const auto& [name, member] : {std::pair("wave speed", &ConservationLaw::wave_speed),
                                     std::pair("diffusivity", &ConservationLaw::diffusivity),
                                     std::pair("penalty", &ConservationLaw::penalty)}) {
    const auto refusal = [setting = member](const Expr& value) {
      ConservationLaw law = conduction();
      law.*setting = written("mine", value);
      return parts_of_error([&] { right_hand_side(law); });
    };
    const std::string what = std::string("the ") + name;
    CHECK(refusal(2) == Parts{});
    CHECK(refusal(stack({1, 2}))[1] == what + " is a scalar, but this has several components");
    CHECK(refusal(-1)[0] == "mine");
    CHECK(refusal(-1)[1] == what + (member == &ConservationLaw::penalty ? " is -1" : " is negative"));
  }
  const Operator rates = right_hand_side(conduction());
  CHECK(parts_of_error([&] { Stepper(rk4(), rates, AutomaticStep{written("mine", -1)}); }) ==
        Parts{"mine", "the wave speed is negative", "give its magnitude"});
  CHECK_THROWS_WITH(Stepper(rk4(), rates, AutomaticStep{.diffusivity = -1}), says("diffusivity is negative"));
}

TEST_CASE("within a scope, a law still points at its terms, and a stepper at the scope") {
  ConservationLaw law = conduction();
  law.flux = {{"u", input("u")}};
  law.wave_speed = 1;
  const PlaceScope scope(Place("script.py:7"));
  for (const Expr& e : postorder(values_of(right_hand_side(law).results())))
    CHECK_THAT(to_string(e.place()), !says("script.py"));
  CHECK(parts_of_error([&] { Stepper(rk4(), {{"u", 0}}, AdaptiveStep{0.1}); })[0] == "script.py:7");
}

TEST_CASE("a setting without effect gets a warning") {
  using Lines = std::vector<std::string>;
  const auto of_law = [](const ConservationLaw& law) { return warnings_from([&] { right_hand_side(law); }); };
  ConservationLaw law = conduction();
  law.viscous_scheme = ViscousScheme::Ldg;
  law.penalty = 2;
  law.quadrature = 4;
  CHECK(of_law(law).empty());
  law.viscous_flux = {};
  CHECK(of_law(law) ==
        Lines{"ConservationLaw::viscous_scheme: the equation has no viscous flux, so this has no effect",
              "ConservationLaw::penalty: the equation has no viscous flux, so this has no effect",
              "ConservationLaw::quadrature: the equation has no flux to integrate"});

  law = conduction({{"default", {{"u", written("state", 5)}}}});
  law.boundary_viscous_flux["default"] = {{"u", 0}};
  CHECK(of_law(law) ==
        Lines{"state: this boundary gives the field's viscous flux, so its value has no effect"});
  // The flux of another field reads the value.
  law.fields.push_back(input("v"));
  law.viscous_flux.emplace("v", grad(input("u")));
  CHECK(of_law(law).empty());

  const SolverOptions restarted{.solver = SolverOptions::Solver::Cg, .restart = 5};
  CHECK(warnings_from([&] { ark3(right_hand_side(conduction()), restarted); }) ==
        Lines{"SolverOptions::restart: only GMRES restarts, so this has no effect"});
}

TEST_CASE("steady diffusion needs a value or a flux on every boundary face") {
  State state = cold_rod();
  const auto refusal = [&](const ConservationLaw& law) {
    return parts_of_error([&] { solve_steady(right_hand_side(law), state); });
  };
  ConservationLaw law = conduction({{"xmin", {{"u", 0}}}, {"default", {}, Place("open")}});
  CHECK(refusal(law)[0] == "open");
  CHECK_THAT(refusal(law)[1], says("neither a value nor a flux"));
  CHECK_NOTHROW(Stepper(rk4(), right_hand_side(law), 1e-4).advance(state, Steps{1}));

  // -u'' = 1 with u(0) = 0 and u'(1) = 0, or u(1) = 0.
  law.boundary_viscous_flux["default"] = {{"u", 0}};
  CHECK(refusal(law) == Parts{});
  CHECK(value_of(norm(input("u") - x() * (1 - x() / 2)), state) < 1e-6);
  CHECK(refusal(conduction({{"xmin", {{"u", 0}}}, {"xmax", {{"u", 0}}}, {"default", {}}})) == Parts{});
  CHECK(value_of(norm(input("u") - x() * (1 - x()) / 2), state) < 1e-6);
}

TEST_CASE("conditions are held to the mesh, also where no term reads them") {
  const Expr u = input("u");
  const auto refusal = [&](State state, const std::string& side) {
    const ConservationLaw decay{.fields = {u}, .rhs = {{"u", -u}}, .boundaries = {{side, {}, Place("side")}}};
    return parts_of_error([&] { Stepper(rk4(), right_hand_side(decay), 0.1).advance(state, Steps{1}); });
  };
  CHECK(refusal(cold_rod(), "default") == Parts{});
  CHECK(refusal(cold_rod(), "top") ==
        Parts{"side", "the mesh has no boundary 'top'", "the choices are 'xmin', 'xmax'"});
  const State ring(Discretization(periodic_box(1, 3), 1, on_host()), {{"u", 1}});
  CHECK(refusal(ring, "xmin")[1] == "the side 'xmin' is periodic, so a condition can have no effect");
}

TEST_CASE("a model's values have their shapes, and only a boundary's use the normal") {
  const auto cause = [](const std::function<void()>& action) { return parts_of_error<TypeError>(action)[1]; };
  const Expr three = stack({1, 2, 3});
  CHECK(parts_of_error([&] { Model("advection", 2, {{"velocity", three}}, {}, Place("model")); }) ==
        Parts{"model", "'velocity' is of shape [3]", "give a vector of 2 entries"});
  CHECK_THAT(cause([] { Model("advection", 2, {{"velocity", normal()}}); }), says("lives on faces"));
  CHECK_NOTHROW(Model("advection", 1, {{"velocity", stack({1})}}));

  const Model gas("euler", 2);
  CHECK(cause([&] { gas.state({{"rho", 1}, {"u", three}, {"p", 1}}); }) == "'u' is of shape [3]");
  const auto far_field = [&](const Expr& u) {
    gas.law({{"default", "far_field", {{"rho", 1}, {"u", u}, {"p", 1}}}});
  };
  CHECK(cause([&] { far_field(three); }) == "'u' is of shape [3]");
  CHECK_NOTHROW(far_field(-normal() + gas["u"]));
}

TEST_CASE("a tolerance is a relative error, and a monitor a reduction") {
  const Operator decay{{"u", -input("u")}};
  CHECK(parts_of_error([&] { Stepper(bs32(), decay, AdaptiveStep{5}); }) ==
        Parts{"Stepper", "the tolerance is 5", "give a relative error between 0 and 1, such as 1e-6"});
  const auto refusal = [&](const Expr& monitor) {
    State state = cold_rod();
    const Observer observer{.on_step = [](const StepRecord&) {}, .monitors = {{"m", monitor}}};
    return parts_of_error([&] { Stepper(rk4(), decay, 0.1).advance(state, Steps{1}, {observer}); });
  };
  CHECK_THAT(refusal(input("u"))[2], says("integral()"));
}

TEST_CASE("a fault that shows during a run has the step before its place") {
  ConservationLaw law = conduction();
  law.penalty = written("penalty", 1 - 2000 * t());
  State state = cold_rod();
  CHECK(parts_of_error<RunError>([&] {
          Stepper(adams_bashforth(1), right_hand_side(law), 1e-6).advance(state, Steps{1000});
        }) == Parts{"step 1000, t = 0.001: penalty", "'penalty' goes down to -1",
                    "give a value that is nowhere below 0"});
}

}  // namespace opflow::test
