// TOML text, and overrides of it, to entries.
#pragma once

#include <opflow/io/case/entry.hpp>

namespace opflow {

/// Throws an InputError that gives `file`, line and column if the text is not TOML, or is past a limit.
Entry parse_toml(std::string_view text, const std::string& file);

/// Applies "KEY=VALUE" to a case. The value replaces what the key held, and the key's alternative.
void apply_override(Entry& root, std::string_view assignment);
/// The entry that an override makes for `parent`'s member `name`. Text that is no TOML value is a string.
Entry parse_toml_value(std::string_view text, const Entry& parent, const std::string& name);

}  // namespace opflow
