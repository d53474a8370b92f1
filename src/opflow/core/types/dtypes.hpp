// The rules for dtypes.
#pragma once

#include <opflow/core/types/network.hpp>

namespace opflow::typing {

/// The kind of numbers that a node holds. The first three members are those of Inferred.
struct Numbers {
  DType dtype;
  bool literal = false;
  std::optional<DType> operand_dtype;
  /// Of literal integers and bools: no entry has a greater magnitude.
  long double bound = 0;

  bool operator==(const Numbers&) const = default;
};

/// By node. Without a precision, these are the dtypes that hold for each precision that the graph allows.
std::vector<std::optional<Numbers>> infer_dtypes(const Network& network,
                                                 const std::vector<std::optional<Shape>>& shapes);

}  // namespace opflow::typing
