#include <opflow/core/expr/parser.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/embedding.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/precedence.hpp>
#include <opflow/core/expr/vocabulary.hpp>

namespace opflow {
namespace {

using namespace syntax;

/// Recursive descent, with a loop for each run of infix operators.
class Parser {
 public:
  Parser(TokenStream& in, const Scope& scope, bool is_foreign, NameReader names = {})
      : in_(in), scope_(scope), is_foreign_(is_foreign), names_(std::move(names)) {}

  Expr phrase() { return expression(); }

  Expr text() {
    while (in_.peek().kind == Token::Kind::Definition && in_.peek(1).is("=")) definition();
    Expr result = expression();
    if (in_.peek().is(")") || in_.peek().is("]"))
      in_.fail(in_.peek(), fmt::format("this '{}' closes nothing", in_.peek().text),
               "remove it, or open it earlier");
    if (in_.peek().kind != Token::Kind::End)
      in_.expected("an operator", in_.peek().is(",") ? "a vector is written [a, b], and a decimal number 1.5"
                                                     : "put one between the two values; a product needs '*'");
    return result;
  }

 private:
  void definition() {
    const Token& label = in_.next();
    in_.next();
    if (!definitions_.emplace(label.text, expression()).second)
      in_.fail(label, shorten(label.text) + " is defined twice", "give each definition its own number");
    in_.expect(";", "definitions are written $1 = a + b; $1 * $1");
  }

  Expr expression(Precedence loosest = Precedence::Or) {
    if (++nesting_ > kDeepestNesting)
      in_.fail(in_.peek(), fmt::format("the expression is nested more than {} levels deep", kDeepestNesting),
               "give some of its parts names of their own");
    Expr left = prefixed(loosest);
    for (auto f = next_infix(); f && precedence(*f) >= loosest; f = next_infix()) {
      const Token& symbol = in_.next();
      left = Expr(Op::Pointwise, {left, expression(right_of(*f))}, *f, in_.place(symbol));
      if (is_predicate(*f) && next_infix() && is_predicate(*next_infix()))
        in_.fail(in_.peek(), "comparisons cannot be chained", "write a < b and b < c");
    }
    --nesting_;
    return left;
  }

  std::optional<Function> next_infix() const { return find_infix(in_.peek().text); }

  Expr prefixed(Precedence loosest) {
    const Token& first = in_.peek();
    if (in_.accept("+")) return expression(Precedence::Sign);
    if (in_.accept("-")) return negated(first);
    if (!in_.accept("not")) return indexed();
    if (loosest > Precedence::Not) in_.fail(first, "'not' binds too loosely to stand here", "write (not a)");
    return {Op::Pointwise, {expression(Precedence::Not)}, Function::Not, in_.place(first)};
  }

  /// A sign directly before a number is part of the literal.
  Expr negated(const Token& sign) {
    const Token& first = in_.peek();
    const bool is_call = first.kind == Token::Kind::Name && in_.peek(1).is("(");
    const Expr operand = expression(Precedence::Sign);
    if (operand.op() == Op::Literal && first.kind == Token::Kind::Number) return in_.number(first, true);
    if (operand.op() == Op::Literal && is_call && (first.text == "inf" || first.text == "nan"))
      return {Op::Literal, {}, -operand.attribute().as<double>(), in_.place(sign)};
    return {Op::Pointwise, {operand}, Function::Negate, in_.place(sign)};
  }

  Expr indexed() {
    Expr e = atom();
    while (in_.peek().is("[")) {
      const Token& opening = in_.next();
      do {
        e = Expr(Op::Index, {e}, std::int64_t{integer("an index")}, in_.place(opening));
      } while (in_.accept(","));
      in_.close(opening);
    }
    return e;
  }

  Expr atom() {
    const Token& first = in_.peek();
    switch (first.kind) {
      case Token::Kind::Number: return in_.number(in_.next());
      case Token::Kind::Name:
        if (const auto own = names_ ? names_([&] { return expression(); }) : std::nullopt) return *own;
        return in_.peek(1).is("(") ? function_call() : value(in_.next());
      case Token::Kind::Definition: return defined(in_.next());
      default: break;
    }
    if (in_.accept("true") || in_.accept("false"))
      return {Op::Literal, {}, first.is("true"), in_.place(first)};
    if (in_.accept("[")) return tensor(first);
    if (!in_.accept("(")) in_.expected("a value", "a value is a number, a name, a call, (a) or [a, b]");
    Expr inner = expression();
    if (in_.peek().is(",")) in_.expected("')'", "a vector is written [a, b]");
    in_.close(first);
    return inner;
  }

  Expr tensor(const Token& opening) {
    std::vector<Expr> entries{expression()};
    while (in_.accept(",") && !in_.peek().is("]")) entries.push_back(expression());
    in_.close(opening);
    return {Op::Stack, std::move(entries), {}, in_.place(opening)};
  }

  Expr defined(const Token& label) const {
    const auto found = definitions_.find(label.text);
    if (found == definitions_.end())
      in_.fail(label, shorten(label.text) + " is not defined", "definitions come first: $1 = a + b; $1 * $1");
    return found->second;
  }

  Expr value(const Token& name) const {
    const Meaning* built_in = is_foreign_ ? nullptr : find_value(name.text);
    if (!built_in) return look_up(std::string(name.text), name);
    return {built_in->op, {}, built_in->attribute, in_.place(name)};
  }

  Expr look_up(const std::string& name, const Token& token) const {
    if (scope_.lookup) return scope_.lookup(name, in_.place(token));
    return {Op::Input, {}, name, in_.place(token)};
  }

  /// A formula of numbers, or a name that stands for one.
  int integer(std::string_view what) {
    const Token& first = in_.peek();
    const Expr e = expression();
    const std::optional<std::int64_t> whole = constant_integer(e);
    if (!whole || !std::in_range<int>(*whole))
      in_.fail(first, fmt::format("'{}' cannot be {}", abbreviate(e), what),
               "write a plain whole number, such as 1");
    return static_cast<int>(*whole);
  }

  [[noreturn]] void refuse_function(const Token& name) const {
    const std::string unknown = shorten(name.text);
    if (is_reserved(unknown))
      in_.fail(name, fmt::format("'{}' is a value, not a function", unknown),
               "leave out the parentheses, or multiply with '*'");
    in_.fail(name, fmt::format("unknown function '{}'", unknown), suggest_function(unknown));
  }

  Expr composite_call(const Composite& callee, const Token& name, const Token& opening) {
    std::vector<Arg> arguments;
    if (!in_.peek().is(")")) do {
        arguments.emplace_back(expression(), in_.place(name));
      } while (in_.accept(","));
    in_.close(opening);
    const auto left_out = std::ranges::count(callee.parameters, ',') + 1 - std::ssize(arguments);
    if (left_out < 0 || left_out > callee.optional)
      in_.fail(name, fmt::format("{} has too {} arguments", name.text, left_out < 0 ? "many" : "few"),
               fmt::format("write {}({})", name.text, callee.parameters));
    return callee.expand(arguments);
  }

  Expr table_call(const Token& name, const Token& opening) {
    constexpr std::string_view kFix = "write table('wavelet.csv', t)";
    if (!scope_.table)
      in_.fail(name, "no table can be read here", "use it in an expression of a case, or set Scope::table");
    const std::string file = in_.string(kFix);
    in_.expect(",", kFix);
    const Arg at(expression(), in_.place(name));
    in_.close(opening);
    return scope_.table(file, at);
  }

  Expr function_call() {
    const Token& name = in_.next();
    const Token& opening = in_.next();
    if (name.text == "table") return table_call(name, opening);
    if (const auto found = std::ranges::find(composites(), name.text, &Composite::name);
        found != composites().end())
      return composite_call(*found, name, opening);
    const Meaning* callee = find_function(name.text);
    if (!callee) refuse_function(name);
    return primitive_call(*callee, name, opening);
  }

  Expr primitive_call(const Meaning& callee, const Token& name, const Token& opening) {
    const std::string fix = usage(name.text, callee);
    std::vector<Expr> operands;
    for (int i = 0; i < callee.operands(); ++i) {
      if (in_.peek().is(")")) in_.fail(name, fmt::format("{} has too few arguments", name.text), fix);
      if (i > 0) in_.expect(",", fix);
      operands.push_back(expression());
      if (callee.attribute == Attribute(Function::LogMean) && i == 0 && !is_foreign_ && in_.peek().is(")")) {
        operands = {Expr(Op::Interior, operands, {}, in_.place(name)),
                    Expr(Op::Exterior, {operands[0], boundaries()}, {}, in_.place(name))};
        break;
      }
    }
    Expr result = finish_call(name, callee, std::move(operands), fix);
    const bool takes_none = callee.operands() == 0 && in_.peek().kind != Token::Kind::End;
    if (in_.peek().is(",") || (takes_none && !in_.peek().is(")")))
      in_.fail(name, fmt::format("{} has too many arguments", name.text), fix);
    in_.close(opening);
    return result;
  }

  /// Reads the arguments that are not expressions.
  Expr finish_call(const Token& name, const Meaning& callee, std::vector<Expr> operands,
                   std::string_view fix) {
    if (callee.op == Op::Input) return look_up(in_.string(fix), name);
    if (crosses_faces(callee.op)) operands.push_back(boundaries());
    if (callee.op == Op::Integral && in_.accept(","))
      operands[0] = Expr(Op::OnBoundary, {operands[0]}, in_.string(fix), in_.place(name));
    return {callee.op, std::move(operands), attribute(callee, fix), in_.place(name)};
  }

  Attribute attribute(const Meaning& callee, std::string_view fix) {
    if (callee.op == Op::Cast || callee.op == Op::OnBoundary || callee.op == Op::Keep ||
        callee.op == Op::OnQuadrature)
      in_.expect(",", fix);
    switch (callee.op) {
      case Op::Identity: return std::int64_t{integer("the size of an identity matrix")};
      case Op::OnQuadrature: return std::int64_t{integer("the degree of a quadrature rule")};
      case Op::InRegion:
      case Op::Distance:
      case Op::OnBoundary: return in_.string(fix);
      case Op::Cast: return Type(in_.dtype());
      case Op::Keep: return Kept{in_.string(fix), in_.accept(",") ? integer("a priority") : 0};
      case Op::Annotate: {
        Type type;
        while (in_.accept(",")) in_.type_part(type);
        return type;
      }
      default: return callee.attribute;
    }
  }

  const Expr& boundaries() {
    if (!boundaries_) boundaries_ = scope_.boundaries ? scope_.boundaries() : Boundaries();
    return boundaries_->expr();
  }

  TokenStream& in_;
  const Scope& scope_;
  bool is_foreign_;
  NameReader names_;
  std::map<std::string_view, Expr> definitions_;
  std::optional<Boundaries> boundaries_;
  int nesting_ = 0;
};

}  // namespace

Expr parse(std::string_view text, const Scope& scope, const Place& place) {
  TokenStream in(text, place);
  return Parser(in, scope, /*is_foreign=*/false).text();
}

Expr syntax::parse_foreign(std::string_view text, const Scope& scope, const Place& place) {
  TokenStream in(text, place, /*dotted_names=*/true);
  return Parser(in, scope, /*is_foreign=*/true).text();
}

Expr syntax::parse_embedded(TokenStream& in, const NameReader& names) {
  return Parser(in, {}, /*is_foreign=*/true, names).phrase();
}

}  // namespace opflow
