#include <opflow/solver/stepping/combination.hpp>

#include <opflow/core/expr/language.hpp>
#include <opflow/solver/routine.hpp>

namespace opflow::combination {

Addends with(Addends terms, Addends::value_type more) {
  terms.push_back(std::move(more));
  return terms;
}

Expr term(std::size_t i) { return input(numbered("term", i)); }

Expr sum() {
  Expr sum = 0;
  for (std::size_t i = 0; i < kTerms; ++i) sum = sum + input(numbered("factor", i)) * term(i);
  return sum;
}

Fields given_for(const Addends& terms) {
  Fields given;
  for (std::size_t i = 0; i < kTerms; ++i)
    given.insert({{numbered("factor", i), i < terms.size() ? terms[i].first : 0},
                  {numbered("term", i), terms[std::min(i, terms.size() - 1)].second}});
  return given;
}

}  // namespace opflow::combination
