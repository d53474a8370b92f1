// Gradual type inference over an expression graph.
#pragma once

#include <unordered_map>

#include <opflow/core/expr/expr.hpp>

namespace opflow {

/// What is known from outside the graph. More becomes known at bind, and all at a call.
struct TypeContext {
  struct Argument {
    Type type;
    /// For messages: "argument 'u'", or a case key.
    std::string origin;
  };

  std::optional<int> dimension;
  /// The dtype of geometry, of the results of operators, and of real numbers with no other partner.
  std::optional<DType> precision;
  std::map<std::string, Argument> arguments;
  /// Whether an input without an argument is an error. What an argument leaves open is then that of
  /// one number of the precision.
  bool complete = false;
  std::optional<int> nodes_per_element;
  /// Whether the results become fields, and not values within a user's kernel.
  bool makes_fields = false;
};

struct Inferred {
  Type type;
  /// Made of literals alone, so that it adapts to its partner. Its dtype is bool, int64 or float64.
  bool literal = false;
  /// The dtype that operands are converted to before the operation; a condition stays a bool.
  std::optional<DType> operand_dtype;
  /// A whole number with no dtype of the user's, in a field. Whatever reads it cannot know that it is small.
  bool stored_as_real = false;
};

/// The types of one graph's nodes. In a complete context, every part of each value's type is known.
using Types = std::unordered_map<Expr, Inferred>;

/// Throws a TypeError that shows the expression, the types, where each came from, and a fix.
Types infer_types(const NamedExprs& results, const TypeContext& context);

/// In one dimension a scalar stands for a vector, so trailing axes of extent 1 are dropped.
Shape canonical(Shape shape, int dimension);

}  // namespace opflow
