#pragma once

#include <string_view>

namespace opflow {

/// The likeliest fix for a line that is not TOML, given what the parser says of it.
std::string_view advice_on_toml(std::string_view line, std::string_view objection);

}  // namespace opflow
