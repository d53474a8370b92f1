#pragma once

#include <filesystem>

#include <opflow/solver/state.hpp>

namespace opflow {

/// What a checkpoint holds. It shares the state's memory on the device, which no later step overwrites.
struct Snapshot {
  /// Collective.
  explicit Snapshot(const State& saved);

  State state;
  Fields history;
};

/// write_checkpoint(), with a text for read_settings(). It launches nothing and sends only over `ranks`, so
/// it may run beside later steps.
void write_snapshot(const std::filesystem::path& file, const Snapshot& snapshot, std::string_view settings,
                    const Communicator& ranks);

}  // namespace opflow
