#pragma once

#include <opflow/io/case/entry.hpp>

namespace opflow {

/// Applies "KEY=VALUE" to a case. The value replaces what the key held, and the key's alternative.
void apply_override(Entry& root, std::string_view assignment);

}  // namespace opflow
