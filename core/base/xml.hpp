#pragma once

#include <string>
#include <string_view>

namespace opflow {

/// Whether `text` is UTF-8, and has only characters that XML allows.
bool fits_xml(std::string_view text);

/// For the content of an element, or an attribute in double quotes. The bytes that XML cannot hold become
/// question marks.
std::string escape_xml(std::string_view text);

}  // namespace opflow
