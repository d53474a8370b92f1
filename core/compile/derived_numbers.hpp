#pragma once

#include <opflow/core/kernel/graph.hpp>

namespace opflow {

/// Numbers that a program takes besides the caller's. The host computes them from those, in float64.
struct DerivedNumbers {
  /// Pointwise values. Its arrays are the caller's numbers.
  kernel::Graph graph;
  /// The program's variables, and the value of each.
  std::vector<std::string> names;
  std::vector<kernel::Id> formulas;

  /// The caller's numbers that the formulas read.
  std::vector<kernel::Array> inputs() const;
  std::map<std::string, double> evaluate(const std::function<double(const std::string&)>& given) const;
};

}  // namespace opflow
