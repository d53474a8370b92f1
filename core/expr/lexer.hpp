// The words of the operator language.
#pragma once

#include <string_view>

#include <opflow/core/expr/expr.hpp>

namespace opflow::syntax {

struct Token {
  enum class Kind : std::uint8_t {
    Number,
    Name,
    String,      ///< With its quotes.
    Definition,  ///< $1, $2, ...
    Symbol,      ///< An operator, a keyword or punctuation.
    End,
  };

  Kind kind;
  std::string_view text;
  /// In characters, not bytes, from 1.
  int column;

  bool is(std::string_view symbol) const { return kind == Kind::Symbol && text == symbol; }
};

/// The last token is End. Throws an InputError at a character that belongs to no token.
std::vector<Token> tokenize(std::string_view text, const Place& place, bool dotted_names = false);

/// Whether `text` is one Name token.
bool is_name(std::string_view text);
/// Whether `name` is one of the built-in values x, y, z, t, n and pi.
bool is_reserved(std::string_view name);

/// Turn any text into a String token, and back.
std::string quote(std::string_view text);
std::string unquote(std::string_view token);

/// Cuts `text` between characters and adds "...", if it has more than `width` bytes.
std::string shorten(std::string_view text, std::size_t width = 40);

}  // namespace opflow::syntax
