// Factors for the equations and the unknowns of a system, so that a norm of its residual overlooks no field
// and no material.
#pragma once

#include <opflow/solver/linear/survey.hpp>

namespace opflow {

/// What a residual is multiplied by. Each has kernels of its own.
enum class Weighing : std::uint8_t { None, ByEntry, ByNode, ByPreconditioner };

struct Scaling {
  Weighing weighing;
  /// What the entries of a correction are measured in.
  PerEntry sizes;
  /// Of each equation, for unknowns of those sizes. All are 1 if they hardly differ.
  PerEntry weights;
  /// For the routines of scaled().
  Fields arguments;
  /// Roughly that of the scaled operator, if it was surveyed.
  double norm = 1;
  double contrast = 1;

  bool is_even() const;
};

KrylovSpace scaled(KrylovSpace space, Weighing weighing);

/// All entries count alike.
Scaling even_scaling(const KrylovSpace& space, bool is_preconditioned);
/// For an operator whose results are in the units of its unknowns, which are of these sizes.
Scaling scaling_by_sizes(const KrylovSpace& space, const PerEntry& sizes, bool is_preconditioned,
                         Survey& survey);
/// For any operator.
Scaling scaling_by_survey(const KrylovSpace& space, const PerEntry& sizes, bool is_preconditioned,
                          Survey& survey);

/// Whether those that are not zero differ too much for one norm to serve them all.
bool are_disparate(const PerEntry& sizes);
/// A first idea of the sizes of the unknowns, from those of the right-hand sides. It follows any change of
/// units. All are 0 if it cannot tell them apart.
PerEntry sizes_from_data(const PerEntry& data, Survey& survey);
/// The size at which each entry would first matter beside the others, in one of the equations. An entry far
/// below that is what is left of a cancellation.
PerEntry induced_sizes(const std::vector<PerEntry>& couplings, const PerEntry& sizes);

}  // namespace opflow
