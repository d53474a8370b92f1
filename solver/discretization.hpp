#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/solver/device.hpp>
#include <opflow/solver/field.hpp>

namespace opflow {

struct DiscretizationOptions {
  Device device = Device::preferred();
  /// Float64 or Float32.
  DType precision = DType::Float64;
  /// How an OpenCL kernel spreads elements over the device: "lanes", "tiles" or "mma". Left empty, it is
  /// what OPFLOW_MAPPING says, or else the fastest for the device.
  std::string mapping = {};
  /// Without fusion every operator is a kernel of its own, as on the host.
  bool fuse = true;
};

/// Counts since the discretization was made.
struct Statistics {
  std::int64_t kernel_launches = 0;
  /// Kernels compiled from source, as opposed to found in a cache.
  std::int64_t kernel_builds = 0;
  std::int64_t allocations = 0;
  std::int64_t peak_device_bytes = 0;
  double compile_seconds = 0;
  /// The part of that spent on ordering instructions and planning their memory.
  double schedule_seconds = 0;
};

/// Nodal discontinuous Galerkin of one order on a mesh, held on one device. Copies share their data,
/// and all members may be called from several threads. On several ranks, making one and computing on it are
/// collective, and fields hold this rank's elements.
class Discretization {
 public:
  Discretization(Mesh mesh, int order, const DiscretizationOptions& options = {});

  const Mesh& mesh() const;
  int order() const;
  int nodes_per_element() const;
  /// The nodes' barycentric coordinates, node by node. Coordinate k belongs to Mesh::vertex(element, k).
  std::vector<double> reference_nodes() const;
  DType precision() const;
  const Device& device() const;

  /// Computes an expression once. Use bind() for one that is computed often.
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;
  /// Like evaluate(), with a scalar repeated at every node.
  Field interpolate(const Expr& e, const Fields& arguments = {}) const;
  /// Copies values, in the order of Field::values(), to the device. Parts that `type` leaves open are
  /// those of a scalar on the volume, in this precision.
  Field field(std::span<const double> values, const Type& type = {}) const;
  /// Copies a field from another discretization of this mesh, which may differ in order, device and
  /// precision. A lower order gets the L2 projection.
  Field project(const Field& field) const;

  /// Waits for the work submitted so far.
  Statistics statistics() const;

  struct Impl;
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace opflow
