#pragma once

#include <opflow/core/expr/expr.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/solver/device.hpp>
#include <opflow/solver/field.hpp>

OPFLOW_BEGIN_API

struct DiscretizationOptions {
  Device device = Device::preferred();
  /// Float64 or Float32.
  DType precision = DType::Float64;
  /// How OpenCL kernels spread elements over the device: "lanes", "tiles" or "mma". The default is
  /// OPFLOW_MAPPING, or else the fastest for the device.
  std::string mapping = {};
  /// Whether several operations may share a kernel. On the host they never do.
  bool fuse = true;
};

/// Counts since the discretization was made.
struct Statistics {
  std::int64_t kernel_launches = 0;
  /// Leaves out kernels found in a cache.
  std::int64_t kernel_builds = 0;
  std::int64_t allocations = 0;
  std::int64_t peak_device_bytes = 0;
  double compile_seconds = 0;
  /// The part of that spent on ordering instructions and planning memory.
  double schedule_seconds = 0;
};

/// Polynomials of one order on a mesh, held on one device. Copies share their data, and may be used from
/// several threads. On several ranks, making one and computing on it are collective, and fields hold this
/// rank's elements.
class Discretization {
 public:
  Discretization(Mesh mesh, int order, const DiscretizationOptions& options = {});

  const Mesh& mesh() const;
  int order() const;
  /// Throws an InputError on a mesh of several shapes. There, name an element.
  int nodes_per_element() const;
  int nodes_per_element(std::int64_t element) const;
  /// For each node, the weights that give its position in a straight element: in a simplex, its barycentric
  /// coordinates. Weight k belongs to Mesh::vertex(element, k). On a mesh of several shapes, name an element.
  std::vector<double> reference_nodes() const;
  std::vector<double> reference_nodes(std::int64_t element) const;
  /// Counts this rank's nodes.
  std::int64_t node_count() const;
  std::int64_t total_node_count() const;
  /// Where an element's nodes start among this rank's. The number after the last element gives node_count().
  std::int64_t first_node(std::int64_t element) const;
  DType precision() const;
  const Device& device() const;

  /// Computes an expression once. Use bind() for one that is computed often.
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;
  /// Like evaluate(), but repeats a scalar at every node.
  Field interpolate(const Expr& e, const Fields& arguments = {}) const;
  /// Takes values in the order of Field::values(). By default they are a scalar on the volume, in this
  /// precision.
  Field field(std::span<const double> values, const Type& type = {}) const;
  /// Copies a field from another discretization of this mesh. That may differ in order, device and precision.
  /// A lower order gets the L2 projection, which keeps each element's integral. On a quadrilateral or
  /// hexahedron that is not affine, it is the reference element's projection plus the constant that keeps the
  /// integral.
  Field project(const Field& field) const;

  /// Waits for submitted work.
  Statistics statistics() const;

  struct OPFLOW_INTERNAL Impl;
  OPFLOW_INTERNAL explicit Discretization(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

OPFLOW_END_API
