#pragma once

#include <string>
#include <string_view>

namespace opflow {

/// For the content of an element, or an attribute in double quotes. Control characters that XML cannot hold
/// become question marks.
std::string escape_xml(std::string_view text);

}  // namespace opflow
