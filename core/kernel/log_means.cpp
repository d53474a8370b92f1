// With s = a + b, f = (a - b) / s and u = f², the mean is s / 2 over atanh(f) / f = 1 + u / 3 + u² / 5 + ...
#include <opflow/core/kernel/log_means.hpp>

#include <ranges>

namespace opflow::code {
namespace {

/// Below this u the series are exact to round-off. The two values are then within 28% of each other.
constexpr double kClose = 1.0 / 64;

/// Of 2 atanh(f) / f in powers of u, or of its reciprocal.
std::vector<double> series(bool is_reciprocal, DType dtype) {
  std::vector<double> terms(dtype == DType::Float64 ? 9 - is_reciprocal : 4);
  for (int k = 0; k < std::ssize(terms); ++k) {
    terms[k] = !is_reciprocal ? 2.0 / (2 * k + 1) : k == 0 ? 0.5 : 0;
    for (int j = 0; is_reciprocal && j < k; ++j) terms[k] -= terms[j] / (2 * (k - j) + 1);
  }
  return terms;
}

Term number(double value, const Term& like) {
  return literal(kernel::to_word(value, like->type.dtype), like->type);
}

}  // namespace

std::vector<Term> emit_log_means(Builder& code, const std::vector<LogMean>& means) {
  using enum Function;
  std::vector<Term> results, are_close;
  for (const auto& [a, b, is_inverse] : means) {
    const Term s = code.let("v", apply(Add, {a, b})), over_s = code.let("v", reciprocal(s));
    const Term f = code.let("v", apply(Multiply, {apply(Subtract, {a, b}), over_s}));
    const Term u = code.let("v", apply(Multiply, {f, f}));
    std::optional<Term> sum;
    for (const std::vector<double> terms = series(!is_inverse, s->type.dtype);
         const double term : std::views::reverse(terms))
      sum = sum ? multiply_add(*sum, u, number(term, u)) : number(term, u);
    results.push_back(code.variable("mean", apply(Multiply, {*sum, is_inverse ? over_s : s})));
    are_close.push_back(code.let("close", apply(Less, {u, number(kClose, u)})));
  }
  const auto unless = [&](const Term& holds, const Builder::Body& body) {
    code.when(any_lane(apply(Not, {holds})), body);
  };
  const auto mend = [&](std::size_t i) {
    Term exact = apply(Function::LogMean, {means[i].a, means[i].b});
    if (means[i].is_inverse) exact = apply(Divide, {number(1, exact), exact});
    code.assign(results[i], apply(Where, {are_close[i], results[i], exact}));
  };
  Term all_close = are_close[0];
  for (const Term& is_close : are_close | std::views::drop(1)) all_close = apply(And, {all_close, is_close});
  unless(all_close, [&] {
    for (std::size_t i = 0; i < means.size(); ++i) unless(are_close[i], [&] { mend(i); });
  });
  return results;
}

}  // namespace opflow::code
