// Reverse differentiation: the tangent, transposed. Sums of derivatives and lifts are transposed as the
// products that place_metric() would make of them, so the result needs few rules and is as cheap.
#pragma once

#include <opflow/core/compile/calls.hpp>
#include <opflow/core/compile/mirror.hpp>
#include <opflow/core/compile/pair_cotangents.hpp>
#include <opflow/core/compile/slopes.hpp>
#include <opflow/core/compile/transposes.hpp>

namespace opflow {

/// The gradients of a weighted sum of values. Each is derived when it is asked for, from those of the values
/// that use it, so nothing is done for a value that no variable reaches.
class ReverseSweep {
 public:
  struct Seed {
    Id value;
    Id weight;
    /// Those that the product is summed over.
    Extent points;
    auto operator<=>(const Seed&) const = default;
  };

  ReverseSweep(Workspace& graph, Traces& traces, Calls& calls, const std::vector<Seed>& seeds,
               const CompileOptions& options);

  /// By a part of an array. Throws a TypeError if it passes through a kernel or host function with no
  /// adjoint.
  Id gradient(Id part);

 private:
  struct Use {
    Id user;
    /// Among the user's sources.
    int position;
  };

  void find_uses(const std::vector<Id>& roots);
  std::vector<Id> sources(Id id);
  const Cotangents& cotangents(Id root);
  Cotangents derive(Id id);
  Cotangent whole(Id id);

  Cotangents from_use(Id id, const Use& use);
  Cotangents from_pointwise(const Use& use);
  Cotangents from_product(const Use& use);
  Cotangents from_array(const Use& use);
  Cotangents from_call(const Use& use);
  Cotangent from_extreme(Cotangent total, const Ties& ties);
  Id stored_cotangents(Id array);

  Workspace& graph_;
  Traces& traces_;
  Calls& calls_;
  Transposes transposes_{graph_, traces_};
  PairCotangents pairs_{graph_};
  /// What each sum of derivatives and lifts is made of.
  std::map<Id, Id> forms_;
  std::unordered_map<Id, std::vector<Use>> uses_;
  std::unordered_map<Id, Cotangents> seeds_;
  std::optional<Mirror> mirror_;

  std::unordered_map<Id, Cotangents> parts_;
  std::unordered_map<Id, Cotangent> wholes_;
  /// By array.
  std::unordered_map<Id, Id> stored_;
  /// By a call's result and the position of an argument.
  std::map<std::pair<Id, int>, Id> from_calls_;
};

}  // namespace opflow
