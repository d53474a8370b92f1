#include <opflow/solver/linear/symmetry.hpp>

#include <cmath>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/noise.hpp>

namespace opflow {
namespace {

Routine ratio_routine(const KrylovSpace& space) {
  const Expr u = input("(u)"), v = input("(v)"), after = input(SymmetryTest::kAfter);
  const Expr au = after * input("(Au)"), av = after * input("(Av)");
  const Expr with_av = space.products({u, av}, av), with_v = space.products({au, v}, v);
  return space.routine({{"ratio", abs(with_av[0] - with_v[0]) / (sqrt(with_av[1]) * sqrt(with_v[1]))}},
                       {"(u)", "(v)", "(Au)", "(Av)"},
                       {{SymmetryTest::kAfter, space.packing.factor(PerEntry(space.packing.size(), 1))}});
}

}  // namespace

SymmetryTest::SymmetryTest(const KrylovSpace& space, Routine apply, Field zero)
    : dg_(space.dg()), apply_(std::move(apply)), zero_(std::move(zero)), ratio_(ratio_routine(space)) {}

double SymmetryTest::asymmetry(const Fields& given) const {
  Fields vectors;
  if (given.contains(kAfter)) vectors.emplace(kAfter, given.at(kAfter));
  const PerEntry before = given.contains(kBefore) ? given.at(kBefore).values() : PerEntry{1};
  std::int64_t size = 0;
  for (const auto& [seed, name, image] : {std::tuple(1U, "(u)", "(Au)"), std::tuple(2U, "(v)", "(Av)")}) {
    std::vector<double> values = noise_like(dg_, zero_, seed);
    size = std::ssize(values);
    vectors.emplace(name, dg_.field(values, zero_.type()));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= before[i % before.size()];
    vectors.emplace(image, apply_(merged(given, {{kVector, dg_.field(values, zero_.type())}}))["image"]);
  }
  return ratio_(vectors)["ratio"].value() *
         std::sqrt(sum_over_ranks(ranks_sharing(dg_, *zero_.type().domain), size));
}

double SymmetryTest::rounding() const { return 1e3 * epsilon(dg_.precision()); }

}  // namespace opflow
