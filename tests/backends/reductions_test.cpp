#include <numeric>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("reductions equal a plain loop at awkward lengths, and pass NaN on from anywhere") {
  const Expr e = input("e");
  const Operator op{{"sum", sum(e)},         {"least", minimum(e)}, {"most", maximum(-e)},
                    {"count", sum(e > 500)}, {"any", any(e > 999)}, {"all", all(e > 1)}};
  for (const DiscretizationOptions& options : backends({"lanes", "tiles"}))
    for (const int length : {1, 255, 256, 257, 65'537}) {
      CAPTURE(options.device.name(), options.mapping, length);
      const Discretization dg(box_mesh({.cells = {length}}), 1, options);
      const BoundOperator reduce = bind(op, dg);
      // All are positive, so that a zero from the padding would show. Whole numbers sum exactly.
      std::vector<double> values(length);
      for (int i = 0; i < length; ++i) values[i] = 2 + i * 7919 % 997;
      values.back() = 1000;

      const Fields found = reduce({{"e", dg.field(values, Domain::element())}});
      CHECK(found.at("sum").value() == std::accumulate(values.begin(), values.end(), 0.0));
      CHECK(found.at("least").value() == std::ranges::min(values));
      CHECK(found.at("most").value() == -std::ranges::min(values));
      CHECK(found.at("count").value() == std::ranges::count_if(values, [](double v) { return v > 500; }));
      CHECK(found.at("any").value() == 1);
      CHECK(found.at("all").value() == 1);

      for (const int where : {0, length / 2, length - 1}) {
        std::vector<double> broken(length, HUGE_VAL);
        CHECK(reduce({{"e", dg.field(broken, Domain::element())}}).at("most").value() == -HUGE_VAL);
        broken[where] = NAN;
        const Fields spoilt = reduce({{"e", dg.field(broken, Domain::element())}});
        CHECK(std::isnan(spoilt.at("least").value()));
        CHECK(std::isnan(spoilt.at("most").value()));
        CHECK(spoilt.at("all").value() == 0);
      }
    }
}

TEST_CASE("a float32 sum of twenty million ones does not stall at 2^24") {
  const Mesh mesh = box_mesh({.cells = {50, 25, 16}});
  for (const DiscretizationOptions& options : backends({""}, DType::Float32)) {
    CAPTURE(options.device.name());
    const Discretization dg(mesh, 8, options);
    const Field total = dg.evaluate(sum(cast(x() > -1, DType::Float32)));
    CHECK(total.type().dtype == DType::Float32);
    CHECK(total.value() == Approx(120'000 * 165).epsilon(1e-6));
  }
}
