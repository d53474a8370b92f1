#pragma once

#include <opflow/core/mesh/box_tree.hpp>
#include <opflow/core/mesh/patch.hpp>

namespace opflow {

/// The distance from some faces of a mesh, which follows their curves. Each rank holds those of all ranks,
/// and a point takes a time that grows with the logarithm of their number.
class FaceDistance {
 public:
  /// Collective. `faces` are this rank's.
  FaceDistance(const Mesh& mesh, const std::vector<std::int64_t>& faces);

  bool is_empty() const { return patches_.empty(); }
  double operator()(const Point& point) const;

 private:
  std::vector<Patch> patches_;
  BoxTree tree_;
};

}  // namespace opflow
