#include <opflow/solver/noise.hpp>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/plain_order.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

/// The n-th number of the SplitMix64 generator, which needs none of the earlier ones.
std::uint64_t mixed(std::uint64_t n) {
  n = (n + 1) * 0x9e3779b97f4a7c15;
  n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9;
  n = (n ^ n >> 27) * 0x94d049bb133111eb;
  return n ^ n >> 31;
}

}  // namespace

Field zero_field(const Discretization& dg, const Type& type) {
  // A zero factor removes its term, so the placeholder is never read.
  return dg.evaluate(0 * input("(any)"), {{"(any)", placeholder(dg, type)}});
}

std::vector<double> noise_like(const Discretization& dg, const Field& like, unsigned seed) {
  const Communicator ranks = ranks_sharing(dg, *like.type().domain);
  const std::uint64_t stream = mixed(seed * ranks.size() + ranks.rank());
  std::vector<double> values(plain_order(*like.impl().runtime, like.type()).size());
  parallel_ranges(std::ssize(values), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      values[i] = static_cast<double>(mixed(stream + i) >> 32) / 0x1p31 - 1;
  });
  return values;
}

}  // namespace opflow
