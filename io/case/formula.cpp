#include <opflow/io/case/formula.hpp>

#include <unordered_map>

#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/kernel/arithmetic.hpp>

namespace opflow {

double evaluate_formula(const Entry& entry) {
  const Expr formula = parse(entry.string, {}, entry.place());
  std::unordered_map<Expr, kernel::Word> values;
  for (const Expr& e : postorder({&formula, 1})) {
    const auto* function = std::get_if<Function>(&e.attribute());
    const auto* real = std::get_if<double>(&e.attribute());
    const auto* integer = std::get_if<std::int64_t>(&e.attribute());
    if (e.op() == Op::Literal && (real || integer))
      values[e] = {real ? *real : static_cast<double>(*integer)};
    else if (function &&
             (properties(*function).group == FunctionProperties::Arithmetic || is_real_function(*function)))
      values[e] = kernel::compute(*function, DType::Float64, values.at(e.operands().front()),
                                  values.at(e.operands().back()));
    else
      entry.mismatch(R"(a number, or a formula of numbers such as "2 * pi")",
                     "write the numbers out: this key is read before the case's names have values");
  }
  return values.at(formula).real;
}

}  // namespace opflow
