#include <opflow/solver/linear/symmetry.hpp>

#include <cmath>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/linear/noise.hpp>
#include <opflow/solver/sharing.hpp>

namespace opflow {
namespace {

Routine ratio_routine(const KrylovSpace& space) {
  const Expr u = input("(u)"), v = input("(v)"), au = input("(Au)"), av = input("(Av)");
  const Expr with_av = space.products({u, av}, av), with_v = space.products({au, v}, v);
  return space.routine({{"ratio", abs(with_av[0] - with_v[0]) / (sqrt(with_av[1]) * sqrt(with_v[1]))}},
                       {"(u)", "(v)", "(Au)", "(Av)"});
}

}  // namespace

SymmetryTest::SymmetryTest(const KrylovSpace& space, Routine apply, Field zero)
    : dg_(space.system.packing.discretization()),
      apply_(std::move(apply)),
      zero_(std::move(zero)),
      ratio_(ratio_routine(space)) {}

double SymmetryTest::asymmetry(const Fields& given) const {
  const std::vector<double> values = noise_like(dg_, zero_, 1);
  const std::int64_t size = sum_over_ranks(ranks_sharing(dg_, *zero_.type().domain), std::ssize(values));
  const Field u = dg_.field(values, zero_.type()), v = dg_.field(noise_like(dg_, zero_, 2), zero_.type());
  const auto image = [&](const Field& x) { return apply_(merged(given, {{kVector, x}}))["image"]; };
  const Fields vectors{{"(u)", u}, {"(v)", v}, {"(Au)", image(u)}, {"(Av)", image(v)}};
  return ratio_(vectors)["ratio"].value() * std::sqrt(size);
}

double SymmetryTest::rounding() const { return 1e3 * epsilon(dg_.precision()); }

}  // namespace opflow
