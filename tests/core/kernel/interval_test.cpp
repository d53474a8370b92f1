#include <opflow/core/kernel/interval.hpp>

#include <random>

#include <opflow/core/expr/arithmetic.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"

using namespace opflow;

TEST_CASE("the bounds of a function hold all its values") {
  std::mt19937 random(1);
  const auto between = [&](double lower, double upper) {
    return std::uniform_real_distribution(lower, upper)(random);
  };
  const auto interval = [&]() -> kernel::Interval {
    const double start = random() % 3 ? between(-4, 4) : std::floor(between(-4, 4));
    return {start, start + (random() % 4 ? std::exp(between(-4, 2)) : 0)};
  };
  for (const Function f : all_functions()) {
    if (is_complex_function(f) || is_logical(f) || f == Function::Where) continue;
    int outside = 0;
    for (int trial = 0; trial < test::seeds(400); ++trial) {
      const kernel::Interval a = interval(), b = arity(f) > 1 ? interval() : kernel::Interval{};
      const kernel::Interval found = kernel::bounds(f, a, b);
      for (int point = 0; point < 10; ++point) {
        const kernel::Word word = kernel::compute(f, DType::Float64, {.real = between(a.lower, a.upper)},
                                                  {.real = between(b.lower, b.upper)});
        const double value = kernel::to_double(word, is_predicate(f) ? DType::Bool : DType::Float64);
        if (std::isfinite(value) && !(found.lower <= value && value <= found.upper)) ++outside;
      }
    }
    CAPTURE(name(f));
    CHECK(outside == 0);
  }
}

TEST_CASE("bounds are tight where a function has one piece") {
  CHECK(kernel::bounds(Function::Sin, {1, 2}).upper == 1);
  CHECK(kernel::bounds(Function::Sin, {1, 2}).lower == std::sin(1.0));
  CHECK(kernel::bounds(Function::Power, {-1, 3}, {2, 2}).lower == 0);
  CHECK(kernel::bounds(Function::Modulo, {21, 23}, {10, 10}).width() == 2);
  CHECK(kernel::bounds(Function::Less, {0, 1}, {2, 3}).lower == 1);
  CHECK(kernel::bounds(Function::Where, {0, 1}, {2, 3}, {5, 5}).width() == 3);
}
