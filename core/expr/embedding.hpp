// The expression parser for texts that are not about a mesh, where no value's name is built in.
#pragma once

#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/token_stream.hpp>

namespace opflow::syntax {

/// Reads a whole text, in which "a.b" is one name.
Expr parse_foreign(std::string_view text, const Scope& scope = {}, const Place& place = {});

/// Is asked at each name. It reads a whole value, with `expression` for its parts, or else reads nothing.
using NameReader = std::function<std::optional<Expr>(const std::function<Expr()>& expression)>;

/// Reads one expression and leaves what follows it.
Expr parse_embedded(TokenStream& in, const NameReader& names);

}  // namespace opflow::syntax
