// Links are mutual, so the transpose of reading the neighbour is to take what the neighbour would give back.
// Rather than have it stored, this side computes it, with the two sides' traces exchanged.
#pragma once

#include <opflow/core/compile/traces.hpp>

namespace opflow {

class Mirror {
 public:
  /// `values` are those whose cotangents will be asked for. Their boundary states are kept out of the work on
  /// inner faces.
  Mirror(Workspace& graph, Traces& traces, const std::vector<Id>& values);

  /// Has the value of across().
  Id operator()(Id value);

 private:
  Id inside(Id value);
  bool is_whole(Id id) const;
  Id of_whole(Id id);
  std::optional<Id> without_states(Id id) const;

  Workspace& graph_;
  Traces& traces_;
  /// Whether a face takes one of the conditions that only boundary faces take.
  std::optional<Id> on_boundary_;
  /// They hold on all other faces.
  Workspace::Images images_;
};

}  // namespace opflow
