#pragma once

#include <filesystem>

#include <opflow/core/base/communicator.hpp>
#include <opflow/solver/lookup_table.hpp>

namespace opflow {

/// Collective.
std::shared_ptr<const LookupTable> read_table(const std::filesystem::path& file, const Communicator& ranks);

}  // namespace opflow
