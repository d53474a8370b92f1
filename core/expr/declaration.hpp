// Introducing the names that a text will use.
#pragma once

#include <string_view>

#include <opflow/core/expr/expr.hpp>

namespace opflow {

/// Reads a declaration such as "p", "u[3]" or "v[2]: float64". Without brackets it is a scalar.
std::pair<std::string, Type> parse_declaration(std::string_view text,
                                               const Place& place = std::source_location::current());

/// Throws an InputError unless `name` can stand for a value in a text.
void check_name(std::string_view name, const Place& place);

}  // namespace opflow
