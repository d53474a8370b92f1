#include <opflow/solver/noise.hpp>

#include <random>

#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/plain_order.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {

Field zero_field(const Discretization& dg, const Type& type) {
  // A zero factor removes its term, so the placeholder is never read.
  return dg.evaluate(0 * input("(any)"), {{"(any)", placeholder(dg, type)}});
}

std::vector<double> noise_like(const Discretization& dg, const Field& like, unsigned seed) {
  const Communicator ranks = ranks_sharing(dg, *like.type().domain);
  std::mt19937 random(seed * ranks.size() + ranks.rank());
  std::vector<double> values(plain_order(*like.impl().runtime, like.type()).size());
  for (double& value : values) value = static_cast<double>(random()) / 0x1p31 - 1;
  return values;
}

}  // namespace opflow
