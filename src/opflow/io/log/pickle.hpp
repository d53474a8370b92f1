// Python pickles of plain values, which is how logpyle stores constants.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace opflow {

/// std::monostate is Python's None. A string is UTF-8.
using PlainValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// The bytes of a pickle in protocol 2.
std::string pickle(const PlainValue& value);

}  // namespace opflow
