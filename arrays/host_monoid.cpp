#include <opflow/arrays/host_monoid.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/types/promotion.hpp>

namespace opflow::sweep {

TypesByName two_items(const std::vector<Definition::Part>& parts, const std::vector<Type>& members) {
  TypesByName types;
  for (std::size_t k = 0; k < parts.size(); ++k)
    types["a." + parts[k].name] = types["b." + parts[k].name] = members[k];
  return types;
}

NamedExprs formulas_of(const std::vector<Definition::Part>& parts,
                       const std::function<std::optional<Expr>(const Definition::Part&)>& formula) {
  NamedExprs all;
  for (const Definition::Part& part : parts) all.emplace_back(part.name, *formula(part));
  return all;
}

HostMonoid::HostMonoid(const std::vector<Definition::Part>& parts, TypesByName arguments,
                       const std::vector<Type>& members, DType precision)
    : arguments_(std::move(arguments)),
      map_(formulas_of(parts, &Definition::Part::map), arguments_, precision),
      combine_(formulas_of(parts, &Definition::Part::combine), two_items(parts, members), precision),
      neutral_(InlineFunction(formulas_of(parts, &Definition::Part::neutral), {}, precision).evaluate({})) {}

DType HostMonoid::dtype(const std::string& member) const { return real_part(*map_.type(member).dtype); }

HostMonoid::Value HostMonoid::entry(const std::function<double()>& draw) const {
  Value scalars;
  for (const auto& [name, type] : arguments_)
    for (int i = type.shape.value_or(Shape{}).size() * parts_of(*type.dtype); i > 0; --i) {
      const double drawn = draw(), number = *type.dtype >= DType::Float32 ? drawn : std::round(drawn);
      scalars[name].push_back(kernel::convert({.real = number}, DType::Float64, real_part(*type.dtype)));
    }
  return map_.evaluate(scalars);
}

HostMonoid::Value HostMonoid::combine(const Value& a, const Value& b) const {
  Value both;
  for (const auto& [name, words] : a) both.insert({{"a." + name, words}, {"b." + name, b.at(name)}});
  return combine_.evaluate(both);
}

bool HostMonoid::agree(const std::string& member, const Value& a, const Value& b, double slack) const {
  const bool is_exact = !is_real(dtype(member));
  return std::ranges::equal(a.at(member), b.at(member), [&](kernel::Word x, kernel::Word y) {
    if (is_exact) return x.integer == y.integer;
    return x.real == y.real || (std::isnan(x.real) && std::isnan(y.real)) ||
           (std::isfinite(x.real - y.real) && std::abs(x.real - y.real) <= slack);
  });
}

double HostMonoid::magnitude(const std::string& member, const Value& value) const {
  double largest = 0;
  if (is_real(dtype(member)))
    for (const kernel::Word word : value.at(member))
      largest = std::isnan(word.real) ? HUGE_VAL : std::max(largest, std::abs(word.real));
  return largest;
}

}  // namespace opflow::sweep
