// [gradient]. It is read only when a gradient is wanted, since a run may be what makes its observations.
#pragma once

#include <opflow/io/case/case_impl.hpp>
#include <opflow/io/case/definitions.hpp>
#include <opflow/solver/gradient/gradient.hpp>

namespace opflow {

struct GradientSection {
  Objective objective;
  std::vector<std::string> of;
  std::optional<std::int64_t> memory;
  /// For errors in the last two.
  Place place;
};

/// Collective. `like` has the case's fields.
GradientSection read_gradient(const Case::Impl& problem, const State& like, const Fields& arguments);

/// Lets the names in the table count as used, and objects to nothing.
void use_names_of_gradient(const Entry& root, Definitions& definitions);

}  // namespace opflow
