// ⟨Jv, w⟩ = ⟨v, Jᵀw⟩ for each model's rates, by its fields and its parameters.
#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

#include "running.hpp"
#include "support/specimens.hpp"
#include "support/transposes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Of the parameters, "a" is a number and "b" a field.
Model model_with_inputs(const std::string& name, int dimension, const Model::Options& options = {}) {
  const Expr a = input("a"), b = input("b");
  const std::map<std::string, Model::Values> parameters{
      {"acoustics", {{"speed", b}, {"density", a}}},
      {"advection", {{"velocity", a * b * position(dimension)}}},
      {"burgers", {{"direction", a}}},
      {"elasticity", {{"density", a}, {"vp", 3 * b}, {"vs", b}}},
      {"euler", {{"gamma", 0.4 + a}}},
      {"heat", {{"conductivity", a * b}}},
      {"helmholtz", {{"wavenumber", a * b}}},
      {"lattice_boltzmann", {{"viscosity", a}}},
      {"maxwell", {{"epsilon", b}, {"mu", a}}},
      {"mhd", {{"gamma", 0.6 + a}}},
      {"navier_stokes", {{"viscosity", a * b}}},
      {"poisson", {{"conductivity", a * b}}},
      {"shallow_water", {{"gravity", a}, {"bottom", b / 10}}},
  };
  return {name, dimension, parameters.at(name), options};
}

/// One side gives all the exterior states, and the others only the last field's.
ConservationLaw with_boundaries(const Model& model) {
  Model::Values all, last;
  for (const Expr& field : model.law().fields) {
    last = {{without_annotations(field).attribute().name(), field * (1 + input("a") * x() / 10)}};
    all.insert(*last.begin());
  }
  return model.law({{"xmin", "", all}, {"default", "", last}});
}

/// At a rough state with a positive density and pressure.
Linearisation linearise(const Operator& rates, const Discretization& host) {
  Fields given{{"a", 1.1}};
  for (unsigned seed = 0; const auto& [name, type] : rates.input_types()) {
    const Field rough = noise(host, type.shape.value_or(Shape{}), ++seed);
    given.emplace(name, host.evaluate((name == "E" ? 12 : 1) + input("u") / 10, {{"u", rough}}));
  }
  return {rates, host, given, names_of(given)};
}

Linearisation linearise(const ConservationLaw& law, const Discretization& host) {
  return linearise(right_hand_side(law), host);
}

/// Where the mesh has lines, they blend in finite volumes on subcells.
Operator blended_rates(const std::string& name, int dimension) {
  const Operator smooth = right_hand_side(with_boundaries(model_with_inputs(name, dimension)));
  return Operator(rates_of(*smooth.law(), element_mean(input("b")) / 3));
}

}  // namespace

TEST_CASE("the adjoint of each model is its tangent's transpose") {
  const std::string name = GENERATE(from_range(model_names()));
  const Specimen specimen =
      GENERATE(specimen_of({Cells::Triangles}), specimen_of({Cells::Quadrilaterals, Form::Curved}),
               specimen_of({Cells::Mixed2, Form::Curved}));
  CAPTURE(name, specimen);
  const Discretization host(specimen.mesh(2), 2, on_host());
  linearise(with_boundaries(model_with_inputs(name, 2)), host).check(host);
}

TEST_CASE("the adjoint of a viscous gas is its tangent's transpose on each shape, by each scheme") {
  std::vector<Specimen> all = all_shapes({Form::Affine, Form::Curved});
  all.insert(all.end(), {bent_simplices(2), bent_simplices(3)});
  const std::size_t i = GENERATE_COPY(range(std::size_t{0}, all.size()));
  CAPTURE(all[i]);
  ConservationLaw law = with_boundaries(
      model_with_inputs("navier_stokes", all[i].dimension,
                        {{"riemann_solver", std::array{"rusanov", "hllc", "low_mach"}[i % 3]}}));
  law.viscous_scheme =
      std::array{ViscousScheme::Br1, ViscousScheme::Ldg, ViscousScheme::InteriorPenalty}[i / 2 % 3];
  const Discretization host(all[i].mesh(2), all[i].dimension == 3 ? 1 : 2, on_host());
  linearise(law, host).check(host);
}

TEST_CASE("the adjoint of a scheme that captures shocks is its tangent's transpose") {
  const Discretization host(sample_mesh({Cells::Quadrilaterals, Form::General}), 3, on_host());
  linearise(blended_rates(GENERATE("euler", "mhd", "shallow_water"), 2), host).check(host);
}

TEST_CASE("at a flat bottom, where the sides of each face tie, the gradient is that of central differences") {
  const Discretization dg(sample_mesh({Cells::Quadrilaterals}), 2, on_host());
  const Expr s = input("s");
  const Model model("shallow_water", 2, {{"bottom", s * where(in_region("odd"), 1, 0)}});
  const Operator rates = right_hand_side(model.law({{"default", "wall"}}));
  const Expr e = integral(dot(rates["m"], position(2)) + x() * rates["h"]);
  const Field h = dg.evaluate(1 + input("u") / 10, {{"u", noise(dg)}}), m = noise(dg, Shape{2}, 2);
  const auto at = [&](const Expr& wanted, double height) {
    return dg.evaluate(wanted, {{"h", h}, {"m", m}, {"s", height}}).value();
  };
  // Beside a kink the difference errs by the order of its step.
  CHECK(at(adjoint(e, s), 0) == Approx((at(e, 1e-7) - at(e, -1e-7)) / 2e-7).epsilon(1e-5));
}

TEST_CASE("generated kernels compute the adjoint of a two-point flux line by line") {
  if (!has_opencl()) return;
  const Mesh mesh = sample_mesh({Cells::Quadrilaterals});
  linearise(blended_rates("burgers", 2), {mesh, 3, on_host()})
      .check({mesh, 3, {.mapping = GENERATE("lanes", "tiles")}});
}

TEST_CASE("generated kernels compute a model's adjoint, in each mapping") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles", "mma");
  const Specimen specimen = GENERATE(specimen_of({Cells::Tetrahedra}), specimen_of({Cells::Quadrilaterals}));
  CAPTURE(mapping, specimen);
  const Mesh mesh = specimen.mesh(2);
  linearise(with_boundaries(model_with_inputs("acoustics", specimen.dimension)), {mesh, 2, on_host()})
      .check({mesh, 2, {.mapping = mapping}});
}

TEST_CASE("an adjoint takes two kernels for each of its first-order system's, or one if it is collocated") {
  if (!has_opencl()) return;
  const auto [kind, factor] = GENERATE(std::pair(Cells::Tetrahedra, 2), std::pair(Cells::Hexahedra, 1));
  const Mesh mesh = sample_mesh({kind});
  const Discretization host(mesh, 2, on_host()), dg(mesh, 2);
  // On simplices a speed that varies within the elements takes a kernel for its impedances.
  for (const auto& [model, forward] :
       {std::pair(Model("acoustics", 3, {{"speed", input("a")}}), 1),
        std::pair(Model("acoustics", 3, {{"speed", input("b")}}), factor),
        std::pair(model_with_inputs("advection", 3), 1), std::pair(model_with_inputs("euler", 3), 1)}) {
    ConservationLaw law = with_boundaries(model);
    law.quadrature = 0;
    const Linearisation all = linearise(law, host);
    NamedExprs by_fields = all.transposed->results();
    std::erase_if(by_fields, [](const auto& named) { return named.first == "a"; });
    const Fields arguments = all.arguments_on(dg);
    const Explanation found = bind(Operator(by_fields), dg).explain(arguments);
    CAPTURE(kind, found.instructions);
    CHECK(bind(right_hand_side(law), dg).explain(arguments).kernels == forward);
    CHECK(found.kernels == factor * forward);
  }
}
