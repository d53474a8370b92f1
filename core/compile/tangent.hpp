// Forward differentiation. On the scalar graph tensors and complex values are split, and boundary states are
// plain choices, so few rules cover the whole language.
#pragma once

#include <opflow/core/compile/calls.hpp>
#include <opflow/core/compile/materials.hpp>
#include <opflow/core/compile/slopes.hpp>

namespace opflow {

/// The first-order changes of values, if some parts of arrays change. Each is derived once.
class ForwardSweep {
 public:
  /// `seeds` has the change of each of those parts.
  ForwardSweep(Workspace& graph, Traces& traces, Materials& materials, Calls& calls,
               const std::map<Id, Id>& seeds);

  /// Throws a TypeError if it passes through a kernel or host function that has no tangent.
  Id change(Id root);
  /// `root` with 0 for the seeded parts.
  Id at_zero(Id root);

 private:
  Id zero(Id like) { return graph_.constant(0.0, graph_[like].dtype); }
  std::vector<Id> sources(Id id);
  Id derive(Id id);
  Id of_function(Id id, const Value& value);
  Id of_linear(Value value);
  Id of_part(Id id);
  Id of_extreme(const Ties& ties, Id value);
  Id changed_array(Id array);

  Workspace& graph_;
  Traces& traces_;
  Materials& materials_;
  Calls& calls_;
  /// No value before this one can depend on a seed.
  Id first_seed_;
  std::unordered_map<Id, Id> changes_;
  std::unordered_map<Id, Id> changed_arrays_;
  std::unordered_map<Id, Id> at_zero_;
};

}  // namespace opflow
