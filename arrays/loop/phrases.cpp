#include <opflow/arrays/loop/phrases.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/embedding.hpp>

namespace opflow::loop {

using syntax::Token;

Expr PhraseReader::expression() {
  return syntax::parse_embedded(*this, [&](const Parse& part) { return named(part); });
}

Expr PhraseReader::argument() {
  std::size_t ahead = 1;
  while (peek(ahead).kind == Token::Kind::Name || peek(ahead).is(",")) ++ahead;
  if (!peek().is("[") || !peek(ahead).is("]") || !peek(ahead + 1).is(":")) return expression();
  const Token& first = peek();
  std::vector<Expr> operands = index_list();
  next();
  operands.insert(operands.begin(), expression());
  return {Op::Sweep, std::move(operands), {}, place(first)};
}

std::string PhraseReader::word(std::string_view what, std::string_view fix) {
  if (!at_name()) expected(what, fix);
  return std::string(next().text);
}

std::string PhraseReader::index() {
  const Token& token = peek();
  std::string name = word("a loop index", "the domain lists the indices");
  if (!has(indices_, name))
    fail(token, fmt::format("'{}' is no index of the domain", name), suggest(name, indices_));
  return name;
}

std::vector<Expr> PhraseReader::index_list() {
  const Token& opening = peek();
  if (!accept("[")) return {integer(index())};
  std::vector<Expr> list;
  do {
    const Token& token = peek();
    const Expr one = integer(index());
    if (has(list, one)) fail(token, fmt::format("'{}' is listed twice", token.text), "list each index once");
    list.push_back(one);
  } while (accept(","));
  close(opening);
  return list;
}

std::optional<Expr> PhraseReader::named(const Parse& part) {
  static const std::map<std::string_view, Function> kReductions{
      {"sum", Function::Add},     {"product", Function::Multiply}, {"minimum", Function::Min},
      {"maximum", Function::Max}, {"any", Function::Or},           {"all", Function::And}};
  const Token& name = peek();
  if (at_call())
    fail(name, fmt::format("the kernel '{}' is called within an expression", name.text),
         fmt::format("make the call a statement of its own: let t = {}(...)", name.text));
  if (peek(1).is("(")) {
    const auto found = kReductions.find(name.text);
    return found == kReductions.end() ? std::nullopt : std::optional(reduction(found->second, part));
  }
  next();
  const Token& opening = peek();
  if (!accept("[")) return name.text == "pi" ? pi() : integer(std::string(name.text), place(name));
  std::vector<Expr> subscripts{subscript(part)};
  while (accept(",")) subscripts.push_back(subscript(part));
  close(opening);
  return load(std::string(name.text), std::move(subscripts), place(name));
}

Expr PhraseReader::subscript(const Parse& part) {
  const Token& first = peek();
  const auto bound = [&] {
    return peek().is(":") || peek().is(",") || peek().is("]") ? Expr(false) : part();
  };
  Expr start = first.is(":") ? Expr(false) : part();
  if (!accept(":")) return start;
  const Expr stop = bound();
  return {Op::Slice, {start, stop, accept(":") ? bound() : Expr(false)}, {}, place(first)};
}

Expr PhraseReader::reduction(Function f, const Parse& part) {
  const Token& name = next();
  const Token& opening = next();
  std::vector<Expr> operands = index_list();
  expect(",", fmt::format("write {0}(k, a[k]) or {0}([j, k], a[j, k])", name.text));
  operands.insert(operands.begin(), part());
  close(opening);
  return {Op::LoopReduction, std::move(operands), f, place(name)};
}

}  // namespace opflow::loop
