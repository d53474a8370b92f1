// Functions of the language that are written in the language.
#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow {

/// What the parser needs to know of one.
struct Composite {
  std::string_view name;
  /// As in a call: "a, degree". The last `optional` ones may be left out.
  std::string_view parameters;
  int optional;
  Expr (*expand)(std::span<const Arg> arguments);
};

std::span<const Composite> composites();

/// Throws an InputError if `a` is a formula of numbers whose value is not valid. Others have no value yet.
void check_constant(const Arg& a, std::string_view what, bool (*is_valid)(double), std::string_view fix);

/// `straight` on straight elements and `curved` on the others, whose kernels hold only the one that they
/// need. Some straight elements may count as curved.
Expr by_shape(const Arg& straight, const Arg& curved);

/// `usual`, but `skew` on curved collocated elements, where the strong and weak forms of a derivative differ.
Expr unless_aliased(const Arg& usual, const Arg& skew);

/// nodal_values(), also on a mixture of shapes: it has the most nodes of any, and zeros beyond an element's
/// own.
Expr padded_nodal_values(const Arg& a);

}  // namespace opflow
