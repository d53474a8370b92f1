// The rules for the three parts of a type, in the order in which infer_types() applies them.
#pragma once

#include <opflow/core/types/network.hpp>

namespace opflow::typing {

/// By node. An input that neither an argument nor an annotation decides gets the widest that its uses allow.
std::vector<std::optional<Domain>> infer_domains(const Network& network);

/// Limits on one tensor. Each of its entries becomes code of its own.
constexpr int kMostEntries = 32768;
constexpr int kMostAxes = 8;

/// By node. Without a dimension, these are the shapes that hold in every dimension that the graph allows.
std::vector<std::optional<Shape>> infer_shapes(const Network& network);

/// The kind of numbers that a node holds. The first three members are those of Inferred.
struct Numbers {
  DType dtype;
  bool literal = false;
  std::optional<DType> operand_dtype;
  /// A whole number that is made of literals and bools, so that nobody has asked for its integer dtype. It is
  /// an integer only as long as `bound` shows that it cannot overflow, and then becomes a real.
  bool untyped = false;
  /// Of an untyped number: no entry has a greater magnitude.
  long double bound = 0;
  /// An untyped sum of bools. It stays an int64 in memory, since float32 counts only to 2^24.
  bool count = false;
  /// A use has told its dtype, but not whether it is untyped, so nothing follows from it yet.
  bool undecided = false;

  bool operator==(const Numbers&) const = default;
};

/// By node. Without a precision, these are the dtypes that hold for each precision that the graph allows.
std::vector<std::optional<Numbers>> infer_dtypes(const Network& network,
                                                 const std::vector<std::optional<Shape>>& shapes);

}  // namespace opflow::typing
