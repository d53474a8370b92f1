// Potentials that share their sources and their targets, as one instruction.
//
// It first sums over all nodes as if they were point sources. That is wrong for the few panels near each
// target, so it then adds the difference to what quadrature by expansion gives for those.
#pragma once

#include <opflow/potentials/geometry_impl.hpp>
#include <opflow/scheduler/call.hpp>

namespace opflow::potentials {

/// The first arguments of every batch. Wave numbers and strengths follow.
enum Fixed : std::uint8_t { kSources, kNormals, kWeights, kTargets, kCores, kFixedCount };

/// One result of a batch. The numbers are positions among its arguments.
struct Potential {
  PotentialKind kind;
  Side side;
  /// The density times the weights.
  int strength;
  /// Empty for Laplace's kernel.
  std::optional<int> wave_number;
  /// Where it was written, for messages.
  std::string place;
};

/// More would not fit the arguments and the local memory that every device has.
constexpr std::size_t kLargestBatch = 24;

std::shared_ptr<const Callable> batch(std::vector<Potential> potentials, const PointSet& targets,
                                      double largest_wave_number);

/// Sets each result to the sum of point_source() times strength over all nodes. Any other method of
/// summation, such as a fast multipole method, is a function of this signature.
std::unique_ptr<PreparedCall> direct_sum(std::span<const Potential> potentials, const CallSite& site);

}  // namespace opflow::potentials
