#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace opflow {

/// Nothing unless `name` is one that checkpoints() gives to a file.
std::optional<std::int64_t> step_of_checkpoint(std::string_view name);

/// Those of list_checkpoints(), as a list that can be sent to other ranks.
std::vector<std::int64_t> saved_steps(const std::filesystem::path& folder);

}  // namespace opflow
