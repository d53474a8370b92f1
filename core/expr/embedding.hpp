// The expression parser, as a part of a larger language.
#pragma once

#include <opflow/core/expr/token_stream.hpp>

namespace opflow::syntax {

/// Is asked at each name. It reads a whole value, with `expression` for its parts, or else reads nothing.
using NameReader = std::function<std::optional<Expr>(const std::function<Expr()>& expression)>;

/// Reads one expression and leaves what follows it. No value's name is built in.
Expr parse_embedded(TokenStream& in, const NameReader& names);

}  // namespace opflow::syntax
