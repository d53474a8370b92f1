// What the expressions of a loop kernel have beyond those of an operator.
#pragma once

#include <opflow/arrays/loop/listing.hpp>
#include <opflow/core/expr/token_stream.hpp>

namespace opflow::loop {

class PhraseReader : public syntax::TokenStream {
 public:
  PhraseReader(std::string_view text, const Place& place, const Names& indices, const Names& callees)
      : TokenStream(text, place), indices_(indices), callees_(callees) {}

  /// With subscripts, slices and reductions over loop indices.
  Expr expression();
  /// The same, or a sweep.
  Expr argument();

  std::string word(std::string_view what, std::string_view fix);
  std::string index();
  bool at_word(std::string_view word) const { return at_name() && peek().text == word; }
  bool at_name() const { return peek().kind == syntax::Token::Kind::Name; }
  bool at_end() const { return peek().kind == syntax::Token::Kind::End; }
  bool at_call() const { return at_name() && peek(1).is("(") && has(callees_, peek().text); }

 private:
  using Parse = std::function<Expr()>;

  std::optional<Expr> named(const Parse& part);
  Expr subscript(const Parse& part);
  Expr reduction(Function f, const Parse& part);
  /// i, or [i, j]
  std::vector<Expr> index_list();

  const Names& indices_;
  const Names& callees_;
};

}  // namespace opflow::loop
