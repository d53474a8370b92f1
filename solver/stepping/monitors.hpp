#pragma once

#include <opflow/solver/state.hpp>

namespace opflow {

/// Throws a TypeError unless a monitor of this type is the same for the whole mesh.
void check_monitor(const std::string& name, const Expr& monitor, const Type& type);

/// The names of the real numbers in a monitor of this type, such as NAME_0, NAME_0_1 or NAME_real. A real
/// scalar keeps its name.
std::vector<std::string> entry_names(const std::string& name, const Type& type);
/// Those numbers, as monitors of their own.
NamedExprs entries_of(const std::string& name, const Expr& monitor, const Type& type);

/// One observer's, compiled. Most of them share a result, since each result is read back by itself.
class Monitors {
 public:
  Monitors(const NamedExprs& monitors, const State& state, const Fields& arguments);

  const std::vector<Type>& types() const { return types_; }
  Future submit(const State& state, const Fields& arguments) const;
  /// Waits for them, and gives their entries in their order.
  std::vector<double> values(const Future& submitted) const;

 private:
  std::vector<Type> types_;
  /// By result: the positions of the entries that it holds.
  std::vector<std::vector<std::size_t>> positions_;
  std::size_t count_ = 0;
  std::optional<BoundOperator> bound_;
};

}  // namespace opflow
