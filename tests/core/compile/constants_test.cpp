#include <cmath>
#include <random>

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>

#include "support/catch.hpp"

using namespace opflow;

TEST_CASE("a formula of numbers has the value that its kernel has") {
  const std::vector<Expr> numbers{-7, 0, 1, 2, 0.75, -2.5};
  const std::vector<Function> functions = all_functions();
  std::mt19937 random(1);
  // A function that takes or gives bools stands where inference allows it.
  const auto formula = [&](const std::function<Expr()>& operand) {
    const Function f = functions[random() % functions.size()];
    std::vector<Expr> operands;
    operands.reserve(arity(f));
    for (int i = 0; i < arity(f); ++i)
      operands.push_back(is_logical(f) || (f == Function::Where && i == 0) ? operand() > 0 : operand());
    return f == Function::Complex ? operands[0] : Expr(Op::Pointwise, operands, f, {}) + 0;
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const Expr e = formula([&] { return formula([&] { return numbers[random() % numbers.size()]; }); });
    const double kernel = InlineFunction({{"e", cast(e, DType::Float64)}}, {}).evaluate({}).at("e")[0].real;
    const double value = value_of_formula(e).value().real();
    CAPTURE(to_string(e), value, kernel);
    // Both round to float64, but kernels make products of whole powers.
    CHECK((value == kernel || value == Approx(kernel).epsilon(1e-14) ||
           (std::isnan(value) && std::isnan(kernel))));
  }
}

TEST_CASE("a whole number divided by zero is no constant for a check to trust") {
  CHECK(!constant_value(floor_divide(1, 0)));
  CHECK(constant_value(floor_divide(1, 2)) == 0.0);
}
