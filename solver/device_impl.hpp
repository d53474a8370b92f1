#pragma once

#include <opflow/core/kernel/mapping_choice.hpp>
#include <opflow/scheduler/backend.hpp>
#include <opflow/solver/device.hpp>

namespace opflow {

struct Device::Impl {
  /// For work outside any discretization. It is made on first use, and lasts as long as the process.
  Processor& processor() const;

  std::string name;
  Kind kind;
  std::int64_t memory;
  std::function<std::unique_ptr<Backend>(const Space&, MappingChoice)> make_backend;
  std::function<std::unique_ptr<Processor>()> make_processor;
};

}  // namespace opflow
