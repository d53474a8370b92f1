#pragma once

#include <string_view>

namespace opflow {

/// Whether the models' conditions of this name let waves leave, so that they may have a sponge.
inline bool is_open_condition(std::string_view type) {
  return type == "far_field" || type == "inflow" || type == "outflow" || type == "absorbing" ||
         type == "transmissive";
}

}  // namespace opflow
