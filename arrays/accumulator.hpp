// A definition with its types settled, ready to emit code.
#pragma once

#include <opflow/arrays/access.hpp>
#include <opflow/arrays/host_monoid.hpp>

namespace opflow::sweep {

/// The members' dtypes and shapes, as far as those of the arguments tell. `outputs` has the dtypes of given
/// ones.
std::vector<Type> member_types(const Definition& definition, TypesByName arguments,
                               const std::map<std::string, DType>& outputs, DType precision);

/// Segments, and a neutral element that is missing or does not suit all data, each become one more member
/// here, so that generators know only plain monoids.
class Accumulator {
 public:
  /// The arguments' types and the members' are complete. Throws an InputError if the definition is no monoid.
  Accumulator(const Definition& definition, TypesByName arguments, const std::vector<Type>& members,
              DType precision);

  /// Dense ones for all members, of which the definition's come first. An item has all their scalars.
  const std::vector<AccessPattern>& patterns() const { return patterns_; }
  std::vector<DType> dtypes() const;
  /// Whether the entries may be grouped in any way, and need not be combined one by one.
  bool is_associative() const { return is_associative_; }

  Item map(code::Builder& code, const InlineFunction::Terms& inputs, int width) const;
  code::Combine combine(code::Builder& code) const { return of_two_items(code, functions_->combine); }
  code::Monoid monoid(code::Builder& code) const;
  /// A scan's result at an entry, from all that comes before it and the entry's own item.
  code::Combine scan_result(code::Builder& code) const { return of_two_items(code, functions_->scan_result); }

 private:
  struct Functions {
    InlineFunction map, combine, neutral, scan_result;
  };

  Item flatten(const InlineFunction::Terms& members) const;
  code::Combine of_two_items(code::Builder& code, const InlineFunction& function) const;

  std::vector<std::string> names_;
  std::vector<AccessPattern> patterns_;
  std::optional<Functions> functions_;
  bool is_associative_ = true;
};

}  // namespace opflow::sweep
