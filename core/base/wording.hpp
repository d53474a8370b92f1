// Phrases for messages. The program compiles these too, so they must keep no state.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opflow {

/// The fix for an unknown name: the nearest of `known` if one is near, and the list of them.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// "'a', 'b', 'c'"
std::string quoted_list(const std::vector<std::string>& names);

/// "1.25 GB"
std::string size_text(double bytes);

}  // namespace opflow
