#pragma once

#include <opflow/solver/state.hpp>

namespace opflow {

/// Throws a TypeError unless a monitor of this type is one number.
void check_monitor(const std::string& name, const Expr& monitor, const Type& type);

/// One observer's, compiled. Most of them share a result, since each result is read back by itself.
class Monitors {
 public:
  Monitors(const NamedExprs& monitors, const State& state, const Fields& arguments);

  Future submit(const State& state, const Fields& arguments) const;
  /// Waits for them, and gives them in their order.
  std::vector<double> values(const Future& submitted) const;

 private:
  /// By result: the positions of the monitors that it holds.
  std::vector<std::vector<std::size_t>> positions_;
  std::size_t count_;
  BoundOperator bound_;
};

}  // namespace opflow
