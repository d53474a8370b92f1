#pragma once

#include <opflow/solver/sample.hpp>

namespace opflow {

/// The name of a sampler's result. It is one tensor, whose first axis goes over the points.
inline constexpr const char* kSamples = "samples";

/// Collective. Gives `e` at the stations, when it is called with StateAccess::arguments().
BoundOperator bind_sampler(const State& state, const Expr& e, const Stations& stations,
                           const Fields& arguments);

/// Collective. What such a sampler gives for this one state.
Field samples_of(const State& state, const Expr& e, const Stations& stations, const Fields& arguments);

/// The extents of what a sampler has given. A complex value has a last axis for its parts.
std::vector<std::int64_t> extents_of_samples(const Field& samples);

/// Collective. Throws an InputError for the first that is outside the mesh.
void require_in_mesh(const Stations& stations, const Mesh& mesh);

}  // namespace opflow
