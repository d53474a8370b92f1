#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <fmt/core.h>

#include <opflow/backends/host/host_backend.hpp>
#include <opflow/backends/host/host_processor.hpp>
#include <opflow/backends/opencl/opencl_backend.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

const std::shared_ptr<const Device::Impl>& host_device() {
  static const auto impl = std::make_shared<const Device::Impl>(
      Device::Impl{"host", Device::Kind::Host, memory_share(),
                   [](Processor& processor, const Space& space, MappingChoice) {
                     return make_host_backend(processor, space);
                   },
                   host::make_processor});
  return impl;
}

bool may_interpret() {
  const char* choice = std::getenv("OPFLOW_INTERPRET");
  return !choice || lowercase(choice) != "off";
}

/// The ranks on a node take turns among the devices of the same model as the first.
Device take_turn(std::vector<Device> devices) {
  const Device first = devices.front();
  std::erase_if(devices, [&](const Device& device) { return device.name() != first.name(); });
  return devices[node_share().position % devices.size()];
}

}  // namespace

Context& Device::Impl::context() const {
  // Never destroyed, since drivers may be gone before static objects are, and those may hold buffers.
  static auto* const made = new Memo<const Impl*, std::unique_ptr<Context>>;
  return *made->get(this, [&] { return std::make_unique<Context>(make_processor()); });
}

std::shared_ptr<Runtime> Device::Impl::make_runtime(const Space& space, const std::string& mapping) const {
  std::unique_ptr<Backend> backend;
  space.ranks.agree([&] { backend = make_backend(processor(), space, requested_mapping(mapping)); });
  const bool interprets = kind != Kind::Host && may_interpret();
  return std::make_shared<Runtime>(
      context(), std::move(backend),
      interprets ? make_host_backend(host_device()->processor(), space) : nullptr);
}

std::vector<Device> Device::all() {
  static const std::vector<Device> devices = [] {
    std::vector<opencl::DeviceEntry> entries = opencl::list_devices();
    std::ranges::stable_partition(entries, &opencl::DeviceEntry::is_gpu);
    // One without float64 cannot run with the default options, so even the host is better.
    std::vector<Device> found{Device(host_device())};
    for (int before_host = 0; const opencl::DeviceEntry& entry : entries)
      found.insert(
          entry.has_float64 ? found.begin() + before_host++ : found.end(),
          Device(std::make_shared<const Impl>(Impl{entry.name, entry.is_gpu ? Kind::Gpu : Kind::Cpu,
                                                   entry.memory, entry.make_backend, entry.make_processor})));
    return found;
  }();
  return devices;
}

Device Device::find(std::string_view choice) {
  const std::string wanted = lowercase(choice);
  if (wanted == "host") return Device(host_device());  // Without loading any driver.

  if (wanted.find_first_not_of(" \t") == std::string::npos)
    throw InputError("device", "the name is blank", "take one that 'opflow devices' lists");

  const std::vector<Device> devices = all();
  const bool is_kind = wanted == "cpu" || wanted == "gpu";
  const bool is_position =
      wanted.size() < 3 && std::ranges::all_of(wanted, [](unsigned char c) { return std::isdigit(c); });
  std::vector<Device> matching;
  std::string list;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    const bool matches = is_kind       ? wanted == to_string(device.kind())
                         : is_position ? wanted == std::to_string(i)
                                       : lowercase(device.name()).find(wanted) != std::string::npos;
    if (matches) matching.push_back(device);
    list += fmt::format("{}{} ({}) {}", i == 0 ? "" : "; ", i, to_string(device.kind()), device.name());
  }
  if (!matching.empty()) return take_turn(std::move(matching));
  throw InputError("device", fmt::format("there is no device '{}'", choice),
                   "choose by number, kind or part of a name: " + list);
}

Device Device::preferred() {
  if (const char* choice = std::getenv("OPFLOW_DEVICE"); choice && *choice) return find(choice);
  static const Device best = [] {
    if (all().front().kind() == Kind::Host && node_share().position == 0)
      log_warning(fmt::format("no OpenCL device {}was found, so the slower host backend is used",
                              all().size() > 1 ? "with float64 " : ""));
    return take_turn(all());
  }();
  return best;
}

const std::string& Device::name() const { return impl_->name; }
Device::Kind Device::kind() const { return impl_->kind; }
std::int64_t Device::memory() const { return impl_->memory; }
bool Device::operator==(const Device& other) const { return impl_ == other.impl_; }

std::string to_string(Device::Kind kind) {
  return kind == Device::Kind::Gpu ? "gpu" : kind == Device::Kind::Cpu ? "cpu" : "host";
}

}  // namespace opflow
