#include <opflow/arrays/array.hpp>

#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Neighbours on other ranks read what was converted, and the two orders take turns with their collectives.
void check_conversions(const Meshes& meshes, const DiscretizationOptions& options) {
  const auto compute = [](const Discretization& dg) -> Fields {
    const Discretization fine(dg.mesh(), 3, {.device = dg.device()});
    const Field u = to_field(dg, to_array(dg, dg.project(fine.interpolate(ripple(2))))),
                side = dg.evaluate(on_boundary(y(), "xmax"));
    const Expr v = input("v");
    return {
        {"outside", dg.evaluate(jump(v, {{"default", {}}}), {{"v", u}})},
        {"total", fine.evaluate(integral(v * v), {{"v", fine.project(u)}})},
        {"side", dg.evaluate(integral(v, "xmax"), {{"v", to_field(dg, to_array(dg, side), side.type())}})}};
  };
  check_like_serial(meshes, 2, compute, options);
}

}  // namespace

TEST_CASE("each rank converts its own elements, if it has any") {
  check_conversions(cut(bent_box(2, 3, 2)), on_host());
  check_conversions(cut(rough_box(2, 1)), on_host());
}

TEST_CASE("each rank converts its own elements on its device", "[.opencl]") {
  if (has_opencl()) check_conversions(cut(bent_box(2, 3, 2)), {});
}
