#include <opflow/arrays/array.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "comparing.hpp"
#include "support/across.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A square between two triangles. On three ranks each has one shape, and ghosts of the other.
Mesh three_elements() {
  return Mesh(MeshDescription{.dimension = 2,
                              .vertices = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {-1, 0.5}, {2, 0.5}},
                              .elements = {4, 0, 3, 0, 1, 2, 3, 1, 5, 2},
                              .vertex_counts = {3, 4, 3}});
}

Fields sound_steps(const Discretization& dg) { return sound(dg, lsrk4(), 1e-3, Steps{2}); }

}  // namespace

TEST_CASE("across() obeys its identities between ranks on every shape") {
  const int seed = GENERATE(range(0, 6));
  check_across(
      {cut(sample_mesh({kOtherCells[seed], static_cast<Form>(seed % 3)})).part, 1 + seed % 2, on_host()},
      seed);
}

TEST_CASE("a mixture steps as on one rank") {
  const Sample sample =
      GENERATE(Sample{.kind = Cells::Mixed2, .form = Form::Curved, .cells = 24, .partly = true},
               Sample{Cells::Mixed3, Form::General});
  const Meshes meshes = cut(sample_mesh(sample));
  check_like_serial(meshes, 2, sound_steps);
  CHECK(Discretization(meshes.part, 2, on_host()).total_node_count() ==
        Discretization(meshes.whole, 2, on_host()).node_count());
}

TEST_CASE("a rank may lack a shape, or all elements") {
  const Meshes meshes = cut(three_elements());
  CHECK(std::ranges::count(world().all_gather(meshes.part.blocks()[1].size()), 0) == world().size() - 1);
  check_like_serial(meshes, 2, sound_steps);
  check_like_serial(
      meshes, 2,
      [](const Discretization& dg) -> Fields {
        const Discretization fine(dg.mesh(), 3, on_host());
        const Expr u = input("u");
        State state(dg, {{"u", 0}});
        solve_steady(right_hand_side({.fields = {u},
                                      .boundaries = {{"default", {{"u", sin(x() + 2 * y())}}}},
                                      .viscous_flux = {{"u", grad(u)}},
                                      .viscous_scheme = ViscousScheme::InteriorPenalty}),
                     state,
                     {.tolerance = 1e-13, .preconditioner = SolverOptions::Preconditioner::BlockJacobi});
        const Field copy = to_field(dg, to_array(dg, dg.project(fine.project(state["u"]))));
        return bind({{"outside", exterior(u, {{"default", {}}})}, {"probe", probe(u, stack({1.2, 0.5}))}},
                    dg)({{"u", copy}});
      },
      on_host(), 1e-10);
}

TEST_CASE("generated kernels read ghosts of other shapes", "[.opencl]") {
  if (!has_opencl()) return;
  const auto fluxes = [](const Discretization& dg) -> Fields {
    const Discretization host(dg.mesh(), dg.order(), on_host());
    const Field u = dg.project(host.interpolate(ripple(2) * element_mean(x()) * stack({1, 2, 3})));
    return {{"flux", dg.evaluate(lift(jump(input("u"), {{"default", {}}})), {{"u", u}})}};
  };
  check_like_serial(cut(sample_mesh({.kind = Cells::Mixed2, .cells = 24})), 2, fluxes, {.mapping = "tiles"});
  check_like_serial(cut(three_elements()), 2, fluxes, {.mapping = "lanes"});
}
