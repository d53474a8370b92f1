#include <opflow/scheduler/executable.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/mesh_arrays.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::shared_ptr<Buffer> with_ghosts(Runtime& runtime, const ArrayType& type,
                                    const std::vector<double>& values) {
  std::vector<Segment> segments = runtime.backend().segments(type);
  segments[0].elements = runtime.space().slots(type, 0);
  std::vector<std::byte> bytes(runtime.backend().bytes(type));
  pack(values, segments, bytes.data());
  std::shared_ptr<Buffer> buffer = runtime.acquire(bytes.size());
  runtime.backend().processor().write(*buffer, 0, bytes);
  return buffer;
}

/// Runs results on the backend itself. Their only input is u, a scalar on the volume, with its ghosts.
std::vector<std::vector<double>> run(const NamedExprs& results, const Space& space,
                                     const DiscretizationOptions& options,
                                     const std::vector<double>& u = {}) {
  const auto runtime = options.device.impl().make_runtime(space, options.mapping);
  CompileOptions how = runtime->backend().compile_options();
  how.hoist = false;
  const Types types =
      infer_types(results, {space.dimension, space.precision, {{"u", {Domain::volume()}}}, true});
  Executable executable(compile(results, types, {}, target_of(space), how).program, runtime);
  executable.build();

  const Program& program = executable.program();
  std::vector<std::shared_ptr<Buffer>> held;
  std::vector<Binding> bindings(program.variables.size());
  for (std::size_t v = 0; v < bindings.size(); ++v)
    if (const Variable& variable = program.variables[v]; is_given(variable.source)) {
      held.push_back(variable.source == kernel::Source::Mesh
                         ? runtime->upload(variable.type, mesh_values(space, variable.mesh))
                         : with_ghosts(*runtime, variable.type, u));
      bindings[v] = {held.back().get()};
    }
  std::vector<std::vector<double>> values;
  for (const auto& buffer : executable.run(bindings))
    values.push_back(
        runtime->backend().read(*buffer, program.variables[program.results[values.size()]].type).get());
  return values;
}

/// The pressure and the velocity after one step from noise, between walls.
std::vector<double> step_sound(const Discretization& dg) {
  const int d = dg.mesh().dimension();
  State state(dg, {{"p", input("p")}, {"u", input("u")}}, {{"p", noise(dg)}, {"u", noise(dg, Shape{d}, 2)}});
  Stepper stepper(lsrk4(), right_hand_side(acoustics(d)), 1e-3);
  if (dg.device().kind() != Device::Kind::Host) CHECK_THAT(stepper.explain(state).schedule, says(", over "));
  stepper.advance(state, Steps{1});
  return state.evaluate({{"q", input("p") + input("u")}}).at("q").values();
}

}  // namespace

TEST_CASE("a step that updates in place matches the host in every mapping", "[oclgrind]") {
  if (!has_opencl()) return;
  const auto [mapping, dimension] =
      GENERATE(std::pair("lanes", 2), std::pair("tiles", 3), std::pair("mma", 2));
  CAPTURE(mapping);
  const Mesh mesh = rough_box(dimension, dimension == 2 ? 3 : 1);
  CHECK(distance(step_sound({mesh, 2, {.mapping = mapping}}), step_sound({mesh, 2, on_host()})) < 1e-13);
}

TEST_CASE("splitting the elements into groups changes no result", "[oclgrind]") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles", "mma");
  CAPTURE(mapping);
  const Expr u = x() * y() * element_volume() * 72;
  const Expr rate = lift(jump(u, {{"default", {}}})) + div(grad(u));
  const NamedExprs results{{"rate", rate}, {"total", integral(rate * rate)}, {"flag", any(rate > 1)}};

  const Space whole(rough_box(2, 6), 2, DType::Float64);
  Space split = whole;
  split.ranges = {{0, 64}, {64, 72}};
  const auto found = run(results, split, {.mapping = mapping});
  CHECK(found == run(results, whole, {.mapping = mapping}));
  const auto expected = run(results, split, on_host());
  for (std::size_t i = 0; i < results.size(); ++i)
    CHECK(distance(found[i], expected[i]) <= 1e-11 * magnitude(expected[i]));
}

TEST_CASE("a link to a ghost slot reads the values there", "[oclgrind]") {
  const std::string mapping = GENERATE("host", "lanes", "tiles");
  if (mapping != "host" && !has_opencl()) return;
  CAPTURE(mapping);
  // The ghost's slot lies beyond the padding that 64 segments would have alone.
  Space space(periodic_box(1, 64), 1, DType::Float64);
  std::vector<Link> links(space.links.begin(), space.links.end());
  links[5].element = 64;
  space.links = links;
  space.blocks[0].first_ghost = 64;
  space.blocks[0].ghosts = 1;
  std::vector<double> u(2 * 65, 1);
  u[128] = u[129] = 7;

  std::vector<double> found =
      run({{"outside", exterior(input("u"))}}, space,
          mapping == "host" ? on_host() : DiscretizationOptions{.mapping = mapping}, u)[0];
  std::vector<double> expected(links.size(), 1);
  expected[5] = 7;
  CHECK(found == expected);
}

TEST_CASE("wave and Euler take one kernel a stage, and allocate nothing in steady state") {
  if (!has_opencl()) return;
  const Discretization dg(periodic_box(3, 2), 1);
  const Expr ripple = 1 + sin(2 * pi() * x()) / 8, flow = stack({0.3, 0.2, 0.1});
  const bool is_wave = GENERATE(true, false);
  State state(dg, is_wave ? NamedExprs{{"p", ripple}, {"u", flow}}
                          : NamedExprs{{"rho", ripple}, {"m", ripple * flow}, {"energy", 3}});
  ConservationLaw law = is_wave ? acoustics(3) : euler(3);
  law.shock_capturing = ShockCapturing::Never;  // The looks for shocks have kernels of their own.
  const Operator rates = right_hand_side(law);
  for (const Method& method : {lsrk4(), rk4(), ssprk3()})
    CHECK(Stepper(method, rates, 1e-3).explain(state).kernels == method.stages());

  Stepper stepper(lsrk4(), rates, 1e-3);
  stepper.advance(state, Steps{2});
  const Statistics before = dg.statistics();
  CHECK(stepper.advance(state, Steps{22}).kernels_per_step == 5);
  const Statistics after = dg.statistics();
  // The watch for instability reduces the state twice, in two launches each.
  CHECK(after.kernel_launches - before.kernel_launches == 20 * 5 + 4);
  CHECK(after.allocations == before.allocations);
  CHECK(after.kernel_builds == before.kernel_builds);
}

TEST_CASE("an instruction reads one array under 300 names") {
  const Discretization dg(periodic_box(1, 2), 1, GENERATE(from_range(backends())));
  const Field one = dg.field(std::vector(4, 1.0));
  Fields arguments;
  Expr sum = 0;
  for (int i = 0; i < 300; ++i) sum = sum + input(arguments.emplace(std::to_string(i), one).first->first);
  CHECK(dg.evaluate(sum, arguments).values() == std::vector(4, 300.0));
}

TEST_CASE("kernel text grows with the graph, and writing it does not recurse") {
  if (!has_opencl()) return;
  const Discretization dg(periodic_box(1, 2), 1);
  const auto source = [&](const Expr& e) { return bind({{"e", e}}, dg).explain({{"u", noise(dg)}}).source; };
  Expr shared = input("u"), chain = shared;
  for (int i = 0; i < 60; ++i) shared = shared * shared + shared;
  for (int i = 1; i < 100'000; ++i) chain = chain + (i + 0.5);
  CHECK(source(lift(jump(shared)) + shared).size() < 100'000);
  CHECK(source(chain).size() < 100'000 * 200);
}

TEST_CASE("an unknown mapping or device is refused with the choices") {
  CHECK_THROWS_WITH(Device::find("abacus"), says("no device 'abacus'") && says("(host) host"));
  CHECK(std::ranges::count(Device::all(), Device::find("HOST")) == 1);
  CHECK(Device::find("0") == Device::all().front());
  if (!has_opencl()) return;
  CHECK_THROWS_WITH(Discretization(periodic_box(1, 2), 1, {.mapping = "tile"}),
                    says("'tile'") && says("'tiles'"));
}
