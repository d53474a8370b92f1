// TOML text to entries.
#pragma once

#include <opflow/io/case/entry.hpp>

namespace opflow {

/// Throws an InputError that gives `file`, line and column if the text is not TOML, or is past a limit.
Entry parse_toml(std::string_view text, const std::string& file);

/// The entry that an override makes for `parent`'s member `name`. Text that is no TOML value is a string.
Entry parse_toml_value(std::string_view text, const Entry& parent, const std::string& name);

}  // namespace opflow
