#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace opflow {

/// Nothing unless `name` is one that checkpoints() gives to a file.
std::optional<std::int64_t> step_of_checkpoint(std::string_view name);

}  // namespace opflow
