// Lowers tangents and adjoints, each by a sweep over the scalar values that have been lowered so far.
#pragma once

#include <opflow/core/compile/adjoint.hpp>
#include <opflow/core/compile/tangent.hpp>

namespace opflow {

class Differentials {
 public:
  Differentials(Lowered& lowered, Traces& traces, Materials& materials, Calls& calls,
                const CompileOptions& options)
      : lowered_(lowered),
        graph_(lowered.graph()),
        traces_(traces),
        materials_(materials),
        calls_(calls),
        options_(options) {}

  Tensor tangent(const Expr& e);
  Tensor adjoint(const Expr& e);

 private:
  /// Whether `change` has the type of `value`, or one that converts to it.
  bool fits(const Expr& change, const Expr& value) const;
  std::map<Id, Id> changes(const Expr& tangent);
  std::vector<ReverseSweep::Seed> weights(const Expr& adjoint);

  Lowered& lowered_;
  Workspace& graph_;
  Traces& traces_;
  Materials& materials_;
  Calls& calls_;
  const CompileOptions& options_;
  // By their seeds.
  std::map<std::map<Id, Id>, ForwardSweep> forward_;
  std::map<std::vector<ReverseSweep::Seed>, ReverseSweep> reverse_;
};

}  // namespace opflow
