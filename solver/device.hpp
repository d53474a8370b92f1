// The places where operators can run.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

class Device {
 public:
  /// Gpu and Cpu use OpenCL.
  enum class Kind { Gpu, Cpu, Host };

  /// Lists the best first. The host is always among them.
  static std::vector<Device> all();
  /// Takes "host", "cpu", "gpu", a position in all(), or part of a name. Anything else is an InputError.
  static Device find(std::string_view choice);
  /// The device that OPFLOW_DEVICE names, or else the best.
  static Device preferred();

  const std::string& name() const;
  Kind kind() const;
  /// The bytes available for arrays.
  std::int64_t memory() const;
  bool operator==(const Device& other) const;

  struct OPFLOW_INTERNAL Impl;
  const Impl& impl() const { return *impl_; }

 private:
  explicit Device(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

std::string to_string(Device::Kind kind);

OPFLOW_END_API
