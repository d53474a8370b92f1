// One OpenCL device, with what all discretizations on it share.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <mutex>

#include <CL/opencl.hpp>

#include <opflow/scheduler/processor.hpp>

namespace opflow::opencl {

class Driver {
 public:
  explicit Driver(cl::Device device);

  const cl::Device& device() const { return device_; }
  const std::string& name() const { return name_; }
  const DeviceTraits& traits() const { return traits_; }
  bool has_float64() const { return device_.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0; }
  Capacity capacity() const;
  const cl::Context& context();

  struct Built {
    cl::Program program;
    /// Whether it was in no cache.
    bool compiled;
  };
  Built build(const std::string& source, const std::string& own_options);

  /// Runs `action`, and turns an OpenCL error into a RunError that says what it means.
  template <class Action>
  auto checked(Action action) const try {
    return action();
  } catch (const cl::Error& error) {
    fail(error);
  }

 private:
  [[noreturn]] void fail(const cl::Error& error) const;
  std::optional<cl::Program> load(const std::string& binary, const std::string& options);
  cl::Program compile(const std::string& source, const std::string& options);

  cl::Device device_;
  std::string name_;
  DeviceTraits traits_;
  /// Device, driver and platform, for cache keys.
  std::string identity_;
  std::once_flag context_made_;
  cl::Context context_;
  std::mutex mutex_;
  std::map<std::string, cl::Program> programs_;
};

/// Every usable device. They are never destroyed, since drivers may be gone before static objects are.
const std::vector<Driver*>& drivers();

}  // namespace opflow::opencl
