#pragma once

#include <opflow/scheduler/runtime.hpp>
#include <opflow/scheduler/work_queue.hpp>
#include <opflow/solver/device_impl.hpp>
#include <opflow/solver/discretization.hpp>

namespace opflow {

struct Discretization::Impl {
  Impl(const Space& space, const DiscretizationOptions& options);
  /// Fields may outlive it, but its idle memory need not.
  ~Impl() { runtime->context().close(runtime->account()); }

  /// Whether the other's mesh has the elements of this one's. It compares them only once.
  bool has_elements_of(const std::shared_ptr<Runtime>& other);
  /// On the device from the first time that it is asked for.
  std::shared_ptr<Buffer> mesh_array(const Variable& variable);

  Device device;
  std::shared_ptr<Runtime> runtime;
  CompileOptions options;
  /// Submissions are launched here, which orders them and keeps callers from waiting for them. It is not the
  /// device's, since a job may wait for other ranks, or for a host function that uses another discretization.
  WorkQueue queue;

 private:
  std::mutex mutex_;
  std::map<kernel::MeshArray, std::shared_ptr<Buffer>> mesh_arrays_;
  std::set<std::weak_ptr<Runtime>, std::owner_less<>> alike_;
};

inline const Space& space_of(const Discretization& dg) { return dg.impl().runtime->space(); }

/// The ranks that each have a part of the values on `domain`. Those apart from the mesh are whole on every
/// rank.
inline Communicator ranks_sharing(const Discretization& dg, const Domain& domain) {
  const bool is_whole = domain.kind == Domain::Kind::Scalar || domain.kind == Domain::Kind::Points;
  return is_whole ? Communicator() : space_of(dg).ranks;
}

/// For operators on scalars and points alone, in float64. It has no mesh(), and users never see one.
inline Discretization without_mesh(int dimension, const Device& device) {
  return Discretization(std::make_shared<Discretization::Impl>(Space::of_points(dimension, DType::Float64),
                                                               DiscretizationOptions{.device = device}));
}

}  // namespace opflow
