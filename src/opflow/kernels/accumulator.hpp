// A definition with its types settled, ready to emit code.
#pragma once

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/kernels/access.hpp>
#include <opflow/kernels/definition.hpp>

namespace opflow::sweep {

using TypesByName = std::map<std::string, Type>;

/// The members' dtypes and shapes, as far as those of the arguments tell. `outputs` has the dtypes of given
/// ones.
std::vector<Type> member_types(const Definition& definition, TypesByName arguments,
                               const std::map<std::string, DType>& outputs, DType precision);

/// Segments and a missing neutral element each become one more member here, so that generators know only
/// plain monoids.
class Accumulator {
 public:
  /// The arguments' types and the members' are complete.
  Accumulator(const Definition& definition, TypesByName arguments, const std::vector<Type>& members,
              DType precision);

  /// Dense ones for all members, of which the definition's come first. An item has all their scalars.
  const std::vector<Form>& forms() const { return forms_; }
  std::vector<DType> dtypes() const;

  Item map(code::Builder& code, const InlineFunction::Terms& inputs, int width) const;
  code::Combine combine(code::Builder& code) const;
  code::Monoid monoid(code::Builder& code) const;
  /// A scan's result at an entry, from all that comes before it and the entry's own item.
  code::Combine scan_result(code::Builder& code) const;

 private:
  struct Functions {
    InlineFunction map, combine, neutral, scan_result;
  };

  Item flatten(const InlineFunction::Terms& members) const;
  code::Combine of_two_items(code::Builder& code, const InlineFunction& function) const;

  std::vector<std::string> names_;
  std::vector<Form> forms_;
  std::optional<Functions> functions_;
};

}  // namespace opflow::sweep
