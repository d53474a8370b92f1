// Reading tokens in order, and the small phrases that need no recursion: numbers and types.
#pragma once

#include <opflow/core/expr/lexer.hpp>

namespace opflow::syntax {

/// Every failure is an InputError at the column of a token.
class TokenStream {
 public:
  TokenStream(std::string_view text, const Place& place, bool dotted_names = false)
      : place_(place), tokens_(tokenize(text, place, dotted_names)) {}

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  /// Takes the next token if it is `symbol`.
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol, std::string_view fix);
  /// Takes the bracket that matches `opening`.
  void close(const Token& opening);

  std::string string(std::string_view fix);
  DType dtype();
  /// The extents after an opening bracket, and the closing one.
  Shape shape(const Token& opening);
  /// Reads a dtype, a domain or a shape into `type`.
  void type_part(Type& type);

  /// The literal that a Number token spells. An integer beyond int64 is a real.
  Expr number(const Token& token, bool negative = false) const;

  Place place(const Token& token) const { return place_.at_column(token.column); }
  [[noreturn]] void fail(const Token& token, std::string_view cause, std::string_view fix) const;
  /// Fails at the next token. Where that token itself points to a common slip, its fix replaces `fix`.
  [[noreturn]] void expected(std::string_view what, std::string_view fix) const;

 private:
  std::optional<Domain> domain();
  Domain points();
  /// The degree that may follow a domain, or 0.
  int grid();

  Place place_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace opflow::syntax
