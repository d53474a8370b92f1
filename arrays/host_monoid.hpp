// A definition evaluated on the host, to try out the laws that devices rely on.
#pragma once

#include <opflow/arrays/definition.hpp>
#include <opflow/core/compile/inline_function.hpp>

namespace opflow::sweep {

using TypesByName = std::map<std::string, Type>;

/// The inputs of the combines.
TypesByName two_items(const std::vector<Definition::Part>& parts, const std::vector<Type>& members);
/// What `formula` gives for each part, by its name.
NamedExprs formulas_of(const std::vector<Definition::Part>& parts,
                       const std::function<std::optional<Expr>(const Definition::Part&)>& formula);

class HostMonoid {
 public:
  /// By member, a word for each scalar.
  using Value = InlineFunction::Words;

  /// The parts have neutral elements, and give the `members`' types. `arguments` has the index too.
  HostMonoid(const std::vector<Definition::Part>& parts, TypesByName arguments,
             const std::vector<Type>& members, DType precision);

  /// Of the member's scalars.
  DType dtype(const std::string& member) const;

  const Value& neutral() const { return neutral_; }
  /// What an entry maps to if `draw` gives the scalars of its arguments, as far as their dtypes hold them.
  Value entry(const std::function<double()>& draw) const;
  Value combine(const Value& a, const Value& b) const;

  /// Whether a member of two values is the same: exactly, or if it is real within `slack`. NaN equals NaN.
  bool agree(const std::string& member, const Value& a, const Value& b, double slack) const;
  /// Of the member's scalars, if they are real, and else 0. It is infinite if any is not finite.
  double magnitude(const std::string& member, const Value& value) const;

 private:
  TypesByName arguments_;
  InlineFunction map_;
  InlineFunction combine_;
  Value neutral_;
};

}  // namespace opflow::sweep
