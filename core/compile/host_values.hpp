#pragma once

#include <opflow/core/compile/passes.hpp>

namespace opflow {

/// A value that the host computes in float64. The type keeps it apart from the ids of a program's graph.
struct Exact {
  Id id;
};

/// The part of a float32 program that depends on numbers alone: literals, parameters, the time and the
/// origin.
class HostValues {
 public:
  explicit HostValues(Workspace& program) : program_(program) {}

  /// The program's value `id`, if it is such a one. Its operands must have been asked for.
  std::optional<Exact> take_over(Id id);

  Exact constant(double number) { return {host_.constant(number, DType::Float64)}; }
  template <class... Operands>
  Exact apply(Function f, Operands... operands) {
    return {host_.apply(f, {operands.id...})};
  }
  /// What rounding to float32 takes from `value`.
  Exact rounding_error(Exact value);

  /// As a float32 of the program: a constant, or a number that is passed by value.
  Id rounded(Exact value);

  /// The formulas of the numbers that `roots` need.
  DerivedNumbers finish(const Roots& roots) &&;

 private:
  std::optional<Id> translate(Id id);

  Workspace& program_;
  kernel::Graph host_;
  /// From the program's values to the host's, and back.
  std::unordered_map<Id, Id> exact_, rounded_;
  /// By the program's array.
  std::unordered_map<Id, Id> formulas_;
};

}  // namespace opflow
