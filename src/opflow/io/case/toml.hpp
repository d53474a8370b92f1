// TOML text to entries.
#pragma once

#include <opflow/io/case/entry.hpp>

namespace opflow {

/// Keys may have this many parts. Tables are trees, and everything that walks them recurses.
inline constexpr std::size_t kMaxKeyParts = 32;

/// Throws an InputError that gives `file`, line and column if the text is not TOML.
Entry parse_toml(std::string_view text, const std::string& file);

/// The entry that an override makes for `parent`'s member `name`. Text that is no TOML value is a string.
Entry parse_toml_value(std::string_view text, const Entry& parent, const std::string& name);

}  // namespace opflow
