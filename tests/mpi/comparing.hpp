// Every rank solves the whole problem alone as well, and compares its own elements with that.
// Use CHECK and never REQUIRE: a rank that leaves a test early would keep the others waiting.
#pragma once

#include <opflow/backends/mpi/world.hpp>
#include <opflow/core/base/error.hpp>
#include <opflow/core/mesh/partition.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"

namespace opflow::test {

struct Meshes {
  Mesh whole;
  Mesh part;
};

inline Meshes cut(const Mesh& whole) {
  return {whole, distribute(world(), [&] { return whole; })};
}
inline Meshes in_parts(const Box& box) { return {box_mesh(box), box_mesh(box, world())}; }

/// For each element of the part, its number in the whole.
inline std::vector<std::int64_t> counterparts(const Meshes& meshes) {
  std::vector<std::int64_t> by_original(meshes.whole.element_count()), found(meshes.part.element_count());
  for (std::int64_t e = 0; e < std::ssize(by_original); ++e) by_original[meshes.whole.original_index(e)] = e;
  for (std::int64_t e = 0; e < std::ssize(found); ++e) found[e] = by_original[meshes.part.original_index(e)];
  return found;
}

/// The values that this rank should have of a field on the whole mesh.
inline std::vector<double> share_of(const Field& field, const Meshes& meshes) {
  std::vector<double> all = field.values(), own;
  if (field.type().domain == Domain::scalar()) return all;
  const ArrayType type = array_type(field.type());
  const Space& space = field.impl().runtime->space();
  std::vector<std::size_t> starts{0};
  for (std::int64_t e = 0; e < meshes.whole.element_count(); ++e) {
    const ReferenceElement& element = space.blocks[space.block_of(e)].element;
    int points = on_faces(type.extent) ? 0 : point_count(type.extent, element);
    for (int face = 0; on_faces(type.extent) && face < element.faces; ++face)
      points += points_on_face(type.extent, element, face);
    starts.push_back(starts.back() + points * type.components);
  }
  for (const std::int64_t e : counterparts(meshes))
    own.insert(own.end(), all.begin() + starts[e], all.begin() + starts[e + 1]);
  return own;
}

/// The whole is always computed on the host.
inline void check_like_serial(const Meshes& meshes, int order,
                              const std::function<Fields(const Discretization&)>& compute,
                              const DiscretizationOptions& options = on_host(), double tolerance = 1e-12) {
  const Fields expected = compute({meshes.whole, order, on_host(options.precision)});
  for (const auto& entry : compute({meshes.part, order, options})) {
    CAPTURE(world().rank(), entry.first);
    const Field &found = entry.second, &serial = expected.at(entry.first);
    CHECK(distance(found.values(), share_of(serial, meshes)) <= tolerance * magnitude(serial.values()));
    if (found.type().domain != Domain::scalar()) continue;
    const std::vector<double> everywhere = world().all_gather(found.values().back());
    CHECK(std::ranges::count(everywhere, everywhere.front()) == world().size());
  }
}

/// Periodic on the unit box, and without its symmetries.
inline Expr ripple(int dimension) {
  const Expr phase = 2 * pi() * dot(position(dimension), stack(std::vector<Expr>(dimension, 1.0)));
  return sin(phase + 1) + cos(2 * pi() * x() + 2) / 2;
}

/// A few steps of sound, with what a run reports.
inline Fields sound(const Discretization& dg, const Method& method, const StepSize& step, Until until) {
  const int d = dg.mesh().dimension();
  State state(dg, {{"p", ripple(d)}, {"u", ripple(d) * position(d)}});
  double energies = 0;
  const Observer watch{.on_step = [&](const StepRecord& record) { energies += record.monitors[0]; },
                       .monitors = {{"energy", norm(input("p"))}}};
  const RunReport report =
      Stepper(method, right_hand_side(acoustics(d)), step).advance(state, until, {watch});
  return {{"p", state["p"]},
          {"u", state["u"]},
          {"time", state.time()},
          {"energies", energies},
          {"evaluations", static_cast<double>(report.rhs_evaluations)}};
}

}  // namespace opflow::test
