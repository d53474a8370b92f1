// The places where operators can run.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opflow {

class Device {
 public:
  /// Cpu and Gpu are OpenCL devices; Host is the TBB backend.
  enum class Kind { Gpu, Cpu, Host };

  /// Best first. The host is always there.
  static std::vector<Device> all();
  /// By "host", "cpu", "gpu", a position in all(), or part of a name. Throws an InputError otherwise.
  static Device find(std::string_view choice);
  /// The one that OPFLOW_DEVICE names, or else the best.
  static Device preferred();

  const std::string& name() const;
  Kind kind() const;
  /// In bytes, for all arrays together.
  std::int64_t memory() const;
  bool operator==(const Device& other) const;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  explicit Device(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

/// "gpu", "cpu" or "host"
std::string to_string(Device::Kind kind);

}  // namespace opflow
