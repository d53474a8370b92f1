// What the built-in words of a text stand for.
#pragma once

#include <opflow/core/expr/op.hpp>

namespace opflow::syntax {

/// A node, but for its operands.
struct Meaning {
  Op op;
  Attribute attribute;

  /// How many of a call's arguments are expressions.
  int operands() const;
};

std::optional<Function> find_infix(std::string_view symbol);
// Both give null for any other name. Composites are not among these functions.
const Meaning* find_value(std::string_view name);
const Meaning* find_function(std::string_view name);

/// Of all that can be called, composites too.
std::vector<std::string> function_names();

// Fixes: for a call with the wrong arguments, and for one of an unknown function.
std::string usage(std::string_view function, const Meaning& callee);
std::string suggest_function(std::string_view unknown);

}  // namespace opflow::syntax
