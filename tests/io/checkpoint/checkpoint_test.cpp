#include <opflow/io/checkpoint/checkpoint.hpp>

#include <opflow/io/mesh/read_mesh.hpp>
#include <opflow/solver/state_access.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// `state`, through a file, on another discretization.
State moved(const State& state, const Discretization& dg) {
  const ScratchFolder folder;
  write_checkpoint(folder.path() / "state.h5", state);
  return read_checkpoint(folder.path() / "state.h5", dg);
}

State noisy_sound(const Discretization& dg) {
  return {dg,
          {{"p", input("a")}, {"u", input("b")}},
          {{"a", noise(dg)}, {"b", noise(dg, Shape{dg.mesh().dimension()}, 2)}}};
}

double measure(const State& state, const Expr& e) { return state.evaluate({{"e", e}}).at("e").value(); }

/// Of degree `order`, and unlike any of its mirror images.
Expr polynomial(int dimension, int order) {
  const std::vector<Expr> slopes{0.5, 0.3, 0.2};
  return pow(dot(position(dimension), stack({slopes.begin(), slopes.begin() + dimension})), order);
}

/// The same elements, each with its corners shuffled and `error` added to them.
MeshDescription described_again(const Mesh& mesh, double error, bool reversed) {
  MeshDescription again{.dimension = mesh.dimension()};
  const int corners = mesh.dimension() + 1;
  again.elements.resize(mesh.element_count() * corners);
  std::map<Point, std::int32_t> numbers;
  std::mt19937 random(7);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const std::int64_t row =
        reversed ? mesh.element_count() - 1 - mesh.original_index(e) : mesh.original_index(e);
    const auto element = std::span(again.elements).subspan(row * corners, corners);
    for (int k = 0; k < corners; ++k) {
      Point point = mesh.vertex(e, k);
      const auto [known, is_new] = numbers.emplace(point, numbers.size());
      point[0] += error;
      if (is_new) again.vertices.push_back(point);
      element[k] = known->second;
    }
    std::ranges::shuffle(element, random);
  }
  return again;
}

/// The mesh under a map of degree 2 that leaves the corners of the unit box where they are.
Mesh bent(MeshDescription mesh, double bulge, int order) {
  const int dimension = mesh.dimension;
  return with_nodes(std::move(mesh), order, [=](const auto& corners, const double* weights) {
    Point p = blend(corners, weights, dimension);
    p[1] += bulge * p[0] * (1 - p[0]);
    return p;
  });
}

}  // namespace

TEST_CASE("20 steps have the bits of 10, a restart and 10 more") {
  const ConservationLaw law = [] {
    ConservationLaw driven = acoustics(2);
    driven.rhs = {{"p", sin(40 * t())}};
    driven.wave_speed = 1 + abs(input("p"));
    return driven;
  }();
  const auto check = [&](const DiscretizationOptions& options, const StepSize& step_size) {
    CAPTURE(options.device.name(), options.precision, step_size.index());
    State whole = noisy_sound({rough_box(2, 3), 2, options}), half = whole;
    Stepper(ssprk3(), right_hand_side(law), step_size).advance(whole, Steps{20});
    Stepper(ssprk3(), right_hand_side(law), step_size).advance(half, Steps{10});
    State rest = moved(half, {rough_box(2, 3), 2, options});
    CHECK(Stepper(ssprk3(), right_hand_side(law), step_size).advance(rest, Steps{20}).steps == 10);
    CHECK(rest.time() == whole.time());
    CHECK(rest["p"].values() == whole["p"].values());
    CHECK(rest["u"].values() == whole["u"].values());
  };
  for (const DType precision : {DType::Float64, DType::Float32}) {
    check(on_host(precision), 0.001);
    check(on_host(precision), AutomaticStep{law.wave_speed});
  }
  if (has_opencl()) check({}, 0.001);
}

TEST_CASE("a checkpoint moves between devices and precisions") {
  const State state = noisy_sound({rough_box(2, 3), 2, on_host()});
  const State single = moved(state, {rough_box(2, 3), 2, on_host(DType::Float32)});
  const std::vector<double> values = state["u"].values();
  const std::vector<float> rounded(values.begin(), values.end());
  CHECK(single["u"].values() == std::vector<double>(rounded.begin(), rounded.end()));
  CHECK(moved(single, state.discretization())["u"].values() == single["u"].values());
  if (has_opencl())
    CHECK(moved(moved(state, {rough_box(2, 3), 2}), state.discretization())["u"].values() == values);
}

TEST_CASE("a higher order holds the saved polynomials exactly") {
  const int d = GENERATE(1, 2, 3);
  const Mesh mesh = rough_box(d, 2);
  const Expr exact = stack({polynomial(d, 3), x()});
  const State state = moved(State({mesh, 3, on_host()}, {{"u", exact}}), {mesh, 5, on_host()});
  CHECK(measure(state, norm(input("u") - exact)) < 1e-14);
}

TEST_CASE("a lower order gets the L2 projection") {
  // On [0, 1], x^2 is x - 1/6 plus a Legendre polynomial. Its interpolant would be x.
  const Mesh segment = box_mesh({.cells = {1}});
  const State line = moved(State({segment, 4, on_host()}, {{"u", x() * x()}}), {segment, 1, on_host()});
  CHECK(measure(line, norm(input("u") - (x() - 1.0 / 6))) < 1e-14);

  // What a projection drops is orthogonal to what it keeps.
  const State fine = noisy_sound({rough_box(3, 2), 4, on_host()});
  const State kept = moved(moved(fine, {rough_box(3, 2), 2, on_host()}), fine.discretization());
  const Expr dropped = input("u") - input("kept");
  const Operator squares{
      {"difference", pow(norm(input("u")), 2) - pow(norm(dropped), 2) - pow(norm(input("kept")), 2)},
      {"dropped", norm(dropped)}};
  const Fields results = fine.evaluate(squares, {{"kept", kept["u"]}});
  CHECK(std::abs(results.at("difference").value()) < 1e-13);
  CHECK(results.at("dropped").value() > 0.1);
}

TEST_CASE("elements and their corners may come in another order, and rounded") {
  const int d = GENERATE(1, 2, 3), order = GENERATE(4, 5);
  const bool reversed = GENERATE(false, true);
  const Mesh mesh = rough_box(d, 3);
  const State state({mesh, 4, on_host()}, {{"u", polynomial(d, 4)}});
  const State again = moved(state, {Mesh(described_again(mesh, 1e-11, reversed)), order, on_host()});
  CHECK(measure(again, norm(input("u") - polynomial(d, 4))) < 1e-10);
}

TEST_CASE("a checkpoint fits its mesh in each of Gmsh's formats") {
  const auto folder = shared_path("meshes/made");
  if (!folder) return;
  const State state({read_mesh(*folder / "square_41.msh"), 3, on_host()}, {{"u", polynomial(2, 3)}});
  for (const char* file :
       {"square_22.msh", "square_22_bin.msh", "square_41_bin.msh", "square_partitioned_41.msh"}) {
    const State again = moved(state, {read_mesh(*folder / file), 3, on_host()});
    CHECK(measure(again, norm(input("u") - polynomial(2, 3))) < 1e-14);
  }
}

TEST_CASE("another mesh is refused, with both shown") {
  const State state({box_mesh({.cells = {4}}), 1, on_host()}, {{"u", 1}});
  CHECK_THROWS_WITH(moved(state, {box_mesh({.cells = {5}}), 1, on_host()}),
                    says("4 elements in 1-D there, and 5 in 1-D here"));
  CHECK_THROWS_WITH(moved(state, {box_mesh({.cells = {2, 1}}), 1, on_host()}), says("4 in 2-D here"));
  CHECK_THROWS_WITH(moved(state, {box_mesh({.cells = {4}, .upper = {1.0001}}), 1, on_host()}),
                    says("element 1 has the corners (0) (0.25) there, and (0) (0.250025) here"));
}

TEST_CASE("a curved mesh fits itself in any numbering, and no mesh that shares only its corners") {
  const int d = GENERATE(2, 3);
  const Mesh box = box_mesh({.cells = std::vector(d, 1)});
  const MeshDescription corners = described_again(box, 0, false);
  const State state({bent(corners, 0.2, 3), 2, on_host()}, {{"u", y()}});
  const State again = moved(state, {bent(described_again(box, 1e-11, true), 0.2, 3), 3, on_host()});
  CHECK(measure(again, norm(input("u") - y())) < 1e-10);

  CHECK_THROWS_WITH(moved(state, {box, 2, on_host()}), says("curved at order 3 there, and straight here"));
  CHECK_THROWS_WITH(moved(State({box, 2, on_host()}, {{"u", 0}}), state.discretization()),
                    says("straight there, and curved at order 3 here"));
  CHECK_THROWS_WITH(moved(state, {bent(corners, 0.2001, 3), 2, on_host()}),
                    says("another mesh: element") && says("curves through"));
}

TEST_CASE("fields are matched by name, and others are refused with both lists shown") {
  const Discretization dg(rough_box(2, 2), 1, on_host());
  const ScratchFolder folder;
  const auto file = folder.path() / "state.h5";
  const State state = noisy_sound(dg), swapped(dg, {{"u", stack({0, 0})}, {"p", 0}});
  write_checkpoint(file, state);
  CHECK(read_checkpoint(file, swapped).fields() == swapped.fields());
  CHECK(read_checkpoint(file, swapped)["p"].values() == state["p"].values());
  CHECK_THROWS_WITH(read_checkpoint(file, State(dg, {{"p", 0}, {"u", 0}})),
                    says("has the fields 'p', 'u[2]', but this run has 'p', 'u'"));
}

TEST_CASE("any name and shape comes back, in its order") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const State state(dg, {{"z/ρ", outer(position(2), stack({1, 2, 3}))}, {".", 1}, {"a%2Fb", 2}, {"%", 3}});
  const State again = moved(state, dg);
  CHECK(again.fields() == state.fields());
  for (const auto& [name, shape] : state.fields()) CHECK(again[name].values() == state[name].values());
}

TEST_CASE("a method's history is saved in full, and dropped at another order") {
  const Discretization dg(rough_box(2, 2), 2, on_host(DType::Float32));
  State state = noisy_sound(dg);
  StateAccess::history(state) = {{"(dt)", 0.1}, {"(rate 1)", noise(dg, Shape{3}, 5)}};
  const Fields history = StateAccess::history(moved(state, dg));
  REQUIRE(history.size() == 2);
  for (const auto& [name, field] : StateAccess::history(state)) {
    CHECK(history.at(name).type() == field.type());
    CHECK(history.at(name).values() == field.values());
  }
  CHECK(StateAccess::history(moved(state, {dg.mesh(), 3, on_host()})).empty());
}

TEST_CASE("the observer saves the start, each interval and the end, and never writes behind a later run") {
  const ScratchFolder scratch;
  const auto folder = scratch.path() / "new folder";
  const State start({box_mesh({.cells = {2}}), 2, on_host()}, {{"u", x() * x()}});
  Stepper stepper(rk4(), {{"u", 1}}, 0.25);
  State state = start;
  stepper.advance(state, Steps{10}, {checkpoints(folder, 1.0)});
  scratch.write("new folder/checkpoint-99.h5", "");
  std::vector<std::int64_t> steps;
  for (const auto& [step, file] : list_checkpoints(folder)) {
    steps.push_back(step);
    CHECK(read_checkpoint(file, start).time() == 0.25 * static_cast<double>(step));
  }
  CHECK(steps == std::vector<std::int64_t>{0, 4, 8, 10});

  state = start;
  CHECK_THROWS_WITH(stepper.advance(state, Steps{1}, {checkpoints(folder)}), says("checkpoint-00000004.h5"));

  const auto newest = list_checkpoints(folder).at(10);
  state = read_checkpoint(newest, {start.discretization().mesh(), 1, on_host()});
  stepper.advance(state, Steps{11}, {checkpoints(folder)});
  CHECK(list_checkpoints(folder).size() == 5);
  CHECK(measure(read_checkpoint(newest, start), norm(input("u") - (x() * x() + 2.5))) < 1e-14);
}

TEST_CASE("the observer may keep only the newest few, also of those from before a restart") {
  const ScratchFolder folder;
  const auto backup = folder.write("checkpoint-best.h5", "");
  const auto steps = [&] {
    std::vector<std::int64_t> found;
    for (const auto& [step, file] : list_checkpoints(folder.path())) found.push_back(step);
    return found;
  };
  State state({box_mesh({.cells = {2}}), 1, on_host()}, {{"u", 0}});
  Stepper stepper(rk4(), {{"u", 1}}, 0.25);
  stepper.advance(state, Steps{9}, {checkpoints(folder.path(), 0.5, /*keep=*/3)});
  CHECK(steps() == std::vector<std::int64_t>{6, 8, 9});
  stepper.advance(state, Steps{10}, {checkpoints(folder.path(), 0.5, /*keep=*/1)});
  CHECK(steps() == std::vector<std::int64_t>{10});
  CHECK(exists(backup));
  CHECK_THROWS_WITH(checkpoints(folder.path(), 0.5, /*keep=*/0), says("cannot keep 0"));
}

TEST_CASE("a restart with another boundary state forgets the rates of the old one") {
  const ScratchFolder folder;
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  const auto filling = [](double inflow) {
    const Expr outside = exterior(input("u"), {{"default", {{"u", inflow}}}});
    return Stepper(adams_bashforth(3),
                   {{"u", lift(outside - avg(input("u"), {{"default", {{"u", -input("u")}}}}))}}, 0.0625);
  };
  State state(dg, {{"u", 0}});
  filling(0).advance(state, 1.0);
  write_checkpoint(folder.path() / "state.h5", state);
  state = read_checkpoint(folder.path() / "state.h5", dg);
  filling(1).advance(state, 2.0);
  // What crosses the face inside cancels, and each end lets in 1.
  CHECK(state.evaluate(integral(input("u"))).value() == Approx(2).epsilon(1e-13));
}

TEST_CASE("a state that has met a NaN does not replace a good checkpoint") {
  const ScratchFolder folder;
  State state(Discretization(box_mesh({.cells = {2}}), 1, on_host()), {{"u", 0}});
  Stepper stepper(rk4(), {{"u", sqrt(1 - t())}}, 0.5);
  const Observer saving = checkpoints(folder.path(), {}, /*keep=*/1);
  CHECK_THROWS_WITH(stepper.advance(state, 2.0, {saving}), says("NaN"));
  CHECK_THROWS_WITH(stepper.advance(state, 3.0, {saving}), says("NaN") && says("'u'"));
  CHECK_THROWS_WITH(saving.on_output(state), says("cannot save a NaN") && says("'u'"));
  CHECK(list_checkpoints(folder.path()).begin()->first == 0);
}

TEST_CASE(
    "a checkpoint that is written beside later steps holds its own step, and its failure ends the run") {
  const ScratchFolder folder;
  const Discretization dg(box_mesh({.cells = {40, 40}}), 2, GENERATE(from_range(backends({""}))));
  State state(dg, {{"u", 0}});
  Stepper stepper(rk4(), {{"u", 1}}, 0.25);
  stepper.advance(state, Steps{40}, {checkpoints(folder.path(), 1.0)});
  REQUIRE(list_checkpoints(folder.path()).size() == 11);
  for (const auto& [step, file] : list_checkpoints(folder.path())) {
    const std::vector<double> values = read_checkpoint(file, dg)["u"].values();
    CHECK(distance(values, std::vector(values.size(), 0.25 * static_cast<double>(step))) < 1e-13);
  }
  std::filesystem::create_directories(folder.path() / "checkpoint-00000044.h5" / "in the way");
  CHECK_THROWS_WITH(stepper.advance(state, Steps{400}, {checkpoints(folder.path(), 1.0)}),
                    says("checkpoint-00000044.h5"));
  CHECK(state.step() <= 48);
}
