#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("all ranks measure float32 positions from one origin") {
  const auto compute = [](const Discretization& dg) {
    const Expr y0 = input("y0"), mean = element_mean(y());
    return bind(
        {{"step", lift(jump(mean, {{"default", {}}}))}, {"top", maximum(y()) - y0}, {"wave", sin(y() - y0)}},
        dg)({{"y0", 3950000.7}});
  };
  const Box box{.cells = {1, 2}, .lower = {450000.3, 3950000.7}, .upper = {450001.3, 3950002.7}};
  check_like_serial(in_parts(box), 2, compute, on_host(DType::Float32), 1e-6);
}
