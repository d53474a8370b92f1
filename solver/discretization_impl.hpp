#pragma once

#include <opflow/scheduler/runtime.hpp>
#include <opflow/scheduler/work_queue.hpp>
#include <opflow/solver/device_impl.hpp>
#include <opflow/solver/discretization.hpp>

namespace opflow {

struct Discretization::Impl {
  Impl(const Space& space, const DiscretizationOptions& options);

  /// On the device from the first time that it is asked for.
  std::shared_ptr<Buffer> mesh_array(const Variable& variable);

  Device device;
  std::shared_ptr<Runtime> runtime;
  CompileOptions options;
  /// Every launch happens here, which orders submissions and keeps callers from waiting for them.
  WorkQueue queue;

 private:
  std::mutex mutex_;
  std::map<kernel::MeshArray, std::shared_ptr<Buffer>> mesh_arrays_;
};

}  // namespace opflow
