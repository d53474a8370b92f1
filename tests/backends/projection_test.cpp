#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a device projects between orders, mappings and precisions as the host does", "[oclgrind]") {
  if (!has_opencl()) return;
  struct Trial {
    int from, to;
    const char *from_mapping, *to_mapping;
    int components;
    DType precision = DType::Float64;
  };
  const Trial trial = GENERATE(Trial{3, 2, "lanes", "lanes", 1}, Trial{3, 2, "tiles", "mma", 1},
                               Trial{2, 3, "tiles", "tiles", 6}, Trial{3, 1, "lanes", "tiles", 2},
                               Trial{1, 2, "tiles", "lanes", 3, DType::Float32},
                               Trial{2, 2, "lanes", "lanes", 2, DType::Float32});
  CAPTURE(trial.from, trial.to, trial.from_mapping, trial.to_mapping);
  const Mesh mesh = bent_box(2, 6, 2);
  REQUIRE(mesh.curved_count() > 16);
  REQUIRE(mesh.curved_count() < mesh.element_count() - 16);
  const Discretization source(mesh, trial.from, {.mapping = trial.from_mapping}),
      target(mesh, trial.to, {.precision = trial.precision, .mapping = trial.to_mapping}),
      host(mesh, trial.to, on_host(trial.precision));
  const Shape shape{trial.components};
  const Field expected = host.project(noise({mesh, trial.from, on_host()}, shape)),
              given = noise(source, shape), found = target.project(given);
  CHECK(found.type() == expected.type());
  CHECK(distance(found.values(), expected.values()) < (trial.precision == DType::Float64 ? 1e-14 : 2e-7));
  CHECK(distance(host.project(given).values(), expected.values()) == 0);
}

TEST_CASE("a device lowers the order on general and affine elements of a mixture as the host does",
          "[oclgrind]") {
  if (!has_opencl()) return;
  const char* mapping = GENERATE("lanes", "tiles");
  const Mesh mesh = sample_mesh({.kind = Cells::Mixed2, .form = Form::General, .cells = 9, .partly = true});
  const Discretization source(mesh, 3, {.mapping = mapping}), target(mesh, 2, {.mapping = mapping});
  const Field given = noise(source, Shape{2});
  CHECK(distance(target.project(given).values(), Discretization(mesh, 2, on_host()).project(given).values()) <
        1e-14);
}

TEST_CASE("projection makes reals of integers only if the order changes, and follows a boundary's name") {
  const Discretization low(rough_box(2, 2), 1, on_host()), high(rough_box(2, 2), 2, on_host()),
      single(rough_box(2, 2), 1, on_host(DType::Float32));
  const Field threes = low.field(std::vector(24, 3.0), DType::Int8);
  CHECK(single.project(threes).type().dtype == DType::Int8);
  CHECK(high.project(threes).type().dtype == DType::Float64);
  CHECK(distance(high.project(threes).values(), std::vector(48, 3.0)) < 1e-14);
  const Field side = low.field(std::vector<double>{1, 2, 3, 4}, Domain::boundary("xmin"));
  CHECK(single.project(side).values() == side.values());
  CHECK_THROWS_WITH(high.project(side), says("cannot change their order"));
}

TEST_CASE("interpolation gives the discretization's precision, whatever the expression's dtype") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host(DType::Float32));
  for (const Expr& e : {x() > 0.5, cast(x() > 0.5, DType::Int16), cast(x(), DType::Float64)}) {
    CHECK(dg.interpolate(e).type().dtype == DType::Float32);
    CHECK(dg.interpolate(e).values() == dg.interpolate(x()).values());
  }
  CHECK(dg.interpolate(cast(x(), DType::Complex128)).type().dtype == DType::Complex64);
}
