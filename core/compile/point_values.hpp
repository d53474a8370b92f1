// Lowers probes, and their transposes, the point sources.
#pragma once

#include <opflow/core/compile/tensor.hpp>

namespace opflow {

/// The sum of each value over the nodes of one element, with these weights.
std::vector<Id> probe_array(Workspace& graph, std::shared_ptr<const kernel::Interpolant> weights,
                            const std::vector<Id>& values);

class PointValues {
 public:
  explicit PointValues(Workspace& graph) : graph_(graph) {}

  // Both throw an InputError, at the place of `e`, for a point outside the mesh.
  Tensor probe(const Expr& e, const Tensor& values, const std::vector<double>& point);
  Tensor source(const Expr& e, const Tensor& amplitudes, const std::vector<double>& point);

 private:
  struct Located {
    std::shared_ptr<const kernel::Interpolant> weights;
    /// Null until a source is there.
    std::shared_ptr<const kernel::Interpolant> delta = {};
    /// The values there that sources have asked for.
    std::unordered_map<Id, Id> probed = {};
  };

  /// A value as a product.
  struct Factors {
    Id uniform;
    Id varying;
  };

  Located& locate(const Expr& e, std::string_view what, const std::vector<double>& point);
  Factors factors_of(Id root);

  Workspace& graph_;
  std::map<std::vector<double>, Located> points_;
  std::unordered_map<Id, Factors> factors_;
};

}  // namespace opflow
