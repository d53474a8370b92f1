#pragma once

#include <opflow/core/kernel/mapping_choice.hpp>
#include <opflow/scheduler/runtime.hpp>
#include <opflow/solver/device.hpp>

namespace opflow {

struct Device::Impl {
  /// It is made on first use, and lasts as long as the process.
  Context& context() const;
  Processor& processor() const { return context().processor(); }
  /// Collective.
  std::shared_ptr<Runtime> make_runtime(const Space& space, const std::string& mapping) const;

  std::string name;
  Kind kind;
  std::int64_t memory;
  std::function<std::unique_ptr<Backend>(Processor&, const Space&, MappingChoice)> make_backend;
  std::function<std::unique_ptr<Processor>()> make_processor;
};

}  // namespace opflow
